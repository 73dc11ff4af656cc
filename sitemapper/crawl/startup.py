"""From a crawler's settings to an open session. All that can be refused is refused here."""

import logging
from collections.abc import Callable
from hashlib import sha1

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings
from scrapy.utils.misc import load_object
from scrapy.utils.request import RequestFingerprinterProtocol

from sitemapper import settings as defaults
from sitemapper.config.arguments import Arguments
from sitemapper.config.browser import find_browser
from sitemapper.config.feeds import choose_feeds
from sitemapper.config.options import Options, unused_settings
from sitemapper.config.values import Values
from sitemapper.crawl.session import Session
from sitemapper.errors import UsageError
from sitemapper.web.urls import Resolver

logger = logging.getLogger(__name__)

_OVERRIDE = 50
_COMPONENTS = ("ITEM_PIPELINES", "DOWNLOADER_MIDDLEWARES", "SPIDER_MIDDLEWARES", "EXTENSIONS")


def open_session(crawler: Crawler, arguments: Arguments, *, may_carry_over: bool) -> Session:
    settings = crawler.settings
    options = Options.of(crawler)
    Values(settings).number("CLOSESPIDER_TIMEOUT")
    _keep_wiring(settings)
    _check_components(settings)
    if options.render:
        settings.set("SITEMAPPER_BROWSER", find_browser(options.browser), _OVERRIDE)
    feeds = choose_feeds(settings, arguments, options.location.folder(arguments.site))
    # Scrapy builds the fingerprinter after the spider.
    resolver = resolver_for(options, lambda: crawler.request_fingerprinter)
    session = Session(
        arguments, options, feeds, resolver, options.shape() if may_carry_over else None
    )

    logger.info(session.run.message)
    for warning in (*arguments.warnings, *unused_settings(settings)):
        logger.warning(warning)
    if not settings["SITEMAPPER_CONTACT"] and not settings.getpriority("USER_AGENT"):
        logger.info("Set SITEMAPPER_CONTACT, so that the site's owner can reach you.")
    # Scrapy's own components read these, and take fewer spellings than we do.
    for name, value in {
        "FEEDS": session.feeds,
        "USER_AGENT": options.user_agent,
        "CLOSESPIDER_PAGECOUNT": options.ceiling,
        "CONCURRENT_REQUESTS": options.concurrency,
        "CONCURRENT_REQUESTS_PER_DOMAIN": options.per_host,
    }.items():
        del settings[name]
        settings.set(name, value, _OVERRIDE)
    return session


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


def _keep_wiring(settings: BaseSettings) -> None:
    """A user's dict of components adds to ours, where it would replace it."""
    for name in ("DOWNLOADER_MIDDLEWARES", "FEED_EXPORTERS"):
        base = settings[f"{name}_BASE"]
        base.update(getattr(defaults, name), priority=_OVERRIDE)


def _check_components(settings: BaseSettings) -> None:
    named = {"REQUEST_FINGERPRINTER_CLASS": [settings["REQUEST_FINGERPRINTER_CLASS"]]}
    for name in _COMPONENTS:
        Values(settings).mapping(name)
        named[name] = [path for path, order in settings.getdict(name).items() if order is not None]
    for name, paths in named.items():
        for path in paths:
            try:
                load_object(path)
            except (ImportError, NameError, TypeError, ValueError) as error:
                raise UsageError(f"{name}: cannot load {path}: {error}") from None
