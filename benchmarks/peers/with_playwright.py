"""Plain Playwright with four pages in one context: with_playwright.py BROWSER FEED.

It loads the URLs of a feed, each until its network is idle, and takes their markup and links.
"""

import asyncio
import json
import sys
from pathlib import Path

from playwright.async_api import BrowserContext, async_playwright

LINKS = "[...document.links].map(link => link.href)"
# The browser's own calls home fail at once, as they do in sitemapper's.
FLAGS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.24"]


async def work(context: BrowserContext, urls: list[str]) -> None:
    page = await context.new_page()
    while urls:
        url = urls.pop()
        await page.goto(url, wait_until="networkidle")
        record = {"url": url, "html": await page.content(), "links": await page.evaluate(LINKS)}
        print(json.dumps(record))


async def main(program: str, feed: str) -> None:
    urls = [json.loads(line)["url"] for line in Path(feed).read_bytes().splitlines()]
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=program, args=FLAGS)
        context = await browser.new_context()
        await asyncio.gather(*(work(context, urls) for _ in range(4)))
        await browser.close()


asyncio.run(main(*sys.argv[1:]))
