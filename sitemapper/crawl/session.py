"""One process's part in a run. The Scrapy components find each other through it."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self
from uuid import uuid4

from scrapy.crawler import Crawler

from sitemapper.config.arguments import Arguments
from sitemapper.config.feeds import Feeds, check_writable
from sitemapper.config.options import Options
from sitemapper.crawl import closing
from sitemapper.crawl.ledger import Ledger
from sitemapper.crawl.listings import Listings
from sitemapper.crawl.opening import claim_feeds, open_run, scope_of
from sitemapper.crawl.pages import PageWriter
from sitemapper.crawl.pruning import prune
from sitemapper.crawl.recorder import Recorder
from sitemapper.crawl.redirects import Redirects
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.frontier.admission import Admission, Offer
from sitemapper.frontier.hosts import Host, Hosts
from sitemapper.frontier.queue import Frontier
from sitemapper.frontier.workers import Solo, TeamMember
from sitemapper.store.rows import START, Outcome, Review, Via
from sitemapper.store.sites import RunStore, open_for_crawl
from sitemapper.web.urls import Resolver

logger = logging.getLogger(__name__)

_TOUCH_SECONDS = 30


class Session:
    def __init__(
        self,
        arguments: Arguments,
        options: Options,
        feeds: Feeds,
        resolver: Resolver,
        shape: str | None,
    ) -> None:
        """Opens the store and the run. `shape` is None if no page may be carried over."""
        self.arguments = arguments
        self.options = options
        self.resolver = resolver
        self.parser = options.parser(resolver)
        self.folder = options.location.folder(arguments.site)
        self.stopping = False
        self.paused = False
        self.error: SitemapperError | None = None
        self.outcome = Outcome.RUNNING
        self.on_stop: list[Callable[[], None]] = []
        self.wake_engine: Callable[[], None] = lambda: None
        self.busy = 0
        """Work beside the queue that the engine must wait for."""

        check_writable(feeds)
        db = open_for_crawl(options.location, arguments.site)
        db.keep_waiting = lambda: not self.stopping
        name, feed = uuid4().hex, ""
        if db.shared:
            feeds, feed, self._feed_lock = claim_feeds(feeds, self.folder)
        self.feeds = feeds
        self.opening = open_run(db, arguments, options, name, feed)

        self.store = store = RunStore(db, self.opening.run)
        self.scope = scope_of(self.opening.starts, options, store)
        self.hosts = hosts = Hosts(options, store, after_kill=self.opening.after_kill)
        self.worker = (
            TeamMember(store, hosts, feed, name) if db.shared else Solo(store, hosts, feed)
        )
        self.frontier = Frontier(options, store, hosts, self.worker)
        self._admission = admission = Admission(options, self.scope, store, resolver)
        self.ledger = Ledger(store, admission, hosts, self.frontier)
        self.listings = Listings(store, resolver, admission)
        self.pages = PageWriter(options, store, feed, shape)
        self.archive = None
        if options.archive:
            from sitemapper.crawl.archive import Archive

            self.archive = Archive(self.folder, store, feed)
        self.recorder = Recorder(
            *(options, self.folder, store, self.ledger, hosts, self.worker, admission),
            Redirects(options, self.scope, store, resolver, admission),
            *(self.listings, self.pages, self.archive),
        )
        self._touched = hosts.now()
        self._rechecked = False

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        session = getattr(crawler.spider, "session", None)
        if not isinstance(session, cls):
            raise UsageError(
                "This project's components work only with SiteSpider and its subclasses."
            )
        return session

    def start(self) -> None:
        self._repair_archives()
        self.ledger.commit(self._review)
        urls = filter(None, map(self.resolver.url, self.opening.starts))
        offers = [Offer(url, Via.START, START, None) for url in urls]
        self.ledger.commit(lambda: self._admission.offer(offers))
        for name in self.store.urls.queued_hosts():
            self.frontier.wake(self.hosts[name])
        self.tick()

    def _review(self) -> None:
        review = self.store.runs.claim_review(self.store.run)
        if review >= Review.URLS:
            self._admission.reconsider()
        if review == Review.EMBEDDED:
            self._admission.follow_embedded()

    def tick(self) -> None:
        """Called twice a second."""
        if self.ledger.delivered:
            self.ledger.commit(lambda: None)
        if self.hosts.now() > self._touched + _TOUCH_SECONDS:
            self._touched = self.hosts.now()
            self.store.runs.touch(self.store.run, self._touched)
        for name in self.worker.renew():
            self.frontier.wake(self.hosts[name])
        if self.store.db.shared:
            self._follow_adoptions()

    def _follow_adoptions(self) -> None:
        twins = [name for name in self.store.hosts.adopted() if name not in self.scope]
        for twin in twins:
            self.scope.add(twin)
        if twins:
            self.ledger.commit(lambda: self._admission.reconsider(*twins))

    def has_work(self) -> bool:
        if self.stopping:
            return False
        if self.frontier.out or self.busy or self.frontier.next_time() is not None:
            return True
        if self.worker.others_have_work():
            return True
        if self.options.trust_canonical:
            self.ledger.commit(self._admission.follow_lone_copies)
            if self._admission.hosts_with_work:
                self.wake_engine()
                return True
        if not self._rechecked:
            self._rechecked = True
            self.store.db.analyze()
            self.ledger.commit(
                lambda: closing.queue_rechecks(self.store, self.scope, self._admission)
            )
            self.wake_engine()
            return self.has_work()
        return False

    def may_send(self, host: Host) -> bool:
        held = host.held_until > self.hosts.now()
        return not (self.stopping or host.stopped or held) and self.worker.holds(host)

    def stop(self, error: SitemapperError | None = None) -> None:
        """Sends no further request and drops those under way. The run can be resumed."""
        self.stopping = True
        self.error = self.error or error
        for host in self.hosts:
            host.notify()
        for listener in self.on_stop:
            listener()
        self.wake_engine()

    @contextmanager
    def stop_on_error(self) -> Iterator[None]:
        """Scrapy would log the error and go on without the store or the feed."""
        try:
            yield
        except SitemapperError as error:
            self.stop(error)

    def finish(self, *, by_itself: bool) -> None:
        """Sets `outcome`, and stores it unless other workers carry the run on."""
        by_itself = by_itself and not self.stopping
        self.outcome = Outcome.FAILED if self.error else Outcome.INTERRUPTED
        try:
            self.outcome = self.ledger.commit(lambda: self._finish(by_itself))
            self._repair_archives()
            if self.outcome in (Outcome.COMPLETE, Outcome.LIMITED):
                prune(self.store, self.folder, self.options.keep_runs)
        except SitemapperError as error:
            self.error, self.outcome = self.error or error, Outcome.FAILED

    def _finish(self, by_itself: bool) -> Outcome:
        store = self.store
        store.db.lock_site()
        for host in self.hosts:
            if host.contacted:
                store.hosts.save_pace(host.name, host.pace, self.worker.id)
        self.worker.leave()
        outcome = closing.natural_outcome(store) if by_itself and not self.error else self.outcome
        if by_itself or not self.worker.other_feeds():
            store.urls.mark_stopped()
            cut_short = self.error is not None or outcome in (Outcome.STOPPED, Outcome.INTERRUPTED)
            store.runs.finish(store.run, outcome, self.hosts.now(), cut_short=cut_short)
        return outcome

    def _repair_archives(self) -> None:
        if (self.folder / "archive").is_dir():
            from sitemapper.crawl.archive import repair_archives

            repair_archives(self.folder, self.store, self.worker.other_feeds())
