"""One process's part in a run. Scrapy's components find what they need of it here."""

from dataclasses import replace
from pathlib import Path
from typing import Self
from uuid import uuid4

from scrapy.crawler import Crawler

from sitemapper.config.arguments import Arguments
from sitemapper.config.credentials import Credentials
from sitemapper.config.options import Options
from sitemapper.engine.batches import Batches
from sitemapper.engine.control import Control
from sitemapper.engine.finisher import Finisher
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.keeping import Keeper
from sitemapper.engine.lifecycle import Lifecycle
from sitemapper.engine.pages import PageWriter
from sitemapper.engine.recorder import Recorder
from sitemapper.engine.resume import open_run
from sitemapper.engine.workers import Writer
from sitemapper.errors import UsageError
from sitemapper.output.feedclaim import FeedClaim
from sitemapper.store.sites import RunStore, open_for_crawl
from sitemapper.web.urls import Resolver


class Session:
    """Opens the store and the run, and builds the parts of the crawl. It does no work itself."""

    def __init__(
        self,
        arguments: Arguments,
        options: Options,
        credentials: Credentials,
        claim: FeedClaim,
        resolver: Resolver,
        shape: str | None,
        *,
        delay_is_given: bool,
    ) -> None:
        """`shape` is None if no page may be carried over from an earlier run."""
        self.arguments = arguments
        self.credentials = credentials
        self.control = control = Control()

        db = open_for_crawl(options.location, arguments.site)
        db.keep_waiting = lambda: not control.stopping
        writer = Writer(uuid4().hex, claim.writer)
        self.claim = claim
        self.feeds = claim.feeds
        self.run = open_run(
            db, arguments, options, writer, credentials.kinds, delay_is_given=delay_is_given
        )
        self.options = options = replace(options, delay=self.run.terms.delay)
        self.store = store = RunStore(db, self.run.number)

        self.frontier = frontier = Frontier(
            options=options,
            store=store,
            control=control,
            resolver=resolver,
            starts=self.run.starts,
            writer=writer,
            after_kill=self.run.after_kill,
        )
        self.pages = PageWriter(options, store, resolver, writer.name, shape)
        self.keeper = keeper = Keeper(options, self.folder, store, writer.name)
        finisher = Finisher(options, store, frontier, self.pages)
        self.recorder = Recorder(
            options=options, store=store, frontier=frontier, keeper=keeper, finisher=finisher
        )
        self.batches = Batches(self.recorder, frontier, has_archive=options.archive)
        self.lifecycle = Lifecycle(
            options=options, store=store, control=control, frontier=frontier, keeper=keeper
        )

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
