"""DNS, and the guard that keeps a crawl of a public site away from private addresses."""

import asyncio
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from aiohttp.abc import AbstractResolver, ResolveResult

from sitemapper.download.clienterrors import failed_lookup, no_proxy
from sitemapper.web.failures import PRIVATE_ADDRESS, Cause, Code, FetchError
from sitemapper.web.scope import is_address, is_private
from sitemapper.web.urls import host_of, hostname_of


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
    """Lets a request reach a private address only if a start URL names it, or all are private.

    It judges the very addresses that the connection will use, so a second answer cannot differ.
    """

    def __init__(self, starts: Sequence[str]) -> None:
        self._names = list(dict.fromkeys(hostname_of(host_of(url)) for url in starts))
        self._named = {place for url in starts for place in _places_of(url)}
        self._is_intranet: bool | None = None
        self._public_names: set[str] = set()

    async def check(self, url: str, redirected_from: str | None, *, through_proxy: bool) -> None:
        """Judges what `resolve` never sees: an IP address, and a name that a proxy will resolve.

        In a crawl of an intranet, it also keeps a public site from redirecting back into it.
        """
        name = hostname_of(host_of(url))
        is_from_outside = redirected_from and self._is_public(hostname_of(host_of(redirected_from)))
        if not (is_private(name) or is_from_outside) or _places_of(url) <= self._named:
            return
        if through_proxy:
            is_refused = is_private(name) and not all(map(is_private, self._names))
        elif is_from_outside:
            is_refused = await self._leads_to_private(name)
        else:
            is_refused = not await self._all_starts_are_private()
        if is_refused:
            raise _refusal(f"{name} is {PRIVATE_ADDRESS}")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        addresses = await super().resolve(host, port)
        public = [address for address in addresses if not is_private(address["host"])]
        if len(public) == len(addresses):
            self._public_names.add(host)
            return addresses
        # A start URL that was public a moment ago has been pointed at us.
        is_named = (host, port) in self._named and host not in self._public_names
        if is_named or await self._all_starts_are_private():
            return addresses
        if not public:
            raise _refusal(f"{host} has {PRIVATE_ADDRESS}")
        return public

    def _is_public(self, name: str) -> bool:
        """For a host that has answered."""
        return name in self._public_names or (is_address(name) and not is_private(name))

    async def _all_starts_are_private(self) -> bool:
        if self._is_intranet is None:
            for name in self._names:
                if self._is_public(name) or not await self._leads_to_private(name):
                    self._is_intranet = False
                    break
            else:
                self._is_intranet = True
        return self._is_intranet

    async def _leads_to_private(self, name: str) -> bool:
        if is_address(name) or is_private(name):
            return is_private(name)
        try:
            return any(is_private(found["host"]) for found in await super().resolve(name))
        except FetchError:
            return False


def _places_of(url: str) -> set[tuple[str, int]]:
    """The name with its port, or with both usual ones, since http and https are one host."""
    host = host_of(url)
    name = hostname_of(host)
    port = host.removeprefix(f"[{name}]").removeprefix(name).lstrip(":")
    return {(name, int(port))} if port else {(name, 80), (name, 443)}


def _refusal(detail: str) -> FetchError:
    return FetchError(Code.CONNECTION, detail, cause=Cause.PRIVATE_ADDRESS, final=True)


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
