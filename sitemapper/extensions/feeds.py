"""Scrapy's feed exports, made safe to kill."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.extensions.feedexport import FeedExporter, FeedSlot

from sitemapper.config.feeds import path_of
from sitemapper.crawl.resume import Arrival
from sitemapper.crawl.session import Session
from sitemapper.errors import SitemapperError
from sitemapper.store.figures import Figures
from sitemapper.web.text import without_passwords

_LINE_FORMATS = ("jsonlines", "jsonl", "jl", "csv")
_RECORD_START = b'{"url": '
_LONGEST_LINE = 2**27


class ResumingFeedExporter(FeedExporter):
    """Flushes each record, stops the crawl if it cannot, and on resume writes an overwritten feed
    again from the store."""

    def open_spider(self, spider: Spider) -> None:
        self._session = session = Session.of(self.crawler)
        super().open_spider(spider)
        for slot in self.slots:
            if not _is_overwritten(slot) and _has_lines(slot) and (path := path_of(slot.uri)):
                with suppress(OSError):
                    _end_last_line(path)
        overwritten = list(filter(_is_overwritten, self.slots))
        if overwritten and session.run.arrival != Arrival.STARTED:
            appended = [slot for slot in self.slots if slot not in overwritten]
            own = session.frontier.worker.writer if session.run.arrival == Arrival.JOINED else None
            self.slots = overwritten
            with session.control.stop_on_error():
                for item in session.store.pages.exported(session.options.extras, own):
                    self.item_scraped(item, spider)
            self.slots += appended

    def item_scraped(self, item: Any, spider: Spider) -> None:
        if self._session.control.error:
            return
        try:
            super().item_scraped(item, spider)
            for slot in self.slots:
                if slot.file and _has_lines(slot):
                    slot.file.flush()
        except Exception as error:
            self._fail(error)

    async def close_spider(self, spider: Spider) -> None:
        # A crawl that does not reach the site leaves the last one's feed alone.
        store, reached = self._session.store, False
        with self._session.control.stop_on_error():
            reached = Figures(store.db, store.run).reached_a_start()
        try:
            for slot in self.slots:
                slot.store_empty &= reached and not self._session.control.error
                slot.finish_exporting()
                if slot.file and "postprocessing" not in slot.feed_options:
                    slot.file.flush()
        except OSError as error:
            self._fail(error)
        await super().close_spider(spider)
        if any(name.startswith("feedexport/failed") for name in self.crawler.stats.get_stats()):
            self._fail(OSError(0, "storing it failed, as the log says"))

    def _fail(self, error: Exception) -> None:
        names = without_passwords(", ".join(slot.uri for slot in self.slots))
        cause = error.strerror if isinstance(error, OSError) else repr(error)
        self._session.control.stop(SitemapperError(f"Cannot write the feed {names}: {cause}."))
        for slot in self.slots:
            with suppress(Exception):
                slot.finish_exporting()
            with suppress(OSError):
                if slot.file is sys.stdout.buffer:
                    # Python would try the rest again at exit, and print that failure.
                    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                elif slot.file:
                    slot.file.close()
        self.slots = []


def _is_overwritten(slot: FeedSlot) -> bool:
    is_remote = slot.uri != "stdout:" and path_of(slot.uri) is None
    return bool(slot.feed_options.get("overwrite", is_remote))


def _has_lines(slot: FeedSlot) -> bool:
    return slot.format in _LINE_FORMATS and "postprocessing" not in slot.feed_options


def _end_last_line(path: Path) -> None:
    """Removes half a record of ours. Anything else just gets its line break."""
    if not path.is_file() or not (size := path.stat().st_size):
        return
    with path.open("r+b") as file:
        file.seek(size - 1)
        if file.read() == b"\n":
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
