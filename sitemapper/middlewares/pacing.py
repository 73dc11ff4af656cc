"""The rest between a response and the next request to its host."""

import random

from scrapy import Request
from scrapy.http import Response

from sitemapper.frontier.hosts import Host
from sitemapper.frontier.tasks import TASK, WANT, HostTaken, Postponed, Want
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.timing import FAILURES_TO_STOP

_TURN = "_sitemapper_turn"
_ROBOTS_PATIENCE = 60
# Of two workers whose pages wait for each other's hosts, one gives up first.
_BROWSER_PATIENCE = (3, 12)
_HOST_FAULTS = (Code.DNS, Code.CONNECTION, Code.TLS, Code.TIMEOUT, Code.BODY, Code.HTTP)


class PacingMiddleware(SessionMiddleware):
    """The scheduler hands a page out when its host is ready, so as a rule only robots.txt and what
    a browser loads wait here.

    Settings: DOWNLOAD_DELAY, CONCURRENT_REQUESTS_PER_DOMAIN.
    """

    async def process_request(self, request: Request) -> None:
        host = self.host_for(request)
        host.waiting += 1
        try:
            await self._wait_for_turn(host, request)
        finally:
            host.waiting -= 1
        host.active += 1
        host.contacted = True
        request.meta[_TURN] = host, host.strain.setbacks
        request.meta["download_slot"] = host.name

    async def _wait_for_turn(self, host: Host, request: Request) -> None:
        session, is_task = self.session, TASK in request.meta
        is_robots, began = request.meta.get(WANT) == Want.ROBOTS, session.hosts.now()
        patience = _ROBOTS_PATIENCE if is_robots else random.uniform(*_BROWSER_PATIENCE)
        while True:
            session.hosts.stop_if_held(host)
            now, ours = session.hosts.now(), session.worker.holds(host)
            # A row that would wait long goes back to the queue, and frees its place for others.
            if (
                session.stopping
                or host.stopped
                or (is_task and (not ours or host.held_until > now))
            ):
                raise Postponed
            if ours and host.active < host.slots and host.ready_at <= now:
                return
            if not ours and now > began + patience:
                cause = f"another worker did not give up {host.name}"
                raise FetchError(Code.TIMEOUT, cause) if is_robots else HostTaken(cause)
            await host.wait(host.ready_at - now if host.ready_at > now else 1)

    def process_response(self, request: Request, response: Response) -> Response:
        if host := self._end_turn(request):
            if response.status >= 500:
                self._failed(host, request, f"the server answered {response.status}")
            elif response.status != 429:
                host.strain.answered(request.meta.get("download_latency", 0))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        host = self._end_turn(request)
        if host and isinstance(exception, FetchError) and exception.code in _HOST_FAULTS:
            self._failed(host, request, str(exception))

    def _end_turn(self, request: Request) -> Host | None:
        """Returns the host, if the outcome says anything new about its health."""
        host: Host | None
        host, setbacks = request.meta.pop(_TURN, (None, 0))
        if host:
            host.active -= 1
            host.answered_at = self.session.hosts.now()
            host.notify()
        return host if host and host.strain.setbacks == setbacks else None

    def _failed(self, host: Host, request: Request, cause: str) -> None:
        """Retries do not count: a few broken pages are no sign of a broken host."""
        task = request.meta.get(TASK)
        if task and task.row.tries == 0:
            host.strain.failed()
            if host.strain.failures >= FAILURES_TO_STOP:
                self.session.hosts.stop(host, f"{FAILURES_TO_STOP} URLs in a row failed ({cause})")
