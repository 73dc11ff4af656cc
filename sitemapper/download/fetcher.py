"""One paced loop of redirects and retries, for every request of ours that is no row."""

import random
from collections.abc import Callable, Mapping

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitemapper.engine.hosts import Host
from sitemapper.engine.policy import LONGEST_HOST
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import HEADERS, HostTaken, Postponed, Want, headers_of, plain_request
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import REDIRECTS, location_in
from sitemapper.web.timing import REFUSALS_TO_STOP, backoff
from sitemapper.web.urls import bare, host_of, origin_of, resolve

_SHORTEST_REST = 0.05
_KEEP_THE_METHOD = (307, 308)


class HostStopped(Postponed):
    """The host of a request, or of one of its redirects, gets no further request."""

    def __init__(self, host: Host) -> None:
        super().__init__(host.stopped)
        self.host = host


class Fetcher:
    """Gets a URL through Scrapy's downloader, so that each hop and each try obeys its rules.

    It serves robots.txt, a health check, the proof of a login, and a rendered page's scripts.
    """

    def __init__(
        self,
        crawler: Crawler,
        want: Want,
        *,
        redirects: int,
        retries: int,
        retries_timeouts: bool = True,
        is_wanted: Callable[[], bool] = lambda: True,
    ) -> None:
        session = Session.of(crawler)
        self._crawler = crawler
        self._control = session.control
        self._session = session
        self._want = want
        self._redirects = redirects
        self._retries = retries
        self._retries_timeouts = retries_timeouts
        self._is_wanted = is_wanted

    async def get(self, url: str, meta: Mapping[str, object]) -> Response:
        """Returns the last answer, which is a redirect or a 5xx if the limits ran out.

        Raises FetchError if none came, Postponed if the URL cannot be asked for now, and whatever
        else a middleware raises. Each request gets `meta`, but its headers stay with their origin.
        """
        return await self.send("GET", url, b"", meta)

    async def send(
        self, method: str, url: str, body: bytes, meta: Mapping[str, object]
    ) -> Response:
        """Does as `get`, by any method. A body goes to its own origin only."""
        request = plain_request(url, self._want).replace(method=method, body=body)
        request.meta.update(meta)
        response = await self._with_retries(request)
        for _ in range(self._redirects):
            target = _target_of(response)
            if target is None:
                break
            request = request.replace(url=target)
            if request.method == "POST" and response.status not in _KEEP_THE_METHOD:
                request = request.replace(method="GET", body=b"")
            if origin_of(target) != origin_of(response.url):
                if request.method == "POST":
                    break
                request.meta.pop(HEADERS, None)
            response = await self._with_retries(request)
        return response

    async def _with_retries(self, request: Request) -> Response:
        if len(host_of(request.url)) > LONGEST_HOST:
            raise FetchError(Code.DNS, "no host has so long a name", final=True)
        host = self._session.hosts[host_of(request.url)]
        for tries in range(1, self._retries + 1):
            try:
                response = await self._past_refusals(request, host)
            except FetchError as error:
                if error.final or (error.code == Code.TIMEOUT and not self._retries_timeouts):
                    raise
            else:
                if response.status < 500:
                    return response
            await self._rest(host, backoff(tries, random.random()))
        return await self._past_refusals(request, host)

    async def _past_refusals(self, request: Request, host: Host) -> Response:
        """Asks again after a 429, for as long as the host is only paused."""
        for refusals in range(1, REFUSALS_TO_STOP + 1):
            response = await self._in_turn(request, host)
            if response.status != 429 and not host.stopped:
                return response
            if not host.is_held:
                await self._rest(host, backoff(refusals, random.random()))
        host.stop(f"{request.url} answered 429 {REFUSALS_TO_STOP} times")
        raise HostStopped(host)

    async def _in_turn(self, request: Request, host: Host) -> Response:
        """Sends one request, when the host is ready for it."""
        clock = self._session.clock
        while True:
            host.stop_if_held()
            await self._rest(host, host.ready_at - clock.now())
            began = clock.now()
            try:
                response: Response = await self._crawler.engine.download_async(request.copy())
            except HostTaken:
                raise
            except Postponed:
                await self._rest(host, _SHORTEST_REST)
            else:
                host.note_request_since(began)
                return response

    async def _rest(self, host: Host, seconds: float) -> None:
        """Raises Postponed as soon as there is nothing to wait for."""
        clock = self._session.clock
        until = clock.now() + seconds
        while True:
            if host.stopped:
                raise HostStopped(host)
            if self._control.stopping or not self._is_wanted():
                raise Postponed
            left = until - clock.now()
            if left <= 0:
                return
            await host.wait(left)


def _target_of(response: Response) -> str | None:
    location = location_in(headers_of(response))
    if response.status not in REDIRECTS or not location:
        return None
    target = resolve(location, response.url)
    return target and bare(target)
