"""The way of an answer into the store: a retry, the next hop, or its row's end."""

import logging

from sitemapper.config.options import Options
from sitemapper.crawl.finisher import Finisher
from sitemapper.crawl.keeping import Keeper, Kept
from sitemapper.crawl.redirects import Redirects
from sitemapper.crawl.retries import stays_queued
from sitemapper.errors import SitemapperError
from sitemapper.frontier.frontier import Frontier
from sitemapper.frontier.tasks import NOT_DUE, Answer, Refused, Task
from sitemapper.items import Record
from sitemapper.store.rows import Attempt, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import REDIRECTS

logger = logging.getLogger(__name__)


class Recorder:
    """Stores all that one answer changes in one transaction, and only once."""

    def __init__(
        self,
        *,
        options: Options,
        store: RunStore,
        frontier: Frontier,
        keeper: Keeper,
        finisher: Finisher,
    ) -> None:
        self._options = options
        self._store = store
        self._frontier = frontier
        self._keeper = keeper
        self._finisher = finisher
        self._redirects = Redirects(options, store, frontier)

    def record(self, task: Task, answer: Answer) -> Record | None:
        """Returns the record, if the answer ends a page."""
        try:
            return self._record(task, answer)
        except SitemapperError:
            raise
        except Exception as error:
            # A row that stayed queued would be requested again for ever.
            logger.exception("Cannot store %s", task.url.canonical)
            return self._record(task, Answer(error=FetchError(Code.BODY, repr(error), final=True)))

    def record_skip(self, task: Task, refused: Refused) -> Record | None:
        """For a request that a middleware did not let out."""

        def change() -> Record | None:
            row = self._current_row(task)
            return self._finisher.skip(row, task, refused) if row else None

        return self._frontier.commit(change)

    def _record(self, task: Task, answer: Answer) -> Record | None:
        kept = self._keeper.write(task, answer)

        def change() -> Record | None:
            self._keeper.store(kept)
            row = self._current_row(task)
            return self._move_on(row, task, answer, kept) if row else None

        record = self._frontier.commit(change)
        self._keeper.committed(kept)
        return record

    def _current_row(self, task: Task) -> UrlRow | None:
        """Returns None if the host's lease is lost, or the row has moved on without this task."""
        if not self._frontier.worker.confirm(self._frontier.hosts[task.url.host]):
            return None
        row = self._store.urls.get(task.row.key, lock=True)
        if row is None or row.step != task.row.step or row.state != State.QUEUED:
            return None
        row.step += 1
        return row

    def _move_on(self, row: UrlRow, task: Task, answer: Answer, kept: Kept) -> Record | None:
        now = self._frontier.clock.now()
        if NOT_DUE not in answer.flags:
            self._store.urls.add_attempt(_attempt(row, task, answer, now))
        status = answer.status or 0
        if status >= 500 or status == 408:
            answer = answer.failing(FetchError(Code.HTTP, f"the server answered {status}"))

        if stays_queued(row, answer, self._frontier.hosts[task.url.host], self._options, now):
            self._store.urls.update([row])
            return None
        if status not in REDIRECTS or answer.error:
            return self._finisher.end(row, task, answer, kept)
        try:
            goes_on = self._redirects.follow(row, task, answer)
        except FetchError as dead_end:
            return self._finisher.end(row, task, answer.failing(dead_end), kept)
        if not goes_on:
            return self._finisher.end_at_redirect(row, answer)
        self._store.urls.update([row])
        return None


def _attempt(row: UrlRow, task: Task, answer: Answer, now: float) -> Attempt:
    return Attempt(
        host=task.url.host,
        url=task.url.canonical,
        at=now,
        retry=row.tries,
        status=answer.status,
        error=str(answer.error) if answer.error else None,
        elapsed_ms=round(answer.elapsed * 1000),
        bytes=len(answer.body),
    )
