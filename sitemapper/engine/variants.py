"""Cutting the views of views, such as the filters on a wiki's list of recent changes.

Their parameters combine into ever new forms, so no one form gathers evidence against itself. Here
the evidence is gathered for the whole host, and for each parameter's name.
"""

from sitemapper.engine.quotas import Quotas
from sitemapper.heuristics.views import is_variant_of, parameters_of
from sitemapper.store.rows import UrlRow
from sitemapper.web.urls import host_of

# As multiples of the limit: the barren variants that the host, and each parameter, must have had.
_OF_THE_HOST = 5
_OF_A_PARAMETER = 0.3


class Variants:
    """Counts the variants of copies that gave no page of their own. Use a transaction."""

    def __init__(self, limit: int, quotas: Quotas) -> None:
        self._limit = limit
        self._quotas = quotas

    def note_copy(self, url: str) -> None:
        self._quotas.add(f"copy {url}")

    def note_barren(self, row: UrlRow) -> None:
        """The row has given a copy, a feed, an error, or a redirect to a known page."""
        if self._is_variant(row):
            self._quotas.add(f"barren variants on {host_of(row.url)}")
            for parameter in parameters_of(row.url):
                self._quotas.add(f"barren {parameter}")

    def cuts(self, row: UrlRow) -> bool:
        """A URL with a parameter that has had no fair trial is not cut."""
        host = host_of(row.url)
        barren = self._quotas.used(f"barren variants on {host}")
        if barren < _OF_THE_HOST * self._limit or not self._is_variant(row):
            return False
        trials = (self._quotas.used(f"barren {name}") for name in parameters_of(row.url))
        return min(trials) >= _OF_A_PARAMETER * self._limit

    def _is_variant(self, row: UrlRow) -> bool:
        if not row.source or not is_variant_of(row.url, row.source):
            return False
        return self._quotas.used(f"copy {row.source}") > 0
