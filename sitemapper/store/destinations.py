"""Where a URL ends up, whichever of the links to it and through it was met first."""

from collections.abc import Mapping
from http.client import responses
from typing import NamedTuple

from sitemapper.store.redirects import Redirect
from sitemapper.store.rows import Kind, Reason, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import BLOCKING_STATUSES, OUTSIDE_BLOCKING_STATUSES, Cause, Owner

# A robots.txt that fails in one of these ways shows that the server is there.
_SERVER_ANSWERED = (Cause.HTTP, Cause.BODY, Cause.REDIRECT)
_WORKED = "it worked last time; it is broken if the next run finds the same"


class Fault(NamedTuple):
    """Why a URL gives no page. It is dead if the link owns the fault, and else blocked."""

    owner: Owner
    status: int | None
    detail: str

    @property
    def is_dead(self) -> bool:
        return self.owner == Owner.LINK


def end_of(rows: Mapping[int, UrlRow], row: UrlRow) -> UrlRow:
    """Returns the last row on the way from this one. In a loop, it still has a target."""
    passed = {row.key}
    while row.target and row.target in rows and row.target not in passed and not row.error:
        row = rows[row.target]
        passed.add(row.key)
    return row


class RedirectGraph:
    """The rows of a run that failed or redirected, and those that their redirects lead to."""

    def __init__(self, store: RunStore, *, is_empty: bool = False) -> None:
        self.rows = {} if is_empty else {row.key: row for row in store.evidence.faulty_urls()}
        self.hops = [] if is_empty else list(store.evidence.redirects())
        self._stopped = store.hosts.stopped()
        self._by_url = {hop.url: hop for hop in self.hops}
        self._by_key = {hop.key: hop for hop in self.hops if hop.target != hop.key}

    def end_key(self, key: int) -> int:
        if key not in self.rows:
            return key
        return end_of(self.rows, self.rows[key]).key

    def chain(self, key: int, url: str) -> list[Redirect]:
        """Returns the redirects that this spelling of the URL goes through."""
        hops: list[Redirect] = []
        hop = self._by_url.get(url) or self._by_key.get(key)
        while hop and hop not in hops:
            hops.append(hop)
            hop = self._by_url.get(hop.location) or self._by_key.get(hop.target)
        return hops

    def fault(self, key: int) -> Fault | None:
        """Returns None if the URL works, was not requested, or failed by a fault of ours."""
        if key not in self.rows:
            return None
        end = end_of(self.rows, self.rows[key])
        fault = self._fault_of(end)
        if fault and end.key != key:
            route = describe(self.chain(key, self.rows[key].url))
            return fault._replace(detail=f"{route}: {fault.detail}")
        return fault

    def _fault_of(self, row: UrlRow) -> Fault | None:
        is_waiting = row.state == State.QUEUED and row.kind == Kind.EXTERNAL and not row.cause
        if is_waiting and row.host in self._stopped:
            return Fault(Owner.UNKNOWN, None, f"{row.host} was stopped: {self._stopped[row.host]}")
        return fault_of(row)


def fault_of(row: UrlRow) -> Fault | None:
    """Why the row at the end of a way gave no page."""
    if row.state == State.QUEUED:
        return None
    if row.state == State.SKIPPED:
        return _fault_of_skipped(row)
    owner = Cause(row.cause).owner if row.cause else Owner.LINK
    if owner == Owner.US:
        return None
    if row.cause == Cause.CHALLENGE:
        return Fault(owner, row.status, row.error or "")
    if row.cause == Cause.UNCONFIRMED:
        return Fault(owner, row.status, f"{row.error}, but {_WORKED}")
    may_be_turned_away = row.kind == Kind.EXTERNAL and row.cause != Cause.DOWN
    is_turned_away = may_be_turned_away and row.status in OUTSIDE_BLOCKING_STATUSES
    if row.status and (row.status in BLOCKING_STATUSES or is_turned_away):
        return Fault(Owner.UNKNOWN, row.status, status_phrase(row.status))
    if row.status and row.status >= 400 and owner == Owner.LINK:
        return Fault(owner, row.status, status_phrase(row.status))
    if row.error:
        return Fault(owner, row.status, row.error)
    if row.target:
        return Fault(Owner.LINK, row.status, "redirect: a loop")
    return None


def _fault_of_skipped(row: UrlRow) -> Fault | None:
    if row.reason != Reason.ROBOTS:
        return None
    if not row.cause:
        is_outside = row.kind == Kind.EXTERNAL
        return Fault(Owner.UNKNOWN, None, "robots.txt disallows it") if is_outside else None
    cause = Cause(row.cause)
    if cause == Cause.UNCONFIRMED:
        return Fault(cause.owner, None, f"{row.detail}, but {_WORKED}")
    if cause in _SERVER_ANSWERED:
        return Fault(Owner.UNKNOWN, None, f"its robots.txt cannot be read ({row.detail})")
    return None if cause.owner == Owner.US else Fault(cause.owner, None, row.detail or "")


def describe(chain: list[Redirect]) -> str:
    return ", then ".join(
        f"{'by script' if hop.by_script else hop.status} to {hop.location}" for hop in chain
    )


def status_phrase(status: int) -> str:
    return f"{status} {responses.get(status, '')}".strip()
