"""The rest between a response and the next request to its host."""

import random
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitemapper.engine.hosts import Host
from sitemapper.engine.tasks import TASK, WANT, HostTaken, Postponed, Want
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.failures import Code, FetchError, Owner

_PERMIT = "_sitemapper_permit"
_ROBOTS_PATIENCE = 60
# Of two workers whose pages wait for each other's hosts, one gives up first.
_BROWSER_PATIENCE = (3, 12)
_HOST_FAULTS = (Code.DNS, Code.CONNECTION, Code.TLS, Code.TIMEOUT, Code.BODY, Code.HTTP)


class _Permit(NamedTuple):
    """A permit for one request to a host."""

    host: Host
    setbacks: int
    """The host's count when it was given. If that has risen since, the answer is old news."""


class PacingMiddleware(SessionMiddleware):
    """Holds a request back until its host has rested.

    The scheduler hands a page out when its host is ready, so as a rule only robots.txt and what a
    browser loads wait here.

    Settings: DOWNLOAD_DELAY, CONCURRENT_REQUESTS_PER_DOMAIN.
    """

    async def process_request(self, request: Request) -> None:
        host = self.host_for(request)
        host.join_line()
        try:
            await self._wait_for_turn(host, request)
        finally:
            host.leave_line()
        host.begin_request()
        request.meta[_PERMIT] = _Permit(host, host.strain.setbacks)
        request.meta["download_slot"] = host.name

    async def _wait_for_turn(self, host: Host, request: Request) -> None:
        clock = self.session.clock
        began = clock.now()
        while True:
            host.stop_if_held()
            now = clock.now()
            if self.session.may_send(host):
                if host.active < host.slots and host.ready_at <= now:
                    return
            elif self.control.stopping or host.stopped or TASK in request.meta:
                # A row that would wait long goes back to the queue, and frees its place.
                raise Postponed
            elif not self.session.worker.holds(host):
                _give_up_after_a_while(host, request, now - began)
            rest = host.ready_at - now
            await host.wait(rest if rest > 0 else 1)

    def process_response(self, request: Request, response: Response) -> Response:
        host = _return_permit(request)
        if host and response.status >= 500:
            _note_failure(host, request, f"the server answered {response.status}")
        elif host and response.status != 429:
            host.note_answer(request.meta.get("download_latency", 0))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        host = _return_permit(request)
        if not host or not isinstance(exception, FetchError):
            return
        if exception.code in _HOST_FAULTS and exception.cause.owner != Owner.US:
            _note_failure(host, request, str(exception))


def _give_up_after_a_while(host: Host, request: Request, waited: float) -> None:
    """Raises if another worker has kept the host for too long."""
    cause = f"another worker did not give up {host.name}"
    if request.meta.get(WANT) == Want.ROBOTS:
        if waited > _ROBOTS_PATIENCE:
            raise FetchError(Code.TIMEOUT, cause)
    elif waited > random.uniform(*_BROWSER_PATIENCE):
        raise HostTaken(cause)


def _return_permit(request: Request) -> Host | None:
    """Returns the host, if the answer says anything new about its health."""
    permit: _Permit | None = request.meta.pop(_PERMIT, None)
    if permit is None:
        return None
    permit.host.end_request()
    if permit.host.strain.setbacks != permit.setbacks:
        return None
    return permit.host


def _note_failure(host: Host, request: Request, what: str) -> None:
    """Retries do not count: a few broken pages are no sign of a broken host."""
    task = request.meta.get(TASK)
    if task and task.row.tries == 0:
        host.note_failure(what)
