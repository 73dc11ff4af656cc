"""Running a page in the browser until nothing is left to happen."""

import asyncio
import time
from typing import Any

from sitemapper.download.browser.network import Network
from sitemapper.download.browser.subresources import Subresources
from sitemapper.download.browser.tab import Tab
from sitemapper.heuristics.drawing import Drawing, View

# These are milliseconds on the page's own clock: see clock.js.
TIMERS_AFTER_LOAD = 5_000
TIMERS_AFTER_ACTION = 3_000
TIMERS_WHILE_LOADING = 30_000
REDIRECT_WITHIN = 1_000
"""A page with content of its own that leaves later than this only links to where it goes."""
_TIMERS_TO_REACT = 100
_TIMERS_TO_BE_STEADY = 200

_BLANK_SECONDS = 1
_POLL_SECONDS = 0.1


class RunningPage:
    """Steps a page on, and keeps in `drawing` what it has shown.

    The page is *calm* when no request is under way, its thread is idle and the last frame changed
    nothing. Only then does its clock move. It has *settled* when it is calm and no timer is due.
    """

    def __init__(
        self, tab: Tab, network: Network, subresources: Subresources, url: str, timeout: float
    ) -> None:
        self.drawing = Drawing(url, subresources.faults, subresources.loaded)
        self.address = url
        self.was_drawn = False
        """Whether scripts have changed its text."""
        self.cut = ""
        """The limit that it has reached, if any."""
        self.may_redirect = True
        """False once it has been scrolled or clicked. Where it goes then is only a link."""
        self.is_out_of_time = False
        self.answered_at = time.monotonic()
        self._tab = tab
        self._network = network
        self._subresources = subresources
        self._timeout = timeout
        self._state: dict[str, Any] = {"now": 0, "departure": None}
        """What the last step returned: see steps.js."""
        self._is_calm = False
        self._requests_when_calm = 0

    @property
    def redirect(self) -> str | None:
        """The page that a script has asked for in place of this one."""
        departure = self._state["departure"]
        if self._leaves_at_once or (departure and self.drawing.view.is_bare):
            return str(departure["url"])
        return None

    @property
    def _leaves_at_once(self) -> bool:
        departure = self._state["departure"]
        return bool(self.may_redirect and departure and departure["at"] <= REDIRECT_WITHIN)

    async def call(self, step: str, argument: object = None) -> Any:
        if step in ("scroll", "click"):
            self._is_calm = False
        result = await self._tab.call(step, argument)
        self.answered_at = time.monotonic()
        return result

    async def settle(self, milliseconds: int) -> None:
        """Runs the page for so long on its own clock, and longer if it seems to be waiting."""
        await self._run_page(milliseconds)
        if self.drawing.view.may_be_waiting and self._state["next_timer"] is not None:
            self._subresources.is_loading = self.drawing.view.is_short
            await self._run_page(TIMERS_WHILE_LOADING, only_while_waiting=True)
            self._subresources.is_loading = False
            if not self.drawing.view.may_be_waiting:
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
                    break
        else:
            await self._look()
        if self._state["growing_until"] > latest:
            self.cut = f"it still grows after {TIMERS_WHILE_LOADING // 1000} s"

    async def _release_failures(self) -> None:
        """Tells the page of its requests that failed, and notes what it makes of that."""
        drawing = self.drawing
        is_steady = await self._wait_until_steady()
        before = drawing.view.text, self.address, self._state["departure"]
        if drawing.early_errors is None:
            drawing.early_errors = len(drawing.errors)
        loaded = len(drawing.loaded)
        await self._network.release()
        self._is_calm = False
        await self._run_timers(self._now + _TIMERS_TO_REACT)
        after = (await self._look()).text, self.address, self._state["departure"]
        if is_steady and after != before:
            drawing.loaded_at_reaction = loaded

    async def _wait_until_steady(self) -> bool:
        """Returns False for a page whose text keeps changing by itself."""
        for _ in range(TIMERS_AFTER_ACTION // _TIMERS_TO_BE_STEADY):
            text = (await self._look()).text
            await self._run_timers(self._now + _TIMERS_TO_BE_STEADY)
            if (await self._look()).text == text:
                return True
        return False

    async def _run_timers(self, until: float, *, pauses: bool = False) -> bool:
        """Runs the timers that are due by then or, if it `pauses`, just the next of them.

        It returns when the page is calm, or False if that is not to be waited for.
        """
        network = self._network
        while not self.is_out_of_time:
            moves_clock = self._is_still_calm
            await network.idle()
            self._requests_when_calm = network.started
            argument = {"until": until if moves_clock else -1, "modules": network.new_modules()}
            state = self._state = await self.call("step", argument)
            self._is_calm = not state["is_busy"]
            if self._leaves_at_once:
                return False
            if not self._is_still_calm:
                continue
            if not state["is_loaded"] and not network.withheld:
                self._is_calm = False
                await asyncio.sleep(_POLL_SECONDS)
            elif pauses or not self._has_timer_by(until):
                return True
        self.cut = "it does not settle"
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
        seen = await self.call("look")
        self.drawing.view = View(**seen["view"])
        self.drawing.errors = seen["errors"]
        self.address = seen["address"]
        self.was_drawn = seen["was_drawn"]
        return self.drawing.view

    async def wait_while_loading(self) -> None:
        """Waits in real time for work that cannot be seen from here, such as a worker's."""
        began = time.monotonic()
        while self.drawing.may_still_come() and not self.redirect:
            view = self.drawing.view
            is_announced = view.has_placeholder or view.lacks_awaited
            patience = self._timeout if is_announced else _BLANK_SECONDS
            if time.monotonic() - began > patience:
                return
            await asyncio.sleep(_POLL_SECONDS + (time.monotonic() - began) / 4)
            await self._run_timers(self._now)
            if await self._look() != view or self._network.withheld:
                await self.settle(TIMERS_AFTER_ACTION)
