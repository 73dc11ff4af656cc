"""Telling an endless supply of URLs from a large site (SITEMAPPER_TRAP_LIMITS).

A count alone cannot: a shop has 500,000 URLs of one pattern. So by default only those URLs count
that look self-made: far dates, combined filters, and long chains that lead to nothing else.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sitemapper.web.urls import host_of

CALENDAR_URLS = 1_000
CALENDAR_CLICKS = 10
FILTER_URLS = 1_000
CHAIN_URLS = 5_000
CHAIN_CLICKS = 50
FIRST_ARCHIVE_YEAR = 1990

_FEW_URLS = 4
_NUMBER = re.compile(r"-?\d+")
_DATE = re.compile(r"(?<!\d)(\d{4})[-/_](?:0?[1-9]|1[0-2])(?!\d)|[?&](?:y|yr|year)=(-?\d+)")
# These are as likely to be ids, so they count only beside a word such as "date".
_POSSIBLE_DATE = re.compile(
    r"(?<!\d)(?:0?[1-9]|1[0-2])[-./](\d{4})(?!\d)"
    r"|(?<!\d)((?:1|2)\d{3})(?:0[1-9]|1[0-2])(?:[0-3]\d)?(?!\d)"
)
_CALENDAR = re.compile(r"(?<![a-z])(?:cal|calendar|agenda|month|week|year)(?![a-z])", re.I)
_DATE_WORD = re.compile(rf"{_CALENDAR.pattern}|(?<![a-z])(?:date|day|events?|y?m)(?![a-z])", re.I)
_VALUE_SEPARATOR = re.compile(r",|\||%2C|%7C", re.IGNORECASE)
POSITION_PARAM = re.compile(r"p|pg|.*(?:page|offset|start|skip|cursor).*", re.IGNORECASE)
_IDENTIFIER = re.compile(r".*(?:id|sku)|item|product|article", re.IGNORECASE)
_LONG_NUMBER = re.compile(r"\d\d")


class Quota(NamedTuple):
    """A count that a URL adds to, and the most that it may reach."""

    limit_name: str
    group: str
    most: int
    adds: int = 1
    """0 for a URL that is cut with its group, but is no evidence of a trap itself."""


@dataclass(frozen=True)
class TrapLimits:
    """The limits by their names in the setting. 0 lifts one."""

    url_length: int = 2_048
    params: int = 20
    path_depth: int = 20
    repeated_segments: int = 3
    urls_per_pattern: int | None = None
    """None counts only self-made URLs; a number caps every pattern."""
    pages_per_host: int = 5_000_000
    views: int = 10
    """The copies of one form that may lead to no original: see engine/views.py."""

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

    def path_filter_quota(
        self, url: str, source: str | None, is_known: Callable[[str], bool]
    ) -> Quota | None:
        """Filters in a path look like folders, except that any one of them can be left out."""
        if self.urls_per_pattern is not None or not source or "?" in url:
            return None
        segments, slash = url.rstrip("/").split("/"), "/" if url.endswith("/") else ""
        before = source.rstrip("/").split("/")
        width = len(segments) - len(before)  # 1 for /red/, and 2 for /colour/red/.
        if width not in (1, 2) or len(segments) < 3 + 3 * width or not set(before) <= set(segments):
            return None
        starts = (len(segments) - n * width for n in (3, 2, 1))
        shorter = ("/".join(segments[:at] + segments[at + width :]) + slash for at in starts)
        if not all(map(is_known, shorter)):
            return None
        return Quota("urls_per_pattern", f"{host_of(url)}/*", FILTER_URLS)

    def quotas(
        self, url: str, source: str | None, clicks: int, *, barren: bool, this_year: int
    ) -> Iterator[Quota]:
        """The counts that `url` adds to. `barren`: see `is_barren`."""
        if self.pages_per_host:
            yield Quota("pages_per_host", host_of(url), self.pages_per_host)
        own = self.urls_per_pattern
        if own == 0:
            return
        weight = _filter_weight(url, source) if source else None
        if weight is not None and (weight or not own):
            yield Quota(
                "urls_per_pattern", url.partition("?")[0] + "?*", own or FILTER_URLS, weight
            )
        if own:
            yield Quota("urls_per_pattern", pattern_of(url), own)
        elif clicks > CALENDAR_CLICKS:
            pattern, rest = pattern_of(url), url.split("/", 3)[3]
            leads_to_itself = source is not None and pattern_of(source) == pattern
            years = _years_in(rest, leads_to_itself)
            is_far = any(not FIRST_ARCHIVE_YEAR <= year <= this_year + 1 for year in years)
            if is_far or (not years and _CALENDAR.search(rest)):
                yield Quota("urls_per_pattern", pattern, CALENDAR_URLS)
            elif barren and clicks > (CHAIN_CLICKS if leads_to_itself else 2 * CHAIN_URLS):
                yield Quota("urls_per_pattern", pattern, CHAIN_URLS)


def is_barren(new_urls: Sequence[str]) -> bool:
    """Whether a page led to next to nothing new, or only to one kind of URL. A list has both its
    next page and its items."""
    return len(new_urls) <= _FEW_URLS or len(set(map(pattern_of, new_urls))) == 1


def pattern_of(url: str) -> str:
    """The URL without its numbers and parameter values."""
    _, _, host, rest = url.split("/", 3)
    path, mark, query = rest.partition("?")
    names = "&".join(dict.fromkeys(param.partition("=")[0] for param in query.split("&")))
    return f"{host}/{_NUMBER.sub('N', path + mark + names)}"


def _years_in(rest: str, leads_to_itself: bool) -> list[int]:
    worded = _DATE_WORD.search(rest)
    dates = _DATE.findall(rest) if worded or leads_to_itself else []
    if worded and not dates:
        dates = _POSSIBLE_DATE.findall(rest)
    return [int("".join(date)[:9]) for date in dates]


def _filter_weight(url: str, source: str) -> int | None:
    """None unless `url` is its source with filters added or one changed, and has three or more."""
    path, _, query = url.partition("?")
    source_path, _, source_query = source.partition("?")
    if not query or path != source_path:
        return None
    filters, before = _filters(query), _filters(source_query)
    changed = {name for name, _ in filters ^ before}
    grows = bool(before) and before < filters
    if len(filters) < 3 or not (grows or len(changed) == 1):
        return None
    # An id picks a page, until a URL has collected several.
    ids = sum(bool(_IDENTIFIER.fullmatch(name)) for name, _ in filters)
    if ids <= 2 and any(map(_IDENTIFIER.fullmatch, changed)):
        return None
    # A number that moves on may be a page's, under a name that we do not know.
    return int(grows or not any(_LONG_NUMBER.search(value) for _, value in filters - before))


def _filters(query: str) -> set[tuple[str, str]]:
    params = (param.partition("=") for param in query.split("&") if param)
    return {
        (name, one)
        for name, _, values in params
        if not POSITION_PARAM.fullmatch(name)
        for one in _VALUE_SEPARATOR.split(values)
    }
