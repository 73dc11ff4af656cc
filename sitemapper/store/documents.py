"""What was read from pages: their documents and links. Runs share an unchanged document."""

from collections.abc import Sequence
from typing import NamedTuple

from sitemapper.store.database import Database
from sitemapper.store.links import LinkRow as LinkRow
from sitemapper.store.links import Links
from sitemapper.store.rows import Columns


class DocumentRow(NamedTuple):
    """What was read from one page. The defaults are those of a page that is not parsed."""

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
    blocks: bytes | None = None


DOCUMENT = Columns(DocumentRow)
_SELECT = f"SELECT {DOCUMENT.listed} FROM documents WHERE id = ?"
_INSERT = f"""INSERT INTO documents (anchors, {DOCUMENT.listed})
              VALUES (?, {DOCUMENT.marks}) RETURNING id"""


class Documents:
    """The documents of all runs."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.links = Links(db)

    def add(self, document: DocumentRow, anchors: str, links: Sequence[LinkRow]) -> int:
        number: int = self._db.value(_INSERT, anchors, *document)
        self.links.add(number, links)
        return number

    def get(self, number: int | None) -> DocumentRow:
        if number is None:
            return DocumentRow()
        return DocumentRow(*self._db.one(_SELECT, number) or ())

    def anchors(self, document: int) -> str:
        """Returns the JSON list of the names that a link's fragment can lead to."""
        return str(self._db.value("SELECT anchors FROM documents WHERE id = ?", document))

    def delete_unused(self) -> None:
        unused = """SELECT id FROM documents
                    EXCEPT SELECT document FROM pages WHERE document IS NOT NULL
                    EXCEPT SELECT document FROM urls WHERE document IS NOT NULL"""
        self._db.execute(f"DELETE FROM documents WHERE id IN ({unused})")
        self.links.delete_unused()
