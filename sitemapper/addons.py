"""Keeps `scrapy shell`, `scrapy fetch` and a user's other spiders working in this project."""

import os
from typing import Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.settings import BaseSettings, default_settings

from sitemapper import settings as ours
from sitemapper.config.parsers import read_proxy, read_user_agent
from sitemapper.config.values import Values

_WIRING = (
    "SCHEDULER",
    "ITEM_PROCESSOR",
    "DOWNLOADER_MIDDLEWARES_BASE",
    "DOWNLOAD_HANDLERS_BASE",
    "EXTENSIONS_BASE",
    "SPIDER_MIDDLEWARES_BASE",
)


class StockScrapy:
    """Our components work on a run. A spider that has none gets Scrapy's own."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if hasattr(crawler.spider, "session"):
            raise NotConfigured
        return cls()

    def update_settings(self, settings: BaseSettings) -> None:
        for name in _WIRING:
            if settings[name] == getattr(ours, name) or name.endswith("_BASE"):
                del settings[name]
                settings.set(name, getattr(default_settings, name), "project")
        for path in ours.DOWNLOADER_MIDDLEWARES:
            settings["DOWNLOADER_MIDDLEWARES"].pop(path, None)
        for scheme, path in ours.FEED_STORAGES.items():
            if settings["FEED_STORAGES"].get(scheme) == path:
                del settings["FEED_STORAGES"][scheme]
        if list(settings.getdict("FEEDS")) == list(ours.FEEDS):
            settings.set("FEEDS", {}, "project")  # The last crawl's records stay.
        settings.set("USER_AGENT", read_user_agent(Values(settings), "USER_AGENT"), "project")
        proxy = read_proxy(Values(settings), "SITEMAPPER_PROXY")
        if proxy:  # Scrapy's own middleware reads the environment.
            os.environ.update(http_proxy=proxy, https_proxy=proxy, no_proxy="")
        # Scrapy's cookie middleware would download the list of public suffixes.
        os.environ.setdefault("TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS", "")
