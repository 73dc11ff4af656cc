"""What is wrong with a site, from one run's rows."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby
from operator import itemgetter
from urllib.parse import unquote

from sitemapper.reports.fates import Fates, describe
from sitemapper.reports.model import Finding, FindingKind, Source
from sitemapper.reports.sitemapgaps import sitemap_findings
from sitemapper.store.evidence import Evidence
from sitemapper.store.rows import Via
from sitemapper.store.sites import RunStore
from sitemapper.web.document import EMPTY_TEXT_HASH
from sitemapper.web.text import count

MOST_COPIES_NAMED = 20

_RANK = {kind: rank for rank, kind in enumerate(FindingKind)}


def find(store: RunStore) -> list[Finding]:
    """Worst kind first, and within a kind what most pages link to."""
    evidence, fates = Evidence(store.db, store.run), Fates(store)
    findings = [
        *_link_findings(evidence, fates),
        *_broken_fragments(evidence, fates),
        *sitemap_findings(store, fates),
        *_page_findings(evidence),
    ]
    return sorted(findings, key=lambda f: (_RANK[f.kind], -len(f.sources), f.url))


def _link_findings(evidence: Evidence, fates: Fates) -> Iterator[Finding]:
    # By key and spelling: http://a/ may redirect where https://a/ does not.
    links: dict[int, dict[str, list[Source]]] = defaultdict(lambda: defaultdict(list))
    for key, url, *source in evidence.links_to_faults() if fates.any else ():
        links[key][url].append(Source(*source))
    starts = {key for key, row in fates.rows.items() if row.via == Via.START}
    for key in links.keys() | starts:
        spellings = links[key]
        if fault := fates.fault(key):
            sources = _once_a_page(source for found in spellings.values() for source in found)
            yield Finding(fault.kind, fates.rows[key].url, fault.status, fault.detail, sources)
            continue
        for url, found in spellings.items():
            if chain := fates.chain(key, url):
                detail = (
                    f"{describe(chain)}; link to {'it' if len(chain) == 1 else 'the last'} instead"
                )
                yield Finding(
                    FindingKind.REDIRECT, url, chain[0].status, detail, _once_a_page(found)
                )


def _once_a_page(sources: Iterable[Source]) -> list[Source]:
    """A page is named once for each element, with the first text that it has."""
    firsts: dict[tuple[str, str], Source] = {}
    for source in sources:
        if not firsts.setdefault((source.url, source.element), source).text:
            firsts[source.url, source.element] = source
    return list(firsts.values())


def _broken_fragments(evidence: Evidence, fates: Fates) -> Iterator[Finding]:
    for (key, document), links in groupby(evidence.links_to_fragments(), itemgetter(0, 1)):
        if document is None and (end := fates.end(key)):
            document = end.document
        stored = evidence.anchors(document) if document else None
        if stored is None:
            continue
        anchors = set(json.loads(stored))
        missing: dict[str, Finding] = {}
        for _, _, url, fragment, *source in links:
            if fragment not in anchors and _is_missing(fragment, anchors):
                name = unquote(fragment)
                detail = f"the page has no id or name {name!r}"
                new = Finding(FindingKind.BROKEN_FRAGMENT, f"{url}#{fragment}", 200, detail)
                missing.setdefault(name, new).sources.append(Source(*source))
        for finding in missing.values():
            finding.sources = _once_a_page(finding.sources)
            yield finding


def _is_missing(fragment: str, anchors: set[str]) -> bool:
    """By the HTML standard's "indicated part". `#/` and `#!` are a script's routes."""
    name = fragment.partition(":~:")[0]
    if name.lower() in ("", "top") or name.startswith(("/", "!")):
        return False
    return name not in anchors and unquote(name) not in anchors


def _page_findings(evidence: Evidence) -> Iterator[Finding]:
    by_text: dict[str, list[str]] = defaultdict(list)
    for _, url, status, has_title, text, is_canonical, is_shell in evidence.html_pages():
        if not has_title:
            yield Finding(FindingKind.MISSING_TITLE, url, status, "no <title>, or an empty one")
        if is_shell:
            detail = "scripts and next to no text; SITEMAPPER_RENDER loads it in a browser"
            yield Finding(FindingKind.NEEDS_RENDERING, url, status, detail)
        elif is_canonical and text != EMPTY_TEXT_HASH:
            by_text[text].append(url)
    for urls in (sorted(urls) for urls in by_text.values() if len(urls) > 1):
        detail = f"the same text as {count(len(urls) - 1, 'other URL')}, and no canonical says so"
        for url in urls:
            copies = [Source(other) for other in urls[: MOST_COPIES_NAMED + 1] if other != url]
            yield Finding(FindingKind.DUPLICATE, url, 200, detail, copies[:MOST_COPIES_NAMED])
