"""Pages, their documents and links, and the records made of them."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import starmap
from typing import Any

from sitemapper.items import Record
from sitemapper.store.database import Row, RunTables
from sitemapper.store.documents import DOCUMENT, DocumentRow
from sitemapper.store.links import Links
from sitemapper.store.records import build_record
from sitemapper.store.rows import PAGE, Delivery, PageRow
from sitemapper.web.urls import host_of, origin_of, split_url
from sitemapper.web.usage import CONTENT_SIGNAL, robots_signals

_BATCH = 200
_PAGE_WIDTH = len(PAGE.names)
_WHOLE_PAGES = f"""SELECT p.id, p.delivery, p.output, {PAGE.of("p")}, {DOCUMENT.of("d")}
                   FROM pages p LEFT JOIN documents d ON d.id = p.document"""


class Pages(RunTables):
    """A run's rows of the table `pages`."""

    def add(self, page: PageRow) -> None:
        self._db.execute(
            f"INSERT INTO pages ({PAGE.listed}) VALUES ({PAGE.marks})", *PAGE.values(page)
        )

    def last_copy(self, final_key: int) -> PageRow | None:
        """What an earlier run last fetched from this URL."""
        return self._latest("final_key = ? AND run < ? AND state = 'fetched'", final_key)

    def of_link(self, key: int) -> PageRow | None:
        """This run's record for a link to the URL."""
        return self._latest("key = ? AND run = ?", key)

    def last_record(self, key: int, *, or_failed: bool) -> PageRow | None:
        """The last record that an earlier run made for a link to this URL."""
        condition = "" if or_failed else "AND state <> 'failed'"
        return self._latest(f"key = ? AND run < ? {condition}", key)

    def _latest(self, condition: str, key: int) -> PageRow | None:
        """The condition has a `?` for the key, and one for this run."""
        sql = f"SELECT {PAGE.listed} FROM pages WHERE {condition} ORDER BY run DESC LIMIT 1"
        row = self._db.one(sql, key, self._run)
        return PageRow(*row) if row else None

    def next_to(self, url: str, since: int, each_way: int) -> list[PageRow]:
        """The host's HTML pages, read since that run, that sort just after and before the URL."""
        found: dict[str, PageRow] = {}
        for side, order in ((">", "ASC"), ("<", "DESC")):
            rows = self._db.all(
                f"""SELECT {PAGE.listed} FROM pages WHERE id IN (
                        SELECT MAX(id) FROM pages
                        WHERE run >= ? AND host = ? AND url {side} ? AND url = final_url
                          AND status = 200 AND document IS NOT NULL
                        GROUP BY url ORDER BY url {order} LIMIT ?)""",
                *(since, host_of(url), url, each_way),
            )
            found |= {page.url: page for page in starmap(PageRow, rows)}
        return list(found.values())

    def statuses_since(self, key: int, run: int) -> list[int | None]:
        """What the URL answered in the runs between that one and this."""
        if run >= self._run - 1:
            return []
        return self._db.column(
            """SELECT status FROM urls
               WHERE run IN (SELECT id FROM runs WHERE id > ? AND id < ?)
                 AND key = ? AND state = 'done'""",
            *(run, self._run, key),
        )

    def rows(self) -> Iterator[PageRow]:
        """In the order made. Use a snapshot."""
        sql = f"SELECT {PAGE.listed} FROM pages WHERE run = ? ORDER BY id"
        return (PageRow(*row) for row in self._db.stream(sql, self._run))

    def whole(
        self, delivery: Delivery | None = None, writer: str | None = None
    ) -> Iterator[tuple[PageRow, DocumentRow, str | None]]:
        """Page, document and pipeline output, in the order made. No cursor stays open."""
        last = self._db.value("SELECT MAX(id) FROM pages WHERE run = ?", self._run) or 0
        wanted = {"p.delivery": delivery, "p.writer": writer}
        wanted = {column: value for column, value in wanted.items() if value is not None}
        conditions = "".join(f" AND {column} = ?" for column in wanted)
        sql = f"""{_WHOLE_PAGES} WHERE p.id > ? AND p.id <= ? AND p.run = ?{conditions}
                  ORDER BY p.id LIMIT ?"""
        for rows in self._db.paged(sql, last, self._run, *wanted.values(), size=_BATCH):
            yield from map(_split, rows)

    def record(self, page: PageRow, document: DocumentRow, extras: Sequence[str]) -> Record:
        needs_links = "links" in extras or "images" in extras
        links = Links(self._db).of(page.document) if needs_links else ()
        return self.with_signals(build_record(page, document, extras, links))

    def with_signals(self, record: Record) -> Record:
        """Adds the content signals of this run's robots.txt, which a page's own outrank."""
        if "metadata" not in record:
            return record
        url = record["final_url"]
        sql = "SELECT body FROM robots WHERE run = ? AND origin = ?"
        body = bytes(self._db.value(sql, self._run, origin_of(url)) or b"")
        signals = robots_signals(body, self._robots_token, split_url(url).path)
        if signals:
            usage = record["metadata"]["usage"]
            usage[CONTENT_SIGNAL] = signals | usage.get(CONTENT_SIGNAL, {})
        return record

    @cached_property
    def _robots_token(self) -> str:
        settings = self._db.value("SELECT settings FROM runs WHERE id = ?", self._run)
        return str(json.loads(settings).get("ROBOTSTXT_USER_AGENT"))

    def records(self, extras: Sequence[str]) -> Iterator[Record]:
        return (self.record(page, document, extras) for page, document, _ in self.whole())

    def exported(self, extras: Sequence[str], writer: str | None) -> Iterator[Any]:
        """The items that reached the feeds, as they did."""
        for page, document, output in self.whole(Delivery.EXPORTED, writer):
            yield json.loads(output) if output else self.record(page, document, extras)

    def mark_delivered(self, marks: Iterable[tuple[Delivery, str | None, int]]) -> None:
        """Each is the delivery, the pipelines' output and the page's key."""
        self._db.execute_many(
            "UPDATE pages SET delivery = ?, output = ? WHERE key = ? AND run = ?",
            [(int(delivery), output, key, self._run) for delivery, output, key in marks],
        )

    def pending_writers(self) -> list[str]:
        sql = "SELECT DISTINCT writer FROM pages WHERE run = ? AND delivery = 0"
        return self._db.column(sql, self._run)

    def take_pending(self, writer: str, into: str) -> None:
        sql = "UPDATE pages SET writer = ? WHERE run = ? AND delivery = 0 AND writer = ?"
        self._db.execute(sql, into, self._run, writer)


def _split(row: Row) -> tuple[PageRow, DocumentRow, str | None]:
    page = PageRow(*row[3 : 3 + _PAGE_WIDTH])
    return page, DocumentRow(*row[3 + _PAGE_WIDTH :] if page.document else ()), row[2]
