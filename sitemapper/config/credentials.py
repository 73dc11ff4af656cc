"""What the user has given to get into the site: logins, headers and cookies."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from scrapy.settings import BaseSettings

from sitemapper.config.arguments import Arguments, Login
from sitemapper.config.cookiefile import SavedLogin, read_login
from sitemapper.config.options import Options
from sitemapper.config.secrets import FROM_THE_ENVIRONMENT, LOGIN_FORM, private_headers
from sitemapper.config.starturls import parse_start_url
from sitemapper.config.values import Values, one_of
from sitemapper.errors import UsageError
from sitemapper.heuristics.tokens import MASK
from sitemapper.web.urls import bare, resolve

_HEADERS = "DEFAULT_REQUEST_HEADERS"
_SESSION = "the cookies (SITEMAPPER_COOKIES, SITEMAPPER_LOGIN_FORM or a header)"
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


@dataclass(frozen=True, repr=False)
class FormLogin:
    """SITEMAPPER_LOGIN_FORM: the page with the form, and what to type into it."""

    url: str
    user: str
    password: str
    fields: dict[str, str]


@dataclass(frozen=True, repr=False)
class Credentials:
    """The secrets of a crawl, which are read before the run is opened and stay in memory."""

    logins: dict[str, Login]
    """The users and passwords of the start URLs, by host."""
    headers: dict[str, object]
    """DEFAULT_REQUEST_HEADERS, with the names in lower case."""
    saved: SavedLogin
    """What SITEMAPPER_COOKIES has."""
    form: FormLogin | None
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
        form = _read_form(settings, arguments.starts[0])
        if form and not options.cookies:
            raise UsageError(f"{LOGIN_FORM} cannot act while COOKIES_ENABLED is false.")
        private = private_headers(headers)
        kinds = [f"the password for {host}" for host in arguments.logins]
        kinds += [f"the key {name}" for name in arguments.keys.names]
        kinds += [f"the header {name}" for name in private if name != "cookie"]
        if saved.cookies or saved.storage or form or "cookie" in private:
            kinds.append(_SESSION)
        if settings["HTTPAUTH_USER"]:
            kinds.append("HTTPAUTH_USER")
        if options.login_proof and not kinds:
            kinds.append("SITEMAPPER_LOGIN_PROOF")
        return cls(arguments.logins, headers, saved, form, sorted(kinds))

    @property
    def has_session(self) -> bool:
        return _SESSION in self.kinds

    @property
    def cookie_header(self) -> str:
        return str(self.headers.get("cookie") or "")


def _read_form(settings: BaseSettings, start: str) -> FormLogin | None:
    given = Values(settings).mapping(LOGIN_FORM)
    if not given:
        return None
    for key in given:
        one_of(LOGIN_FORM, key, ("url", "user", "password", "fields"))
    fields = given.get("fields") or {}
    if not isinstance(fields, Mapping):
        raise UsageError(f'{LOGIN_FORM}: "fields" must be a dict, such as {{"realm": "staff"}}.')
    address = _typed("url", given.get("url"))
    url = resolve(address, start) if address.startswith("/") else parse_start_url(address)
    if url is None:
        raise UsageError(f'{LOGIN_FORM}: "url" must be the login page\'s URL, or its path from /.')
    user = _typed("user", given["user"]) if "user" in given else ""
    password = _typed("password", given.get("password"))
    others = {str(name): _typed(name, value) if value else "" for name, value in fields.items()}
    return FormLogin(bare(url), user, password, others)


def _typed(key: str, value: object) -> str:
    """Returns one text of the login form. "${NAME}" stands for an environment variable."""
    if isinstance(value, bool) or not isinstance(value, str | int) or value == "":
        raise UsageError(f'{LOGIN_FORM} needs a text for "{key}".')
    if value == MASK:
        raise UsageError(f"{LOGIN_FORM} has {MASK} where its secret was. Type the secret again.")
    variable = FROM_THE_ENVIRONMENT.fullmatch(str(value))
    if variable and not os.environ.get(variable[1]):
        raise UsageError(f"{LOGIN_FORM}: the environment variable {variable[1]} is not set.")
    return os.environ[variable[1]] if variable else str(value)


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
