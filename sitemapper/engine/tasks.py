"""What travels with a request, and what comes back."""

import logging
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Self

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import HtmlResponse, Response

from sitemapper.readers.document import Document
from sitemapper.store.documents import LinkRow
from sitemapper.store.files import SavedFile
from sitemapper.store.rows import Kind, PageRow, Reason, UrlRow, Via
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.headers import (
    HTML_TYPES,
    REDIRECTS,
    HeaderLines,
    first_line,
    header_lines,
    location_in,
    media_type,
)
from sitemapper.web.sitemaps import Sitemap, is_sitemap
from sitemapper.web.text import without_passwords
from sitemapper.web.urls import Url, host_of

logger = logging.getLogger(__name__)

# Keys of Request.meta.
TASK = "_sitemapper_task"
WANT = "_sitemapper_want"
HEADERS = "_sitemapper_headers"
"""The headers that a browser would add, which may go to any host."""
COOKIES = "_sitemapper_cookies"
"""The cookies that were set on the way to this request."""

BY_THE_RUN = "by the run"
"""The value of `dont_redirect` in our requests, by which it is told from a user's own."""

# Entries of Response.flags.
HTML = "html"
SITEMAP = "sitemap"
UNREAD = "unread"
RECEIVED = "received:"
"""Followed by the number of bytes of a body that was only counted."""
NOT_DUE = "not_due"
BY_SCRIPT = "by_script"


class Want(Enum):
    """Which bodies the download handler reads."""

    PAGE = auto()
    """HTML, and the types of SITEMAPPER_DOWNLOAD_TYPES."""
    START = auto()
    """The same, or a sitemap."""
    FILE = auto()
    """A stylesheet, and the types of SITEMAPPER_DOWNLOAD_TYPES."""
    STATUS = auto()
    SITEMAP = auto()
    ROBOTS = auto()
    ALL = auto()


class Postponed(IgnoreRequest):
    """The request was not sent, and its URL stays queued."""


class HostTaken(Postponed):
    """Another worker keeps the host, perhaps while it waits for one of ours."""


class Refused(IgnoreRequest):
    """The request is not to be sent."""

    def __init__(
        self, reason: Reason, detail: str | None = None, cause: Cause | None = None
    ) -> None:
        super().__init__(reason)
        self.reason = reason
        self.detail = detail
        self.cause = cause


def next_url(row: UrlRow) -> Url:
    """The URL to request: the row's own, or where its redirects have led so far."""
    if row.chain:
        last = row.hops[-1]
        return Url(last.location, last.next_request, host_of(last.next_request), last.target)
    return row.address


@dataclass(slots=True)
class Task:
    """A queued row that has been handed out."""

    row: UrlRow
    url: Url
    """Where the row's redirects have led so far."""
    taken_at: float = 0
    repeats: int = 0
    """The times that a user's middleware has given it a new request."""
    previous: PageRow | None = None
    """An earlier run's page, if this request may carry it over."""
    has_waited: bool = False
    """Whether its answer has waited for another row's redirect to end."""

    @classmethod
    def of(cls, row: UrlRow) -> Self:
        return cls(row, next_url(row))

    @property
    def is_page(self) -> bool:
        return self.row.kind == Kind.PAGE

    @property
    def want(self) -> Want:
        if self.is_page:
            return Want.START if self.row.via == Via.START else Want.PAGE
        if self.row.kind == Kind.PROBE and self.row.via != Via.PLAIN_HTTP:
            return Want.PAGE
        if self.row.kind == Kind.SITEMAP:
            return Want.SITEMAP
        return Want.FILE if self.row.kind == Kind.ASSET else Want.STATUS

    def carries_over(self, answer: "Answer") -> bool:
        return answer.status == 304 and self.previous is not None


@dataclass(slots=True)
class Answer:
    """What a request came to: a response, or the failure or refusal in its place."""

    status: int | None = None
    error: FetchError | None = None
    elapsed: float = 0
    headers: HeaderLines = field(default_factory=dict)
    body: bytes = b""
    unrendered: bytes | None = None
    """The server's own body, if a browser made `body` of it."""
    flags: tuple[str, ...] = ()
    document: Document | None = None
    links: list[LinkRow] = field(default_factory=list)
    """The document's links, each with the rule that follows it."""
    sitemap: Sitemap | None = None
    file: SavedFile | None = None
    copy: str | None = None
    """Where the archive has it."""
    refused: Refused | None = None
    """Why the request was not sent."""

    @classmethod
    def of(cls, response: Response) -> Self:
        answer = cls(
            status=response.status,
            elapsed=response.meta.get("download_latency", 0),
            headers=headers_of(response),
            body=response.body,
            flags=tuple(response.flags),
        )
        if answer.ok and not {HTML, SITEMAP, UNREAD}.intersection(answer.flags):
            answer._recognize(response)
        return answer

    def _recognize(self, response: Response) -> None:
        """A user's middleware may have made the response, which then lacks our flags."""
        if response.meta.get(WANT) == Want.START and is_sitemap(self.body):
            self.flags += (SITEMAP,)
        elif isinstance(response, HtmlResponse) or self.media_type in HTML_TYPES:
            self.flags += (HTML,)
            if isinstance(response, HtmlResponse):
                content_type = f"text/html; charset={response.encoding}"
                self.headers = {**self.headers, "content-type": content_type}

    @property
    def was_requested(self) -> bool:
        return self.refused is None and NOT_DUE not in self.flags

    @property
    def is_redirect(self) -> bool:
        """A 300 is one only if it names the server's own choice."""
        names_a_choice = self.status == 300 and "location" in self.headers
        return self.error is None and (self.status in REDIRECTS or names_a_choice)

    @property
    def location(self) -> str:
        return location_in(self.headers)

    @property
    def ok(self) -> bool:
        return self.error is None and 200 <= (self.status or 0) < 300

    @property
    def size(self) -> int | None:
        """The bytes of the body as it is sent, if they were declared or counted."""
        counted = (flag.removeprefix(RECEIVED) for flag in self.flags if flag.startswith(RECEIVED))
        length = next(counted, first_line(self.headers, "content-length").strip())
        if length.isdecimal() and len(length) < 18:
            return int(length)
        return len(self.body) or None

    @property
    def media_type(self) -> str:
        return media_type(self.headers.get("content-type", ""))


def our_fault(task: Task, error: BaseException) -> FetchError:
    """Logs an exception from our code or the user's, and returns it as the task's failure."""
    logger.error("Cannot handle %s", task.url.canonical, exc_info=error)
    detail = without_passwords(repr(error))
    return FetchError(Code.BODY, detail, cause=Cause.EXCEPTION, final=True)


def headers_of(response: Response) -> HeaderLines:
    lists = dict.items(response.headers)  # Its own items() normalizes every name again.
    return header_lines((name, value) for name, values in lists for value in values)


def with_utf8_body(response: Response, body: bytes) -> HtmlResponse:
    """`replace` would first guess the old body's encoding, which is slow and can crash w3lib."""
    kept = {name: getattr(response, name) for name in Response.attributes}
    page = HtmlResponse(**kept | {"body": body, "encoding": "utf-8", "headers": None})
    page.headers = response.headers  # The constructor would copy them.
    return page


def is_users(request: Request) -> bool:
    """Whether a user's callback or component has made the request, and not the run."""
    return WANT not in request.meta


def plain_request(url: str, want: Want) -> Request:
    """Scrapy must not rewrite the URL's escapes, nor follow a redirect behind the run's back."""
    meta = {"verbatim_url": True, "dont_redirect": BY_THE_RUN, WANT: want}
    return Request(url, meta=meta, dont_filter=True)
