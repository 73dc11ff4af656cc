"""The requests that a user's callback yields."""

from scrapy import Request
from scrapy.http import Response
from scrapy.spidermiddlewares.depth import DepthMiddleware


class CallbackRequestMiddleware(DepthMiddleware):
    """A spider middleware that counts their depth as Scrapy does, and keeps them out of the run.

    Settings: DEPTH_LIMIT.
    """

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        # `meta=response.meta` would make the request pass for the page that it came from.
        for key in list(request.meta):
            if str(key).startswith("_sitemapper_"):
                del request.meta[key]
        return super().get_processed_request(request, response)
