"""The browser's side of a page's requests: which are under way, and how each is answered."""

import asyncio
from base64 import b64decode
from contextlib import suppress

from playwright.async_api import Error as BrowserError

from sitemapper.download.browser.subresources import Reply, Subrequest, Subresources
from sitemapper.download.browser.tab import Event, Tab
from sitemapper.heuristics.drawing import Fault, Kind, is_prefetch
from sitemapper.web.urls import bare, resolve, split_url

_KINDS = {"Script": Kind.SCRIPT, "Stylesheet": Kind.STYLE, "XHR": Kind.DATA, "Fetch": Kind.DATA}
_MOST_RELEASES = 8
_MOST_SECONDS_TO_ARRIVE = 10
# A page may remove an image that fails, or wait for one to load. The crawl checks the real one.
_BLANK_IMAGE = b'<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'
_NO_STREAMS = "it keeps a connection to {url} open, which a crawl does not"


class Network:
    """Listens to one page in a tab, and answers its requests from `Subresources`.

    Requests for data that fail are not answered until `release`. What the page then
    does shows whether it needed them.
    """

    def __init__(self, tab: Tab, subresources: Subresources, page: Reply) -> None:
        self.started = 0
        """How many requests the page has made."""
        self.answering = 0
        """How many of them wait for the crawl's downloader."""
        self.withheld: list[tuple[Event, Reply | None]] = []
        self._tab = tab
        self._subresources = subresources
        self._page = page
        self._loader: str | None = None
        self._under_way: set[str] = set()
        self._unanswered: set[str] = set()
        """The requests that get no answer for now, and are not waited for."""
        self._modules: list[str] = []
        self._releases = 0
        self._changed = asyncio.Event()

    @property
    def is_idle(self) -> bool:
        return not self.answering and self._under_way <= self._unanswered

    async def idle(self) -> None:
        """Returns when the page has had the answer to each of its requests."""
        while not self.is_idle:
            self._changed.clear()
            try:
                await asyncio.wait_for(self._changed.wait(), _MOST_SECONDS_TO_ARRIVE)
            except TimeoutError:
                if not self.answering:  # The browser does not report the end of every request.
                    self._under_way.clear()

    def new_modules(self) -> list[str]:
        """Returns the script modules that have come since the last call."""
        modules, self._modules = self._modules, []
        return modules

    async def release(self) -> None:
        self._releases += 1
        withheld, self.withheld = self.withheld, []
        for event, reply in withheld:
            self._unanswered.discard(event.get("networkId", ""))
            with suppress(BrowserError):  # The page has given the request up.
                await self._answer(event, reply)

    def on_started(self, event: Event) -> None:
        if event["loaderId"] == self._loader and event.get("type") in (*_KINDS, "Image"):
            self.started += 1
            self._under_way.add(event["requestId"])

    def on_headers(self, event: Event) -> None:
        if event["type"] == "Fetch":  # It never ends if the page does not read the body.
            self.on_ended(event)

    def on_ended(self, event: Event) -> None:
        self._under_way.discard(event["requestId"])
        self._changed.set()

    def on_socket(self, event: Event) -> None:
        self._note_stream(event["url"].replace("ws", "http", 1))

    def _note_stream(self, url: str) -> None:
        detail = _NO_STREAMS.format(url=split_url(bare(url)).without_query)
        self._subresources.note(Fault(url, Kind.STREAM, detail, is_held=True))

    async def on_paused(self, event: Event) -> None:
        request = event["request"]
        resource = event["resourceType"]
        headers = {name.lower(): value for name, value in request["headers"].items()}
        url = resolve(request["url"])
        if resource == "Document" and self._loader is None:
            self._loader = event["networkId"]
            await self._answer(event, self._page)
        elif self._loader is None or url is None or is_prefetch(headers):
            await self._tab.refuse(event)
        elif request["method"] == "OPTIONS" and "access-control-request-method" in headers:
            await self._tab.answer(event, 204, _allowing(headers))
        elif resource == "Image":
            await self._tab.answer(event, 200, {"content-type": "image/svg+xml"}, _BLANK_IMAGE)
        elif resource == "EventSource" or headers.get("accept") == "text/event-stream":
            self._note_stream(url)
            await self._tab.refuse(event)
        elif kind := _kind_of(resource, headers):
            body = _body_of(request)
            await self._load(event, Subrequest(bare(url), kind, request["method"], headers, body))
        else:
            await self._tab.refuse(event)

    async def _load(self, event: Event, request: Subrequest) -> None:
        self.answering += 1
        try:
            if self._subresources.is_endless(request):
                self._unanswered.add(event.get("networkId", ""))
                return
            reply = await self._subresources.load(request)
            has_failed = reply is None or reply.status >= 500
            if has_failed and request.kind == Kind.DATA and self._releases < _MOST_RELEASES:
                self._unanswered.add(event.get("networkId", ""))
                self.withheld.append((event, reply))
                return
            if reply and reply.status == 200 and request.is_module:
                self._modules.append(request.url)
            await self._answer(event, reply)
        finally:
            self.answering -= 1
            self._changed.set()

    async def _answer(self, event: Event, reply: Reply | None) -> None:
        if reply:
            await self._tab.answer(event, reply.status, reply.headers, reply.body)
        else:
            await self._tab.refuse(event)


def _kind_of(resource: str, headers: dict[str, str]) -> Kind | None:
    """A worker's script has the type "Other", as an icon has."""
    if resource == "Other" and not headers.get("accept", "").startswith("image/"):
        return Kind.SCRIPT
    return _KINDS.get(resource)


def _body_of(request: Event) -> bytes:
    return b"".join(b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ()))


def _allowing(preflight: dict[str, str]) -> dict[str, str]:
    """The answer to a CORS preflight. What is sent after it is for the crawl's rules to say."""
    return {
        "access-control-allow-origin": preflight.get("origin", "*"),
        "access-control-allow-methods": preflight["access-control-request-method"],
        "access-control-allow-headers": preflight.get("access-control-request-headers", "*"),
        "access-control-allow-credentials": "true",
    }
