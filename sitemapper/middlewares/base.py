from typing import Self

from scrapy.crawler import Crawler

from sitemapper.crawl.session import Session


class SessionMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.session = Session.of(crawler)
        self.options = self.session.options

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)
