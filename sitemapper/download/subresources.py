"""What a page asks for in the browser goes through Scrapy's downloader, and so obeys its rules."""

import time
from contextlib import suppress

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Route
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitemapper.config.options import Options
from sitemapper.download.fetcher import Fetcher
from sitemapper.engine.tasks import COOKIES, HEADERS, HostTaken, Postponed, Want, headers_of
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import REDIRECTS, for_replay
from sitemapper.web.urls import bare, host_of, resolve

MAX_REQUESTS = 200
POLLING_SECONDS = 5

_CACHE_BYTES = 32 * 2**20
_SHARED_TYPES = ("script", "stylesheet")
_LOADED_TYPES = (*_SHARED_TYPES, "xhr", "fetch")
_OURS = ("user-agent", "cookie", "host", "accept-encoding", "if-", "sec-", "range")


class Cache(dict[str, Response]):
    """Scripts and styles, which a site's pages share."""

    def keep(self, url: str, response: Response) -> None:
        if sum(len(kept.body) + 1000 for kept in self.values()) > _CACHE_BYTES:
            self.clear()
        self[url] = response


class PageLoad:
    """Answers the requests of one page in the browser."""

    def __init__(self, crawler: Crawler, cache: Cache, request: Request, html: bytes) -> None:
        self._crawler = crawler
        self._options = Options.of(crawler)
        self._cookies = request.meta.setdefault(COOKIES, [])
        self._cache = cache
        self._html: bytes | None = html
        self._own = Cache()
        self._first_asked: dict[str, float] = {}
        self.url = request.url
        self.page: Page | None = None
        self.requests = 0
        self.pending = 0
        """The requests that have no answer yet."""
        self.over = False
        """The page has been taken or given up, so no request of its is wanted any more."""
        self.postponed = False
        """A host was stopped or taken, so what the browser has is not the whole page."""

    async def serve(self, route: Route) -> None:
        request = route.request
        with suppress(BrowserError):
            if request.is_navigation_request() and self._html is not None:
                html = self._html
                self._html = None  # The page cannot navigate to another.
                await route.fulfill(body=html, content_type="text/html; charset=utf-8")
                return
            response = await self._load(route)
            if response:
                headers = for_replay(headers_of(response))
                await route.fulfill(status=response.status, headers=headers, body=response.body)
            else:
                await route.abort("aborted")

    async def _load(self, route: Route) -> Response | None:
        request = route.request
        url = resolve(request.url)
        if not url or request.method != "GET" or request.resource_type not in _LOADED_TYPES:
            return None
        cache = self._cache if request.resource_type in _SHARED_TYPES else self._own
        if url in cache:
            return cache[url]
        if self.requests >= MAX_REQUESTS or self._is_polling(url):
            return None
        self.requests += 1
        self.pending += 1
        try:
            headers = {n: v for n, v in request.headers.items() if not n.startswith(_OURS)}
            response = await self._fetch(bare(url), headers)
        finally:
            self.pending -= 1
        if response and response.status == 200:
            cache.keep(url, response)
        return response

    def _is_polling(self, url: str) -> bool:
        now = time.monotonic()
        first_asked = self._first_asked.setdefault(url.partition("?")[0], now)
        return now > first_asked + POLLING_SECONDS

    async def _fetch(self, url: str, headers: dict[str, str]) -> Response | None:
        """Retries only the page's own host, without which the page is not whole."""
        options = self._options
        is_own = host_of(url) == host_of(self.url)
        fetcher = Fetcher(
            self._crawler,
            Want.ALL,
            redirects=options.max_redirects,
            retries=options.retries if is_own else 0,
            is_wanted=lambda: not self.over,
        )
        try:
            response = await fetcher.get(url, {HEADERS: headers, COOKIES: self._cookies})
        except Postponed as error:
            self.postponed |= is_own or isinstance(error, HostTaken)
            return None
        except (IgnoreRequest, FetchError):
            return None
        return None if response.status in REDIRECTS else response
