"""The links of documents.

A site's pages repeat most of their links, so each is a row of `shared_links`, and a document has a
list of ids. The view `links` joins the two for people's own queries.
"""

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from sitemapper.store.database import Database, RunTables, T, to_json

_COLUMNS = """target, url, fragment, text, element, nofollow, request, rule, in_content, times,
              action"""
_INSERT = f"INSERT INTO shared_links (id, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
# A link's id is made from the document that first had it, so workers need not agree on ids.
_IDS_A_DOCUMENT = 2**20
_MOST_REMEMBERED = 160_000
# Looking for a few ids in the text of a list is quicker than parsing the list.
_FEW_IDS = 12

LinkRow = tuple[int, str, str, str, str, int, str, int, int | None, int, str]
"""The fields of `StoredLink` as a plain tuple, since a crawl makes millions."""


class StoredLink(NamedTuple):
    """One of a document's distinct links. schema.sql explains the fields."""

    target: int
    url: str
    fragment: str
    text: str
    element: str
    nofollow: int
    request: str
    rule: int
    in_content: int | None
    times: int
    action: str


class Holder(NamedTuple):
    """A page or stylesheet that has links."""

    key: int
    url: str
    document: int
    is_page: bool
    canonical_key: int | None = None


class Links:
    """Writes and reads the links of single documents."""

    def __init__(self, db: Database) -> None:
        self._db = db
        # The ids of the links that this process has written, by their hashes. One that is
        # forgotten is only written again.
        self._ids: dict[int, int] = {}
        self._rollbacks = db.rollbacks

    def add(self, document: int, links: Sequence[LinkRow]) -> None:
        if self._rollbacks != self._db.rollbacks or len(self._ids) > _MOST_REMEMBERED:
            self._rollbacks = self._db.rollbacks
            self._ids.clear()
        ids = []
        new: list[tuple[object, ...]] = []
        for link in links:
            mark = hash(link)
            number = self._ids.get(mark)
            if number is None:
                number = self._ids[mark] = document * _IDS_A_DOCUMENT + len(new)
                new.append((number, *link))
            ids.append(number)
        self._db.execute_many(_INSERT, new)
        self._db.execute_many("INSERT INTO link_lists VALUES (?, ?)", [(document, to_json(ids))])

    def ids(self, document: int | None) -> list[int]:
        listed = self._db.value("SELECT links FROM link_lists WHERE document = ?", document)
        ids: list[int] = json.loads(listed or "[]")
        return ids

    def with_ids(self, ids: Sequence[int]) -> list[LinkRow]:
        sql = f"SELECT id, {_COLUMNS} FROM shared_links WHERE id IN (...)"
        found = {row[0]: row[1:] for row in self._db.among(sql, ids)}
        return [found[number] for number in ids]

    def of(self, document: int | None) -> list[LinkRow]:
        return self.with_ids(self.ids(document))

    def delete_unused(self) -> None:
        self._db.execute(
            """DELETE FROM link_lists WHERE document IN (
                   SELECT document FROM link_lists EXCEPT SELECT id FROM documents)"""
        )
        self._db.execute(
            """DELETE FROM shared_links WHERE id IN (
                   SELECT id FROM shared_links
                   EXCEPT SELECT CAST(j.value AS BIGINT) FROM link_lists list, {each_link})"""
        )
        self._ids.clear()


class RunLinks(RunTables):
    """Searches the links of one run, holder by holder in the order crawled. Use a snapshot.

    Each search reads all the site's links once, so ask for many keys at a time.
    """

    def distinct(self) -> Iterator[tuple[int, StoredLink]]:
        """Each link with its id, however many pages hold it. Other runs' are among them."""
        rows = self._db.stream(f"SELECT id, {_COLUMNS} FROM shared_links")
        return ((row[0], StoredLink._make(row[1:])) for row in rows)

    def key_of(self, url: str) -> int | None:
        row = self._db.one("SELECT target FROM shared_links WHERE url = ? LIMIT 1", url)
        return row[0] if row else None

    def pointing_at(self, keys: Collection[int]) -> Iterator[tuple[Holder, StoredLink]]:
        if len(keys) > _FEW_IDS:
            return self.matching(lambda link: link.target in keys)
        rows = self._db.among(
            f"SELECT id, {_COLUMNS} FROM shared_links WHERE target IN (...)", keys
        )
        return self._held({row[0]: StoredLink._make(row[1:]) for row in rows})

    def matching(
        self, is_wanted: Callable[[StoredLink], bool]
    ) -> Iterator[tuple[Holder, StoredLink]]:
        return self._held({number: link for number, link in self.distinct() if is_wanted(link)})

    def all(self) -> Iterator[tuple[Holder, list[LinkRow]]]:
        links = Links(self._db)
        for holder, ids in self._lists():
            yield holder, links.with_ids(ids)

    def targets(self, names: Mapping[int, str]) -> Iterator[tuple[Holder, list[str | None]]]:
        """For each of a holder's links, the name that its target's key has, if it has one."""
        return self.converted(lambda link: names.get(link.target))

    def converted(self, convert: Callable[[StoredLink], T]) -> Iterator[tuple[Holder, list[T]]]:
        """Each holder's links as `convert` gives them. A link that pages share is read once."""
        known: dict[int, T] = {}
        sql = f"SELECT id, {_COLUMNS} FROM shared_links WHERE id IN (...)"
        for holder, ids in self._lists():
            if len(known) > _MOST_REMEMBERED:
                known.clear()
            for row in self._db.among(sql, set(ids).difference(known)):
                known[row[0]] = convert(StoredLink(*row[1:]))
            yield holder, [known[number] for number in ids]

    def _held(self, wanted: dict[int, StoredLink]) -> Iterator[tuple[Holder, StoredLink]]:
        few = wanted if len(wanted) <= _FEW_IDS else ()
        in_css = any(link.element == "style" for link in wanted.values())
        lists = chain(
            self._of_pages(few) if wanted else (), self.of_stylesheets() if in_css else ()
        )
        for holder, ids in lists:
            for number in filter(wanted.__contains__, ids):
                yield holder, wanted[number]

    def _lists(self) -> Iterator[tuple[Holder, list[int]]]:
        return chain(self._of_pages(), self.of_stylesheets())

    def _of_pages(self, having: Collection[int] = ()) -> Iterator[tuple[Holder, list[int]]]:
        """With `having`, it passes over most lists that have none of those ids."""
        has_one = " OR ".join(["list.links LIKE ?"] * len(having)) or "1 = 1"
        sql = f"""SELECT p.final_key, p.final_url, p.document, list.links,
                         (SELECT canonical_key FROM documents WHERE id = p.document)
                  FROM pages p JOIN link_lists list ON list.document = p.document
                  WHERE p.run = ? AND ({has_one}) ORDER BY p.id"""
        rows = self._db.stream(sql, self._run, *(f"%{number}%" for number in having))
        for key, url, document, listed, canonical in rows:
            yield Holder(key, url, document, True, canonical), json.loads(listed)

    def of_stylesheets(self) -> Iterator[tuple[Holder, list[int]]]:
        sql = """SELECT u.key, u.url, u.document, list.links
                 FROM urls u JOIN link_lists list ON list.document = u.document
                 WHERE u.run = ? AND u.kind = 'asset' ORDER BY u.id"""
        for key, url, document, listed in self._db.stream(sql, self._run):
            yield Holder(key, url, document, is_page=False), json.loads(listed)
