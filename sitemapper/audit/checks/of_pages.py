"""The checks of faults that a page has by itself."""

from collections.abc import Iterator

from sitemapper.audit.check import Check, Page


class MissingTitle(Check):
    """Pages with no title. A copy's faults are those of its original."""

    kind = "missing_title"
    title = "Pages without a title"
    advice = "Tabs and search results have no name for these. Give each a <title>."

    def check_page(self, page: Page) -> Iterator[str]:
        if page.title or not page.has_content or page.why_missing:
            return
        if page.url not in self.site.originals:
            yield "no <title>, or an empty one"


class NeedsRendering(Check):
    """Pages that are an empty frame for a script."""

    kind = "needs_rendering"
    title = "Pages that are empty without JavaScript"
    advice = "The crawl saw neither their text nor their links. Name them in SITEMAPPER_RENDER."

    def check_page(self, page: Page) -> Iterator[str]:
        if page.is_shell and page.has_content:
            yield "scripts and next to no text; SITEMAPPER_RENDER loads it in a browser"
