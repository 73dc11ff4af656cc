"""Our engine on a real store, without Scrapy's."""

from dataclasses import replace

from scrapy import Request

from sitemapper.config.arguments import Arguments
from sitemapper.config.credentials import Credentials
from sitemapper.config.options import Options
from sitemapper.engine.offers import Offer
from sitemapper.engine.session import Session
from sitemapper.fingerprinter import CanonicalFingerprinter
from sitemapper.store.rows import START, Rank, Stage, Via
from sitemapper.web.urls import Resolver
from support.cli import UNLIMITED
from support.given import settings_with

HOME = "http://a.test/"


def key_of(url):
    return int.from_bytes(CanonicalFingerprinter().fingerprint(Request(url))[:7])


def options_with(**given):
    return Options.read(settings_with(**UNLIMITED | given))


class Bench:
    """Keyword arguments in capitals are settings. No limit or delay holds unless it is given."""

    def __init__(self, folder, has_login=False, start=HOME, **given):
        settings = settings_with(SITEMAPPER_DIR=str(folder), **UNLIMITED | given)
        options = replace(Options.read(settings), has_login=has_login)
        resolver = Resolver(options.canonicalizer(), key_of)
        resolver.mask = options.without_tokens
        arguments = Arguments.read({"start": start}, settings, [])
        credentials = Credentials.read(settings, arguments, options)
        self.session = Session(
            arguments,
            options,
            credentials,
            resolver,
            feed_writer="",
            shape=None,
            delay_is_given=False,
        )
        self.store = self.session.store

    def offer(self, href, via=Via.LINK, rank=None, source=HOME):
        """Returns the URL's row."""
        url = self.session.resolver.url(href, HOME)
        if rank is None:
            stages = {Via.EMBED: Stage.CHECK, Via.SITEMAP: Stage.UNLINKED}
            rank = Rank(stages[via]) if via in stages else START.next()
        offer = Offer(url, via, rank, source)
        self.session.writer.offer([offer])
        return self.store.urls.get(url.key)

    def close(self):
        self.store.db.close()
