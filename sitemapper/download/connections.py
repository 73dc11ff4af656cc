"""The open connections: how many there may be, and what lies between each and aiohttp."""

import asyncio
import sys
from functools import partial
from typing import cast

from aiohttp.connector import Connection

from sitemapper.download.heads import HeadReader

_MOST = 512
# The store, the feeds, the log, the event loop and a browser's pipes.
_OTHER_FILES = 40


def most_sockets() -> int:
    """How many requests may be under way, and how many connections may be idle besides.

    A request may use two handles at once, for its DNS or for IPv4 and IPv6.
    """
    if sys.platform == "win32":
        return _MOST // 4  # Its select() takes 512 sockets.
    import resource

    handles = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    if handles == resource.RLIM_INFINITY:
        return _MOST
    return max(1, min(_MOST, (handles - _OTHER_FILES) // 3))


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
        transport.set_protocol(_Tidier(transport, cast(asyncio.Protocol, connection.protocol)))
        connection.add_callback(partial(self._end_request, transport))

    def _end_request(self, transport: asyncio.Transport) -> None:
        self._idle[transport] = None
        if len(self._idle) > self._most_idle:
            oldest = next(iter(self._idle))
            del self._idle[oldest]
            if not oldest.is_closing():
                oldest.abort()


class _Tidier(asyncio.Protocol):
    """Passes all on to aiohttp's protocol, with the response's head and chunks made tidy."""

    def __init__(self, transport: asyncio.Transport, protocol: asyncio.Protocol) -> None:
        self._transport = transport
        self._protocol = protocol
        self._reader = HeadReader()

    def data_received(self, data: bytes) -> None:
        for part in self._reader.feed(data):
            self._protocol.data_received(part)
        if self._reader.has_broken_chunks:
            self._transport.abort()  # The body breaks off there, as in a browser.

    def eof_received(self) -> bool | None:
        return self._protocol.eof_received()

    def connection_lost(self, exc: Exception | None) -> None:
        self._protocol.connection_lost(exc)

    def pause_writing(self) -> None:
        self._protocol.pause_writing()

    def resume_writing(self) -> None:
        self._protocol.resume_writing()
