"""The store's rows, and the words in them."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

from sitemapper.web.urls import Url, host_of

T = TypeVar("T")

AT_ONCE = -1
"""The `due_at` of a redirect's next hop, which goes before all others of its rank."""

NO_RULE = -1
"""In `links`: no rule follows it. In `urls`: no rule led here."""


def sitemap_key(key: int) -> int:
    """A sitemap that a page links to is also a page, so the two need keys of their own."""
    return key ^ 0x5173_3A90_5173_3A90


def http_spelling_key(key: int) -> int:
    """http and https are one page, so a check of the http spelling needs a key of its own."""
    return key ^ 0x4854_5450_4854_5450


class Outcome(StrEnum):
    """How a run ended."""

    COMPLETE = "complete"
    LIMITED = "limited"
    FAILED = "failed"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    RUNNING = "running"


class Stage(IntEnum):
    """A host's URLs are requested stage by stage, in this order."""

    SITEMAP = 0
    """Sitemaps come first, so that their dates are known before the pages."""
    LINKED = 1
    """Clicks lead here from a start URL."""
    UNLINKED = 2
    """Only a sitemap leads here, or clicks from a page that only a sitemap names."""
    CHECK = 3
    """It is no page of the crawl, and is requested for the report alone."""
    UNFOLLOWED = 4
    """Only links that are not followed lead here."""


class Rank(NamedTuple):
    """A URL's place in its host's queue. Of all the ways to a URL, the lowest rank counts."""

    stage: int
    distance: int = 0
    """The links followed since the stage began: clicks, or sitemaps within sitemaps."""

    def next(self) -> "Rank":
        """Returns the rank of what this URL links to."""
        return Rank(self.stage, self.distance + 1)


START = Rank(Stage.LINKED, 0)


class Kind(StrEnum):
    """What a URL is requested for."""

    PAGE = "page"
    ASSET = "asset"
    EXTERNAL = "external"
    SITEMAP = "sitemap"
    RECHECK = "recheck"
    """A page of the last run that nothing leads to now."""
    PROBE = "probe"
    """It is read like a page for the audit, and gives no record."""


class Via(StrEnum):
    """What led to a URL."""

    START = "start"
    MAP = "map"
    """An old URL of -a redirect_map."""
    LINK = "link"
    NOFOLLOW = "nofollow"
    NO_RULE = "no_rule"
    ACTION = "action"
    """A link whose text or markup says that it acts."""
    REDIRECT = "redirect"
    SITEMAP = "sitemap"
    GUESS = "guess"
    """/sitemap.xml, which need not exist."""
    EMBED = "embed"
    RECHECK = "recheck"
    MADE_UP = "made_up"
    """A URL that cannot exist, which shows what a missing page looks like."""
    CANONICAL = "canonical"
    HREFLANG = "hreflang"
    PLAIN_HTTP = "plain_http"
    """The http spelling of a link from an https page to its own site."""


class State(StrEnum):
    """How far a URL has come."""

    QUEUED = "queued"
    SKIPPED = "skipped"
    DONE = "done"


class Reason(StrEnum):
    """Why a URL is skipped."""

    OFFSITE = "offsite"
    TOO_DEEP = "too_deep"
    ROBOTS = "robots_disallowed"
    DENIED = "denied"
    NOFOLLOW = "nofollow"
    TRAP = "trap"
    STOPPED_HOST = "stopped_host"
    CEILING = "ceiling"
    ACTION = "action"


class Delivery(IntEnum):
    """How far a record has come through the pipelines and feeds."""

    PENDING = 0
    EXPORTED = 1
    DROPPED = 2


class Review(IntEnum):
    """What a resumed run must look at again under its new settings."""

    NONE = 0
    URLS = 1
    EMBEDDED = 2
    """The URLs, and the files that its pages embed."""


