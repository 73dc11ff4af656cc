"""All that decides what is requested next, in one place."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

from sitemapper.config.options import Options
from sitemapper.engine.admission import Admission
from sitemapper.engine.clock import Clock
from sitemapper.engine.control import Control
from sitemapper.engine.hosts import Host, Hosts
from sitemapper.engine.policy import Policy
from sitemapper.engine.queue import Queue
from sitemapper.engine.workers import Solo, TeamMember, Writer
from sitemapper.store.rows import Delivery
from sitemapper.store.sites import RunStore
from sitemapper.web.scope import Scope, twin_of
from sitemapper.web.urls import Resolver, host_of

T = TypeVar("T")


class Frontier:
    """A run's scope, admission, queue and hosts. Memory learns of a change after the store."""

    def __init__(
        self,
        *,
        options: Options,
        store: RunStore,
        control: Control,
        resolver: Resolver,
        starts: list[str],
        writer: Writer,
        after_kill: bool,
    ) -> None:
        in_scope = (*map(host_of, starts), *options.hosts, *store.hosts.adopted())
        self.scope = Scope(in_scope, options.allow, options.deny)
        self._plain_hosts = {host_of(url) for url in starts if url.startswith("http:")}
        self._is_all_plain = all(url.startswith("http:") for url in starts)
        self.resolver = resolver
        self.options = options
        resolver.is_outside = lambda host: not (host in self.scope or twin_of(host) in self.scope)
        self.clock = Clock(store.db.now())
        self.hosts = Hosts(options, store, self.clock, after_kill, host_of(starts[0]))
        worker_type = TeamMember if store.db.shared else Solo
        self.worker = worker_type(store, self.hosts, writer)
        self.queue = Queue(options, store, self.clock, self.hosts, self.worker)
        policy = Policy(options, self.scope, starts)
        self.admission = Admission(options, policy, store, resolver)
        self.delivered: list[tuple[Delivery, str | None, int]] = []
        """The marks of delivered records, which ride along with the next transaction."""
        self._store = store
        self.control = control
        control.on_stop.append(self.hosts.notify)

    def is_home(self, url: str) -> bool:
        """Whether credentials may go there: in scope, and by http only if the user began so."""
        host = host_of(url)
        if host not in self.scope:
            return False
        return url.startswith("https:") or self._is_all_plain or host in self._plain_hosts

    def may_send(self, host: Host) -> bool:
        """Whether a request may leave for the host at this moment."""
        if self.control.stopping or host.stopped or host.is_held:
            return False
        return self.worker.holds(host)

    def commit(self, change: Callable[[], T]) -> T:
        """Makes a change in one transaction, and wakes the hosts that it gives work."""

        def work() -> T:
            self.admission.begin()
            result = change()
            self.admission.flush()
            if self.delivered:
                self._store.pages.mark_delivered(self.delivered)
            return result

        result = self._store.db.transaction(work)
        self.delivered.clear()
        self.admission.committed()
        for name in sorted(self.admission.hosts_with_work):
            self.queue.wake(self.hosts[name])
        return result

    def keep_up_with_others(self) -> None:
        """Renews this worker's leases, and learns what the other workers have found."""
        for name in self.worker.renew(self.queue.busy_hosts()):
            self.queue.wake(self.hosts[name])
        for twin in self._store.hosts.adopted():
            if twin not in self.scope:
                self.scope.add(twin)
                self.commit(partial(self.admission.reconsider, twin))
