"""Pages that search engines could index when they were last read, and cannot now."""

from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, the_facts
from sitemapper.audit.model import Finding
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView
from sitemapper.store.verdicts import Verdict, VerdictRow
from sitemapper.watch.sequence import verdicts_on


def _find(view: RunView) -> Iterator[Finding]:
    for verdict in verdicts_on(view.store.db, view.run):
        page = view.pages.get(verdict.key)
        how = _how_it_is_kept_out(view, verdict, page) if verdict.read_in else None
        if how and _was_indexable(view, verdict):
            detail = (
                f"it was indexable in run {verdict.read_in}, and {how}; undo that if it is a slip"
            )
            yield Finding("lost_indexing", verdict.url, page.status if page else None, detail)


def _how_it_is_kept_out(view: RunView, verdict: VerdictRow, page: Page | None) -> str | None:
    if page is None:
        was_kept_from_it = verdict.carried and verdict.verdict != Verdict.STILL_UNLINKED
        is_disallowed = was_kept_from_it and view.is_disallowed(verdict.url)
        return "robots.txt now disallows it" if is_disallowed else None
    if not page.has_content:
        return None
    if page.noindex:
        return "is now noindex"
    if page.names_another:
        return f"now names {page.canonical} as its canonical"
    return None


def _was_indexable(view: RunView, verdict: VerdictRow) -> bool:
    content = view.store.contents.of(verdict.read_in or 0, [verdict.key]).get(verdict.key)
    if content is None or content.document is None:
        return False
    page = Page.of_content(content)
    return not page.opts_out() and not page.facts.says_not_found


def _is_indexable_again(view: RunView, url: str, by_audit: bool) -> bool:
    return url in view.indexable_urls


LOST_INDEXING = Check(
    kind="lost_indexing",
    title="Pages that can no longer be indexed",
    advice="These will leave search results. Undo the noindex, canonical or robots.txt rule.",
    severity=Severity.ERROR,
    subject=Subject.PAGE,
    find=_find,
    needs=(the_facts,),
    may_be_mended=_is_indexable_again,
)
