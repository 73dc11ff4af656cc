"""One process's part in a run: from a crawler's settings to the parts of the engine, wired up."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Self
from uuid import uuid4

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.request import RequestFingerprinterProtocol

from sitemapper import settings as defaults
from sitemapper.config.arguments import Arguments
from sitemapper.config.credentials import Credentials
from sitemapper.config.options import Options
from sitemapper.config.proxies import Proxies
from sitemapper.config.stock import check_components, unused_settings
from sitemapper.config.values import ABOVE_THE_COMMAND_LINE, Values, override
from sitemapper.engine.admission import Admission
from sitemapper.engine.apply import Writer
from sitemapper.engine.control import Clock, Control
from sitemapper.engine.files import Keeper
from sitemapper.engine.hosts import Host, Hosts
from sitemapper.engine.lifecycle import Lifecycle
from sitemapper.engine.offers import Offers
from sitemapper.engine.pages import PageWriter
from sitemapper.engine.policy import Policy
from sitemapper.engine.queue import Inbox, Queue
from sitemapper.engine.resume import open_run
from sitemapper.engine.traps import Traps
from sitemapper.engine.workers import Identity, Solo, TeamMember
from sitemapper.errors import UsageError
from sitemapper.output.feeds import Feeds
from sitemapper.store.sites import RunStore, open_for_crawl
from sitemapper.web.scope import Scope, twin_of
from sitemapper.web.urls import Resolver, host_of, key_from

logger = logging.getLogger(__name__)

_ENDING = "sitemapper.extensions.ending.RunEnding"


class Session:
    """Opens the store and the run, and builds the engine. Scrapy's components take their parts."""

    feeds: Feeds

    def __init__(
        self,
        arguments: Arguments,
        options: Options,
        credentials: Credentials,
        resolver: Resolver,
        *,
        feed_writer: str,
        shape: str | None,
        delay_is_given: bool,
    ) -> None:
        """`feed_writer` is `Feeds.writer`. `shape` is None if no page may be carried over."""
        self.arguments = arguments
        self.credentials = credentials
        self.resolver = resolver
        self.control = control = Control()

        db = open_for_crawl(options.location, arguments.site)
        db.keep_waiting = lambda: not control.stopping
        identity = Identity(uuid4().hex, feed_writer)
        self.run = run = open_run(
            db, arguments, options, identity, credentials.kinds, delay_is_given=delay_is_given
        )
        self.options = options = replace(options, delay=run.terms.delay)
        self.store = store = RunStore(db, run.number)
        self.clock = clock = Clock(db.now())

        in_scope = (*map(host_of, run.starts), *options.hosts, *store.hosts.adopted())
        self.scope = scope = Scope(in_scope, options.allow, options.deny)
        self._plain_hosts = {host_of(url) for url in run.starts if url.startswith("http:")}
        self._is_all_plain = all(url.startswith("http:") for url in run.starts)
        resolver.is_outside = lambda host: not (host in scope or twin_of(host) in scope)

        self.hosts = hosts = Hosts(options, store, clock, run.after_kill, host_of(run.starts[0]))
        control.on_stop.append(hosts.notify)
        self.worker = worker = (TeamMember if db.shared else Solo)(store, hosts, identity)
        self.policy = policy = Policy(options, scope, run.starts)
        self.traps = Traps(options.traps, scope, resolver)
        self.offers = Offers(options, store, policy, resolver)
        self.pages = PageWriter(options, store, resolver, feed_writer, shape)
        self.keeper = Keeper(options, self.folder, store, feed_writer)
        self.writer = Writer(
            options=options,
            store=store,
            control=control,
            clock=clock,
            resolver=resolver,
            scope=scope,
            hosts=hosts,
            worker=worker,
            offers=self.offers,
            admission=Admission(policy, self.traps),
            traps=self.traps,
            pages=self.pages,
            keeper=self.keeper,
        )
        self.queue = Queue(self.writer)
        self.inbox = Inbox(self.queue, self.writer)
        self.lifecycle = Lifecycle(self.writer, self.queue, policy, run.starts)

    @classmethod
    def of(cls, crawler: Crawler) -> Self:
        session = getattr(crawler.spider, "session", None)
        if not isinstance(session, cls):
            raise UsageError(
                "This project's components work only with SiteSpider and its subclasses."
            )
        return session

    @property
    def folder(self) -> Path:
        return self.options.location.folder(self.arguments.site)

    def is_home(self, url: str) -> bool:
        """Whether credentials may go there: in scope, and by http only if the user began so."""
        host = host_of(url)
        if host not in self.scope:
            return False
        return url.startswith("https:") or self._is_all_plain or host in self._plain_hosts

    def may_send(self, host: Host) -> bool:
        """Whether a request may leave for the host at this moment."""
        if self.control.stopping or host.stopped or host.is_held:
            return False
        return self.worker.holds(host)


