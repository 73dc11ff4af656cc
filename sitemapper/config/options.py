"""The settings that a crawl acts on."""

import dataclasses
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import StrEnum
from fnmatch import fnmatchcase
from hashlib import sha256
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings

from sitemapper import __version__
from sitemapper import settings as defaults
from sitemapper.config.selectors import read_content, read_field
from sitemapper.config.values import Values, as_pattern, as_whole, one_of
from sitemapper.errors import UsageError, suggestion
from sitemapper.items import EXTRAS
from sitemapper.store.location import Location
from sitemapper.web.document import Parser
from sitemapper.web.fields import Field
from sitemapper.web.robots import product_token
from sitemapper.web.traps import TrapLimits
from sitemapper.web.urls import Canonicalizer, Resolver, host_of, resolve

_PREFIX = "SITEMAPPER_"
_SHAPING = (
    "REQUEST_FINGERPRINTER_CLASS",
    "SITEMAPPER_CONTENT",
    "SITEMAPPER_DOWNLOAD_TYPES",
    "SITEMAPPER_DROP_PARAMS",
    "SITEMAPPER_EXTRAS",
    "SITEMAPPER_FIELDS",
    "SITEMAPPER_RENDER",
    "SITEMAPPER_URL_RULES",
)
_REPLACED = {
    "AUTOTHROTTLE_ENABLED": "the delay always grows when a host is under strain",
    "HTTPCACHE_ENABLED": "see SITEMAPPER_REVISIT and SITEMAPPER_ARCHIVE",
    "JOBDIR": "every run can be resumed from its store",
    "RETRY_HTTP_CODES": "408 and every 5xx are retried",
    "URLLENGTH_LIMIT": "see url_length in SITEMAPPER_TRAP_LIMITS",
}
_HEADER_VALUE = re.compile(r"[ -~]*")


class Revisit(StrEnum):
    CHANGED = "changed"
    DUE = "due"
    ALL = "all"


