"""Every URL that a run has found, and among them its queue."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from sitemapper.store.database import RunTables
from sitemapper.store.rows import URL, Attempt, Stage, UrlRow

_BATCH = 2_000
# Key, URL and request never change, and assigning the key would write its index again.
_FIXED = 3
_ASSIGNMENTS = ", ".join(f"{name} = ?" for name in URL.names[_FIXED:])
_INSERT = f"INSERT INTO urls (run, {URL.listed}) VALUES (?, {URL.marks})"
_UPDATE = f"UPDATE urls SET {_ASSIGNMENTS} WHERE run = ? AND key = ?"
_DELETE = "DELETE FROM urls WHERE run = ? AND key = ?"
_ONE_URL = f"SELECT {URL.listed} FROM urls WHERE run = ? AND key = ?"
_SOME_URLS = f"SELECT {URL.listed} FROM urls WHERE run = ? AND key IN (...)"
# PostgreSQL's statistics say that a new run has no rows, so for `IN` it would read all of them.
_URLS_ONE_BY_ONE = f"""
    SELECT found.*
    FROM (SELECT CAST(? AS integer) AS run, unnest(CAST(ARRAY[...] AS bigint[])) AS key) wanted,
    LATERAL (SELECT {URL.listed} FROM urls
             WHERE run = wanted.run AND key = wanted.key LIMIT 1 {{lock}}) found"""
# A queued row with a cause is deferred: a fault of ours has put it off until the run is resumed.
_WAITING = "state = 'queued' AND cause IS NULL"
# It steps from host to host in the index, so the length of the queue costs nothing.
_QUEUED_HOSTS = f"""
    WITH RECURSIVE found (host) AS (
        SELECT (SELECT host FROM urls WHERE run = ? AND {_WAITING} ORDER BY host LIMIT 1)
        UNION ALL
        SELECT (SELECT host FROM urls WHERE run = ? AND {_WAITING} AND host > found.host
                ORDER BY host LIMIT 1)
        FROM found WHERE host IS NOT NULL
    )
    SELECT host FROM found WHERE host IS NOT NULL"""


class LastCheck(NamedTuple):
    """What an earlier run found at a URL."""

    run: int
    row: UrlRow
    end: UrlRow
    """The row of the URL at which its redirects ended."""

    @property
    def worked(self) -> bool:
        return 200 <= (self.end.status or 0) < 300 and not self.end.error


class Urls(RunTables):
    """A run's rows of the table `urls`, and what their requests came to."""

    def find(self, keys: Iterable[int], *, lock: bool = False) -> dict[int, UrlRow]:
        sql = _SOME_URLS
        if self._db.shared:
            sql = _URLS_ONE_BY_ONE.format(lock="FOR UPDATE" if lock else "")
        return {row[0]: UrlRow(*row) for row in self._db.among(sql, keys, self._run)}

    def get(self, key: int) -> UrlRow | None:
        row = self._db.one(_ONE_URL, self._run, key)
        return UrlRow(*row) if row else None

    def write(
        self, deleted: Iterable[int], new: Iterable[UrlRow], changed: Iterable[UrlRow]
    ) -> None:
        """Only engine/apply.py calls this."""
        run = self._run
        self._db.execute_many(_DELETE, [(run, key) for key in deleted])
        self._db.execute_many(_INSERT, [(run, *URL.values(row)) for row in new])
        self._db.execute_many(
            _UPDATE, [(*URL.values(row)[_FIXED:], run, row.key) for row in changed]
        )

    def last_check(self, key: int) -> LastCheck | None:
        """By the last earlier run in which the URL answered or failed."""
        found = self._db.one(
            f"""SELECT run, {URL.listed} FROM urls
                WHERE run IN (SELECT id FROM runs WHERE id < ?) AND key = ?
                  AND (state = 'done' OR (state = 'skipped' AND cause IS NOT NULL))
                ORDER BY run DESC LIMIT 1""",
            *(self._run, key),
        )
        if found is None:
            return None
        then = Urls(self._db, found[0])
        way = [UrlRow(*found[1:])]
        while way[-1].target and (further := then.get(way[-1].target)) and further not in way:
            way.append(further)
        return LastCheck(found[0], way[0], way[-1])

    def first_queued(self, host: str, count: int) -> list[UrlRow]:
        rows = self._db.all(
            f"""SELECT {URL.listed} FROM urls
                WHERE run = ? AND host = ? AND {_WAITING}
                ORDER BY stage, distance, due_at, id LIMIT ?""",
            *(self._run, host, count),
        )
        return [UrlRow(*row) for row in rows]

    def queued_hosts(self) -> list[str]:
        return self._db.column(_QUEUED_HOSTS, self._run, self._run)

    def has_open_host(self) -> bool:
        """Whether any host that is not stopped has a row queued."""
        stopped = "SELECT name FROM run_hosts WHERE run = ? AND stopped IS NOT NULL"
        sql = f"{_QUEUED_HOSTS} AND host NOT IN ({stopped}) LIMIT 1"
        return bool(self._all(sql))

    def undecided(self, host: str | None) -> Iterator[list[UrlRow]]:
        """In batches, the rows that other settings or a wider scope might place elsewhere."""
        undecided = "(state <> 'done' OR kind IN ('asset', 'external', 'probe'))"
        return self._batches(f"{undecided} AND host = COALESCE(?, host)", host)

    def skipped_as(self, reason: str, detail: str) -> Iterator[list[UrlRow]]:
        return self._batches("state = 'skipped' AND reason = ? AND detail = ?", reason, detail)

    def failure_examples(self) -> list[UrlRow]:
        """Returns one row for each kind, state and cause of failure that the run has."""
        rows = self._db.all(
            f"""SELECT {URL.listed} FROM urls WHERE id IN (
                    SELECT MIN(id) FROM urls WHERE run = ? AND cause IS NOT NULL
                    GROUP BY kind, state, cause)""",
            self._run,
        )
        return [UrlRow(*row) for row in rows]

    def pages_and_outside(self) -> Iterator[UrlRow]:
        sql = f"""SELECT {URL.listed} FROM urls
                  WHERE run = ? AND kind IN ('page', 'external') ORDER BY id"""
        return (UrlRow(*row) for row in self._db.stream(sql, self._run))

    def parsed(self) -> Iterator[UrlRow]:
        return chain.from_iterable(self._batches("document IS NOT NULL"))

    def copies_without_original(self) -> Iterator[UrlRow]:
        condition = """EXISTS (
            SELECT 1 FROM documents d JOIN urls o ON o.key = d.canonical_key
            WHERE d.id = urls.document AND o.run = urls.run AND o.document IS NULL)"""
        return chain.from_iterable(self._batches(condition))

    def _batches(self, condition: str, *values: object) -> Iterator[list[UrlRow]]:
        sql = f"""SELECT id, {URL.listed} FROM urls WHERE id > ? AND run = ? AND {condition}
                  ORDER BY id LIMIT ? {{lock}}"""
        for rows in self._db.paged(sql, self._run, *values, size=_BATCH):
            yield [UrlRow(*row[1:]) for row in rows]

    def cut_by_ceiling(self, host: str) -> int:
        return self._db.execute(
            """UPDATE urls SET state = 'skipped', reason = 'ceiling'
               WHERE run = ? AND host = ? AND state = 'queued' AND kind = 'page' AND counted = 0""",
            *(self._run, host),
        )

    def undo_ceiling(self) -> list[str]:
        """Returns the hosts that have work again."""
        return self._db.column(
            """UPDATE urls SET state = 'queued', reason = NULL
               WHERE run = ? AND state = 'skipped' AND reason = 'ceiling' RETURNING host""",
            self._run,
        )

    def mark_stopped(self) -> None:
        """The rows stay queued, for the run that resumes."""
        self._db.execute(
            """UPDATE urls SET reason = 'stopped_host'
               WHERE run = ? AND state = 'queued' AND step = 0 AND reason IS NULL
                 AND host IN (SELECT name FROM run_hosts WHERE run = ? AND stopped IS NOT NULL)""",
            *(self._run, self._run),
        )

    def quota_used(self, key: int) -> int:
        sql = "SELECT used FROM quotas WHERE run = ? AND key = ? {lock}"
        return int(self._db.value(sql, self._run, key) or 0)

    def use_quotas(self, amounts: Iterable[tuple[int, int]]) -> None:
        self._db.execute_many(
            """INSERT INTO quotas (run, key, used) VALUES (?, ?, ?)
               ON CONFLICT (run, key) DO UPDATE SET used = quotas.used + excluded.used""",
            [(self._run, *amount) for amount in amounts],
        )

    def add_attempts(self, attempts: Iterable[Attempt]) -> None:
        self._db.execute_many(
            """INSERT INTO attempts (run, host, url, at, retry, status, error, elapsed_ms, bytes)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [(self._run, *attempt) for attempt in attempts],
        )

    def add_listings(self, listings: Iterable[tuple[int, str, str, str | None, str]]) -> None:
        """Each is a key, its URL, the sitemap, the lastmod and the alternates as JSON."""
        self._db.execute_many(
            """INSERT INTO listings (run, key, url, sitemap, lastmod, alternates)
               VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            [(self._run, *listing) for listing in listings],
        )

    def add_clean_url(self, key: int) -> None:
        """Notes a URL that a built folder answers only because /about stands for about.html."""
        sql = "INSERT INTO clean_urls (run, key) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.transaction(lambda: self._db.execute(sql, self._run, key))

    def clean_urls(self) -> set[int]:
        return set(self._db.column("SELECT key FROM clean_urls WHERE run = ?", self._run))

    def lastmods(self, key: int) -> tuple[str | None, str | None]:
        """What the sitemaps say now, and what they said in the last run that had the page."""
        listed = "SELECT lastmod FROM listings WHERE key = ? AND run = "
        last_run = "(SELECT MAX(run) FROM pages WHERE final_key = ? AND run < ?)"
        return (
            self._db.value(f"{listed} ?", key, self._run),
            self._db.value(f"{listed} {last_run}", key, key, self._run),
        )

    def requeue_starts(self) -> None:
        """For a run in which no start URL led anywhere."""
        self._db.execute("DELETE FROM pages WHERE run = ? AND depth = 0", self._run)
        self._db.execute("DELETE FROM redirects WHERE run = ?", self._run)
        self._db.execute(
            "DELETE FROM urls WHERE run = ? AND stage = ? AND distance = 0",
            self._run,
            int(Stage.LINKED),
        )
