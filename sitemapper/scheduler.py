"""Hands the store's queue to Scrapy's engine."""

import asyncio
from collections import deque
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from sitemapper.engine.session import Session
from sitemapper.engine.tasks import TASK, Answer, Refused, Task
from sitemapper.store.rows import Reason

TICK_SECONDS = 0.5
MOST_RECORDS_IN_PIPELINES = 8


class StoreScheduler(BaseScheduler):
    """Makes a request of a queued row only when its host is ready for it.

    A request that a user's callback yields is not part of the run, and waits in memory.
    """

    def __init__(self, crawler: Crawler) -> None:
        session = Session.of(crawler)
        self._crawler = crawler
        self._redirect_map = session.arguments.redirect_map
        self._control = session.control
        self._lifecycle = session.lifecycle
        self._inbox = session.inbox
        self._most_repeats = session.options.retries + session.options.max_redirects
        self._queue = session.queue
        self._clock = session.clock
        self._users_requests: deque[Request] = deque()
        self._seen: set[bytes] = set()
        self._nudge = Request("data:,", dont_filter=True)
        self._loop = asyncio.get_event_loop()
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = 0.0
        self._closed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._request_for = spider.request_for  # type: ignore[attr-defined]
        self._control.wake_engine = self._wake_engine
        with self._control.stop_on_error():
            self._lifecycle.start(self._redirect_map)
        self._loop.call_later(TICK_SECONDS, self._tick)

    def close(self, reason: str) -> None:
        self._closed = True

    def has_pending_requests(self) -> bool:
        if self._users_requests and not self._control.stopping:
            return True
        with self._control.stop_on_error():
            # The engine asks this only when no request is in flight.
            for task in self._queue.tasks():
                self._give_up(task)
            return self._lifecycle.has_work()
        return False

    def enqueue_request(self, request: Request) -> bool:
        if request is self._nudge:
            return True
        task: Task | None = request.meta.get(TASK)
        if task:
            task.repeats += 1
            if task.repeats > self._most_repeats:
                self._give_up(task)
                return False
        elif not request.dont_filter:
            fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
            if fingerprint in self._seen:
                return False
            self._seen.add(fingerprint)
        self._users_requests.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._control.stopping or self._control.paused or self._pipelines_are_behind():
            return None
        if self._users_requests:
            return self._users_requests.popleft()
        with self._control.stop_on_error():
            task = self._queue.next_task()
            if task:
                request: Request = self._request_for(task)
                return request
            self._set_alarm()
        return None

    def _give_up(self, task: Task) -> None:
        """A user's middleware has put another request in the task's place, or too many."""
        if self._control.stopping:
            return
        refused = Refused(Reason.DENIED, "a downloader middleware")
        self._inbox.put_now(task, Answer(refused=refused))
        self._wake_engine()

    def _pipelines_are_behind(self) -> bool:
        """Scrapy holds back only by the bytes of responses, and a 304 has none."""
        slot = self._crawler.engine.scraper.slot
        return slot is not None and slot.itemproc_size >= MOST_RECORDS_IN_PIPELINES

    def _set_alarm(self) -> None:
        """Left to itself, the engine asks again after five seconds."""
        at = self._queue.next_time()
        if at is None or self._queue.is_full:
            return
        if self._alarm:
            if self._alarm_at <= at:
                return
            self._alarm.cancel()
        self._alarm = self._loop.call_later(at - self._clock.now() + 0.001, self._ring)
        self._alarm_at = at

    def _ring(self) -> None:
        self._alarm = None
        self._wake_engine()

    def _wake_engine(self) -> None:
        """The engine asks the scheduler again whenever it is given a request."""
        if not self._closed:
            self._crawler.engine.crawl(self._nudge)

    def _tick(self) -> None:
        if self._closed:
            return
        self._loop.call_later(TICK_SECONDS, self._tick)
        with self._control.stop_on_error():
            if not self._control.stopping:
                self._lifecycle.tick()
        self._wake_engine()
