"""The parsers of the settings that have a form of their own.

Each takes the settings and one name, and returns a checked value or raises UsageError.
"""

import dataclasses
import re
import ssl
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from sitemapper import __version__
from sitemapper.config import selectors
from sitemapper.config.stock import refuse_unknown_settings
from sitemapper.config.values import Values, as_path, as_pattern, as_whole, one_of
from sitemapper.errors import UsageError
from sitemapper.heuristics.traps import TrapLimits
from sitemapper.items import EXTRAS
from sitemapper.readers.fields import Field
from sitemapper.store.location import Location
from sitemapper.web.markup import is_selector
from sitemapper.web.robots import product_token
from sitemapper.web.urls import host_of, origin_of, resolve

UrlRule = tuple[re.Pattern[str], str]

_TLS_VERSIONS = {
    "TLSv1.0": ssl.TLSVersion.TLSv1,
    "TLSv1.1": ssl.TLSVersion.TLSv1_1,
    "TLSv1.2": ssl.TLSVersion.TLSv1_2,
    "TLSv1.3": ssl.TLSVersion.TLSv1_3,
}


class Revisit(StrEnum):
    """Which of the last run's pages a recrawl asks for, and how (SITEMAPPER_REVISIT)."""

    CHANGED = "changed"
    DUE = "due"
    ALL = "all"


def read_location(values: Values, name: str = "SITEMAPPER_DIR") -> Location:
    """Where the runs are stored. Every command reads this, so it also refuses unknown settings."""
    refuse_unknown_settings(values.settings)
    database = values.text("SITEMAPPER_STORE")
    if database and not database.startswith(("postgresql://", "postgres://")):
        raise UsageError("SITEMAPPER_STORE must be a URL: postgresql://USER:PASSWORD@HOST/DATABASE")
    if not values.text(name):
        raise UsageError(f"{name} must name a folder.")
    return Location(as_path(values.text(name)), database)


def read_revisit(values: Values, name: str) -> Revisit:
    return Revisit(values.choice(name, map(str, Revisit)))


def read_audit_part(values: Values, name: str) -> bool:
    """A switch that follows SITEMAPPER_AUDIT for as long as it is unset."""
    if values.text(name):
        return values.flag(name)
    return values.flag("SITEMAPPER_AUDIT")


def read_follow_links(values: Values, name: str) -> bool:
    return values.flag(name) and values.flag("CRAWLSPIDER_FOLLOW_LINKS")


def read_follow_actions(values: Values, name: str) -> bool | tuple[re.Pattern[str], ...]:
    """All of them, none, or those that match a pattern."""
    try:
        return values.flag(name)
    except UsageError:
        return values.patterns(name) or False


def read_hosts(values: Values, name: str) -> tuple[str, ...]:
    return tuple(sorted(_host(name, given) for given in values.names(name)))


def _host(name: str, given: str) -> str:
    rest = given.removeprefix("*.")
    wildcard = given.removesuffix(rest)
    url = resolve(rest if "://" in rest else f"https://{rest}")
    if url is None or "*" in rest or "@" in url or url != f"{origin_of(url)}/":
        raise UsageError(
            f"{name}: {given!r} is not a host such as docs.example.com or *.example.com."
        )
    return wildcard + host_of(url).removesuffix(":80")


def read_url_rules(values: Values, name: str) -> tuple[UrlRule, ...]:
    return tuple(_url_rule(name, rule) for rule in values.items(name))


def _url_rule(name: str, rule: object) -> UrlRule:
    if not isinstance(rule, list | tuple) or len(rule) != 2 or not isinstance(rule[1], str):
        raise UsageError(f"{name} must be a list of [pattern, replacement] pairs; got {rule!r}.")
    pattern = as_pattern(name, rule[0])
    try:
        pattern.sub(rule[1], "")
    except (re.error, IndexError) as error:
        raise UsageError(f"{name}: bad replacement {rule[1]!r}: {error}.") from None
    return pattern, rule[1]


def read_trap_limits(values: Values, name: str) -> TrapLimits:
    known = [limit.name for limit in dataclasses.fields(TrapLimits)]
    limits = {}
    for key, most in values.mapping(name).items():
        limits[one_of(name, key, known)] = as_whole(f"{name}: {key}", most)
    return TrapLimits(**limits)


