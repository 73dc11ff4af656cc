"""Where a URL ends up, whichever of the links to it and through it was met first."""

from http.client import responses
from typing import NamedTuple

from sitemapper.reports.model import FindingKind
from sitemapper.store.evidence import Evidence, Redirect
from sitemapper.store.rows import Kind, Reason, State, UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import PRIVATE_ADDRESS, Code

_BLOCKING = (401, 403, 429, 999)
# The page is there, and only we could not take it.
_OUR_LIMITS = (Code.TOO_LARGE, Code.RENDER)


class Fault(NamedTuple):
    kind: FindingKind
    status: int | None
    detail: str


class Fates:
    def __init__(self, store: RunStore) -> None:
        evidence = Evidence(store.db, store.run)
        self.rows = evidence.faulty_urls()
        self._stopped = store.hosts.stopped()
        hops = list(evidence.redirects())
        self._by_url = {hop.url: hop for hop in hops}
        self._by_key = {hop.key: hop for hop in hops if hop.target != hop.key}

    @property
    def any(self) -> bool:
        return bool(self.rows or self._by_url)

    def end(self, key: int) -> UrlRow | None:
        """The last row on the way. In a loop, it still has a target."""
        row, passed = self.rows.get(key), {key}
        while row and row.target and row.target not in passed and not row.error:
            passed.add(row.target)
            row = self.rows.get(row.target)
        return row

    def ends_unread(self, key: int) -> bool:
        """Whether its redirects lead to a page of the site that failed, refused or was skipped."""
        end = self.end(key)
        if end is None or end.kind == Kind.EXTERNAL:
            return False
        return end.status in (None, *_BLOCKING) or end.error is not None

    def chain(self, key: int, url: str) -> list[Redirect]:
        """The redirects that this spelling of the URL goes through."""
        hops: list[Redirect] = []
        while (hop := self._by_url.get(url) or self._by_key.get(key)) and hop not in hops:
            hops.append(hop)
            key, url = hop.target, hop.location
        return hops

    def fault(self, key: int) -> Fault | None:
        end = self.end(key)
        fault = self._fault_of(end) if end else None
        if fault and end and end.key != key:
            route = describe(self.chain(key, self.rows[key].url))
            return fault._replace(detail=f"{route}: {fault.detail}")
        return fault

    def _fault_of(self, row: UrlRow) -> Fault | None:
        status = row.status
        error = row.error or (row.detail if row.reason == Reason.ROBOTS else None)
        if status in _BLOCKING:
            return Fault(FindingKind.BLOCKED, status, _phrase(status))
        if status and status >= 400:
            return Fault(FindingKind.BROKEN, status, _phrase(status))
        if error and PRIVATE_ADDRESS in error:
            return Fault(FindingKind.BLOCKED, None, error)
        if error and not row.error and error.startswith((Code.HTTP, Code.BODY)):
            return Fault(FindingKind.BLOCKED, None, f"its robots.txt cannot be read ({error})")
        if error:
            return (
                None if error.startswith(_OUR_LIMITS) else Fault(FindingKind.BROKEN, status, error)
            )
        if row.target:
            return Fault(FindingKind.BROKEN, status, "redirect: a loop")
        if row.kind == Kind.EXTERNAL and row.reason == Reason.ROBOTS:
            return Fault(FindingKind.BLOCKED, None, "robots.txt disallows it")
        if row.kind == Kind.EXTERNAL and row.state == State.QUEUED and row.host in self._stopped:
            return Fault(
                FindingKind.BLOCKED, None, f"{row.host} was stopped: {self._stopped[row.host]}"
            )
        return None


def describe(chain: list[Redirect]) -> str:
    return ", then ".join(f"{hop.status} to {hop.location}" for hop in chain)


def _phrase(status: int) -> str:
    return f"{status} {responses.get(status, '')}".strip()
