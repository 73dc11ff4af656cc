"""The embedded store: one file for a site, and one crawl at a time."""

import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import ClassVar

from sitemapper.errors import SitemapperError, StoreError
from sitemapper.store.database import Database, Row, T


class Sqlite(Database):
    shared = False
    dialect: ClassVar = {
        "serial": "INTEGER PRIMARY KEY",
        "bytes": "BLOB",
        "clustered": "WITHOUT ROWID",
        "by_run": "(run, id)",
        "lock": "",
        "lock_if_free": "",
    }

    def __init__(self, path: Path, *, write: bool) -> None:
        self._path = path
        self._lock: sqlite3.Connection | None = None
        try:
            if write:
                path.parent.mkdir(parents=True, exist_ok=True)
                self._lock = take_lock(path.with_name("lock"), patience=0.5)
                if self._lock is None:
                    raise SitemapperError(
                        f"Another process is already crawling this site ({path.parent}). "
                        "Wait for it, or give this crawl a name of its own with -a site=NAME."
                    )
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None)
            if write:
                self._connection.execute("PRAGMA journal_mode = WAL")
                # A kill loses nothing. A power cut loses the last commits, which are redone.
                self._connection.execute("PRAGMA synchronous = NORMAL")
                self._connection.execute("PRAGMA wal_autocheckpoint = 8000")
            self._connection.execute("PRAGMA cache_size = -24000")
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def _failure(self, error: Exception) -> StoreError:
        cause = error.strerror if isinstance(error, OSError) else error
        return StoreError(f"Cannot use the store {self._path}: {cause}.")

    def all(self, sql: str, *values: object) -> list[Row]:
        try:
            return self._connection.execute(_translate(sql), values).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        try:
            cursor = self._connection.execute(_translate(sql), values)
            while rows := cursor.fetchmany(100):
                yield from rows
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def execute(self, sql: str, *values: object) -> int:
        try:
            return self._connection.execute(_translate(sql), values).rowcount
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        try:
            if rows:
                self._connection.executemany(_translate(sql), rows)
        except sqlite3.Error as error:
            raise self._failure(error) from None

    def transaction(self, work: Callable[[], T]) -> T:
        self.execute("BEGIN IMMEDIATE")
        try:
            result = work()
            self.execute("COMMIT")
        except BaseException:
            with suppress(sqlite3.Error):
                self._connection.rollback()
            raise
        return result

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.execute("BEGIN")
        try:
            yield
        finally:
            self._connection.rollback()

    def lock_site(self) -> None:
        """Every transaction here has the whole file."""

    def analyze(self) -> None:
        """SQLite plans our queries well without statistics."""

    def has_tables(self) -> bool:
        return bool(self.one("SELECT 1 FROM sqlite_master WHERE name = 'meta'"))

    def in_use(self) -> bool:
        with suppress(sqlite3.Error):
            lock = take_lock(self._path.with_name("lock"))
            if lock is None:
                return True
            lock.close()
        return False

    def now(self) -> float:
        return time.time()

    def close(self) -> None:
        self._connection.close()
        if self._lock:
            self._lock.close()


def take_lock(path: Path, patience: float = 0) -> sqlite3.Connection | None:
    """None if it is taken. SQLite's file lock works on every system, and ends with its process."""
    lock = sqlite3.connect(path, patience, isolation_level=None)
    try:
        lock.execute("PRAGMA journal_mode = OFF")
        lock.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        lock.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        return None
    return lock


@lru_cache(maxsize=512)
def _translate(sql: str) -> str:
    return sql.format_map(Sqlite.dialect)
