"""The shapes of an endless supply of URLs: filters that combine, calendars, paths that grow.

A count alone cannot tell a trap from a large site: a shop has 500,000 URLs of one pattern.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from sitemapper.heuristics.views import Referral, UrlShape
from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.web.urls import split_url

PATTERN_LIMIT_NAME = "urls_per_pattern"
CHAIN_CLICKS = 50
"""Past this depth, pages of one pattern that lead to each other may have no end."""

_CALENDAR = any_of("urls.date.calendar")
_CALENDAR_WORD = re.compile(rf"(?<![a-z]){_CALENDAR}(?![a-z])", re.IGNORECASE)
_DATE_WORD = re.compile(rf"(?<![a-z])(?:{_CALENDAR}|{any_of('urls.date.other')})(?![a-z])", re.I)
_YEAR = r"(?P<year>[12]\d{3})"
_MONTH = r"(?P<month>0?[1-9]|1[0-2])"
_DAY = r"(?P<day>[0-3]?\d)"
_DATES = [
    re.compile(rf"(?<!\d){form}(?!\d)")
    for form in (
        rf"{_YEAR}[-/_]{_MONTH}(?:[-/_]{_DAY})?",
        rf"(?:{_DAY}[-./])?{_MONTH}[-./]{_YEAR}",
        rf"{_YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)?",
        r"(?P<seconds>1\d{9})",
        _YEAR,
    )
]
_FOUR_DIGITS = re.compile(r"\d{4}")
# One link that is wrong makes a few URLs. A trap makes more.
_FEWEST_FILTERED_URLS = 10


@dataclass(frozen=True)
class TrapLimits:
    """The limits by their names in SITEMAPPER_TRAP_LIMITS. 0 lifts one."""

    url_length: int = 2_048
    params: int = 20
    path_depth: int = 20
    repeated_segments: int = 3
    urls_per_pattern: int | None = None
    """None counts only the URLs that look endless; a number caps every pattern."""
    pages_per_host: int = 5_000_000
    views: int = 10
    """The requests that one form of URL may waste: see budget.py."""

    def broken_by(self, url: str) -> str | None:
        """The name of the limit that this URL is past by its shape alone."""
        if 0 < self.url_length < len(url):
            return "url_length"
        parts = split_url(url)
        if 0 < self.params <= parts.query.count("&"):
            return "params"
        segments = parts.segments
        if 0 < self.path_depth < len(segments):
            return "path_depth"
        if 0 < self.repeated_segments < len(segments):
            names = Counter(segment for segment in segments if not segment.isdigit())
            if max(names.values(), default=0) > self.repeated_segments:
                return "repeated_segments"
        return None


class Date(NamedTuple):
    """The date in a URL."""

    year: int
    month: int
    has_day: bool
    calendar: str
    """What the URL has in common with those of other dates."""


@lru_cache(maxsize=256)
def date_in(url: UrlShape) -> Date | None:
    """Finds what may be a date. `is_calendar_link` says whether to believe it."""
    year = _value_of(url, "year")
    if year and re.fullmatch(r"-?\d{1,6}", year):
        month = _value_of(url, "month")
        number = int(month) if re.fullmatch(_MONTH, month) else 1
        return Date(int(year), number, bool(_value_of(url, "day")), url.pattern)
    for name, value in url.params:
        if found := _search_date(value):
            return _date_of(found, f"{url.script}?{name}")
    if found := _search_date(url.path):
        # The rest of /2024/05/sencha names one article, so that is a calendar of one page.
        return _date_of(found, f"{url.host}{url.path[: found.start()]}*{url.path[found.end() :]}")
    return None


def _value_of(url: UrlShape, meaning: str) -> str:
    for name, value in url.params:
        if words(f"urls.parameter.{meaning}").fullmatch(name):
            return value
    return ""


def _search_date(text: str) -> re.Match[str] | None:
    if not _FOUR_DIGITS.search(text):
        return None
    return next(filter(None, (form.search(text) for form in _DATES)), None)


def _date_of(found: re.Match[str], calendar: str) -> Date:
    parts = found.groupdict()
    if "seconds" in parts:
        moment = datetime.fromtimestamp(int(parts["seconds"]), UTC)
        return Date(moment.year, moment.month, True, calendar)
    return Date(int(parts["year"]), int(parts.get("month", 1)), bool(parts.get("day")), calendar)


@lru_cache(maxsize=256)
def has_calendar_word(url: UrlShape) -> bool:
    return bool(_CALENDAR_WORD.search(_text_of(url)))


def is_calendar_link(link: Referral) -> bool:
    """/events/2031-03 is one, and so is /2031/03 from /2031/02. /item/2031-3 from a list is not."""
    url = link.to
    follows_its_kind = url.pattern == link.origin.pattern
    if date_in(url) is None:
        return follows_its_kind and has_calendar_word(url)  # /calendar?week=-37
    text = _text_of(url)
    return bool(_DATE_WORD.search(text) or (follows_its_kind and _DATES[0].search(text)))


def _text_of(url: UrlShape) -> str:
    return " ".join([url.path, *map("=".join, url.params)])


def is_in_a_chain(link: Referral) -> bool:
    return link.clicks > CHAIN_CLICKS and link.to.pattern == link.origin.pattern


def has_filters_in_the_path(link: Referral, is_known: Callable[[str], bool]) -> bool:
    """/red/wool/large/ looks like folders, except that any one of them can be left out."""
    parts = split_url(link.url)
    segments = parts.segments
    if parts.query or len(segments) < 3:
        return False
    before = split_url(link.source).segments
    width = len(segments) - len(before)  # 1 for /red/, and 2 for /colour/red/.
    if width not in (1, 2) or len(segments) < 3 * width or not set(before) <= set(segments):
        return False
    slash = "/" if parts.path.endswith("/") else ""
    for start in (len(segments) - n * width for n in (3, 2, 1)):
        shorter = "/".join(segments[:start] + segments[start + width :])
        if not is_known(f"{parts.scheme}://{parts.host}/{shorter}{slash}"):
            return False
    return True


class TrapKind(Enum):
    """How a site makes URLs without end."""

    FILTERS = auto()
    FILTERS_IN_THE_PATH = auto()
    CALENDAR = auto()
    GROWING_URL = auto()
    CHAIN = auto()


@dataclass
class Trap:
    """The URLs that were cut for one cause."""

    kind: TrapKind
    example: Referral
    urls: int = 0
    added: Counter[str] = field(default_factory=Counter)
    """The names of the parameters that its links add."""

    @property
    def is_endless(self) -> bool:
        """A wiki's old revision has a parameter more than its page, but there it ends."""
        if self.kind != TrapKind.FILTERS:
            return True
        has_many_names = len(self.added) > 2
        return self.urls >= _FEWEST_FILTERED_URLS and (
            has_many_names or _keeps_growing(self.example)
        )


