"""One page's time in the browser: load, settle, scroll, click, and take what it shows."""

import asyncio
import time
from dataclasses import dataclass, replace
from html import escape
from urllib.parse import quote

from playwright.async_api import Error as BrowserError

from sitemapper.download.browser.network import Network
from sitemapper.download.browser.settling import TIMERS_AFTER_ACTION, TIMERS_AFTER_LOAD, RunningPage
from sitemapper.download.browser.subresources import Reply, Subresources
from sitemapper.download.browser.tab import Tab
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import Postponed
from sitemapper.heuristics.drawing import Drawing
from sitemapper.heuristics.tokens import MASK
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.routes import is_same_page

MAX_SCROLLS = 20
MAX_CLICKS = 50

_WATCH_SECONDS = 0.25
_SYNCHRONOUS_SECONDS = 5
_SLOWEST_MACHINE = 10
"""How many times DOWNLOAD_TIMEOUT a page may take on the wall clock."""


@dataclass
class Capture:
    """What came of a visit."""

    html: str
    drawing: Drawing
    address: str
    """Where the page's scripts had led before anything was scrolled or clicked."""
    departs: bool
    """Whether a script has asked for `address` as a new page, and not just changed to it."""
    was_drawn: bool
    """Whether scripts have changed the page's text."""
    cut: str
    """Why the page may have more than was taken, if a limit or a rule has stopped it."""

    def hide(self, token: str) -> None:
        """Masks a secret of the user's in all that may be stored or shown."""

        def masked(text: str) -> str:
            return text.replace(token, MASK).replace(quote(token, safe=""), MASK)

        drawing = self.drawing
        self.html, self.address, self.cut = map(masked, (self.html, self.address, self.cut))
        drawing.errors = list(map(masked, drawing.errors))
        drawing.faults = [replace(fault, detail=masked(fault.detail)) for fault in drawing.faults]


class Visit:
    """Takes one page in a tab, and gives up on one that hangs."""

    def __init__(
        self, session: Session, tab: Tab, subresources: Subresources, url: str, html: Reply
    ) -> None:
        self._options = session.options
        self._control = session.control
        self._tab = tab
        self._subresources = subresources
        self._url = url
        self._network = Network(tab, subresources, html)
        self._page = RunningPage(tab, self._network, subresources, url, self._options.timeout)

    async def run(self, cookies: list[str]) -> Capture:
        """Raises FetchError if the page hangs or crashes, and Postponed if it must wait."""
        work = asyncio.create_task(self._take(cookies))
        try:
            await self._watch(work)
            return work.result()
        finally:
            self._subresources.is_over = True
            work.cancel()

    async def _take(self, cookies: list[str]) -> Capture:
        page = self._page
        await self._tab.load(self._url, self._network, cookies)
        await page.settle(TIMERS_AFTER_LOAD)
        await page.wait_while_loading()
        redirect = page.redirect
        address = redirect or page.address
        html = None
        if not redirect:
            page.may_redirect = False
            page.drawing.early_faults = len(page.drawing.faults)
            await self._scroll()
            html = await self._click() if self._options.render_click else None
        html = html or await page.call("markup", self._url)
        await self._tab.wipe()
        return Capture(html, page.drawing, address, bool(redirect), page.was_drawn, self._why_cut())

    def _why_cut(self) -> str:
        if self._subresources.is_cut:
            return "it makes more requests than a page may"
        late = self._page.drawing.late_faults
        return f"for more, {late[0].detail}" if late else self._page.cut

    async def _scroll(self) -> None:
        page = self._page
        for _ in range(MAX_SCROLLS):
            if page.is_out_of_time or not await page.call("scroll"):
                return
            await page.settle(TIMERS_AFTER_ACTION)
        page.cut = f"it still grows after {MAX_SCROLLS} scrolls"

    async def _click(self) -> str | None:
        """Returns the markup if a click has led to another page, from just before that click."""
        page = self._page
        for _ in range(MAX_CLICKS):
            html = await page.call("markup", self._url)
            view, address = page.drawing.view, page.address
            if page.is_out_of_time or not await page.call("click"):
                return None
            await page.settle(TIMERS_AFTER_ACTION)
            if not is_same_page(page.address, address):
                page.drawing.view = view
                return f'{html}<nav hidden><a href="{escape(page.address)}"></a></nav>'
            await self._scroll()
        page.cut = f"there is more to click after {MAX_CLICKS} clicks"
        return None

    async def _watch(self, work: asyncio.Task[Capture]) -> None:
        """Returns when the work is done. The time that requests wait for their turn is not counted.

        A hang is measured on the processor, which a busy machine does not change.
        """
        page, timeout = self._page, self._options.timeout
        own_seconds = 0.0
        cpu_at_first: float | None = None
        while True:
            await asyncio.wait([work], timeout=_WATCH_SECONDS)
            self._raise_if_interrupted()
            if work.done():
                return
            if self._network.answering:
                page.answered_at = time.monotonic()
                continue
            own_seconds += _WATCH_SECONDS
            page.is_out_of_time = own_seconds > _SLOWEST_MACHINE * timeout
            silence = time.monotonic() - page.answered_at
            if silence > _SYNCHRONOUS_SECONDS and self._network.withheld:
                await self._network.release()  # A synchronous request holds the page's thread.
            is_hung = silence > _SLOWEST_MACHINE * timeout
            if silence <= 1:
                cpu_at_first = None
            elif cpu := await self._processor_seconds():
                cpu_at_first = cpu_at_first or cpu
                is_hung |= cpu - cpu_at_first > timeout
            if is_hung:
                raise FetchError(Code.RENDER, f"the page hung for {timeout:g} s", final=True)

    def _raise_if_interrupted(self) -> None:
        if self._subresources.interruption:
            raise self._subresources.interruption
        if self._control.stopping:
            raise Postponed
        if self._tab.has_crashed:
            raise BrowserError("the page crashed, or the browser was closed")

    async def _processor_seconds(self) -> float | None:
        try:
            return await asyncio.wait_for(self._tab.processor_seconds(), 1)
        except TimeoutError:
            return None
