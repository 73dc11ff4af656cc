"""Which proxy a URL goes through: SITEMAPPER_PROXY, or the environment's, as curl reads it."""

from base64 import b64encode
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple
from urllib.parse import unquote, unquote_to_bytes, urlsplit
from urllib.request import getproxies, proxy_bypass

from scrapy.settings import BaseSettings

from sitemapper.config.parsers import as_proxy
from sitemapper.config.values import Values
from sitemapper.errors import UsageError
from sitemapper.web.urls import host_of, hostname_of

_ENCODING = "HTTPPROXY_AUTH_ENCODING"


class Proxy(NamedTuple):
    """A proxy's address, and apart from it the login, so that no message can show that."""

    url: str
    authorization: bytes | None


class Proxies:
    """Settings: SITEMAPPER_PROXY, HTTPPROXY_ENABLED, HTTPPROXY_AUTH_ENCODING.

    Each method raises UsageError for a proxy that we cannot use, which is never bypassed.
    """

    def __init__(self, settings: BaseSettings, own: str) -> None:
        values = Values(settings)
        self._encoding = values.text(_ENCODING) if values.is_set(_ENCODING) else None
        self._environment = getproxies() if values.flag("HTTPPROXY_ENABLED") else {}
        self._exempt_ranges = _ranges_in(self._environment.get("no", ""))
        self._is_exempt = lru_cache(maxsize=2**14)(self._is_in_no_proxy)
        self.own = self.read("SITEMAPPER_PROXY", own) if own else None

    def check(self, urls: Iterable[str]) -> None:
        for url in urls:
            self.for_url(url)

    def for_url(self, url: str) -> Proxy | None:
        if self.own:
            return self.own
        for name in (url.partition(":")[0], "all"):
            if self._environment.get(name) and not self._is_exempt(host_of(url)):
                return self.read(f"The variable {name}_proxy", self._environment[name])
        return None

    def read(self, name: str, text: str) -> Proxy:
        parts = urlsplit(as_proxy(name, text))
        login, _, address = parts.netloc.rpartition("@")
        url = f"{parts.scheme}://{address}"
        if not login:
            return Proxy(url, None)
        if ":" not in login:
            login += ":"
        return Proxy(url, b"Basic " + b64encode(self._encode(name, login)))

    def _is_in_no_proxy(self, host: str) -> bool:
        with suppress(ValueError):
            address = ip_address(hostname_of(host))
            if any(address in addresses for addresses in self._exempt_ranges):
                return True
        return bool(proxy_bypass(host))

    def _encode(self, name: str, login: str) -> bytes:
        if not self._encoding:
            return unquote_to_bytes(login.encode(errors="surrogateescape"))
        try:
            return unquote(login).encode(self._encoding)
        except (LookupError, UnicodeError):
            raise UsageError(f"{name}: {_ENCODING} cannot spell its login.") from None


def _ranges_in(no_proxy: str) -> list[IPv4Network | IPv6Network]:
    """Python reads the names in no_proxy, but not a range such as 10.0.0.0/8."""
    ranges = []
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            ranges.append(ip_network(entry.strip(), strict=False))
    return ranges
