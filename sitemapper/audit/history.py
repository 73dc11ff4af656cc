"""How long each finding has been there."""

from contextlib import suppress

from sitemapper.audit.findings import run_checks
from sitemapper.audit.mending import Mending, Past
from sitemapper.audit.model import Finding
from sitemapper.audit.view import RunView
from sitemapper.errors import StoreError
from sitemapper.store.database import Database
from sitemapper.store.rows import Run
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore

History = dict[str, Past]
"""By name, the findings of earlier runs that none has seen mended."""


def remember_ages(db: Database, run: int) -> History:
    """The history that `run` inherits. Earlier runs no longer change, so each is read only once."""
    runs = Runs(db)
    history = _stored(runs, run)
    if history is not None:
        return history
    to_read: list[Run] = []
    for earlier in reversed([each for each in runs.all() if each.id < run]):
        to_read.insert(0, earlier)
        history = _stored(runs, earlier.id)
        if history is not None:
            break
    history = history or {}
    with db.snapshot():
        for earlier in to_read:
            history = _after(RunView(RunStore(db, earlier.id), earlier), history)
    if to_read:
        with suppress(StoreError):  # A reader need not have the right to write.
            runs.save_history(run, history)
    return history


def date_findings(findings: list[Finding], inherited: History, run: int) -> None:
    for finding in findings:
        past = inherited.get(finding.name)
        finding.first_seen_run = past.first_seen_run if past else run
        finding.runs_in_a_row = past.runs_in_a_row + 1 if past else 1


def _stored(runs: Runs, run: int) -> History | None:
    stored = runs.history(run)
    return None if stored is None else {name: Past.load(past) for name, past in stored.items()}


def _after(view: RunView, inherited: History) -> History:
    """A fault that the run could not look at keeps its age."""
    checked = run_checks(view)
    date_findings(checked.findings, inherited, view.run.id)
    found = {each.name: Past.of(each, by_audit=view.is_audit) for each in checked.findings}
    return found | Mending(view, checked, inherited).not_looked_at()
