"""What was read from pages: their documents and links. Runs share an unchanged document."""

from collections.abc import Sequence
from typing import NamedTuple

from sitemapper.store.database import Database
from sitemapper.store.rows import Columns


class DocumentRow(NamedTuple):
    """The defaults are those of a page that is not parsed."""

    title: str = ""
    canonical: str | None = None
    canonical_key: int | None = None
    content_hash: str | None = None
    links_found: int = 0
    raw_links: int = 0
    not_http: int = 0
    needs_rendering: int = 0
    fields: str = "{}"
    description: str = ""
    h1: str = "[]"
    h2: str = "[]"
    h3: str = "[]"
    extras: str = "{}"
    facts: str = "{}"
    reading: int = 0


LinkRow = tuple[int, str, str, str, str, int, str, int]
"""target, url, fragment, text, element, nofollow, request, rule. sqlite3 binds None slowly, so a
request that is the URL itself is empty."""


DOCUMENT = Columns(DocumentRow)


class Documents:
    """The documents of all runs."""

    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, document: DocumentRow, anchors: str, links: Sequence[LinkRow]) -> int:
        number: int = self._db.value(
            f"""INSERT INTO documents (anchors, {DOCUMENT.listed})
                VALUES (?, {DOCUMENT.marks}) RETURNING id""",
            *(anchors, *document),
        )
        firsts: dict[tuple[int, str, int], int] = {}
        self._db.execute_many(
            """INSERT INTO links (document, position, is_first, target, url, fragment, text,
                                  element, nofollow, request, rule)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                (
                    number,
                    n,
                    1 if firsts.setdefault((link[0], link[4], link[5]), n) == n else 0,
                    *link,
                )
                for n, link in enumerate(links)
            ],
        )
        return number

    def get(self, number: int | None) -> DocumentRow:
        sql = f"SELECT {DOCUMENT.listed} FROM documents WHERE id = ?"
        return DocumentRow(*(number and self._db.one(sql, number)) or ())

    def anchors(self, document: int) -> str:
        return str(self._db.value("SELECT anchors FROM documents WHERE id = ?", document))

    def links(self, document: int | None) -> list[LinkRow]:
        return self._db.all(
            """SELECT target, url, fragment, text, element, nofollow, request, rule
               FROM links WHERE document = ? ORDER BY position""",
            document,
        )

    def distinct_links(self, document: int) -> list[LinkRow]:
        """Without fragments and texts, which a crawl does not need to walk on."""
        return self._db.all(
            """SELECT target, url, '', '', element, nofollow, request, rule
               FROM links WHERE document = ? AND is_first = 1 ORDER BY position""",
            document,
        )