class Hop(NamedTuple):
    """One answer that redirected. `request` is what was sent, `next_request` what will be."""

    url: str
    status: int
    key: int
    request: str
    location: str
    target: int
    next_request: str
    set_cookie: bool
    fragment: str | None = None
    """That of the Location, if it has one."""
    by_script: int = 0


@dataclass
class Run:
    """One crawl of a site, which may take several processes."""

    id: int
    starts: list[str]
    settings: dict[str, Any]
    started_at: float
    active_at: float
    finished_at: float | None
    outcome: str | None
    cut_short: int
    compared_with: int | None = None


@dataclass(slots=True)
class UrlRow:
    """A URL that a run has found. schema.sql explains the columns."""

    key: int
    url: str
    request: str | None
    host: str
    source: str | None
    via: str
    stage: int
    distance: int = 0
    rule: int = NO_RULE
    listed: int = 0
    embedded: int = 0
    kind: str = Kind.PAGE
    state: str = State.QUEUED
    reason: str | None = None
    detail: str | None = None
    due_at: float = 0
    tries: int = 0
    step: int = 0
    counted: int = 0
    chain: str | None = None
    status: int | None = None
    error: str | None = None
    target: int | None = None
    document: int | None = None
    cause: str | None = None
    content_type: str | None = None
    revisit_after: float | None = None
    bytes: int | None = None

    @classmethod
    def of(cls, url: Url, via: Via, rank: Rank) -> "UrlRow":
        request = None if url.request == url.canonical else url.request
        return cls(url.key, url.canonical, request, url.host, None, via, *rank)

    def copy(self) -> "UrlRow":
        return UrlRow(*URL.values(self))

    def start_over(self) -> None:
        """Forgets what its requests have come to."""
        self.host = host_of(self.url)
        self.chain = self.target = self.document = None
        self.status = self.error = self.cause = None
        self.tries = 0
        self.due_at = 0

    @property
    def address(self) -> Url:
        return Url.of(self.key, self.url, self.request)

    @property
    def hops(self) -> list[Hop]:
        return [Hop(*hop) for hop in json.loads(self.chain)] if self.chain else []

    @property
    def depth(self) -> int | None:
        return self.distance if self.stage == Stage.LINKED else None

    @property
    def rank(self) -> Rank:
        return Rank(self.stage, self.distance)


@dataclass(slots=True)
class PageRow:
    """One record of a run, less what was read from its HTML. schema.sql has the columns."""

    run: int
    key: int
    final_key: int
    host: str
    url: str
    final_url: str
    depth: int | None
    status: int | None
    state: str
    error: str | None
    source: str | None
    redirects: str
    content_type: str | None = None
    bytes: int = 0
    elapsed_ms: int = 0
    fetched_at: float = 0
    not_modified: int = 0
    changed: int = 1
    noindex: int = 0
    document: int | None = None
    headers: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    shape: str | None = None
    revisit_after: float = 0
    archive: str | None = None
    file: str | None = None
    writer: str = ""
    canonical: str | None = None
    length: int | None = None
    digest: str | None = None


class Attempt(NamedTuple):
    """One request, and how it went."""

    host: str
    url: str
    at: float
    retry: int
    status: int | None
    error: str | None
    elapsed_ms: int
    bytes: int


class Columns(Generic[T]):
    """The SQL fragments for a row type, so that its columns are listed once."""

    def __init__(self, row_type: type[T]) -> None:
        self.names: tuple[str, ...] = getattr(row_type, "_fields", None) or tuple(
            field.name
            for field in dataclasses.fields(row_type)  # type: ignore[arg-type]
        )
        self.listed = ", ".join(self.names)
        self.marks = ", ".join("?" * len(self.names))
        self.values: Callable[[T], tuple[Any, ...]] = attrgetter(*self.names)

    def of(self, table: str) -> str:
        return ", ".join(f"{table}.{name}" for name in self.names)


URL = Columns(UrlRow)
PAGE = Columns(PageRow)
