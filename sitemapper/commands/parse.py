"""scrapy parse: one page's record and links, as a crawl would have them, with nothing stored."""

import argparse
import logging
from collections.abc import Iterable
from tempfile import TemporaryDirectory
from typing import Any

from scrapy import Request, Spider, signals
from scrapy.commands.parse import Command as ScrapyParse
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.settings import Settings
from scrapy.utils.spider import spidercls_for_request

from sitemapper.commands.shared.output import exit_on_error, tell
from sitemapper.commands.shared.runner import Runner, open_log
from sitemapper.config.starturls import parse_start_url
from sitemapper.config.values import override
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.store.rows import Outcome, Reason, Via
from sitemapper.web.text import printable

_ONE_PAGE_ONLY: dict[str, Any] = {
    "SITEMAPPER_STORE": None,
    "SITEMAPPER_AUDIT": False,
    "SITEMAPPER_SITEMAPS": False,
    "SITEMAPPER_CHECK_ASSETS": False,
    "SITEMAPPER_CHECK_EXTERNAL": False,
    "SITEMAPPER_DOWNLOAD_TYPES": [],
    "SITEMAPPER_ARCHIVE": False,
}


class Command(ScrapyParse):
    """Crawls into a temporary folder, and prints the result as Scrapy's own command does.

    To try a callback, or a spider that is no SiteSpider, it runs Scrapy's own command.
    """

    requires_crawler_process = False
    settings: Settings

    def short_desc(self) -> str:
        return "Show one page's record and links, and store nothing"

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        del self.settings["FEEDS"]  # The last crawl's feed stays as it is.
        self.settings.set("FEEDS", {}, "default")
        super().process_options(args, opts)
        self._feeds = self.settings.getdict("FEEDS")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.spiders.site import SiteSpider

        with exit_on_error():
            url = parse_start_url(args[0]) if len(args) == 1 else None
            if url is None or opts.depth < 1:
                raise UsageError("Give one http or https URL, and a depth of 1 or more: parse URL")
            log = open_log(self.settings, opts.spargs)
            override(self.settings, "FEEDS", self._feeds)
            runner = Runner(self.settings, log)
            log.adapt_to(self.settings)
            loader = runner.process.spider_loader
            if opts.spider:
                spider_class = runner.spider_class(opts.spider)
            else:
                spider_class = spidercls_for_request(loader, Request(url), SiteSpider) or SiteSpider

            if issubclass(spider_class, SiteSpider):
                if opts.rules and not opts.callback:
                    opts.callback = _callback_of_rule(spider_class.rules, url)
                if not opts.callback:
                    self._crawl(runner, spider_class, url, opts)
                    return
                opts.spargs["_without_run"] = True
            self.crawler_process = runner.process
            opts.spider = spider_class.name
            super().run([url], opts)

    def _crawl(
        self, runner: Runner, spider_class: type[Spider], url: str, opts: argparse.Namespace
    ) -> None:
        logging.getLogger("sitemapper.engine.session").setLevel(logging.WARNING)  # No run is kept.
        crawler = runner.process.create_crawler(spider_class)
        watcher = _Watcher(self, crawler, opts)
        with TemporaryDirectory(prefix="sitemapper-") as folder:
            _limit(crawler.settings, folder, opts)
            exit_code = runner.run(crawler, opts.spargs | {"start": url, "resume": False})
        if not self.items:
            why = "; ".join(watcher.problems) or "the crawl stopped first"
            raise SitemapperError(f"There is no record of {url}: {why}.")
        self.print_results(opts)
        if watcher.skipped and not opts.nolinks:
            print("# Not followed ", "-" * 61)
            print("\n".join(map(printable, watcher.skipped)))
        for problem in watcher.problems:
            tell(f"{problem}.")
        # A page that answers 404 has a record too, and showing it is all that was asked.
        if crawler.stats.get_value("sitemapper/outcome") != Outcome.FAILED:
            self.exitcode = exit_code


def _callback_of_rule(rules: Iterable[Any], url: str) -> Any:
    for rule in rules:
        if rule.link_extractor.matches(url):
            return rule.callback
    return None


def _limit(settings: Settings, folder: str, opts: argparse.Namespace) -> None:
    for name, value in _ONE_PAGE_ONLY.items():
        override(settings, name, value)
    override(settings, "SITEMAPPER_DIR", folder)
    # A depth limit of 0 would be none.
    override(settings, "DEPTH_LIMIT", max(1, opts.depth - 1))
    if opts.depth == 1:
        override(settings, "CLOSESPIDER_PAGECOUNT", 1)
    if not opts.pipelines:
        override(settings, "ITEM_PIPELINES", {})
    no_summary = {"sitemapper.extensions.summary.Summary": None}
    override(settings, "EXTENSIONS", settings.getdict("EXTENSIONS") | no_summary)


class _Watcher:
    """Hands the crawl's items, and the requests that would come next, to the command."""

    def __init__(self, command: Command, crawler: Crawler, opts: argparse.Namespace) -> None:
        self.skipped: list[str] = []
        self.problems: list[str] = []
        self._command = command
        self._crawler = crawler
        self._depth = opts.depth
        crawler.signals.connect(self._item_scraped, signals.item_scraped)
        crawler.signals.connect(self._request_scheduled, signals.request_scheduled)
        crawler.signals.connect(self._spider_closed, signals.spider_closed)

    def _item_scraped(self, item: Any, response: Any) -> None:
        depth = response.request.meta.get("depth") or 0
        self._command.add_items(depth + 1, [item])

    def _request_scheduled(self, request: Request) -> None:
        """The run's own requests never pass here, so a web address is from a callback."""
        if request.url.startswith("http") and request.meta.get("depth", 1) >= self._depth:
            self._command.add_requests(self._depth, [request])
            raise IgnoreRequest

    def _spider_closed(self) -> None:
        from sitemapper.engine.session import Session

        store = Session.of(self._crawler).store
        for batch in store.urls.undecided(None):
            for row in batch:
                reason = f"{row.reason} ({row.detail})" if row.detail else row.reason
                if row.reason in (None, Reason.CEILING, Reason.TOO_DEEP):
                    self._command.add_requests(self._depth, [Request(row.request or row.url)])
                elif row.via == Via.START and row.reason == Reason.ROBOTS and row.detail:
                    self.problems.append(f"its robots.txt cannot be read ({row.detail})")
                elif row.via == Via.START:
                    self.problems.append(f"it is skipped as {reason}")
                else:
                    self.skipped.append(f"{row.url}  {reason}")
        for host, why in store.figures.stopped_hosts().items():
            self.problems.append(f"{host} was stopped: {why}")
