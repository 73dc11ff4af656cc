"""The stock CrawlSpider: with_scrapy.py DELAY URL... It takes the fields that sitemapper does."""

import sys
from collections.abc import Iterator
from typing import Any

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class Stock(CrawlSpider):
    name = "stock"
    start_urls = sys.argv[2:]
    rules = (Rule(LinkExtractor(allow=r"^http://127\.0\.0\.1:"), "parse_start_url", follow=True),)

    def parse_start_url(self, response: Response) -> Iterator[dict[str, Any]]:
        if isinstance(response, HtmlResponse):
            yield {
                "url": response.url,
                "title": response.css("title::text").get(),
                "description": response.css("meta[name=description]::attr(content)").get(),
                "canonical": response.css("link[rel=canonical]::attr(href)").get(),
                **{h: response.css(h).xpath("string()").getall() for h in ("h1", "h2", "h3")},
            }


class SlotPerPort:
    """Scrapy paces by host name, and these hosts differ only in their port."""

    def process_request(self, request: Any) -> None:
        request.meta["download_slot"] = request.url.split("/")[2]


settings: dict[str, Any] = {
    "FEEDS": {"pages.jsonl": {"format": "jsonlines"}},
    "LOG_LEVEL": "WARNING",
    "ROBOTSTXT_OBEY": True,
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "DOWNLOAD_DELAY": (delay := float(sys.argv[1])),
    "CONCURRENT_REQUESTS_PER_DOMAIN": 1 if delay else 8,
}
if delay:
    settings |= {
        "CLOSESPIDER_TIMEOUT": 62,
        "CONCURRENT_REQUESTS": 48,
        "DOWNLOADER_MIDDLEWARES": {SlotPerPort: 950},
    }
process = AsyncCrawlerProcess(settings)
process.crawl(Stock)
process.start()
