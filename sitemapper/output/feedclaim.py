"""Making sure, before any request, that this process and no other can write its feeds."""

import os
import socket
import sqlite3
import weakref
from contextlib import suppress
from hashlib import sha256
from itertools import count
from pathlib import Path

from sitemapper.errors import SitemapperError
from sitemapper.output.feedchoice import Feeds, first_file, path_of
from sitemapper.output.feednotes import FeedNotes
from sitemapper.store.sqlite import take_lock


class FeedClaim:
    """Holds a lock beside each local feed, until it is released or the process ends.

    The workers on one site in a shared store each get a number, and so feeds of their own.
    """

    def __init__(self, feeds: Feeds, folder: Path, *, has_workers: bool) -> None:
        self.feeds = feeds
        self.writer = ""
        """A name for these feeds, which is the same for the worker that writes them next."""
        self._locks: dict[Path, sqlite3.Connection] = {}
        self.release = weakref.finalize(self, _release, self._locks)
        if has_workers:
            self._take_a_number(folder)
        for path in _files(self.feeds):
            self._claim(path)
        self.notes = FeedNotes(self.feeds, folder)

    def _take_a_number(self, folder: Path) -> None:
        for number in count(1):
            own = {_numbered(uri, number): options for uri, options in self.feeds.items()}
            first = [*_files(own), folder / f"worker{number}"][0].absolute()
            try:
                is_free = self._lock(first.with_name(f".{first.name}.{folder.name}.lock"))
            except (OSError, sqlite3.Error) as error:
                raise SitemapperError(f"Cannot write beside {first}: {error}.") from None
            if is_free:
                name = f"{socket.gethostname()}:{first.with_name(f'.{first.name}.lock')}"
                self.writer = sha256(name.encode(errors="replace")).hexdigest()[:12]
                self.feeds = own
                return

    def _claim(self, path: Path) -> None:
        target = Path(os.path.realpath(path))
        is_free = True
        # A feed in a folder that takes no new file is written without a lock.
        with suppress(OSError, sqlite3.Error):
            is_free = self._lock(target.with_name(f".{target.name}.in-use"))
        if not is_free:
            raise SitemapperError(
                f"Another process is already crawling into {path}. "
                "To crawl a second site meanwhile, name a feed for it: -O NAME.jsonl"
            )
        _check_writable(path)

    def _lock(self, path: Path) -> bool:
        if path not in self._locks:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = take_lock(path)
            if lock:
                self._locks[path] = lock
        return path in self._locks


def _release(locks: dict[Path, sqlite3.Connection]) -> None:
    for path, lock in locks.items():
        with suppress(OSError, sqlite3.Error):
            lock.close()
            path.unlink()


def _files(feeds: Feeds) -> list[Path]:
    """The feeds' files, as far as their names are known by now. Pipes and devices are shared."""
    paths = filter(None, map(first_file, feeds))
    return [path for path in paths if not (path.is_fifo() or path.is_char_device())]


def _check_writable(path: Path) -> None:
    """Scrapy opens a feed at its first item, and only logs a failure."""
    try:
        existed = os.path.lexists(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.open("ab").close()
        if not existed:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise SitemapperError(f"Cannot write the feed {path}: {error.strerror}.") from None


def _numbered(uri: str, number: int) -> str:
    """pages.jsonl for the first worker in a folder, pages.2.jsonl for the second."""
    path = path_of(uri)
    if path is None or number == 1 or path.is_char_device():
        return uri
    return str(path.with_name(f"{path.stem}.{number}{path.suffix}"))
