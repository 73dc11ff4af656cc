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
from sitemapper.config.arguments import apply_target, site_of, target_of
from sitemapper.config.inputs import Inputs
from sitemapper.config.parsers import read_location
from sitemapper.config.values import Values
from sitemapper.errors import UsageError
from sitemapper.output.formats import formats_of, writer
from sitemapper.store.database import Database
from sitemapper.store.rows import Outcome, Run
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore, open_for_reading
from sitemapper.store.summary import partial_notice

if TYPE_CHECKING:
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
    db: Database
    runs: list[Run]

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
        with exit_on_error():
            self.check(args, opts)
            self.format = choose_format(self.writes, opts.format, opts.output)
            values = Values(self.settings)
            if opts.site in values.mapping("SITEMAPPER_TARGETS"):
                apply_target(opts.site, self.settings)  # It may name another store.
            self.location = read_location(values)
            self.site, self.db = open_for_reading(self.location, site_of(opts.site, self.settings))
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

    def chosen_run(self, number: int | None) -> Run:
        for run in reversed(self.runs):
            if number in (None, run.id):
                return run
        first, last = self.runs[0].id, self.runs[-1].id
        stored = f"runs {first} to {last}" if first < last else f"only run {last}"
        raise UsageError(f"{self.site} has no run {number}: it has {stored}.")

    @contextmanager
    def other_site(self, name: str | None) -> "Iterator[SiteRun | None]":
        """The latest run of the site or target that --against names, in a snapshot."""
        from sitemapper.watch.against import SiteRun

        if name is None:
            yield None
            return
        name, db = open_for_reading(self.location, site_of(name, self.settings))
        with closing(db), db.snapshot():
            if name == self.site:
                raise UsageError(f"--against {name} is this very site. Name the other by --site.")
            run = Runs(db).all()[-1]
            yield SiteRun(name, RunStore(db, run.id), run)

    def job_troubles(self, store: RunStore, run: Run) -> list[str]:
        """Says how the job failed or was cut short. That is news, and the user's limits are not."""
        notice = None if run.outcome == Outcome.LIMITED else partial_notice(store, run)
        troubles = [notice] if notice else []
        with suppress(OSError, ValueError):
            last = json.loads((self.location.folder(self.site) / "summary.json").read_bytes())
            if last.get("error") and last.get("run") in (None, run.id) and run is self.runs[-1]:
                troubles.append(f"The last crawl failed: {last['error']}")
        return troubles

    def store_of(self, run: Run) -> RunStore:
        return RunStore(self.db, run.id)

    def tell_if_partial(self, run: Run) -> None:
        if notice := partial_notice(self.store_of(run), run):
            tell(notice)

    def gate(self, found: int, outcome: str | None, doubt: str, opts: argparse.Namespace) -> int:
        """The exit code of --fail-on, with its reason. `doubt` is why a whole run may not pass."""
        if found:
            tell(f"--fail-on found {found:,}.")
            return 4
        if outcome == Outcome.FAILED:
            return 1
        if outcome != Outcome.COMPLETE:
            doubt = f"the run is {outcome or 'not finished'}"
        if not doubt or opts.allow_partial:
            return 0
        tell(f"--fail-on found nothing, but {doubt}. --allow-partial accepts that.")
        return 3


# Scrapy lists each command class that a module under commands/ defines, and this is only a base.
StoreCommand.__module__ = __package__
