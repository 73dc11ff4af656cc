"""Telling an endless supply of URLs from a large site (SITEMAPPER_TRAP_LIMITS).

A count alone cannot: a shop has 500,000 URLs of one pattern. So by default only those URLs count
that look self-made: far dates, combined filters, and long chains that lead to nothing else.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from sitemapper.web.urls import host_of

CALENDAR_URLS = 1_000
CALENDAR_CLICKS = 10
FILTER_URLS = 1_000
CHAIN_URLS = 5_000
CHAIN_CLICKS = 50
FIRST_ARCHIVE_YEAR = 1990

_NUMBER = re.compile(r"-?\d+")
_DATE = re.compile(
    r"(?<!\d)(\d{4})[-/_](?:0?[1-9]|1[0-2])(?!\d)"
    r"|[?&](?:y|yr|year)=(-?\d+)"
    r"|(?<!\d)((?:19|2\d)\d\d)(?:0[1-9]|1[0-2])(?:[0-3]\d)?(?!\d)"
)
_CALENDAR = re.compile(r"(?<![a-z])(?:cal|calendar|agenda|month|week|year)(?![a-z])", re.I)
_VALUE_SEPARATOR = re.compile(r",|\||%2C|%7C", re.IGNORECASE)
_NAMES_A_PAGE = re.compile(r"p|pg|paged?|offset|start|\w*id", re.IGNORECASE)


class Quota(NamedTuple):
    """A count that a URL adds to, and the most that it may reach."""

    limit_name: str
    group: str
    most: int


@dataclass(frozen=True)
class TrapLimits:
    url_length: int = 2_048
    params: int = 20
    path_depth: int = 20
    repeated_segments: int = 3
    urls_per_pattern: int | None = None
    """None counts only self-made URLs; a number caps every pattern."""
    pages_per_host: int = 5_000_000

    def broken_by(self, url: str) -> str | None:
        """The name of the limit that this URL is past by its shape alone."""
        if 0 < self.url_length < len(url):
            return "url_length"
        path, _, query = url.partition("?")
        if query and 0 < self.params <= query.count("&"):
            return "params"
        segments = path.rstrip("/").split("/")[3:]
        if 0 < self.path_depth < len(segments):
            return "path_depth"
        if 0 < self.repeated_segments < len(segments):
            words = Counter(segment for segment in segments if not segment.isdigit())
            if max(words.values(), default=0) > self.repeated_segments:
                return "repeated_segments"
        return None

    def quotas(
        self, url: str, source: str | None, clicks: int, *, barren: bool, this_year: int
    ) -> Iterator[Quota]:
        """The counts that `url` adds to. `barren`: its source led to no other pattern."""
        if self.pages_per_host:
            yield Quota("pages_per_host", host_of(url), self.pages_per_host)
        own = self.urls_per_pattern
        if own == 0:
            return
        if source and _combines_filters(url, source):
            yield Quota("urls_per_pattern", url.partition("?")[0] + "?*", own or FILTER_URLS)
        elif own:
            yield Quota("urls_per_pattern", pattern_of(url), own)
        elif clicks > CALENDAR_CLICKS:
            year = _year_in(url)
            if year is not None and FIRST_ARCHIVE_YEAR <= year <= this_year + 1:
                return
            if year is not None or _CALENDAR.search(url.split("/", 3)[3]):
                yield Quota("urls_per_pattern", pattern_of(url), CALENDAR_URLS)
            elif clicks > CHAIN_CLICKS and barren:
                yield Quota("urls_per_pattern", pattern_of(url), CHAIN_URLS)


def pattern_of(url: str) -> str:
    """The URL without its numbers and parameter values."""
    _, _, host, rest = url.split("/", 3)
    path, mark, query = rest.partition("?")
    names = "&".join(dict.fromkeys(param.partition("=")[0] for param in query.split("&")))
    return f"{host}/{_NUMBER.sub('N', path + mark + names)}"


def _year_in(url: str) -> int | None:
    date = _DATE.search(url.split("/", 3)[3])
    return int((date[1] or date[2] or date[3])[:9]) if date else None


def _combines_filters(url: str, source: str) -> bool:
    """Whether `url` is its source with one filter added or changed, and has three or more."""
    path, _, query = url.partition("?")
    source_path, _, source_query = source.partition("?")
    if not query or path != source_path:
        return False
    filters, before = _filters(query), _filters(source_query)
    changed = {name for name, _ in filters ^ before}
    if len(filters) < 3 or len(changed) != 1:
        return False
    return not _is_position(changed.pop(), filters | before)


def _is_position(name: str, filters: set[tuple[str, str]]) -> bool:
    """A page number or an id has one value at a time; it picks a page, and filters nothing."""
    return bool(_NAMES_A_PAGE.fullmatch(name)) and sum(n == name for n, _ in filters) <= 2


def _filters(query: str) -> set[tuple[str, str]]:
    params = (param.partition("=") for param in query.split("&") if param)
    return {(name, one) for name, _, values in params for one in _VALUE_SEPARATOR.split(values)}
