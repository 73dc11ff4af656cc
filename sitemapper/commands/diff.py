"""scrapy diff"""

import argparse

from sitemapper.commands.shared.output import format_of, write
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.errors import SitemapperError, UsageError

_FORMATS = ("text", "json")


class Command(StoreCommand):
    def syntax(self) -> str:
        return "[OLD NEW] [options]"

    def short_desc(self) -> str:
        return "What changed between two runs of a site"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--format", choices=_FORMATS, help="default: text")
        parser.add_argument("--all", action="store_true", help="as text, every page")

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        if args and (len(args) != 2 or not all(arg.isdecimal() for arg in args)):
            raise UsageError(f"Give two run numbers, OLD NEW, or none; got {' '.join(args)!r}.")

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.reports.coverage import earlier_run
        from sitemapper.reports.diff import compare
        from sitemapper.reports.formats import data, text

        new = self.chosen_run(int(args[1]) if args else opts.run)
        old = self.chosen_run(int(args[0])) if args else earlier_run(self.runs, new.id)
        if old is None:
            raise SitemapperError(f"{self.site} has no run before run {new.id} to compare it with.")
        with self.db.snapshot():
            diff = compare(self.db, old, new)
        notices = list(filter(None, map(self.notice, (old, new))))
        if (opts.format or format_of(opts.output, _FORMATS, "text")) == "json":
            write(opts.output, data.diff_json(diff, notices))
        else:
            write(opts.output, text.diff_text(diff, notices, whole=opts.all or bool(opts.output)))
