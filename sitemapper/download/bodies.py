"""Which bodies are read, and reading them within their limits."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress

from aiohttp import ClientError
from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from sitemapper.config.options import Options
from sitemapper.engine.tasks import HTML, RECEIVED, SITEMAP, UNREAD, Want, is_users
from sitemapper.web import robots, sitemaps
from sitemapper.web.compression import decompress
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.headers import (
    HTML_TYPES,
    UNKNOWN_TYPES,
    HeaderLines,
    looks_like_html,
    media_type,
)
from sitemapper.web.text import size

MAX_TEXT_BYTES = 2 * 2**20

_TEXT_SECONDS = 5
_TEXT_TYPE = re.compile(
    r"text/(?!event-stream).*|application/(?:.*\+)?(?:x-)?(?:json|ndjson|xml|yaml|toml|javascript)"
)
_PEEK = 4096
_LONGEST_PEEK = 2**19
_DRAIN_BYTES = 64 * 1024
_DRAIN_SECONDS = 0.5
_MOST_WEIGHED = 5_000_000
_WEIGH_SECONDS = 5
_NO_SITEMAP = ("image/", "video/", "audio/", "font/", "application/pdf", "application/zip")


class BodyReader:
    """Reads one response's body, as far as it is wanted."""

    def __init__(self, next_chunk: Callable[[], Awaitable[bytes]], headers: HeaderLines) -> None:
        self._next_chunk = next_chunk
        self._headers = headers
        self._chunks: list[bytes] = []
        self._received = 0

    async def read(
        self, want: Want, options: Options, allow_longer: Callable[[], None]
    ) -> tuple[bytes, list[str]]:
        """The body of a 2xx, and the response's flags."""
        kind = media_type(self._headers.get("content-type", ""))
        if want == Want.ROBOTS:
            return await self._up_to(robots.MAX_BYTES), []
        may_be_sitemap = want == Want.START and not kind.startswith(_NO_SITEMAP)
        if want == Want.SITEMAP or (may_be_sitemap and sitemaps.is_sitemap(await self._peek())):
            allow_longer()
            return await self._up_to(sitemaps.MAX_BYTES), [SITEMAP]
        if want in (Want.PAGE, Want.START, Want.ALL) and await self._is_html(kind):
            return await self._whole(options.max_size), [HTML]
        if want == Want.ALL or (want != Want.STATUS and options.downloads(kind)):
            allow_longer()
            return await self._whole(options.max_size), []
        if want == Want.FILE and kind == "text/css":
            return await self._up_to(options.max_size), []
        if want == Want.FILE and options.audit and _must_be_weighed(kind, self._headers):
            with suppress(TimeoutError, ClientError, OSError):  # Its status is what was asked for.
                async with asyncio.timeout(min(_WEIGH_SECONDS, options.timeout / 2)):
                    await self._receive(_MOST_WEIGHED)
            return b"", [UNREAD, f"{RECEIVED}{self._received}"]
        if want in (Want.PAGE, Want.START) and _TEXT_TYPE.fullmatch(kind):
            return await self._short_text(min(options.max_size, MAX_TEXT_BYTES))
        return b"", [UNREAD]

    async def _short_text(self, most: int) -> tuple[bytes, list[str]]:
        """A text file is read for the diff's sake. One that is long or slow is no failure."""
        with suppress(TimeoutError, FetchError, ClientError):
            async with asyncio.timeout(_TEXT_SECONDS):
                return await self._whole(most), []
        return b"", [UNREAD]

    async def drain(self) -> bytes:
        """Returns the start of an error page. Reading a short one keeps the connection."""
        with suppress(TimeoutError, ClientError, OSError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await self._receive(_DRAIN_BYTES)
        try:
            return self._decode(_DRAIN_BYTES)[0]
        except FetchError:
            return b""

    async def _is_html(self, kind: str) -> bool:
        if kind in UNKNOWN_TYPES:
            return looks_like_html(await self._peek())
        return kind in HTML_TYPES

    async def _peek(self) -> bytes:
        """Returns the start of the body. zstd gives nothing before a whole block has come."""
        wanted = _PEEK
        while True:
            await self._receive(wanted)
            start = self._decode(16 * _PEEK)[0]
            if len(start) >= _PEEK or self._received <= wanted or wanted > _LONGEST_PEEK:
                return start
            wanted = 2 * self._received

    async def _up_to(self, most: int) -> bytes:
        """One byte more than `most` shows that there was more."""
        await self._receive(most)
        body, ended = self._decode(most + 1)
        if not ended and max(len(body), self._received) <= most:
            raise FetchError(Code.BODY, "the compressed body is cut short", cause=Cause.UNREADABLE)
        return body[: most + 1]

    async def _whole(self, most: int) -> bytes:
        declared = self._headers.get("content-length", "")
        if declared.isascii() and declared.isdigit() and int(declared[:20]) > most:
            raise _too_large(most)
        body = await self._up_to(most)
        if max(len(body), self._received) > most:
            raise _too_large(most)
        return body

    async def _receive(self, most: int) -> None:
        while self._received <= most and (chunk := await self._next_chunk()):
            self._chunks.append(chunk)
            self._received += len(chunk)

    def _decode(self, most: int) -> tuple[bytes, bool]:
        """Returns what has been received, decompressed, and whether its stream has ended."""
        body = b"".join(self._chunks)
        self._chunks = [body]
        codings = self._headers.get("content-encoding", "").replace("\n", ",").lower()
        if not codings or not body:
            return body, True
        ended = True
        for coding in reversed(codings.split(",", 4)):
            try:
                body, whole = decompress(body, coding.strip(), most)
            except ValueError as error:
                detail = f"not valid {coding}: {error}"
                raise FetchError(Code.BODY, detail, cause=Cause.UNREADABLE) from None
            ended = ended and whole
        return body, ended


def _must_be_weighed(kind: str, headers: HeaderLines) -> bool:
    """An audit reads an image, a script or a font only if the server does not say its size."""
    is_loaded_whole = any(word in kind for word in ("image/", "script", "font"))
    return is_loaded_whole and "content-length" not in headers


def _too_large(most: int) -> FetchError:
    return FetchError(Code.TOO_LARGE, f"the body is over {size(most)} (DOWNLOAD_MAXSIZE)")


def as_response(
    request: Request,
    status: int,
    headers: Iterable[tuple[bytes, bytes]] | Mapping[str, str],
    body: bytes,
    flags: list[str],
) -> Response:
    """A callback gets the class of response that Scrapy would give it."""
    kind = HtmlResponse if HTML in flags else Response
    if is_users(request):
        kind = responsetypes.from_args(headers=Headers(headers), url=request.url, body=body)
    return kind(request.url, status, headers, body, flags, request=request)
