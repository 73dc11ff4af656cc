"""Telling a dead link from an outage of its server or of our network."""

import asyncio
from functools import lru_cache

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from sitemapper.download.fetcher import Fetcher
from sitemapper.engine.hosts import Host
from sitemapper.engine.tasks import TASK, HostTaken, Postponed, Refused, Task, Want
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import START, Kind
from sitemapper.web.failures import Cause, Code, FetchError, Owner
from sitemapper.web.scope import is_private
from sitemapper.web.urls import host_of, hostname_of

_MOST_HEALTH_CHECKS = 3


class OutageMiddleware(SessionMiddleware):
    """Before a URL is given up, a health check asks for one that has answered in this run.

    If that fails too, nothing is known of the URL, and it stays queued.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        # A connection that the server has closed in the meantime fails the first try. A second
        # try after a timeout would come so late that an outage could be over.
        self._fetcher = Fetcher(
            crawler, Want.ROBOTS, redirects=0, retries=1, retries_timeouts=False
        )
        self._asking: dict[str, asyncio.Task[bool]] = {}
        self._causes: dict[Host, Cause] = {}
        """For the hosts whose robots.txt got no answer while there was no outage."""

    async def process_response(self, request: Request, response: Response) -> Response:
        task: Task | None = request.meta.get(TASK)
        if response.status < 500 or task is None or task.row.kind == Kind.EXTERNAL:
            return response
        host = self.host_for(request)
        if self._is_last_try(task) and not host.is_held and not host.stopped:
            url = self._health_url(host)
            if url and not await self._answers(url):
                host.stop(f"it is down: {url} worked before, and fails too")
                raise Postponed
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        task: Task | None = request.meta.get(TASK)
        if task is None or not isinstance(exception, FetchError | Refused) or not exception.cause:
            return
        host = self.host_for(request)
        if isinstance(exception, FetchError):
            if exception.cause.is_silence and (exception.final or self._is_last_try(task)):
                exception.cause = await self._judge(host, task, exception.cause)
            return
        # The host's robots.txt could not be read.
        if exception.cause.is_silence:
            if host not in self._causes:
                self._causes[host] = await self._judge(host, task, exception.cause)
            exception.cause = self._causes[host]
        if exception.cause.owner == Owner.US:
            code, _, detail = str(exception.detail).partition(": ")
            raise FetchError(Code(code), detail, cause=exception.cause, final=True)

    def _is_last_try(self, task: Task) -> bool:
        return task.row.tries >= self.options.retries

    async def _judge(self, host: Host, task: Task, cause: Cause) -> Cause:
        """Returns the cause of the URL's silence. Raises Postponed if more than it is silent."""
        own = self._health_url(host)
        if own and await self._answers(own):
            return Cause.UNREACHABLE if cause == Cause.NO_NETWORK else cause
        others = self._health_urls_besides(host)
        answered = await self._first_to_answer(others)
        if others and not answered:
            self.control.halt(f"the network is down: {others[0]} no longer answers")
            raise Postponed
        if own:
            host.stop(f"it is down: {own} answered before, and no longer does")
            raise Postponed
        if answered is None:
            # Nothing has answered yet. A start URL has failed then, and is not just put off.
            has_network = task.row.rank == START
        elif answered != others[0] and await self._was_an_outage(others[0], answered):
            return Cause.NO_NETWORK
        else:
            has_network = not _is_near(host_of(answered))
        return Cause.UNREACHABLE if cause == Cause.NO_NETWORK and has_network else cause

    async def _first_to_answer(self, urls: list[str]) -> str | None:
        for url in urls:
            if await self._answers(url):
                return url
        return None

    async def _was_an_outage(self, silent: str, answered: str) -> bool:
        """The one that answered may need no network, or the network may just have come back."""
        if _is_near(host_of(answered)) and not _is_near(host_of(silent)):
            return True
        return await self._answers(silent)

    def _health_url(self, host: Host) -> str | None:
        if host.is_on_disk:
            return None
        return self.session.store.hosts.health_url(host.name)

    def _health_urls_besides(self, host: Host) -> list[str]:
        """Prefers hosts beyond our own network, then the site's, then those asked last."""
        hosts = self.session.hosts
        candidates = {*hosts, *(hosts[host_of(url)] for url in self.session.run.starts)} - {host}
        scope = self.session.scope
        urls: list[str] = []
        for other in sorted(
            (other for other in candidates if not other.stopped and not other.is_held),
            key=lambda other: (_is_near(other.name), other.name not in scope, -other.answered_at),
        ):
            url = self._health_url(other)
            if url:
                urls.append(url)
            if len(urls) == _MOST_HEALTH_CHECKS:
                break
        return urls

    async def _answers(self, url: str) -> bool:
        """The URLs that fail at one time share one request."""
        if url not in self._asking:
            asking = asyncio.create_task(self._ask(url))
            asking.add_done_callback(lambda _: self._asking.pop(url))
            self._asking[url] = asking
        return await asyncio.shield(self._asking[url])

    async def _ask(self, url: str) -> bool:
        try:
            response = await self._fetcher.get(url, {})
        except HostTaken:
            return True  # Another worker is busy with it.
        except Postponed:
            raise
        except IgnoreRequest:
            return True  # A user's middleware does not let us ask.
        except FetchError:
            return False
        return response.status < 500


@lru_cache(maxsize=2**16)
def _is_near(host: str) -> bool:
    """Whether it may answer although the way to the internet is gone."""
    return is_private(hostname_of(host))
