"""A frontier on a real store, without Scrapy's engine."""

from dataclasses import replace

from scrapy import Request
from scrapy.settings import Settings

from sitemapper.config.options import Options
from sitemapper.engine.control import Control
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.offers import Offer
from sitemapper.engine.workers import Writer
from sitemapper.fingerprinter import CanonicalFingerprinter
from sitemapper.store.rows import START, Rank, Stage, Via
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore, open_for_crawl
from sitemapper.web.urls import Resolver

HOME = "http://a.test/"


def key_of(url):
    return int.from_bytes(CanonicalFingerprinter().fingerprint(Request(url))[:7])


class Bench:
    """Keyword arguments in capitals are settings. No limit or delay holds unless it is given."""

    def __init__(self, folder, has_login=False, start=HOME, **given):
        settings = Settings()
        settings.setmodule("sitemapper.settings", "project")
        free = {"DEPTH_LIMIT": 0, "CLOSESPIDER_PAGECOUNT": 0, "DOWNLOAD_DELAY": 0}
        settings.update({**free, "SITEMAPPER_DIR": str(folder), **given}, "cmdline")
        options = replace(Options.read(settings), has_login=has_login)
        resolver = Resolver(options.canonicalizer(), key_of)
        resolver.mask = options.without_tokens
        db = open_for_crawl(options.location, "site")
        self.store = RunStore(db, Runs(db).create([start], options.stored(), db.now()))
        self.frontier = Frontier(
            options=options,
            store=self.store,
            control=Control(),
            resolver=resolver,
            starts=[start],
            writer=Writer("process", ""),
            after_kill=False,
        )

    def offer(self, href, via=Via.LINK, rank=None, source=HOME):
        """Returns the URL's row."""
        url = self.frontier.resolver.url(href, HOME)
        if rank is None:
            stages = {Via.EMBED: Stage.CHECK, Via.SITEMAP: Stage.UNLINKED}
            rank = Rank(stages[via]) if via in stages else START.next()
        offer = Offer(url, via, rank, source)
        self.frontier.commit(lambda: self.frontier.admission.offer([offer]))
        return self.store.urls.get(url.key)

    def close(self):
        self.store.db.close()
