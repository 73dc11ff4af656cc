"""robots.txt for each scheme and host, by RFC 9309."""

import asyncio
import logging
import random
from dataclasses import dataclass

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitemapper.crawl.listings import Listings
from sitemapper.errors import SitemapperError
from sitemapper.frontier.hosts import Host
from sitemapper.frontier.tasks import (
    TASK,
    WANT,
    Postponed,
    Refused,
    Want,
    headers_of,
    plain_request,
)
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Reason
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import REDIRECTS, first_line
from sitemapper.web.robots import Robots, product_token
from sitemapper.web.timing import DAY, LONGEST_WAIT, backoff
from sitemapper.web.urls import bare, host_of, origin_of, resolve

logger = logging.getLogger(__name__)

MAX_REDIRECTS = 10


@dataclass(frozen=True)
class _Rules:
    fetched_at: float
    robots: Robots | None
    error: FetchError | None = None
    """Why there is no `robots`, and nothing may be crawled."""


class RobotsMiddleware(SessionMiddleware):
    """A row whose rules are not there yet goes back to the queue, so that it holds no slot.

    Settings: ROBOTSTXT_OBEY, SITEMAPPER_SITEMAPS.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._rules: dict[str, _Rules] = {}
        self._loads: dict[str, asyncio.Task[None]] = {}

    async def process_request(self, request: Request) -> None:
        url, session = bare(request.url), self.session
        origin, obey = origin_of(url), self.options.obey_robots
        names_sitemaps = self.options.sitemaps and host_of(url) in session.frontier.scope
        if request.meta.get(WANT) == Want.ROBOTS or not (obey or names_sitemaps):
            return
        if not self._is_fresh(origin):
            load = self._loads.get(origin) or self._start_loading(origin)
            if TASK not in request.meta:
                await asyncio.shield(load)
            if TASK in request.meta or not self._is_fresh(origin):
                raise Postponed
        rules = self._rules[origin]
        if obey and not (rules.robots and rules.robots.allows(url)):
            if rules.error:
                raise Refused(Reason.ROBOTS, str(rules.error), rules.error.cause)
            raise Refused(Reason.ROBOTS)

    def _is_fresh(self, origin: str) -> bool:
        rules = self._rules.get(origin)
        return rules is not None and self.frontier.clock.now() < rules.fetched_at + DAY

    def _start_loading(self, origin: str) -> asyncio.Task[None]:
        session, host = self.session, self.frontier.hosts[host_of(f"{origin}/")]

        async def load() -> None:
            try:
                with session.control.stop_on_error():
                    await self._load(origin, host)
            finally:
                del self._loads[origin]
                self.frontier.queue.resume(host)
                self.control.end_side_job()

        self.frontier.queue.pause(host)
        self.control.begin_side_job()
        self._loads[origin] = asyncio.create_task(load())
        return self._loads[origin]

    async def _load(self, origin: str, host: Host) -> None:
        stored = self.session.store.hosts.robots(origin)
        if stored and self.frontier.clock.now() < stored[0] + DAY:
            self._accept(origin, host, *stored)
            return
        try:
            body = await self._fetch_patiently(f"{origin}/robots.txt", host)
        except Postponed:
            return
        except FetchError as error:
            if stored and self.options.obey_robots:
                host.stop(f"its robots.txt cannot be read again ({error})")
            else:
                self._rules[origin] = _Rules(self.frontier.clock.now(), None, error)
        else:
            self._accept(origin, host, self.frontier.clock.now(), body)

    def _accept(self, origin: str, host: Host, fetched_at: float, body: bytes) -> None:
        session, robots = self.session, Robots(body, product_token(self.options.user_agent))
        if self.options.obey_robots:
            self._apply_delay(origin, host, robots.crawl_delay)

        def store() -> None:
            self.frontier.worker.save_pace(host)
            session.store.hosts.save_robots(origin, fetched_at, body)
            if self.options.sitemaps and host.name in session.frontier.scope:
                Listings(session.store, self.frontier).discover(
                    f"{origin}/robots.txt", robots.sitemaps
                )

        session.frontier.commit(store)
        self._rules[origin] = _Rules(fetched_at, robots)

    def _apply_delay(self, origin: str, host: Host, delay: float) -> None:
        if delay > LONGEST_WAIT:
            why = f"its robots.txt has a Crawl-delay of {delay:g} s, and we wait {LONGEST_WAIT:g}"
            host.stop(f"{why} at most")
            return
        if delay > self.options.delay and host.name in self.frontier.scope:
            logger.info("%s asks for a Crawl-delay of %g s.", host.name, delay)
        host.set_crawl_delay(origin, delay)

    async def _fetch_patiently(self, url: str, host: Host) -> bytes:
        tries = 0
        while True:
            try:
                return await self._fetch(url, host)
            except FetchError as error:
                tries += 1
                if error.final or tries > self.options.retries:
                    raise
                await self._rest(host, self.frontier.clock.now() + backoff(tries, random.random()))

    async def _fetch(self, url: str, own: Host) -> bytes:
        """An empty file stands for one that is unavailable (section 2.3.1.3)."""
        for _ in range(MAX_REDIRECTS + 1):
            response = await self._get(url, own)
            if response.status >= 500:
                raise FetchError(Code.HTTP, f"the server answered {response.status}")
            location = first_line(headers_of(response), "location").strip()
            target = resolve(location, url) if location and response.status in REDIRECTS else None
            if target is None:
                return response.body
            url = bare(target)
        return b""

    async def _get(self, url: str, own: Host) -> Response:
        """Asks again for as long as the host is only paused."""
        session = self.session
        host = session.frontier.hosts[host_of(url)]
        while True:
            host.stop_if_held()
            await self._rest(host, host.ready_at)
            if host.stopped:
                own.stop(f"its robots.txt is on {host.name}, and {host.stopped}")
            if session.control.stopping or host.stopped:
                raise Postponed
            try:
                response = await self.crawler.engine.download_async(plain_request(url, Want.ROBOTS))
            except Postponed:
                continue
            except (FetchError, SitemapperError):
                raise
            except Exception as error:  # From a middleware of the user's.
                raise FetchError(Code.CONNECTION, repr(error), final=True) from None
            if response.status != 429 and not host.stopped:
                return response

    async def _rest(self, host: Host, until: float) -> None:
        session = self.session
        while (left := until - session.frontier.clock.now()) > 0 and not (
            session.control.stopping or host.stopped
        ):
            await host.wait(left)
