"""How far a run's records, and the items of a user's callbacks, have come towards the feeds."""

from collections.abc import Iterator
from typing import NamedTuple

from sitemapper.store.database import Database, RunTables
from sitemapper.store.rows import Delivery

_BATCH = 200


def exported_in_order(db: Database, run: int) -> int:
    """Counts the exported records up to the first one that is still to be delivered."""
    sql = "SELECT MIN(id) FROM pages WHERE run = ? AND delivery = ?"
    first_pending = db.value(sql, run, int(Delivery.PENDING)) or 2**62
    sql = "SELECT COUNT(*) FROM pages WHERE run = ? AND delivery = ? AND id < ?"
    return int(db.value(sql, run, int(Delivery.EXPORTED), first_pending))


class OpenCallback(NamedTuple):
    """A page whose callback has items or requests that are not yet dealt with."""

    key: int
    url: str
    rule: int
    depth: int
    writer: str


class CallbackItems(RunTables):
    """What the callbacks of a run have yielded, and the pages that they have not finished."""

    def open(self, callback: OpenCallback) -> None:
        self._db.execute(
            """INSERT INTO open_callbacks (run, key, url, rule, depth, writer)
               VALUES (?, ?, ?, ?, ?, ?)
               ON CONFLICT (run, key) DO UPDATE SET writer = excluded.writer""",
            *(self._run, *callback),
        )

    def close(self, key: int) -> None:
        self._db.execute("DELETE FROM open_callbacks WHERE run = ? AND key = ?", self._run, key)

    def left_open(self) -> list[OpenCallback]:
        """Only those of stored pages. Any other page is still queued, and gets its turn."""
        rows = self._db.all(
            """SELECT c.key, c.url, c.rule, c.depth, c.writer FROM open_callbacks c
               JOIN pages p ON p.run = c.run AND p.key = c.key WHERE c.run = ? ORDER BY p.id""",
            self._run,
        )
        return [OpenCallback(*row) for row in rows]

    def has(self, key: int) -> bool:
        sql = "SELECT 1 FROM callback_items WHERE run = ? AND key = ?"
        return bool(self._db.one(sql, self._run, key))

    def add(self, key: int, writer: str, item: str | None) -> None:
        """`item` is None for one that a pipeline has dropped."""
        self._db.execute(
            """INSERT INTO callback_items (run, key, writer, item) VALUES (?, ?, ?, ?)
               ON CONFLICT DO NOTHING""",
            *(self._run, key, writer, item),
        )

    def last_id(self) -> int:
        return self._db.value("SELECT MAX(id) FROM callback_items WHERE run = ?", self._run) or 0

    def exported(self, writer: str | None) -> Iterator[tuple[int, str, str]]:
        """The id, JSON and writer of each item that reached one writer's feeds, or anyone's."""
        sql = """SELECT id, item, writer FROM callback_items
                 WHERE id > ? AND run = ? AND item IS NOT NULL ORDER BY id LIMIT ?"""
        for rows in self._db.paged(sql, self._run, size=_BATCH):
            yield from (row for row in rows if writer in (None, row[2]))
