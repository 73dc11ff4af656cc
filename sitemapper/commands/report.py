"""scrapy report"""

import argparse
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapper.commands.shared.output import tell
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.config.values import Values
from sitemapper.errors import UsageError, suggestion
from sitemapper.store.rows import Run

if TYPE_CHECKING:
    from sitemapper.audit.baseline import Baseline
    from sitemapper.audit.report import Choices, Report
    from sitemapper.audit.selection import Checks


class Command(StoreCommand):
    """Writes a run's findings, and can fail a build on them."""

    writes = "report"

    def short_desc(self) -> str:
        return "What is wrong with a site, and where to mend it"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        from sitemapper.audit.checks import CHECKS

        super().add_options(parser)
        add = parser.add_argument
        add("--by", choices=("kind", "page"), help="page gives a list of edits; default: kind")
        add(
            "--fail-on",
            metavar="KIND,...",
            action="append",
            help=f"exit 4 if there is a finding of: {', '.join(CHECKS)}",
        )
        add("--baseline", metavar="FILE", help="leave out what this earlier JSON report has")
        add("--against", metavar="SITE", help="leave out what this other site's latest run has")
        add("--quiet", action="store_true", help="print nothing without a finding or a warning")
        add("--new", action="store_true", help="only the findings that are new in this run")
        add("--allow-partial", action="store_true", help="let --fail-on pass a partial run")
        add("--all", action="store_true", help="as text or Markdown, every finding and source")

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.output.reports import read_checks

        super().check(args, opts)
        if opts.baseline is not None and opts.against is not None:
            raise UsageError("--against makes the other site the baseline. Leave out --baseline.")
        # Which target's checks apply is known only once the store is open.
        targets = Values(self.settings).mapping("SITEMAPPER_TARGETS").values()
        if not any(isinstance(each, Mapping) and "SITEMAPPER_CHECKS" in each for each in targets):
            _read_gate(opts, read_checks(self.settings)[0])

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.audit.report import Choices
        from sitemapper.output.reports import read_checks

        checks, rules = read_checks(self.settings)
        fatal, baseline = _read_gate(opts, checks)
        choices = Choices(
            rules=rules,
            baseline=baseline,
            only_new=opts.new,
            by_page=opts.by == "page",
            whole=self.shows_all(opts),
        )
        run = self.chosen_run(opts.run)
        with self._report(run, checks, choices, opts.against) as report:
            troubles = self.job_troubles(report.site.store, run) if opts.quiet else []
            report.alarms += [each for each in troubles if each != report.caveat]
            has_news = report.totals.total() or report.alarms or report.failures or troubles
            is_silent = opts.quiet and not has_news
            if not is_silent or opts.output not in (None, "-"):
                self.write(opts, report)
            notes = [*report.cautions, *report.unused_rules(), *report.failures.values()]
        for note in () if is_silent or self.is_on_screen(opts) else notes:
            tell(note)
        if fatal:
            self.exitcode = self._gate(report, fatal, opts)

    def _gate(self, report: "Report", fatal: set[str], opts: argparse.Namespace) -> int:
        unchecked = _unchecked(report, fatal)
        found = sum(report.totals[kind] for kind in fatal)
        if not found and fatal & report.failures.keys():
            return 3  # --allow-partial accepts a crawl that ended early, not a check that failed.
        doubt = f"the run did not check {', '.join(unchecked)}" if unchecked else ""
        if report.alarms:
            doubt = "the run checked next to nothing"
        return self.gate(found, report.summary["outcome"], doubt, opts)

    @contextmanager
    def _report(
        self, run: Run, checks: "Checks", choices: "Choices", against: str | None
    ) -> "Iterator[Report]":
        from sitemapper.audit.recording import auditing
        from sitemapper.audit.report import Report

        if against is None:
            with auditing(self.db, checks) as auditor:
                yield Report(auditor, run.id, self.site, choices)
            return
        from sitemapper.audit.release import report_against
        from sitemapper.watch.against import SiteRun

        this = SiteRun(self.site, self.store_of(run), run)
        with self.other_site(against) as other, self.db.snapshot():
            assert other is not None
            with report_against(this, other, checks, choices) as report:
                yield report


def _read_gate(opts: argparse.Namespace, checks: "Checks") -> "tuple[set[str], Baseline | None]":
    from sitemapper.audit.baseline import Baseline
    from sitemapper.audit.checks import CHECKS

    fatal = {kind.strip() for kinds in opts.fail_on or () for kind in kinds.split(",")}
    for kind in fatal.difference(checks):
        if kind in CHECKS:
            raise UsageError(f"--fail-on names {kind}, which SITEMAPPER_CHECKS switches off.")
        raise UsageError(f"--fail-on has no {kind!r}. {suggestion(kind, checks)}")
    if opts.baseline is None:
        return fatal, None
    return fatal, Baseline.read(Path(opts.baseline), [*CHECKS, *checks])


def _unchecked(report: "Report", fatal: set[str]) -> list[str]:
    """Tells of each kind that was named and not checked, and returns those that fail the gate."""
    from sitemapper.audit.checks.of_sitemaps import SitemapCheck
    from sitemapper.audit.moves import BadRedirect, has_map, rows_without_verdict

    kinds = [kind for kind in report.not_checked if kind in fatal]
    of_sitemaps = [kind for kind in kinds if issubclass(report.checks[kind], SitemapCheck)]
    if of_sitemaps and not report.site.settings["SITEMAPPER_SITEMAPS"]:
        tell("The run read no sitemaps to compare the site with. See SITEMAPPER_SITEMAPS.")
        kinds = [kind for kind in kinds if kind not in of_sitemaps]
    for kind in kinds:
        tell(f"{kind} was not checked: {report.not_checked[kind]}.")
    if fatal == {BadRedirect.kind} and not has_map(report.site):
        tell(f"{BadRedirect.kind} was not checked: crawl with -a redirect_map=FILE.")
        kinds.append(BadRedirect.kind)
    elif BadRedirect.kind in fatal and rows_without_verdict(report.site):
        kinds.append("some rows of the redirect map")
    return kinds
