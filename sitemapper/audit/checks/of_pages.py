"""The checks of faults that a page has by itself."""

from collections.abc import Iterator

from sitemapper.audit.check import Check, Page, Severity
from sitemapper.store.findings import Finding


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


class ScriptError(Check):
    """Rendered pages that their own script or data has left without their content."""

    kind = "script_error"
    title = "Pages that their scripts fail to draw"
    advice = "Visitors get these without their content. Mend the script or the request named."
    severity = Severity.ERROR

    def check_page(self, page: Page) -> Iterator[str]:
        if page.facts.script_error:
            yield page.facts.script_error

    def may_be_fixed(self, earlier: Finding) -> bool:
        page = self.site.page(earlier.key)
        return not (page and page.is_shell)


class NeedsRendering(Check):
    """Pages that were not rendered, or not given all that they needed in the browser."""

    kind = "needs_rendering"
    title = "Pages that the crawl could not draw"
    advice = "Scripts draw these, and the crawl did not see their content. Each says how it can."

    def check_page(self, page: Page) -> Iterator[str]:
        if page.facts.held_back:
            yield page.facts.held_back
        elif page.is_shell and page.has_content:
            yield (
                "scripts and next to no text; install the render extra and a browser, "
                "and leave SITEMAPPER_RENDER unset or name the page there"
            )