@dataclass(frozen=True)
class Options:
    depth_limit: int
    ceiling: int
    hosts: tuple[str, ...]
    allow: tuple[re.Pattern[str], ...]
    deny: tuple[re.Pattern[str], ...]
    drop_params: tuple[str, ...]
    url_rules: tuple[tuple[re.Pattern[str], str], ...]
    trust_canonical: bool
    obey_nofollow: bool
    sitemaps: bool
    traps: TrapLimits
    check_assets: bool
    check_external: bool

    delay: float
    per_host: int
    concurrency: int
    obey_robots: bool
    wait_on_429: bool
    user_agent: str
    proxy: str = field(repr=False)
    timeout: float
    max_size: int
    retries: int
    max_redirects: int
    verify_certificates: bool
    cookies: bool

    fields: tuple[Field, ...]
    extras: tuple[str, ...]
    content: str
    download_types: tuple[str, ...]
    archive: bool
    render: tuple[re.Pattern[str], ...]
    browser: str

    fingerprinter: str
    location: Location
    revisit: Revisit
    keep_runs: int

    @classmethod
    def read(cls, settings: BaseSettings) -> Self:
        """Raises UsageError for an unknown SITEMAPPER_ setting or a bad value."""
        get = Values(settings)
        extras = [one_of("SITEMAPPER_EXTRAS", e, EXTRAS) for e in get.names("SITEMAPPER_EXTRAS")]
        return cls(
            location=read_location(settings),
            fingerprinter=_class_name(settings["REQUEST_FINGERPRINTER_CLASS"]),
            depth_limit=get.whole("DEPTH_LIMIT"),
            ceiling=get.whole("CLOSESPIDER_PAGECOUNT"),
            hosts=tuple(map(_host, get.names("SITEMAPPER_HOSTS"))),
            allow=get.patterns("SITEMAPPER_ALLOW"),
            deny=get.patterns("SITEMAPPER_DENY"),
            drop_params=get.names("SITEMAPPER_DROP_PARAMS"),
            url_rules=tuple(map(_url_rule, get.items("SITEMAPPER_URL_RULES"))),
            trust_canonical=get.flag("SITEMAPPER_TRUST_CANONICAL"),
            obey_nofollow=get.flag("SITEMAPPER_OBEY_NOFOLLOW"),
            sitemaps=get.flag("SITEMAPPER_SITEMAPS"),
            traps=_trap_limits(get.mapping("SITEMAPPER_TRAP_LIMITS")),
            check_assets=get.flag("SITEMAPPER_CHECK_ASSETS"),
            check_external=get.flag("SITEMAPPER_CHECK_EXTERNAL"),
            delay=get.number("DOWNLOAD_DELAY"),
            per_host=get.whole("CONCURRENT_REQUESTS_PER_DOMAIN", 1),
            concurrency=get.whole("CONCURRENT_REQUESTS", 1),
            obey_robots=get.flag("ROBOTSTXT_OBEY"),
            wait_on_429=get.choice("SITEMAPPER_ON_429", ("stop", "wait")) == "wait",
            user_agent=read_user_agent(settings),
            proxy=_proxy(get.text("SITEMAPPER_PROXY")),
            timeout=get.number("DOWNLOAD_TIMEOUT", 0.001),
            max_size=get.whole("DOWNLOAD_MAXSIZE") or 2**40,
            retries=get.whole("RETRY_TIMES") if get.flag("RETRY_ENABLED") else 0,
            max_redirects=get.whole("REDIRECT_MAX_TIMES"),
            verify_certificates=get.flag("DOWNLOAD_VERIFY_CERTIFICATES"),
            cookies=get.flag("COOKIES_ENABLED"),
            fields=tuple(read_field(*spec) for spec in get.mapping("SITEMAPPER_FIELDS").items()),
            extras=tuple(extra for extra in EXTRAS if extra in extras),
            content=read_content(get.text("SITEMAPPER_CONTENT") or "body"),
            download_types=tuple(map(_media_range, get.names("SITEMAPPER_DOWNLOAD_TYPES"))),
            archive=get.flag("SITEMAPPER_ARCHIVE"),
            render=get.patterns("SITEMAPPER_RENDER"),
            browser=get.text("SITEMAPPER_BROWSER"),
            revisit=Revisit(get.choice("SITEMAPPER_REVISIT", map(str, Revisit))),
            keep_runs=get.whole("SITEMAPPER_KEEP_RUNS"),
        )

    def canonicalizer(self) -> Canonicalizer:
        return Canonicalizer(self.drop_params, self.url_rules)

    def parser(self, resolver: Resolver) -> Parser:
        token = product_token(self.user_agent)
        return Parser(resolver, token, self.content, self.fields, "text" in self.extras)

    def downloads(self, media_type: str) -> bool:
        return any(fnmatchcase(media_type, wanted) for wanted in self.download_types)

    def renders(self, url: str) -> bool:
        return any(pattern.search(url) for pattern in self.render)

    def stored(self) -> dict[str, Any]:
        """What a run keeps of its settings, as JSON: all that bears on its result, no secret."""
        return {
            "DEPTH_LIMIT": self.depth_limit,
            "CLOSESPIDER_PAGECOUNT": self.ceiling,
            "ROBOTSTXT_OBEY": self.obey_robots,
            "SITEMAPPER_HOSTS": sorted(self.hosts),
            "SITEMAPPER_ALLOW": [pattern.pattern for pattern in self.allow],
            "SITEMAPPER_DENY": [pattern.pattern for pattern in self.deny],
            "SITEMAPPER_DROP_PARAMS": sorted(self.drop_params),
            "SITEMAPPER_URL_RULES": [[pattern.pattern, to] for pattern, to in self.url_rules],
            "SITEMAPPER_TRUST_CANONICAL": self.trust_canonical,
            "SITEMAPPER_OBEY_NOFOLLOW": self.obey_nofollow,
            "SITEMAPPER_SITEMAPS": self.sitemaps,
            "SITEMAPPER_TRAP_LIMITS": dataclasses.asdict(self.traps),
            "SITEMAPPER_CHECK_ASSETS": self.check_assets,
            "SITEMAPPER_CHECK_EXTERNAL": self.check_external,
            "SITEMAPPER_FIELDS": {
                f.name: [f.xpath, f.all, f.urls and f.urls.pattern] for f in self.fields
            },
            "SITEMAPPER_CONTENT": self.content,
            "SITEMAPPER_EXTRAS": list(self.extras),
            "SITEMAPPER_DOWNLOAD_TYPES": sorted(self.download_types),
            "SITEMAPPER_RENDER": [pattern.pattern for pattern in self.render],
            "SITEMAPPER_ARCHIVE": self.archive,
            "REQUEST_FINGERPRINTER_CLASS": self.fingerprinter,
        }

    def shape(self) -> str:
        """A hash of all that makes two records of the same response differ."""
        stored = self.stored()
        shaping = [stored[name] for name in _SHAPING]
        shaping += [__version__, product_token(self.user_agent), self.max_size]
        return sha256(repr(shaping).encode()).hexdigest()[:12]


