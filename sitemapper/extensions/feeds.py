"""Scrapy's feed exports, made safe to kill."""

import asyncio
import json
import os
import sys
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions.feedexport import FeedExporter, FeedSlot

from sitemapper.engine.resume import Arrival
from sitemapper.engine.session import Session
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.output.feedchoice import is_live, is_overwritten
from sitemapper.output.feednotes import FeedNote
from sitemapper.output.storeditems import unpack_item
from sitemapper.store.delivery import CallbackItems, exported_in_order
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Outcome
from sitemapper.web.text import without_passwords


class ResumingFeedExporter(FeedExporter):
    """Flushes each record, and stops the crawl if it cannot. When a run is resumed, it gives each
    feed the earlier records that the feed lacks.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        try:
            exporter = super().from_crawler(crawler)
        except NotConfigured:
            if Session.of(crawler).feeds:
                raise UsageError("A feed cannot be written, as the log says.") from None
            raise
        crawler.signals.connect(exporter.engine_stopped, signals.engine_stopped)
        return exporter

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        session = Session.of(crawler)
        self._session = session
        self._control = session.control
        self._notes = session.claim.notes
        self._live = {uri for uri, options in self.feeds.items() if is_live(uri, options)}
        self._has_failed = False

    async def open_spider(self, spider: Spider) -> None:  # type: ignore[override]
        try:
            super().open_spider(spider)
        except Exception as error:  # A placeholder in a feed's name, as a rule.
            self._fail(error)
        with self._control.stop_on_error():
            notes = {uri: self._note_on(uri) for uri in self.feeds if self._may_lack_items(uri)}
            for uri in self._notes.uris:
                self._notes.write(uri, replace(notes[uri], cut_short=True))
            if notes and self._session.run.arrival != Arrival.STARTED:
                await self._write_again(notes, spider)

    def _may_lack_items(self, uri: str) -> bool:
        return is_overwritten(uri, self.feeds[uri]) or uri in self._notes.uris

    def _note_on(self, uri: str) -> FeedNote:
        """How much of this run the feed holds."""
        run = self._session.store.run
        note = self._notes.read(uri)
        if note and note.run == run and not is_overwritten(uri, self.feeds[uri]):
            return note
        return FeedNote(run, 0, True)

    async def _write_again(self, notes: dict[str, FeedNote], spider: Spider) -> None:
        session = self._session
        store = session.store
        writer = None
        if session.run.arrival == Arrival.JOINED:
            writer = session.frontier.worker.writer
        for number, item in enumerate(store.pages.exported(session.options.extras, writer)):
            lacking = [uri for uri, note in notes.items() if number >= note.records]
            await self._write_to(lacking, item, spider)
        for number, packed, by in CallbackItems(store.db, store.run).exported(writer):
            is_others = by != session.claim.writer
            lacking = [uri for uri, note in notes.items() if is_others or number > note.last_item]
            await self._write_to(lacking, json.loads(packed), spider)

    async def _write_to(self, uris: list[str], stored: Any, spider: Spider) -> None:
        others = [slot for slot in self.slots if slot.uri_template not in uris]
        self.slots = [slot for slot in self.slots if slot not in others]
        self.item_scraped(unpack_item(stored), spider)
        self.slots += others
        await asyncio.sleep(0)  # Scrapy closes a full batch in a task of its own.

    def item_scraped(self, item: Any, spider: Spider) -> None:
        if self._control.error:
            return
        slots = self.slots  # Scrapy replaces that of a batch which this item fills.
        try:
            super().item_scraped(item, spider)
            for slot in slots:
                if slot.file and slot.uri_template in self._live:
                    slot.file.flush()
        except Exception as error:
            self._fail(error)

    async def close_spider(self, spider: Spider) -> None:
        # A crawl that does not reach the site leaves the last one's feed alone.
        store = self._session.store
        reached = False
        with self._control.stop_on_error():
            reached = Figures(store.db, store.run).reached_a_start()
        try:
            for slot in self.slots:
                slot.store_empty &= reached and not self._control.error
                slot.finish_exporting()
                if slot.file and "postprocessing" not in slot.feed_options:
                    slot.file.flush()
        except OSError as error:
            self._fail(error)
        await super().close_spider(spider)
        if any(name.startswith("feedexport/failed") for name in self.crawler.stats.get_stats()):
            self._fail(OSError(0, "storing it failed, as the log says"))

    def engine_stopped(self) -> None:
        """Notes what the feeds hold now. Without the note, a resume only repeats some records."""
        if self._has_failed or not self._notes.uris:
            return
        store = self._session.store
        cut_short = self._session.lifecycle.outcome not in (Outcome.COMPLETE, Outcome.LIMITED)
        with suppress(SitemapperError):
            # In a shared store, other workers' feeds hold some of the records.
            records = 0 if store.db.shared else exported_in_order(store.db, store.run)
            last_item = CallbackItems(store.db, store.run).last_id()
            for uri in self._notes.uris:
                self._notes.write(uri, FeedNote(store.run, records, cut_short, last_item))

    def _fail(self, error: Exception) -> None:
        self._has_failed = True
        names = without_passwords(", ".join(self.feeds))
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        self._control.stop(SitemapperError(f"Cannot write the feed {names}: {cause}."))
        for slot in self.slots:
            _abandon(slot)
        self.slots = []


def _abandon(slot: FeedSlot) -> None:
    with suppress(Exception):
        slot.finish_exporting()
    with suppress(OSError):
        if slot.file is getattr(sys.stdout, "buffer", False):
            # Python would try the rest again at exit, and print that failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        elif slot.file:
            slot.file.close()
