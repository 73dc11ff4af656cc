"""The way of an answer into the store: a retry, the next hop, or its row's end."""

import logging

from sitemapper.config.options import Options
from sitemapper.engine.finisher import Finisher
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.keeping import Keeper, Kept
from sitemapper.engine.redirects import ChainTooLong, Redirects, is_redirect
from sitemapper.engine.retries import MOST_PARKED, Retries
from sitemapper.engine.tasks import NOT_DUE, Answer, Refused, Task
from sitemapper.errors import SitemapperError
from sitemapper.items import Record
from sitemapper.store.rows import Attempt, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.text import without_passwords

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
        self._follows_redirects = options.follow_redirects
        self._store = store
        self._frontier = frontier
        self._keeper = keeper
        self._finisher = finisher
        self._retries = Retries(options, frontier)
        self._redirects = Redirects(options, store, frontier)

    def record(self, task: Task, answer: Answer) -> Record | None:
        """Returns the record, if the answer ends a page."""
        try:
            return self._record([(task, answer)])[0]
        except SitemapperError:
            raise
        except Exception as error:
            return self._record([(task, Answer(error=our_fault(task, error)))])[0]

    def record_all(self, answers: list[tuple[Task, Answer]]) -> list[Record | None]:
        """In one transaction. If that raises, each goes alone, so that only the culprit fails."""
        try:
            return self._record(answers)
        except SitemapperError:
            raise
        except Exception:
            return [self.record(task, answer) for task, answer in answers]

    def record_skip(self, task: Task, refused: Refused) -> Record | None:
        """For a request that a middleware did not let out."""

        def change() -> Record | None:
            row = self._current_row(task, self._confirmed_hosts([task]))
            return self._finisher.skip(row, task, refused) if row else None

        return self._frontier.commit(change)

    def _record(self, answers: list[tuple[Task, Answer]]) -> list[Record | None]:
        for task, answer in answers:
            if NOT_DUE not in answer.flags:
                self._frontier.hosts[task.url.host].note_request_since(task.taken_at)
        files = [self._keeper.write(task, answer) for task, answer in answers]

        def change() -> list[Record | None]:
            hosts = self._confirmed_hosts([task for task, _ in answers])
            records = []
            for (task, answer), kept in zip(answers, files, strict=True):
                self._keeper.store(kept)
                row = self._current_row(task, hosts)
                records.append(self._move_on(row, task, answer, kept) if row else None)
            return records

        records = self._frontier.commit(change)
        for kept in files:
            self._keeper.committed(kept)
        if len(self._retries.parked) >= MOST_PARKED:
            self._frontier.control.halt(f"faults on our side have put off {MOST_PARKED} URLs")
        return records

    def _confirmed_hosts(self, tasks: list[Task]) -> set[str]:
        """Returns those of the tasks' hosts whose lease this worker has not lost."""
        frontier = self._frontier
        names = sorted({task.url.host for task in tasks})
        return {name for name in names if frontier.worker.confirm(frontier.hosts[name])}

    def _current_row(self, task: Task, confirmed_hosts: set[str]) -> UrlRow | None:
        """Returns None if the host's lease is lost, or the row has moved on without this task."""
        if task.url.host not in confirmed_hosts:
            return None
        row = self._store.urls.get(task.row.key, lock=True)
        if row is None or row.step != task.row.step or row.state != State.QUEUED:
            return None
        row.step += 1
        return row

    def _move_on(self, row: UrlRow, task: Task, answer: Answer, kept: Kept) -> Record | None:
        now = self._frontier.clock.date()
        if NOT_DUE not in answer.flags:
            self._store.urls.add_attempt(_attempt(row, task, answer, now))
        answer = self._retries.with_failure(answer)
        if self._retries.keep_queued(row, task, answer):
            self._store.urls.update([row])
            return None
        if not (self._follows_redirects and is_redirect(answer)):
            return self._finisher.end(row, task, answer, kept)
        try:
            goes_on = self._redirects.follow(row, task, answer)
        except ChainTooLong as too_long:
            return self._finisher.end_too_long(row, task, answer.failing(too_long))
        except FetchError as dead_end:
            return self._finisher.end(row, task, answer.failing(dead_end), kept)
        if not goes_on:
            return self._finisher.end_at_redirect(row, answer)
        self._store.urls.update([row])
        return None


def our_fault(task: Task, error: BaseException) -> FetchError:
    """Logs an exception from our code or the user's, and returns it as the task's failure."""
    logger.error("Cannot handle %s", task.url.canonical, exc_info=error)
    detail = without_passwords(repr(error))
    return FetchError(Code.BODY, detail, cause=Cause.EXCEPTION, final=True)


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
