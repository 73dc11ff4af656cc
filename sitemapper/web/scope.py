"""Which hosts and URLs belong to the site, and which addresses are public."""

import re
from collections.abc import Iterable
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_CARRIES_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::/96"))


class Scope:
    """The start URLs' hosts and SITEMAPPER_HOSTS, narrowed by SITEMAPPER_ALLOW and _DENY."""

    def __init__(
        self,
        hosts: Iterable[str],
        allow: Iterable[re.Pattern[str]] = (),
        deny: Iterable[re.Pattern[str]] = (),
    ) -> None:
        self._hosts = set(hosts)
        self._suffixes = tuple(host[1:] for host in self._hosts if host.startswith("*."))
        self._allow = tuple(allow)
        self._deny = tuple(deny)

    def __contains__(self, host: str) -> bool:
        return host in self._hosts or host.endswith(self._suffixes)

    def add(self, host: str) -> None:
        self._hosts.add(host)

    def allows(self, url: str) -> bool:
        return not self._allow or any(pattern.search(url) for pattern in self._allow)

    def denies(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self._deny)


def twin_of(host: str) -> str:
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


def is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def is_loopback(name: str) -> bool:
    if is_address(name):
        return ip_address(name).is_loopback
    return name == "localhost" or name.endswith(".localhost")


@lru_cache(maxsize=4096)
def is_private(name: str) -> bool:
    """Whether a host name or IP address is known, without DNS, not to be on the public internet."""
    name = name.rstrip(".")
    try:
        address = ip_address(name)
    except ValueError:
        return is_loopback(name)
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return True
        if any(address in network for network in _CARRIES_IPV4):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        else:
            address = address.ipv4_mapped or address.sixtofour or address
    return address.is_multicast or not address.is_global
