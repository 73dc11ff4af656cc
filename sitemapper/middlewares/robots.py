"""robots.txt for each scheme and host, by RFC 9309."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from scrapy import Request, signals
from scrapy.crawler import Crawler

from sitemapper.download.fetcher import Fetcher, HostStopped
from sitemapper.download.logincheck import AT_THE_FORM
from sitemapper.engine.draft import Draft
from sitemapper.engine.hosts import Host
from sitemapper.engine.offers import Offer
from sitemapper.engine.resume import Arrival
from sitemapper.engine.tasks import COOKIES, TASK, WANT, Postponed, Refused, Want
from sitemapper.errors import SitemapperError
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Reason
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.robots import Robots
from sitemapper.web.timing import DAY, LONGEST_WAIT
from sitemapper.web.urls import bare, host_of, origin_of

logger = logging.getLogger(__name__)

MAX_REDIRECTS = 10


@dataclass(frozen=True)
class _Rules:
    """What came of asking an origin for its robots.txt."""

    fetched_at: float
    robots: Robots | None
    error: FetchError | None = None
    """Why there is no `robots`, and nothing may be crawled."""


class RobotsMiddleware(SessionMiddleware):
    """A row whose rules are not there yet goes back to the queue, so that it holds no slot.

    Settings: ROBOTSTXT_OBEY, ROBOTSTXT_USER_AGENT, SITEMAPPER_SITEMAPS.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._rules: dict[str, _Rules] = {}
        self._loads: dict[str, asyncio.Task[None]] = {}
        self._fetcher = Fetcher(
            crawler, Want.ROBOTS, redirects=MAX_REDIRECTS, retries=self.options.retries
        )
        if self.options.sitemaps and self.session.run.arrival == Arrival.RESUMED:
            crawler.signals.connect(self._look_for_sitemaps, signals.spider_opened)

    def _look_for_sitemaps(self) -> None:
        """A resumed run may have no request left for a host whose sitemaps it has not read."""
        with self.control.stop_on_error():
            for url in self.session.store.hosts.page_of_each():
                if host_of(url) in self.session.scope and origin_of(url) not in self._loads:
                    self._start_loading(origin_of(url))

    async def process_request(self, request: Request) -> None:
        url = bare(request.url)
        origin = origin_of(url)
        obey = self.options.obey_robots
        names_sitemaps = self.options.sitemaps and host_of(url) in self.session.scope
        if request.meta.get(WANT) == Want.ROBOTS or not (obey or names_sitemaps):
            return
        if not self._is_fresh(origin):
            load = self._loads.get(origin) or self._start_loading(origin)
            if TASK not in request.meta:
                await asyncio.shield(load)
            if TASK in request.meta or not self._is_fresh(origin):
                raise Postponed
        rules = self._rules[origin]
        if request.meta.get(AT_THE_FORM):
            return
        if obey and not (rules.robots and rules.robots.allows(url)):
            if rules.error:
                raise Refused(Reason.ROBOTS, str(rules.error), rules.error.cause)
            raise Refused(Reason.ROBOTS)

    def _is_fresh(self, origin: str) -> bool:
        rules = self._rules.get(origin)
        return rules is not None and self.session.clock.now() < rules.fetched_at + DAY

    def _start_loading(self, origin: str) -> asyncio.Task[None]:
        host = self.session.hosts[host_of(f"{origin}/")]

        async def load() -> None:
            try:
                with self.control.stop_on_error():
                    await self._load(origin, host)
            finally:
                del self._loads[origin]
                self.session.queue.resume(host)
                self.control.end_side_job()

        self.session.queue.pause(host)
        self.control.begin_side_job()
        self._loads[origin] = asyncio.create_task(load())
        return self._loads[origin]

    async def _load(self, origin: str, host: Host) -> None:
        stored = self.session.store.hosts.robots(origin)
        if stored and self.session.clock.now() < stored[0] + DAY:
            self._accept(origin, host, *stored)
            return
        try:
            body = await self._fetch(f"{origin}/robots.txt")
        except HostStopped as error:
            host.stop(f"its robots.txt is on {error.host.name}, and {error}")
        except Postponed:
            return
        except FetchError as error:
            if stored and self.options.obey_robots:
                host.stop(f"its robots.txt cannot be read again ({error})")
            else:
                self._rules[origin] = _Rules(self.session.clock.now(), None, error)
            if not self.options.obey_robots:
                self.session.writer.offer(self._sitemaps(origin, host, []))
        else:
            self._accept(origin, host, self.session.clock.now(), body)

    def _accept(self, origin: str, host: Host, fetched_at: float, body: bytes) -> None:
        robots = Robots(body, self.options.robots_token)
        if self.options.obey_robots and not host.is_on_disk:
            self._apply_delay(origin, host, robots.crawl_delay)

        def store(draft: Draft) -> None:
            if not host.is_on_disk:
                self.session.worker.save_pace(host)
            self.session.store.hosts.save_robots(origin, fetched_at, body)
            self.session.writer.admit(draft, self._sitemaps(origin, host, robots.sitemaps))

        self.session.writer.commit(store)
        self._rules[origin] = _Rules(fetched_at, robots)

    def _sitemaps(self, origin: str, host: Host, named: Sequence[str]) -> list[Offer]:
        if self.options.sitemaps and host.name in self.session.scope:
            return self.session.offers.of_robots(f"{origin}/robots.txt", named)
        return []

    def _apply_delay(self, origin: str, host: Host, delay: float) -> None:
        if delay > LONGEST_WAIT:
            why = f"its robots.txt has a Crawl-delay of {delay:g} s, and we wait {LONGEST_WAIT:g}"
            host.stop(f"{why} at most")
            return
        if delay > self.options.delay and host.name in self.session.scope:
            logger.info("%s asks for a Crawl-delay of %g s.", host.name, delay)
        host.set_crawl_delay(origin, delay)

    async def _fetch(self, url: str) -> bytes:
        """An empty file stands for one that is unavailable (section 2.3.1.3)."""
        try:
            response = await self._fetcher.get(url, {COOKIES: []})
        except (FetchError, Postponed, SitemapperError):
            raise
        except Exception as error:  # From a middleware of the user's.
            raise FetchError(Code.CONNECTION, repr(error), final=True) from None
        if response.status >= 500:
            raise FetchError(Code.HTTP, f"the server answered {response.status}")
        return response.body
