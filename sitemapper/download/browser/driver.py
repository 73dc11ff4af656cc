"""What the rest of the crawl sees of the browser."""

import re

from playwright.async_api import Error as BrowserError
from scrapy.crawler import Crawler

from sitemapper.config.cookiefile import SetCookie
from sitemapper.download.browser.chromium import Chromium
from sitemapper.download.browser.subresources import FileCache, Reply, Subresources
from sitemapper.download.browser.tab import page_script
from sitemapper.download.browser.visit import Capture, Visit
from sitemapper.download.cookiejar import Jar
from sitemapper.engine.session import Session
from sitemapper.heuristics import shells
from sitemapper.heuristics.vocabulary import any_of
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.text import size
from sitemapper.web.urls import bare

_MOST_CRASHES = 2
_HTTP_ONLY = re.compile(r"(?i);\s*httponly")


class Driver:
    """Loads a page that the crawl has fetched, and returns what its scripts make of it."""

    def __init__(self, crawler: Crawler, program: str) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._login = self._session.credentials.saved
        options = self._session.options
        script = page_script(
            {
                "wait": options.render_wait,
                "click": options.render_click,
                "storage": self._login.storage,
                "placeholderText": shells.placeholder_text(),
                "placeholderName": shells.placeholder_name(),
                "forLater": any_of("scripts.placeholder.for_later"),
            }
        )
        self._chromium = Chromium(program, options.user_agent, script)
        self._cache = FileCache()

    async def render(
        self, url: str, html: bytes, encoding: str, cookies: list[SetCookie]
    ) -> Capture:
        """Raises FetchError, Postponed or NoBrowser. `cookies` were set on the way to the page."""
        # A script without a charset of its own is read in its page's.
        page = Reply(200, {"content-type": f"text/html; charset={encoding}"}, html)
        for _ in range(_MOST_CRASHES):
            try:
                return await self._visit(url, page, list(cookies))
            except BrowserError as error:
                cause = error.message.partition("\n")[0]
        raise FetchError(Code.RENDER, cause, final=True)

    async def _visit(self, url: str, page: Reply, cookies: list[SetCookie]) -> Capture:
        tokens = self._login.tokens()
        subresources = Subresources(self._crawler, self._cache, url, cookies, tokens)
        readable = self._readable_cookies(url, cookies)
        async with self._chromium.tab() as tab:
            capture = await Visit(self._session, tab, subresources, url, page).run(readable)
        most = self._session.options.max_size
        if len(capture.html) > most:
            raise FetchError(Code.TOO_LARGE, f"the rendered page is over {size(most)}")
        for token in tokens:
            capture.hide(token)
        return capture

    def _readable_cookies(self, url: str, of_page: list[SetCookie]) -> list[str]:
        """Returns NAME=VALUE for each cookie that the page's scripts may read."""
        given = [each.as_header() for each in self._login.cookies if each.is_for_scripts]
        if not self._session.is_home(url):
            given = []
        own = [cookie for cookie in of_page if not _HTTP_ONLY.search(cookie.line)]
        return Jar(given + own).header_for(bare(url)).split("; ")

    async def close(self) -> None:
        await self._chromium.close()
