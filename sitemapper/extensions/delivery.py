"""Knowing which records the pipelines and feeds have had, so that a kill loses none."""

import asyncio
from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider

from sitemapper.crawl.session import Session
from sitemapper.errors import SitemapperError
from sitemapper.frontier.tasks import TASK
from sitemapper.store.database import to_json
from sitemapper.store.rows import Delivery
from sitemapper.web.text import count

_SEEN = "_sitemapper_delivered"


class DeliveryTracker:
    """Records that an earlier process stored and did not deliver go through the pipelines first."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._has_pipelines = bool(crawler.settings.getwithbase("ITEM_PIPELINES"))
        self._sending: int | None = None
        self._failed: set[int] = set()
        self._first_failure = ""
        self._looked_at_the_end = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        tracker = cls(crawler)
        crawler.signals.connect(tracker.catch_up, signals.spider_opened)
        crawler.signals.connect(tracker.spider_idle, signals.spider_idle)
        crawler.signals.connect(tracker.item_scraped, signals.item_scraped)
        crawler.signals.connect(tracker.item_dropped, signals.item_dropped)
        crawler.signals.connect(tracker.item_error, signals.item_error)
        crawler.signals.connect(tracker.spider_closed, signals.spider_closed)
        return tracker

    def catch_up(self) -> None:
        self._session.control.paused = True
        self._session.control.begin_side_job()
        self._task = asyncio.create_task(self._send_pending())

    def spider_idle(self) -> None:
        """Another worker may have died with records in its hands."""
        if self._session.store.db.shared and not (
            self._looked_at_the_end or self._session.control.stopping
        ):
            self._looked_at_the_end = True
            self.catch_up()
            raise DontCloseSpider

    async def _send_pending(self) -> None:
        session, pages = self._session, self._session.store.pages
        try:
            with session.control.stop_on_error():
                session.frontier.commit(self._take_over)
                for page, document, _ in pages.whole(
                    Delivery.PENDING, session.frontier.worker.writer
                ):
                    if not session.control.stopping and page.key not in self._failed:
                        self._sending = page.key
                        record = pages.record(page, document, session.options.extras)
                        await self._crawler.engine.scraper.start_itemproc_async(
                            record, response=None
                        )
        finally:
            session.control.paused = False
            session.control.end_side_job()

    def _take_over(self) -> None:
        pages, worker = self._session.store.pages, self._session.frontier.worker
        for feed in set(pages.pending_feeds()) - worker.other_writers() - {worker.writer}:
            pages.take_pending(feed, worker.writer)

    def _key(self, response: Any) -> int | None:
        """The page of an item, if it is a record: the first item of its response."""
        if response is None:
            key, self._sending = self._sending, None
            return key
        meta = response.request.meta
        if TASK not in meta or meta.get(_SEEN):
            return None
        meta[_SEEN] = True
        return int(meta[TASK].row.key)

    def item_scraped(self, item: Any, response: Any) -> None:
        key = self._key(response)
        if key is not None and not self._session.control.error:
            keep = self._has_pipelines and ItemAdapter.is_item(item)
            output = to_json(ItemAdapter(item).asdict()) if keep else None
            self._session.frontier.delivered.append((Delivery.EXPORTED, output, key))

    def item_dropped(self, response: Any) -> None:
        if (key := self._key(response)) is not None:
            self._session.frontier.delivered.append((Delivery.DROPPED, None, key))

    def item_error(self, response: Any, failure: Any) -> None:
        if (key := self._key(response)) is not None:
            self._failed.add(key)
            self._first_failure = self._first_failure or repr(failure.value)

    def spider_closed(self) -> None:
        if self._failed:
            self._session.control.stop(
                SitemapperError(
                    f"An item pipeline raised {self._first_failure}. The feed lacks "
                    f"{count(len(self._failed), 'record')}, which the next run delivers."
                )
            )
