"""The end of a run: the checks on vanished pages, its outcome, and pruning."""

from sitemapper.frontier.admission import Admission
from sitemapper.reports.coverage import earlier_run, vanished
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Outcome, Reason, Stage, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.scope import Scope
from sitemapper.web.urls import host_of


def queue_rechecks(store: RunStore, scope: Scope, admission: Admission) -> None:
    """Asks for the last run's pages that nothing led to, to tell gone from unlinked."""
    figures = Figures(store.db, store.run)
    old = earlier_run(store.runs.all(), store.run)
    if old is None or not store.runs.claim_recheck(store.run):
        return
    if figures.stopped_hosts() or figures.reasons().get(Reason.CEILING):
        return
    if not figures.reached_a_start():
        return
    rows = [
        UrlRow(key, url, request, host_of(url), None, Via.RECHECK, Stage.CHECK, kind=Kind.RECHECK)
        for key, url, request in vanished(store.db, old.id, store.run)
        if host_of(url) in scope and scope.allows(url) and not scope.denies(url)
    ]
    store.urls.insert(rows)
    admission.hosts_with_work.update(row.host for row in rows)


def natural_outcome(store: RunStore) -> Outcome:
    """Of a run that has nothing left that it may request."""
    figures = Figures(store.db, store.run)
    if figures.stopped_hosts():
        return Outcome.STOPPED
    if not figures.reached_a_start():
        return Outcome.FAILED
    reasons = figures.reasons()
    cut = reasons.get(Reason.CEILING) or reasons.get(Reason.TOO_DEEP)
    return Outcome.LIMITED if cut else Outcome.COMPLETE
