"""What our downloader middlewares share."""

from scrapy import Request

from sitemapper.engine.hosts import Host
from sitemapper.engine.session import Component
from sitemapper.web.urls import bare, host_of


class SessionMiddleware(Component):
    """A downloader middleware that works on the run."""

    def host_for(self, request: Request) -> Host:
        return self.session.hosts[host_of(bare(request.url))]
