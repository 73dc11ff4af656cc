"""The store's rows, and the words in them."""

import dataclasses
import json
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar

T = TypeVar("T")

# A host's URLs are requested in order of level. A level from 0 up is a number of clicks.
SITEMAPS = -100
"""Plus the nesting. Sitemaps come first, so that their dates are known before the pages."""
UNLINKED = 1_000_000
"""Plus the clicks from a page that only a sitemap names."""
CHECKS = 2_000_000
UNFOLLOWED = 3_000_000

NO_RULE = -1
"""In `links`: no rule follows it. In `urls`: no rule led here."""


class Outcome(StrEnum):
    COMPLETE = "complete"
    LIMITED = "limited"
    FAILED = "failed"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    RUNNING = "running"


class Kind(StrEnum):
    PAGE = "page"
    ASSET = "asset"
    EXTERNAL = "external"
    SITEMAP = "sitemap"
    RECHECK = "recheck"


class Via(StrEnum):
    START = "start"
    LINK = "link"
    NOFOLLOW = "nofollow"
    NO_RULE = "no_rule"
    REDIRECT = "redirect"
    SITEMAP = "sitemap"
    GUESS = "guess"
    """/sitemap.xml, which need not exist."""
    EMBED = "embed"
    RECHECK = "recheck"


class State(StrEnum):
    QUEUED = "queued"
    SKIPPED = "skipped"
    DONE = "done"


class Reason(StrEnum):
    OFFSITE = "offsite"
    TOO_DEEP = "too_deep"
    ROBOTS = "robots_disallowed"
    DENIED = "denied"
    NOFOLLOW = "nofollow"
    TRAP = "trap"
    STOPPED_HOST = "stopped_host"
    CEILING = "ceiling"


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


@dataclass
class Run:
    id: int
    starts: list[str]
    settings: dict[str, Any]
    started_at: float
    active_at: float
    finished_at: float | None
    outcome: str | None
    cut_short: int


@dataclass(slots=True)
class UrlRow:
    key: int
    url: str
    request: str | None
    host: str
    source: str | None
    via: str
    level: int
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

    @property
    def hops(self) -> list[Hop]:
        return [Hop(*hop) for hop in json.loads(self.chain)] if self.chain else []

    @property
    def depth(self) -> int | None:
        return self.level if 0 <= self.level < UNLINKED else None


@dataclass(slots=True)
class PageRow:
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
    signature: str = ""
    revisit_after: float = 0
    archive: str | None = None
    file: str | None = None
    feed: str = ""


class DocumentRow(NamedTuple):
    """The defaults are those of a page that is not parsed."""

    title: str = ""
    canonical: str | None = None
    canonical_key: int | None = None
    content_hash: str | None = None
    links_found: int = 0
    raw_links: int = 0
    not_http: int = 0
    needs_rendering: int = 0
    fields: str = "{}"
    description: str = ""
    h1: str = "[]"
    h2: str = "[]"
    h3: str = "[]"
    extras: str = "{}"


LinkRow = tuple[int, str, str, str, str, int, str, int]
"""target, url, fragment, text, element, nofollow, request, rule. sqlite3 binds None slowly, so a
request that is the URL itself is empty."""


class Attempt(NamedTuple):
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
DOCUMENT = Columns(DocumentRow)
