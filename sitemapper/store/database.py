"""The one class that all SQL goes through. Queries use `?` and run on both databases."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from importlib.resources import files
from typing import Any, ClassVar, TypeVar

from sitemapper.errors import StoreError

FORMAT = 2

T = TypeVar("T")
Row = tuple[Any, ...]

_BATCH = 500

to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=str).encode


class Database(ABC):
    """`{name}` in a query stands for an entry of `dialect`. Every failure is a StoreError."""

    dialect: ClassVar[dict[str, str]]
    shared: ClassVar[bool]
    """Whether several workers may write at once."""

    keep_waiting: Callable[[], bool] = staticmethod(lambda: False)
    """Asked while a server is away."""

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

    def among(self, sql: str, run: int, keys: Iterable[int]) -> Iterator[Row]:
        """Runs a query with `run = ?` and `IN (...)` for any number of keys."""
        ordered = sorted(keys)  # Workers that lock rows in one order cannot deadlock.
        for start in range(0, len(ordered), _BATCH):
            batch = ordered[start : start + _BATCH]
            # A few lengths only, so that the statements stay prepared.
            batch += batch[-1:] * (-len(batch) % (1 if len(batch) < 8 else 20))
            yield from self.all(sql.replace("...", ",".join("?" * len(batch))), run, *batch)

    def create_tables(self, site: str) -> None:
        def create() -> None:
            self.lock_site()
            if not self.has_tables():
                self._run_script("schema.sql")
                self.execute("INSERT INTO meta (format, site) VALUES (?, ?)", FORMAT, site)

        self.transaction(create)

    def _run_script(self, name: str) -> None:
        script = files(__package__).joinpath(name).read_text("utf-8")
        for statement in filter(str.strip, script.split(";\n")):
            self.execute(statement)

    def _migrate(self) -> None:
        self.lock_site()
        for number in range(self.value("SELECT format FROM meta") + 1, FORMAT + 1):
            self._run_script(f"migrations/{number}.sql")
        self.execute("UPDATE meta SET format = ?", FORMAT)

    def check_format(self) -> None:
        found = self.value("SELECT format FROM meta")
        if found < FORMAT:
            self.transaction(self._migrate)
        if found > FORMAT:
            raise StoreError(
                f"The store has format {found} and this version reads {FORMAT}. Upgrade sitemapper."
            )
