"""Hands the store's queue to Scrapy's engine."""

import asyncio
from collections import deque
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from sitemapper.crawl.session import Session

TICK_SECONDS = 0.5
MOST_RECORDS_IN_PIPELINES = 8


class StoreScheduler(BaseScheduler):
    """A request exists only from when its host is ready for it. A request that a user's callback
    yields is not part of the run, and waits in memory."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._foreign: deque[Request] = deque()
        self._seen: set[bytes] = set()
        self._nudge = Request("data:,")
        self._loop = asyncio.get_event_loop()
        self._alarm: asyncio.TimerHandle | None = None
        self._alarm_at = 0.0
        self._closed = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def open(self, spider: Spider) -> None:
        self._build_request = spider.request_for  # type: ignore[attr-defined]
        self._session.wake_engine = self._wake_engine
        with self._session.stop_on_error():
            self._session.start()
        self._loop.call_later(TICK_SECONDS, self._tick)

    def close(self, reason: str) -> None:
        self._closed = True

    def has_pending_requests(self) -> bool:
        with self._session.stop_on_error():
            return self._session.has_work() or bool(self._foreign and not self._session.stopping)
        return False

    def enqueue_request(self, request: Request) -> bool:
        if request is self._nudge:
            return True
        if not request.dont_filter:
            fingerprint = self._crawler.request_fingerprinter.fingerprint(request)
            if fingerprint in self._seen:
                return False
            self._seen.add(fingerprint)
        self._foreign.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._session.stopping or self._session.paused or self._pipelines_are_behind():
            return None
        if self._foreign:
            return self._foreign.popleft()
        with self._session.stop_on_error():
            if task := self._session.frontier.next_task():
                request: Request = self._build_request(task)
                return request
            self._set_alarm()
        return None

    def _pipelines_are_behind(self) -> bool:
        """Scrapy holds back only by the bytes of responses, and a 304 has none."""
        slot = self._crawler.engine.scraper.slot
        return slot is not None and slot.itemproc_size >= MOST_RECORDS_IN_PIPELINES

    def _set_alarm(self) -> None:
        """Left to itself, the engine asks again after five seconds."""
        at = self._session.frontier.next_time()
        wait = at - self._session.hosts.now() if at else 0
        if at and not self._session.frontier.is_full and (not self._alarm or at < self._alarm_at):
            if self._alarm:
                self._alarm.cancel()
            self._alarm, self._alarm_at = self._loop.call_later(wait + 0.001, self._ring), at

    def _ring(self) -> None:
        self._alarm = None
        self._wake_engine()

    def _wake_engine(self) -> None:
        if not self._closed:
            self._crawler.engine.crawl(self._nudge)

    def _tick(self) -> None:
        if not self._closed:
            self._loop.call_later(TICK_SECONDS, self._tick)
            with self._session.stop_on_error():
                if not self._session.stopping:
                    self._session.tick()
            self._wake_engine()
