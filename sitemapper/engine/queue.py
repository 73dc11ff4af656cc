"""Tasks leave for Scrapy from here, nearest first on each host, and their answers come back."""

import asyncio
import heapq
from collections import Counter, deque
from dataclasses import replace
from itertools import count
from typing import NamedTuple

from sitemapper.engine.apply import Applied, Writer
from sitemapper.engine.decide import is_being_followed
from sitemapper.engine.hosts import Host
from sitemapper.engine.tasks import Answer, Task, our_fault
from sitemapper.errors import SitemapperError
from sitemapper.items import Record
from sitemapper.store.database import batches
from sitemapper.store.rows import Kind, Stage, State, UrlRow
from sitemapper.web.scope import twin_of
from sitemapper.web.timing import LONGEST_BACKOFF

HANG_SECONDS = 3.0
LARGE_BYTES = 500_000

_TWIN_SECONDS = 0.5
# Scrapy takes fewer turns of the event loop than this from a socket to the spider. So a batch waits
# for the answers that have arrived, and for none that is still on its way.
_TURNS = 16
_LINKS_AT_ONCE = 5_000
_PAUSE_SECONDS = 0.02


class Queue:
    """Hands out the queued rows. They stay in the store until they end, so memory stays flat."""

    def __init__(self, writer: Writer) -> None:
        self._options = writer.options
        self._store = writer.store
        self._clock = writer.clock
        self._hosts = writer.hosts
        self._worker = writer.worker
        self._writer = writer
        writer.on_work = self.wake
        self._times: dict[Host, float] = {}
        self._heap: list[tuple[float, int, Host]] = []
        self._order = count()
        self._pauses: Counter[Host] = Counter()
        self._tasks: dict[Host, dict[int, Task]] = {}
        self._rows: list[UrlRow] = []
        self._rows_moment: tuple[Host, int, int] | None = None
        self._newcomers: dict[Host, int] = {}
        """Hosts for whose first page, by its key, a place under the ceiling is kept free."""
        self._without_room: deque[Host] = deque()
        self.in_flight = 0
        """The number of tasks that are handed out."""

    @property
    def is_full(self) -> bool:
        return self.in_flight >= self._options.concurrency

    def tasks(self) -> list[Task]:
        """Returns those that are handed out."""
        return [task for tasks in self._tasks.values() for task in tasks.values()]

    def busy_hosts(self) -> set[str]:
        return {host.name for host in self._tasks}

    def wake(self, host: Host, at: float | None = None) -> None:
        """Has the host's queue looked at, at once or at a time."""
        if at is None:
            at = self._clock.now()
        if at < self._times.get(host, float("inf")):
            self._times[host] = at
            heapq.heappush(self._heap, (at, next(self._order), host))

    def wake_if_forgotten(self, host: Host) -> None:
        """Spares a host that is waiting for its next turn a look at its queue."""
        if host not in self._times:
            self.wake(host)

    def pause(self, host: Host) -> None:
        """Hands out none of the host's rows until `resume`."""
        self._pauses[host] += 1

    def resume(self, host: Host) -> None:
        self._pauses[host] -= 1
        self.wake(host)

    def next_time(self) -> float | None:
        while self._heap:
            at, _, host = self._heap[0]
            if self._times.get(host) == at:
                return at
            heapq.heappop(self._heap)  # The host was woken earlier since.
        return None

    def next_task(self) -> Task | None:
        now = self._clock.now()
        while not self.is_full:
            at = self.next_time()
            if at is None or at > now:
                break
            _, _, host = heapq.heappop(self._heap)
            del self._times[host]
            row = self._next_row(host, now)
            if row:
                return self._hand_out(host, row, now)
        return None

    def release(self, task: Task) -> None:
        host = self._hosts[task.url.host]
        del self._tasks[host][task.row.key]
        if not self._tasks[host]:
            del self._tasks[host]
        self.in_flight -= 1
        self.wake(host)

    def _hand_out(self, host: Host, row: UrlRow, now: float) -> Task:
        task = Task.of(row)
        task.taken_at = now
        tasks = self._tasks.setdefault(host, {})
        tasks[row.key] = task
        self.in_flight += 1
        if len(tasks) < host.slots:
            self.wake(host, now)
        return task

    def _next_row(self, host: Host, now: float) -> UrlRow | None:
        if host in self._newcomers:
            self._settle(host)
        tasks = self._tasks.get(host, {})
        if host.stopped or self._pauses[host] or len(tasks) >= host.slots:
            return None
        if not self._worker.serves(host):
            return None
        rows = self._first_rows(host)
        row = next((row for row in rows if row.key not in tasks), None)
        if row is None:
            return None
        # Rows that are in flight are still queued, and keep later ranks waiting.
        earlier = [tasks[each.key] for each in rows if each.rank < row.rank]
        if earlier and not self._may_overtake(row, earlier, host, now):
            return None
        if row.kind == Kind.PAGE and not self._has_room(host, row):
            return None
        if self._must_wait_for_twin(row):
            self.wake(host, now + _TWIN_SECONDS)
            return None
        host.stop_if_held()
        ready_at = host.ready_at
        if row.due_at <= now + LONGEST_BACKOFF:  # Else the clock has been set back.
            ready_at = max(ready_at, row.due_at)
        if ready_at <= now:
            return row
        self.wake(host, now if host.stopped else ready_at)
        return None

    def _first_rows(self, host: Host) -> list[UrlRow]:
        """Enough for all the host's slots, so that one query serves until the store changes."""
        moment = (host, self._store.db.transactions, host.slots)
        if moment != self._rows_moment:
            self._rows_moment = moment
            self._rows = self._store.urls.first_queued(host.name, host.slots)
        return self._rows

    def _may_overtake(self, row: UrlRow, earlier: list[Task], host: Host, now: float) -> bool:
        """Whether the row may go ahead of nearer ones that hang.

        No link on a page can make a row nearer that is only one click further. A page that hangs
        on a retry is likely to have no links at all.
        """
        hangs_at = max(task.taken_at for task in earlier) + HANG_SECONDS
        if now < hangs_at:
            self.wake(host, hangs_at)
            return False
        if row.stage == Stage.CHECK:
            return True
        return all(task.row.tries or task.row.rank.next() == row.rank for task in earlier)

    def _must_wait_for_twin(self, row: UrlRow) -> bool:
        """A sitemap's URLs may redirect to the www. twin, and take its pages without a depth."""
        if row.kind != Kind.PAGE or row.stage < Stage.UNLINKED:
            return False
        twin = twin_of(row.host)
        rows = self._store.urls.first_queued(twin, 1)
        return bool(rows) and rows[0].stage < Stage.UNLINKED and not self._hosts[twin].stopped

    def _has_room(self, host: Host, row: UrlRow) -> bool:
        """Spares a new host the request for robots.txt until a page of it is sure to follow."""
        ceiling = self._options.ceiling
        if not ceiling or host.contacted or row.counted or host in self._newcomers:
            return True
        room = ceiling - self._store.runs.counted(self._store.run)
        if room > len(self._newcomers):
            self._newcomers[host] = row.key
            return True
        if room > 0:
            self._without_room.append(host)
        else:
            self._writer.cut_by_ceiling(host.name)
            self.wake(host)
        return False

    def _settle(self, host: Host) -> None:
        """Lets other hosts in once a newcomer's page has taken its place, or needs none."""
        row = self._store.urls.get(self._newcomers[host])
        still_needs_it = row and row.state == State.QUEUED and not (row.counted or row.cause)
        if still_needs_it and not host.stopped and self._worker.serves(host):
            return
        del self._newcomers[host]
        room = self._options.ceiling - self._store.runs.counted(self._store.run)
        woken = room - len(self._newcomers) if self._newcomers else len(self._without_room)
        for _ in range(min(woken, len(self._without_room))):
            self.wake(self._without_room.popleft())


