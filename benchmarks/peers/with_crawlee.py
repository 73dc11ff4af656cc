"""Crawlee's ParselCrawler: with_crawlee.py URL. Its storage is in memory, its cheapest."""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def take(context: ParselCrawlingContext) -> None:
    page = context.selector
    await context.push_data(
        {
            "url": context.request.url,
            "title": page.css("title::text").get(),
            "description": page.css("meta[name=description]::attr(content)").get(),
            "canonical": page.css("link[rel=canonical]::attr(href)").get(),
            **{h: page.css(h).xpath("string()").getall() for h in ("h1", "h2", "h3")},
        }
    )
    await context.enqueue_links(strategy="same-origin")


async def main() -> None:
    crawler = ParselCrawler(
        request_handler=take,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(8, 8, desired_concurrency=8),
        configure_logging=False,
    )
    await crawler.run(sys.argv[1:])
    await crawler.export_data("pages.json")


asyncio.run(main())
