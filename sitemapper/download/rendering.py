"""Which pages go to the browser, and what a page's answer becomes there."""

import logging
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from scrapy import signals
from scrapy.crawler import Crawler

from sitemapper.config.browser import NoBrowser, find_browser
from sitemapper.config.cookiefile import SetCookie
from sitemapper.engine.session import Session
from sitemapper.engine.tasks import Answer
from sitemapper.heuristics.drawing import Shortfall, is_missing, shortfall_of
from sitemapper.readers.page import Document
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.routes import is_same_page
from sitemapper.web.text import printable
from sitemapper.web.urls import Url, route_of

if TYPE_CHECKING:
    from sitemapper.download.browser.driver import Driver
    from sitemapper.download.browser.visit import Capture

logger = logging.getLogger(__name__)

BY_SCRIPT = 302
"""The status of a redirect that a script makes. Nothing says that it is for good."""


class Renderer:
    """Renders a page if SITEMAPPER_RENDER names it or, where that is unset, if it is a shell.

    The decision rests on that page's HTML alone, so it is the same after a kill and for every
    worker. Nothing of the browser is imported before the first such page.
    """

    def __init__(self, crawler: Crawler, session: Session) -> None:
        self._crawler = crawler
        self._session = session
        self._options = session.options
        self._driver: Driver | None = None
        self._has_no_browser = False

    def wants(self, url: Url, document: Document) -> bool:
        if self._options.render is not None:
            return self._options.renders(url.canonical)
        is_for_scripts = document.needs_rendering or bool(route_of(url.canonical))
        return is_for_scripts and not self._has_no_browser and self._is_own(url)

    def _is_own(self, url: Url) -> bool:
        return url.host in self._session.scope

    async def render(
        self,
        url: Url,
        answer: Answer,
        cookies: list[SetCookie],
        parse: Callable[[], Awaitable[Document]],
    ) -> None:
        """Turns the answer into what the browser made of it. `parse` reads it anew.

        It becomes a redirect if a script leaves the page, and has an error if it is half drawn.
        """
        assert answer.document
        capture = await self._capture(url, answer.document, cookies)
        if capture is None:
            return
        was_shell = answer.document.needs_rendering
        drawing = capture.drawing
        has_left = capture.departs or (
            (was_shell or capture.was_drawn) and not is_same_page(capture.address, url.request)
        )
        # An app that cannot get its data may go to a page that says so.
        if has_left and not drawing.has_reacted:
            answer.status = BY_SCRIPT
            # With a fragment of its own, it does not inherit the route that it leaves.
            address = capture.address
            inherits = route_of(url.canonical) and "#" not in address
            answer.headers = {"location": f"{address}#" if inherits else address}
            answer.document = None
            return

        answer.unrendered = answer.body
        # A byte order mark outranks whatever encoding the headers and the markup name.
        answer.body = capture.html.encode("utf-8-sig")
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
        program = find_browser(self._options.browser)
        from sitemapper.download.browser.driver import Driver

        if self._options.render is None:
            logger.info("%s is drawn by scripts, so such pages go to a browser.", url.canonical)
        driver = Driver(self._crawler, program)
        self._crawler.signals.connect(driver.close, signals.spider_closed)
        return driver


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
