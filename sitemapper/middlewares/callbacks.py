"""The requests that a user's callback yields."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.spidermiddlewares.depth import DepthMiddleware
from scrapy.spidermiddlewares.httperror import HttpErrorMiddleware

from sitemapper.engine.tasks import BY_THE_RUN, COOKIES, TASK


class CallbackRequestMiddleware(DepthMiddleware):
    """A spider middleware that counts their depth as Scrapy does, and keeps them out of the run.

    Settings: DEPTH_LIMIT.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        """Without code of the user's, nothing yields a request, and each page is spared this."""
        is_plain = type(crawler.spider).__module__ == "sitemapper.spiders.site"
        if is_plain and not crawler.settings.getdict("SPIDER_MIDDLEWARES"):
            raise NotConfigured
        return super().from_crawler(crawler)

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        # `meta=response.meta` would make the request pass for the page that it came from.
        for key in list(request.meta):
            if str(key).startswith("_sitemapper_"):
                del request.meta[key]
        if request.meta.get("dont_redirect") == BY_THE_RUN:
            del request.meta["dont_redirect"]
        if response is not None and response.meta.get(COOKIES):
            request.meta[COOKIES] = response.meta[COOKIES]
        if request.callback is None:
            # Scrapy's default would also follow the links, past the run's scope and its guards.
            request.callback = self.crawler.spider.parse_alone  # type: ignore[union-attr]
        return super().get_processed_request(request, response)


class CallbackErrorMiddleware(HttpErrorMiddleware):
    """Sends an error status to the errback, as Scrapy does. A page gets a record for any status."""

    def process_spider_input(self, response: Response) -> None:  # type: ignore[override]
        if TASK not in response.meta:
            super().process_spider_input(response)
