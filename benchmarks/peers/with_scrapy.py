"""The stock CrawlSpider: with_scrapy.py DELAY URL... It takes the fields that sitemapper does."""

import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Stock(CrawlSpider):
    name = "stock"
    start_urls = sys.argv[2:]
    links = LinkExtractor(allow_domains=[urlsplit(url).netloc for url in start_urls])
    rules = (Rule(links, "parse_start_url", follow=True),)

    def parse_start_url(self, response: Response) -> Iterator[dict[str, Any]]:
        if isinstance(response, HtmlResponse):
            yield {
                "url": response.url,
                "title": response.css("title::text").get(),
                "description": response.css("meta[name=description]::attr(content)").get(),
                "canonical": response.css("link[rel=canonical]::attr(href)").get(),
                **{h: response.css(h).xpath("string()").getall() for h in ("h1", "h2", "h3")},
            }


settings: dict[str, Any] = {
    "FEEDS": {"pages.jsonl": {"format": "jsonlines"}},
    "LOG_LEVEL": "WARNING",
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_DELAY": (delay := float(sys.argv[1])),
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1 if delay else 8,
}
if delay:  # Scrapy's advice for a crawl of many hosts is 100 requests at once.
    settings |= {"CLOSESPIDER_TIMEOUT": 62, "CONCURRENT_REQUESTS": 100, "DOWNLOAD_DELAY_JITTER": 0}
process = AsyncCrawlerProcess(settings)
process.crawl(Stock)
process.start()
