"""Chromium, through scrapy-playwright. It has no network of its own: see subresources.py."""

import asyncio
import logging
from contextlib import suppress
from importlib.resources import files
from itertools import count

from playwright.async_api import Error as BrowserError
from playwright.async_api import Page
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy_playwright.handler import ScrapyPlaywrightDownloadHandler
from scrapy_playwright.page import PageMethod

from sitemapper.download.subresources import Cache, PageLoad
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import Postponed
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import HeaderLines
from sitemapper.web.markup import as_utf8
from sitemapper.web.text import size

logger = logging.getLogger(__name__)

PAGES_AT_ONCE = 4
QUIET_SECONDS = 0.5
LONGEST_SETTLING = 5

_STEP = 0.05
# After history.replaceState, the page's links are relative to another URL than ours.
_KEEP_BASE = """url => {
  if (document.baseURI.split("#")[0] === url) return;
  document.head?.prepend(Object.assign(document.createElement("base"), {href: document.baseURI}));
}"""
_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class Browser:
    """Loads a page that we have fetched, and returns what its scripts make of it."""

    def __init__(self, crawler: Crawler, session: Session) -> None:
        self._crawler = crawler
        self._session = session
        self._handler = ScrapyPlaywrightDownloadHandler.from_crawler(crawler)
        launch = self._handler.config.launch_options
        launch["executable_path"] = crawler.settings["SITEMAPPER_BROWSER"]
        launch["args"] = [*launch.get("args", ()), *_FLAGS]
        launch["handle_sigint"] = False
        launch["chromium_sandbox"] = True
        self._launching = asyncio.Lock()
        self._handler.config.navigation_timeout_ms = 0  # `_watch` keeps the time.
        self._handler.config.target_closed_max_retries = 0
        self._script = files(__package__).joinpath("stay.js").read_text("utf-8")
        self._cache = Cache()
        self._room = asyncio.Semaphore(PAGES_AT_ONCE)
        self._numbers = count()

    async def render(self, request: Request, response: Response, headers: HeaderLines) -> str:
        html = as_utf8(response.body, headers.get("content-type", ""))
        load = PageLoad(self._crawler, self._cache, request, html)
        context = f"page{next(self._numbers)}"
        async with self._room:
            work = asyncio.create_task(self._load(load, context))
            try:
                return await self._watch(work, load)
            except FetchError as error:
                error.status = response.status
                raise
            finally:
                load.over = True
                work.cancel()
                await self._close_context(context)

    async def _load(self, load: PageLoad, context: str) -> str:
        async def prepare(page: Page, request: Request) -> None:
            load.page = page
            await page.context.route("**", lambda route: route.abort())  # For pop-ups.
            await page.route("**", load.serve)
            await page.add_init_script(self._script)

        await self._launch()
        options = {"user_agent": self._session.options.user_agent, "service_workers": "block"}
        meta = {
            "verbatim_url": True,
            "playwright": True,
            "playwright_include_page": True,
            "playwright_context": context,
            "playwright_context_kwargs": {**options, "accept_downloads": False},
            "playwright_page_init_callback": prepare,
            "playwright_page_methods": [
                PageMethod(lambda page: self._settle(load)),
                PageMethod("evaluate", _KEEP_BASE, load.url),
            ],
        }
        rendered = await self._handler.download_request(Request(load.url, meta=meta))
        return str(rendered.text)

    async def _launch(self) -> None:
        launch = self._handler.config.launch_options
        async with self._launching:
            try:
                await self._handler._maybe_launch_browser()
            except BrowserError:
                if not launch["chromium_sandbox"]:
                    raise
                launch["chromium_sandbox"] = False
                await self._handler._maybe_launch_browser()
                logger.warning(
                    "Chromium's sandbox cannot start here, as under root, so pages run without it."
                )

    async def _settle(self, load: PageLoad) -> None:
        """Waits for the page's requests to end. One that polls for ever is taken as it is."""
        quiet = 0.0
        waited = 0.0
        longest = min(LONGEST_SETTLING, self._session.options.timeout / 2)
        while quiet < QUIET_SECONDS and waited < longest:
            before = load.requests
            await asyncio.sleep(_STEP)
            quiet += _STEP
            if load.pending or load.requests > before:
                quiet = 0
            if not load.pending:
                waited += _STEP

    async def _watch(self, work: asyncio.Task[str], load: PageLoad) -> str:
        """The time that the page's requests wait for their turn is ours, and does not count."""
        options = self._session.options
        spent = 0.0
        while not work.done() and not (self._session.control.stopping or load.postponed):
            await asyncio.wait([work], timeout=_STEP)
            if load.page and not load.pending:
                spent += _STEP
            if spent > options.timeout:
                raise FetchError(
                    Code.RENDER, f"the page hung for {options.timeout:g} s", final=True
                )
        if self._session.control.stopping or load.postponed:
            raise Postponed
        try:
            text = work.result()
        except BrowserError as error:
            cause = error.message.partition("\n")[0]
            raise FetchError(Code.RENDER, cause, final="closed" not in cause) from None
        if len(text) > options.max_size:
            raise FetchError(Code.TOO_LARGE, f"the rendered page is over {size(options.max_size)}")
        return text

    async def _close_context(self, name: str) -> None:
        wrapper = self._handler.context_wrappers.get(name)
        if wrapper:
            with suppress(BrowserError, TimeoutError):
                await asyncio.wait_for(wrapper.context.close(), 5)

    async def close(self) -> None:
        """Playwright's driver also ends the browser when our process goes, however it goes."""
        with suppress(Exception):
            await asyncio.wait_for(self._handler.close(), 5)
