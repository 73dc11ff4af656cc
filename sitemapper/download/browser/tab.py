"""One tab, driven by the DevTools protocol."""

import json
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Any, Protocol, Self

from playwright.async_api import BrowserContext, CDPSession
from playwright.async_api import Error as BrowserError

from sitemapper.web.urls import origin_of

Event = dict[str, Any]

_SCRIPTS = ("clock.js", "confine.js", "view.js", "steps.js")
_STORAGE = "cookies,file_systems,indexeddb,local_storage,cache_storage"


class Listener(Protocol):
    """Hears of the requests of the page that is in a tab."""

    def on_started(self, event: Event) -> None: ...
    def on_headers(self, event: Event) -> None: ...
    def on_ended(self, event: Event) -> None: ...
    def on_socket(self, event: Event) -> None: ...
    async def on_paused(self, event: Event) -> None: ...


def page_script(options: Mapping[str, object]) -> str:
    """Returns what runs before each page's own scripts. The files share one scope."""
    code = "\n".join(files(__package__).joinpath(name).read_text("utf-8") for name in _SCRIPTS)
    return f"if (window === top) (options => {{\n{code}\n}})({json.dumps(options)});"


class Tab:
    """A page in a context of its own. Its methods raise Playwright's Error if it has gone.

    It has a session of its own, on which events and results come in the order in which they
    happened. So a request that the page made during a step is known when the step returns.
    """

    def __init__(self, context: BrowserContext, session: CDPSession) -> None:
        self.is_clean = True
        """No page is in it, and none has left anything behind."""
        self.has_crashed = False
        self._context = context
        self._session = session
        self._listener: Listener | None = None
        self._origin = ""

    @classmethod
    async def open(cls, context: BrowserContext, script: str) -> Self:
        page = await context.new_page()
        await page.add_init_script(script)
        tab = cls(context, await context.new_cdp_session(page))
        page.on("crash", lambda _: setattr(tab, "has_crashed", True))
        page.on("close", lambda _: setattr(tab, "has_crashed", True))
        tab._forward("Network.requestWillBeSent", "on_started")
        tab._forward("Network.responseReceived", "on_headers")
        tab._forward("Network.loadingFinished", "on_ended")
        tab._forward("Network.loadingFailed", "on_ended")
        tab._forward("Network.webSocketCreated", "on_socket")
        tab._session.on("Fetch.requestPaused", tab._on_paused)
        await tab._send("Network.enable", maxTotalBufferSize=1, maxResourceBufferSize=1)
        await tab._send("Fetch.enable")
        await tab._send("Performance.enable")
        return tab

    def _forward(self, event_name: str, method: str) -> None:
        def forward(event: Event) -> None:
            if self._listener:
                getattr(self._listener, method)(event)

        self._session.on(event_name, forward)

    async def _on_paused(self, event: Event) -> None:
        with suppress(BrowserError):  # The page has gone, or has given the request up.
            if self._listener:
                await self._listener.on_paused(event)
            else:
                await self.refuse(event)

    async def _send(self, method: str, **parameters: object) -> dict[str, Any]:
        return await self._session.send(method, parameters)

    async def load(self, url: str, listener: Listener, cookies: list[str]) -> None:
        self.is_clean = False
        self._listener = listener
        self._origin = origin_of(url)
        for name, _, value in (cookie.partition("=") for cookie in cookies if cookie):
            with suppress(BrowserError):  # Chromium is stricter about a name than the crawl is.
                await self._send("Network.setCookie", name=name, value=value, url=url, path="/")
        result = await self._send("Page.navigate", url=url)
        if result.get("errorText"):
            raise BrowserError(f"Chromium does not load it: {result['errorText']}")

    async def call(self, step: str, argument: object = None) -> Any:
        """Takes one of the steps of steps.js, and returns its result."""
        answer = await self._send(
            "Runtime.evaluate",
            expression=f"__sitemapper.{step}({json.dumps(argument)})",
            awaitPromise=True,
            returnByValue=True,
        )
        if failure := answer.get("exceptionDetails"):
            raise BrowserError(failure.get("exception", {}).get("description") or failure["text"])
        return answer["result"].get("value")

    async def processor_seconds(self) -> float:
        """Returns what the page's thread has used. It is answered even during an endless loop."""
        metrics = (await self._send("Performance.getMetrics"))["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "ThreadTime"))

    async def answer(
        self, event: Event, status: int, headers: Mapping[str, str], body: bytes = b""
    ) -> None:
        lines = [
            {"name": name, "value": line}
            for name, value in headers.items()
            for line in value.split("\n")
        ]
        await self._send(
            "Fetch.fulfillRequest",
            requestId=event["requestId"],
            responseCode=status,
            responsePhrase="OK" if status < 400 else "Error",
            responseHeaders=lines,
            body=b64encode(body).decode(),
        )

    async def refuse(self, event: Event) -> None:
        await self._send("Fetch.failRequest", requestId=event["requestId"], errorReason="Aborted")

    async def wipe(self) -> None:
        """Ends the page, and deletes what it has stored. confine.js does the rest."""
        self._listener = None
        await self.call("leave")
        await self._send("Storage.clearDataForOrigin", origin=self._origin, storageTypes=_STORAGE)
        await self._send("Network.clearBrowserCookies")
        self.is_clean = True

    async def close(self) -> None:
        self._listener = None
        await self._context.close()
