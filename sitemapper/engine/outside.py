"""Checking links to other sites calmly: not every night, and with no alarm for one bad minute."""

from sitemapper.engine.tasks import NOT_DUE, Answer
from sitemapper.store.rows import State, UrlRow
from sitemapper.store.urls import LastCheck
from sitemapper.web.failures import Cause
from sitemapper.web.headers import GONE
from sitemapper.web.timing import next_interval

_NO_ANSWER = (Cause.DNS, Cause.CONNECTION, Cause.TLS, Cause.TIMEOUT)
_BAD_ANSWER = (Cause.HTTP, Cause.BODY)


def set_next_check(row: UrlRow, answer: Answer, last: LastCheck | None, now: float) -> None:
    """The interval grows as a page's does, for as long as the link works."""
    if last and NOT_DUE in answer.flags:
        row.due_at, row.revisit_after = last.row.due_at, last.row.revisit_after
    elif row.state == State.DONE:
        interval = last.row.revisit_after if last and last.worked else None
        row.revisit_after = next_interval(interval, changed=False)
        row.due_at = now + row.revisit_after


def confirmed_cause(row: UrlRow, last: LastCheck | None) -> str | None:
    """A link that worked last time is dead only when two runs in a row say so, or it is gone."""
    # A skipped row has the cause of its robots.txt. A bad answer there kills no link anyway.
    may_pass = _NO_ANSWER if row.state == State.SKIPPED else (*_NO_ANSWER, *_BAD_ANSWER)
    if last is None or row.cause not in may_pass or row.status in GONE:
        return row.cause
    if last.worked:
        return Cause.UNCONFIRMED
    return Cause.DOWN if last.end.cause in (Cause.UNCONFIRMED, Cause.DOWN) else row.cause
