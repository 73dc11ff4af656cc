"""Pages that search engines could index when they were last read, and cannot now."""

from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, the_facts
from sitemapper.audit.model import Finding
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView
from sitemapper.store.sites import RunStore
from sitemapper.store.verdicts import Verdict
from sitemapper.watch.sequence import earlier_run, verdicts_on


def _find(view: RunView) -> Iterator[Finding]:
    """A page that has not changed can be lost too: by robots.txt, or when its date comes."""
    runs = {run.id: run for run in view.store.runs.all()}
    previous = earlier_run(list(runs.values()), view.run.id)
    if previous is None:
        return
    verdicts = {verdict.key: verdict for verdict in verdicts_on(view.store.db, view.run)}
    hidden = {key: (page.url, _how_it_is_kept_out(view, page)) for key, page in view.pages.items()}
    for key, verdict in verdicts.items():
        was_kept_from_it = verdict.carried and verdict.verdict != Verdict.STILL_UNLINKED
        if key not in hidden and was_kept_from_it and view.is_hidden_from_search(verdict.url):
            hidden[key] = (verdict.url, "robots.txt now disallows it")
    views: dict[int, RunView] = {}
    for key, (url, how) in hidden.items():
        number = verdicts[key].read_in if key in verdicts else previous.id
        if how and number:
            store = RunStore(view.store.db, number)
            earlier = views.setdefault(number, RunView(store, runs.get(number, previous)))
            if _was_indexable(earlier, key):
                detail = f"it was indexable in run {number}, and {how}; undo that if it is a slip"
                yield Finding("lost_indexing", url, 200 if key in view.pages else None, detail)


def _how_it_is_kept_out(view: RunView, page: Page) -> str | None:
    if not page.has_content:
        return None
    if page.noindex:
        return "is now noindex"
    if page.has_expired(view.run.started_at):
        return "its unavailable_after date has now passed"
    if page.names_another:
        return f"now names {page.canonical} as its canonical"
    return "robots.txt now disallows it" if view.is_hidden_from_search(page.url) else None


def _was_indexable(view: RunView, key: int) -> bool:
    content = view.store.contents.of(view.store.run, [key]).get(key)
    if content is None or content.document is None:
        return False
    page = Page.of_content(content)
    is_kept_out = page.opts_out(view.run.started_at) or view.is_hidden_from_search(page.url)
    return not is_kept_out and not page.facts.says_not_found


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
