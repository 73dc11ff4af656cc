"""Reading SITEMAPPER_COOKIES: a Netscape cookies.txt, as curl and browser add-ons write it.

Python's own reader refuses a file with no header line, and quotes a bad line with its secret.
"""

import math
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from sitemapper.errors import UsageError
from sitemapper.web.scope import twin_of
from sitemapper.web.text import decode_text
from sitemapper.web.urls import host_of, hostname_of, resolve

_HTTP_ONLY = "#HttpOnly_"
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_FLAGS = ("TRUE", "FALSE")
_FORM = (
    "A cookie is one line of seven fields with tabs between them: domain, TRUE or FALSE, path, "
    "TRUE or FALSE, expiry, name, value. Export it in Netscape format, or write it with curl -c."
)


class SetCookie(NamedTuple):
    """A Set-Cookie header, and the URL that it came from."""

    url: str
    line: str

    @property
    def name(self) -> str:
        return self.line.partition("=")[0].strip()


@dataclass(frozen=True, repr=False)
class FileCookie:
    """One line of the file."""

    domain: str
    has_subdomains: bool
    path: str
    is_secure: bool
    expires: float
    name: str
    value: str

    @property
    def has_expired(self) -> bool:
        return 0 < self.expires < time.time()

    def is_for(self, hostname: str) -> bool:
        """The name may also be one of SITEMAPPER_HOSTS, such as *.example.com."""
        if hostname.startswith("*.") and self.domain.endswith(hostname[1:]):
            return True
        is_below = self.has_subdomains and hostname.endswith(f".{self.domain}")
        return is_below or hostname == self.domain

    def as_header(self) -> SetCookie:
        """It gets no expiry, since the server knows best when a login ends."""
        pair = f"{self.name}={self.value}" if self.name else self.value
        line = f"{pair}; Path={self.path}"
        if self.has_subdomains:
            line += f"; Domain={self.domain}"
        if self.is_secure:
            line += "; Secure"
        host = f"[{self.domain}]" if ":" in self.domain else self.domain
        return SetCookie(f"https://{host}/", line)


def read_cookies(path: Path, starts: Sequence[str], hosts: Iterable[str]) -> list[FileCookie]:
    """Returns those that have not expired. Raises UsageError if none of them is for the site."""
    try:
        cookies = _cookies_in(decode_text(path.read_bytes()))
        _check_for_site(cookies, starts, hosts)
    except OSError as error:
        raise UsageError(f"SITEMAPPER_COOKIES: cannot read {path}: {error.strerror}.") from None
    except UsageError as error:
        raise UsageError(f"SITEMAPPER_COOKIES: {path}: {error}") from None
    return [cookie for cookie in cookies if not cookie.has_expired]


def _cookies_in(text: str) -> list[FileCookie]:
    if text.lstrip().startswith(("[", "{")):
        raise UsageError(f"it is JSON. {_FORM}")
    cookies = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.strip("\x1a").strip().removeprefix(_HTTP_ONLY)
        if not line or line.startswith("#"):
            continue
        try:
            cookies.append(_cookie(line))
        except ValueError:
            raise UsageError(f"line {number} is no cookie. {_FORM}") from None
    return cookies


def _cookie(line: str) -> FileCookie:
    # Text that was copied from a terminal has spaces for its tabs.
    fields = [field.strip() for field in line.split("\t" if "\t" in line else None, 6)]
    if len(fields) == 6:
        fields.append("")  # The value is empty.
    domain, subdomains, path, secure, expires, name, value = fields
    url = resolve(f"http://{domain.lstrip('.')}") or resolve(f"http://[{domain}]")
    if subdomains.upper() not in _FLAGS or secure.upper() not in _FLAGS:
        raise ValueError
    if not math.isfinite(float(expires or 0)) or _CONTROL.search(name + value):
        raise ValueError
    return FileCookie(
        # A browser also exports the cookies of its add-ons and of files, which are for no host.
        domain=hostname_of(host_of(url)) if url else "invalid",
        has_subdomains=subdomains.upper() == "TRUE" or domain.startswith("."),
        path=path,
        is_secure=secure.upper() == "TRUE",
        expires=float(expires or 0),
        name=name,
        value=value,
    )


def _check_for_site(cookies: list[FileCookie], starts: Sequence[str], hosts: Iterable[str]) -> None:
    own = [hostname_of(host_of(url)) for url in starts]
    names = {*own, *map(twin_of, own), *map(hostname_of, hosts)}
    for_site = [cookie for cookie in cookies if any(map(cookie.is_for, names))]
    if not for_site:
        others = ", ".join(sorted({cookie.domain for cookie in cookies})[:3])
        has = f"Its cookies are for other hosts, such as {others}" if others else "It is empty"
        raise UsageError(f"it has no cookie for {own[0]}. {has}.")
    if all(cookie.has_expired for cookie in for_site):
        raise UsageError(f"its cookies for {own[0]} have expired. Log in and export them again.")
