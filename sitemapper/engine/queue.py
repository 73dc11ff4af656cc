"""Which URL is next: each host's lowest rank first, and the hosts in turn as they open."""

import heapq
from collections import Counter, deque
from itertools import count

from sitemapper.config.options import Options
from sitemapper.engine.clock import Clock
from sitemapper.engine.hosts import Host, Hosts
from sitemapper.engine.tasks import Task
from sitemapper.engine.workers import Solo
from sitemapper.store.rows import Kind, Stage, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.scope import twin_of
from sitemapper.web.timing import LONGEST_BACKOFF

HANG_SECONDS = 3.0

_TWIN_SECONDS = 0.5


class Queue:
    """Hands out the queued rows. They stay in the store until they end, so memory stays flat."""

    def __init__(
        self, options: Options, store: RunStore, clock: Clock, hosts: Hosts, worker: Solo
    ) -> None:
        self._options = options
        self._store = store
        self._clock = clock
        self._hosts = hosts
        self._worker = worker
        self._times: dict[Host, float] = {}
        self._heap: list[tuple[float, int, Host]] = []
        self._order = count()
        self._pauses: Counter[Host] = Counter()
        self._out: dict[Host, dict[int, Task]] = {}
        self._rows: list[UrlRow] = []
        self._rows_moment: tuple[Host, int, int] | None = None
        self._newcomers: dict[Host, int] = {}
        """Hosts for whose first page, by its key, a place under the ceiling is kept free."""
        self._without_room: deque[Host] = deque()
        self.out = 0
        """The number of tasks that are handed out."""

    @property
    def is_full(self) -> bool:
        return self.out >= self._options.concurrency

    def tasks(self) -> list[Task]:
        """Returns those that are handed out."""
        return [task for out in self._out.values() for task in out.values()]

    def busy_hosts(self) -> set[str]:
        return {host.name for host in self._out}

    def wake(self, host: Host, at: float | None = None) -> None:
        """Has the host's queue looked at, at once or at a time."""
        if at is None:
            at = self._clock.now()
        if at < self._times.get(host, float("inf")):
            self._times[host] = at
            heapq.heappush(self._heap, (at, next(self._order), host))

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
        del self._out[host][task.row.key]
        if not self._out[host]:
            del self._out[host]
        self.out -= 1
        self.wake(host)

    def _hand_out(self, host: Host, row: UrlRow, now: float) -> Task:
        task = Task.of(row)
        task.taken_at = now
        out = self._out.setdefault(host, {})
        out[row.key] = task
        self.out += 1
        if len(out) < host.slots:
            self.wake(host, now)
        return task

    def _next_row(self, host: Host, now: float) -> UrlRow | None:
        if host in self._newcomers:
            self._settle(host)
        out = self._out.get(host, {})
        if host.stopped or self._pauses[host] or len(out) >= host.slots:
            return None
        if not self._worker.serves(host):
            return None
        rows = self._first_rows(host)
        row = next((row for row in rows if row.key not in out), None)
        if row is None:
            return None
        # Rows that are out are still queued, and keep later ranks waiting.
        earlier = [out[each.key] for each in rows if each.rank < row.rank]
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
            self._store.db.transaction(lambda: self._store.urls.cut_by_ceiling(host.name))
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
