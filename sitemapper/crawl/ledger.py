"""The one commit point: all that an outcome changes goes into a single transaction."""

from collections.abc import Callable
from typing import TypeVar

from sitemapper.frontier.admission import Admission
from sitemapper.frontier.hosts import Hosts
from sitemapper.frontier.queue import Frontier
from sitemapper.store.rows import Delivery
from sitemapper.store.sites import RunStore

T = TypeVar("T")


class Ledger:
    """Memory learns of a change only after the store has it."""

    def __init__(
        self, store: RunStore, admission: Admission, hosts: Hosts, frontier: Frontier
    ) -> None:
        self._store = store
        self._admission = admission
        self._hosts = hosts
        self._frontier = frontier
        self.delivered: list[tuple[Delivery, str | None, int]] = []
        """Marks that ride along with the next commit."""

    def commit(self, change: Callable[[], T]) -> T:
        def work() -> T:
            self._admission.begin()
            result = change()
            self._admission.flush()
            if self.delivered:
                self._store.pages.mark_delivered(self.delivered)
            return result

        result = self._store.db.transaction(work)
        self.delivered.clear()
        self._admission.commit()
        for name in sorted(self._admission.hosts_with_work):
            self._frontier.wake(self._hosts[name])
        return result
