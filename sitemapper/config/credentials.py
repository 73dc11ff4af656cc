"""What the user has given to get into the site: logins, headers and cookies."""

import re
from dataclasses import dataclass
from typing import Self

from scrapy.settings import BaseSettings

from sitemapper.config.arguments import Arguments, Login
from sitemapper.config.cookiefile import FileCookie, SavedLogin, read_login
from sitemapper.config.options import Options
from sitemapper.config.secrets import private_headers
from sitemapper.config.values import Values
from sitemapper.errors import UsageError

_HEADERS = "DEFAULT_REQUEST_HEADERS"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, repr=False)
class Credentials:
    """They are read before the run is opened, and stay in memory."""

    logins: dict[str, Login]
    """Those of the start URLs, by host."""
    headers: dict[str, object]
    """Those of DEFAULT_REQUEST_HEADERS, by their names in lower case."""
    saved: SavedLogin
    """What SITEMAPPER_COOKIES has."""
    kinds: list[str]
    """What the login consists of, in words that give no secret away. A run stores them."""

    @classmethod
    def read(cls, settings: BaseSettings, arguments: Arguments, options: Options) -> Self:
        headers = _read_headers(settings)
        _check_http_auth(settings)
        saved = SavedLogin([], {})
        if options.cookies_file:
            if not options.cookies:
                raise UsageError("SITEMAPPER_COOKIES cannot act while COOKIES_ENABLED is false.")
            saved = read_login(options.cookies_file, arguments.starts, options.hosts)
        private = private_headers(headers)
        kinds = [f"the password for {host}" for host in arguments.logins]
        kinds += [f"the key {name}" for name in arguments.keys.names]
        kinds += [f"the header {name}" for name in private if name != "cookie"]
        if saved.cookies or saved.storage or "cookie" in private:
            kinds.append("the cookies (SITEMAPPER_COOKIES or a header)")
        if settings["HTTPAUTH_USER"]:
            kinds.append("HTTPAUTH_USER")
        if options.login_proof and not kinds:
            kinds.append("SITEMAPPER_LOGIN_PROOF")
        return cls(arguments.logins, headers, saved, sorted(kinds))

    @property
    def cookies(self) -> list[FileCookie]:
        return self.saved.cookies

    @property
    def are_given(self) -> bool:
        """Whether the crawl may be logged in, so that a link can do more harm."""
        return bool(self.kinds)

    @property
    def cookie_header(self) -> str:
        return str(self.headers.get("cookie") or "")


def _check_http_auth(settings: BaseSettings) -> None:
    """Scrapy refuses this too, but with a traceback."""
    is_used = settings["HTTPAUTH_USER"] or settings["HTTPAUTH_PASS"]
    if is_used and not Values(settings).is_set("HTTPAUTH_DOMAIN"):
        raise UsageError(
            "HTTPAUTH_USER needs HTTPAUTH_DOMAIN. Or give the login with the address: "
            "-a start=https://USER:PASSWORD@example.com/"
        )


def _read_headers(settings: BaseSettings) -> dict[str, object]:
    """The message names no value and no bad name, since either may hold a secret."""
    try:
        headers = Values(settings).mapping(_HEADERS)
    except UsageError:
        raise UsageError(f'{_HEADERS} must be a dict, such as {{"X-Api-Key": "..."}}.') from None
    for name, value in headers.items():
        if not _HEADER_NAME.fullmatch(name):
            raise UsageError(f"{_HEADERS} has a name with a space, a colon or the like in it.")
        if isinstance(value, str) and not value.replace("\t", "").isprintable():
            raise UsageError(f"{_HEADERS}: {name} has a line break or a control character.")
    return {name.lower(): value for name, value in headers.items()}
