"""Sending a request through the proxy that was asked for."""

from scrapy import Request
from scrapy.crawler import Crawler

from sitemapper.config.proxies import Proxies, Proxy
from sitemapper.errors import UsageError
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.web.failures import Cause, Code, FetchError
from sitemapper.web.urls import bare

# It outlasts `meta=response.meta`, as the `proxy` beside it does.
_CHOSEN = "_chosen_proxy"


class ProxyMiddleware(SessionMiddleware):
    """SITEMAPPER_PROXY beats a request's own `proxy`, and that beats the environment.

    Scrapy's own middleware goes direct when it cannot read a proxy's URL.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._proxies = Proxies(crawler.settings, self.options.proxy)

    def process_request(self, request: Request) -> None:
        meta = request.meta
        if _CHOSEN in meta:  # It is a copy, for a redirect or a retry.
            request.headers.pop("Proxy-Authorization", None)
            if meta.pop(_CHOSEN) == meta.get("proxy"):
                del meta["proxy"]
        try:
            proxy = self._choose(request)
        except UsageError as error:
            raise FetchError(Code.CONNECTION, str(error), cause=Cause.PROXY, final=True) from None
        if proxy:
            meta["proxy"] = proxy.url
            if proxy.authorization:
                request.headers["Proxy-Authorization"] = proxy.authorization

    def _choose(self, request: Request) -> Proxy | None:
        meta = request.meta
        if "proxy" in meta and not self._proxies.own:
            return self._proxies.read("A request's proxy", meta["proxy"]) if meta["proxy"] else None
        proxy = self._proxies.for_url(bare(request.url))
        if proxy:
            meta[_CHOSEN] = proxy.url
        return proxy
