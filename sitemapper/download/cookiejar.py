"""Cookies as a browser keeps them (RFC 6265), with each value sent back as it came."""

import re
from collections.abc import Iterable
from email.message import Message
from http.cookiejar import CookieJar, DefaultCookiePolicy
from io import BytesIO
from urllib.request import Request
from urllib.response import addinfourl

from sitemapper.config.cookiefile import SetCookie
from sitemapper.web.scope import is_address, is_loopback
from sitemapper.web.urls import host_of, hostname_of

# A cookie without a Domain is not for subdomains, and none is for all of co.uk.
_POLICY = DefaultCookiePolicy(
    strict_domain=True, strict_ns_domain=DefaultCookiePolicy.DomainStrictNonDomain
)
_ATTRIBUTES = {
    "domain": r"\.?[^.].*",
    "path": "/.*",
    "max-age": r"-?[0-9]+",
    "expires": ".+",
    "secure": ".*",
}


class Jar:
    """Python's cookie jar, one for each site, since a look-up goes through all that a jar has."""

    def __init__(self, cookies: Iterable[SetCookie] = ()) -> None:
        self._jars: dict[str, CookieJar] = {}
        self.add(cookies)

    def add(self, cookies: Iterable[SetCookie]) -> None:
        for url, line in cookies:
            headers = Message()
            headers["Set-Cookie"] = _for_the_jar(url, line)
            jar = self._jars.setdefault(_site_of(url), CookieJar(_POLICY))
            response = addinfourl(BytesIO(), headers, url)
            jar.extract_cookies(response, Request(url))  # type: ignore[arg-type]

    def header_for(self, url: str) -> str:
        """Returns the value of the Cookie header, which is empty if no cookie is for the URL."""
        jar = self._jars.get(_site_of(url)) if self._jars else None
        if jar is None:
            return ""
        if is_loopback(hostname_of(host_of(url))):
            url = re.sub("^http:", "https:", url)  # Browsers and curl send it Secure cookies too.
        request = Request(url)
        jar.add_cookie_header(request)
        return request.get_header("Cookie", "")


def merged(headers: Iterable[str]) -> str:
    """Joins Cookie headers. Where two have one name, the later header's cookie counts."""
    pairs: list[str] = []
    for header in filter(None, headers):
        names = names_in(header)
        pairs = [pair for pair in pairs if pair.partition("=")[0] not in names]
        pairs += [pair.strip() for pair in header.split(";") if pair.strip()]
    return "; ".join(pairs)


def names_in(header: str) -> set[str]:
    return {pair.partition("=")[0].strip() for pair in header.split(";")}


def _for_the_jar(url: str, line: str) -> str:
    """Drops the attributes that a browser ignores (RFC 6265, 5.2), and the jar does not."""
    pair, *attributes = line.split(";")
    hostname = hostname_of(host_of(url))
    kept = [pair]
    for attribute in attributes:
        name, _, value = map(str.strip, attribute.partition("="))
        valid = _ATTRIBUTES.get(name.lower())
        # The jar misfiles a Domain that is the host's own address or one-word name.
        is_own = name.lower() == "domain" and value.lower().lstrip(".") == hostname
        is_misfiled = is_own and ("." not in hostname or is_address(hostname))
        if valid and re.fullmatch(valid, value) and not is_misfiled:
            kept.append(attribute)
    return ";".join(kept)


def _site_of(url: str) -> str:
    """The last two labels of the host's name, which all hosts that share a cookie have."""
    return ".".join(hostname_of(host_of(url)).split(".")[-2:])
