"""The dates of a sitemap's listings."""

import re
from calendar import monthrange
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

_YEAR_OR_MONTH = re.compile(r"(\d{4})(?:-(\d\d))?")


def parse_lastmod(value: str) -> float | None:
    """The time of a W3C or, in RSS, an RFC 822 date. A year, month or day means its end."""
    try:
        moment = _moment(value.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None


def _moment(value: str) -> datetime:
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
