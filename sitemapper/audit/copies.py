"""Which page each copy is a copy of, so that its faults can be left to that one."""

from collections.abc import Mapping

from sitemapper.audit.page import Page
from sitemapper.heuristics.views import is_view_of, name_of, subjects_of


def find_originals(pages: Mapping[int, Page]) -> dict[str, str]:
    """For the URL of each copy, that of its original, if the run has it."""
    copies = [page for page in pages.values() if page.is_copy and page.facts.main_hash]
    if not copies:
        return {}
    urls = {page.url for page in pages.values()}
    by_name = {name_of(page.url): page.url for page in pages.values() if not page.is_copy}
    originals = {}
    for copy in copies:
        canonical = pages.get(copy.canonical_key or 0) if copy.names_another else None
        original = canonical.url if canonical else _page_viewed_by(copy, urls, by_name)
        if original:
            originals[copy.url] = original
    return originals


def _page_viewed_by(copy: Page, urls: set[str], by_name: dict[str | None, str]) -> str | None:
    """A print view or an old revision is its page's URL with a query, or names the page in it."""
    if "?" not in copy.url:
        return None
    for subject in subjects_of(copy.url):
        if subject in by_name and subject and not subject.isdecimal():
            return by_name[subject]
    if copy.source and copy.source in urls and is_view_of(copy.url, copy.source):
        return copy.source
    without_query = copy.url.partition("?")[0]
    return without_query if without_query in urls else None
