"""What a page asks for in the browser goes through Scrapy's downloader, and so obeys its rules."""

import asyncio
import re
import time
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import unquote

from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest

from sitemapper.config.cookiefile import SetCookie
from sitemapper.download.fetcher import Fetcher
from sitemapper.download.rendering import FOR_SCRIPT
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import (
    COOKIES,
    HEADERS,
    HostTaken,
    Postponed,
    Refused,
    Want,
    headers_of,
)
from sitemapper.errors import SitemapperError
from sitemapper.heuristics.challenges import challenge_in
from sitemapper.heuristics.drawing import Fault, Kind
from sitemapper.store.rows import Reason
from sitemapper.web.failures import FetchError, Owner
from sitemapper.web.headers import HTML_TYPES, REDIRECTS, for_replay, media_type
from sitemapper.web.urls import host_of, split_url

MAX_REQUESTS = 200
"""For data, from one page."""
MAX_FILES = 1000
"""Scripts and styles that one page is the first to ask for."""
MAX_EQUAL_ANSWERS = 3
"""After these, a page that polls gets the last answer again, without a request."""
MAX_EQUAL_ANSWERS_WHILE_LOADING = 10

_MAX_REPEATS = 50
_CACHE_BYTES = 32 * 2**20
_OURS = ("user-agent", "cookie", "host", "accept-encoding", "content-length", "if-", "sec-")
# A time or a random number, which keeps a poll's answer out of caches.
_CACHE_BUSTER = re.compile(r"(?<=[?&=])(?:(\d{13})|0\.\d{8,})(?![^&])")
_RECENT_SECONDS = 600


@dataclass(frozen=True)
class Subrequest:
    """A request that a page makes."""

    url: str
    kind: Kind
    method: str
    headers: Mapping[str, str]
    body: bytes

    @property
    def is_module(self) -> bool:
        return self.kind == Kind.SCRIPT and "origin" in self.headers

    @property
    def question(self) -> tuple[str, str, bytes]:
        """What all the requests of one poll share."""
        return self.method, _CACHE_BUSTER.sub(_unless_an_id, self.url), self.body

    def carries(self, token: str) -> bool:
        parts = (self.url, *self.headers.values(), self.body.decode("latin-1"))
        return any(token in part or token in unquote(part) for part in parts)


def _unless_an_id(number: re.Match[str]) -> str:
    is_an_id = number[1] and abs(int(number[1]) / 1000 - time.time()) > _RECENT_SECONDS
    return number[0] if is_an_id else ""


class Reply(NamedTuple):
    """What the browser is given as the answer to its request."""

    status: int
    headers: Mapping[str, str]
    body: bytes = b""


class _Outcome(NamedTuple):
    """The reply to a request, if it has one, and what went wrong."""

    reply: Reply | None
    fault: Fault | None = None


class FileCache:
    """Scripts and styles, which a site's pages share."""

    def __init__(self) -> None:
        self.loading: dict[str, asyncio.Event] = {}
        self._outcomes: dict[str, _Outcome] = {}
        self._size = 0

    def get(self, url: str) -> _Outcome | None:
        return self._outcomes.get(url)

    def keep(self, url: str, outcome: _Outcome) -> None:
        """A failure that may pass is not kept: the next page has its own try."""
        if outcome.reply is None or outcome.reply.status >= 500:
            return
        if self._size > _CACHE_BYTES:
            self._outcomes.clear()
            self._size = 0
        self._outcomes[url] = outcome
        self._size += len(outcome.reply.body) + 1000


