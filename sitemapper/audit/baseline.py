"""The findings that a team has accepted for now: `report --baseline FILE`."""

import json
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.fixes import template_sources
from sitemapper.audit.mending import Past
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.view import RunView
from sitemapper.errors import UsageError, suggestion
from sitemapper.readers.mainhash import without_file_version
from sitemapper.web.urls import host_of, origin_of

_HOW = "Write one with: report --format json -o FILE"


class Baseline:
    """An earlier JSON report, which may be of the same site on another host."""

    def __init__(self, run: dict[str, Any], findings: list[Finding]) -> None:
        self._hosts = _own_hosts(run)
        self._findings = findings
        self._moved: set[str] = set()
        self._origin = ""

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            report = json.loads(path.read_bytes())
            listed = report.get("findings")
            if listed is None:
                listed = [finding for fix in report["fixes"] for finding in fix["findings"]]
            return cls(report["run"], list(map(_finding, listed)))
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

    def leave_out(self, view: RunView, findings: list[Finding]) -> list[Finding]:
        """A known fault counts again for the new pages that hold it in their own content."""
        known: dict[tuple[str, str], set[str]] = defaultdict(set)
        for finding in self._findings:
            sources = (self._address(source.url) for source in finding.sources)
            known[finding.kind, self._address(finding.url)].update(sources)
        left = []
        for finding in findings:
            accepted = known.get((finding.kind, self._address(finding.url)))
            if accepted is None:
                left.append(finding)
            elif CHECKS[finding.kind].is_of_a_link:
                shared = set(template_sources(view, finding))
                own = [s for s in finding.sources if s.in_content is not False and s not in shared]
                new = [source for source in own if self._address(source.url) not in accepted]
                if new:
                    left.append(replace(finding, sources=new))
        return left

    def as_history(self, view: RunView) -> dict[str, Past]:
        """Its findings under this run's host, to see which of them are mended."""
        # A preview may still link to the other host in full.
        moved = {each.url.partition("#")[0] for each in self._findings if self._has_moved(each.url)}
        links = view.store.links.matching(lambda link: link.url in moved) if moved else ()
        still_linked = {link.url for _, link in links}
        history = {}
        for finding in self._findings:
            sources = [source._replace(url=self._here(source.url)) for source in finding.sources]
            here = replace(finding, sources=sources)
            if finding.url.partition("#")[0] not in still_linked:
                here.url = self._here(finding.url)
            history[here.name] = Past.of(here, by_audit=True)
        return history

    def _address(self, url: str) -> str:
        """http and https are one page, and the site's own URLs match by path and query."""
        url = url.strip()
        if not _is_url(url):
            return url
        _, _, host, rest = without_file_version(url).split("/", 3)
        return f"/{rest}" if host in self._moved else f"//{host}/{rest}"

    def _has_moved(self, url: str) -> bool:
        return _is_url(url) and host_of(url) in self._moved

    def _here(self, url: str) -> str:
        return f"{self._origin}/{url.split('/', 3)[3]}" if self._has_moved(url) else url


def _own_hosts(run: dict[str, Any]) -> set[str]:
    with_pages = (name for name, host in run.get("hosts", {}).items() if host["pages"])
    return {*map(host_of, run["start"]), *with_pages}


def _is_url(text: str) -> bool:
    """A malformed link is given as it was written."""
    return text.startswith(("http://", "https://")) and text.count("/") >= 3


def _finding(entry: dict[str, Any]) -> Finding:
    sources = [
        Source(str(source["url"]), source.get("text", ""), source.get("element", ""))
        for source in entry.get("sources", ())
    ]
    kind = entry["kind"].strip().lower()
    if kind not in CHECKS:
        raise UsageError(f"The baseline has the unknown kind {kind!r}. {suggestion(kind, CHECKS)}")
    url = str(entry["url"])
    detail = entry.get("detail", "")
    return Finding(kind, url, entry.get("status"), detail, sources, entry.get("first_seen_run", 0))
