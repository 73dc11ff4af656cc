"""The embedded store: one file for a site, and one crawl at a time."""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import ClassVar

from sitemapper.errors import SitemapperError, StoreError
from sitemapper.items import PageState
from sitemapper.store.database import Database, Row, T
from sitemapper.store.rows import Kind, Reason, Stage, State, Via

LEAST_VERSION = (3, 35)
"""The first with RETURNING and DROP COLUMN."""

# sqlite3 looks in vain for a way to adapt each None and enum, which is most of an INSERT's time.
# These adapters are written in C, and an empty dict's `get` gives None for anything.
_NOTHING: dict[None, None] = {}
sqlite3.register_adapter(type(None), _NOTHING.get)
for _words in (Kind, PageState, Reason, State, Via):
    sqlite3.register_adapter(_words, str.__str__)
sqlite3.register_adapter(Stage, int.__int__)


class Sqlite(Database):
    """A store in a file. Any number of processes may read it while one crawls."""

    shared = False
    dialect: ClassVar = {
        "serial": "INTEGER PRIMARY KEY",
        "bytes": "BLOB",
        "key": "INTEGER PRIMARY KEY",
        "each_link": "json_each(list.links) j",
        "position": "j.key",
        "by_run": "(run, id)",
        "lock": "",
        "lock_if_free": "",
    }

    def __init__(self, path: Path, *, write: bool) -> None:
        if sqlite3.sqlite_version_info < LEAST_VERSION:
            raise StoreError(
                f"This Python has SQLite {sqlite3.sqlite_version}, and the store needs 3.35 or "
                "later. Use a newer Python, or PostgreSQL through SITEMAPPER_STORE."
            )
        self._path = path
        self._lock: sqlite3.Connection | None = None
        self._copy: TemporaryDirectory[str] | None = None
        self.is_read_only = not write and not all(
            os.access(p, os.W_OK) for p in (path, path.parent)
        )
        try:
            self._refuse_if_emptied()
            if write:
                self._open_for_crawl()
            elif self.is_read_only:
                self._open_read_only()
            else:
                self._connection = _connect(path)
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from None

    def _refuse_if_emptied(self) -> None:
        """SQLite takes an empty file for a new database."""
        is_empty = self._path.exists() and self._path.stat().st_size == 0
        if is_empty and self._path.with_name("summary.json").exists():
            raise sqlite3.DatabaseError("the file is empty")

    def _open_for_crawl(self) -> None:
        folder = self._path.parent
        folder.mkdir(parents=True, exist_ok=True)
        self._lock = take_lock(folder / "lock", patience=0.5)
        if self._lock is None:
            raise SitemapperError(
                f"Another process is already crawling this site ({folder}). "
                "Wait for it, or give this crawl a name of its own with -a site=NAME."
            )
        self._connection = _connect(self._path)
        self._connection.execute("PRAGMA journal_mode = WAL")
        # A kill loses nothing. A power cut loses the last commits, which are redone.
        self._connection.execute("PRAGMA synchronous = NORMAL")
        self._connection.execute("PRAGMA wal_autocheckpoint = 8000")
        self._connection.execute("PRAGMA cache_size = -16000")

    def _open_read_only(self) -> None:
        """A reader of a write-ahead log needs an index file beside it, and cannot make one here."""
        log, index = (Path(f"{self._path}-{ending}") for ending in ("wal", "shm"))
        uri = self._path.resolve().as_uri()
        if not log.exists():
            self._connection = _connect(f"{uri}?immutable=1")
        elif index.exists():
            self._connection = _connect(f"{uri}?mode=ro")
        else:
            self._copy = TemporaryDirectory()
            shutil.copyfile(log, Path(self._copy.name, log.name))
            copy = shutil.copyfile(self._path, Path(self._copy.name, self._path.name))
            self._connection = _connect(copy)

    def continue_in_a_copy(self) -> None:
        """From here on it reads and writes a temporary file."""
        copy = _connect("")
        try:
            self._connection.backup(copy)
        except sqlite3.Error as error:
            raise self._failure(error) from None
        self._connection.close()
        self._connection = copy

    def _failure(self, error: Exception) -> StoreError:
        cause = error.strerror if isinstance(error, OSError) else error
        message = f"Cannot use the store {self._path}: {cause}."
        if type(error) is sqlite3.DatabaseError:
            message += " It is damaged. Restore it from a backup, or move it away to start anew."
        return StoreError(message)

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
        self.transactions += 1
        self.execute("BEGIN IMMEDIATE")
        try:
            result = work()
            self.execute("COMMIT")
        except BaseException:
            self.rollbacks += 1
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

    def prepare_for_tables(self) -> None:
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
        if self._copy:
            self._copy.cleanup()


class TemporarySqlite(Sqlite):
    """An empty store that ends with its connection. It goes to the disk only if it grows large."""

    def __init__(self) -> None:
        self._path = Path("in the folder for temporary files")
        self._lock = self._copy = None
        self._connection = _connect("")
        self.execute("PRAGMA cache_size = -6000")
        self.transaction(lambda: self.run_script("schema.sql"))


def _connect(file: Path | str) -> sqlite3.Connection:
    """A string is a URI, and an empty one makes a temporary file."""
    return sqlite3.connect(file, timeout=30, isolation_level=None, uri=isinstance(file, str))


def take_lock(path: Path, patience: float = 0) -> sqlite3.Connection | None:
    """None if it is taken. SQLite's file lock works on every system, and ends with its process."""
    lock = sqlite3.connect(path, timeout=patience, isolation_level=None)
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
