"""What runs read at a URL, in the form in which two readings are compared."""

import builtins
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.store.database import Row, Tables
from sitemapper.store.documents import DocumentRow
from sitemapper.store.rows import PageRow, Stage
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.urls import split_url

_MOST_BYTES_OF_AN_EMPTY_PAGE = 1000
_SELECT = """SELECT p.run, p.final_key, p.final_url, p.status, p.noindex, p.content_type, p.bytes,
                    p.file, p.etag, p.last_modified, p.length, p.document,
                    COALESCE(d.canonical, p.canonical), d.canonical_key, COALESCE(d.title, ''),
                    COALESCE(d.description, ''), d.content_hash, COALESCE(d.raw_links, 0),
                    COALESCE(d.needs_rendering, 0), COALESCE(d.fields, '{{}}'),
                    COALESCE(d.facts, '{{}}'), COALESCE(d.h1, '[]'), d.blocks, p.digest
             FROM pages p LEFT JOIN documents d ON d.id = p.document
             WHERE p.state = 'fetched'"""
_PARSED = """FROM pages p JOIN documents d ON d.id = p.document
             WHERE p.run = ? AND p.state = 'fetched'"""


class Content(NamedTuple):
    """What one run fetched from one URL."""

    run: int
    key: int
    url: str
    status: int | None
    noindex: int
    content_type: str | None
    bytes: int
    file: str | None
    etag: str | None
    last_modified: str | None
    length: int | None
    document: int | None
    canonical: str | None
    canonical_key: int | None
    title: str
    description: str
    content_hash: str | None
    raw_links: int
    needs_rendering: int
    fields: str
    facts: str
    h1: str
    blocks: builtins.bytes | None
    digest: str | None

    @classmethod
    def of(cls, page: PageRow, document: DocumentRow) -> Self:
        own = {
            "key": page.final_key,
            "url": page.final_url,
            "canonical": document.canonical or page.canonical,
        }
        of_page = {name: getattr(page, name) for name in cls._fields if hasattr(page, name)}
        values = document._asdict() | of_page | own
        return cls._make(values[name] for name in cls._fields)

    @property
    def is_empty(self) -> bool:
        """Whether it answered 200 with nothing to show, as a script that has crashed does."""
        if self.status != 200 or self.bytes >= _MOST_BYTES_OF_AN_EMPTY_PAGE:
            return False
        if self.document is None:
            return not (self.content_type or self.bytes or self.length)
        has_something = self.title or self.raw_links or self.needs_rendering
        return self.content_hash == EMPTY_TEXT_HASH and not has_something

    @property
    def is_a_copy(self) -> bool:
        """Whether it names another page as canonical. Its twin on a staging host is no other."""
        return bool(self.canonical) and _target(self.canonical or "") != _target(self.url)

    @property
    def is_unread(self) -> bool:
        """Whether the answer says nothing of the page itself."""
        return self.status in BLOCKING_STATUSES or self.is_empty


def _target(url: str) -> str:
    return split_url(url).target


