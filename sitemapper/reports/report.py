"""A run's report, before it has a format."""

from dataclasses import dataclass
from functools import cached_property

from sitemapper.reports.findings import find
from sitemapper.reports.history import Ages, date_findings
from sitemapper.reports.model import Finding
from sitemapper.reports.summary import Summary, run_of, summarize
from sitemapper.store.rows import Outcome, Run
from sitemapper.store.sites import RunStore

_PARTIAL = {
    Outcome.RUNNING: "is still running",
    Outcome.LIMITED: "was limited by its depth or its ceiling",
    Outcome.STOPPED: "had to stop a host",
    Outcome.INTERRUPTED: "was interrupted",
    Outcome.FAILED: "failed",
}


@dataclass
class Report:
    run: Run
    summary: Summary
    all_findings: list[Finding]
    only_new: bool

    @cached_property
    def findings(self) -> list[Finding]:
        new = (finding for finding in self.all_findings if finding.first_seen_run == self.run.id)
        return list(new) if self.only_new else self.all_findings

    @property
    def caveat(self) -> str | None:
        return partial_notice(self.run.id, Outcome(self.summary["outcome"]))

    @property
    def unchecked(self) -> list[str]:
        """The settings that were off, and so kept kinds of finding from being looked for."""
        names = ("SITEMAPPER_CHECK_ASSETS", "SITEMAPPER_CHECK_EXTERNAL", "SITEMAPPER_SITEMAPS")
        return [name for name in names if not self.run.settings[name]]


def make_report(store: RunStore, site: str, inherited: Ages, *, only_new: bool) -> Report:
    findings = find(store)
    date_findings(findings, inherited, store.run)
    return Report(run_of(store), summarize(store, site), findings, only_new)


def partial_notice(run: int, outcome: Outcome) -> str | None:
    why = _PARTIAL.get(outcome)
    return why and f"Run {run} {why}, so this is a partial view of the site."
