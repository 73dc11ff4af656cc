"""Scrapy's feed exports, made safe to kill. output/feeds.py has chosen and checked the feeds."""

import asyncio
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.extensions import feedexport

from sitemapper.engine.resume import Arrival
from sitemapper.engine.session import Session
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.extensions.delivery import unpack_item
from sitemapper.output.feeds import Bookmark, Feed
from sitemapper.store.delivery import exported_in_order
from sitemapper.store.rows import Outcome
from sitemapper.web.text import without_passwords

_RECORD_START = b'{"url": '
_LONGEST_LINE = 2**27


class ResumingFeedExporter(feedexport.FeedExporter):
    """Flushes each record, and stops the crawl if it cannot. When a run is resumed, it gives each
    feed the earlier records that the feed lacks.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        try:
            exporter = super().from_crawler(crawler)
        except NotConfigured:
            if Session.of(crawler).feeds.all:
                raise UsageError("A feed cannot be written, as the log says.") from None
            raise
        crawler.signals.connect(exporter.engine_stopped, signals.engine_stopped)
        return exporter

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        session = Session.of(crawler)
        self._session = session
        self._control = session.control
        self._own = session.feeds
        self._live = {feed.uri for feed in session.feeds.all if feed.is_live}
        self._has_failed = False

    async def open_spider(self, spider: Spider) -> None:  # type: ignore[override]
        try:
            super().open_spider(spider)
        except Exception as error:  # A placeholder in a feed's name, as a rule.
            self._fail(error)
        with self._control.stop_on_error():
            start = Bookmark(self._session.store.run)
            marks = {feed.uri: start for feed in self._own.all if feed.is_overwritten}
            for feed in self._own.bookmarked:
                mark = self._own.bookmark(feed) or start
                marks.setdefault(feed.uri, mark if mark.run == start.run else start)
                self._own.set_bookmark(feed, marks[feed.uri]._replace(cut_short=True))
            if marks and self._session.run.arrival != Arrival.STARTED:
                await self._write_again(marks, spider)

    async def _write_again(self, marks: dict[str, Bookmark], spider: Spider) -> None:
        """Gives each feed the run's items that come after its bookmark."""
        store = self._session.store
        writer = self._own.writer if self._session.run.arrival == Arrival.JOINED else None
        for number, item in enumerate(store.pages.exported(self._session.options.extras, writer)):
            lacking = [uri for uri, mark in marks.items() if number >= mark.records]
            await self._write_to(lacking, item, spider)
        for number, packed, by in store.callback_items.exported(writer):
            is_others = by != self._own.writer
            lacking = [uri for uri, mark in marks.items() if is_others or number > mark.last_item]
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
            reached = store.figures.reached_a_start()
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
        """Bookmarks what the feeds hold now. If that fails, a resume only repeats some items."""
        if self._has_failed or not self._own.bookmarked:
            return
        store = self._session.store
        cut_short = self._session.lifecycle.outcome not in (Outcome.COMPLETE, Outcome.LIMITED)
        with suppress(SitemapperError):
            # In a shared store, other workers' feeds hold some of the records.
            records = 0 if store.db.shared else exported_in_order(store.db, store.run)
            last_item = store.callback_items.last_id()
            for feed in self._own.bookmarked:
                self._own.set_bookmark(feed, Bookmark(store.run, records, cut_short, last_item))

    def _fail(self, error: Exception) -> None:
        self._has_failed = True
        names = without_passwords(", ".join(self.feeds))
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        self._control.stop(SitemapperError(f"Cannot write the feed {names}: {cause}."))
        for slot in self.slots:
            _abandon(slot)
        self.slots = []


def _abandon(slot: feedexport.FeedSlot) -> None:
    with suppress(Exception):
        slot.finish_exporting()
    with suppress(OSError):
        if slot.file is getattr(sys.stdout, "buffer", False):
            # Python would try the rest again at exit, and print that failure.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        elif slot.file:
            slot.file.close()


class FileFeedStorage(feedexport.FileFeedStorage):
    """Writes lines straight to their file, and any other feed only once it is whole.

    JSON, XML or gzip that is cut short is invalid, so it waits in a file that has no name.
    """

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._is_live = not feed_options or Feed(uri, feed_options).is_live

    def open(self, spider: Spider) -> IO[bytes]:
        path = Path(self.path)
        if not self._is_live:
            path.parent.mkdir(parents=True, exist_ok=True)
            return TemporaryFile(dir=spider.settings["FEED_TEMPDIR"] or path.parent)
        if self.write_mode == "ab":
            with suppress(OSError):
                _end_last_line(path)
        return super().open(spider)

    def store(self, file: IO[bytes]) -> None:
        with file:
            if not self._is_live:
                file.seek(0)
                self._copy(file)

    def _copy(self, whole: IO[bytes]) -> None:
        """A full disk leaves no half of the feed behind."""
        path = Path(self.path)
        size = 0
        try:
            with path.open(self.write_mode) as target:
                size = target.tell()
                shutil.copyfileobj(whole, target)
        except OSError:
            with suppress(OSError), path.open("r+b") as target:
                target.truncate(size)
            raise


def _end_last_line(path: Path) -> None:
    """Removes half a record of ours. Anything else just gets its line break."""
    if not path.is_file():
        return
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(max(0, size - 2))
        ending = file.read()
        if not ending or ending.endswith((b"\n", b"\n\0", b"\r")):
            return
        file.seek(max(0, size - _LONGEST_LINE))
        tail = file.read().rpartition(b"\n")[2]
        if _RECORD_START.startswith(tail[: len(_RECORD_START)]) and not _is_json(tail):
            file.truncate(size - len(tail))
        else:
            file.write(b"\n")


def _is_json(line: bytes) -> bool:
    with suppress(ValueError):
        return bool(json.loads(line))
    return False
