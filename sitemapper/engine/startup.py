"""From a crawler's settings to an open session. All that can be refused is refused here."""

import logging
from collections.abc import Callable
from dataclasses import replace
from hashlib import sha1

from scrapy import Request, Spider
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.request import RequestFingerprinterProtocol

from sitemapper.config.arguments import Arguments
from sitemapper.config.credentials import Credentials
from sitemapper.config.options import Options
from sitemapper.config.proxies import Proxies
from sitemapper.config.unused import unused_settings
from sitemapper.config.values import Values
from sitemapper.config.wiring import keep_wiring, override
from sitemapper.engine.session import Session
from sitemapper.errors import UsageError
from sitemapper.output.feedchoice import choose_feeds
from sitemapper.output.feedclaim import FeedClaim
from sitemapper.web.urls import Resolver

logger = logging.getLogger(__name__)


def open_session(spider: Spider, arguments: Arguments, *, may_carry_over: bool) -> Session:
    crawler = spider.crawler
    settings = crawler.settings
    options = Options.of(crawler)
    warnings = [*arguments.warnings, *unused_settings(settings)]
    _check_the_rest(settings, options)
    credentials = Credentials.read(settings, arguments, options)
    options = replace(options, has_login=credentials.are_given)
    if not options.document_root:
        Proxies(settings, options.proxy).check(arguments.starts)
    keep_wiring(settings)

    folder = options.location.folder(arguments.site)
    feeds = choose_feeds(settings, arguments, spider, folder)
    claim = FeedClaim(feeds, folder, has_workers=bool(options.location.database))
    # Scrapy builds the fingerprinter after the spider.
    resolver = resolver_for(options, lambda: crawler.request_fingerprinter)
    resolver.mask = lambda url, outside: options.without_tokens(arguments.keys.hide(url), outside)
    shape = options.shape() if may_carry_over else None
    try:
        claim.notes.settle_appending(resume=arguments.resume)
        is_given = (settings.getpriority("DOWNLOAD_DELAY") or 0) > SETTINGS_PRIORITIES["project"]
        session = Session(
            arguments, options, credentials, claim, resolver, shape, delay_is_given=is_given
        )
    except BaseException:
        claim.release()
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
    if options.ignore:
        from sitemapper.audit.ignoring import read_rules  # It loads every check.

        read_rules(options.ignore)
    if options.document_root and not options.document_root.is_dir():
        raise UsageError(f"SITEMAPPER_DOCUMENT_ROOT: {options.document_root} is not a folder.")
    if options.render:
        from sitemapper.config.browser import find_browser

        override(settings, "SITEMAPPER_BROWSER", find_browser(options.browser))


def _tell_scrapy(settings: BaseSettings, session: Session) -> None:
    """Scrapy's own components read these settings, and take fewer spellings than we do."""
    options = session.options
    override(settings, "FEEDS", session.feeds)
    override(settings, "FEED_URI", None)
    override(settings, "USER_AGENT", options.user_agent)
    override(settings, "CLOSESPIDER_PAGECOUNT", options.ceiling)
    override(settings, "CONCURRENT_REQUESTS", options.concurrency)
    override(settings, "CONCURRENT_REQUESTS_PER_DOMAIN", options.per_host)
    override(settings, "CONCURRENT_ITEMS", 1)


def resolver_for(
    options: Options, fingerprinter: Callable[[], RequestFingerprinterProtocol]
) -> Resolver:
    def key_of(url: str) -> int:
        try:
            fingerprint = fingerprinter().fingerprint(Request(url, meta={"verbatim_url": True}))
        except ValueError:  # Scrapy's own refuses some URLs that browsers take.
            fingerprint = url.encode()
        # A user's fingerprint may be of any length, and need not be a hash.
        return int.from_bytes(sha1(fingerprint, usedforsecurity=False).digest()[:8]) >> 1

    return Resolver(options.canonicalizer(), key_of)