def read_location(settings: BaseSettings) -> Location:
    """Every command starts here, so unknown settings are refused here too."""
    known = [name for name in dir(defaults) if name.startswith(_PREFIX)]
    for name in map(str, settings):
        if name.upper().startswith("SITEMAP") and name not in known:
            raise UsageError(f"Unknown setting {name}. {_nearest_setting(name, known)}")
    get = Values(settings)
    database = get.text("SITEMAPPER_STORE")
    if database and not database.startswith(("postgresql://", "postgres://")):
        raise UsageError("SITEMAPPER_STORE must be a URL: postgresql://USER:PASSWORD@HOST/DATABASE")
    if not get.text("SITEMAPPER_DIR"):
        raise UsageError("SITEMAPPER_DIR must name a folder.")
    return Location(Path(get.text("SITEMAPPER_DIR")).expanduser(), database)


def _nearest_setting(name: str, known: list[str]) -> str:
    # The shared prefix would make every name look near.
    names = {full.removeprefix(_PREFIX): full for full in dir(defaults) if full.isupper()}
    near = get_close_matches(name.upper().partition("_")[2], names, n=1, cutoff=0.5)
    return f"Did you mean {names[near[0]]}?" if near else suggestion("", known)


def unused_settings(settings: BaseSettings) -> Iterator[str]:
    """Hints for names that no one reads, unless a user's own component does."""
    for name, instead in _REPLACED.items():
        if settings.getpriority(name) and settings[name]:
            yield f"{name} has no effect: {instead}."
    ours = [name for name in dir(defaults) if name.isupper()]
    for name in map(str, settings):
        unknown = name not in ours and (settings.getpriority(name) or 0) > 0
        if unknown and (near := get_close_matches(name.upper(), ours, n=1, cutoff=0.9)):
            yield f"sitemapper has no setting {name}. Did you mean {near[0]}?"


def _class_name(value: object) -> str:
    return f"{value.__module__}.{value.__qualname__}" if isinstance(value, type) else str(value)


def _host(name: str) -> str:
    wildcard = "*." if name.startswith("*.") else ""
    rest = name.removeprefix(wildcard)
    url = resolve(rest if "://" in rest else f"https://{rest}")
    if url is None or "*" in rest or "@" in url or url.split("/", 3)[3]:
        raise UsageError(
            f"SITEMAPPER_HOSTS: {name!r} is not a host such as docs.example.com or *.example.com."
        )
    return wildcard + host_of(url).removesuffix(":80")


def _url_rule(rule: object) -> tuple[re.Pattern[str], str]:
    name = "SITEMAPPER_URL_RULES"
    if not isinstance(rule, list | tuple) or len(rule) != 2 or not isinstance(rule[1], str):
        raise UsageError(f"{name} must be a list of [pattern, replacement] pairs; got {rule!r}.")
    pattern = as_pattern(name, rule[0])
    try:
        pattern.sub(rule[1], "")
    except (re.error, IndexError) as error:
        raise UsageError(f"{name}: bad replacement {rule[1]!r}: {error}.") from None
    return pattern, rule[1]


def _trap_limits(given: dict[str, Any]) -> TrapLimits:
    name = "SITEMAPPER_TRAP_LIMITS"
    known = [limit.name for limit in dataclasses.fields(TrapLimits)]
    return TrapLimits(
        **{one_of(name, key, known): as_whole(f"{name}: {key}", n) for key, n in given.items()}
    )


def read_user_agent(settings: BaseSettings) -> str:
    get = Values(settings)
    contact = get.text("SITEMAPPER_CONTACT")
    if settings.getpriority("USER_AGENT") and get.text("USER_AGENT"):
        name, agent = "USER_AGENT", get.text("USER_AGENT")
    else:
        name = "SITEMAPPER_CONTACT"
        agent = f"sitemapper/{__version__}" + (f" (+{contact})" if contact else "")
    if not _HEADER_VALUE.fullmatch(agent):
        raise UsageError(f"{name} goes into a header, so it must be one line of ASCII.")
    return agent


def _proxy(url: str) -> str:
    if url and "://" not in url:
        url = f"http://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if url and (not valid or parts.path.strip("/") or parts.query or parts.fragment):
        raise UsageError(
            "SITEMAPPER_PROXY must be http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, "
            "with any / ? # @ in the password percent-encoded."
        )
    return url


def _media_range(name: str) -> str:
    if not re.fullmatch(r"[\w*.+-]+/[\w*.+-]+", name):
        raise UsageError(
            f"SITEMAPPER_DOWNLOAD_TYPES: {name!r} is not a content type such as "
            "application/pdf or image/*."
        )
    return name.lower()
