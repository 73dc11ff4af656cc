"""Which hosts are this process's: all of them, or on PostgreSQL those that it has leased."""

import time
from collections import Counter
from typing import NamedTuple

from sitemapper.engine.hosts import Host, Hosts
from sitemapper.store.hosts import Lease, Workers
from sitemapper.store.sites import RunStore

LEASE_SECONDS = 15
# A worker that was frozen stops trusting its leases well before another can take them.
_TRUSTED_SECONDS = 10
# A heartbeat renews all leases at once. Sharing the hosts out reads every one of them, so it is
# done at this pace: at each heartbeat for a few hosts, and every ten seconds for 5,000.
_HOSTS_A_SECOND = 500


class Identity(NamedTuple):
    """Who a process is among the workers of a run."""

    process: str
    name: str
    """It stands for the worker's feeds, so the process that next writes them has the same."""


class Solo:
    """The only process of its run."""

    id: str | None = None

    def __init__(self, store: RunStore, hosts: Hosts, identity: Identity) -> None:
        self._store = store
        self._hosts = hosts
        self.writer = identity.name

    def holds(self, host: Host) -> bool:
        """Whether a request may go to the host now."""
        return True

    def serves(self, host: Host) -> bool:
        """Whether more of the host's queue is ours to do."""
        return True

    def confirm(self, host: Host) -> bool:
        """Inside the transaction of an answer: whether the host is still ours."""
        return True

    def save_pace(self, host: Host) -> bool:
        """Returns False if the host is another worker's."""
        return self._store.hosts.save_pace(host.name, host.pace, self.id)

    def renew(self, busy: set[str]) -> list[str]:
        """Returns the hosts to which other workers may have added work. `busy` ones are kept."""
        return []

    def others_have_work(self) -> bool:
        return False

    def other_writers(self) -> set[str]:
        """The writers of the other workers that are alive."""
        return set()

    def leave(self) -> None:
        """Inside a transaction."""


class _Leases(NamedTuple):
    """What a worker has after it has renewed its leases."""

    held: set[str]
    leaving: set[str]
    """The hosts that it gives up as soon as their requests have ended."""
    with_work: set[str]
    stopped: dict[str, str]
    workers: set[str]


class TeamMember(Solo):
    """Leases a fair share of the hosts that have work, and lends one to a worker that asks."""

    def __init__(self, store: RunStore, hosts: Hosts, identity: Identity) -> None:
        super().__init__(store, hosts, identity)
        self.id: str = identity.process
        self._workers = Workers(store.db)
        self._leases = _Leases(set(), set(), set(), {}, set())
        self._trusted_until = 0.0
        self._rebalance_at = 0.0

    def holds(self, host: Host) -> bool:
        return host.name in self._leases.held and time.time() < self._trusted_until

    def serves(self, host: Host) -> bool:
        return self.holds(host) and host.name not in self._leases.leaving

    def confirm(self, host: Host) -> bool:
        return self.save_pace(host)

    def renew(self, busy: set[str]) -> list[str]:
        began = time.time()
        has_lapsed = began >= self._trusted_until
        is_due = has_lapsed or began >= self._rebalance_at

        def work() -> _Leases | None:
            self._workers.beat(self.id, self.writer, self._store.db.now() + LEASE_SECONDS)
            return self._rebalance(busy) if is_due or self._cannot_wait() else None

        leases = self._store.db.transaction(work)
        self._trusted_until = began + _TRUSTED_SECONDS
        if leases is None:
            return []
        for name in leases.held if has_lapsed else leases.held - self._leases.held:
            self._hosts[name].recall()
            self._hosts[name].notify()
        for name, why in leases.stopped.items():
            self._hosts[name].note_stopped(why)
        self._leases = leases
        self._rebalance_at = began + len(leases.with_work) / _HOSTS_A_SECOND
        return sorted(leases.held & leases.with_work)

    def _cannot_wait(self) -> bool:
        """Whether a worker has come or gone, or a request waits for another worker's host."""
        return (
            self._workers.alive().keys() != self._leases.workers
            or self._workers.is_asked(self.id)
            or not self._hosts.waited_for <= self._leases.held
        )

    def _rebalance(self, busy: set[str]) -> _Leases:
        self._workers.bury_dead()
        stopped = self._store.hosts.stopped()
        with_work = set(self._store.urls.queued_hosts()).difference(stopped)
        leases = self._workers.leases()
        held = {lease.host for lease in leases if lease.owner == self.id}
        asked_for = {lease.host for lease in leases if lease.wanted_by} & held
        free = with_work.difference(lease.host for lease in leases)
        alive = set(self._workers.alive())
        share = self._fair_share(leases, with_work, alive)
        held.update(self._workers.claim(self.id, free, share - len(held & with_work)))

        needed = self._hosts.waited_for
        held.update(self._workers.claim(self.id, needed - held, len(needed)))
        for name in sorted(needed - held):
            self._workers.ask_for(self.id, name)

        beyond_share = set(sorted(held & with_work)[share:])
        leaving = (held - with_work) | asked_for | beyond_share
        for name in sorted(leaving & self._leases.held - busy):
            host = self._hosts[name]
            if not host.active and not host.waiting:
                self.save_pace(host)
                self._workers.hand_over(self.id, name)
                held.remove(name)
        return _Leases(held, leaving, with_work, stopped, alive)

    def _fair_share(self, leases: list[Lease], with_work: set[str], alive: set[str]) -> int:
        counts = Counter(lease.owner for lease in leases if lease.host in with_work)
        least, rest = divmod(len(with_work), len(alive))
        another_lacks = any(counts[worker] < least for worker in alive if worker != self.id)
        if rest and not another_lacks:
            return least + 1
        return least

    def others_have_work(self) -> bool:
        return self._store.urls.has_open_host()

    def other_writers(self) -> set[str]:
        return {writer for worker, writer in self._workers.alive().items() if worker != self.id}

    def leave(self) -> None:
        self._workers.leave(self.id)
