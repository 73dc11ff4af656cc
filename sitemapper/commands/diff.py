"""scrapy diff"""

import argparse

from sitemapper.commands.shared.output import tell
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.errors import SitemapperError, UsageError


class Command(StoreCommand):
    """Compares each page with its last copy, or one run with another."""

    writes = "diff"

    def syntax(self) -> str:
        return "[OLD NEW] [options]"

    def short_desc(self) -> str:
        return "What changed on a site since its pages were last read, or between two runs"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--all", action="store_true", help="as text or Markdown, every page")

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        if args and (len(args) != 2 or not all(arg.isdecimal() for arg in args)):
            raise UsageError(f"Give two run numbers, OLD NEW, or none; got {' '.join(args)!r}.")

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.store.sites import RunStore
        from sitemapper.watch import wording
        from sitemapper.watch.diff import between, since_last_read

        new = self.chosen_run(int(args[1]) if args else opts.run)
        old = self.chosen_run(int(args[0])) if args else None
        store = RunStore(self.db, new.id)
        with self.db.snapshot():
            diff = between(store, old, new) if old else since_last_read(store, new)
            if diff is None:
                raise SitemapperError(
                    f"{self.site} has no run before run {new.id} to compare it with."
                )
            diff.whole = self.shows_all(opts)
            self.write(opts, diff)
            if self.format == "csv":  # A sheet has no place for them.
                notes = list(wording.notes(diff))
            else:
                notes = [] if self.is_on_screen(opts) else diff.warnings
        for note in notes:
            tell(note)
