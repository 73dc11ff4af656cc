"""Which pages go to the browser, and what a page's answer becomes there."""

import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, ClassVar
from weakref import WeakKeyDictionary

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitemapper.config.browser import NO_EXTRA, NoBrowser, find_browser
from sitemapper.config.cookiefile import SetCookie
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import BY_SCRIPT, COOKIES, Answer, headers_of, with_utf8_body
from sitemapper.heuristics.challenges import challenge_in
from sitemapper.heuristics.drawing import Shortfall, is_missing, shortfall_of
from sitemapper.heuristics.shells import has_match
from sitemapper.readers.page import Document
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.headers import HTML_TYPES, media_type
from sitemapper.web.routes import is_same_page
from sitemapper.web.text import printable
from sitemapper.web.urls import Url, route_of

if TYPE_CHECKING:
    from sitemapper.download.browser.driver import Driver
    from sitemapper.download.browser.visit import Capture

logger = logging.getLogger(__name__)

SCRIPT_REDIRECT = 302
"""The status of a redirect that a script makes. Nothing says that it is for good."""
FOR_SCRIPT = "_sitemapper_for_script"
"""In the meta of a request that a page makes in the browser."""


class Renderer:
    """Renders a page if SITEMAPPER_RENDER names it or, where that is unset, if it is a shell.

    The decision rests on that page's HTML alone, so it is the same after a kill and for every
    worker. Nothing of the browser is imported before the first such page.
    """

    _shared: ClassVar[WeakKeyDictionary[Crawler, "Renderer"]] = WeakKeyDictionary()

    def __init__(self, crawler: Crawler, session: Session) -> None:
        self.check_login: Callable[[Request, Response], Awaitable[None]] | None = None
        """Is shown what the browser made of each page. An app's HTML says nothing of a login."""
        self._crawler = crawler
        self._session = session
        self._options = session.options
        self._parser = session.options.parser(session.resolver)
        self._driver: Driver | None = None
        self._has_no_browser = False

    @classmethod
    def of(cls, crawler: Crawler, session: Session) -> "Renderer":
        if crawler not in cls._shared:
            cls._shared[crawler] = cls(crawler, session)
        return cls._shared[crawler]

    def wants(self, url: Url, document: Document) -> bool:
        if self._options.render is not None:
            return self._options.renders(url.canonical)
        is_for_scripts = document.needs_rendering or bool(route_of(url.canonical))
        if self._options.render_click and document.facts.has_scripts and not is_for_scripts:
            is_for_scripts = has_match(document, self._options.render_click)
        return is_for_scripts and not self._has_no_browser and url.host in self._session.scope

    def read_if_wanted(self, response: Response) -> tuple[Url, Document] | None:
        """Parses a response before the spider does. Returns None unless it is to be rendered."""
        headers = headers_of(response)
        url = self._session.resolver.url(response.url)
        is_html = media_type(headers.get("content-type", "")) in HTML_TYPES
        if not url or not is_html or response.status != 200:
            return None
        if challenge_in(response.url, response.status, headers, response.body):
            return None
        document = self._parser.parse(response.body, response.url, headers)
        return (url, document) if self.wants(url, document) else None

    async def as_seen(self, response: Response) -> Response:
        """Returns what a visitor gets of a page that is no row: its DOM, or a redirect."""
        wanted = self.read_if_wanted(response)
        capture = wanted and await self._capture(*wanted, response.meta.get(COOKIES, []))
        return _as_response(response, *wanted, capture) if wanted and capture else response

    async def render(
        self, url: Url, answer: Answer, response: Response, parse: Callable[[], Awaitable[Document]]
    ) -> None:
        """Turns the answer into what the browser made of it. `parse` reads it anew.

        It becomes a redirect if a script leaves the page, and has an error if it is half drawn.
        """
        assert answer.document and response.request
        capture = await self._capture(url, answer.document, response.meta.get(COOKIES, []))
        if capture is None:
            return
        seen = _as_response(response, url, answer.document, capture)
        if self.check_login:
            await self.check_login(response.request, seen)
        if seen.status == SCRIPT_REDIRECT:
            answer.status = SCRIPT_REDIRECT
            answer.flags += (BY_SCRIPT,)
            answer.headers = headers_of(seen)
            answer.document = None
            return

        drawing = capture.drawing
        answer.unrendered = answer.body
        answer.body = seen.body
        answer.document = await parse()
        facts = answer.document.facts
        shortfall = shortfall_of(drawing, says_not_found=bool(facts.says_not_found))
        if shortfall:
            logger.debug("%s is half drawn, by the rule %s.", url.canonical, shortfall.rule)
            _fail(answer, answer.document, shortfall)
            return
        facts.lacks_data = is_missing(drawing) or None
        facts.render_cut = capture.cut or None
        if capture.cut:
            logger.warning("%s may have more than was read: %s.", url.canonical, capture.cut)

    async def _capture(
        self, url: Url, document: Document, cookies: list[SetCookie]
    ) -> "Capture | None":
        """Returns None if there is no browser, and the user has not asked for one."""
        try:
            if self._driver is None:
                self._driver = self._start(url)
            return await self._driver.render(url.request, document.body, document.encoding, cookies)
        except NoBrowser as error:
            if self._options.render is not None:
                raise
            if not self._has_no_browser:
                logger.warning("%s is drawn by scripts. %s", url.canonical, error)
            self._has_no_browser = True
            return None

    def _start(self, url: Url) -> "Driver":
        try:
            from sitemapper.download.browser.driver import Driver
        except ImportError:
            raise NoBrowser(NO_EXTRA) from None
        program = find_browser(self._options.browser)
        if self._options.render is None:
            logger.info("%s is drawn by scripts, so such pages go to a browser.", url.canonical)
        driver = Driver(self._crawler, program)
        self._crawler.signals.connect(driver.close, signals.spider_closed)
        return driver


def _as_response(response: Response, url: Url, html: Document, capture: "Capture") -> Response:
    """Returns what a server would have answered if it had drawn the page itself."""
    is_another_page = not is_same_page(capture.address, url.request)
    has_left = capture.departs or (is_another_page and (html.needs_rendering or capture.was_drawn))
    # An app that cannot get its data may go to a page that says so.
    drawing = capture.drawing
    if not has_left or (drawing.has_reacted and shortfall_of(drawing)):
        # A byte order mark outranks whatever encoding the headers and the markup name.
        page = with_utf8_body(response, capture.html.encode("utf-8-sig"))
        is_refused = any(fault.is_own and fault.status == 401 for fault in drawing.faults)
        if is_refused and shortfall_of(drawing):
            page.status = 401
        return page
    location = capture.address
    if route_of(url.canonical) and "#" not in location:
        location += "#"  # Or it would take the route along, as a server's redirect does.
    return Response(response.url, SCRIPT_REDIRECT, {"Location": location}, request=response.request)


def _fail(answer: Answer, document: Document, shortfall: Shortfall) -> None:
    """Keeps a half-drawn page's links, which the crawl follows, and none of its text."""
    cause = Cause.HELD_BACK if shortfall.is_ours else Cause.SCRIPT
    answer.error = FetchError(Code.RENDER, shortfall.detail, cause=cause, final=True)
    if shortfall.is_ours:
        document.facts.held_back = printable(shortfall.detail)
    else:
        document.facts.script_error = printable(shortfall.detail)
    answer.document = Document(
        document.body, links=document.links, actions=document.actions, facts=document.facts
    )
