"""Copying what a store has of a few URLs into an empty one, on which the checks run quickly."""

import json
from collections.abc import Collection, Iterable

from sitemapper.store.database import Database, Row
from sitemapper.store.rows import Stage

_SMALL_TABLES = ("meta", "runs", "run_hosts", "robots", "doubts")
_KEYED_TABLES = ("urls", "redirects", "listings", "diffs")


class Excerpt:
    """Fills `copy`, inside its transaction, from a snapshot of `store`, up to the run `run`."""

    def __init__(self, store: Database, copy: Database, run: int) -> None:
        self._store = store
        self._copy = copy
        self._run = run
        self._runs = store.column("SELECT id FROM runs WHERE id <= ?", run)
        self._keys: set[int] = set()
        for table in _SMALL_TABLES:
            self._insert(table, store.all(self._select(table)))

    def add_urls(self, keys: Iterable[int]) -> None:
        """With all that their redirects and canonicals lead to."""
        while new := set(keys) - self._keys:
            self._keys |= new
            for run in self._runs:
                for table in _KEYED_TABLES:
                    self._take(table, "run = ? AND key IN (...)", new, run)
            self._take("pages", "run <= ? AND key IN (...)", new, self._run)
            self._take("pages", "run <= ? AND final_key IN (...)", new, self._run)
            self._add_documents()
            keys = self._copy.column(
                """SELECT target FROM urls WHERE target IS NOT NULL
                   UNION SELECT target FROM redirects
                   UNION SELECT canonical_key FROM documents WHERE canonical_key IS NOT NULL"""
            )

    def add_sitemaps(self, *, with_unread_pages: bool) -> None:
        """Adds what shows that the run has sitemaps, and which pages may hide an orphan's link."""
        unread = f"stage < {Stage.UNLINKED} AND (COALESCE(status, 0) <> 200 OR error IS NOT NULL)"
        wanted = f"kind = 'sitemap' OR ({unread if with_unread_pages else '1 = 0'})"
        checked = self._store.column("SELECT run FROM checked_runs WHERE run < ?", self._run)
        for run in set(self._runs).difference(checked):
            if entry := self._store.all(f"{self._select('listings')} WHERE run = ? LIMIT 1", run):
                self._insert("listings", entry)
                sql = f"{self._select('urls')} WHERE run = ? AND ({wanted})"
                self._insert("urls", self._store.all(sql, run))

    def add_earlier_findings(self) -> None:
        """They give the new ones their ages."""
        stamps = self._store.all(f"{self._select('checked_runs')} WHERE run < ?", self._run)
        self._insert("checked_runs", stamps)
        for run, *_ in stamps:
            self._take("findings", "run = ? AND key IN (...)", self._keys, run)
            keyless = f"{self._select('findings')} WHERE run = ? AND key IS NULL"
            self._insert("findings", self._store.all(keyless, run))

    def _add_documents(self) -> None:
        new = self._copy.column(
            """SELECT document FROM pages WHERE document IS NOT NULL
               UNION SELECT document FROM urls WHERE document IS NOT NULL
               EXCEPT SELECT id FROM documents"""
        )
        self._take("documents", "id IN (...)", new)
        lists = self._take("link_lists", "document IN (...)", new)
        ids = {number for _, listed in lists for number in json.loads(listed)}
        self._take("shared_links", "id IN (...)", ids)

    def _take(self, table: str, where: str, keys: Collection[int], *values: object) -> list[Row]:
        rows = list(self._store.among(f"{self._select(table)} WHERE {where}", keys, *values))
        self._insert(table, rows)
        return rows

    def _select(self, table: str) -> str:
        columns = self._copy.column("SELECT name FROM pragma_table_info(?)", table)
        return f"SELECT {', '.join(columns)} FROM {table}"

    def _insert(self, table: str, rows: list[Row]) -> None:
        if rows:
            marks = ", ".join("?" * len(rows[0]))
            self._copy.execute_many(f"INSERT OR IGNORE INTO {table} VALUES ({marks})", rows)
