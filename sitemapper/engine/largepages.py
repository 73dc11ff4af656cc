"""Keeping one large page from holding up the other hosts."""

import asyncio
from dataclasses import replace
from functools import partial

from sitemapper.engine.frontier import Frontier
from sitemapper.engine.tasks import Answer, Task
from sitemapper.readers.document import Document, Parser
from sitemapper.store.documents import LinkRow
from sitemapper.store.sites import RunStore

LARGE_BYTES = 500_000
LINKS_AT_ONCE = 5_000

# A request takes several turns of the event loop, so one turn would not be enough.
_PAUSE_SECONDS = 0.02


class LargePages:
    """Does the two long steps of a large page so that other requests go on meanwhile."""

    def __init__(self, store: RunStore, frontier: Frontier) -> None:
        self._store = store
        self._frontier = frontier
        self._one_at_a_time = asyncio.Lock()

    async def parse(self, parser: Parser, answer: Answer, url: str) -> Document:
        if len(answer.body) < LARGE_BYTES:
            return parser.parse(answer.body, url, answer.headers)
        async with self._one_at_a_time:
            return await asyncio.to_thread(parser.parse, answer.body, url, answer.headers)

    async def offer_links(self, task: Task, answer: Answer) -> None:
        """Admits many links in several transactions, before the one that stores their page.

        After a kill the page is still queued, and offering a link again changes nothing.
        """
        links, canonical = self._links_and_canonical(task, answer)
        if len(links) <= LINKS_AT_ONCE:
            return
        admission = self._frontier.admission
        page = replace(task.row, url=task.url.canonical)
        async with self._one_at_a_time:
            admission.make_room(len(links))
            for start in range(0, len(links), LINKS_AT_ONCE):
                await asyncio.sleep(_PAUSE_SECONDS)
                part = links[start : start + LINKS_AT_ONCE]
                self._frontier.commit(partial(admission.offer_early, page, part, canonical))
            await asyncio.sleep(_PAUSE_SECONDS)

    def _links_and_canonical(self, task: Task, answer: Answer) -> tuple[list[LinkRow], str | None]:
        if answer.document:
            canonical = answer.document.canonical
            return answer.links, canonical.canonical if canonical else None
        if task.previous and task.previous.bytes >= LARGE_BYTES and task.carries_over(answer):
            documents = self._store.documents
            stored = task.previous.document
            ids = documents.links.ids(stored)
            if len(ids) > LINKS_AT_ONCE:
                return documents.links.with_ids(ids), documents.get(stored).canonical
        return [], None
