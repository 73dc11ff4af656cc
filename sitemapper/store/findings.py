"""A run's findings and their sources, as rows.

Twenty dead links in the menu of a million pages are not twenty million rows. Pages that hold the
same faulty links share a *page set*, and a *mention* ties a finding to a whole set.
"""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import partial
from hashlib import blake2b
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple, Self

from sitemapper.store.database import Database, Row, RunTables, batches, to_json

TABLES = ("findings", "mentions", "page_sets", "checked_runs")

_BATCH = 500


class Severity(StrEnum):
    """How much a finding costs a site, worst first."""

    ERROR = "error"
    WARNING = "warning"
    ADVICE = "advice"


class Standing(StrEnum):
    """What a run knows of a finding."""

    FOUND = "found"
    UNCHECKED = "unchecked"
    """An earlier run found it, and this one did not look. It keeps its age."""
    FIXED = "fixed"


class Address(NamedTuple):
    """A page, a stylesheet or a sitemap, with its key if that is known."""

    url: str
    key: int | None = None


@dataclass(frozen=True, eq=False)
class PageSet:
    """Pages that are read only when they are needed, since they may be a whole site's."""

    size: int
    read: Callable[[], Iterable[Address]]

    @classmethod
    def of(cls, addresses: Sequence[Address]) -> Self:
        return cls(len(addresses), lambda: addresses)

    def __iter__(self) -> Iterator[Address]:
        return iter(self.read())

    def without(self, is_unwanted: Callable[[str], bool]) -> "PageSet":
        def read() -> Iterator[Address]:
            return (page for page in self if not is_unwanted(page.url))

        return PageSet(sum(1 for _ in read()), read)


class Source(NamedTuple):
    """A page, stylesheet or sitemap that holds a link. With no element, it is a duplicate."""

    url: str
    text: str = ""
    element: str = ""
    in_content: bool | None = None
    """Whether the link lies in the page's main content, if that is known."""
    times: int = 1
    in_template: bool = False


class Mention(NamedTuple):
    """The sources of a finding that differ only in their page."""

    pages: PageSet
    text: str = ""
    element: str = ""
    in_content: bool | None = None
    times: int = 1
    in_template: bool = False

    @classmethod
    def of(cls, source: Source) -> Self:
        return cls(PageSet.of([Address(source.url)]), *source[1:])


@dataclass(frozen=True)
class Sources:
    """The sources of a finding, one by one."""

    mentions: Sequence[Mention]

    def __len__(self) -> int:
        return sum(mention.pages.size for mention in self.mentions)

    def __iter__(self) -> Iterator[Source]:
        return (Source(page.url, *each[1:]) for each in self.mentions for page in each.pages)


@dataclass(slots=True)
class Finding:
    """A fault in a link, whose target is `url`, or in the page at `url`."""

    kind: str
    url: str
    status: int | None
    detail: str
    severity: str = Severity.ERROR
    key: int | None = None
    cause: str = ""
    """What it shares with the findings that the same edit mends, if its check knows."""
    criteria: str = ""
    """The limits that it was judged by. If they change, it is gone without being fixed."""
    by_audit: bool = False
    first_seen_run: int = 0
    runs_in_a_row: int = 1
    all_sources: int = 0
    """Their number when it was found. Later runs keep only the first few."""
    mentions: Sequence[Mention] = field(default=())

    @property
    def id(self) -> int:
        """What it is known by from run to run."""
        name = f"{self.kind} {self.url}".encode(errors="replace")
        return int.from_bytes(blake2b(name, digest_size=8).digest()) >> 1

    @property
    def sources(self) -> Sources:
        return Sources(self.mentions)

    @property
    def pages(self) -> int:
        """The number of pages that hold it."""
        return count_pages(self.mentions)


def count_pages(mentions: Iterable[Mention], others: Iterable[Address] = ()) -> int:
    """Counts the distinct pages of these mentions, and the `others`."""
    seen = {hash(page.url) for page in others}
    large: set[PageSet] = set()
    for mention in mentions:
        if mention.pages.size > _BATCH:
            large.add(mention.pages)
        else:
            seen.update(hash(page.url) for page in mention.pages)
    if len(large) == 1 and not seen:
        return large.pop().size
    seen.update(hash(page.url) for pages in large for page in pages)
    return len(seen)


