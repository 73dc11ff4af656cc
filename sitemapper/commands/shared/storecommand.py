"""The base of the commands that read a store."""

import argparse
import json
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from sitemapper.commands.shared.output import choose_format, exit_on_error, tell, write
from sitemapper.config.values import Values
from sitemapper.errors import UsageError
from sitemapper.output.formats import formats_of, writer

if TYPE_CHECKING:
    from sitemapper.audit.ignoring import Rule
    from sitemapper.audit.selection import Checks
    from sitemapper.store.database import Database
    from sitemapper.store.rows import Run
    from sitemapper.store.sites import RunStore
    from sitemapper.watch.against import SiteRun


class StoreCommand(ScrapyCommand):
    """A command that reads one site's store, and sends no request."""

    requires_project = True
    requires_crawler_process = False
    settings: Settings

    writes: str
    """What it writes, by its name in the table of formats."""

    format: str
    site: str
    db: "Database"
    runs: "list[Run]"

    def syntax(self) -> str:
        return "[options]"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--site", metavar="NAME", help="default: the site crawled last")
        parser.add_argument("--run", metavar="N", type=int, help="default: the latest")
        parser.add_argument("-o", "-O", dest="output", metavar="FILE", help="write to FILE")
        formats = formats_of(self.writes)
        parser.add_argument("--format", choices=formats, help=f"default: by -o, else {formats[0]}")

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.config.arguments import apply_target, target_of
        from sitemapper.config.inputs import Inputs
        from sitemapper.config.location import read_location
        from sitemapper.store.runs import Runs
        from sitemapper.store.sites import open_for_reading

        with exit_on_error():
            self.check(args, opts)
            self.format = choose_format(self.writes, opts.format, opts.output)
            if self.format == "xlsx" and opts.output is None:
                raise UsageError("A workbook needs a file: -o audit.xlsx")
            targets = Values(self.settings).mapping("SITEMAPPER_TARGETS")
            site = opts.site
            if site in targets:
                site = apply_target(site, self.settings).get("site", site)
            self.location = read_location(self.settings)
            self.site, self.db = open_for_reading(self.location, site)
            with closing(self.db):
                target = target_of(self.site, self.settings)
                if target:
                    apply_target(target, self.settings)
                self.inputs = Inputs(self.settings, {"target": target} if target else {})
                self.inputs.add("baseline", getattr(opts, "baseline", None))
                if opts.output:
                    self.inputs.protect_from("-o", Path(opts.output))
                self.runs = Runs(self.db).all()
                self.answer(args, opts)

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        """Refuses wrong usage before the store is opened."""
        if args:
            raise UsageError(f"Unexpected {args[0]!r}. -h lists the options.")

    @abstractmethod
    def answer(self, args: list[str], opts: argparse.Namespace) -> None: ...

    def write(self, opts: argparse.Namespace, subject: object) -> None:
        write(opts.output, writer(self.writes, self.format)(subject))

    def is_on_screen(self, opts: argparse.Namespace) -> bool:
        """Whether the user reads the output at once, and so need not be told its notes again."""
        return self.format == "text" and opts.output in (None, "-")

    def shows_all(self, opts: argparse.Namespace) -> bool:
        return bool(opts.all or (self.format == "text" and opts.output))

    def chosen_run(self, number: int | None) -> "Run":
        for run in reversed(self.runs):
            if number in (None, run.id):
                return run
        first, last = self.runs[0].id, self.runs[-1].id
        stored = f"runs {first} to {last}" if first < last else f"only run {last}"
        raise UsageError(f"{self.site} has no run {number}: it has {stored}.")

    def checks(self) -> "Checks":
        from sitemapper.audit.selection import select_checks

        read = Values(self.settings).mapping
        return select_checks(read("SITEMAPPER_CHECKS"), read("SITEMAPPER_AUDIT_LIMITS"))

    def ignore_rules(self) -> "list[Rule]":
        from sitemapper.audit.ignoring import read_rules
        from sitemapper.config.parsers import read_ignore

        return read_rules(read_ignore(Values(self.settings), "SITEMAPPER_IGNORE"), self.checks())

    @contextmanager
    def other_site(self, name: str | None) -> "Iterator[SiteRun | None]":
        """The latest run of the site or target that --against names, in a snapshot."""
        from sitemapper.store.runs import Runs
        from sitemapper.store.sites import RunStore, open_for_reading
        from sitemapper.watch.against import SiteRun

        if name is None:
            yield None
            return
        target = Values(self.settings).mapping("SITEMAPPER_TARGETS").get(name, {})
        name, db = open_for_reading(self.location, target.get("site", name))
        with closing(db), db.snapshot():
            if name == self.site:
                raise UsageError(f"--against {name} is this very site. Name the other by --site.")
            run = Runs(db).all()[-1]
            yield SiteRun(name, RunStore(db, run.id), run)

    def job_troubles(self, store: "RunStore", run: "Run") -> list[str]:
        """Says how the job failed or was cut short. That is news, and the user's limits are not."""
        from sitemapper.store.summary import partial_notice

        notice = None if run.outcome == "limited" else partial_notice(store, run)
        troubles = [notice] if notice else []
        with suppress(OSError, ValueError):
            last = json.loads((self.location.folder(self.site) / "summary.json").read_bytes())
            if last.get("error") and last.get("run") in (None, run.id) and run is self.runs[-1]:
                troubles.append(f"The last crawl failed: {last['error']}")
        return troubles

    def store_of(self, run: "Run") -> "RunStore":
        from sitemapper.store.sites import RunStore

        return RunStore(self.db, run.id)

    def tell_if_partial(self, run: "Run") -> None:
        from sitemapper.store.summary import partial_notice

        notice = partial_notice(self.store_of(run), run)
        if notice:
            tell(notice)


# Scrapy lists each command class that a module under commands/ defines, and this is only a base.
StoreCommand.__module__ = __package__
