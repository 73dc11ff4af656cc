"""The proxy, and the login that a start URL carries."""

from base64 import b64encode

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.urls import host_of


class AccessMiddleware(SessionMiddleware):
    """Settings: SITEMAPPER_PROXY."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._logins = self.session.arguments.logins
        if not self._logins and not self.options.proxy:
            raise NotConfigured

    def process_request(self, request: Request) -> None:
        if self.options.proxy:
            request.meta["proxy"] = self.options.proxy
        login = self._logins.get(host_of(request.url))
        if login and (request.url.startswith("https:") or not login.https_only):
            credentials = f"{login.user}:{login.password}".encode()
            request.headers["Authorization"] = b"Basic " + b64encode(credentials)
