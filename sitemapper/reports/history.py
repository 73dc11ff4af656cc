"""How long each finding has been there."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sitemapper.errors import StoreError
from sitemapper.reports.coverage import read_all_sitemaps
from sitemapper.reports.findings import find
from sitemapper.reports.model import SITEMAP_KINDS, Finding, FindingKind
from sitemapper.store.database import Database
from sitemapper.store.evidence import Evidence
from sitemapper.store.figures import Figures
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
    missed = {name: age for name, age in inherited.items() if name not in ages}
    return ages | dict(_not_seen_mended(store, run, missed)) if missed else ages


def _not_seen_mended(store: RunStore, run: Run, missed: Ages) -> Iterator[tuple[str, list[Any]]]:
    """A fault that a run could not look at keeps its age."""
    evidence, figures = Evidence(store.db, run.id), Figures(store.db, run.id)
    urls = {name: name.partition(" ")[2].partition("#")[0] for name in missed}
    wanted = {*urls.values(), *(age[2] for age in missed.values())}
    healthy = wanted.intersection(evidence.healthy_urls())
    found = wanted.intersection(evidence.found_urls())
    unchecked = set() if read_all_sitemaps(store.db, run.id) else set(SITEMAP_KINDS)
    if figures.unread_linked_pages():
        unchecked.add(FindingKind.ORPHAN)
    saw_all = run.outcome == Outcome.COMPLETE and not evidence.unreadable_pages()
    for name, age in missed.items():
        is_unlinked = urls[name] not in found and (saw_all or age[2] in healthy)
        if name.partition(" ")[0] in unchecked or not (urls[name] in healthy or is_unlinked):
            yield name, age


def _name(finding: Finding) -> str:
    return f"{finding.kind} {finding.url}"
