"""Where the guesses about traps and views meet the run: what they count, and what they cut.

Each group of URLs (heuristics/views.py) has three counts: its pages that said they were copies, the
originals that were in it or were found through it, and its URLs that were cut. A group is cut
when it has given many copies for each original. So a wiki's edit forms end after a few, and
noindex lists go on for as long as they lead to articles.
"""

from datetime import UTC, datetime
from typing import NamedTuple

from sitemapper.engine.draft import Counters, Draft
from sitemapper.engine.policy import Skip
from sitemapper.engine.tasks import Refused
from sitemapper.heuristics.traps import TrapLimits
from sitemapper.heuristics.views import (
    LIMIT_NAME,
    Group,
    continues_a_list,
    groups_of,
    is_stray_canonical,
    is_variant_of,
    is_view_of,
    names_in_a_parameter,
    parameters_of,
)
from sitemapper.items import PageState
from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.store.documents import DocumentRow
from sitemapper.store.pagerow import PageRow
from sitemapper.store.rows import Reason, UrlRow, Via
from sitemapper.web.scope import Scope
from sitemapper.web.urls import Resolver, host_of

# A group needs this many times the evidence if nothing in its URLs says that they are views.
_DOUBT = 5
# As multiples of the limit: the barren variants that the host, and each parameter, must have had.
_OF_THE_HOST = 5
_OF_A_PARAMETER = 0.3


class Traps:
    """The engine asks it when a URL is admitted and when its turn comes, and tells it each end."""

    def __init__(self, limits: TrapLimits, scope: Scope, resolver: Resolver) -> None:
        self._limits = limits
        self._scope = scope
        self._resolver = resolver
        self._year = datetime.now(UTC).year

    def charge(self, draft: Draft, row: UrlRow, *, barren: bool) -> Skip | None:
        """Counts a URL that is being admitted in each of its groups, unless one of them is full."""

        def is_known(href: str) -> bool:
            url = self._resolver.url(href)
            return bool(url and draft.get(url.key))

        quotas = list(
            self._limits.quotas(
                row.url, row.source, row.distance, barren=barren, this_year=self._year
            )
        )
        in_path = self._limits.path_filter_quota(row.url, row.source, is_known)
        if in_path:
            quotas.append(in_path)
        for quota in quotas:
            if draft.counters.used(quota.group) >= quota.most and row.via != Via.START:
                return Skip(Reason.TRAP, quota.limit_name)
        for quota in quotas:
            if quota.adds:
                draft.counters.add(quota.group)
        return None

    def cuts(self, counters: Counters, row: UrlRow) -> bool:
        """Whether a queued page is skipped, now that its turn has come."""
        if (
            not self._limits.views
            or row.via != Via.LINK
            or row.listed
            or row.chain
            or not row.source
        ):
            return False
        if not groups_of(row.url, row.source) or continues_a_list(row.url, row.source):
            return False
        return Views(self._limits.views, counters).cuts(row)

    def note_refused(self, draft: Draft, row: UrlRow, refused: Refused) -> None:
        if refused.detail == LIMIT_NAME:
            Views(self._limits.views, draft.counters).note_cut(row)

    def note_page(
        self, draft: Draft, row: UrlRow, page: PageRow, document: DocumentRow, found: list[UrlRow]
    ) -> None:
        """A page's row has ended. `found` are the URLs that are new to the run through it."""
        views = Views(self._limits.views, draft.counters)
        if not page.document:
            is_file = page.state == PageState.FETCHED and (page.status or 0) < 300
            if not is_file or (page.content_type or "").endswith("xml"):
                views.note_no_page(row)
            return
        # A staging site names its pages' twins in production, and they are no copies for that.
        canonical = document.canonical or ""
        names_another = (
            document.canonical_key not in (None, page.final_key)
            and host_of(canonical) in self._scope
        )
        is_copy = names_another and not is_stray_canonical(page.final_url, canonical)
        if not is_copy and not document.needs_rendering:
            is_copy = views.repeats_a_view(row, document.content_hash)
        views.note_page(row, page.final_url, noindex=bool(page.noindex), is_copy=is_copy)


class _Counts(NamedTuple):
    """The names of a group's counts."""

    copies: str
    originals: str
    cuts: str

    @classmethod
    def of(cls, group: Group) -> "_Counts":
        return cls(*(f"{count} {group.name}" for count in cls._fields))


