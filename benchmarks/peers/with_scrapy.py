"""The stock CrawlSpider: with_scrapy.py DELAY URL... It takes the fields that sitemapper does."""

import re
import sys
from collections.abc import AsyncIterator, Iterator
from typing import Any

from scrapy import Request
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


def slot_per_port(request: Request, response: Response | None = None) -> Request:
    """Scrapy queues and paces by host name, and these hosts differ only in their port."""
    request.meta["download_slot"] = request.url.split("/")[2]
    return request


class Stock(CrawlSpider):
    name = "stock"
    links = LinkExtractor(allow="^" + re.escape(sys.argv[2].rpartition(":")[0] + ":"))
    rules = (Rule(links, "parse_start_url", follow=True, process_request=slot_per_port),)

    async def start(self) -> AsyncIterator[Request]:
        for url in sys.argv[2:]:
            yield slot_per_port(Request(url))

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
