"""A process's work on a run, from its first URL to the run's outcome."""

from functools import partial
from typing import TYPE_CHECKING

from sitemapper.engine.apply import Writer
from sitemapper.engine.decide import OUR_LIMITS
from sitemapper.engine.draft import Draft
from sitemapper.engine.offers import Offer
from sitemapper.engine.policy import Policy
from sitemapper.engine.queue import Queue
from sitemapper.errors import SitemapperError
from sitemapper.heuristics.traps import PATTERN_LIMIT_NAME
from sitemapper.heuristics.views import LIMIT_NAME
from sitemapper.store.rows import Kind, Outcome, Rank, Reason, Review, Stage, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.watch.comparison import store_diff, vanished_pages
from sitemapper.web.failures import Cause
from sitemapper.web.urls import host_of

if TYPE_CHECKING:
    from sitemapper.config.redirectmap import RedirectMap

_TOUCH_SECONDS = 30
_ROWS_AT_ONCE = 2_000


class Lifecycle:
    """Starts the run, keeps it alive, says when its work is done, and ends it."""

    def __init__(self, writer: Writer, queue: Queue, policy: Policy, starts: list[str]) -> None:
        self.outcome = Outcome.RUNNING
        self._writer = writer
        self._queue = queue
        self._policy = policy
        self._starts = starts
        self._store = writer.store
        self._control = writer.control
        self._clock = writer.clock
        self._hosts = writer.hosts
        self._worker = writer.worker
        self._keeper = writer.keeper
        self._touched_at = self._clock.now()
        self._has_analyzed = False

    def start(self, redirect_map: "RedirectMap | None") -> None:
        self._keeper.repair(self._worker.other_writers())
        self._writer.commit(self._review)
        if redirect_map:
            self._offer_map(redirect_map.rows)
            redirect_map.rows.clear()  # The store has them now.
        else:
            self._writer.offer(self._writer.offers.of_starts(self._starts))
        for name in self._store.urls.queued_hosts():
            self._queue.wake(self._hosts[name])
        self.tick()

    def _offer_map(self, rows: list[tuple[str, str | None]]) -> None:
        for first in range(0, len(rows), _ROWS_AT_ONCE):
            part = rows[first : first + _ROWS_AT_ONCE]
            offers = self._writer.offers.of_starts((url for url, _ in part), Via.MAP)
            self._writer.commit(partial(self._store_map, first, offers, [to for _, to in part]))

    def _store_map(
        self, first: int, offers: list[Offer], targets: list[str | None], draft: Draft
    ) -> None:
        pairs = zip(offers, targets, strict=True)
        rows = [(offer.url.key, offer.url.canonical, expected) for offer, expected in pairs]
        self._store.redirects.set_map(first, rows)
        self._writer.admit(draft, offers)

    def _review(self, draft: Draft) -> None:
        """Looks again at what a resumed run has found, under its new settings."""
        review = self._store.runs.claim_review(self._store.run)
        if review >= Review.URLS:
            self._writer.place_again(draft, self._store.urls.undecided(None))
        if review == Review.EMBEDDED:
            self._writer.offer_again(draft, self._store.urls.parsed())

    def tick(self) -> None:
        """The scheduler calls this twice a second."""
        if self._writer.delivered:
            self._writer.commit(lambda _: None)
        now = self._clock.now()
        if now > self._touched_at + _TOUCH_SECONDS:
            self._touched_at = now
            self._store.runs.touch(self._store.run, self._clock.date())
        if self._store.db.shared:
            self._keep_up_with_others()

    def _keep_up_with_others(self) -> None:
        """Renews this worker's leases, and learns what the other workers have found."""
        for name in self._worker.renew(self._queue.busy_hosts()):
            self._queue.wake_if_forgotten(self._hosts[name])
        for twin in self._store.hosts.adopted():
            if twin not in self._policy.scope:
                self._writer.widen_scope(twin)

    # ---- The work that is left until the queue is empty

    def has_work(self) -> bool:
        if self._control.stopping:
            return False
        if self._queue.in_flight or self._control.side_jobs or self._queue.next_time() is not None:
            return True
        if self._worker.others_have_work():
            return True
        if not self._has_analyzed:
            self._has_analyzed = True
            self._store.db.analyze()
        for late_work in (self._follow_lone_copies, self._requeue_views, self._queue_rechecks):
            self._writer.commit(late_work)
            if self._queue.next_time() is not None:
                self._control.wake_engine()
                return True
        return False

    def _follow_lone_copies(self, draft: Draft) -> None:
        """Offers the links of the pages whose trusted canonical has turned out to be no page."""
        if self._writer.options.trust_canonical:
            self._writer.offer_again(draft, self._store.urls.copies_without_original())

    def _requeue_views(self, draft: Draft) -> None:
        """Queues the views that were cut again, if their group has since led to new pages."""
        cuts = partial(self._writer.traps.cuts, draft.counters, self._store.urls.get)
        for limit in (LIMIT_NAME, PATTERN_LIMIT_NAME):
            batches = self._store.urls.skipped_as(Reason.TRAP, limit)
            wanted = ([row for row in rows if not cuts(row)] for rows in batches)
            self._writer.place_again(draft, wanted)

    def _queue_rechecks(self, draft: Draft) -> None:
        """Asks for the last run's pages that nothing led to, to tell gone from unlinked."""
        store = self._store
        if store.run == 1 or not store.runs.claim_recheck(store.run):
            return
        if store.figures.reasons().get(Reason.CEILING) or not store.figures.reached_a_start():
            return
        stopped = store.hosts.stopped()
        for old in vanished_pages(store):
            if old.address.host not in stopped and self._policy.may_recheck(old):
                row = UrlRow.of(old.address, Via.RECHECK, Rank(Stage.CHECK))
                row.kind = Kind.RECHECK
                draft.add(row)

    # ---- The end

    def finish(self, *, by_itself: bool) -> None:
        """Sets `outcome`, and stores it unless other workers carry the run on."""
        by_itself = by_itself and not self._control.stopping
        try:
            self.outcome, self._control.error = self._writer.commit(
                lambda _: self._finish(by_itself)
            )
            self._keeper.repair(self._worker.other_writers())
            self._keeper.prune()
        except SitemapperError as error:
            self.fail(error)

    def fail(self, error: SitemapperError) -> None:
        """For an error that comes after the crawl, such as a summary that cannot be written."""
        self._control.error = self._control.error or error
        self.outcome = Outcome.FAILED

    def _finish(self, by_itself: bool) -> tuple[Outcome, SitemapperError | None]:
        store = self._store
        store.db.lock_site()
        for host in self._hosts:
            if host.contacted:
                self._worker.save_pace(host)
        self._worker.leave()
        outcome, error = self._outcome(by_itself)
        if by_itself or not self._worker.other_writers():
            if self._control.halted:
                self._stop_hosts(self._control.halted)
            store.urls.mark_stopped()
            cut_short = error is not None or outcome in (Outcome.STOPPED, Outcome.INTERRUPTED)
            store.runs.finish(store.run, outcome, store.db.now(), cut_short=cut_short)
            if outcome != Outcome.INTERRUPTED:  # Ctrl-C should not have to wait for it.
                store_diff(store)
        return outcome, error

    def _outcome(self, by_itself: bool) -> tuple[Outcome, SitemapperError | None]:
        control = self._control
        failures = self._store.urls.failure_examples() if by_itself or control.halted else []
        error = control.error or _error_for_exceptions(failures) or control.late_error
        if error:
            return Outcome.FAILED, error
        if control.halted:
            return Outcome.STOPPED, None
        return _natural_outcome(self._store, failures) if by_itself else Outcome.INTERRUPTED, None

    def _stop_hosts(self, why: str) -> None:
        """Only the site's own, since a link to another site that is stopped is a finding."""
        stopped = self._store.hosts.stopped()
        for name in {*self._store.urls.queued_hosts(), *map(host_of, self._starts)}:
            if name in self._policy.scope and name not in stopped:
                self._store.hosts.stop(name, why)


def _natural_outcome(store: RunStore, failures: list[UrlRow]) -> Outcome:
    """Returns the outcome of a run that has nothing left that it may request."""
    figures = store.figures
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


def _error_for_exceptions(failures: list[UrlRow]) -> SitemapperError | None:
    for row in failures:
        if row.cause == Cause.EXCEPTION:
            raised = str(row.error).partition(": ")[2]
            return SitemapperError(
                f"Handling {row.url} raised {raised}. The log has the traceback of each such "
                "page, and the same command asks for them again."
            )
    return None
