"""scrapy audit: from a URL to a report, in one step."""

import argparse
import os
import signal
from contextlib import closing
from pathlib import Path

from scrapy.commands import ScrapyCommand
from scrapy.settings import SETTINGS_PRIORITIES, Settings
from scrapy.utils.conf import arglist_to_dict

from sitemapper.commands import crawl
from sitemapper.commands.shared.output import choose_format, exit_on_error, tell, write
from sitemapper.config.inputs import Inputs
from sitemapper.errors import UsageError
from sitemapper.output.formats import writer
from sitemapper.output.rerun import CommandLine
from sitemapper.store.location import Location
from sitemapper.store.sites import open_for_reading

_REPORT = "report.html"
_OWN_SITE = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}
_NO_LIMITS = {"DEPTH_LIMIT": 0, "CLOSESPIDER_PAGECOUNT": 0}
# Above settings.py, whose limits are for a first crawl, and below those that a target sets.
_OVER_THE_PROJECT = SETTINGS_PRIORITIES["project"] + 1


class Command(ScrapyCommand):
    """Crawls a whole site as an audit, shows the first edits, and writes the report."""

    requires_project = True
    requires_crawler_process = False
    settings: Settings

    def syntax(self) -> str:
        return "URL [-o FILE] [--own] [options]"

    def short_desc(self) -> str:
        return "Audit a whole site, and write its report"

    def long_desc(self) -> str:
        return f"{self.short_desc()}. Ctrl-C stops it, and the same command resumes."

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("-o", "-O", dest="report", metavar="FILE", help=f"default: {_REPORT}; also .xlsx, .md")
        add("--own", action="store_true", help="the site is yours: no delay, 8 requests at once")
        add(
            "-a",
            dest="spargs",
            metavar="NAME=VALUE",
            action="append",
            default=[],
            help="an argument of `crawl site`, such as target=NAME or resume=no",
        )

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        self.settings.setdict(_NO_LIMITS, _OVER_THE_PROJECT)
        self.settings.set("SITEMAPPER_AUDIT", True, "cmdline")
        if opts.own:
            self.settings.setdict(_OWN_SITE, "cmdline")
        super().process_options(args, opts)  # -s has the last word.

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        output = opts.report or _REPORT
        with exit_on_error():
            arguments = _arguments(args, opts.spargs)
            self._check_output(output, arguments)
            words = [*["--own"] * opts.own, *(["-o", output] if opts.report else [])]
            words += crawl.log_options(opts)
            line = CommandLine(arglist_to_dict(opts.set), words, command="audit")
            self.exitcode, session = crawl.run_crawl(["site"], arguments, line, self.settings)
            signal.signal(signal.SIGINT, signal.default_int_handler)
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
            if session and session.lifecycle.outcome not in ("failed", "interrupted"):
                location, site = session.options.location, session.arguments.site
                self._report(location, site, session.store.run, output)

    def _check_output(self, output: str, arguments: dict[str, str]) -> None:
        """A report that cannot be written is better refused before an hour's crawl."""
        choose_format("report", None, output)
        if output == "-":
            return
        path = Path(output)
        Inputs(self.settings, arguments).protect_from("-o", path)
        if path.is_dir():
            raise UsageError(f"-o {output} is a folder. Name a file, such as {path / _REPORT}.")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not path.exists() and not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise UsageError(f"-o {output} cannot be written: {folder} is no folder to write in.")
        if any(path.absolute() == Path(feed).absolute() for feed in self.settings.getdict("FEEDS")):
            raise UsageError(f"-o {output} would replace the records. Name another file.")

    def _report(self, location: Location, site: str, run: int, output: str) -> None:
        from sitemapper.output.formats.text import first_edits
        from sitemapper.output.reports import open_report

        form = choose_format("report", None, output)
        _, db = open_for_reading(location, site)
        with closing(db), open_report(db, self.settings, site, run) as report:
            report.choices.whole = form == "text"
            write(output, writer("report", form)(report))
            if output != "-":
                write(None, first_edits(report))
                tell(f"The whole report: {output}")


def _arguments(urls: list[str], pairs: list[str]) -> dict[str, str]:
    for word in urls:
        if word.startswith("-") or "=" in word.partition("?")[0]:
            option = "-s" if word.partition("=")[0].isupper() else "-a"
            hint = "-h lists the options." if word[0] == "-" else f"Did you mean {option} {word}?"
            raise UsageError(f"Unexpected {word!r}. {hint}")
    for pair in pairs:
        if "=" not in pair:
            raise UsageError(f"-a {pair} has no value. Write -a NAME=VALUE.")
    arguments = arglist_to_dict(pairs)
    if urls:
        arguments["start"] = " ".join([*urls, *arguments.get("start", "").split()])
    if not arguments.keys() & {"start", "start_file", "target", "redirect_map"}:
        raise UsageError("Name the site: audit https://example.com")
    return arguments
