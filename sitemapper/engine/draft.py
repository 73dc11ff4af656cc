"""What one transaction has read, and what it is going to change.

A draft is made anew for each try of a transaction, and holds all that the try has found out. So a
transaction that fails, or is replayed, leaves nothing behind in the process's memory.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from hashlib import sha256

from sitemapper.store.rows import Attempt, Hop, Rank, State, UrlRow
from sitemapper.store.sites import RunStore


class Counters:
    """A run's named counts, such as the URLs of one pattern. Additions are stored by the commit.

    `stored` has values that were read before, and gets those that are read now.
    """

    def __init__(self, store: RunStore, stored: dict[int, int]) -> None:
        self._store = store
        self._stored = stored
        self.added: Counter[int] = Counter()

    def used(self, name: str) -> int:
        key = _key_of(name)
        if key not in self._stored:
            self._stored[key] = self._store.urls.quota_used(key)
        return self._stored[key] + self.added.get(key, 0)

    def add(self, name: str) -> None:
        self.added[_key_of(name)] += 1


@lru_cache(maxsize=4096)
def _key_of(name: str) -> int:
    return int.from_bytes(sha256(name.encode()).digest()[:7])


@dataclass
class Offered:
    """What has been offered already. Nine links in ten are repeats, and need no look at a row."""

    ranks: dict[int, Rank] = field(default_factory=dict)
    """The lowest rank at which each URL was offered, by its key."""
    page_ranks: dict[int, Rank] = field(default_factory=dict)
    """The lowest rank of a page whose stored link was offered, by the link's id."""
    embedded: set[int] = field(default_factory=set)


class Draft:
    """The rows of a run as one transaction sees them. It only reads; engine/apply.py writes."""

    def __init__(self, store: RunStore, stored_counts: dict[int, int]) -> None:
        self.new: dict[int, UrlRow] = {}
        self.changed: dict[int, UrlRow] = {}
        self.deleted: set[int] = set()
        self.attempts: list[Attempt] = []
        self.hops: list[Hop] = []
        self.counters = Counters(store, stored_counts)
        self.offered = Offered()
        self.hosts_with_work: set[str] = set()
        self._urls = store.urls
        self._is_shared = store.db.shared
        self._rows: dict[int, UrlRow | None] = {}
        self._locked: set[int] = set()

    def load(self, keys: Iterable[int]) -> None:
        """Reads many rows in one query, for `get`."""
        self._read({key for key in keys if key not in self._rows}, lock=False)

    def lock(self, keys: Iterable[int]) -> None:
        """As `load`, for rows that are to change. Other workers cannot change them any more."""
        if self._is_shared:
            wanted = set(keys) - self._locked
            self._read(wanted, lock=True)
            self._locked |= wanted
        else:
            self.load(keys)

    def _read(self, keys: set[int], *, lock: bool) -> None:
        if keys:
            self._rows.update(dict.fromkeys(keys))
            self._rows.update(self._urls.find(keys, lock=lock))

    def get(self, key: int) -> UrlRow | None:
        if key not in self._rows:
            self._rows[key] = self._urls.get(key)
        return self._rows[key]

    def add(self, row: UrlRow) -> None:
        """Adds a row that the run does not have."""
        self.new[row.key] = row
        self.put(row)

    def put(self, row: UrlRow) -> None:
        """Replaces a row that is locked."""
        key = row.key
        (self.new if key in self.new else self.changed)[key] = self._rows[key] = row
        self._locked.add(key)
        if row.state == State.QUEUED:
            self.hosts_with_work.add(row.host)

    def delete(self, key: int) -> None:
        if self.new.pop(key, None) is None:
            self.changed.pop(key, None)
            self.deleted.add(key)
        self._rows[key] = None
        self._locked.add(key)

    def forget_rows(self) -> None:
        """They are written. A transaction may touch more rows than fit in memory."""
        for rows in (self.new, self.changed, self.deleted, self._rows, self._locked):
            rows.clear()
