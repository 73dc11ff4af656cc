"""The one class that all SQL goes through. Queries use `?` and run on both databases."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from importlib.resources import files
from itertools import islice
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")
Row = tuple[Any, ...]

_BATCH = 500

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class Database(ABC):
    """One site's store. `{name}` in a query stands for an entry of `dialect`.

    Every failure is a StoreError.
    """

    dialect: ClassVar[dict[str, str]]
    shared: ClassVar[bool]
    """Whether several workers may write at once."""

    keep_waiting: Callable[[], bool] = staticmethod(lambda: False)
    """Asked while a server is away."""
    transactions = 0
    """It rises with each one, so that a cache knows when its rows may have changed."""
    rollbacks = 0
    """It rises when a transaction fails, so that a cache knows to forget what that one wrote."""

    @abstractmethod
    def all(self, sql: str, *values: object) -> list[Row]: ...

    @abstractmethod
    def stream(self, sql: str, *values: object) -> Iterator[Row]:
        """For results that may not fit in memory. Only inside `snapshot`."""

    @abstractmethod
    def execute(self, sql: str, *values: object) -> int:
        """Returns the number of rows changed."""

    @abstractmethod
    def execute_many(self, sql: str, rows: Sequence[Sequence[object]]) -> None: ...

    @abstractmethod
    def transaction(self, work: Callable[[], T]) -> T:
        """Runs `work`, perhaps more than once, so it must change nothing but the database."""

    @abstractmethod
    def snapshot(self) -> AbstractContextManager[None]:
        """Reads see one moment of a running crawl."""

    @abstractmethod
    def lock_site(self) -> None:
        """Keeps other workers that ask for it waiting until this transaction ends."""

    @abstractmethod
    def prepare_for_tables(self) -> None:
        """Begins a transaction that creates or alters tables."""

    @abstractmethod
    def analyze(self) -> None:
        """Tells the query planner of a run's rows, before they are read as a whole."""

    @abstractmethod
    def has_tables(self) -> bool: ...

    @abstractmethod
    def in_use(self) -> bool:
        """Whether a crawl of this site is running."""

    @abstractmethod
    def now(self) -> float:
        """The clock that all workers share."""

    @abstractmethod
    def close(self) -> None: ...

    def one(self, sql: str, *values: object) -> Row | None:
        rows = self.all(sql, *values)
        return rows[0] if rows else None

    def value(self, sql: str, *values: object) -> Any:
        rows = self.all(sql, *values)
        return rows[0][0] if rows else None

    def column(self, sql: str, *values: object) -> list[Any]:
        return [row[0] for row in self.all(sql, *values)]

    def among(self, sql: str, keys: Iterable[int], *values: object) -> Iterator[Row]:
        """Runs a query with `IN (...)` for any number of keys. `values` come before them."""
        ordered = sorted(keys)  # Workers that lock rows in one order cannot deadlock.
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            # A few lengths only, so that the statements stay prepared.
            batch += batch[-1:] * (-len(batch) % (1 if len(batch) < 8 else 20))
            yield from self.all(sql.replace("...", ",".join("?" * len(batch))), *values, *batch)

    def paged(self, sql: str, *values: object, size: int = _BATCH) -> Iterator[list[Row]]:
        """Reads in batches, with no cursor left open between them.

        The query is ordered by its first column. Its first `?` is the last value of that column
        so far, and its last `?` is the LIMIT.
        """
        after = -1
        while rows := self.all(sql, after, *values, size):
            after = rows[-1][0]
            yield rows

    def run_script(self, name: str) -> None:
        """Runs the statements of a file of this package."""
        script = files(__package__).joinpath(name).read_text("utf-8")
        for statement in filter(str.strip, script.split(";\n")):
            self.execute(statement)


class Tables:
    """The base of a class that holds the queries of some tables."""

    def __init__(self, db: Database) -> None:
        self._db = db


class RunTables(Tables):
    """The same for the rows of one run. In the queries of `_all` and `_rows`, every `?` is it."""

    def __init__(self, db: Database, run: int) -> None:
        super().__init__(db)
        self._run = run

    def _all(self, sql: str) -> list[Row]:
        return self._db.all(sql, *[self._run] * sql.count("?"))

    def _rows(self, sql: str) -> Iterator[Row]:
        return self._db.stream(sql, *[self._run] * sql.count("?"))


def batches(items: Iterable[T], size: int = _BATCH) -> Iterator[list[T]]:
    """Stands for `itertools.batched`, which Python 3.11 lacks."""
    rest = iter(items)
    while batch := list(islice(rest, size)):
        yield batch
