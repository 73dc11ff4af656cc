"""The download handler for http and https."""

import asyncio
import time
from itertools import chain
from typing import Any, ClassVar, Self
from weakref import WeakKeyDictionary

import aiohttp
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import DummyStatsCollector

from sitemapper.download.bodies import BodyReader, as_response
from sitemapper.download.client import Client
from sitemapper.download.clienterrors import explain
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import UNREAD, WANT, Postponed, Want, is_users
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import header_lines

LONG_TIMEOUT = 300
"""Seconds for the body of a sitemap or a saved file."""
ERROR_BODY = "_sitemapper_error_body"
"""In Request.meta: the start of the body of an answer that is no 2xx."""

_CLIENT_ERRORS = (
    FetchError,
    aiohttp.ClientError,
    aiohttp.http.HttpProcessingError,
    MemoryError,
    OSError,
    ValueError,
)


class HttpHandler:
    """Sends a request, and reads as much of the answer as is wanted.

    Unlike Scrapy's handlers, it judges an address between DNS and the connection, and bounds the
    sockets that stay open over all hosts. It keeps the downloader/* stats, since Scrapy's
    middleware would count a postponed request as an exception, and a page not due as a response.

    Settings: DOWNLOAD_TIMEOUT, DOWNLOAD_MAXSIZE, DOWNLOADER_STATS, and those for TLS.
    """

    lazy = False
    _shared: ClassVar[WeakKeyDictionary[Crawler, Any]] = WeakKeyDictionary()

    def __init__(self, crawler: Crawler) -> None:
        session = Session.of(crawler)
        keeps_stats = crawler.settings.getbool("DOWNLOADER_STATS")
        self._count = (crawler.stats if keeps_stats else DummyStatsCollector(crawler)).inc_value
        self._control = session.control
        self._options = session.options
        self._client = Client(session)
        self._deadlines: set[asyncio.Timeout] = set()
        session.control.on_stop.append(self._drop_all)

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """One for both schemes, which share the limit on sockets."""
        if crawler not in cls._shared:
            cls._shared[crawler] = cls(crawler)
        handler: Self = cls._shared[crawler]
        return handler

    async def download_request(self, request: Request) -> Response:
        async with self._client.room:
            if self._control.stopping:
                raise Postponed
            self._count("downloader/request_count")
            self._count(f"downloader/request_method_count/{request.method}")
            self._count("downloader/request_bytes", len(request.url) + len(request.body))
            return await self._download(request)

    async def _download(self, request: Request) -> Response:
        began = time.monotonic()
        seconds = request.meta.get("download_timeout") or self._options.timeout
        deadline = asyncio.timeout(seconds)
        status = None

        def allow_longer() -> None:
            nonlocal seconds
            if not self._control.stopping and not deadline.expired():
                seconds = max(seconds, LONG_TIMEOUT)
                deadline.reschedule(asyncio.get_running_loop().time() + seconds)

        try:
            async with deadline:
                self._deadlines.add(deadline)
                async with await self._client.send(request) as answer:
                    status = answer.status
                    reader = BodyReader(answer.content.readany, header_lines(answer.raw_headers))
                    body, flags = b"", [UNREAD]
                    if 200 <= status < 300 or _wants_error_body(request, answer):
                        want = request.meta.get(WANT, Want.ALL)
                        body, flags = await reader.read(want, self._options, allow_longer)
                    elif not _asks_for_a_pause(answer) and not answer.content.at_eof():
                        request.meta[ERROR_BODY] = await reader.drain()
        except _CLIENT_ERRORS as error:
            if self._control.stopping:
                raise Postponed from None
            failure = explain(error, in_body=status is not None)
            if deadline.expired():
                failure = FetchError(Code.TIMEOUT, f"no whole answer in {seconds:g} s")
            failure.status = status
            self._count("downloader/exception_count")
            self._count(f"downloader/exception_type_count/{failure.code}")
            raise failure from None
        finally:
            self._deadlines.discard(deadline)
            request.meta["download_latency"] = time.monotonic() - began
        self._count("downloader/response_count")
        self._count(f"downloader/response_status_count/{status}")
        head = sum(map(len, chain.from_iterable(answer.raw_headers)))
        self._count("downloader/response_bytes", head + len(body))
        return as_response(request, status, answer.raw_headers, body, flags)

    def _drop_all(self) -> None:
        for deadline in self._deadlines:
            if not deadline.expired():
                deadline.reschedule(0)

    async def close(self) -> None:
        await self._client.close()


def _wants_error_body(request: Request, answer: aiohttp.ClientResponse) -> bool:
    """A callback or a page's script may read what an error says."""
    if is_users(request):
        return True
    return request.meta[WANT] == Want.ALL and answer.status >= 400 and not _asks_for_a_pause(answer)


def _asks_for_a_pause(answer: aiohttp.ClientResponse) -> bool:
    """Waiting for such an answer's body would let other requests out in the meantime."""
    return answer.status == 429 or (answer.status == 503 and "Retry-After" in answer.headers)
