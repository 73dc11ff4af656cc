"""Sitemaps against the crawl, both ways."""

import re
from collections.abc import Iterator

from sitemapper.reports.coverage import read_all_sitemaps
from sitemapper.reports.fates import Fates, describe
from sitemapper.reports.model import Finding, FindingKind, Source
from sitemapper.store.evidence import Evidence
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Reason, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.text import count

_FILE_ENDING = re.compile(r"(?:/index\.html|\.html|/)?(?:\?.*)?$")


def sitemap_findings(store: RunStore, fates: Fates) -> Iterator[Finding]:
    evidence, figures = Evidence(store.db, store.run), Figures(store.db, store.run)
    yield from _bad_entries(evidence, fates)
    if not figures.listed():
        return
    if read_all_sitemaps(store.db, store.run):
        for _, url, source in evidence.unlisted():
            sources = [Source(source, "", "a")] if source else []
            yield Finding(
                FindingKind.NOT_IN_SITEMAP, url, 200, "indexable, and not listed", sources
            )
    if not figures.unread_linked_pages():
        yield from _orphans(evidence)


def _bad_entries(evidence: Evidence, fates: Fates) -> Iterator[Finding]:
    files = [
        (row.key, row.url, row.source, False)
        for row in fates.rows.values()
        if row.kind == Kind.SITEMAP and row.via == Via.SITEMAP and fates.fault(row.key)
    ]
    for entries in (files, evidence.listings()):
        for key, url, sitemap, noindex in entries:
            if problem := _problem(fates, key, url, noindex):
                sources = [Source(sitemap or "", "", "loc")]
                yield Finding(FindingKind.BAD_SITEMAP_ENTRY, url, *problem, sources)


def _problem(fates: Fates, key: int, url: str, noindex: bool) -> tuple[int | None, str] | None:
    fault, row = fates.fault(key), fates.rows.get(key)
    if fault and fault.kind == FindingKind.BROKEN:
        return fault.status, f"dead: {fault.detail}"
    if chain := fates.chain(key, url):
        return chain[0].status, f"redirected: {describe(chain)}"
    if row and row.reason == Reason.ROBOTS and not row.detail:
        return None, "disallowed by robots.txt"
    return (200, "noindex") if noindex else None


def _orphans(evidence: Evidence) -> Iterator[Finding]:
    """A large site always has a page that cannot be read, and that must not hide every orphan. So
    it hides only those below it, which it is likely to link to."""
    unreadable = evidence.unreadable_pages()
    detail = "no link leads to it"
    if unreadable:
        detail += f", unless from the {count(len(unreadable), 'page')} that could not be read"
    folders = {_FILE_ENDING.sub("", url) for url in unreadable if not _is_site_search(url)}
    for _, url, sitemap in evidence.listed_and_unlinked() if evidence.read_a_linked_page() else ():
        if folders.isdisjoint(url[: end.start()] for end in re.finditer(r"[/?]", url)):
            yield Finding(FindingKind.ORPHAN, url, 200, detail, [Source(sitemap, "", "loc")])


def _is_site_search(url: str) -> bool:
    """A query on the home page, which has the whole site below it."""
    return url.split("/", 3)[3].startswith("?")
