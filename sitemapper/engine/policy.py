"""Whether a URL may be requested: a list of rules, of which the first that objects decides.

robots.txt, views and the ceiling are judged later, by their middlewares, when the URL's turn comes.
"""

from typing import NamedTuple

from sitemapper.config.options import Options
from sitemapper.heuristics.actions import action_in_url, is_admin_area
from sitemapper.heuristics.hrefs import may_be_of
from sitemapper.store.rows import START, Kind, Reason, Stage, UrlRow, Via
from sitemapper.web.routes import as_path
from sitemapper.web.scope import Scope
from sitemapper.web.urls import host_of

SITEMAP_NESTING = 5
LONGEST_HOST = 253 + len(".:65535")
"""DNS has no longer name, and a far longer one does not fit in an index of PostgreSQL."""

_PROBES = (Via.MADE_UP, Via.CANONICAL, Via.HREFLANG, Via.PLAIN_HTTP)


class Skip(NamedTuple):
    """Why a URL is not requested."""

    reason: Reason
    detail: str | None = None


class Policy:
    """The rules that a URL must pass, by itself and by the way that led to it."""

    def __init__(self, options: Options, scope: Scope, starts: list[str]) -> None:
        self._options = options
        self.scope = scope
        self._avoids_admin_area = options.has_login and not any(
            map(is_admin_area, map(as_path, starts))
        )
        # A site may keep its sitemaps on any host (sitemaps.org, "cross submits").
        self._for_sitemaps = (self._not_a_start, self._nested_too_deep, self._too_long)
        self._for_pages = (
            self._offsite,
            self._not_a_start,
            self._denied,
            self._action,
            self._not_allowed,
            self._not_followed,
            self._endless_shape,
            self._too_long,
            self._too_deep,
        )
        self._for_status_checks = (self._not_a_start, self._denied, self._action, self._too_long)

    def skip(self, row: UrlRow) -> Skip | None:
        """Says why the row is not crawled as a page or, in that stage, as a sitemap."""
        if row.via in (Via.START, Via.MAP):
            return None
        for rule in self._for_sitemaps if row.stage == Stage.SITEMAP else self._for_pages:
            skip = rule(row)
            if skip:
                return skip
        return None

    def skip_link(self, url: str) -> Skip | None:
        """Says why the URL would not be crawled if a start page linked to it."""
        return self.skip(UrlRow(0, url, None, host_of(url), None, Via.LINK, *START.next()))

    def would_crawl(self, url: str) -> bool:
        return self.skip_link(url) is None

    def may_recheck(self, old: UrlRow) -> bool:
        """With a login, a link that redirected and then vanished may have done its work."""
        if self._options.has_login and old.target is not None:
            return False
        return self.would_crawl(old.url)

    def may_check(self, row: UrlRow) -> bool:
        """Whether a URL that is not crawled may be asked for its status."""
        return not any(rule(row) for rule in self._for_status_checks)

    def wants_asset(self, url: str) -> bool:
        if host_of(url) not in self.scope:
            return self._options.check_assets and self._options.check_external
        return self._options.check_assets or may_be_of(url, self._options.download_types)

    def purpose(self, row: UrlRow, skip: Skip | None) -> tuple[Kind, bool]:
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
        return is_wanted and self.may_check(row)

    def _checks_external(self, row: UrlRow) -> bool:
        is_wanted = self._options.check_external and row.via not in (Via.NOFOLLOW, Via.SITEMAP)
        return is_wanted and self.may_check(row)

    # ---- The rules

    def _offsite(self, row: UrlRow) -> Skip | None:
        return Skip(Reason.OFFSITE) if host_of(row.url) not in self.scope else None

    def _not_a_start(self, row: UrlRow) -> Skip | None:
        if self._options.follow_links or (row.rank == START and row.host in self.scope):
            return None
        return Skip(Reason.DENIED, "SITEMAPPER_FOLLOW_LINKS")

    def _action(self, row: UrlRow) -> Skip | None:
        if row.rank == START or self._options.follows_action(row.url):
            return None
        has_login = self._options.has_login and host_of(row.url) in self.scope
        if has_login and row.via == Via.ACTION:
            return Skip(Reason.ACTION, row.detail)
        is_a_screen = has_login and row.stage != Stage.CHECK
        if is_a_screen and self._avoids_admin_area and is_admin_area(as_path(row.url)):
            return Skip(Reason.ACTION, "admin area")
        guess = action_in_url(as_path(row.url), has_login=has_login)
        return Skip(Reason.ACTION, f"{guess.rule}: {guess.evidence}") if guess else None

    def _nested_too_deep(self, row: UrlRow) -> Skip | None:
        return Skip(Reason.TRAP, "sitemap_nesting") if row.distance > SITEMAP_NESTING else None

    def _denied(self, row: UrlRow) -> Skip | None:
        return Skip(Reason.DENIED, "SITEMAPPER_DENY") if self.scope.denies(row.url) else None

    def _not_allowed(self, row: UrlRow) -> Skip | None:
        """A section's images and the start URL's redirects may lie outside the section."""
        if self.scope.allows(row.url) or row.rank == START or row.stage == Stage.CHECK:
            return None
        return Skip(Reason.DENIED, "SITEMAPPER_ALLOW")

    def _not_followed(self, row: UrlRow) -> Skip | None:
        if row.via == Via.NO_RULE:
            return Skip(Reason.DENIED, "rules")
        if row.via == Via.NOFOLLOW:
            return Skip(Reason.NOFOLLOW)
        return None

    def _endless_shape(self, row: UrlRow) -> Skip | None:
        limit = self._options.traps.broken_by(as_path(row.url))
        return Skip(Reason.TRAP, limit) if limit else None

    def _too_long(self, row: UrlRow) -> Skip | None:
        if 0 < self._options.traps.url_length < len(row.url) or len(row.host) > LONGEST_HOST:
            return Skip(Reason.TRAP, "url_length")
        return None

    def _too_deep(self, row: UrlRow) -> Skip | None:
        if 0 < self._options.depth_limit < row.distance and not row.listed:
            return Skip(Reason.TOO_DEEP)
        return None
