"""The end of a run: the checks on vanished pages, and its outcome."""

from sitemapper.engine.admission import Admission
from sitemapper.engine.retries import OUR_LIMITS
from sitemapper.errors import SitemapperError
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Outcome, Rank, Reason, Stage, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.watch.sequence import judge_of
from sitemapper.web.failures import Cause


def queue_rechecks(store: RunStore, admission: Admission) -> None:
    """Asks for the last run's pages that nothing led to, to tell gone from unlinked."""
    figures = Figures(store.db, store.run)
    if store.run == 1 or not store.runs.claim_recheck(store.run):
        return
    if figures.reasons().get(Reason.CEILING) or not figures.reached_a_start():
        return
    stopped = store.hosts.stopped()
    judge = judge_of(store.db, store.run)
    rows = [
        UrlRow.of(old.address, Via.RECHECK, Rank(Stage.CHECK))
        for old in (judge.vanished() if judge else ())
        if old.address.host not in stopped and admission.policy.may_recheck(old)
    ]
    for row in rows:
        row.kind = Kind.RECHECK
        admission.hosts_with_work.add(row.host)
    store.urls.insert(rows)


def natural_outcome(store: RunStore, failures: list[UrlRow]) -> Outcome:
    """Returns the outcome of a run that has nothing left that it may request."""
    figures = Figures(store.db, store.run)
    if figures.stopped_hosts() or any(row.state == State.QUEUED for row in failures):
        return Outcome.STOPPED
    if not figures.reached_a_start():
        return Outcome.FAILED
    reasons = figures.reasons()
    if reasons.get(Reason.CEILING) or reasons.get(Reason.TOO_DEEP):
        return Outcome.LIMITED
    if reasons.get(Reason.TRAP) and next(
        store.urls.skipped_as(Reason.TRAP, "pages_per_host"), None
    ):
        return Outcome.LIMITED
    if any(row.kind == Kind.PAGE and row.cause in OUR_LIMITS for row in failures):
        return Outcome.LIMITED
    return Outcome.COMPLETE


def error_for_exceptions(failures: list[UrlRow]) -> SitemapperError | None:
    for row in failures:
        if row.cause == Cause.EXCEPTION:
            raised = str(row.error).partition(": ")[2]
            return SitemapperError(
                f"Handling {row.url} raised {raised}. The log has the traceback of each such "
                "page, and the same command asks for them again."
            )
    return None
