"""What became of a run's pages since they were last read: the table `verdicts`."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from sitemapper.store.database import Database
from sitemapper.store.rows import Columns

_BATCH = 2_000


class Verdict(StrEnum):
    """What became of a page. One that is as it was has no verdict."""

    ADDED = "added"
    CHANGED = "changed"
    GONE = "gone"
    UNLINKED = "unlinked"
    STILL_UNLINKED = "still_unlinked"
    """An earlier diff has said so. Its last copy is kept for when it is linked again."""
    FAILING = "failing"
    """It was read the last time, and fails now."""
    NOT_OBSERVED = "not_observed"
    TEMPLATE = "template"
    """It differs only outside its main content."""
    FIRST_SEEN = "first_seen"
    """The earlier run could not see it, so it may or may not be new."""
    WAITING = "waiting"
    """There is nothing to say until a later run reads it."""


class VerdictRow(NamedTuple):
    """The verdict on one page. schema.sql explains the columns."""

    key: int
    url: str
    verdict: str
    entry: str = "{}"
    read_in: int | None = None
    carried: int = 0


_VERDICT = Columns(VerdictRow)


class Verdicts:
    """A run's stored verdicts. They count only if the run has `compared_with`."""

    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def save(self, compared_with: int, verdicts: Iterable[VerdictRow]) -> None:
        """Call it inside a transaction."""
        self._db.execute("DELETE FROM verdicts WHERE run = ?", self._run)
        insert = f"INSERT INTO verdicts (run, {_VERDICT.listed}) VALUES (?, {_VERDICT.marks})"
        rows = ((self._run, *verdict) for verdict in verdicts)
        while batch := list(islice(rows, _BATCH)):
            self._db.execute_many(insert, batch)
        sql = "UPDATE runs SET compared_with = ? WHERE id = ?"
        self._db.execute(sql, compared_with, self._run)

    def all(self) -> Iterable[VerdictRow]:
        sql = f"SELECT {_VERDICT.listed} FROM verdicts WHERE run = ?"
        return (VerdictRow(*row) for row in self._db.stream(sql, self._run))

    def counts(self) -> Counter[str]:
        sql = "SELECT verdict, COUNT(*) FROM verdicts WHERE run = ? GROUP BY verdict"
        return Counter(dict(self._db.all(sql, self._run)))
