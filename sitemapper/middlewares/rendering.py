"""Loading the pages that match SITEMAPPER_RENDER in a browser."""

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.engine.tasks import HTML, TASK, UNRENDERED, headers_of, with_utf8_body
from sitemapper.middlewares.base import SessionMiddleware


class RenderingMiddleware(SessionMiddleware):
    """The page is fetched like any other, and the browser is given its body."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.render:
            raise NotConfigured
        from sitemapper.download.browser import Browser

        self._browser = Browser(crawler, self.session)
        crawler.signals.connect(self._browser.close, signals.spider_closed)

    async def process_response(self, request: Request, response: Response) -> Response:
        task = request.meta.get(TASK)
        if not task or HTML not in response.flags or not self.options.renders(task.url.canonical):
            return response
        html = await self._browser.render(request, response, headers_of(response))
        request.meta[UNRENDERED] = response.body
        # A byte order mark outranks whatever encoding the headers and the markup name.
        return with_utf8_body(response, html.encode("utf-8-sig", "replace"))
