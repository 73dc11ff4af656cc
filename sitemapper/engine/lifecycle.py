"""A process's work on a run, from its first URL to the run's outcome."""

from sitemapper.config.options import Options
from sitemapper.engine import ending
from sitemapper.engine.control import Control
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.keeping import Keeper
from sitemapper.engine.offers import Offer
from sitemapper.errors import SitemapperError
from sitemapper.store.rows import START, Outcome, Review, Via
from sitemapper.store.sites import RunStore
from sitemapper.watch.sequence import store_diff
from sitemapper.web.urls import host_of

_TOUCH_SECONDS = 30


class Lifecycle:
    """Starts the run, keeps it alive, says when its work is done, and ends it."""

    def __init__(
        self,
        *,
        options: Options,
        store: RunStore,
        control: Control,
        frontier: Frontier,
        keeper: Keeper,
    ) -> None:
        self.outcome = Outcome.RUNNING
        self._options = options
        self._store = store
        self._control = control
        self._frontier = frontier
        self._keeper = keeper
        self._starts: list[str] = []
        self._touched_at = frontier.clock.now()
        self._has_analyzed = False

    def start(self, starts: list[str]) -> None:
        frontier = self._frontier
        self._keeper.repair(frontier.worker.other_writers())
        frontier.commit(self._review)
        self._starts = starts
        offers = []
        for start in starts:
            url = frontier.resolver.url(start)
            if url:
                offers.append(Offer(url, Via.START, START, None))
        frontier.commit(lambda: frontier.admission.offer(offers))
        for name in self._store.urls.queued_hosts():
            frontier.queue.wake(frontier.hosts[name])
        self.tick()

    def _review(self) -> None:
        """Looks again at what a resumed run has found, under its new settings."""
        review = self._store.runs.claim_review(self._store.run)
        if review >= Review.URLS:
            self._frontier.admission.reconsider()
        if review == Review.EMBEDDED:
            for row in self._store.urls.parsed():
                self._frontier.admission.offer_page(row)

    def tick(self) -> None:
        """The scheduler calls this twice a second."""
        frontier = self._frontier
        if frontier.delivered:
            frontier.commit(lambda: None)
        now = frontier.clock.now()
        if now > self._touched_at + _TOUCH_SECONDS:
            self._touched_at = now
            self._store.runs.touch(self._store.run, frontier.clock.date())
        if self._store.db.shared:
            frontier.keep_up_with_others()

    def has_work(self) -> bool:
        if self._control.stopping:
            return False
        queue = self._frontier.queue
        if queue.out or self._control.side_jobs or queue.next_time() is not None:
            return True
        if self._frontier.worker.others_have_work():
            return True
        if not self._has_analyzed:
            self._has_analyzed = True
            self._store.db.analyze()
        admission = self._frontier.admission
        for late_work in (self._follow_lone_copies, admission.requeue_views, self._recheck):
            self._frontier.commit(late_work)
            if admission.hosts_with_work:
                self._control.wake_engine()
                return True
        return False

    def _follow_lone_copies(self) -> None:
        """Offers the links of the pages whose trusted canonical has turned out to be no page."""
        if self._options.trust_canonical:
            for row in self._store.urls.copies_without_original():
                self._frontier.admission.offer_page(row)

    def _recheck(self) -> None:
        ending.queue_rechecks(self._store, self._frontier.admission)

    def finish(self, *, by_itself: bool) -> None:
        """Sets `outcome`, and stores it unless other workers carry the run on."""
        by_itself = by_itself and not self._control.stopping
        try:
            self.outcome = self._frontier.commit(lambda: self._finish(by_itself))
            self._keeper.repair(self._frontier.worker.other_writers())
            self._keeper.prune()
        except SitemapperError as error:
            self.fail(error)

    def fail(self, error: SitemapperError) -> None:
        """For an error that comes after the crawl, such as a summary that cannot be written."""
        self._control.error = self._control.error or error
        self.outcome = Outcome.FAILED

    def _finish(self, by_itself: bool) -> Outcome:
        store = self._store
        worker = self._frontier.worker
        store.db.lock_site()
        for host in self._frontier.hosts:
            if host.contacted:
                worker.save_pace(host)
        worker.leave()
        outcome = self._outcome(by_itself)
        if by_itself or not worker.other_writers():
            if self._control.halted:
                self._stop_hosts(self._control.halted)
            store.urls.mark_stopped()
            cut_short = outcome in (Outcome.STOPPED, Outcome.INTERRUPTED)
            cut_short |= self._control.error is not None
            store.runs.finish(store.run, outcome, store.db.now(), cut_short=cut_short)
            if outcome != Outcome.INTERRUPTED:  # Ctrl-C should not have to wait for it.
                store_diff(store)
        return outcome

    def _outcome(self, by_itself: bool) -> Outcome:
        control = self._control
        failures = []
        if by_itself or control.halted:
            failures = self._store.urls.failure_examples()
        control.error = control.error or ending.error_for_exceptions(failures) or control.late_error
        if control.error:
            return Outcome.FAILED
        if control.halted:
            return Outcome.STOPPED
        if by_itself:
            return ending.natural_outcome(self._store, failures)
        return Outcome.INTERRUPTED

    def _stop_hosts(self, why: str) -> None:
        """Only the site's own, since a link to another site that is stopped is a finding."""
        stopped = self._store.hosts.stopped()
        for name in {*self._store.urls.queued_hosts(), *map(host_of, self._starts)}:
            if name in self._frontier.scope and name not in stopped:
                self._store.hosts.stop(name, why)
