"""What our downloader middlewares share."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler

from sitemapper.engine.hosts import Host
from sitemapper.engine.session import Session
from sitemapper.web.urls import bare, host_of


class SessionMiddleware:
    """A downloader middleware that works on the run."""

    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler
        self.session = Session.of(crawler)
        self.options = self.session.options
        self.control = self.session.control

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def host_for(self, request: Request) -> Host:
        return self.session.hosts[host_of(bare(request.url))]
