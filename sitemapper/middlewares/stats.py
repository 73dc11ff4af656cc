"""Scrapy's downloader/* stats, which Spidermon and scrapyd's dashboards read."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.http import Headers, Response

# What a request line or a status line adds to the URL or the status, about.
_FIRST_LINE_BYTES = 21


class DownloaderStats:
    """Keeps the same stats as Scrapy's, which imports Twisted's web server and builds each request
    a second time to measure it. Settings: DOWNLOADER_STATS.
    """

    def __init__(self, crawler: Crawler) -> None:
        self._add = crawler.stats.inc_value

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("DOWNLOADER_STATS"):
            raise NotConfigured
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        request.meta["_sitemapper_sent"] = True
        self._add("downloader/request_count")
        self._add(f"downloader/request_method_count/{request.method}")
        self._add("downloader/request_bytes", len(request.url) + _size(request.headers))

    def process_response(self, request: Request, response: Response) -> Response:
        # An earlier middleware may answer by itself, as for a page that is not due.
        if request.meta.pop("_sitemapper_sent", False):
            self._add("downloader/response_count")
            self._add(f"downloader/response_status_count/{response.status}")
            self._add("downloader/response_bytes", len(response.body) + _size(response.headers))
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        was_sent = request.meta.pop("_sitemapper_sent", False)
        if was_sent and not isinstance(exception, IgnoreRequest):
            kind = type(exception)
            self._add("downloader/exception_count")
            self._add(f"downloader/exception_type_count/{kind.__module__}.{kind.__qualname__}")


def _size(headers: Headers) -> int:
    size = _FIRST_LINE_BYTES
    for name, values in dict.items(headers):
        for value in values:
            size += len(name) + len(value) + len(b": \r\n")
    return size
