"""The end of a run: the checks on vanished pages, and its outcome."""

from sitemapper.frontier.admission import Admission
from sitemapper.reports.coverage import earlier_run, vanished
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Outcome, Rank, Reason, Stage, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.urls import Url


def queue_rechecks(store: RunStore, admission: Admission) -> None:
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
        UrlRow.of(Url.of(key, url, request), Via.RECHECK, Rank(Stage.CHECK))
        for key, url, request in vanished(store.db, old.id, store.run)
        if admission.policy.would_crawl(url)
    ]
    for row in rows:
        row.kind = Kind.RECHECK
        admission.hosts_with_work.add(row.host)
    store.urls.insert(rows)


def natural_outcome(store: RunStore) -> Outcome:
    """Returns the outcome of a run that has nothing left that it may request."""
    figures = Figures(store.db, store.run)
    if figures.stopped_hosts():
        return Outcome.STOPPED
    if not figures.reached_a_start():
        return Outcome.FAILED
    reasons = figures.reasons()
    if reasons.get(Reason.CEILING) or reasons.get(Reason.TOO_DEEP):
        return Outcome.LIMITED
    return Outcome.COMPLETE