class _Waiting(NamedTuple):
    """An answer that waits for its batch."""

    task: Task
    answer: Answer
    result: asyncio.Future[Applied | None]


class Inbox:
    """Takes the answers, and has those that arrive together stored in one transaction.

    A task is in flight until its answer is stored, so a kill repeats CONCURRENT_REQUESTS at most.
    """

    def __init__(self, queue: Queue, writer: Writer) -> None:
        self._queue = queue
        self._writer = writer
        self._control = writer.control
        self._batch: list[_Waiting] = []
        self.large_page = asyncio.Lock()
        """Held for a long step of a large page, so that only one such step goes on at a time."""

    async def put(self, task: Task, answer: Answer) -> Record | None:
        """Returns the record, if the answer ends a page."""
        if len(answer.links) > _LINKS_AT_ONCE or (
            task.previous and task.previous.bytes >= LARGE_BYTES
        ):
            with self._control.stop_on_error():
                await self._offer_links_early(task, answer)
        waiting = _Waiting(task, answer, asyncio.get_running_loop().create_future())
        self._batch.append(waiting)
        if len(self._batch) == self._queue.in_flight:
            self._store_after(self._batch, turns=0)
        elif len(self._batch) == 1:
            self._store_after(self._batch, _TURNS)
        applied = await waiting.result
        if applied and applied.change.waits_for:
            await self._wait_for_target(applied.change.waits_for)
            task.has_waited = True
            return await self.put(task, answer)
        return applied.record if applied else None

    def put_now(self, task: Task, answer: Answer) -> Record | None:
        """For a failure or a refusal, which comes from code that cannot wait."""
        (applied,) = self._store([(task, answer)])
        return applied.record if applied else None

    def _store_after(self, batch: list[_Waiting], turns: int) -> None:
        if batch is not self._batch:
            return
        if turns:
            asyncio.get_running_loop().call_soon(self._store_after, batch, turns - 1)
            return
        self._batch = []
        results = self._store([(task, answer) for task, answer, _ in batch])
        for waiting, applied in zip(batch, results, strict=True):
            if not waiting.result.cancelled():
                waiting.result.set_result(applied)

    def _store(self, answers: list[tuple[Task, Answer]]) -> list[Applied | None]:
        """A batch that the store cannot take has no results, and stops the crawl."""
        by_key = {}
        with self._control.stop_on_error():
            by_key = {each.task.row.key: each for each in self._apply_or_blame(answers)}
        results = [by_key.get(task.row.key) for task, _ in answers]
        for (task, _), applied in zip(answers, results, strict=True):
            if applied and self._control.stopping:
                applied.change.waits_for = None  # Its row stays queued.
            if applied is None or not applied.change.waits_for:
                self._queue.release(task)
        return results

    def _apply_or_blame(self, answers: list[tuple[Task, Answer]]) -> list[Applied]:
        """If a batch raises, each answer goes alone, so that only the culprit fails."""
        try:
            return self._writer.apply(answers)
        except SitemapperError:
            raise
        except Exception as error:
            if len(answers) > 1:
                return [each for alone in answers for each in self._apply_or_blame([alone])]
            task, _ = answers[0]
            return self._writer.apply([(task, Answer(error=our_fault(task, error)))])

    async def _wait_for_target(self, key: int) -> None:
        """Waits until the row that follows a redirect to this key has ended."""
        urls, clock = self._writer.store.urls, self._writer.clock
        with self._control.stop_on_error():
            while not self._control.stopping and is_being_followed(urls.get(key), clock.now()):
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _offer_links_early(self, task: Task, answer: Answer) -> None:
        """Admits a large page's links in several transactions, so that other hosts go on meanwhile.

        After a kill the page is still queued, and offering a link again changes nothing.
        """
        links = answer.links
        canonical = answer.document and answer.document.canonical
        original = canonical.canonical if canonical else None
        if task.previous and task.carries_over(answer):
            documents = self._writer.store.documents
            links = documents.links.of(task.previous.document)
            original = documents.get(task.previous.document).canonical
        if len(links) <= _LINKS_AT_ONCE:
            return
        page = replace(task.row, url=task.url.canonical)
        may_be_a_copy = self._writer.options.trust_canonical and original not in (None, page.url)
        async with self.large_page:
            self._writer.offers.make_room(len(links))
            for part in batches(links, _LINKS_AT_ONCE):
                await asyncio.sleep(_PAUSE_SECONDS)
                self._writer.offer_links(page, part, follow=not may_be_a_copy)
            await asyncio.sleep(_PAUSE_SECONDS)
