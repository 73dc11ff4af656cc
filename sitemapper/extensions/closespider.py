"""Scrapy's other CLOSESPIDER_ settings."""

from scrapy.crawler import Crawler
from scrapy.extensions.closespider import CloseSpider


class CloseSpiderExceptPageCount(CloseSpider):
    """CeilingMiddleware keeps CLOSESPIDER_PAGECOUNT. Here robots.txt and retries would count."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self.close_on["pagecount"] = 0
