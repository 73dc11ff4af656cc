"""DNS, and the guard that keeps a crawl of a public site away from private addresses."""

import asyncio
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from aiohttp.abc import AbstractResolver, ResolveResult

from sitemapper.download.errors import failed_lookup, no_proxy
from sitemapper.web.failures import PRIVATE_ADDRESS, Cause, Code, FetchError
from sitemapper.web.scope import is_address, is_private


class Lookup(AbstractResolver):
    """Finds a name's addresses, and raises FetchError if it cannot."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        try:
            found = await _getaddrinfo(host, port)
        except (OSError, RuntimeError, UnicodeError) as error:
            raise failed_lookup(host, error) from None
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(
                hostname=host, host=at[0], port=port, family=kind, proto=proto, flags=flags
            )
            for kind, _, proto, _, at in found
        ]

    async def close(self) -> None:
        pass


class ProxyLookup(Lookup):
    """Through a proxy, the only name that we look up is the proxy's own."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        try:
            return await super().resolve(host, port)
        except FetchError as error:
            raise no_proxy(str(error)) from None


class Guard(Lookup):
    """Judges the very addresses that the connection will use, so a second answer cannot differ."""

    def __init__(self, start_names: Sequence[str]) -> None:
        self._first = start_names[0]
        self._off = any(map(is_private, start_names))
        self._undecided = set(start_names)
        self._private_starts: set[str] = set()

    async def check_name(self, name: str, *, through_proxy: bool) -> None:
        """For an IP address, which needs no DNS, and for any name that a proxy will resolve."""
        if not self._off and is_private(name) and (through_proxy or not await self._is_off()):
            raise FetchError(
                Code.CONNECTION,
                f"{name} is {PRIVATE_ADDRESS}",
                cause=Cause.PRIVATE_ADDRESS,
                final=True,
            )

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        addresses = await super().resolve(host, port)
        public = [address for address in addresses if not is_private(address["host"])]
        if host in self._undecided:
            self._undecided.remove(host)
            if len(public) < len(addresses):
                self._private_starts.add(host)
                self._off |= host == self._first
        if len(public) == len(addresses) or host in self._private_starts or await self._is_off():
            return addresses
        if not public:
            raise FetchError(
                Code.CONNECTION,
                f"{host} has {PRIVATE_ADDRESS}",
                cause=Cause.PRIVATE_ADDRESS,
                final=True,
            )
        return public

    async def _is_off(self) -> bool:
        if not self._off and self._first in self._undecided and not is_address(self._first):
            with suppress(FetchError):
                await self.resolve(self._first)
        return self._off


async def _getaddrinfo(host: str, port: int) -> list[Any]:
    """In a daemon thread, since a pool's thread would hold up the exit after Ctrl-C."""
    answer: Future[list[Any]] = Future()
    answer.set_running_or_notify_cancel()

    def look_up() -> None:
        try:
            answer.set_result(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=look_up, daemon=True).start()
    return await asyncio.wrap_future(answer)
