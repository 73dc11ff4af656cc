"""What became of a run's pages since they were last read: the tables `diffs` and `doubts`."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from sitemapper.store.database import RunTables, batches
from sitemapper.store.rows import Columns


class DiffKind(StrEnum):
    """What became of a page. One that is as it was has no row."""

    ADDED = "added"
    ADDED_ECHO = "added_echo"
    """One more page of a numbered list, or of an archive by date."""
    CHANGED = "changed"
    ECHO = "echo"
    """It differs only in what it shows of other pages."""
    ORDER = "order"
    """It differs only in the order of a list."""
    MOVED = "moved"
    GONE = "gone"
    UNLINKED = "unlinked"
    STILL_UNLINKED = "still_unlinked"
    """An earlier diff has said so. Its last copy is kept for when it is linked again."""
    FAILING = "failing"
    """It was read the last time, and fails now."""
    NOT_OBSERVED = "not_observed"
    TEMPLATE = "template"
    """It differs only in what it shares with other pages."""
    FIRST_SEEN = "first_seen"
    """The earlier run could not see it, so it may or may not be new."""
    WAITING = "waiting"
    """There is nothing to say until a later run reads it."""


NEW_OR_CHANGED = (
    *(DiffKind.ADDED, DiffKind.ADDED_ECHO, DiffKind.MOVED),
    *(DiffKind.CHANGED, DiffKind.ECHO, DiffKind.ORDER),
)


class DiffRow(NamedTuple):
    """What became of one page. schema.sql explains the columns."""

    key: int
    url: str
    kind: str
    entry: str = "{}"
    read_in: int | None = None
    carried: int = 0


class Doubt(NamedTuple):
    """Why a run has not seen a host as it is."""

    host: str
    why: str
    """A sentence for the user, with the cure."""
    is_misleading: bool
    """Even the pages that were read are not to be believed, as on a day of maintenance."""


_ROW = Columns(DiffRow)


class Diffs(RunTables):
    """A run's stored diff. It counts only if the run has `compared_with`."""

    def save(
        self, compared_with: int, rows: Iterable[DiffRow], doubts: Iterable[Doubt] = ()
    ) -> None:
        """Call it inside a transaction."""
        self._db.execute("DELETE FROM diffs WHERE run = ?", self._run)
        insert = f"INSERT INTO diffs (run, {_ROW.listed}) VALUES (?, {_ROW.marks})"
        for batch in batches((self._run, *row) for row in rows):
            self._db.execute_many(insert, batch)
        self._db.execute("DELETE FROM doubts WHERE run = ?", self._run)
        self._db.execute_many(
            "INSERT INTO doubts (run, host, why, is_misleading) VALUES (?, ?, ?, ?)",
            [(self._run, host, why, int(is_misleading)) for host, why, is_misleading in doubts],
        )
        sql = "UPDATE runs SET compared_with = ? WHERE id = ?"
        self._db.execute(sql, compared_with, self._run)

    def all(self) -> Iterable[DiffRow]:
        sql = f"SELECT {_ROW.listed} FROM diffs WHERE run = ?"
        return (DiffRow(*row) for row in self._db.stream(sql, self._run))

    def of(self, key: int) -> DiffRow | None:
        sql = f"SELECT {_ROW.listed} FROM diffs WHERE run = ? AND key = ?"
        row = self._db.one(sql, self._run, key)
        return DiffRow(*row) if row else None

    def doubts(self) -> list[Doubt]:
        sql = "SELECT host, why, is_misleading FROM doubts WHERE run = ? ORDER BY host"
        return [Doubt(host, why, bool(flag)) for host, why, flag in self._db.all(sql, self._run)]

    def counts(self) -> Counter[str]:
        sql = "SELECT kind, COUNT(*) FROM diffs WHERE run = ? GROUP BY kind"
        return Counter(dict(self._db.all(sql, self._run)))
