"""The download handler for http and https."""

import asyncio
import time
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import aiohttp
from aiohttp.connector import Connection
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes
from yarl import URL

from sitemapper.crawl.session import Session
from sitemapper.download.bodies import BodyReader
from sitemapper.download.errors import PROXY_LOGIN, explain
from sitemapper.download.guard import Guard, Lookup
from sitemapper.frontier.tasks import HTML, UNREAD, WANT, Postponed, Want
from sitemapper.web.compression import ACCEPTED
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import header_lines
from sitemapper.web.urls import bare, host_of, hostname_of

LONG_TIMEOUT = 300
"""Seconds for the body of a sitemap or a saved file."""
MAX_HEADER_BYTES = 128 * 1024
MAX_HEADERS = 1_000

_CLIENT_ERRORS = (
    FetchError,
    aiohttp.ClientError,
    aiohttp.http.HttpProcessingError,
    OSError,
    ValueError,
)


class HttpHandler:
    """Scrapy's own handlers cannot skip a body by its type and keep the connection, bound what a
    body expands to, or judge an address between DNS and the connection.

    Settings: DOWNLOAD_TIMEOUT, DOWNLOAD_MAXSIZE, DOWNLOAD_VERIFY_CERTIFICATES, COOKIES_ENABLED.
    """

    lazy = False
    _shared: ClassVar[WeakKeyDictionary[Crawler, Any]] = WeakKeyDictionary()

    def __init__(self, session: Session) -> None:
        self._session = session
        self._options = session.options
        self._guard = Guard([hostname_of(host_of(url)) for url in session.run.starts])
        self._clients: dict[bool, aiohttp.ClientSession] = {}
        self._cookies: aiohttp.abc.AbstractCookieJar | None = None
        self._deadlines: set[asyncio.Timeout] = set()
        self._drops_connections: set[str] = set()
        session.control.on_stop.append(self._drop_all)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """One for both schemes, which share cookies."""
        if crawler not in cls._shared:
            cls._shared[crawler] = cls(Session.of(crawler))
        handler: Self = cls._shared[crawler]
        return handler

    async def download_request(self, request: Request) -> Response:
        began = time.monotonic()
        seconds = request.meta.get("download_timeout") or self._options.timeout
        deadline = asyncio.timeout(seconds)
        status = None

        def allow_longer() -> None:
            nonlocal seconds
            if not self._session.control.stopping and not deadline.expired():
                seconds = max(seconds, LONG_TIMEOUT)
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)

        try:
            async with deadline:
                self._deadlines.add(deadline)
                async with await self._send(request) as answer:
                    status = answer.status
                    reader = BodyReader(answer.content, header_lines(answer.raw_headers))
                    body, flags = b"", [UNREAD]
                    if 200 <= status < 300:
                        want = request.meta.get(WANT, Want.ALL)
                        body, flags = await reader.read(want, self._options, allow_longer)
                    elif status not in (429, 503):
                        await reader.drain()
        except _CLIENT_ERRORS as error:
            if self._session.control.stopping:
                raise Postponed from None
            failure = explain(error, in_body=status is not None)
            if deadline.expired():
                failure = FetchError(Code.TIMEOUT, f"no whole answer in {seconds:g} s")
            failure.status = status
            raise failure from None
        finally:
            self._deadlines.discard(deadline)
            request.meta["download_latency"] = time.monotonic() - began
        return _response(request, answer, body, flags)

    async def _send(self, request: Request) -> aiohttp.ClientResponse:
        url, proxy = bare(request.url), request.meta.get("proxy")
        host = host_of(url)
        await self._guard.check_name(hostname_of(host), through_proxy=bool(proxy))
        headers = {
            name.decode(): b", ".join(values).decode(errors="replace")
            for name, values in request.headers.items()
        }
        headers.setdefault("Accept-Encoding", ACCEPTED)
        if host in self._drops_connections:
            headers["Connection"] = "close"
        for_proxy = None
        if proxy and url.startswith("https:"):
            for_proxy = {"User-Agent": self._options.user_agent}
            if "Proxy-Authorization" in headers:
                for_proxy["Proxy-Authorization"] = headers.pop("Proxy-Authorization")
        answer = await self._client(guarded=not proxy).request(
            request.method,
            URL(url, encoded=True),
            headers=headers,
            data=request.body or None,
            allow_redirects=False,
            proxy=proxy,
            proxy_headers=for_proxy,
        )
        if proxy and answer.status == 407:
            answer.close()
            raise FetchError(Code.CONNECTION, PROXY_LOGIN, final=True)
        return answer

    def _client(self, *, guarded: bool) -> aiohttp.ClientSession:
        if guarded in self._clients:
            return self._clients[guarded]
        session = self._session

        class CheckedRequest(aiohttp.ClientRequest):
            async def send(self, conn: Connection) -> aiohttp.ClientResponse:
                """Connecting takes time, in which the host may have been stopped."""
                if not session.frontier.may_send(session.frontier.hosts[host_of(str(self.url))]):
                    raise Postponed
                return await super().send(conn)

        if self._cookies is None:
            jar = aiohttp.CookieJar(unsafe=True, quote_cookie=False)
            self._cookies = jar if self._options.cookies else aiohttp.DummyCookieJar()
        self._clients[guarded] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                limit=0,
                resolver=self._guard if guarded else Lookup(),
                ttl_dns_cache=300,
                ssl=self._options.verify_certificates,
            ),
            cookie_jar=self._cookies,
            request_class=CheckedRequest,
            middlewares=(self._without_second_try,),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
            read_bufsize=2**18,
        )
        return self._clients[guarded]

    async def _without_second_try(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """aiohttp would repeat a dropped request at once, which is neither paced nor counted."""
        try:
            return await send(request)
        except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
            if not isinstance(error, aiohttp.ClientConnectorError):
                self._drops_connections.add(host_of(str(request.url)))
            raise explain(error, in_body=False) from None

    def _drop_all(self) -> None:
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(0)

    async def close(self) -> None:
        while self._clients:
            await self._clients.popitem()[1].close()


def _response(
    request: Request, answer: aiohttp.ClientResponse, body: bytes, flags: list[str]
) -> Response:
    headers = answer.raw_headers
    kind = HtmlResponse if HTML in flags else Response
    if WANT not in request.meta:
        kind = responsetypes.from_args(headers=Headers(headers), url=request.url, body=body)
    return kind(request.url, answer.status, headers, body, flags, request=request)
