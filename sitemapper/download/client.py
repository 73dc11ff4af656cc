"""Sending one request with aiohttp, over a bounded number of connections."""

import asyncio
import ssl
import sys
from functools import cached_property, partial
from typing import cast

import aiohttp
from aiohttp.connector import Connection
from scrapy import Request
from yarl import URL

from sitemapper.download.clienterrors import explain, proxy_answered
from sitemapper.download.guard import Guard, ProxyLookup
from sitemapper.download.lenient import LenientProtocol
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import TASK, Postponed
from sitemapper.web.compression import ACCEPTED
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.urls import bare, host_of

MAX_HEADER_BYTES = 128 * 1024
MAX_HEADERS = 1_000

_MOST_SOCKETS = 512
# The store, the feeds, the log, the event loop and a browser's pipes.
_OTHER_FILES = 40


class Client:
    """aiohttp, with nothing of its own accord: no redirect, retry, cookie or decompression."""

    def __init__(self, session: Session) -> None:
        self.room = asyncio.Semaphore(most_sockets())
        """A request holds it for as long as it has a connection."""
        self._options = session.options
        self._run = session
        self._keys = session.arguments.keys
        self._guard = Guard(session.run.starts)
        self._connections = Connections(most_idle=most_sockets())
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._drops_connections: set[str] = set()

    async def send(self, request: Request) -> aiohttp.ClientResponse:
        url = bare(request.url)
        proxy = request.meta.get("proxy")
        if proxy and not proxy.startswith(("http://", "https://")):
            detail = "only an http or https proxy can be used"
            raise FetchError(Code.CONNECTION, detail, cause=Cause.PROXY, final=True)
        task = request.meta.get(TASK)
        redirected_from = task.row.hops[-1].url if task and task.row.chain else None
        await self._guard.check(url, redirected_from, through_proxy=bool(proxy))
        headers, for_tunnel = self._headers(request, url, proxy)
        needs_tls = url.startswith("https:") or str(proxy).startswith("https:")
        answer = await self._session(through_proxy=bool(proxy)).request(
            request.method,
            URL(self._keys.reveal(url), encoded=True),
            headers=headers,
            data=request.body or None,
            allow_redirects=False,
            proxy=proxy,
            proxy_headers=for_tunnel,
            ssl=self._tls if needs_tls else True,
        )
        if proxy and answer.status == 407:
            answer.close()
            raise proxy_answered(answer.status)
        return answer

    async def close(self) -> None:
        while self._sessions:
            await self._sessions.popitem()[1].close()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """Reading the certificates takes a tenth of a second, which a crawl by http is spared."""
        from sitemapper.download.tls import tls_context

        return tls_context(self._options)

    def _headers(
        self, request: Request, url: str, proxy: str | None
    ) -> tuple[dict[str, str], dict[str, str] | None]:
        """Returns those of the request, and those of the CONNECT before it."""
        headers = {
            name.decode(): b", ".join(values).decode(errors="replace")
            for name, values in request.headers.items()
        }
        headers.setdefault("Accept-Encoding", ACCEPTED)
        if host_of(url) in self._drops_connections:
            headers["Connection"] = "close"
        if proxy and url.startswith("http:"):
            return headers, None
        login = headers.pop("Proxy-Authorization", None)
        if not proxy:
            return headers, None
        for_tunnel = {"User-Agent": self._options.user_agent}
        if login:
            for_tunnel["Proxy-Authorization"] = login
        return headers, for_tunnel

    def _session(self, *, through_proxy: bool) -> aiohttp.ClientSession:
        if through_proxy in self._sessions:
            return self._sessions[through_proxy]
        run = self._run
        connections = self._connections

        class CheckedRequest(aiohttp.ClientRequest):
            """Lets us act between the connection and the request's first byte."""

            async def send(self, conn: Connection) -> aiohttp.ClientResponse:
                """Connecting takes time, in which the host may have been stopped."""
                if not run.may_send(run.hosts[host_of(str(self.url))]):
                    raise Postponed
                connections.begin_request(conn)
                # The server need not say that it will close too (RFC 9112, section 9.6).
                if (
                    conn.protocol is not None
                    and "close" in self.headers.get("Connection", "").lower()
                ):
                    conn.protocol.force_close()
                return await super().send(conn)

        resolver = ProxyLookup() if through_proxy else self._guard
        self._sessions[through_proxy] = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, resolver=resolver, ttl_dns_cache=300),
            cookie_jar=aiohttp.DummyCookieJar(),
            request_class=CheckedRequest,
            middlewares=(self._without_second_try,),
            timeout=aiohttp.ClientTimeout(),
            auto_decompress=False,
            max_line_size=MAX_HEADER_BYTES,
            max_field_size=MAX_HEADER_BYTES,
            max_headers=MAX_HEADERS,
            read_bufsize=2**18,
        )
        return self._sessions[through_proxy]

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


def most_sockets() -> int:
    """How many requests may be under way, and how many connections may be idle besides.

    A request may use two handles at once, for its DNS or for IPv4 and IPv6.
    """
    if sys.platform == "win32":
        return _MOST_SOCKETS // 4  # Its select() takes 512 sockets.
    import resource

    handles = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if handles == resource.RLIM_INFINITY:
        return _MOST_SOCKETS
    return max(1, min(_MOST_SOCKETS, (handles - _OTHER_FILES) // 3))


class Connections:
    """Closes the connection that has been idle longest when too many are. aiohttp keeps all."""

    def __init__(self, most_idle: int) -> None:
        self._most_idle = most_idle
        self._idle: dict[asyncio.Transport, None] = {}

    def begin_request(self, connection: Connection) -> None:
        transport = connection.transport
        if transport is None or transport.is_closing():
            return  # Sending will fail.
        self._idle.pop(transport, None)
        transport.set_protocol(
            LenientProtocol(transport, cast(asyncio.Protocol, connection.protocol))
        )
        connection.add_callback(partial(self._end_request, transport))

    def _end_request(self, transport: asyncio.Transport) -> None:
        self._idle[transport] = None
        if len(self._idle) > self._most_idle:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            if not oldest.is_closing():
                oldest.abort()
