"""The browser's process, and the tabs that pages take turns in."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from playwright.async_api import Browser, Playwright, async_playwright
from playwright.async_api import Error as BrowserError

from sitemapper.config.browser import NoBrowser
from sitemapper.download.browser.tab import Tab

logger = logging.getLogger(__name__)

PAGES_AT_ONCE = 4

_CLOSING_SECONDS = 5
_PAGES_A_TAB = 30
_PATIENCE_SECONDS = 5
# A --disable-features here would replace Playwright's, which keeps http sites on http.
_FLAGS = (
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
)


class Chromium:
    """Starts with the first page, and again after a crash.

    A new context costs as much as five pages do. So each tab keeps its own, which no other
    page shares meanwhile, and is wiped between two pages.
    """

    def __init__(self, program: str, user_agent: str, script: str) -> None:
        self._program = program
        self._user_agent = user_agent
        self._script = script
        self._playwright: Playwright | None = None
        self._browser: Browser | None = None
        self._has_sandbox = True
        self._first_in_line = asyncio.Lock()
        self._given_back = asyncio.Event()
        self._lent = 0
        self._pages = 0
        self._idle: list[Tab] = []

    @asynccontextmanager
    async def tab(self) -> AsyncIterator[Tab]:
        """Lends a tab. One in which anything went wrong is not used again."""
        async with self._first_in_line:
            await self._wait_for_room()
            tab = await self._free_tab()
            self._lent += 1
        try:
            yield tab
        finally:
            self._lent -= 1
            self._pages += 1
            self._given_back.set()
            if tab.is_clean:
                self._idle.append(tab)
            else:
                with suppress(BrowserError, TimeoutError):
                    await asyncio.wait_for(tab.close(), _CLOSING_SECONDS)

    async def _wait_for_room(self) -> None:
        """A further tab is opened once it pays, or if slow pages have all that there are."""
        while not self._idle and self._lent >= min(PAGES_AT_ONCE, 1 + self._pages // _PAGES_A_TAB):
            self._given_back.clear()
            try:
                await asyncio.wait_for(self._given_back.wait(), _PATIENCE_SECONDS)
            except TimeoutError:
                if self._lent < PAGES_AT_ONCE:
                    return

    async def _free_tab(self) -> Tab:
        if not self._browser or not self._browser.is_connected():
            self._idle.clear()
            self._browser = await self._start()
        if self._idle:
            return self._idle.pop()
        context = await self._browser.new_context(
            user_agent=self._user_agent,
            viewport={"width": 1280, "height": 900},
            service_workers="block",
            accept_downloads=False,
            bypass_csp=True,
        )
        return await Tab.open(context, self._script)

    async def _start(self) -> Browser:
        try:
            self._playwright = self._playwright or await async_playwright().start()
        except NotImplementedError:
            raise NoBrowser("Scrapy's event loop cannot start one on Windows; use WSL") from None
        if self._has_sandbox:
            with suppress(NoBrowser):
                return await self._launch(self._playwright, sandbox=True)
        browser = await self._launch(self._playwright, sandbox=False)
        if self._has_sandbox:
            self._has_sandbox = False
            logger.warning("Chromium's sandbox cannot start here, so pages run without it.")
        return browser

    async def _launch(self, playwright: Playwright, *, sandbox: bool) -> Browser:
        try:
            return await playwright.chromium.launch(
                executable_path=self._program,
                args=_FLAGS,
                chromium_sandbox=sandbox,
                handle_sigint=False,
            )
        except BrowserError as error:
            cause = error.message.partition("\n")[0]
            raise NoBrowser(f"{self._program} does not start ({cause})") from None

    async def close(self) -> None:
        """Playwright's driver also ends the browser when our process goes, however it goes."""
        with suppress(Exception):
            async with asyncio.timeout(_CLOSING_SECONDS):
                if self._browser:
                    await self._browser.close()
                if self._playwright:
                    await self._playwright.stop()
