"""Whether a record is of a page that is new or differs: its key `changed`."""

from functools import cached_property, lru_cache

from sitemapper.items import PageState
from sitemapper.store.contents import Content
from sitemapper.store.diffs import Diffs
from sitemapper.store.documents import DocumentRow
from sitemapper.store.rows import PageRow
from sitemapper.store.sites import RunStore
from sitemapper.store.summary import run_of
from sitemapper.watch.definition import Comparable, difference
from sitemapper.watch.standins import is_a_notice_for
from sitemapper.watch.template import may_be_the_template, shared_blocks
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.headers import GONE, REDIRECTS
from sitemapper.web.urls import host_of

_SAMPLE = 100


class ChangeDetector:
    """Compares a page with the last copy that was read, however many runs have failed since."""

    def __init__(self, store: RunStore) -> None:
        self._store = store
        self._shared = lru_cache(maxsize=1024)(self._shared_in)

    def has_changed(self, page: PageRow, document: DocumentRow, previous: PageRow | None) -> bool:
        """`previous` is what was last fetched from the page's final URL."""
        if self._store.run == 1:
            return True
        pages = self._store.pages
        is_refused = page.status in BLOCKING_STATUSES
        if page.state == PageState.FAILED or is_refused:
            last = pages.last_record(page.key, or_failed=True)
            return last is None or (is_refused and last.status != page.status)
        if page.key != page.final_key or page.state == PageState.REDIRECTED:
            last = pages.last_record(page.key, or_failed=False)
            if last is None or last.final_key != page.final_key:
                return True
            if page.state == PageState.REDIRECTED:
                return False
        if previous is None or self._was_away(previous, page):
            return True
        if page.document and _is_the_same_reading(page, previous):
            return False
        return self._differs(Content.of(page, document))

    def _was_away(self, previous: PageRow, page: PageRow) -> bool:
        """Whether the URL was gone or redirected in a run since it was last fetched."""
        row = Diffs(self._store.db, page.run - 1).of(page.final_key)
        if row and row.carried and row.read_in == previous.run:
            return False  # What came since was not believed.
        statuses = self._store.pages.statuses_since(page.final_key, previous.run)
        return any(status in (*GONE, *REDIRECTS) and status != page.status for status in statuses)

    def _differs(self, new: Content) -> bool:
        if new.is_empty:
            return False
        old = self._last_read(new.key)
        if old is None:
            return True
        if is_a_notice_for(old, new):
            return False
        # Of a run that has been pruned, only the copy is left, and the next run stands for it.
        run = min(number for number in self._comparable if number >= old.run)
        found = difference(old, new, self._comparable[run])
        if found is None or self._has_no_template:
            return found is not None
        return not may_be_the_template(found, self._shared(old.run, host_of(new.url)))

    def _shared_in(self, run: int, host: str) -> set[int]:
        return shared_blocks(self._store.contents.blocks_on(run, host, most=_SAMPLE))

    @cached_property
    def _has_no_template(self) -> bool:
        return bool(run_of(self._store).settings.get("SITEMAPPER_CONTENT"))

    def _last_read(self, key: int) -> Content | None:
        old = self._store.contents.last_before(self._store.run, key)
        while old and (old.is_unread or self._was_a_stand_in(old)):
            old = self._store.contents.last_before(old.run, key)
        return old

    def _was_a_stand_in(self, copy: Content) -> bool:
        row = Diffs(self._store.db, copy.run).of(copy.key)
        return bool(row and row.carried)

    @cached_property
    def _comparable(self) -> dict[int, Comparable]:
        runs = {run.id: run for run in self._store.runs.all()}
        return {n: Comparable.between(run, runs[self._store.run]) for n, run in runs.items()}


def _is_the_same_reading(page: PageRow, previous: PageRow) -> bool:
    now = (page.document, page.status, page.noindex, page.file)
    return now == (previous.document, previous.status, previous.noindex, previous.file)
