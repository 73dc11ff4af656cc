"""scrapy diff"""

import argparse

from sitemapper.commands.shared.output import tell
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.errors import SitemapperError, UntrustedRun, UsageError, suggestion
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.watch import wording
from sitemapper.watch.diff import KNOWN_NAMES, Diff, between, is_a_name, since_last_read
from sitemapper.watch.trust import alarms
from sitemapper.web.text import printable


class Command(StoreCommand):
    """Compares each page with its last copy, or one run with another."""

    writes = "diff"

    def syntax(self) -> str:
        return "[OLD NEW] [options]"

    def short_desc(self) -> str:
        return "What changed on a site since its pages were last read, or between two runs"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        names = "lists such as gone, or changes such as title, product.price or fields.NAME"
        add("--against", metavar="SITE", help="compare with the latest run of this other site")
        add("--only", metavar="NAME,...", action="append", help=f"just these {names}")
        add("--fail-on", metavar="NAME,...", action="append", help="exit 4 if one of these came up")
        add("--allow-partial", action="store_true", help="let --fail-on pass a partial run")
        add("--quiet", action="store_true", help="print nothing without news or a warning")
        add("--all", action="store_true", help="as text or Markdown, every page")

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        if args and (len(args) != 2 or not all(arg.isdecimal() for arg in args)):
            raise UsageError(f"Give two run numbers, OLD NEW, or none; got {' '.join(args)!r}.")
        if args and opts.against is not None:
            raise UsageError("--against takes no OLD NEW. Choose this site's run by --run.")
        self._only = _names("--only", opts.only)
        self._fatal = _names("--fail-on", opts.fail_on)

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.watch.against import SiteRun, against

        new = self.chosen_run(int(args[1]) if args else opts.run)
        old = self.chosen_run(int(args[0])) if args else None
        store = self.store_of(new)
        with self.other_site(opts.against) as other, self.db.snapshot():
            if other:
                diff: Diff | None = against(SiteRun(self.site, store, new), other)
            else:
                diff = between(store, old, new) if old else since_last_read(store, new)
            if diff is None:
                self._without_a_diff(store, new, opts)
            else:
                self._show(diff, self.job_troubles(store, new), opts)

    def _without_a_diff(self, store: RunStore, run: Run, opts: argparse.Namespace) -> None:
        why = f"{self.site} has no run before run {run.id} to compare it with."
        if self._fatal and not opts.allow_partial:
            raise UntrustedRun(f"{why} --allow-partial accepts that.")
        if not opts.quiet and not self._fatal:
            raise SitemapperError(why)
        # A nightly job's first night has no news, unless it has failed.
        for trouble in (*self.job_troubles(store, run), *alarms(store, run)):
            print(trouble)

    def _show(self, diff: Diff, troubles: list[str], opts: argparse.Namespace) -> None:
        diff.whole = self.shows_all(opts)
        found = diff.news(self._fatal)
        diff.warnings += [each for each in troubles if each not in diff.notices]
        diff.warnings += dict.fromkeys(diff.unwatched([*self._only, *self._fatal]))
        if self._only:
            diff.keep_only(self._only)
        is_silent = opts.quiet and not (diff.news() or found or diff.warnings or troubles)
        if opts.quiet and troubles and not diff.news() and self.is_on_screen(opts):
            # The failure is the news, and not each page that it has left unread.
            print(*map(printable, dict.fromkeys([*troubles, *diff.warnings])), sep="\n")
        elif not is_silent or opts.output not in (None, "-"):
            self.write(opts, diff)
        if self.format == "csv" and not is_silent:  # A sheet has no place for them.
            notes = list(wording.notes(diff))
        else:
            notes = [] if self.is_on_screen(opts) else diff.warnings
        for note in notes:
            tell(note)
        if self._fatal:
            doubt = "there are warnings" if diff.warnings else ""
            self.exitcode = self.gate(found, diff.new.outcome, doubt, opts)


def _names(option: str, given: list[str] | None) -> list[str]:
    names = [name.strip() for each in given or () for name in each.split(",")]
    for name in names:
        if not is_a_name(name):
            known = (*KNOWN_NAMES, "fields.NAME")
            raise UsageError(f"{option} has no {name!r}. {suggestion(name, known)}")
    return names
