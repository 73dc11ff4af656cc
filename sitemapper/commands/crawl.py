"""scrapy crawl: Scrapy's command, with a quiet log, a prompt Ctrl-C and our exit codes."""

import argparse
import gc
import logging

from scrapy.commands.crawl import Command as ScrapyCrawl
from scrapy.settings import Settings
from scrapy.utils.conf import arglist_to_dict

from sitemapper.commands.shared.output import exit_on_error
from sitemapper.errors import SitemapperError, UsageError

logger = logging.getLogger(__name__)


class Command(ScrapyCrawl):
    """Scrapy imports every command to run one, so this imports the crawl only in `run`."""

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
        gc.disable()  # Until the engine starts: start-up makes many objects, and no garbage.
        assert self.settings is not None
        with exit_on_error():
            self.exitcode = _crawl(args, opts, self.settings)


def _crawl(args: list[str], opts: argparse.Namespace, settings: Settings) -> int:
    from sitemapper.commands.shared.runner import Runner, open_log
    from sitemapper.extensions.summary import write_failed_start
    from sitemapper.output.rerun import CommandLine

    log = None
    runner = None
    try:
        log = open_log(settings, opts.spargs)
        runner = Runner(settings, log)
        spider_class = runner.spider_class(_spider_name(args))
        arguments = dict(opts.spargs)
        if hasattr(spider_class, "request_for"):  # It is a SiteSpider.
            arguments["_command_line"] = CommandLine(arglist_to_dict(opts.set), _other_words(opts))
        return runner.run(runner.process.create_crawler(spider_class), arguments)
    except SitemapperError as error:
        if log and log.to_file:
            logger.error("%s", error)
        if not (runner and runner.has_started):
            write_failed_start(opts.spargs, settings, error)
        raise


def _spider_name(args: list[str]) -> str:
    if len(args) > 1:
        raise UsageError(f"Unexpected {args[1]!r}. {_meant(args[1])}".strip())
    if not args:
        raise UsageError("Name the spider: crawl site -a start=URL")
    if "." in args[0]:
        raise UsageError(f"Name the spider: crawl site -a start={args[0]}")
    return args[0]


def _meant(word: str) -> str:
    if word.startswith("-"):
        return ""
    if "=" in word.partition("?")[0]:
        return f"Did you mean -a {word}?"
    return f"Did you mean -a start={word}?"


def _other_words(opts: argparse.Namespace) -> list[str]:
    """The options besides -a and -s that the command to continue the run needs too."""
    words = []
    for feed in opts.output or ():
        words += ["-o", feed]
    for feed in opts.overwrite_output or ():
        words += ["-O", feed]
    if opts.logfile:
        words += ["--logfile", opts.logfile]
    if opts.loglevel:
        words += ["-L", opts.loglevel]
    return words
