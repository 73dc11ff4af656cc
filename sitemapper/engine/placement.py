"""What a URL is requested for, if at all: as a page, as a sitemap, or for its status."""

from sitemapper.config.options import Options
from sitemapper.engine.policy import Policy, Skip
from sitemapper.engine.quotas import Quotas
from sitemapper.heuristics import views
from sitemapper.heuristics.filetypes import may_be_of
from sitemapper.store.rows import Kind, Reason, Stage, State, UrlRow, Via
from sitemapper.web.urls import host_of

# A page with one of these reasons has passed the quotas already.
_CHARGED = (None, Reason.CEILING, Reason.ROBOTS, Reason.STOPPED_HOST)
_PROBES = (Via.MADE_UP, Via.CANONICAL, Via.HREFLANG, Via.PLAIN_HTTP)


class Placement:
    """Gives a row its kind, its state and the reason why it is skipped."""

    def __init__(self, options: Options, policy: Policy, quotas: Quotas) -> None:
        self._options = options
        self._scope = policy.scope
        self._policy = policy
        self._quotas = quotas

    def place(self, row: UrlRow, *, barren: bool) -> bool:
        """Returns whether that queued the row."""
        has_begun = row.state == State.DONE or row.chain or row.counted
        if has_begun and row.kind in (Kind.PAGE, Kind.SITEMAP):
            if row.state == State.QUEUED:
                row.reason = None
            return False
        skip = self._policy.skip(row) or self._charge(row, barren)
        kind, is_wanted = self._purpose(row, skip)
        row.reason, row.detail = skip or (None, None)
        if has_begun:
            if kind != Kind.PAGE or not is_wanted:
                return False
            row.start_over()  # It was only checked, and now its body is needed.
        if kind != row.kind and row.state == State.QUEUED:
            row.step += 1  # Voids the answer to a status check that is under way.
        row.kind = kind
        row.cause = row.error = None
        row.state = State.QUEUED if is_wanted else State.SKIPPED
        return is_wanted

    def wants_asset(self, url: str) -> bool:
        if host_of(url) not in self._scope:
            return self._options.check_assets and self._options.check_external
        return self._options.check_assets or may_be_of(url, self._options.download_types)

    def _charge(self, row: UrlRow, barren: bool) -> Skip | None:
        if row.stage in (Stage.SITEMAP, Stage.CHECK):
            return None
        if row.kind == Kind.PAGE and (row.reason in _CHARGED or row.detail == views.LIMIT_NAME):
            return None
        return self._quotas.charge(row, barren=barren)

    def _purpose(self, row: UrlRow, skip: Skip | None) -> tuple[Kind, bool]:
        """Returns the row's kind, and whether the run wants it requested."""
        if row.stage == Stage.SITEMAP:
            return Kind.SITEMAP, skip is None
        if skip is None and row.stage != Stage.CHECK:
            return Kind.PAGE, True
        if skip and skip.reason == Reason.OFFSITE:
            return Kind.EXTERNAL, self._checks_external(row)
        if skip is None and row.via in _PROBES:
            return Kind.PROBE, True
        if self._checks_asset(row):
            return Kind.ASSET, True
        if row.stage == Stage.CHECK:
            return Kind.ASSET, False
        return Kind.PAGE, False

    def _checks_asset(self, row: UrlRow) -> bool:
        continues_a_check = row.stage == Stage.CHECK and row.via == Via.REDIRECT
        is_wanted = continues_a_check or (bool(row.embedded) and self.wants_asset(row.url))
        return is_wanted and self._policy.may_check(row)

    def _checks_external(self, row: UrlRow) -> bool:
        is_wanted = self._options.check_external and row.via not in (Via.NOFOLLOW, Via.SITEMAP)
        return is_wanted and self._policy.may_check(row)