class Subresources:
    """Loads what one page asks for, and notes what it does not get."""

    def __init__(
        self,
        crawler: Crawler,
        cache: FileCache,
        page_url: str,
        cookies: list[SetCookie],
        tokens: list[str],
    ) -> None:
        self.faults: list[Fault] = []
        self.loaded: list[str] = []
        """The URLs that gave the page data."""
        self.is_loading = False
        """The page shows a placeholder, so a poll may be for its content."""
        self.is_over = False
        """The page has been taken or given up, so no request of its is wanted any more."""
        self.is_cut = False
        self.interruption: Postponed | SitemapperError | None = None
        """A host was stopped or the run is ending, so the page cannot be had now."""
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._options = self._session.options
        self._cache = cache
        self._host = host_of(page_url)
        self._cookies = cookies
        self._tokens = tokens
        self._sent: Counter[bool] = Counter()
        self._asked: Counter[object] = Counter()
        self._outcomes: defaultdict[object, list[_Outcome]] = defaultdict(list)

    def note(self, fault: Fault) -> None:
        fault = replace(fault, is_own=self._is_own(fault.url))
        if fault not in self.faults:
            self.faults.append(fault)

    def is_endless(self, request: Subrequest) -> bool:
        """Whether the page would ask again at once, whatever the answer."""
        self._asked[request.question] += 1
        return self._asked[request.question] > _MAX_REPEATS or len(self._asked) > 2 * MAX_FILES

    async def load(self, request: Subrequest) -> Reply | None:
        """Returns None if the request is to fail in the page."""
        if request.kind == Kind.DATA:
            reply, fault = await self._load_data(request)
        else:
            reply, fault = await self._load_file(request)
        if fault:
            self.note(fault)
        elif reply and request.kind == Kind.DATA:
            self.loaded.append(request.url)
        return reply

    async def _load_data(self, request: Subrequest) -> _Outcome:
        earlier = self._outcomes[request.question]
        enough = MAX_EQUAL_ANSWERS_WHILE_LOADING if self.is_loading else MAX_EQUAL_ANSWERS
        if earlier and (earlier[-1].fault or len(earlier) >= enough):
            return earlier[-1]
        outcome = await self._load(request)
        if earlier and _body_of(earlier[-1]) != _body_of(outcome):
            earlier.clear()
        earlier.append(outcome)
        return outcome

    async def _load_file(self, request: Subrequest) -> _Outcome:
        cache = self._cache
        while request.url in cache.loading:
            await cache.loading[request.url].wait()
        if outcome := cache.get(request.url):
            return outcome
        cache.loading[request.url] = asyncio.Event()
        try:
            outcome = await self._load(request)
            cache.keep(request.url, outcome)
        finally:
            cache.loading.pop(request.url).set()
        return outcome

    async def _load(self, request: Subrequest) -> _Outcome:
        if objection := self._objection_to(request):
            return _held(request, objection)
        self._sent[request.kind == Kind.DATA] += 1
        try:
            return await self._fetch(request)
        except SitemapperError as error:
            self.interruption = error
            return _Outcome(None)
        except Postponed as error:
            if self._is_own(request.url) or isinstance(error, HostTaken):
                self.interruption = error
            return _held(request, f"whose host is stopped ({error})")
        except IgnoreRequest as error:
            return _held(request, _why_refused(error))
        except FetchError as error:
            if error.cause.owner == Owner.LINK:
                return _Outcome(None, _failure(request, f"failed ({error})"))
            return _held(request, f"which the crawl could not get ({error})")

    def _objection_to(self, request: Subrequest) -> str | None:
        """Returns why the request is not sent, and the cure."""
        url = request.url
        if not self._session.is_home(url) and any(map(request.carries, self._tokens)):
            host = host_of(url)
            return f"with your login. If {host} may have that, add it to SITEMAPPER_HOSTS"
        if request.method == "POST":
            if not any(pattern.search(url) for pattern in self._options.render_post):
                pattern = re.escape(split_url(url).path).replace("\\-", "-")
                return (
                    f"by POST. If that changes nothing, allow it: SITEMAPPER_RENDER_POST={pattern}"
                )
        elif request.method not in ("GET", "HEAD"):
            return f"by {request.method}, which a crawl never sends"
        is_data = request.kind == Kind.DATA
        most = MAX_REQUESTS if is_data else MAX_FILES
        if self._sent[is_data] >= most:
            self.is_cut = True
            return f"after the {most:,} requests that a page may make"
        return None

    async def _fetch(self, request: Subrequest) -> _Outcome:
        """Retries only the site's own hosts, without which the page is not whole."""
        may_repeat = self._is_own(request.url) and request.method != "POST"
        fetcher = Fetcher(
            self._crawler,
            Want.ALL,
            redirects=self._options.max_redirects,
            retries=self._options.retries if may_repeat else 0,
            retries_timeouts=False,
            is_wanted=lambda: not self.is_over,
        )
        headers = {n: value for n, value in request.headers.items() if not n.startswith(_OURS)}
        meta = {HEADERS: headers, COOKIES: self._cookies, FOR_SCRIPT: True}
        response = await fetcher.send(request.method, request.url, request.body, meta)
        if response.status in REDIRECTS:
            return _Outcome(None, _failure(request, "redirects without end"))
        reply = Reply(response.status, for_replay(headers_of(response)), response.body)
        if challenge_in(response.url, reply.status, reply.headers, reply.body):
            return _held(request, "where a bot challenge turns the crawl away")
        outcome = _Outcome(reply, _fault_in(request, reply))
        if request.kind == Kind.DATA or response.url == request.url or outcome.fault:
            return outcome
        # A module's imports are relative to where it ends up, so the browser must learn of that.
        self._cache.keep(response.url, outcome)
        return _Outcome(Reply(302, {"location": response.url, "access-control-allow-origin": "*"}))

    def _is_own(self, url: str) -> bool:
        return host_of(url) == self._host or host_of(url) in self._session.scope


def _body_of(outcome: _Outcome) -> bytes | None:
    return outcome.reply.body if outcome.reply else None


def _fault_in(request: Subrequest, reply: Reply) -> Fault | None:
    if reply.status >= 400:
        return _failure(request, f"answered {reply.status}", reply.status)
    is_html = media_type(reply.headers.get("content-type", "")) in HTML_TYPES
    if request.kind == Kind.SCRIPT and is_html and reply.body.lstrip().startswith(b"<"):
        return _failure(request, "is answered with an HTML page", 404)
    return None


def _failure(request: Subrequest, what: str, status: int | None = None) -> Fault:
    subject = "request for" if request.kind == Kind.DATA else request.kind
    return Fault(request.url, request.kind, f"its {subject} {_shown(request)} {what}", status)


def _held(request: Subrequest, why: str) -> _Outcome:
    detail = f"it asks for {_shown(request)}, {why}"
    return _Outcome(None, Fault(request.url, request.kind, detail, is_held=True))


def _shown(request: Subrequest) -> str:
    """A query may hold a key, and a finding is passed on."""
    return split_url(request.url).without_query


def _why_refused(error: IgnoreRequest) -> str:
    if not isinstance(error, Refused) or error.reason != Reason.ROBOTS:
        return "which a downloader middleware refuses"
    if error.detail:
        return f"whose host's robots.txt could not be read ({error.detail})"
    return (
        "which robots.txt disallows. Allow it there or, on your own site, set ROBOTSTXT_OBEY=False"
    )
