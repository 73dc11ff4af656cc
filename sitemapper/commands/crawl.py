"""scrapy crawl: Scrapy's command, with a quiet log, a prompt Ctrl-C and our exit codes."""

import argparse
import gc
import logging
from typing import TYPE_CHECKING

from scrapy.commands.crawl import Command as ScrapyCrawl
from scrapy.settings import Settings
from scrapy.utils.conf import arglist_to_dict

from sitemapper.commands.shared.output import exit_on_error
from sitemapper.commands.shared.runner import Runner, open_log
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.output.rerun import CommandLine

if TYPE_CHECKING:
    from sitemapper.engine.session import Session

logger = logging.getLogger(__name__)


class Command(ScrapyCrawl):
    """Maps a site, or runs a spider of the user's."""

    requires_crawler_process = False
    settings: Settings

    def syntax(self) -> str:
        return "site -a start=URL [options]"

    def short_desc(self) -> str:
        return "Map a site: one JSON line for each page"

    def long_desc(self) -> str:
        return (
            f"{self.short_desc()}. Arguments (-a): start, start_file, redirect_map, "
            "target, site, resume. "
            "All else is a setting, such as -s DEPTH_LIMIT=0 -s CLOSESPIDER_PAGECOUNT=0."
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        if opts.output or opts.overwrite_output:
            # Scrapy would add these to FEEDS, and keep the old options of a file named in both.
            del self.settings["FEEDS"]
            self.settings.set("FEEDS", {}, "default")
        super().process_options(args, opts)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        line = CommandLine(arglist_to_dict(opts.set), [*_feed_options(opts), *log_options(opts)])
        with exit_on_error():
            self.exitcode, _ = run_crawl(args, opts.spargs, line, self.settings)


def run_crawl(
    args: list[str], given: dict[str, str], line: CommandLine, settings: Settings
) -> "tuple[int, Session | None]":
    """Returns the exit code, and the session of a SiteSpider."""
    gc.disable()  # Until the engine starts: start-up makes many objects, and no garbage.
    from sitemapper.extensions.summary import write_failed_start

    log = None
    runner = None
    try:
        log = open_log(settings, given)
        runner = Runner(settings, log)
        spider_class = runner.spider_class(_spider_name(args))
        arguments: dict[str, object] = dict(given)
        if hasattr(spider_class, "request_for"):  # It is a SiteSpider.
            arguments["_command_line"] = line
        return runner.run(runner.process.create_crawler(spider_class), arguments), runner.session
    except SitemapperError as error:
        if log and log.to_file:
            logger.error("%s", error)
        if not (runner and runner.has_started):
            write_failed_start(given, settings, error)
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


def _feed_options(opts: argparse.Namespace) -> list[str]:
    """The words of -o and -O, for the command that continues the run."""
    words = []
    for feed in opts.output or ():
        words += ["-o", feed]
    for feed in opts.overwrite_output or ():
        words += ["-O", feed]
    return words


def log_options(opts: argparse.Namespace) -> list[str]:
    words = []
    if opts.logfile:
        words += ["--logfile", opts.logfile]
    if opts.loglevel:
        words += ["-L", opts.loglevel]
    return words