class Contents(Tables):
    """The queries that compare runs."""

    def of(self, run: int, keys: Iterable[int]) -> dict[int, Content]:
        rows = self._db.among(f"{_SELECT} AND p.run = ? AND p.final_key IN (...)", keys, run)
        return {row[1]: Content(*row) for row in rows}

    def last_before(self, run: int, key: int) -> Content | None:
        sql = f"{_SELECT} AND p.final_key = ? AND p.run < ? ORDER BY p.run DESC LIMIT 1"
        row = self._db.one(sql, key, run)
        return Content(*row) if row else None

    def working(self, run: int) -> list[Content]:
        sql = f"{_SELECT} AND p.run = ? AND p.status BETWEEN 200 AND 299 ORDER BY p.id"
        return [Content(*row) for row in self._db.all(sql, run)]

    def empty_keys(self, run: int) -> set[int]:
        sql = f"{_SELECT} AND p.run = ? AND p.bytes < {_MOST_BYTES_OF_AN_EMPTY_PAGE}"
        contents = (Content(*row) for row in self._db.stream(sql, run))
        return {content.key for content in contents if content.is_empty}

    def saying_closed(self, run: int) -> list[int]:
        """The keys of the pages whose words are those of a maintenance page."""
        sql = f"SELECT p.final_key {_PARSED} AND d.facts LIKE ?"
        return self._db.column(sql, run, '%"says_closed":true%')

    def repeated(self, run: int, column: str, times: int) -> list[Row]:
        """Host, value and count, for each value that so many of a host's documents have."""
        sql = f"SELECT p.host, d.{column}, COUNT(*) {_PARSED} GROUP BY 1, 2 HAVING COUNT(*) >= ?"
        return self._db.all(sql, run, times)

    def keys_with(self, run: int, host: str, column: str, value: str) -> list[int]:
        sql = f"SELECT p.final_key {_PARSED} AND p.host = ? AND d.{column} = ? ORDER BY p.id"
        return self._db.column(sql, run, host, value)

    def keys_on(self, run: int, host: str) -> list[int]:
        return self._db.column(f"SELECT p.final_key {_PARSED} AND p.host = ?", run, host)

    def compared_by_host(self, run: int) -> Counter[str]:
        """Counts the parsed pages that the run asked for, less views, which are not compared."""
        sql = f"""SELECT p.host, COUNT(*) {_PARSED}
                    AND p.fetched_at >= (SELECT started_at FROM runs WHERE id = p.run) - 1
                    AND (p.noindex = 0 OR COALESCE(d.canonical_key, p.final_key) = p.final_key)
                  GROUP BY 1"""
        return Counter(dict(self._db.all(sql, run)))

    def blocks_on(self, run: int, host: str, most: int | None = None) -> Iterator[bytes]:
        """The blocks of a host's pages, or of some of them from all over the site."""
        keys = sorted(self.keys_on(run, host))[:most]
        sql = f"SELECT d.blocks {_PARSED} AND p.final_key IN (...)"
        return (blocks for (blocks,) in self._db.among(sql, keys, run) if blocks)

    def all_facts(self, run: int) -> Iterator[str]:
        return (facts for (facts,) in self._db.stream(f"SELECT d.facts {_PARSED}", run))

    def start_facts(self, run: int) -> str:
        sql = f"SELECT d.facts {_PARSED} ORDER BY COALESCE(p.depth, 9), p.id LIMIT 1"
        return str(self._db.value(sql, run) or "{}")

    def hosts_with_prices(self, run: int) -> set[str]:
        sql = f"SELECT DISTINCT p.host {_PARSED} AND d.facts LIKE ?"
        return set(self._db.column(sql, run, '%"price":%'))

    def differing_keys(self, old: int, new: int) -> list[int]:
        """The URLs that both runs fetched, less those that are plainly the same."""
        return self._db.column(
            """SELECT n.final_key FROM pages n
               JOIN pages o ON o.final_key = n.final_key AND o.run = ? AND o.state = 'fetched'
               WHERE n.run = ? AND n.state = 'fetched' AND n.status < 300
                 AND (n.document IS NULL OR o.document IS NULL OR n.document <> o.document
                      OR n.noindex <> o.noindex OR n.file <> o.file)""",
            *(old, new),
        )

    def irregular_keys(self, run: int, other: int) -> list[int]:
        """The pages of `run`, less those that both runs reached and read in the same way."""
        return self._db.column(
            f"""SELECT u.key FROM urls u LEFT JOIN urls o ON o.run = ? AND o.key = u.key
                WHERE u.run = ? AND u.kind = 'page'
                  AND (u.state = 'done' OR (u.state = 'queued' AND o.key IS NULL))
                  AND CASE WHEN o.kind = 'page' AND o.state = 'done' AND o.status = u.status
                            AND u.status NOT IN {BLOCKING_STATUSES}
                            AND COALESCE(u.error, o.error) IS NULL
                            AND COALESCE(u.target, o.target) IS NULL
                            AND (u.stage < {Stage.UNLINKED}) = (o.stage < {Stage.UNLINKED})
                           THEN 0 ELSE 1 END = 1""",
            *(other, run),
        )
