"""Scrapy's engine and nothing else: with_bare_scrapy.py URL. No Scrapy project can cost less."""

import sys
from collections.abc import Iterator
from typing import Any

import aiohttp
import turbohtml
from ada_url import join_url
from scrapy import Request, Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.http import Response


class Handler:
    lazy = False
    session: aiohttp.ClientSession | None = None

    async def download_request(self, request: Request) -> Response:
        self.session = self.session or aiohttp.ClientSession()
        async with self.session.get(request.url) as answer:
            return Response(request.url, answer.status, body=await answer.read())

    async def close(self) -> None:
        if self.session:
            await self.session.close()


class Bare(Spider):
    name = "bare"
    start_urls = sys.argv[1:]

    def __init__(self) -> None:
        super().__init__()
        self.seen = set(self.start_urls)

    def parse(self, response: Response) -> Iterator[Request]:
        for link in turbohtml.parse(response.body).select("a[href]"):
            url = join_url(response.url, str(link.attrs["href"]))
            if url not in self.seen:
                self.seen.add(url)
                yield Request(url, dont_filter=True)


settings: dict[str, Any] = {
    "LOG_LEVEL": "WARNING",
    "TWISTED_REACTOR_ENABLED": False,
    "DOWNLOAD_HANDLERS": {"http": Handler},
    "DOWNLOADER_MIDDLEWARES_BASE": {},
    "SPIDER_MIDDLEWARES_BASE": {},
    "EXTENSIONS_BASE": {},
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "CONCURRENT_ITEMS": 1,
}
process = AsyncCrawlerProcess(settings)
process.crawl(Bare)
process.start()