class Stamp(NamedTuple):
    """Says that a run's findings are all written, and what they were made from."""

    active_at: float
    """The run's own, which moves on if it is resumed."""
    checks: str
    not_checked: dict[str, str]
    """The kinds that the run could not be checked for, each with the reason."""


_FIELDS = list(Finding.__dataclass_fields__)[:-1]
_SELECT = f"""SELECT f.id, {", ".join(f"f.{name}" for name in _FIELDS)},
                     m.page_set, m.pages, m.text, m.element, m.in_content, m.times
              FROM findings f LEFT JOIN mentions m ON m.run = f.run AND m.finding = f.id
              WHERE f.run = ?"""
_ORDER = "ORDER BY f.position, m.position"


class Findings(RunTables):
    """Reads the findings of one run, worst kind first and then by their number of sources."""

    def __init__(self, db: Database, run: int) -> None:
        super().__init__(db, run)
        self._large_sets: dict[int, PageSet] = {}

    def stamp(self) -> Stamp | None:
        sql = "SELECT active_at, checks, not_checked FROM checked_runs WHERE run = ?"
        row = self._db.one(sql, self._run)
        return Stamp(row[0], row[1], json.loads(row[2])) if row else None

    def of_standing(self, standing: Standing, kind: str | None = None) -> Iterator[Finding]:
        sql = f"{_SELECT} AND f.standing = ? AND f.kind {'=' if kind else '<>'} ? {_ORDER}"
        return self._assemble(self._db.stream(sql, self._run, str(standing), kind or ""))

    def with_ids(self, ids: Iterable[int]) -> Iterator[Finding]:
        sql = f"{_SELECT} AND f.id IN (...) {_ORDER}"
        return self._assemble(self._db.among(sql, ids, self._run))

    def about(self, key: int) -> Iterator[Finding]:
        """Those at the URL with this key, then those that it holds, with just its own mentions."""
        found = f"{_SELECT} AND f.standing = 'found'"
        own = f"{found} AND f.id IN (SELECT id FROM findings WHERE run = ? AND key = ?) {_ORDER}"
        held = f"""{found} AND m.run = ? AND COALESCE(f.key, 0) <> ? AND m.page_set IN (
                       SELECT id FROM page_sets WHERE run = ? AND key = ?) {_ORDER}"""
        yield from self._assemble(self._db.all(own, self._run, self._run, key))
        yield from self._assemble(self._db.all(held, self._run, *(self._run, key) * 2))

    def open_ids(self) -> Iterator[int]:
        sql = "SELECT id FROM findings WHERE run = ? AND standing <> 'fixed'"
        return (number for (number,) in self._db.stream(sql, self._run))

    def ages(self, ids: Iterable[int]) -> dict[int, tuple[int, int]]:
        """The first run and the runs in a row, of those that are here and not fixed."""
        sql = """SELECT id, first_seen_run, runs_in_a_row FROM findings
                 WHERE run = ? AND standing <> 'fixed' AND id IN (...)"""
        return {row[0]: row[1:] for row in self._db.among(sql, ids, self._run)}

    def _assemble(self, rows: Iterable[Row]) -> Iterator[Finding]:
        for _, group in groupby(rows, itemgetter(0)):
            own = list(group)
            sets: dict[int, PageSet] = {}
            mentions = []
            for number, size, text, element, in_content, times in (row[-6:] for row in own):
                if number is not None:
                    pages = sets.setdefault(number, self._page_set(number, size))
                    is_in_content = None if in_content is None else bool(in_content)
                    mentions.append(Mention(pages, text, element, is_in_content, times))
            yield Finding(*own[0][1:-6], mentions=mentions)  # type: ignore[misc]

    def _page_set(self, number: int, size: int) -> PageSet:
        """A large set is one object for all findings, so that work on it is done once."""
        pages = PageSet(size, partial(self._pages, number))
        return self._large_sets.setdefault(number, pages) if size > _BATCH else pages

    def _pages(self, number: int) -> Iterator[Address]:
        sql = """SELECT url, key, position FROM page_sets WHERE run = ? AND id = ? AND position > ?
                 ORDER BY position LIMIT ?"""
        rows = self._db.all(sql, self._run, number, -1, _BATCH)
        while rows:
            yield from (Address(url, key) for url, key, _ in rows)
            is_last = len(rows) < _BATCH
            rows = [] if is_last else self._db.all(sql, self._run, number, rows[-1][2], _BATCH)

    def copy_to(self, store: Database) -> None:
        """Replaces what the store has for this run. Call it inside a transaction of the store."""
        store.lock_site()
        for table in TABLES:
            store.execute(f"DELETE FROM {table} WHERE run = ?", self._run)
            columns = self._db.column("SELECT name FROM pragma_table_info(?)", table)
            listed, marks = ", ".join(columns), ", ".join("?" * len(columns))
            rows = self._db.stream(f"SELECT {listed} FROM {table} WHERE run = ?", self._run)
            for batch in batches(rows):
                store.execute_many(f"INSERT INTO {table} ({listed}) VALUES ({marks})", batch)


