"""Sitemaps against the crawl, both ways."""

from collections.abc import Iterator

from sitemapper.reports.coverage import read_all_sitemaps
from sitemapper.reports.fates import Fates, describe
from sitemapper.reports.model import Finding, FindingKind, Source
from sitemapper.store.evidence import Evidence
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Reason, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.text import count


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
    read, failed = evidence.linked_pages()
    detail = "no link leads to it"
    if failed:
        detail += f", unless from the {count(len(failed), 'page')} that failed"
    # A failed page is likely to be the one that links to those below it.
    folders = tuple(
        url.partition("?")[0].removesuffix("index.html").removesuffix(".html") for url in failed
    )
    for _, url, sitemap in evidence.listed_and_unlinked() if read else ():
        if not url.startswith(folders):
            yield Finding(FindingKind.ORPHAN, url, 200, detail, [Source(sitemap, "", "loc")])
