"""When each host may get its next request."""

import asyncio
import logging
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sitemapper.config.options import Options
from sitemapper.store.hosts import Pace
from sitemapper.store.sites import RunStore
from sitemapper.web.timing import LONGEST_WAIT, Strain, iso

logger = logging.getLogger(__name__)

# A server logs the end of its response a moment after we have read it.
_MARGIN = 0.004


@dataclass(eq=False)
class Host:
    name: str
    least_delay: float
    most_slots: int
    answered_at: float = 0
    held_until: float = 0
    held_by: int = 0
    crawl_delay: float = 0
    remembered_delay: float = 0
    """The Crawl-delay of an earlier run, which stands until robots.txt is read again."""
    strain: Strain = field(default_factory=Strain)
    stopped: str | None = None
    contacted: bool = False

    out: set[int] = field(default_factory=set)
    """The keys of the rows handed out."""
    loading: int = 0
    """robots.txt files on their way."""
    waiting: int = 0
    active: int = 0
    _changed: asyncio.Event = field(default_factory=asyncio.Event)

    @property
    def delay(self) -> float:
        return max(self.least_delay, self.crawl_delay, self.remembered_delay, self.strain.slowdown)

    @property
    def slots(self) -> int:
        return 1 if self.delay else self.most_slots

    @property
    def ready_at(self) -> float:
        delay = self.delay
        return max(self.held_until, self.answered_at + delay + _MARGIN if delay else 0)

    @property
    def pace(self) -> Pace:
        delay = max(self.crawl_delay, self.remembered_delay)
        return Pace(self.answered_at, self.held_until, self.held_by, delay)

    def notify(self) -> None:
        self._changed.set()

    async def wait(self, seconds: float) -> None:
        """Returns early if the host's state changes."""
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()


class Hosts:
    def __init__(self, options: Options, store: RunStore, *, after_kill: bool) -> None:
        self._options = options
        self._store = store
        self._hosts: dict[str, Host] = {}
        self._offset = store.db.now() - time.time()
        # The killed process may have had an answer that it did not live to store.
        self._answered_at_least = self.now() if after_kill else 0

    def now(self) -> float:
        """The store's clock, so that workers agree."""
        return time.time() + self._offset

    def __getitem__(self, name: str) -> Host:
        host = self._hosts.get(name)
        if host is None:
            host = self._hosts[name] = Host(name, self._options.delay, self._options.per_host)
            self.recall(host)
        return host

    def __iter__(self) -> Iterator[Host]:
        return iter(self._hosts.values())

    def recall(self, host: Host) -> None:
        """Takes over what an earlier run or another worker knew."""
        pace = self._store.hosts.pace(host.name)
        host.answered_at = max(host.answered_at, pace.answered_at, self._answered_at_least)
        host.held_until, host.held_by = pace.held_until, pace.held_by
        host.remembered_delay = pace.crawl_delay

    def may_wait(self, status: int, seconds: float) -> bool:
        """Whether a pause that a server asked for is waited out, rather than stopping its host."""
        return seconds <= LONGEST_WAIT and (status != 429 or self._options.wait_on_429)

    def stop_if_held(self, host: Host) -> None:
        left = host.held_until - self.now()
        if left > 0 and not self.may_wait(host.held_by, left):
            until = f"{iso(host.held_until)[:19]}Z"
            self.stop(host, f"it answered {host.held_by}, and its Retry-After lasts until {until}")

    def stop(self, host: Host, why: str) -> None:
        if host.stopped is None:
            host.stopped = why
            host.notify()
            logger.warning("Stopped %s: %s.", host.name, why)
            self._store.hosts.stop(host.name, why)
