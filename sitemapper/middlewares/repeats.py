"""Redirects and retries for the requests that a user's callback yields."""

import random
from functools import cached_property
from typing import TYPE_CHECKING

from scrapy import Request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitemapper.engine.tasks import Postponed, is_users
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import REDIRECTS
from sitemapper.web.timing import backoff
from sitemapper.web.urls import origin_of, resolve

if TYPE_CHECKING:
    from scrapy.downloadermiddlewares.redirect import RedirectMiddleware


class CallbackRepeatMiddleware(SessionMiddleware):
    """Uses Scrapy's own code, so that meta keys such as `dont_redirect` act, and adds a back-off.

    That code is imported late, since it is slow to load and a plain crawl does without it.

    Settings: REDIRECT_ENABLED, REDIRECT_MAX_TIMES, RETRY_ENABLED, RETRY_TIMES, RETRY_HTTP_CODES.
    """

    def process_request(self, request: Request) -> Request | None:
        """Spells the host as the run does, so that `http://A.test:80` shares its pace and rules."""
        if not is_users(request):
            return None
        url = resolve(request.url)
        if url is None:
            raise IgnoreRequest(f"{request.url[:100]} is not an http or https URL")
        if request.url.startswith(f"{origin_of(url)}/") or "@" in origin_of(url):
            return None
        return request.replace(url=url, dont_filter=True)

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        if not is_users(request):
            return response
        if response.status in REDIRECTS and self.options.follow_redirects:
            result: Request | Response = self._redirects.process_response(request, response)
            return result
        if response.status == 429 or response.status in self.options.retry_statuses:
            return await self._retry(request, str(response.status)) or response
        return response

    async def process_exception(self, request: Request, exception: Exception) -> Request | None:
        if not is_users(request):
            return None
        if isinstance(exception, Postponed) and self.host_for(request).is_held:
            # It was not sent, since the host has just asked for a pause.
            return request.replace(dont_filter=True) if self._may_go_on(request) else None
        if isinstance(exception, FetchError) and not exception.final:
            return await self._retry(request, exception.code)
        return None

    @cached_property
    def _redirects(self) -> "RedirectMiddleware":
        from scrapy.downloadermiddlewares.redirect import RedirectMiddleware

        middleware = RedirectMiddleware(self.crawler.settings)
        middleware.crawler = self.crawler
        return middleware

    async def _retry(self, request: Request, reason: str) -> Request | None:
        from scrapy.downloadermiddlewares.retry import get_retry_request

        if request.meta.get("dont_retry") or not self._may_go_on(request):
            return None
        assert self.crawler.spider
        most = request.meta.get("max_retry_times", self.options.retries)
        again = get_retry_request(
            request, spider=self.crawler.spider, reason=reason, max_retry_times=most
        )
        if again:
            await self._back_off(again)
        return again

    async def _back_off(self, request: Request) -> None:
        clock = self.session.clock
        until = clock.now() + backoff(request.meta["retry_times"], random.random())
        while self._may_go_on(request) and clock.now() < until:
            await self.host_for(request).wait(until - clock.now())

    def _may_go_on(self, request: Request) -> bool:
        return not self.control.stopping and not self.host_for(request).stopped