def _keeps_growing(link: Referral) -> bool:
    """Whether the link adds a filter to three, or a second value to a parameter."""
    had = [name for name, _ in link.origin.filters]
    return len(had) > 2 or any(name in had for name, _ in link.new_filters)


def _clearest_first(link: Referral) -> tuple[bool, int, str]:
    return not _keeps_growing(link), len(link.url), link.url


def find_traps(
    cut: Iterable[tuple[Referral, str]], is_known: Callable[[str], bool], today: date
) -> list[Trap]:
    """Sorts the URLs that were cut, each with its limit, by cause. Most views have none."""
    found: dict[tuple[TrapKind, str], Trap] = {}
    for link, limit in cut:
        kind = _kind_of(link, limit, is_known, today)
        if kind is None:
            continue
        place = link.to.script if kind == TrapKind.FILTERS else link.to.host
        trap = found.setdefault((kind, place), Trap(kind, link))
        trap.urls += 1
        # The same example in every run, so that the finding keeps its age.
        trap.example = min(trap.example, link, key=_clearest_first)
        if kind == TrapKind.FILTERS:
            trap.added.update({name for name, _ in link.new_filters})
    return [trap for trap in found.values() if trap.is_endless]


def _kind_of(
    link: Referral, limit: str, is_known: Callable[[str], bool], today: date
) -> TrapKind | None:
    if limit in ("repeated_segments", "path_depth", "url_length", "params"):
        # One long link on an ordinary page has not grown step by step.
        has_grown = len(link.url) > len(link.source) > len(link.url) * 0.75
        return TrapKind.GROWING_URL if has_grown and link.to.host == link.origin.host else None
    if len(link.origin.filters) > 1 and link.adds_a_filter and link.combines_filters:
        return TrapKind.FILTERS
    if is_calendar_link(link):
        found = date_in(link.to)
        if found is None or is_in_a_chain(link):
            return TrapKind.CALENDAR
        is_past = (found.year, found.month) <= (today.year, today.month)
        return None if is_past or link.origin.pattern != link.to.pattern else TrapKind.CALENDAR
    if is_in_a_chain(link):
        return TrapKind.CHAIN
    return TrapKind.FILTERS_IN_THE_PATH if has_filters_in_the_path(link, is_known) else None
