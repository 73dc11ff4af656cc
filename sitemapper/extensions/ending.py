"""Ending this process's work on a run. Start-up sees to it that this is never switched off."""

import logging
from typing import Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider
from scrapy.pipelines import ItemPipelineManager

from sitemapper.engine.session import Component, Session
from sitemapper.errors import SitemapperError, StoreError
from sitemapper.store.rows import Outcome

logger = logging.getLogger(__name__)


class RunEnding(Component):
    """Stores the outcome once the feeds are closed, and last of all closes the store.

    It leaves the outcome in the stats as `sitemapper/outcome`, for a script that runs the crawl.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._by_itself = False
        self._is_interrupted = False
        crawler.signals.connect(self.spider_opened, signals.spider_opened)
        crawler.signals.connect(self.spider_closed, signals.spider_closed)
        crawler.signals.connect(self.finish, signals.engine_stopped)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        ending = crawler.get_extension(cls)
        assert ending is not None
        return ending

    def spider_opened(self) -> None:
        # Receivers are called in the order connected, and all other components are there by now.
        self.crawler.signals.connect(self.close, signals.engine_stopped)

    def spider_closed(self, reason: str) -> None:
        self._by_itself = reason == "finished"
        if reason not in ("finished", "shutdown"):
            logger.warning("Scrapy has closed the spider: %s.", reason)

    def interrupt(self) -> None:
        """For a signal handler: this holds even while the loop is busy or waits for the store."""
        self._is_interrupted = self.control.error is None
        self.control.stopping = True

    def finish(self) -> None:
        self.session.lifecycle.finish(by_itself=self._by_itself)
        self._excuse_the_database()

    def fail(self, error: SitemapperError) -> None:
        """For an error after the crawl, such as a summary that cannot be written."""
        self.session.lifecycle.fail(error)
        self._excuse_the_database()

    def _excuse_the_database(self) -> None:
        """Ctrl-C ends the wait for a database that is away. That is as safe as any other stop."""
        error = self.control.error
        if self._is_interrupted and self.session.store.db.shared and isinstance(error, StoreError):
            logger.debug("%s", error)
            self.control.error = None
            self.session.lifecycle.outcome = Outcome.INTERRUPTED

    def close(self) -> None:
        stats = self.crawler.stats
        stats.set_value("sitemapper/outcome", str(self.session.lifecycle.outcome))
        if self.control.error:
            stats.set_value("sitemapper/error", str(self.control.error))
        self.session.store.db.close()
        self.session.feeds.release()


class CloseSpiderExceptPageCount(CloseSpider):
    """CeilingMiddleware keeps CLOSESPIDER_PAGECOUNT. Here robots.txt and retries would count."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.close_on["pagecount"] = 0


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
