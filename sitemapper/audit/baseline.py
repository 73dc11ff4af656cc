"""The findings that a team has accepted for now: `report --baseline FILE`."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sitemapper.audit.crawled import CrawledSite
from sitemapper.errors import UsageError, suggestion
from sitemapper.heuristics.volatile import without_file_version
from sitemapper.store.findings import Finding, Mention, Source
from sitemapper.web.urls import host_of, is_web_url, origin_of, split_url, without_fragment

_HOW = "Write one with: report --format json -o FILE"


class Baseline:
    """An earlier JSON report, which may be of the same site on another host."""

    def __init__(self, run: dict[str, Any], findings: list[Finding]) -> None:
        self._hosts = _own_hosts(run)
        self._findings = findings
        self._moved: set[str] = set()
        self._origin = ""
        self._known: dict[tuple[str, str], set[str]] = defaultdict(set)

    @classmethod
    def read(cls, path: Path, kinds: Collection[str]) -> Self:
        try:
            report = json.loads(path.read_bytes())
            listed = report.get("findings")
            if listed is None:
                listed = [finding for fix in report["fixes"] for finding in fix["findings"]]
            return cls(report["run"], [_finding(entry, kinds) for entry in listed])
        except OSError as error:
            raise UsageError(f"Cannot read the baseline {path}: {error.strerror}. {_HOW}") from None
        except ValueError as error:
            raise UsageError(f"The baseline {path} is not JSON: {error}. {_HOW}") from None
        except (AttributeError, LookupError, TypeError):
            raise UsageError(f"The baseline {path} is JSON, but no report. {_HOW}") from None

    def align_with(self, run: dict[str, Any]) -> None:
        """Takes a host that only one of the two has for the same site under another name."""
        hosts = _own_hosts(run)
        if hosts - self._hosts and self._hosts - hosts:
            self._moved = hosts ^ self._hosts
        starts = [url for url in run["start"] if host_of(url) in self._moved]
        self._origin = origin_of((starts or run["start"])[0])
        for finding in self._findings:
            sources = (self._address(source.url) for source in finding.sources)
            self._known[finding.kind, self._address(finding.url)].update(sources)

    def rest_of(self, finding: Finding, *, is_of_a_link: bool) -> Finding | None:
        """A known fault counts again for the new pages that hold it in their own content."""
        accepted = self._known.get((finding.kind, self._address(finding.url)))
        if accepted is None:
            return finding
        new = []
        for mention in finding.mentions if is_of_a_link else ():
            if mention.in_content is not False and not mention.in_template:
                pages = mention.pages.without(lambda url: self._address(url) in accepted)
                new += [mention._replace(pages=pages)] if pages.size else []
        return replace(finding, mentions=new) if new else None

    def as_earlier(self, site: CrawledSite) -> Iterator[Finding]:
        """Its findings under this run's host, to see which of them are fixed."""
        # A preview may still link to the other host in full.
        moved = {without_fragment(each.url) for each in self._findings if self._has_moved(each.url)}
        links = site.store.links.matching(lambda link: link.url in moved) if moved else ()
        still_linked = {link.url for _, link in links}
        for finding in self._findings:
            sources = (source._replace(url=self._here(source.url)) for source in finding.sources)
            here = replace(finding, mentions=list(map(Mention.of, sources)), by_audit=True)
            if without_fragment(finding.url) not in still_linked:
                here.url = self._here(finding.url)
            yield here

    def _address(self, url: str) -> str:
        """http and https are one page, and the site's own URLs match by path and query."""
        url = url.strip()
        if not is_web_url(url):
            return url
        parts = split_url(without_file_version(url))
        host = "" if parts.host in self._moved else f"//{parts.host}"
        return f"{host}{parts.target}#{parts.fragment}"

    def _has_moved(self, url: str) -> bool:
        return is_web_url(url) and host_of(url) in self._moved

    def _here(self, url: str) -> str:
        return self._origin + url.removeprefix(origin_of(url)) if self._has_moved(url) else url


def _own_hosts(run: dict[str, Any]) -> set[str]:
    with_pages = (name for name, host in run.get("hosts", {}).items() if host["pages"])
    return {*map(host_of, run["start"]), *with_pages}


def _finding(entry: dict[str, Any], kinds: Collection[str]) -> Finding:
    sources = [
        Source(str(source["url"]), source.get("text", ""), source.get("element", ""))
        for source in entry.get("sources", ())
    ]
    kind = entry["kind"].strip().lower()
    if kind not in kinds:
        raise UsageError(f"The baseline has the unknown kind {kind!r}. {suggestion(kind, kinds)}")
    finding = Finding(kind, str(entry["url"]), entry.get("status"), entry.get("detail", ""))
    finding.first_seen_run = entry.get("first_seen_run", 0)
    finding.mentions = list(map(Mention.of, sources))
    return finding
