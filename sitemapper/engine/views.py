"""Cutting the views that multiply a site's pages, by what they have turned out to be.

Each group of URLs (heuristics/views.py) has three counts: its pages that said they were copies, the
originals that were in it or were found through it, and its URLs that were cut. A group is cut
when it has given many copies for each original. So a wiki's edit forms end after a few, and
noindex lists go on for as long as they lead to articles.
"""

from typing import NamedTuple

from sitemapper.engine.quotas import Quotas
from sitemapper.engine.variants import Variants
from sitemapper.heuristics.views import (
    Group,
    continues_a_list,
    groups_of,
    is_view_of,
    names_in_a_parameter,
)
from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.store.rows import UrlRow, Via
from sitemapper.web.urls import host_of

# A group needs this many times the evidence if nothing in its URLs says that they are views.
_DOUBT = 5


class _Counts(NamedTuple):
    """The names of a group's counts."""

    copies: str
    originals: str
    cuts: str

    @classmethod
    def of(cls, group: Group) -> "_Counts":
        return cls(*(f"{count} {group.name}" for count in cls._fields))


class Views:
    """Learns from each page and judges each queued one. Call it inside a transaction."""

    def __init__(self, limit: int, quotas: Quotas) -> None:
        self._limit = limit
        self._quotas = quotas
        self._variants = Variants(limit, quotas)
        self._marks: dict[tuple[str, str], bool] = {}

    def may_cut(self, row: UrlRow) -> bool:
        """Whether `cuts` need be asked. This needs no transaction."""
        if not self._limit or row.via != Via.LINK or row.listed or row.chain or not row.source:
            return False
        return bool(groups_of(row.url, row.source)) and not continues_a_list(row.url, row.source)

    def cuts(self, row: UrlRow) -> bool:
        looks_like_a_view = is_view_of(row.url, row.source or row.url)
        for group in groups_of(row.url, row.source):
            copies, originals, cuts = map(self._quotas.used, _Counts.of(group))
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
        return self._quotas.used(_Counts.of(form).originals) > 0

    def note_no_page(self, row: UrlRow) -> None:
        """The row has given a feed, an error, or a redirect to a known page."""
        if self._limit:
            self._variants.note_barren(row)

    def note_cut(self, row: UrlRow) -> None:
        for group in groups_of(row.url, row.source):
            self._quotas.add(_Counts.of(group).cuts)

    def repeats_a_view(self, row: UrlRow, content_hash: str | None) -> bool:
        """Notes a view's text. A login with a return address has the same from every page."""
        if not (self._limit and row.source and content_hash and "?" in row.url):
            return False
        if content_hash == EMPTY_TEXT_HASH or not names_in_a_parameter(row.url, row.source):
            return False
        name = f"text {row.url.partition('?')[0]} {content_hash}"
        self._quotas.add(name)
        return self._quotas.used(name) > 1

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
                self._quotas.add(_Counts.of(group).copies)
            return
        if not noindex:
            self._mark(host, "indexed")
        if row.source and self._is_marked(host, "copies"):
            for counts in map(_Counts.of, groups_of(row.source)):
                if self._quotas.used(counts.copies):
                    self._quotas.add(counts.originals)
        for group in groups:
            self._quotas.add(_Counts.of(group).originals)

    def _is_marked(self, host: str, mark: str) -> bool:
        if (host, mark) not in self._marks:
            self._marks[host, mark] = self._quotas.used(f"{mark} on {host}") > 0
        return self._marks[host, mark]

    def _mark(self, host: str, mark: str) -> None:
        if not self._is_marked(host, mark):
            self._quotas.add(f"{mark} on {host}")
            self._marks[host, mark] = True
