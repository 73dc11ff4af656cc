"""Giving each worker on a machine feeds of its own."""

import socket
import sqlite3
from hashlib import sha256
from itertools import count
from pathlib import Path

from sitemapper.config.feeds import Feeds, numbered, path_of
from sitemapper.errors import SitemapperError
from sitemapper.store.sqlite import take_lock


def claim_feeds(feeds: Feeds, folder: Path) -> tuple[Feeds, str, sqlite3.Connection]:
    """Feeds that no other worker on this machine writes, a name for them, and their lock."""
    for number in count(1):
        own = {numbered(uri, number): options for uri, options in feeds.items()}
        paths = (path for path in map(path_of, own) if path and "%(" not in str(path))
        first = next(
            (p for p in paths if p.is_file() or not p.exists()), folder / f"worker{number}"
        )
        path = first.absolute().with_name(f".{first.name}.lock")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = take_lock(path)
        except (OSError, sqlite3.Error) as error:
            raise SitemapperError(f"Cannot write {path}: {error}.") from None
        if lock:
            name = f"{socket.gethostname()}:{path}".encode(errors="replace")
            return own, sha256(name).hexdigest()[:12], lock
    raise AssertionError
