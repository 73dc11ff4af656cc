"""Whether a URL is to be a page, a check or a sitemap, or why it is skipped."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from hashlib import sha256

from sitemapper.config.options import Options
from sitemapper.frontier.filetypes import may_be_of
from sitemapper.store.rows import START, Kind, Rank, Reason, Stage, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.scope import Scope
from sitemapper.web.traps import CHAIN_CLICKS, is_barren
from sitemapper.web.urls import Resolver, host_of

SITEMAP_NESTING = 5

_ADMITTED_BEFORE = (None, Reason.CEILING, Reason.ROBOTS, Reason.STOPPED_HOST)

Refusal = tuple[Reason | None, str | None]


class Placement:
    """Works inside a transaction, between `begin` and `flush`."""

    def __init__(self, options: Options, scope: Scope, store: RunStore, resolver: Resolver) -> None:
        self._options = options
        self._scope = scope
        self._store = store
        self._resolver = resolver
        self._year = datetime.now(UTC).year
        self.begin()

    def begin(self) -> None:
        self._quotas: dict[int, int] = {}
        self._used: Counter[int] = Counter()

    def flush(self) -> None:
        if self._used:
            self._store.urls.use_quotas(sorted(self._used.items()))

    def is_barren(self, new: Iterable[UrlRow]) -> bool:
        far = (r for r in new if r.distance > CHAIN_CLICKS and r.host in self._scope)
        return is_barren([row.url for row in far])

    def place(self, row: UrlRow, *, barren: bool) -> bool:
        """Sets the row's kind, state and reason. Returns whether that queued it."""
        settled = row.state == State.DONE or row.chain or row.counted
        if settled and row.kind in (Kind.PAGE, Kind.SITEMAP):
            if row.state == State.QUEUED:
                row.reason = None
            return False
        reason, detail = self._refusal(row, barren)
        if row.stage == Stage.SITEMAP:
            kind, wanted = Kind.SITEMAP, reason is None
        elif reason is None and row.stage != Stage.CHECK:
            kind, wanted = Kind.PAGE, True
        elif reason == Reason.OFFSITE:
            kind, wanted = Kind.EXTERNAL, self._checks_external(row)
        else:
            wanted = self._checks_asset(row)
            kind = Kind.ASSET if wanted or row.stage == Stage.CHECK else Kind.PAGE

        if settled and kind == Kind.PAGE and wanted:
            # It was only checked, and now its body is needed.
            row.host, row.chain, row.target = host_of(row.url), None, None
            row.status, row.error, row.tries, row.due_at = None, None, 0, 0
        elif settled:
            row.reason, row.detail = reason, detail
            return False
        if kind != row.kind and row.state == State.QUEUED:
            row.step += 1  # Voids the answer to a check that is under way.
        row.kind, row.reason, row.detail = kind, reason, detail
        row.state = State.QUEUED if wanted else State.SKIPPED
        return wanted

    def _refusal(self, row: UrlRow, barren: bool) -> Refusal:
        """Why the URL is not to be a page."""
        if row.via == Via.START:
            return None, None
        if host_of(row.url) not in self._scope:
            return Reason.OFFSITE, None
        if row.stage == Stage.SITEMAP:
            too_deep = row.distance > SITEMAP_NESTING
            return (Reason.TRAP, "sitemap_nesting") if too_deep else (None, None)
        if self._scope.denies(row.url):
            return Reason.DENIED, "SITEMAPPER_DENY"
        if row.rank not in (START, Rank(Stage.CHECK)) and not self._scope.allows(row.url):
            return Reason.DENIED, "SITEMAPPER_ALLOW"
        if row.via == Via.NO_RULE:
            return Reason.DENIED, "rules"
        if row.via == Via.NOFOLLOW:
            return Reason.NOFOLLOW, None
        if limit := self._options.traps.broken_by(row.url):
            return Reason.TRAP, limit
        if row.stage == Stage.CHECK:
            return None, None
        if 0 < self._options.depth_limit < row.distance and not row.listed:
            return Reason.TOO_DEEP, None
        if row.kind == Kind.PAGE and row.reason in _ADMITTED_BEFORE:
            return None, None
        return self._charge_quotas(row, barren)

    def _charge_quotas(self, row: UrlRow, barren: bool) -> Refusal:
        traps, clicks, keys = self._options.traps, row.distance, []
        quotas = traps.quotas(row.url, row.source, clicks, barren=barren, this_year=self._year)
        in_path = traps.path_filter_quota(row.url, row.source, self._is_known)
        for quota in (*quotas, in_path) if in_path else quotas:
            key = int.from_bytes(sha256(quota.group.encode()).digest()[:7])
            if key not in self._quotas:
                self._quotas[key] = self._store.urls.quota_used(key)
            if self._quotas[key] + self._used[key] >= quota.most:
                return Reason.TRAP, quota.limit_name
            keys += [key] * quota.adds
        self._used.update(keys)
        return None, None

    def _is_known(self, href: str) -> bool:
        url = self._resolver.url(href)
        return bool(url and self._store.urls.get(url.key))

    def wants_asset(self, url: str) -> bool:
        if host_of(url) not in self._scope:
            return self._options.check_assets and self._options.check_external
        if self._options.check_assets:
            return True
        return may_be_of(url, self._options.download_types)

    def _checks_asset(self, row: UrlRow) -> bool:
        redirected_check = row.stage == Stage.CHECK and row.via == Via.REDIRECT
        return self._may_check(row) and (
            redirected_check or (bool(row.embedded) and self.wants_asset(row.url))
        )

    def _checks_external(self, row: UrlRow) -> bool:
        wanted = self._options.check_external and row.via not in (Via.NOFOLLOW, Via.SITEMAP)
        return wanted and self._may_check(row)

    def _may_check(self, row: UrlRow) -> bool:
        too_long = self._options.traps.broken_by(row.url) == "url_length"
        return not too_long and not self._scope.denies(row.url)