class Views:
    """Learns from each page and judges each queued one."""

    def __init__(self, limit: int, counters: Counters) -> None:
        self._limit = limit
        self._counters = counters
        self._variants = Variants(limit, counters)

    def cuts(self, row: UrlRow) -> bool:
        looks_like_a_view = is_view_of(row.url, row.source or row.url)
        for group in groups_of(row.url, row.source):
            copies, originals, cuts = map(self._counters.used, _Counts.of(group))
            limit = self._limit
            if not (looks_like_a_view and group.is_narrow):
                limit *= _DOUBT
            # After 2, 4, 8... cuts one more is requested, in case the first were not typical.
            samples = (cuts // 2).bit_length()
            if copies >= limit * (1 + originals) + samples:
                return True
        return self._variants.cuts(row) and not self._has_given_originals(row)

    def _has_given_originals(self, row: UrlRow) -> bool:
        form = groups_of(row.url)[0]
        return self._counters.used(_Counts.of(form).originals) > 0

    def note_no_page(self, row: UrlRow) -> None:
        """The row has given a feed, an error, or a redirect to a known page."""
        if self._limit:
            self._variants.note_barren(row)

    def note_cut(self, row: UrlRow) -> None:
        for group in groups_of(row.url, row.source):
            self._counters.add(_Counts.of(group).cuts)

    def repeats_a_view(self, row: UrlRow, content_hash: str | None) -> bool:
        """Notes a view's text. A login with a return address has the same from every page."""
        if not (self._limit and row.source and content_hash and "?" in row.url):
            return False
        if content_hash == EMPTY_TEXT_HASH or not names_in_a_parameter(row.url, row.source):
            return False
        name = f"text {row.url.partition('?')[0]} {content_hash}"
        self._counters.add(name)
        return self._counters.used(name) > 1

    def note_page(self, row: UrlRow, url: str, *, noindex: bool, is_copy: bool) -> None:
        """`url` is where the row ended."""
        if not self._limit:
            return
        host = host_of(row.url)
        # Where every page is noindex, as on a staging site, that says nothing of any one.
        is_copy = is_copy or (noindex and self._is_marked(host, "indexed"))
        groups = groups_of(row.url, row.source or row.url)
        if is_copy:
            self._variants.note_barren(row)
            self._variants.note_copy(url)
            for group in groups:
                self._mark(host, "copies")
                self._counters.add(_Counts.of(group).copies)
            return
        if not noindex:
            self._mark(host, "indexed")
        if row.source and self._is_marked(host, "copies"):
            for counts in map(_Counts.of, groups_of(row.source)):
                if self._counters.used(counts.copies):
                    self._counters.add(counts.originals)
        for group in groups:
            self._counters.add(_Counts.of(group).originals)

    def _is_marked(self, host: str, mark: str) -> bool:
        return self._counters.used(f"{mark} on {host}") > 0

    def _mark(self, host: str, mark: str) -> None:
        if not self._is_marked(host, mark):
            self._counters.add(f"{mark} on {host}")


class Variants:
    """Counts the variants of copies that gave no page of their own."""

    def __init__(self, limit: int, counters: Counters) -> None:
        self._limit = limit
        self._counters = counters

    def note_copy(self, url: str) -> None:
        self._counters.add(f"copy {url}")

    def note_barren(self, row: UrlRow) -> None:
        """The row has given a copy, a feed, an error, or a redirect to a known page."""
        if self._is_variant(row):
            self._counters.add(f"barren variants on {host_of(row.url)}")
            for parameter in parameters_of(row.url):
                self._counters.add(f"barren {parameter}")

    def cuts(self, row: UrlRow) -> bool:
        """A URL with a parameter that has had no fair trial is not cut."""
        host = host_of(row.url)
        barren = self._counters.used(f"barren variants on {host}")
        if barren < _OF_THE_HOST * self._limit or not self._is_variant(row):
            return False
        trials = (self._counters.used(f"barren {name}") for name in parameters_of(row.url))
        return min(trials) >= _OF_A_PARAMETER * self._limit

    def _is_variant(self, row: UrlRow) -> bool:
        if not row.source or not is_variant_of(row.url, row.source):
            return False
        return self._counters.used(f"copy {row.source}") > 0
