from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from sitemapper.crawl.session import Session
from sitemapper.frontier.hosts import Host
from sitemapper.web.urls import bare, host_of


class SessionMiddleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.session = Session.of(crawler)
        self.options = self.session.options

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def host_for(self, request: Request) -> Host:
        return self.session.hosts[host_of(bare(request.url))]
