"""Knowing which records the pipelines and feeds have had, so that a kill loses none."""

import asyncio
import logging
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider
from scrapy.pipelines import ItemPipelineManager

from sitemapper.engine.session import Session
from sitemapper.engine.tasks import TASK
from sitemapper.errors import SitemapperError
from sitemapper.output.storeditems import pack_item
from sitemapper.store.rows import Delivery
from sitemapper.web.text import count

logger = logging.getLogger(__name__)

_SEEN = "_sitemapper_delivered"


class DeliveryTracker:
    """Marks each record when it has reached the feeds or been dropped.

    Records that an earlier process stored and did not deliver go through the pipelines first.
    """

    def __init__(self, crawler: Crawler) -> None:
        session = Session.of(crawler)
        self._crawler = crawler
        self._control = session.control
        self._writer = session.writer
        self._worker = session.worker
        self._store = session.store
        self._extras = session.options.extras
        self._has_pipelines = bool(crawler.settings.getwithbase("ITEM_PIPELINES"))
        self._sending: int | None = None
        """The key of the stored record that is in the pipelines, which has no response."""
        self._failed: set[int] = set()
        self._first_failure = ""
        self._looked_at_the_end = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        tracker = cls(crawler)
        # The engine starts when the feeds have had their earlier records again.
        crawler.signals.connect(tracker.catch_up, signals.engine_started)
        crawler.signals.connect(tracker.spider_idle, signals.spider_idle)
        crawler.signals.connect(tracker.item_scraped, signals.item_scraped)
        crawler.signals.connect(tracker.item_dropped, signals.item_dropped)
        crawler.signals.connect(tracker.item_error, signals.item_error)
        crawler.signals.connect(tracker.spider_closed, signals.spider_closed)
        return tracker

    def catch_up(self) -> None:
        self._control.paused = True
        self._control.begin_side_job()
        self._task = asyncio.create_task(self._send_pending())

    def spider_idle(self) -> None:
        """Another worker may have died with records in its hands."""
        if self._store.db.shared and not self._looked_at_the_end and not self._control.stopping:
            self._looked_at_the_end = True
            self.catch_up()
            raise DontCloseSpider

    async def _send_pending(self) -> None:
        pages = self._store.pages
        scraper = self._crawler.engine.scraper
        try:
            with self._control.stop_on_error():
                self._writer.commit(lambda _: self._take_over())
                for page, document, _ in pages.whole(Delivery.PENDING, self._worker.writer):
                    if not self._control.stopping and page.key not in self._failed:
                        self._sending = page.key
                        record = pages.record(page, document, self._extras)
                        await scraper.start_itemproc_async(record, response=None)
        finally:
            self._control.paused = False
            self._control.end_side_job()

    def _take_over(self) -> None:
        """Takes the undelivered records of the writers that are gone."""
        pages = self._store.pages
        worker = self._worker
        for writer in set(pages.pending_feeds()) - worker.other_writers() - {worker.writer}:
            pages.take_pending(writer, worker.writer)

    def _key(self, response: Any) -> int | None:
        """The page of an item, if it is a record: the first item of its response."""
        if response is None:
            key = self._sending
            self._sending = None
            return key
        meta = response.request.meta
        if TASK not in meta or meta.get(_SEEN):
            return None
        meta[_SEEN] = True
        return int(meta[TASK].row.key)

    def item_scraped(self, item: Any, response: Any) -> None:
        key = self._key(response)
        if key is not None and not self._control.error:
            output = pack_item(item) if self._has_pipelines else None
            self._writer.delivered.append((Delivery.EXPORTED, output, key))

    def item_dropped(self, response: Any) -> None:
        key = self._key(response)
        if key is not None:
            self._writer.delivered.append((Delivery.DROPPED, None, key))

    def item_error(self, response: Any, failure: Any) -> None:
        key = self._key(response)
        if key is not None:
            self._failed.add(key)
            self._first_failure = self._first_failure or repr(failure.value)

    def spider_closed(self) -> None:
        if self._failed:
            self._control.stop(
                SitemapperError(
                    f"An item pipeline raised {self._first_failure}. The feed lacks "
                    f"{count(len(self._failed), 'record')}, which the next run delivers."
                )
            )


class CheckedPipelines(ItemPipelineManager):
    """Fails the crawl if a pipeline cannot close, where Scrapy would only log it.

    A pipeline often writes its last records then. Settings: ITEM_PROCESSOR.
    """

    async def close_spider_async(self) -> None:
        try:
            await super().close_spider_async()
        except Exception as error:
            logger.exception("An item pipeline could not close.")
            assert self.crawler is not None
            failure = SitemapperError(f"An item pipeline raised {error!r} in close_spider.")
            Session.of(self.crawler).control.stop(failure)
