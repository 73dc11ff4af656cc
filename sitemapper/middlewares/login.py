"""Making sure that the crawl is logged in, and stays so (SITEMAPPER_LOGIN_PROOF)."""

import asyncio
from itertools import count

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Response

from sitemapper.download.fetcher import Fetcher
from sitemapper.engine.tasks import (
    COOKIES,
    TASK,
    WANT,
    HostTaken,
    Postponed,
    Want,
    headers_of,
)
from sitemapper.errors import SitemapperError
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.middlewares.cookies import KEEPS_COOKIES
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import HTML_TYPES, media_type
from sitemapper.web.markup import as_utf8

_IS_CHECK = "_sitemapper_login_check"


class LoginMiddleware(SessionMiddleware):
    """Looks for the proof on the first start page, before all other requests.

    It looks again after each answer that a lost login would explain, and holds that answer back
    until then. So nothing is stored that the site said to a stranger.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.login_proof:
            raise NotConfigured
        self._proof = self.options.login_proof
        self._start = self.session.run.starts[0]
        self._fetcher = Fetcher(
            crawler, Want.ALL, redirects=self.options.max_redirects, retries=self.options.retries
        )
        self._one_at_a_time = asyncio.Lock()
        self._moments = count(1)
        self._proved_at = 0
        """The moment at which the last check that passed began."""

    async def process_request(self, request: Request) -> None:
        if TASK in request.meta and not self._proved_at:
            await self._prove(since=0)

    async def process_response(self, request: Request, response: Response) -> Response:
        if _IS_CHECK in request.meta or request.meta.get(WANT) == Want.ROBOTS:
            return response
        if self.host_for(request).name in self.frontier.scope and self._is_in_doubt(response):
            await self._prove(since=next(self._moments))
        return response

    def _is_in_doubt(self, response: Response) -> bool:
        if response.status in (304, 429) or response.status >= 500:
            return False
        if response.status >= 300:
            return True
        kind = media_type(headers_of(response).get("content-type", ""))
        return (not kind or kind in HTML_TYPES) and not self._has_proof(response)

    def _has_proof(self, response: Response) -> bool:
        try:
            html = as_utf8(response.body, headers_of(response).get("content-type", ""))
        except FetchError:
            return False
        return bool(self._proof.search(html.decode()))

    async def _prove(self, since: int) -> None:
        """Raises Postponed unless a check passes that began after that moment."""
        async with self._one_at_a_time:
            if self._proved_at > since:
                return
            began = next(self._moments)
            try:
                problem = await self._check()
            except HostTaken:
                raise
            except Postponed:
                self.control.halt(f"the login cannot be checked at {self._start}")
                raise
            if problem:
                self._end_crawl(problem)
                raise Postponed
            self._proved_at = began

    async def _check(self) -> str | None:
        """Returns what is wrong, if the start page does not show the proof."""
        meta: dict[str, object] = {_IS_CHECK: True, COOKIES: []}
        if not self._proved_at:
            meta[KEEPS_COOKIES] = True
        try:
            response = await self._fetcher.get(self._start, meta)
        except Postponed:
            raise
        except (FetchError, IgnoreRequest) as error:
            cause = getattr(error, "detail", None) or error
            return f"{self._start} cannot be read to check the login ({cause})"
        if response.status >= 500:
            return f"{self._start} cannot be read to check the login ({response.status})"
        if self._has_proof(response):
            return None
        how = f"answers {response.status}"
        if response.url != self._start:
            how = f"redirects to {response.url.partition('?')[0]}"
        state = "the login is lost" if self._proved_at else "the crawl is not logged in"
        return (
            f"{state}: {self._start} {how}, without SITEMAPPER_LOGIN_PROOF. "
            "Log in again, and run the same command with the fresh cookies or headers"
        )

    def _end_crawl(self, problem: str) -> None:
        if self._proved_at:
            self.control.halt(problem)
        else:
            self.control.stop(SitemapperError(f"Cannot begin, since {problem}."))
