"""Storing the answers that arrive together in one transaction."""

import asyncio

from sitemapper.engine.frontier import Frontier
from sitemapper.engine.recorder import Recorder
from sitemapper.engine.tasks import Answer, Task
from sitemapper.items import Record

# Scrapy takes fewer turns of the event loop than this from a socket to the spider. So a batch waits
# for the answers that have arrived, and for none that is still on its way.
_TURNS = 16


class Batches:
    """Saves commits. A task stays out until its answer is stored, so a kill repeats no more."""

    def __init__(self, recorder: Recorder, frontier: Frontier, *, has_archive: bool) -> None:
        self._recorder = recorder
        self._frontier = frontier
        self._has_archive = has_archive
        self._waiting: list[tuple[Task, Answer]] = []
        self._records: dict[int, Record | None] = {}

    async def record(self, task: Task, answer: Answer) -> Record | None:
        """As `Recorder.record`. Of those that wait, the first stores for all."""
        # The archive takes one answer at a time, and workers would wait for each other's rows.
        if self._has_archive or not self._frontier.worker.is_alone:
            return self._recorder.record(task, answer)
        batch = self._waiting
        batch.append((task, answer))
        for _ in range(_TURNS):
            if batch is not self._waiting or self._frontier.queue.out == 1:
                break
            await asyncio.sleep(0)
        if batch is self._waiting:
            self._store_waiting()
        # A batch that the store could not take has no records, and has stopped the crawl.
        return self._records.pop(task.row.key, None)

    def _store_waiting(self) -> None:
        batch = self._waiting
        self._waiting = []
        records = self._recorder.record_all(batch)
        for (task, _), record in zip(batch, records, strict=True):
            self._records[task.row.key] = record
