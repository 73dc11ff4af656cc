"""Reading SITEMAPPER_COOKIES: a Netscape cookies.txt, or Playwright's storage state.

Python's own reader refuses a file with no header line, and quotes a bad line with its secret.
"""

import json
import math
import re
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from sitemapper.config.inputs import reading
from sitemapper.errors import UsageError
from sitemapper.heuristics.tokens import is_token
from sitemapper.web.scope import Scope, twin_of
from sitemapper.web.urls import host_of, hostname_of, origin_of, resolve

_HTTP_ONLY = "#HttpOnly_"
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_FLAGS = ("TRUE", "FALSE")
_FORM = (
    "A cookie is one line of seven fields with tabs between them: domain, TRUE or FALSE, path, "
    "TRUE or FALSE, expiry, name, value. Export it in Netscape format, or write it with curl -c."
)
_STATE = (
    'A storage state is {"cookies": [...], "origins": [...]}. '
    "Write one with: playwright open --save-storage=state.json URL"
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
    """One cookie of the file."""

    domain: str
    has_subdomains: bool
    path: str
    is_secure: bool
    expires: float
    name: str
    value: str
    is_for_scripts: bool = False
    """The file says that it is not HttpOnly. A cookies.txt may fail to say that one is."""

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
        """The header has no expiry, since the server knows best when a login ends."""
        pair = f"{self.name}={self.value}" if self.name else self.value
        line = f"{pair}; Path={self.path}"
        if self.has_subdomains:
            line += f"; Domain={self.domain}"
        if self.is_secure:
            line += "; Secure"
        host = f"[{self.domain}]" if ":" in self.domain else self.domain
        return SetCookie(f"https://{host}/", line)


@dataclass(frozen=True, repr=False)
class SavedLogin:
    """What a browser held when it was logged in."""

    cookies: list[FileCookie]
    storage: dict[str, dict[str, str]]
    """The localStorage of each of the site's origins."""

    def tokens(self) -> list[str]:
        """Returns the secrets that a page's scripts can read, the longest first."""
        pairs = [pair for items in self.storage.values() for pair in items.items()]
        pairs += [(cookie.name, cookie.value) for cookie in self.cookies if cookie.is_for_scripts]
        found = {token for name, value in pairs for token in _tokens_in(name, value)}
        return sorted(found, key=len, reverse=True)


def _tokens_in(name: str, value: object) -> Iterator[str]:
    """An app often keeps its tokens in JSON, and that again in JSON."""
    if isinstance(value, str) and value.startswith(("{", "[", '"')):
        with suppress(ValueError, RecursionError):
            yield from _tokens_in(name, json.loads(value))
    elif isinstance(value, str) and is_token(name, value.removeprefix("Bearer ")):
        yield value.removeprefix("Bearer ")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _tokens_in(key, item)
    elif isinstance(value, list):
        for item in value:
            yield from _tokens_in(name, item)


def read_login(path: Path, starts: Sequence[str], hosts: Sequence[str]) -> SavedLogin:
    """Leaves out what has expired. Raises UsageError if the file has nothing for the site."""
    with reading("SITEMAPPER_COOKIES", path) as text:
        is_json = text.lstrip().startswith(("[", "{"))
        cookies, storage = _state_in(text) if is_json else (_cookies_in(text), {})
        own = [host_of(url) for url in starts]
        site = Scope([*own, *map(twin_of, own), *hosts])
        for_site = {
            origin: items for origin, items in storage.items() if host_of(f"{origin}/") in site
        }
        if storage and not for_site and not cookies:
            raise UsageError(f"it has nothing for {own[0]}, only for {', '.join(storage)}.")
        if not for_site:
            _check_for_site(cookies, starts, hosts)
    return SavedLogin([cookie for cookie in cookies if not cookie.has_expired], for_site)


def _state_in(text: str) -> tuple[list[FileCookie], dict[str, dict[str, str]]]:
    """Returns the cookies and the localStorage of Playwright's storage state."""
    try:
        state = json.loads(text)
        if not state.keys() & {"cookies", "origins"}:
            raise KeyError
        storage = {
            origin_of(resolve(each["origin"]) or ""): {
                str(item["name"]): str(item["value"]) for item in each["localStorage"]
            }
            for each in state.get("origins", ())
            if each.get("localStorage")
        }
        return [_state_cookie(cookie) for cookie in state.get("cookies", ())], storage
    except json.JSONDecodeError as error:
        raise UsageError(f"line {error.lineno} is no valid JSON ({error.msg}). {_STATE}") from None
    except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
        raise UsageError(f"it is JSON, but no storage state of Playwright's. {_STATE}") from None


def _state_cookie(cookie: dict[str, Any]) -> FileCookie:
    secure = "TRUE" if cookie.get("secure") else "FALSE"
    expires = cookie.get("expires") or 0
    fields = (cookie["domain"], "FALSE", cookie.get("path", "/"), secure, expires)
    line = "\t".join(map(str, (*fields, cookie["name"], cookie["value"])))
    return replace(_cookie(line), is_for_scripts=cookie.get("httpOnly") is False)


def _cookies_in(text: str) -> list[FileCookie]:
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
