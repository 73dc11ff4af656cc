"""Running one crawler from a command, with a quiet log, a prompt Ctrl-C and our exit codes."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scrapy import Spider, signals
from scrapy.crawler import AsyncCrawlerProcess, Crawler
from scrapy.settings import Settings

from sitemapper.commands.shared.log import Log
from sitemapper.config.arguments import apply_target
from sitemapper.config.inputs import Inputs
from sitemapper.errors import SitemapperError, StoreError, UsageError, suggestion

if TYPE_CHECKING:
    from sitemapper.engine.session import Session

logger = logging.getLogger(__name__)

_EXIT_CODES = {"complete": 0, "limited": 0, "stopped": 3, "interrupted": 3}
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, n)]


def open_log(settings: Settings, arguments: Mapping[str, Any]) -> Log:
    """The target comes first, since it may name the log's level. If it is wrong, the spider will
    say so, and by then there is a log for that.
    """
    if "target" in arguments:
        with suppress(UsageError):
            apply_target(arguments["target"], settings)
    if settings["LOG_FILE"]:
        Inputs(settings, arguments).protect_from("The log", Path(settings["LOG_FILE"]))
    return Log(settings)


class Runner:
    """Scrapy's process, with our own handlers for Ctrl-C and SIGTERM."""

    def __init__(self, settings: Settings, log: Log) -> None:
        self.process = AsyncCrawlerProcess(settings)
        self.has_started = False
        self._log = log
        self._loop = asyncio.get_event_loop()
        self._is_interrupted = False

    def spider_class(self, name: str) -> type[Spider]:
        names = self.process.spider_loader.list()
        if name not in names:
            raise UsageError(f"There is no spider {name!r}. {suggestion(name, names)}")
        return self.process.spider_loader.load(name)

    def run(self, crawler: Crawler, arguments: Mapping[str, Any]) -> int:
        """Returns the exit code, or raises the error that ended the crawl."""
        self._crawler = crawler
        self._log.adapt_to(crawler.settings)
        crawler.signals.connect(self._engine_started, signals.engine_started)
        for number in _SIGNALS:
            signal.signal(number, self._interrupt)
        crawl = self.process.crawl(crawler, **arguments)
        self.process.start(install_signal_handlers=False)

        error = crawl.exception()
        if isinstance(error, StoreError) and self._is_interrupted:
            raise KeyboardInterrupt
        if isinstance(error, SitemapperError):
            raise error
        if error:
            logger.error("The crawl could not start.", exc_info=error)  # As a rule, a user's code.
            raise SitemapperError(f"The crawl could not start: {error!r}.")
        if self.session is None:
            return 0
        if self.session.control.error:
            raise self.session.control.error
        return _EXIT_CODES.get(self.session.lifecycle.outcome, 1)

    @property
    def session(self) -> "Session | None":
        """None for a spider that is no SiteSpider, and until the store is open."""
        return getattr(self._crawler.spider, "session", None)

    def _engine_started(self) -> None:
        self.has_started = True
        # What start-up has built stays, and the crawl's own objects rarely form cycles.
        gc.freeze()
        gc.set_threshold(20_000, 5, 10)
        gc.enable()
        if self._is_interrupted:
            self._stop()

    def _interrupt(self, number: int, frame: object) -> None:
        if self._is_interrupted:
            os._exit(3)  # As safe as a kill.
        self._is_interrupted = True
        if self.has_started:
            self._stop()
        elif self.session:
            self.session.control.stopping = True

    def _stop(self) -> None:
        if self.session:
            from sitemapper.extensions.ending import RunEnding

            RunEnding.of(self._crawler).interrupt()
            self._loop.call_soon_threadsafe(self.session.control.stop)
        else:
            self._closing = asyncio.run_coroutine_threadsafe(self.process.stop(), self._loop)