class Component:
    """The base of our middlewares and extensions: a Scrapy component that works on the run."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.session = Session.of(crawler)
        self.options = self.session.options
        self.control = self.session.control
        self.store = self.session.store

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


def open_session(spider: Spider, arguments: Arguments, *, may_carry_over: bool) -> Session:
    """All that can be refused is refused here, before any request."""
    crawler = spider.crawler
    settings = crawler.settings
    options = Options.of(crawler)
    warnings = [*arguments.warnings, *unused_settings(settings)]
    _check_the_rest(settings, options)
    credentials = Credentials.read(settings, arguments, options)
    options = replace(options, has_login=bool(credentials.kinds))
    if not options.document_root:
        Proxies(settings, options.proxy).check(arguments.starts)
    check_components(settings)
    _keep_our_components(settings)

    feeds = Feeds(settings, arguments, spider, options.location.folder(arguments.site))
    # Scrapy builds the fingerprinter after the spider.
    resolver = resolver_for(options, lambda: crawler.request_fingerprinter)
    resolver.mask = lambda url, outside: options.without_tokens(arguments.keys.hide(url), outside)
    shape = options.shape() if may_carry_over else None
    try:
        is_given = (settings.getpriority("DOWNLOAD_DELAY") or 0) > SETTINGS_PRIORITIES["project"]
        session = Session(
            arguments,
            options,
            credentials,
            resolver,
            feed_writer=feeds.writer,
            shape=shape,
            delay_is_given=is_given,
        )
        session.feeds = feeds
    except BaseException:
        feeds.release()
        raise

    logger.info(session.run.message)
    for warning in warnings:
        logger.warning(warning)
    if not settings["SITEMAPPER_CONTACT"] and not settings.getpriority("USER_AGENT"):
        logger.info("Set SITEMAPPER_CONTACT, so that the site's owner can reach you.")
    _tell_scrapy(settings, session)
    return session


def _check_the_rest(settings: BaseSettings, options: Options) -> None:
    """Checks what only a crawl needs, so that it does not keep `reparse` from reading Options."""
    for name in ("CLOSESPIDER_TIMEOUT", "LOGSTATS_INTERVAL"):
        Values(settings).number(name)
    if options.ignore or options.checks or options.audit_limits:
        from sitemapper.output.reports import read_checks

        read_checks(settings)
    if options.document_root and not options.document_root.is_dir():
        raise UsageError(f"SITEMAPPER_DOCUMENT_ROOT: {options.document_root} is not a folder.")
    if options.render:
        from sitemapper.config.browser import find_browser

        override(settings, "SITEMAPPER_BROWSER", find_browser(options.browser))


def _keep_our_components(settings: BaseSettings) -> None:
    """A user's dict of components adds to ours, where it would replace it."""
    middlewares = defaults.DOWNLOADER_MIDDLEWARES
    settings["DOWNLOADER_MIDDLEWARES_BASE"].update(middlewares, ABOVE_THE_COMMAND_LINE)
    for name in ("FEED_EXPORTERS", "FEED_STORAGES"):
        override(settings, name, getattr(defaults, name) | settings.getdict(name))
    # Without a reactor, Scrapy puts handlers of its own in DOWNLOAD_HANDLERS_BASE.
    handlers = dict(settings["DOWNLOAD_HANDLERS_BASE"]) | settings.getdict("DOWNLOAD_HANDLERS")
    override(settings, "DOWNLOAD_HANDLERS", handlers)
    ending = {_ENDING: defaults.EXTENSIONS_BASE[_ENDING]}
    override(settings, "EXTENSIONS", settings.getdict("EXTENSIONS") | ending)


def _tell_scrapy(settings: BaseSettings, session: Session) -> None:
    """Scrapy's own components read these settings, and take fewer spellings than we do."""
    options = session.options
    override(settings, "FEEDS", session.feeds.by_uri)
    override(settings, "USER_AGENT", options.user_agent)
    override(settings, "CLOSESPIDER_PAGECOUNT", options.ceiling)
    override(settings, "CONCURRENT_REQUESTS", options.concurrency)
    override(settings, "CONCURRENT_REQUESTS_PER_DOMAIN", options.per_host)
    override(settings, "CONCURRENT_ITEMS", 1)


def resolver_for(
    options: Options, fingerprinter: Callable[[], RequestFingerprinterProtocol]
) -> Resolver:
    def key_of(url: str) -> int:
        fingerprint = url.encode()
        if not options.redirect_map:  # There each spelling is tested by itself.
            with suppress(ValueError):  # Scrapy's own refuses some URLs that browsers take.
                fingerprint = fingerprinter().fingerprint(Request(url, meta={"verbatim_url": True}))
        # A user's fingerprint may be of any length, and need not be a hash.
        return key_from(fingerprint)

    resolver = Resolver(options.canonicalizer(), key_of)
    resolver.has_routes = options.may_render
    return resolver
