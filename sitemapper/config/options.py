"""The settings that a crawl acts on. Each is declared once here, and has a default in settings.py.

To add one, write its default there and a line in `Options`.
"""

# ruff: noqa: RUF009  (`setting` makes a dataclasses.field, and no shared default)

import dataclasses
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from hashlib import sha256
from pathlib import Path
from ssl import TLSVersion
from typing import TYPE_CHECKING, Any, Self, TypeVar
from weakref import WeakKeyDictionary

from scrapy.settings import BaseSettings

from sitemapper.config import parsers
from sitemapper.config.values import Values
from sitemapper.heuristics.tokens import TRACKING, without_tokens
from sitemapper.heuristics.traps import TrapLimits
from sitemapper.readers.document import Parser, readers_for, versions
from sitemapper.readers.fields import Field
from sitemapper.store.location import Location
from sitemapper.store.runs import differing_settings
from sitemapper.web.urls import AsWritten, Canonicalizer, Resolver, without_fragment

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

T = TypeVar("T")
Patterns = tuple[re.Pattern[str], ...]


@dataclass(frozen=True)
class Setting:
    """How one setting is read, and what it means for a stored run."""

    name: str
    read: Callable[[Values, str], Any]
    stored: bool | Callable[[Any], Any] = False
    """A run keeps it, and is resumed only with the same value. A function gives the form kept."""
    shapes: bool = False
    """Whether it changes a response's record. No page is carried over from a run with another."""
    may_rise: bool = False
    """Whether it is a limit that a resumed run may raise or lift."""


def setting(name: str, read: Callable[[Values, str], T], **traits: Any) -> T:
    """Declares a field of `Options`. The traits are those of `Setting`."""
    declared: T = dataclasses.field(metadata={"setting": Setting(name, read, **traits)})
    return declared


def _stored_fields(fields: tuple[Field, ...]) -> dict[str, list[Any]]:
    return {field.name: _as_json(tuple(vars(field).values())[1:]) for field in fields}


def _stored_render(patterns: Patterns | None) -> list[str]:
    return [pattern.pattern for pattern in patterns or ()]


