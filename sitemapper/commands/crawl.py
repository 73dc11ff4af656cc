"""scrapy crawl: Scrapy's command, with a quiet log, a prompt Ctrl-C and our exit codes."""

import argparse
import asyncio
import gc
import logging
import os
import signal
from typing import Any

from scrapy import signals
from scrapy.commands.crawl import Command as ScrapyCrawl
from scrapy.crawler import AsyncCrawlerProcess, Crawler

from sitemapper.commands.shared.log import Log
from sitemapper.commands.shared.output import exit_on_error
from sitemapper.errors import SitemapperError, UsageError, suggestion

logger = logging.getLogger(__name__)

_EXIT_CODES = {"complete": 0, "limited": 0, "failed": 1, "stopped": 3, "interrupted": 3}
_SIGNALS = [getattr(signal, n) for n in ("SIGINT", "SIGTERM", "SIGBREAK") if hasattr(signal, n)]


class Command(ScrapyCrawl):
    requires_crawler_process = False

    def syntax(self) -> str:
        return "site -a start=URL [options]"

    def short_desc(self) -> str:
        return "Map a site: one JSON line for each page"

    def long_desc(self) -> str:
        return (
            f"{self.short_desc()}. Arguments (-a): start, start_file, target, site, resume. "
            "All else is a setting, such as -s DEPTH_LIMIT=0 -s CLOSESPIDER_PAGECOUNT=0."
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        assert self.settings is not None
        if opts.output or opts.overwrite_output:
            # Scrapy would add these to FEEDS, and keep the old options of a file named in both.
            del self.settings["FEEDS"]
            self.settings.set("FEEDS", {}, "default")
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        gc.disable()  # Until the spider opens: start-up makes many objects, and no garbage.
        from sitemapper.config.arguments import apply_target
        from sitemapper.extensions.summary import write_failed_start

        assert self.settings is not None
        log = None
        with exit_on_error():
            try:
                try:
                    if "target" in opts.spargs:
                        apply_target(opts.spargs["target"], self.settings)
                finally:
                    log = Log(self.settings)  # After the target, which may name the log's level.
                self._crawl(args, opts.spargs, log)
            except SitemapperError as error:
                if log and log.to_file:
                    logger.error("%s", error)
                write_failed_start(opts.spargs, self.settings, error)
                raise

    def _crawl(self, args: list[str], arguments: dict[str, str], log: Log) -> None:
        self._interrupted = False
        process = AsyncCrawlerProcess(self.settings)
        log.quieten_libraries()
        self._crawler = crawler = process.create_crawler(_spider_name(args, process))
        crawler.signals.connect(self._spider_opened, signals.spider_opened)
        self._loop = asyncio.get_event_loop()
        for number in _SIGNALS:
            signal.signal(number, self._interrupt)
        crawl = process.crawl(crawler, **arguments)
        process.start(install_signal_handlers=False)

        if error := crawl.exception():
            if isinstance(error, SitemapperError):
                raise error
            logger.error("The crawl could not start.", exc_info=error)  # As a rule, a user's code.
            raise SitemapperError(f"The crawl could not start: {error!r}.")
        if session := _session_of(crawler):
            self.exitcode = _EXIT_CODES.get(session.lifecycle.outcome, 1)
            if session.control.error:
                raise session.control.error

    def _spider_opened(self) -> None:
        # What start-up has built stays, and the crawl's own objects rarely form cycles.
        gc.freeze()
        gc.set_threshold(20_000, 5, 10)
        gc.enable()
        if self._interrupted and (session := _session_of(self._crawler)):
            session.control.stop()

    def _interrupt(self, number: int, frame: object) -> None:
        if self._interrupted:
            os._exit(3)  # As safe as a kill.
        self._interrupted = True
        if session := _session_of(self._crawler):
            session.control.stopping = (
                True  # At once, since the loop may be busy or waiting for the store.
            )
            self._loop.call_soon_threadsafe(session.control.stop)


def _session_of(crawler: Crawler) -> Any:
    return getattr(crawler.spider, "session", None)


def _spider_name(args: list[str], process: AsyncCrawlerProcess) -> str:
    names = process.spider_loader.list()
    if len(args) > 1:
        extra = args[1]
        hint = f"-a {extra}" if "=" in extra.partition("?")[0] else f"-a start={extra}"
        meant = "" if extra.startswith("-") else f" Did you mean {hint}?"
        raise UsageError(f"Unexpected {extra!r}.{meant}")
    if not args or "." in args[0]:
        raise UsageError(f"Name the spider: crawl site -a start={args[0] if args else 'URL'}")
    if args[0] not in names:
        raise UsageError(f"There is no spider {args[0]!r}. {suggestion(args[0], names)}")
    return args[0]
