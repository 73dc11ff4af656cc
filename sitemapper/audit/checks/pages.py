"""Faults that a page has by itself."""

from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject
from sitemapper.audit.model import Finding
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView


def _own_pages(view: RunView) -> Iterator[Page]:
    """A copy's faults are those of its original."""
    for page in view.pages.values():
        is_its_own = page.url not in view.originals and page.key not in view.missing.pages
        if page.has_content and is_its_own:
            yield page


def _without_a_title(view: RunView) -> Iterator[Finding]:
    for page in _own_pages(view):
        if not page.title:
            yield Finding("missing_title", page.url, page.status, "no <title>, or an empty one")


def _shells(view: RunView) -> Iterator[Finding]:
    detail = "scripts and next to no text; SITEMAPPER_RENDER loads it in a browser"
    for page in view.pages.values():
        if page.is_shell and page.has_content:
            yield Finding("needs_rendering", page.url, page.status, detail)


MISSING_TITLE = Check(
    kind="missing_title",
    title="Pages without a title",
    advice="Tabs and search results have no name for these. Give each a <title>.",
    severity=Severity.WARNING,
    subject=Subject.PAGE,
    find=_without_a_title,
)
NEEDS_RENDERING = Check(
    kind="needs_rendering",
    title="Pages that are empty without JavaScript",
    advice="The crawl saw neither their text nor their links. Name them in SITEMAPPER_RENDER.",
    severity=Severity.NOTICE,
    subject=Subject.PAGE,
    find=_shells,
)