# It has no repr, which would show the proxy's password.
@dataclass(frozen=True, repr=False)
class Options:
    """A crawl's settings as checked, typed values."""

    location: Location = setting("SITEMAPPER_DIR", parsers.read_location)
    revisit: parsers.Revisit = setting("SITEMAPPER_REVISIT", parsers.read_revisit)
    keep_runs: int = setting("SITEMAPPER_KEEP_RUNS", Values.whole)
    resume_hours: float = setting("SITEMAPPER_RESUME_HOURS", Values.number)

    # ---- How far. The spider's name is no setting, but its rules bear on a run as one does.
    spider: str = setting("spider", lambda values, name: "site", stored=True)
    redirect_map: str = setting("redirect_map", Values.text, stored=True)
    """A hash of the rows of -a redirect_map."""
    depth_limit: int = setting("DEPTH_LIMIT", Values.whole, stored=True, may_rise=True)
    ceiling: int = setting("CLOSESPIDER_PAGECOUNT", Values.whole, stored=True, may_rise=True)
    obey_robots: bool = setting("ROBOTSTXT_OBEY", Values.flag, stored=True)
    hosts: tuple[str, ...] = setting("SITEMAPPER_HOSTS", parsers.read_hosts, stored=True)
    allow: Patterns = setting("SITEMAPPER_ALLOW", Values.patterns, stored=True)
    deny: Patterns = setting("SITEMAPPER_DENY", Values.patterns, stored=True)
    drop_params: tuple[str, ...] = setting(
        "SITEMAPPER_DROP_PARAMS", Values.names, stored=sorted, shapes=True
    )
    url_rules: tuple[parsers.UrlRule, ...] = setting(
        "SITEMAPPER_URL_RULES", parsers.read_url_rules, stored=True, shapes=True
    )
    fingerprinter: str = setting(
        "REQUEST_FINGERPRINTER_CLASS", Values.class_name, stored=True, shapes=True
    )
    trust_canonical: bool = setting("SITEMAPPER_TRUST_CANONICAL", Values.flag, stored=True)
    obey_nofollow: bool = setting("SITEMAPPER_OBEY_NOFOLLOW", Values.flag, stored=True)
    follow_links: bool = setting("SITEMAPPER_FOLLOW_LINKS", parsers.read_follow_links, stored=True)
    follow_actions: bool | Patterns = setting(
        "SITEMAPPER_FOLLOW_ACTIONS", parsers.read_follow_actions, stored=True, shapes=True
    )
    follow_redirects: bool = setting("REDIRECT_ENABLED", Values.flag, stored=True)
    traps: TrapLimits = setting(
        "SITEMAPPER_TRAP_LIMITS", parsers.read_trap_limits, stored=dataclasses.asdict
    )

    # ---- What to check
    audit: bool = setting("SITEMAPPER_AUDIT", Values.flag, stored=True)
    sitemaps: bool = setting("SITEMAPPER_SITEMAPS", parsers.read_audit_part, stored=True)
    check_assets: bool = setting("SITEMAPPER_CHECK_ASSETS", parsers.read_audit_part, stored=True)
    check_external: bool = setting("SITEMAPPER_CHECK_EXTERNAL", Values.flag, stored=True)
    ignore: tuple[Any, ...] = setting("SITEMAPPER_IGNORE", parsers.read_ignore)
    checks: Mapping[str, Any] = setting("SITEMAPPER_CHECKS", Values.mapping)
    audit_limits: Mapping[str, Any] = setting("SITEMAPPER_AUDIT_LIMITS", Values.mapping)

    # ---- How gently
    delay: float = setting("DOWNLOAD_DELAY", Values.number)
    per_host: int = setting("CONCURRENT_REQUESTS_PER_DOMAIN", partial(Values.whole, least=1))
    concurrency: int = setting("CONCURRENT_REQUESTS", partial(Values.whole, least=1))
    wait_on_429: bool = setting(
        "SITEMAPPER_ON_429", lambda values, name: values.choice(name, ("stop", "wait")) == "wait"
    )
    timeout: float = setting("DOWNLOAD_TIMEOUT", partial(Values.number, least=0.001))
    max_size: int = setting(
        "DOWNLOAD_MAXSIZE", lambda values, name: values.whole(name) or 2**40, shapes=True
    )
    retries: int = setting("RETRY_TIMES", parsers.read_retries)
    retry_statuses: frozenset[int] = setting("RETRY_HTTP_CODES", parsers.read_retry_statuses)
    max_redirects: int = setting("REDIRECT_MAX_TIMES", Values.whole)

    # ---- How to reach the site. Of the two paths, a run keeps only whether there was one.
    user_agent: str = setting("USER_AGENT", parsers.read_user_agent)
    robots_token: str = setting(
        "ROBOTSTXT_USER_AGENT", parsers.read_robots_token, stored=True, shapes=True
    )
    proxy: str = setting("SITEMAPPER_PROXY", parsers.read_proxy)
    verify_certificates: bool = setting("DOWNLOAD_VERIFY_CERTIFICATES", Values.flag)
    tls_min_version: TLSVersion | None = setting(
        "DOWNLOAD_TLS_MIN_VERSION", parsers.read_tls_version
    )
    tls_max_version: TLSVersion | None = setting(
        "DOWNLOAD_TLS_MAX_VERSION", parsers.read_tls_version
    )
    tls_ciphers: str = setting("DOWNLOADER_CLIENT_TLS_CIPHERS", parsers.read_tls_ciphers)
    cookies: bool = setting("COOKIES_ENABLED", Values.flag)
    cookies_file: Path | None = setting("SITEMAPPER_COOKIES", Values.path, stored=bool, shapes=True)
    login_proof: re.Pattern[str] | None = setting("SITEMAPPER_LOGIN_PROOF", Values.pattern)
    document_root: Path | None = setting(
        "SITEMAPPER_DOCUMENT_ROOT", Values.path, stored=bool, shapes=True
    )
    clean_urls: bool = setting("SITEMAPPER_CLEAN_URLS", Values.flag, stored=True)

    # ---- What to take from the pages
    fields: tuple[Field, ...] = setting(
        "SITEMAPPER_FIELDS", parsers.read_fields, stored=_stored_fields, shapes=True
    )
    content: str | None = setting("SITEMAPPER_CONTENT", parsers.read_css, stored=True, shapes=True)
    content_ignore: str | None = setting(
        "SITEMAPPER_CONTENT_IGNORE", parsers.read_content_ignore, stored=True, shapes=True
    )
    extras: tuple[str, ...] = setting(
        "SITEMAPPER_EXTRAS", parsers.read_extras, stored=True, shapes=True
    )
    download_types: tuple[str, ...] = setting(
        "SITEMAPPER_DOWNLOAD_TYPES", parsers.read_media_ranges, stored=True, shapes=True
    )
    render: Patterns | None = setting(
        "SITEMAPPER_RENDER", parsers.read_render, stored=_stored_render, shapes=True
    )
    render_wait: str | None = setting(
        "SITEMAPPER_RENDER_WAIT", parsers.read_css, stored=True, shapes=True
    )
    render_click: str | None = setting(
        "SITEMAPPER_RENDER_CLICK", parsers.read_css, stored=True, shapes=True
    )
    render_post: Patterns = setting(
        "SITEMAPPER_RENDER_POST", Values.patterns, stored=True, shapes=True
    )
    browser: str = setting("SITEMAPPER_BROWSER", Values.text)
    archive: bool = setting("SITEMAPPER_ARCHIVE", Values.flag, stored=True)

    has_login: bool = False
    """True with any credentials, those in a start URL too. No setting declares this."""

    @classmethod
    def read(cls, settings: BaseSettings) -> Self:
        """Raises UsageError for an unknown SITEMAPPER_ setting or a bad value."""
        values = Values(settings)
        return cls(**{key: each.read(values, each.name) for key, each in SETTINGS.items()})

    @classmethod
    def of(cls, crawler: "Crawler") -> "Options":
        """The crawler's options, which are read only once."""
        if crawler not in _BY_CRAWLER:
            options = cls.read(crawler.settings)
            _BY_CRAWLER[crawler] = dataclasses.replace(options, spider=crawler.spidercls.name)
        return _BY_CRAWLER[crawler]

    def canonicalizer(self) -> Canonicalizer:
        if self.redirect_map:
            return AsWritten()
        return Canonicalizer(self.drop_params, self.url_rules, TRACKING)

    def parser(self, resolver: Resolver) -> Parser:
        return Parser(
            resolver,
            self.robots_token,
            self.content,
            self.fields,
            self.extras,
            self.audit,
            self.has_login,
            ignore=self.content_ignore,
        )

    def follows_action(self, url: str) -> bool:
        if isinstance(self.follow_actions, bool):
            return self.follow_actions
        return any(pattern.search(url) for pattern in self.follow_actions)

    def without_tokens(self, url: str, is_outside: bool) -> str:
        """A link with a token is not requested, so it need not keep the token."""
        masked = without_tokens(url, has_login=self.has_login and not is_outside)
        return url if masked == url or self.follows_action(url) else masked

    def downloads(self, media_type: str) -> bool:
        return any(fnmatchcase(media_type, wanted) for wanted in self.download_types)

    def renders(self, url: str) -> bool:
        """Whether SITEMAPPER_RENDER names the page or, for a route, its app."""
        spellings = {url, without_fragment(url)} if self.render else ()
        return any(pattern.search(each) for each in spellings for pattern in self.render or ())

    def may_render(self, url: str) -> bool:
        return self.render is None or self.renders(url)

    def stored(self) -> dict[str, Any]:
        """What a run keeps of its settings, as JSON: all that bears on its result, no secret."""
        return {each.name: self._json(key) for key, each in SETTINGS.items() if each.stored}

    def shape(self) -> str:
        """A hash of all that makes two documents of the same response differ.

        An audit's starts with a plain crawl's, since its documents have all that those have.
        """
        shaping = [self._json(key) for key, each in SETTINGS.items() if each.shapes]
        plain = versions(readers_for(self.extras, audit=False, has_login=self.has_login))
        whole = versions(readers_for(self.extras, audit=self.audit, has_login=self.has_login))
        shape = sha256(repr([plain, shaping]).encode()).hexdigest()[:12]
        return shape if whole == plain else shape + sha256(whole.encode()).hexdigest()[:6]

    def differences(self, before: Mapping[str, Any], *, may_rise: bool) -> list[str]:
        """The settings that a run stored with another value. A raised limit can be let pass."""
        now = self.stored()
        names = differing_settings(before, now)
        if may_rise:
            raised = [name for name in LIMITS if now[name] == 0 or 0 < before[name] < now[name]]
            names = [name for name in names if name not in raised]
        return names

    def _json(self, key: str) -> Any:
        form = SETTINGS[key].stored
        if callable(form):
            return form(getattr(self, key))
        return _as_json(getattr(self, key))


def _as_json(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, re.Pattern):
        return value.pattern
    return value


SETTINGS: dict[str, Setting] = {
    f.name: f.metadata["setting"] for f in dataclasses.fields(Options) if f.metadata
}
LIMITS = [each.name for each in SETTINGS.values() if each.may_rise]
_BY_CRAWLER: "WeakKeyDictionary[Crawler, Options]" = WeakKeyDictionary()
