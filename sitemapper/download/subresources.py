"""What a page asks for in the browser goes through Scrapy's downloader, and so obeys its rules."""

import asyncio
import random
import time
from contextlib import suppress

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page, Route
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitemapper.crawl.session import Session
from sitemapper.frontier.tasks import HostTaken, Postponed, Want, headers_of, plain_request
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import REDIRECTS, for_replay
from sitemapper.web.timing import backoff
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
    def __init__(
        self, crawler: Crawler, session: Session, cache: Cache, url: str, html: bytes
    ) -> None:
        self._crawler = crawler
        self._session = session
        self._cache = cache
        self._html: bytes | None = html
        self._own = Cache()
        self._first_asked: dict[str, float] = {}
        self.url = url
        self.page: Page | None = None
        self.requests = self.pending = 0
        self.over = False
        self.postponed = False
        """A host was stopped or taken, so what the browser has is not the whole page."""

    async def serve(self, route: Route) -> None:
        request = route.request
        with suppress(BrowserError):
            if request.is_navigation_request() and self._html is not None:
                html, self._html = self._html, None
                await route.fulfill(body=html, content_type="text/html; charset=utf-8")
            elif response := await self._load(route):
                headers = for_replay(headers_of(response))
                await route.fulfill(status=response.status, headers=headers, body=response.body)
            else:
                await route.abort("aborted")

    async def _load(self, route: Route) -> Response | None:
        request, url = route.request, resolve(route.request.url)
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
            response = await self._follow(bare(url), headers)
        finally:
            self.pending -= 1
        if response and response.status == 200:
            cache.keep(url, response)
        return response

    def _is_polling(self, url: str) -> bool:
        now = time.monotonic()
        return now > self._first_asked.setdefault(url.partition("?")[0], now) + POLLING_SECONDS

    async def _follow(self, url: str, headers: dict[str, str]) -> Response | None:
        for _ in range(self._session.options.max_redirects + 1):
            response = await self._download(url, headers)
            if response is None or response.status not in REDIRECTS:
                return response
            target = resolve(headers_of(response).get("location", ""), url)
            if target is None:
                break
            url, headers = bare(target), {}
        return None

    async def _download(self, url: str, headers: dict[str, str]) -> Response | None:
        """Asks again for as long as the host is only paused, and retries the page's own host."""
        session, tries = self._session, 0
        host = session.frontier.hosts[host_of(url)]
        is_own = host.name == host_of(self.url)
        while not (self.over or session.control.stopping or host.stopped):
            request = plain_request(url, Want.ALL)
            request.headers.update(headers)
            response: Response | None = None
            try:
                response = await self._crawler.engine.download_async(request)
            except HostTaken:
                self.postponed = True
                return None
            except Postponed:
                continue
            except (IgnoreRequest, FetchError) as error:
                may_pass = isinstance(error, FetchError) and not error.final
            else:
                if response.status == 429:
                    continue
                may_pass = response.status >= 500
            tries += 1
            if not (may_pass and is_own and tries <= session.options.retries):
                return response
            await asyncio.sleep(backoff(tries, random.random()))
        self.postponed |= is_own
        return None
