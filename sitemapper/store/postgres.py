"""The shared store: a schema for each site, and any number of workers."""

import logging
import random
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from hashlib import sha256
from itertools import count
from typing import Any, ClassVar

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import IntLoader

from sitemapper.errors import StoreError, UsageError
from sitemapper.store.database import Database, Row, T
from sitemapper.web.text import collapse

logger = logging.getLogger(__name__)

LONGEST_OUTAGE = 600
_CONFLICTS = (errors.UniqueViolation, errors.DeadlockDetected, errors.SerializationFailure)
_LOST_SESSION = (
    errors.UndefinedTable,
    errors.DuplicatePreparedStatement,
    errors.InvalidSqlStatementName,
)
_USE_SESSION_MODE = "Behind a pooler such as PgBouncer, use session mode."
_CONNECTION = {
    "connect_timeout": 10,
    "application_name": "sitemapper",
    "client_encoding": "UTF8",
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
}


class Postgres(Database):
    """One site's schema, over one connection that is made again if it is lost."""

    shared = True
    dialect: ClassVar = {
        "serial": "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        "bytes": "BYTEA",
        "key": "BIGINT PRIMARY KEY",
        "each_link": "json_array_elements_text(CAST(list.links AS json)) WITH ORDINALITY j",
        "position": "j.ordinality - 1",
        # With no statistics on a new run, the planner would use a B-tree here to find one URL.
        "by_run": "USING brin (run)",
        "lock": "FOR UPDATE",
        "lock_if_free": "FOR UPDATE SKIP LOCKED",
    }

    def __init__(self, url: str, site: str, *, write: bool) -> None:
        self._schema = _schema_of(site)
        self._write = write
        self._in_transaction = False
        self._cursors = count()
        try:
            self._parameters = _parameters(url)
        except (psycopg.Error, ValueError):
            # libpq's own message quotes the URL, and with it the password.
            raise UsageError(
                "SITEMAPPER_STORE must be postgresql://USER:PASSWORD@HOST:PORT/DATABASE, "
                "with any / ? # @ % in the password percent-encoded."
            ) from None
        try:
            self._connect()
        except psycopg.Error as error:
            raise self._failure(error) from None
        encoding = self._connection.info.parameter_status("server_encoding")
        if write and encoding not in ("UTF8", "SQL_ASCII"):
            raise UsageError(
                f"The PostgreSQL database is in {encoding}, which cannot hold every page's text. "
                "Use one made with: CREATE DATABASE NAME ENCODING 'UTF8' TEMPLATE template0"
            )

    def _connect(self) -> None:
        self._connection = psycopg.connect(**self._parameters, autocommit=True)
        self._refuse_shared_session()
        # A cursor that runs the same query again keeps its adapters, which saves half its time.
        self._cursor_for = lru_cache(maxsize=256)(lambda sql: self._connection.cursor())
        self._connection.adapters.register_loader("numeric", IntLoader)  # The type of SUM.
        self._connection.execute(f'SET search_path = "{self._schema}"')
        if self._write:
            # A frozen worker must not keep its row locks.
            self._connection.execute("SET idle_in_transaction_session_timeout = '10s'")
            # A plan that is prepared while the tables are small must still be good later.
            self._connection.execute("SET enable_seqscan = off; SET jit = off")

    def _refuse_shared_session(self) -> None:
        """A pooler in transaction mode would hand our search_path to another site's crawl."""
        ask = "SELECT pg_backend_pid()"
        backend = self._connection.execute(ask).fetchone()
        if backend == (self._connection.info.backend_pid,):
            return  # A pooler makes up the number that it gives a client.
        with psycopg.connect(**self._parameters, autocommit=True) as second:
            is_shared = second.execute(ask).fetchone() == backend
        if is_shared:
            self._connection.close()
            raise UsageError(f"The PostgreSQL store shares its sessions. {_USE_SESSION_MODE}")

    def _failure(self, error: Exception) -> StoreError:
        cause = collapse(str(error).partition("\n")[0])
        message = f"Cannot use the PostgreSQL store: {cause}."
        if isinstance(error, _LOST_SESSION):
            message += f" {_USE_SESSION_MODE}"
        return StoreError(message)

    def _patiently(self, work: Callable[[], T]) -> T:
        """Does the work again after a conflict with another worker, or a restart of the server."""
        if self._in_transaction:
            return work()
        lost_at, conflicts = None, 0
        while True:
            try:
                if self._connection.closed:
                    self._connect()
                    logger.warning("PostgreSQL is back.")
                return work()
            except _CONFLICTS as error:
                conflicts += 1
                if conflicts > 100:
                    raise self._failure(error) from None
                time.sleep(random.uniform(0, 0.002 * conflicts))
            except psycopg.Error as error:
                if not self._connection.closed or not self.keep_waiting():
                    raise self._failure(error) from None
                if lost_at is None:
                    lost_at = time.monotonic()
                    logger.warning("Lost the connection to PostgreSQL. Waiting for it.")
                elif time.monotonic() - lost_at > LONGEST_OUTAGE:
                    raise self._failure(error) from None
                time.sleep(0.3)

    def _run(self, sql: str, values: Sequence[object]) -> psycopg.Cursor[Row]:
        query = _translate(sql)
        return self._patiently(lambda: self._cursor_for(sql).execute(query, _clean(values)))

    def all(self, sql: str, *values: object) -> list[Row]:
        return self._run(sql, values).fetchall()

    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        # The cursor ends with the snapshot.
        cursor = f"rows_{next(self._cursors)}"
        self._run(f"DECLARE {cursor} NO SCROLL CURSOR FOR {sql}", values)
        while rows := self._connection.execute(
            f"FETCH 500 FROM {cursor}", prepare=False
        ).fetchall():
            yield from rows
        self._connection.execute(f"CLOSE {cursor}")

    def execute(self, sql: str, *values: object) -> int:
        return self._run(sql, values).rowcount

    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None:
        if len(rows) == 1:  # psycopg would open a pipeline for it.
            self._run(sql, rows[0])
        elif rows:
            self._cursor_for(sql).executemany(_translate(sql), map(_clean, rows))

    def transaction(self, work: Callable[[], T]) -> T:
        self.transactions += 1

        def attempt() -> T:
            try:
                with self._block("BEGIN"):
                    result = work()
                    self._connection.execute("COMMIT")
                    return result
            except BaseException:
                self.rollbacks += 1
                raise

        return self._patiently(attempt)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self._patiently(lambda: self._connection.execute("SELECT 1"))
        try:
            with self._block("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"):
                self._connection.execute("SET LOCAL idle_in_transaction_session_timeout = 0")
                yield
        except psycopg.Error as error:
            raise self._failure(error) from None

    @contextmanager
    def _block(self, begin: str) -> Iterator[None]:
        self._connection.execute(begin)
        self._in_transaction = True
        try:
            yield
        finally:
            self._in_transaction = False
            with suppress(psycopg.Error):
                self._connection.rollback()

    def lock_site(self) -> None:
        self.all("SELECT pg_advisory_xact_lock(hashtext(?))", self._schema)

    def prepare_for_tables(self) -> None:
        self.lock_site()
        if not self.one("SELECT 1 FROM pg_namespace WHERE nspname = ?", self._schema):
            self.execute(f'CREATE SCHEMA "{self._schema}"')
        # A pooler in transaction mode loses the connection's own, and no table may land in public.
        self.execute(f'SET LOCAL search_path = "{self._schema}"')
        self.execute("SET LOCAL enable_seqscan = on")
        self.execute("SET LOCAL idle_in_transaction_session_timeout = 0")

    def analyze(self) -> None:
        self.execute(
            "ANALYZE (SKIP_LOCKED) urls, pages, documents, link_lists, listings, redirects"
        )

    def has_tables(self) -> bool:
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'meta'"
        return bool(self.one(sql, self._schema))

    def sites(self) -> list[str]:
        schemas = self.column(
            """SELECT schemaname FROM pg_tables
               WHERE tablename = 'meta' AND starts_with(schemaname, 'sitemapper_')
                 AND has_schema_privilege(schemaname, 'USAGE')"""
        )
        own = (schema for schema in schemas if re.fullmatch(r"\w+", schema))
        return [self.value(f'SELECT site FROM "{schema}".meta') for schema in own]

    def in_use(self) -> bool:
        return bool(self.one("SELECT 1 FROM workers WHERE alive_until > ? LIMIT 1", self.now()))

    def now(self) -> float:
        return float(self.value("SELECT CAST(EXTRACT(EPOCH FROM clock_timestamp()) AS float8)"))

    def close(self) -> None:
        self._connection.close()


def _parameters(url: str) -> dict[str, Any]:
    """Raises ValueError where a part of a password would be taken for a host or a port."""
    given = conninfo_to_dict(url)
    misread = "@" in f"{given.get('host')}{given.get('dbname')}"
    if misread or not re.fullmatch(r"[\d,]*", str(given.get("port", ""))):
        raise ValueError
    return {**_CONNECTION, **given}


def _schema_of(site: str) -> str:
    """Names have 63 bytes at most, so a hash tells apart those that the rest cannot."""
    name = re.sub(r"[^a-z0-9_]", "_", site.lower())[:40]
    suffix = "" if name == site else f"_{sha256(site.encode()).hexdigest()[:8]}"
    return f"sitemapper_{name}{suffix}"


@lru_cache(maxsize=512)
def _translate(sql: str) -> str:
    return sql.format_map(Postgres.dialect).replace("%", "%%").replace("?", "%s")


def _clean(values: Sequence[object]) -> list[object]:
    """PostgreSQL refuses NUL in text."""
    return [value.replace("\0", "\ufffd") if isinstance(value, str) else value for value in values]