def read_user_agent(values: Values, name: str) -> str:
    """The user's own USER_AGENT, or else ours with SITEMAPPER_CONTACT."""
    agent = values.text(name)
    if not agent or not values.is_set(name):
        name = "SITEMAPPER_CONTACT"
        agent = f"sitemapper/{__version__}"
        if values.text(name):
            agent += f" (+{values.text(name)})"
    if not re.fullmatch(r"[ -~]*", agent):
        raise UsageError(f"{name} goes into a header, so it must be one line of ASCII.")
    return agent


def read_robots_token(values: Values, name: str) -> str:
    return product_token(values.text(name) or read_user_agent(values, "USER_AGENT"))


def read_proxy(values: Values, name: str) -> str:
    return values.text(name) and as_proxy(name, values.text(name))


def as_proxy(name: str, url: str) -> str:
    """As for curl, a proxy with no scheme is an http one."""
    url = url.strip()
    if url.lower().startswith("socks") and "://" in url:
        raise UsageError(f"{name} names a SOCKS proxy. Only an http or https one can be used.")
    if "://" not in url:
        url = f"http://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or parts.path.strip("/") or parts.query or parts.fragment:
        raise UsageError(
            f"{name} must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, "
            "with any / ? # @ in the password percent-encoded."
        )
    return url


def read_tls_version(values: Values, name: str) -> ssl.TLSVersion | None:
    if not values.text(name):
        return None
    return _TLS_VERSIONS[one_of(name, values.text(name), _TLS_VERSIONS)]


def read_tls_ciphers(values: Values, name: str) -> str:
    ciphers = values.text(name) or "DEFAULT"
    if values.is_set(name):
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).set_ciphers(ciphers)
        except ssl.SSLError:
            raise UsageError(f"{name}: OpenSSL has no cipher suite for {ciphers!r}.") from None
    return ciphers


def read_retries(values: Values, name: str) -> int:
    return values.whole(name) if values.flag("RETRY_ENABLED") else 0


def read_retry_statuses(values: Values, name: str) -> frozenset[int]:
    if not values.is_set(name):
        return frozenset((408, *range(500, 600)))
    return frozenset(as_whole(name, code, 100) for code in re.findall(r"\w+", values.text(name)))


def read_fields(values: Values, name: str) -> tuple[Field, ...]:
    return tuple(selectors.read_field(key, spec) for key, spec in values.mapping(name).items())


def read_content_ignore(values: Values, name: str) -> str | None:
    """One piece of CSS, or a list of them."""
    given = values.settings.get(name)
    is_a_list = isinstance(given, list | tuple) or str(given).lstrip().startswith('["')
    css = ", ".join(values.names(name)) if is_a_list else values.text(name).strip()
    if css and not is_selector(css):
        raise UsageError(f"{name}: {css!r} is not CSS for elements, such as '.views, #ad'.")
    return css or None


def read_css(values: Values, name: str) -> str | None:
    css = values.text(name)
    if css and not is_selector(css):
        raise UsageError(f"{name} must be a CSS selector, such as button.more, and is {css!r}.")
    return css or None


def read_render(values: Values, name: str) -> tuple[re.Pattern[str], ...] | None:
    """None leaves it to each page, and no pattern at all renders none."""
    return None if values.settings[name] is None else values.patterns(name)


def read_extras(values: Values, name: str) -> tuple[str, ...]:
    """The extras in the record's order, whichever order they were given in."""
    chosen = [one_of(name, extra, EXTRAS) for extra in values.names(name)]
    return tuple(extra for extra in EXTRAS if extra in chosen)


def read_media_ranges(values: Values, name: str) -> tuple[str, ...]:
    for given in values.names(name):
        if not re.fullmatch(r"[\w*.+-]+/[\w*.+-]+", given):
            raise UsageError(
                f"{name}: {given!r} is not a content type such as application/pdf or image/*."
            )
    return tuple(sorted(given.lower() for given in values.names(name)))


def read_ignore(values: Values, name: str) -> tuple[Any, ...]:
    """The rules as they were written. The report checks them."""
    if values.text(name).startswith("{"):
        return (values.mapping(name),)
    return tuple(values.items(name))
