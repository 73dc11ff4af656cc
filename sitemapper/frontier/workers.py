"""Which hosts are this process's: all of them, or on PostgreSQL those that it has leased."""

import time
from collections import Counter

from sitemapper.frontier.hosts import Host, Hosts
from sitemapper.store.hosts import Workers
from sitemapper.store.sites import RunStore

LEASE_SECONDS = 15
# A worker that was frozen stops trusting its leases well before another can take them.
_TRUSTED_SECONDS = 10


class Solo:
    """The only process of its run."""

    id: str | None = None

    def __init__(self, store: RunStore, hosts: Hosts, feed: str) -> None:
        self._store = store
        self._hosts = hosts
        self.feed = feed

    def holds(self, host: Host) -> bool:
        """Whether a request may go to the host now."""
        return True

    def serves(self, host: Host) -> bool:
        """Whether more of the host's queue is ours to do."""
        return True

    def confirm(self, host: Host) -> bool:
        """Inside the transaction of an outcome: whether the host is still ours."""
        return True

    def renew(self) -> list[str]:
        """Returns the hosts to which other workers may have added work."""
        return []

    def others_have_work(self) -> bool:
        return False

    def other_feeds(self) -> set[str]:
        """Those of the other workers that are alive."""
        return set()

    def leave(self) -> None:
        """Inside a transaction."""


class TeamMember(Solo):
    """Leases a fair share of the hosts that have work, and lends one to a worker that asks."""

    def __init__(self, store: RunStore, hosts: Hosts, feed: str, name: str) -> None:
        super().__init__(store, hosts, feed)
        self.id = self._id = name
        self._workers = Workers(store.db)
        self._held: set[str] = set()
        self._leaving: set[str] = set()
        self._trusted_until = 0.0

    def holds(self, host: Host) -> bool:
        return host.name in self._held and time.time() < self._trusted_until

    def serves(self, host: Host) -> bool:
        return self.holds(host) and host.name not in self._leaving

    def confirm(self, host: Host) -> bool:
        return self._store.hosts.save_pace(host.name, host.pace, self._id)

    def renew(self) -> list[str]:
        began = time.time()
        held, self._leaving, with_work, stopped = self._store.db.transaction(self._rebalance)
        lapsed = began >= self._trusted_until
        for name in held if lapsed else held - self._held:
            self._recall(self._hosts[name])
        for name in held:
            self._hosts[name].notify()
        for name, why in stopped.items():
            self._hosts[name].stopped = why
        self._held, self._trusted_until = held, began + _TRUSTED_SECONDS
        return sorted(held & with_work)

    def _recall(self, host: Host) -> None:
        own = host.pace
        self._hosts.recall(host)
        if own.held_until > host.held_until:
            host.held_until, host.held_by = own.held_until, own.held_by

    def _rebalance(self) -> tuple[set[str], set[str], set[str], dict[str, str]]:
        self._workers.beat(self._id, self.feed, self._store.db.now() + LEASE_SECONDS)
        self._workers.bury_dead()
        stopped = self._store.hosts.stopped()
        with_work = set(self._store.urls.queued_hosts()).difference(stopped)
        leases = self._workers.leases()
        held = {lease.host for lease in leases if lease.owner == self._id}
        asked_for = {lease.host for lease in leases if lease.wanted_by} & held
        free = with_work.difference(lease.host for lease in leases)
        needed = {host.name for host in self._hosts if host.waiting}

        alive = self._workers.alive()
        counts = Counter(lease.owner for lease in leases if lease.host in with_work)
        least, rest = divmod(len(with_work), len(alive))
        one_lacks = any(counts[worker] < least for worker in alive if worker != self._id)
        share = least + 1 if rest and not one_lacks else least
        held.update(self._workers.claim(self._id, free, share - len(held & with_work)))
        held.update(self._workers.claim(self._id, needed - held, len(needed)))
        for name in sorted(needed - held):
            self._workers.ask_for(self._id, name)

        leaving = (held - with_work) | asked_for | set(sorted(held & with_work)[share:])
        for host in (self._hosts[name] for name in sorted(leaving & self._held)):
            if not (host.out or host.active or host.waiting):
                self._store.hosts.save_pace(host.name, host.pace, self._id)
                self._workers.hand_over(self._id, host.name)
                held.remove(host.name)
        return held, leaving, with_work, stopped

    def others_have_work(self) -> bool:
        return bool(set(self._store.urls.queued_hosts()).difference(self._store.hosts.stopped()))

    def other_feeds(self) -> set[str]:
        return {feed for worker, feed in self._workers.alive().items() if worker != self._id}

    def leave(self) -> None:
        self._workers.leave(self._id)
