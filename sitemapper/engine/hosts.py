"""When each host may get its next request. Only `Host` changes a host's state."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import suppress

from sitemapper.config.options import Options
from sitemapper.engine.control import Clock
from sitemapper.store.hosts import Pace
from sitemapper.store.sites import RunStore
from sitemapper.web.timing import FAILURES_TO_STOP, LONGEST_WAIT, Strain, iso

logger = logging.getLogger(__name__)

# A server logs the end of its response a moment after we have read it.
_MARGIN = 0.004


class Host:
    """One host's pace and health. Other code reads its attributes, and calls its methods."""

    def __init__(
        self, name: str, options: Options, store: RunStore, clock: Clock, *, is_on_disk: bool
    ) -> None:
        self.name = name
        self.is_on_disk = is_on_disk
        """SITEMAPPER_DOCUMENT_ROOT answers for it, so its server's pace does not matter."""
        self.answered_at = 0.0
        self.held_until = 0.0
        """The end of the pause that the server has asked for."""
        self.stopped: str | None = None
        """Why it gets no further request."""
        self.contacted = False
        self.strain = Strain()
        self.waiting = 0
        """The requests that wait for their turn."""
        self.active = 0
        """The requests that are under way."""
        self._options = options
        self._store = store
        self._clock = clock
        self._held_by = 0
        self._crawl_delays: dict[str, float] = {}
        self._crawl_delay = 0.0
        self._changed = asyncio.Event()

    @property
    def delay(self) -> float:
        if self.is_on_disk:
            return 0
        return max(self._options.delay, self._crawl_delay, self.strain.slowdown)

    @property
    def slots(self) -> int:
        """How many requests it may have at once."""
        return 1 if self.delay else self._options.per_host

    @property
    def ready_at(self) -> float:
        if not self.delay:
            return self.held_until
        return max(self.held_until, self.answered_at + self.delay + _MARGIN)

    @property
    def is_held(self) -> bool:
        return self.held_until > self._clock.now()

    @property
    def pace(self) -> Pace:
        return Pace(self.answered_at, self.held_until, self._held_by, self._crawl_delay)

    def recall(self, answered_at_least: float = 0) -> None:
        """Takes over what an earlier run or another worker knew."""
        if self.is_on_disk:
            return
        pace = self._store.hosts.pace(self.name)
        # An answer from the future means that the clock has been set back since.
        set_back = max(0, pace.answered_at - self._clock.now())
        self.answered_at = max(self.answered_at, pace.answered_at - set_back, answered_at_least)
        if pace.held_until - set_back > self.held_until:
            self.held_until = pace.held_until - set_back
            self._held_by = pace.held_by
        self._crawl_delay = max([pace.crawl_delay, *self._crawl_delays.values()])

    def set_crawl_delay(self, origin: str, seconds: float) -> None:
        """http and https each have a robots.txt, and the longer of their delays holds."""
        self._crawl_delays[origin] = seconds
        self._crawl_delay = max(self._crawl_delays.values())

    def join_line(self) -> None:
        self.waiting += 1

    def leave_line(self) -> None:
        self.waiting -= 1

    def begin_request(self) -> None:
        self.active += 1
        self.contacted = True

    def end_request(self) -> None:
        self.active -= 1
        self.answered_at = self._clock.now()
        self.notify()

    def note_request_since(self, moment: float) -> None:
        """Keeps the delay also if the middleware that times the requests is switched off."""
        if self.answered_at < moment and not self.is_on_disk:
            self.answered_at = self._clock.now()
            self.contacted = True

    def note_answer(self, seconds: float) -> None:
        self.strain.answered(seconds)

    def note_failure(self, what: str) -> None:
        self.strain.failed()
        if self.strain.failures >= FAILURES_TO_STOP:
            self.stop(f"{FAILURES_TO_STOP} URLs in a row failed ({what})")

    def note_refusal(self) -> None:
        """The server has asked us to wait. The other requests in flight bring the same news."""
        if not self.is_held:
            self.strain.refused()

    def hold(self, seconds: float, status: int) -> None:
        until = self._clock.now() + seconds
        if until > self.held_until:
            self.held_until = until
            self._held_by = status

    def may_wait(self, status: int, seconds: float) -> bool:
        """Whether a pause that the server asks for is waited out, rather than stopping it."""
        return seconds <= LONGEST_WAIT and (status != 429 or self._options.wait_on_429)

    def stop_if_held(self) -> None:
        left = self.held_until - self._clock.now()
        if left > 0 and not self.may_wait(self._held_by, left):
            until = f"{iso(self.held_until)[:19]}Z"
            self.stop(f"it answered {self._held_by}, and its Retry-After lasts until {until}")

    def stop(self, why: str) -> None:
        if self.stopped is None:
            self._store.hosts.stop(self.name, why)
            self.announce_stop(why)

    def announce_stop(self, why: str) -> None:
        """For a stop that this process has stored."""
        if self.stopped is None:
            logger.warning("Stopped %s: %s.", self.name, why)
            self.note_stopped(why)

    def note_stopped(self, why: str) -> None:
        """The store has it already, as when another worker has stopped the host."""
        self.stopped = why
        self.notify()

    def notify(self) -> None:
        self._changed.set()

    async def wait(self, seconds: float) -> None:
        """Returns early if the host's state changes."""
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._changed.wait()


class Hosts:
    """The hosts that this process has met, by name."""

    def __init__(
        self, options: Options, store: RunStore, clock: Clock, after_kill: bool, first: str
    ) -> None:
        """`first` is the host of the first start URL."""
        self._on_disk = first if options.document_root else None
        self._options = options
        self._store = store
        self._clock = clock
        self._hosts: dict[str, Host] = {}
        # The killed process may have had an answer that it did not live to store.
        self._answered_at_least = clock.now() if after_kill else 0

    def __getitem__(self, name: str) -> Host:
        if name not in self._hosts:
            is_on_disk = name == self._on_disk
            host = Host(name, self._options, self._store, self._clock, is_on_disk=is_on_disk)
            host.recall(self._answered_at_least)
            self._hosts[name] = host
        return self._hosts[name]

    def __iter__(self) -> Iterator[Host]:
        return iter(self._hosts.values())

    @property
    def waited_for(self) -> set[str]:
        """The names of the hosts for which a request waits."""
        return {name for name, host in self._hosts.items() if host.waiting}

    def notify(self) -> None:
        for host in self:
            host.notify()