class FindingsWriter(RunTables):
    """Writes the findings of one run, inside a transaction."""

    def __init__(self, db: Database, run: int) -> None:
        super().__init__(db, run)
        self._serial = 0

    def _next(self) -> int:
        self._serial += 1
        return self._serial

    def add(self, finding: Finding, rank: int, standing: Standing = Standing.FOUND) -> None:
        """Of two with one kind and URL, the first counts. `rank` is its kind's place."""
        values = [getattr(finding, name) for name in _FIELDS]
        self._db.execute(
            f"""INSERT INTO findings (run, id, position, standing, {", ".join(_FIELDS)})
                VALUES (?, ?, ?, ?{", ?" * len(_FIELDS)}) ON CONFLICT DO NOTHING""",
            *(self._run, finding.id, rank, str(standing)),
            *(int(value) if isinstance(value, bool) else value for value in values),
        )

    def add_whole(self, finding: Finding, rank: int, standing: Standing) -> None:
        self.add(finding, rank, standing)
        for mention in finding.mentions:
            self.mention(finding.id, self.new_page_set(mention.pages), *mention[1:5])

    def new_page_set(self, pages: Iterable[Address] = ()) -> int:
        number = self._next()
        for page in pages:
            self.add_page(number, page)
        return number

    def add_page(self, page_set: int, page: Address) -> None:
        sql = "INSERT INTO page_sets (run, id, position, url, key) VALUES (?, ?, ?, ?, ?)"
        self._db.execute(sql, self._run, page_set, self._next(), *page)

    def mention(
        self, finding: int, pages: int, text: str, element: str, in_content: bool | None, times: int
    ) -> None:
        self._db.execute(
            """INSERT INTO mentions (run, finding, position, page_set, text, element, in_content,
                                     times)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            *(self._run, finding, self._next(), pages, text, element),
            *(None if in_content is None else int(in_content), times),
        )

    def inherit_ages(self, ages: dict[int, tuple[int, int]]) -> None:
        self._db.execute_many(
            """UPDATE findings SET first_seen_run = ?, runs_in_a_row = ? + 1
               WHERE run = ? AND id = ?""",
            [(*age, self._run, number) for number, age in ages.items()],
        )

    def finish(self, stamp: Stamp) -> None:
        """Counts the sources, and gives each finding its place."""
        for sql in (
            """UPDATE mentions SET pages = (SELECT COUNT(*) FROM page_sets s
                                            WHERE s.run = mentions.run AND s.id = page_set)
               WHERE run = ?""",
            """UPDATE findings SET all_sources = (
                   SELECT COALESCE(SUM(pages), 0) FROM mentions m
                   WHERE m.run = findings.run AND finding = findings.id)
               WHERE run = ? AND standing = 'found'""",
            """UPDATE findings SET position = sorted.place
               FROM (SELECT run, id,
                            ROW_NUMBER() OVER (ORDER BY position, all_sources DESC, url) place
                     FROM findings WHERE run = ?) sorted
               WHERE findings.run = sorted.run AND findings.id = sorted.id""",
        ):
            self._db.execute(sql, self._run)
        self._db.execute(
            "INSERT INTO checked_runs (run, active_at, checks, not_checked) VALUES (?, ?, ?, ?)",
            *(self._run, stamp.active_at, stamp.checks, to_json(stamp.not_checked)),
        )
