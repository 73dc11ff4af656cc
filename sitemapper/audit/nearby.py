"""The findings about one URL of a large run that no report has checked yet.

The checks run as ever, but on an excerpt of the store: the URL, what it links to, the pages that
link to it, and those that share its title or text.
"""

from collections.abc import Collection
from contextlib import closing
from dataclasses import replace
from itertools import islice

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.crawled import CrawledSite, Page
from sitemapper.audit.recording import auditing
from sitemapper.audit.selection import Checks
from sitemapper.store.excerpt import Excerpt
from sitemapper.store.findings import Finding, PageSet
from sitemapper.store.rows import Stage, http_spelling_key
from sitemapper.store.sqlite import TemporarySqlite
from sitemapper.web.urls import split_url

MOST_NEIGHBOURS = 200
"""The most pages of one sort that an excerpt takes."""
_FEW_PAGES = 2_000
"""A run of no more pages is checked whole in a moment."""


def findings_about(
    site: CrawledSite, checks: Checks, key: int, holders: Collection[int]
) -> list[Finding] | None:
    """`holders` are pages that link to it. Returns None if the whole run is to be checked."""
    if _needs_every_page(site, checks) or not site.evidence.has_more_pages_than(_FEW_PAGES):
        return None
    page = site.page(key)
    linked = {link.target for link in page.links} if page else set()
    twins = _twins(site, page, linked) if page else []
    if len(twins) > MOST_NEIGHBOURS:
        return None
    targets = {key, *linked}
    keys = {*targets, *map(http_spelling_key, targets), *holders, *twins, *_originals(site, page)}
    with closing(TemporarySqlite()) as copy:
        copy.transaction(lambda: _fill(Excerpt(site.store.db, copy, site.run.id), site, key, keys))
        with auditing(copy, checks) as auditor:
            return list(map(_in_memory, auditor.findings(auditor.site(site.run.id)).about(key)))


def _needs_every_page(site: CrawledSite, checks: Checks) -> bool:
    """An audit compares all texts, and a user's check may compare anything."""
    ours = tuple(CHECKS.values())
    theirs = (check for check in checks.values() if check.__base__ not in ours)
    return site.is_audit or any(check.overrides("check_site") for check in theirs)


def _twins(site: CrawledSite, page: Page, linked: set[int]) -> list[int]:
    """Whether a linked page is a soft 404 can depend on how many others have its text, too."""
    suspects = (each for each in map(site.page, linked) if each and each.facts.says_not_found)
    main_hashes = {each.facts.main_hash for each in [page, *suspects] if each.facts.main_hash}
    return site.evidence.pages_like(page.data, main_hashes, MOST_NEIGHBOURS + 1)


def _originals(site: CrawledSite, page: Page | None) -> list[int]:
    """A copy that names no canonical may show the page that it was found on."""
    if page is None or not page.is_copy:
        return []
    urls = filter(None, [page.data.source, split_url(page.url).without_query])
    return [row.key for url in urls for row in site.evidence.rows_at(url)]


def _fill(excerpt: Excerpt, site: CrawledSite, key: int, keys: set[int]) -> None:
    row = site.store.urls.get(key)
    # With no page that a start URL leads to, nothing could be called an orphan.
    first_page = (page.key for page in islice(site.pages(), 1))
    excerpt.add_urls([*keys, *first_page])
    excerpt.add_sitemaps(with_unread_pages=bool(row and row.listed and row.stage != Stage.LINKED))
    excerpt.add_earlier_findings()


def _in_memory(finding: Finding) -> Finding:
    mentions = [each._replace(pages=PageSet.of(list(each.pages))) for each in finding.mentions]
    return replace(finding, mentions=mentions)
