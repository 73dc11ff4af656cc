"""How long each finding has been there."""

from contextlib import suppress
from typing import Any

from sitemapper.errors import StoreError
from sitemapper.reports.findings import find
from sitemapper.reports.model import Finding
from sitemapper.store.database import Database
from sitemapper.store.evidence import Evidence
from sitemapper.store.rows import Outcome, Run
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore

Ages = dict[str, list[Any]]
"""By "KIND URL": the run that first saw it, the runs in a row, and a page that links to it."""


def remember_ages(db: Database, run: int) -> Ages:
    """The ages that `run` inherits. Earlier runs no longer change, so they are read only once."""
    runs = Runs(db)
    if (known := runs.history(run)) is not None:
        return dict(known)
    earlier = [r for r in runs.all() if r.id < run]
    stored = (n for n in reversed(range(len(earlier))) if runs.history(earlier[n].id) is not None)
    first = next(stored, 0)
    ages: Ages = (runs.history(earlier[first].id) or {}) if earlier else {}
    with db.snapshot():
        for before in earlier[first:]:
            ages = _after(RunStore(db, before.id), before, ages)
    if earlier:
        with suppress(StoreError):  # A reader need not have the right to write.
            runs.save_history(run, ages)
    return ages


def date_findings(findings: list[Finding], inherited: Ages, run: int) -> None:
    for finding in findings:
        first, in_a_row, _ = inherited.get(_name(finding), (run, 0, None))
        finding.first_seen_run, finding.runs_in_a_row = first, in_a_row + 1


def _after(store: RunStore, run: Run, inherited: Ages) -> Ages:
    findings = find(store)
    date_findings(findings, inherited, run.id)
    ages: Ages = {
        _name(f): [f.first_seen_run, f.runs_in_a_row, f.sources[0].url if f.sources else None]
        for f in findings
    }
    evidence = Evidence(store.db, run.id)
    missed = inherited.keys() - ages.keys()
    if missed and (run.outcome != Outcome.COMPLETE or evidence.linked_pages()[1]):
        # A run that could not look has not seen the fault mended.
        answered = evidence.answered_urls()
        for name in missed:
            url, source = name.partition(" ")[2].partition("#")[0], inherited[name][2]
            if (source or url) not in answered or not run.outcome or run.cut_short:
                ages[name] = inherited[name]
    return ages


def _name(finding: Finding) -> str:
    return f"{finding.kind} {finding.url}"
