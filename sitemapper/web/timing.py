"""Dates, and how long to wait: back-off, Retry-After, strain on a host, and revisit intervals."""

import re
from calendar import monthrange
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from statistics import median

HOUR = 3600.0
DAY = 24 * HOUR
LONGEST_WAIT = 600.0
"""A host that asks for more, by Retry-After or Crawl-delay, is stopped instead."""
LONGEST_BACKOFF = 90.0
FAILURES_TO_STOP = 15
REFUSALS_TO_STOP = 6

_LONGEST_HOLD = 365 * DAY
_LEAST_SLOWDOWN = 0.25
_MOST_SLOWDOWN = 30.0
_MOST_FAILURE_SLOWDOWN = 3.0
_BASELINE_SAMPLES = 5
_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")


def backoff(tries: int, jitter: float) -> float:
    """1, 2, 4... seconds after the first, second, third failure; `jitter` (0 to 1) adds a half."""
    return min(2.0 ** min(tries - 1, 10), LONGEST_BACKOFF / 1.5) * (1 + jitter / 2)


def retry_after(value: str | None, sent: str | None, now: float) -> float | None:
    """The seconds that a Retry-After header asks for. `sent` is the response's Date header."""
    value = (value or "").strip()
    if value.isascii() and value.isdigit():
        return min(float(value), _LONGEST_HOLD)
    until = _time_by(parsedate_to_datetime, value)
    if until is None:
        return None
    # The server's own clock says how far off its date is, whatever ours says.
    return min(
        max(0.0, until - (_time_by(parsedate_to_datetime, sent or "") or now)), _LONGEST_HOLD
    )


def parse_date(date: str) -> float | None:
    """The time of a date of ISO 8601, RFC 822 or RFC 850."""
    times = (
        _time_by(datetime.fromisoformat, date.upper()),
        _time_by(parsedate_to_datetime, date),
        _time_by(parsedate_to_datetime, f"{date} 00:00"),
    )
    return next((time for time in times if time is not None), None)


def parse_lastmod(value: str) -> float | None:
    """The time of a W3C or, in RSS, an RFC 822 date. A year, month or day means its end."""
    return _time_by(_end_of_period, value.strip())


def _end_of_period(value: str) -> datetime:
    period = _YEAR_OR_MONTH.fullmatch(value)
    if period:
        year = int(period[1])
        month = int(period[2] or 12)
        value = f"{year:04}-{month:02}-{monthrange(year, month)[1]}"
    try:
        moment = datetime.fromisoformat(value)
    except ValueError:
        return parsedate_to_datetime(value)
    has_time = len(value) > len("2026-12-31")
    return moment if has_time else moment + timedelta(days=1)


def _time_by(parse: Callable[[str], datetime], text: str) -> float | None:
    """A date with no zone is in UTC."""
    try:
        moment = parse(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def iso(timestamp: float) -> str:
    moment = datetime.fromtimestamp(timestamp, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def next_interval(interval: float | None, *, changed: bool) -> float:
    """How long until a page is due again (SITEMAPPER_REVISIT=due)."""
    if interval is None:
        return DAY
    return max(HOUR, interval / 2) if changed else min(30 * DAY, interval * 2)


@dataclass
class Strain:
    """What a host's answers say about its health, and the extra rest that follows from it."""

    slowdown: float = 0.0
    failures: int = 0
    """URLs that failed on their first try since the last good answer."""
    refusals: int = 0
    """Answers in a row that asked us to wait."""
    setbacks: int = 0
    """Failures and refusals in all. A request sent before the last of them brings no news."""
    _usual: float = 0.0
    _slow: int = 0
    _first: list[float] = field(default_factory=list)

    def answered(self, latency: float) -> None:
        was_refused = self.refusals > 0
        self.failures = self.refusals = 0
        if len(self._first) < _BASELINE_SAMPLES:
            self._first.append(latency)
            self._usual = median(self._first)
        elif latency > max(3 * self._usual, self._usual + _LEAST_SLOWDOWN):
            # One slow page is just a slow page. A lasting change becomes the usual, slowly.
            self._slow += 1
            self._usual += (latency - self._usual) / 100
            if self._slow >= 3:
                self.slowdown = min(latency, _MOST_SLOWDOWN)
                return
        else:
            self._slow = 0
            self._usual += (latency - self._usual) / 10
        if not was_refused:
            self.slowdown = self.slowdown * 0.7 if self.slowdown > 0.05 else 0.0

    def failed(self) -> None:
        self.failures += 1
        self.setbacks += 1
        if self.failures >= 2:
            grown = min(max(_LEAST_SLOWDOWN, self.slowdown * 1.5), _MOST_FAILURE_SLOWDOWN)
            self.slowdown = max(self.slowdown, grown)

    def refused(self) -> None:
        self.refusals += 1
        self.setbacks += 1
        self.slowdown = min(max(2 * _LEAST_SLOWDOWN, 2 * self.slowdown), _MOST_SLOWDOWN)
