"""Telling a dead link from an outage of its server or of our network."""

import asyncio

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitemapper.frontier.hosts import Host
from sitemapper.frontier.tasks import TASK, HostTaken, Postponed, Refused, Task, Want, plain_request
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Kind
from sitemapper.web.failures import FetchError
from sitemapper.web.urls import host_of

_MOST_WITNESSES = 3
# A connection that the server has closed in the meantime fails the first try.
_TRIES = 2


class OutageMiddleware(SessionMiddleware):
    """Before a URL is given up, asks for a witness: a URL that has answered before in this run.

    If the witness fails too, there is no verdict on the URL, and it stays queued.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._asking: dict[str, asyncio.Task[bool]] = {}
        self._found_dead: set[Host] = set()
        """The hosts whose robots.txt got no answer while there was no outage."""

    async def process_response(self, request: Request, response: Response) -> Response:
        task: Task | None = request.meta.get(TASK)
        if response.status < 500 or task is None or task.row.kind == Kind.EXTERNAL:
            return response
        host = self.host_for(request)
        if self._is_last_try(task) and not host.is_held and not host.stopped:
            witness = self._witness_on(host.name)
            if witness and not await self._answers(witness):
                host.stop(f"it is down: {witness} worked before, and fails too")
                raise Postponed
        return response

    async def process_exception(self, request: Request, exception: Exception) -> None:
        task: Task | None = request.meta.get(TASK)
        if task is None or not isinstance(exception, FetchError | Refused):
            return
        if not exception.cause or not exception.cause.is_silence:
            return
        host = self.host_for(request)
        if isinstance(exception, Refused):
            if host not in self._found_dead:
                await self._rule_out_outage(host)
                self._found_dead.add(host)
        elif exception.final or self._is_last_try(task):
            await self._rule_out_outage(host)

    def _is_last_try(self, task: Task) -> bool:
        return task.row.tries >= self.options.retries

    async def _rule_out_outage(self, host: Host) -> None:
        """Raises Postponed if more than the one URL is silent."""
        own = self._witness_on(host.name)
        if own and await self._answers(own):
            return
        others = self._witnesses_besides(host)
        for witness in others:
            if await self._answers(witness):
                break
        else:
            if others:
                self.control.halt(f"the network is down: {others[0]} no longer answers")
                raise Postponed
        if own:
            host.stop(f"it is down: {own} answered before, and no longer does")
            raise Postponed

    def _witness_on(self, name: str) -> str | None:
        return self.session.store.hosts.witness(name)

    def _witnesses_besides(self, host: Host) -> list[str]:
        """Prefers the site's own hosts, and of those the ones that were asked last."""
        hosts = self.frontier.hosts
        candidates = {*hosts, *(hosts[host_of(url)] for url in self.session.run.starts)} - {host}
        scope = self.frontier.scope
        witnesses: list[str] = []
        for other in sorted(candidates, key=lambda h: (h.name not in scope, -h.answered_at)):
            if len(witnesses) == _MOST_WITNESSES:
                break
            if not other.stopped and not other.is_held:
                witness = self._witness_on(other.name)
                if witness:
                    witnesses.append(witness)
        return witnesses

    async def _answers(self, witness: str) -> bool:
        """The URLs that fail at one time share one request."""
        if witness not in self._asking:
            asking = asyncio.create_task(self._ask(witness))
            asking.add_done_callback(lambda _: self._asking.pop(witness))
            self._asking[witness] = asking
        return await asyncio.shield(self._asking[witness])

    async def _ask(self, witness: str) -> bool:
        for _ in range(_TRIES):
            try:
                request = plain_request(witness, Want.ROBOTS)
                response = await self.crawler.engine.download_async(request)
            except HostTaken:
                return True  # Another worker is busy with it.
            except FetchError:
                continue
            if response.status < 500:
                return True
        return False
