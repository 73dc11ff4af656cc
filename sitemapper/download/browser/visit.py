"""One page's time in the browser: load, settle, scroll, click, and take what it shows."""

import asyncio
import time
from dataclasses import dataclass, replace
from html import escape
from typing import Any
from urllib.parse import quote

from playwright.async_api import Error as BrowserError

from sitemapper.download.browser.network import Network
from sitemapper.download.browser.subresources import MAX_REQUESTS, Reply, Subresources
from sitemapper.download.browser.tab import Tab
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import Postponed
from sitemapper.heuristics.drawing import Drawing, View
from sitemapper.heuristics.tokens import MASK
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.routes import is_same_page

MAX_SCROLLS = 20
MAX_CLICKS = 50
# These four are milliseconds on the page's own clock: see clock.js.
TIMERS_AFTER_LOAD = 5_000
TIMERS_AFTER_ACTION = 3_000
TIMERS_WHILE_LOADING = 30_000
REDIRECT_WITHIN = 1_000
"""A page with content of its own that leaves later than this only links to where it goes."""

_TIMERS_TO_REACT = 100
_MAX_STEPS = 3_000
_BLANK_SECONDS = 1
_POLL_SECONDS = 0.1
_WATCH_SECONDS = 0.25
_SYNCHRONOUS_SECONDS = 5
_STARVED = 10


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
    """Takes a page when nothing is left to happen, however long that takes on this machine.

    Nothing is left when no request is under way, no timer is due, the page's thread is idle and
    the last frame changed nothing.
    """

    def __init__(
        self, session: Session, tab: Tab, subresources: Subresources, url: str, page: Reply
    ) -> None:
        self._options = session.options
        self._control = session.control
        self._tab = tab
        self._subresources = subresources
        self._network = Network(tab, subresources, page)
        self._url = url
        self._drawing = Drawing(url, subresources.faults, subresources.loaded)
        self._state: dict[str, Any] = {"now": 0, "departure": None}
        self._address = url
        self._was_drawn = False
        self._cut = ""
        self._steps = 0
        self._is_calm = False
        self._requests_when_calm = 0
        self._last_sign_of_life = time.monotonic()

    async def run(self, cookies: list[str]) -> Capture:
        """Raises FetchError if the page hangs or crashes, and Postponed if it must wait."""
        work = asyncio.create_task(self._take(cookies))
        try:
            await self._watch(work)
            return work.result()
        finally:
            self._subresources.is_over = True
            work.cancel()

    async def _watch(self, work: asyncio.Task[Capture]) -> None:
        """A page's time is counted on the processor, which a busy machine does not change."""
        timeout = self._options.timeout
        first: float | None = None
        while True:
            await asyncio.wait([work], timeout=_WATCH_SECONDS)
            if self._subresources.interruption:
                raise self._subresources.interruption
            if self._control.stopping:
                raise Postponed
            if work.done():
                return
            if self._tab.has_crashed:
                raise BrowserError("the page crashed, or the browser was closed")
            if self._network.answering:
                self._last_sign_of_life = time.monotonic()
            silence = time.monotonic() - self._last_sign_of_life
            if silence > _SYNCHRONOUS_SECONDS and self._network.withheld:
                await self._network.release()  # A synchronous request holds the page's thread.
            is_hung = silence > _STARVED * timeout
            if silence > 1 and (used := await self._processor_seconds()):
                first = first or used
                is_hung |= used - first > timeout
            if is_hung:
                raise FetchError(Code.RENDER, f"the page hung for {timeout:g} s", final=True)

    async def _processor_seconds(self) -> float | None:
        try:
            return await asyncio.wait_for(self._tab.processor_seconds(), 1)
        except TimeoutError:
            return None

    async def _call(self, step: str, argument: object = None) -> Any:
        self._is_calm &= step in ("step", "look", "markup")
        result = await self._tab.call(step, argument)
        self._last_sign_of_life = time.monotonic()
        return result

    async def _take(self, cookies: list[str]) -> Capture:
        await self._tab.load(self._url, self._network, cookies)
        await self._settle(TIMERS_AFTER_LOAD)
        await self._wait_while_loading()
        departure = self._departure()
        address = departure or self._address
        html = None
        if not departure:
            self._drawing.early_faults = len(self._drawing.faults)
            await self._scroll()
            html = await self._click() if self._options.render_click else None
        html = html or await self._call("markup", self._url)
        await self._tab.wipe()
        for fault in self._drawing.late_faults[:1]:
            self._cut = f"for more, {fault.detail}"
        if self._subresources.is_cut:
            self._cut = f"it makes more than {MAX_REQUESTS} requests"
        return Capture(html, self._drawing, address, bool(departure), self._was_drawn, self._cut)

    def _departure(self) -> str | None:
        departure = self._state["departure"]
        if departure and (departure["at"] <= REDIRECT_WITHIN or self._drawing.view.is_bare):
            return str(departure["url"])
        return None

    async def _settle(self, milliseconds: int) -> None:
        await self._run_page(milliseconds)
        if self._drawing.view.may_be_waiting and self._state["next_timer"] is not None:
            self._subresources.is_loading = self._drawing.view.is_short
            await self._run_page(TIMERS_WHILE_LOADING, only_while_waiting=True)
            self._subresources.is_loading = False
            if not self._drawing.view.may_be_waiting:
                await self._run_page(TIMERS_AFTER_ACTION)

    async def _run_page(self, milliseconds: int, *, only_while_waiting: bool = False) -> None:
        """Moves the page's clock on by so much, and further while it grows or tries again."""
        latest = self._now + TIMERS_WHILE_LOADING
        until = self._now + milliseconds
        while await self._run_timers(until, pauses=True):
            if self._network.withheld:
                await self._release_failures()
                until = max(until, self._now + TIMERS_AFTER_LOAD)
            elif only_while_waiting and not (await self._look()).may_be_waiting:
                break
            until = min(latest, max(until, self._state["growing_until"]))
            if not self._network.withheld and not self._has_timer_by(until):
                await self._look()
                if self._is_still_calm:
                    return
        await self._look()

    async def _release_failures(self) -> None:
        """Tells the page of its requests that failed, and notes what it makes of that."""
        drawing = self._drawing
        is_steady = await self._wait_until_steady()
        before = drawing.view.text, self._address, self._state["departure"]
        if drawing.early_errors is None:
            drawing.early_errors = len(drawing.errors)
        loaded = len(drawing.loaded)
        await self._network.release()
        self._is_calm = False
        await self._run_timers(self._now + _TIMERS_TO_REACT)
        after = (await self._look()).text, self._address, self._state["departure"]
        if is_steady and after != before:
            drawing.loaded_at_reaction = loaded

    async def _wait_until_steady(self) -> bool:
        """Returns False for a page whose text keeps changing by itself."""
        latest = self._now + TIMERS_AFTER_ACTION
        while self._now < latest:
            text = (await self._look()).text
            await self._run_timers(self._now + 2 * _TIMERS_TO_REACT)
            if (await self._look()).text == text:
                return True
            if not self._has_timer_by(latest) or self._cut:
                break
        return False

    async def _run_timers(self, until: float, *, pauses: bool = False) -> bool:
        """Runs the timers that are due by then or, if it `pauses`, just the next of them.

        It returns when the page is calm, or False if that is not to be waited for.
        """
        network = self._network
        while self._steps < _MAX_STEPS:
            self._steps += 1
            moves_clock = self._is_still_calm
            await network.idle()
            self._requests_when_calm = network.started
            argument = {"until": until if moves_clock else -1, "modules": network.new_modules()}
            state = self._state = await self._call("step", argument)
            self._is_calm = not state["is_busy"]
            if state["departure"] and state["departure"]["at"] <= REDIRECT_WITHIN:
                return False
            if not self._is_still_calm:
                continue
            if not state["is_loaded"] and not network.withheld:
                self._is_calm = False
                await asyncio.sleep(_POLL_SECONDS)
            elif pauses or not self._has_timer_by(until):
                return True
        self._cut = "it does not settle"
        return False

    @property
    def _is_still_calm(self) -> bool:
        """Whether the last step changed nothing, and no request was made during it or since."""
        has_asked = self._network.started != self._requests_when_calm
        return self._is_calm and self._network.is_idle and not has_asked

    @property
    def _now(self) -> float:
        return float(self._state["now"])

    def _has_timer_by(self, moment: float) -> bool:
        return self._state["next_timer"] is not None and self._state["next_timer"] <= moment

    async def _look(self) -> View:
        seen = await self._call("look")
        self._drawing.view = View(**seen["view"])
        self._drawing.errors = seen["errors"]
        self._address = seen["address"]
        self._was_drawn = seen["was_drawn"]
        return self._drawing.view

    async def _wait_while_loading(self) -> None:
        """Waits in real time for work that cannot be seen from here, such as a worker's."""
        began = time.monotonic()
        while self._drawing.may_still_come() and not self._departure():
            view = self._drawing.view
            is_announced = view.has_placeholder or view.lacks_awaited
            if time.monotonic() - began > (
                self._options.timeout if is_announced else _BLANK_SECONDS
            ):
                return
            await asyncio.sleep(_POLL_SECONDS + (time.monotonic() - began) / 4)
            await self._run_timers(self._now)
            if await self._look() != view or self._network.withheld:
                await self._settle(TIMERS_AFTER_ACTION)

    async def _scroll(self) -> None:
        for _ in range(MAX_SCROLLS):
            if not await self._call("scroll"):
                return
            await self._settle(TIMERS_AFTER_ACTION)
        self._cut = f"it still grows after {MAX_SCROLLS} scrolls"

    async def _click(self) -> str | None:
        """Returns the markup if a click has led to another page, from just before that click."""
        for _ in range(MAX_CLICKS):
            before = await self._call("markup", self._url)
            view = self._drawing.view
            address = self._address
            if not await self._call("click"):
                return None
            await self._settle(TIMERS_AFTER_ACTION)
            if not is_same_page(self._address, address):
                self._drawing.view = view
                return f'{before}<nav hidden><a href="{escape(self._address)}"></a></nav>'
            await self._scroll()
        self._cut = f"there is more to click after {MAX_CLICKS} clicks"
        return None
