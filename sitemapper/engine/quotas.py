"""Counting the URLs that look self-made against the trap limits (SITEMAPPER_TRAP_LIMITS)."""

from collections import Counter
from datetime import UTC, datetime
from functools import lru_cache
from hashlib import sha256

from sitemapper.engine.policy import Skip
from sitemapper.heuristics.traps import TrapLimits
from sitemapper.store.rows import Reason, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.urls import Resolver


class Quotas:
    """The counts of a run, by group. It works inside a transaction, between `begin` and `flush`."""

    def __init__(self, limits: TrapLimits, store: RunStore, resolver: Resolver) -> None:
        self._limits = limits
        self._store = store
        self._resolver = resolver
        self._year = datetime.now(UTC).year
        self.begin()

    def begin(self) -> None:
        self._stored: dict[int, int] = {}
        self._added: Counter[int] = Counter()

    def flush(self) -> None:
        if self._added:
            self._store.urls.use_quotas(sorted(self._added.items()))

    def used(self, group: str) -> int:
        key = _key(group)
        if key not in self._stored:
            self._stored[key] = self._store.urls.quota_used(key)
        return self._stored[key] + self._added[key]

    def add(self, group: str) -> None:
        self._added[_key(group)] += 1

    def charge(self, row: UrlRow, *, barren: bool) -> Skip | None:
        """Counts the URL in each of its groups, unless one of them is full."""
        quotas = list(
            self._limits.quotas(
                row.url, row.source, row.distance, barren=barren, this_year=self._year
            )
        )
        in_path = self._limits.path_filter_quota(row.url, row.source, self._is_known)
        if in_path:
            quotas.append(in_path)
        for quota in quotas:
            if self.used(quota.group) >= quota.most and row.via != Via.START:
                return Skip(Reason.TRAP, quota.limit_name)
        for quota in quotas:
            if quota.adds:
                self.add(quota.group)
        return None

    def _is_known(self, href: str) -> bool:
        url = self._resolver.url(href)
        return bool(url and self._store.urls.get(url.key))


@lru_cache(maxsize=256)
def _key(group: str) -> int:
    return int.from_bytes(sha256(group.encode()).digest()[:7])
