"""Crawlee's adaptive crawler: with_crawlee_adaptive.py BROWSER URL. It writes pages.json."""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.crawlers import AdaptivePlaywrightCrawler, AdaptivePlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

# The browser's own calls home fail at once, as they do in sitemapper's.
FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.24"]


async def take(context: AdaptivePlaywrightCrawlingContext) -> None:
    """Waiting for a heading is what tells Crawlee that the plain HTML was not enough."""
    heading = await context.query_selector_one("h1")
    text = heading.xpath("string()").get() if heading is not None else None
    await context.push_data({"url": context.request.url, "h1": text})
    await context.enqueue_links(strategy="same-origin")


async def main(program: str, url: str) -> None:
    launch = {"executable_path": program, "args": FLAGS, "chromium_sandbox": False}
    crawler = AdaptivePlaywrightCrawler.with_parsel_static_parser(
        request_handler=take,
        storage_client=MemoryStorageClient(),
        concurrency_settings=ConcurrencySettings(4, 4, desired_concurrency=4),
        playwright_crawler_specific_kwargs={"browser_launch_options": launch},
        configure_logging=False,
    )
    await crawler.run([url])
    await crawler.export_data("pages.json")


asyncio.run(main(*sys.argv[1:]))
