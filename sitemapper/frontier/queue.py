"""Which URL is next: each host's lowest level first, and the hosts in turn as they open."""

import heapq
from itertools import count

from sitemapper.config.options import Options
from sitemapper.frontier.hosts import Host, Hosts
from sitemapper.frontier.tasks import Task
from sitemapper.frontier.workers import Solo
from sitemapper.store.rows import Kind, Stage
from sitemapper.store.sites import RunStore
from sitemapper.web.scope import twin_of

_TWIN_SECONDS = 0.5


class Frontier:
    """Holds only the hosts' times. The queue itself is in the store, so memory stays flat."""

    def __init__(self, options: Options, store: RunStore, hosts: Hosts, worker: Solo) -> None:
        self._options = options
        self._store = store
        self._hosts = hosts
        self._worker = worker
        self._times: dict[Host, float] = {}
        self._heap: list[tuple[float, int, Host]] = []
        self._order = count()
        self.out = 0

    @property
    def is_full(self) -> bool:
        return self.out >= self._options.concurrency

    def wake(self, host: Host, at: float | None = None) -> None:
        """Has the host's queue looked at, at once or at a time."""
        at = self._hosts.now() if at is None else at
        if at < self._times.get(host, float("inf")):
            self._times[host] = at
            heapq.heappush(self._heap, (at, next(self._order), host))

    def next_time(self) -> float | None:
        while self._heap and self._times.get(self._heap[0][2]) != self._heap[0][0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else None

    def next_task(self) -> Task | None:
        now = self._hosts.now()
        while not self.is_full:
            at = self.next_time()
            if at is None or at > now:
                break
            host = heapq.heappop(self._heap)[2]
            del self._times[host]
            if task := self._take(host, now):
                host.out.add(task.row.key)
                self.out += 1
                if len(host.out) < host.slots:
                    self.wake(host, now)
                return task
        return None

    def release(self, task: Task) -> None:
        host = self._hosts[task.url.host]
        host.out.discard(task.row.key)
        self.out -= 1
        self.wake(host)

    def _take(self, host: Host, now: float) -> Task | None:
        if host.stopped or host.loading or len(host.out) >= host.slots:
            return None
        if not self._worker.serves(host):
            return None
        # Rows that are out are still queued, so they keep the next level waiting.
        rows = self._store.urls.first_queued(host.name, len(host.out) + 1)
        row = next((row for row in rows if row.key not in host.out), None)
        if row is None or row.rank > rows[0].rank:
            return None
        if row.kind == Kind.PAGE and self._is_beyond_ceiling(host):
            return None
        if (
            row.kind == Kind.PAGE
            and row.stage >= Stage.UNLINKED
            and self._twin_has_linked_pages(host)
        ):
            self.wake(host, now + _TWIN_SECONDS)
            return None
        self._hosts.stop_if_held(host)
        at = max(host.ready_at, row.due_at)
        if at > now and not host.stopped:
            self.wake(host, at)
        return Task.of(row) if at <= now else None

    def _twin_has_linked_pages(self, host: Host) -> bool:
        """A sitemap's URLs may redirect there, and would take those pages without their depth."""
        twin = twin_of(host.name)
        rows = self._store.urls.first_queued(twin, 1)
        return bool(rows) and rows[0].stage < Stage.UNLINKED and not self._hosts[twin].stopped

    def _is_beyond_ceiling(self, host: Host) -> bool:
        """Spares a new host the request for robots.txt when no page of it can follow."""
        ceiling = self._options.ceiling
        if not ceiling or host.contacted:
            return False
        if self._store.runs.counted(self._store.run) < ceiling:
            return False
        if not self._store.urls.cut_by_ceiling(host.name):
            return False
        self.wake(host)
        return True
