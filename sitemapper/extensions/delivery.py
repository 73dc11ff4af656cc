"""Knowing which items the pipelines and feeds have had, so that a kill loses none.

A record is made again from the store. What a pipeline or a callback has made is kept as JSON.
"""

import asyncio
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any, cast

from itemadapter import ItemAdapter
from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DontCloseSpider, NotConfigured
from scrapy.http import Response
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.serialize import ScrapyJSONEncoder
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from sitemapper.engine.session import Component
from sitemapper.engine.tasks import TASK, Postponed, Task
from sitemapper.errors import SitemapperError
from sitemapper.store.delivery import OpenCallback
from sitemapper.store.rows import Delivery
from sitemapper.web.text import count
from sitemapper.web.urls import bare, host_of

_SEEN = "_sitemapper_delivered"
_CALL = "_sitemapper_call"


class DeliveryTracker(Component):
    """Marks each record when it has reached the feeds or been dropped.

    Records that an earlier process stored and did not deliver go through the pipelines first.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._writer = self.session.writer
        self._worker = self.session.worker
        self._has_pipelines = bool(crawler.settings.getwithbase("ITEM_PIPELINES"))
        self._sending: int | None = None
        """The key of the stored record that is in the pipelines, which has no response."""
        self._failed: set[int] = set()
        self._first_failure = ""
        self._looked_at_the_end = False
        # The engine starts when the feeds have had their earlier records again.
        crawler.signals.connect(self.catch_up, signals.engine_started)
        crawler.signals.connect(self.spider_idle, signals.spider_idle)
        crawler.signals.connect(self.item_scraped, signals.item_scraped)
        crawler.signals.connect(self.item_dropped, signals.item_dropped)
        crawler.signals.connect(self.item_error, signals.item_error)
        crawler.signals.connect(self.spider_closed, signals.spider_closed)

    def catch_up(self) -> None:
        self.control.paused = True
        self.control.begin_side_job()
        self._task = asyncio.create_task(self._send_pending())

    def spider_idle(self) -> None:
        """Another worker may have died with records in its hands."""
        if self.store.db.shared and not self._looked_at_the_end and not self.control.stopping:
            self._looked_at_the_end = True
            self.catch_up()
            raise DontCloseSpider

    async def _send_pending(self) -> None:
        pages = self.store.pages
        scraper = self.crawler.engine.scraper
        try:
            with self.control.stop_on_error():
                self._writer.commit(lambda _: self._take_over())
                for page, document, _ in pages.whole(Delivery.PENDING, self._worker.writer):
                    if not self.control.stopping and page.key not in self._failed:
                        self._sending = page.key
                        record = pages.record(page, document, self.options.extras)
                        await scraper.start_itemproc_async(record, response=None)
        finally:
            self.control.paused = False
            self.control.end_side_job()

    def _take_over(self) -> None:
        """Takes the undelivered records of the writers that are gone."""
        pages = self.store.pages
        worker = self._worker
        for writer in set(pages.pending_writers()) - worker.other_writers() - {worker.writer}:
            pages.take_pending(writer, worker.writer)

    def _key(self, response: Any) -> int | None:
        """The page of an item, if it is a record: the first item of its response."""
        if response is None:
            key = self._sending
            self._sending = None
            return key
        meta = response.request.meta
        if TASK not in meta or meta.get(_SEEN):
            return None
        meta[_SEEN] = True
        return int(meta[TASK].row.key)

    def item_scraped(self, item: Any, response: Any) -> None:
        key = self._key(response)
        if key is not None and not self.control.error:
            output = pack_item(item) if self._has_pipelines else None
            self._writer.delivered.append((Delivery.EXPORTED, output, key))

    def item_dropped(self, response: Any) -> None:
        key = self._key(response)
        if key is not None:
            self._writer.delivered.append((Delivery.DROPPED, None, key))

    def item_error(self, response: Any, failure: Any) -> None:
        key = self._key(response)
        if key is not None:
            self._failed.add(key)
            self._first_failure = self._first_failure or repr(failure.value)

    def spider_closed(self) -> None:
        if self._failed:
            self.control.stop(
                SitemapperError(
                    f"An item pipeline raised {self._first_failure}. The feed lacks "
                    f"{count(len(self._failed), 'record')}, which the next run delivers."
                )
            )


@dataclass
class _Page:
    """A page, and how many of the requests and items that stem from its callback are under way."""

    key: int
    under_way: int = 1
    must_repeat: bool = False


@dataclass
class _Call:
    """One call of a callback. An item's key is made of the call's, and its place in the output."""

    page: _Page
    key: int
    has_response: bool = False
    outputs: int = 0
    in_pipelines: deque[int | None] = field(default_factory=deque)
    """The keys of its items, in order. None stands for the page's record."""


class ResumableCallbacks(Component):
    """A spider middleware by which a resume loses no item of a callback, and repeats none.

    An item is stored when it has reached the feeds. A request is not, since it may hold any object
    or secret. Its page stays open until all that stems from it is done, and a resume calls the
    page's callback again, leaving out the items that the feeds have had.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._spider = cast(Any, crawler.spider)
        if not self._spider.has_own_code:
            raise NotConfigured
        self._worker = self.session.worker
        self._items = self.store.callback_items
        self._open: dict[int, _Page] = {}
        self._was_cut_off = False
        crawler.signals.connect(self.repeat_open_pages, signals.engine_started)
        crawler.signals.connect(self.request_dropped, signals.request_dropped)
        crawler.signals.connect(self.item_scraped, signals.item_scraped)
        crawler.signals.connect(self.item_dropped, signals.item_dropped)
        crawler.signals.connect(self.item_error, signals.item_error)
        crawler.signals.connect(self.spider_idle, signals.spider_idle)
        self._spider._callbacks = self

    def open_page(self, task: Task) -> None:
        """The spider calls this before it stores a page whose callback has yielded something."""
        row = task.row
        url = task.url.request
        self._items.open(OpenCallback(row.key, url, row.rule, row.distance, self._worker.writer))
        self._open[row.key] = _Page(row.key)

    def repeat_open_pages(self) -> None:
        with self.control.stop_on_error():
            others = self._worker.other_writers()
            for left in self._items.left_open():
                if left.writer not in others and left.key not in self._open:
                    self._items.open(left._replace(writer=self._worker.writer))
                    page = self._open[left.key] = _Page(left.key)
                    request = self._spider.request_to_call_back(left.url, left.rule, left.depth)
                    self.crawler.engine.crawl(self._tracked(request, _Call(page, left.key)))

    def process_spider_input(self, response: Response) -> None:
        if _CALL in response.meta:
            response.meta[_CALL].has_response = True

    async def process_spider_output(
        self, response: Response, result: AsyncIterator[Any]
    ) -> AsyncIterator[Any]:
        task = response.meta.get(TASK)
        if task:
            record = await anext(result, None)
            response.meta[_CALL] = self._call_for(task, task.row.key)
            yield record
        if _CALL in response.meta:
            result = self._follow(response.meta[_CALL], result)
        async for output in result:
            yield output

    def follow_errback(self, failure: Failure, record: Any, errback: Any) -> Iterator[Any]:
        """For a page that failed. Scrapy takes that output past all spider middlewares."""
        meta = failure.request.meta  # type: ignore[attr-defined]
        task = meta[TASK]
        self.open_page(task)
        call = meta[_CALL] = self._call_for(task, _key_of(task.row.key, "failed"))
        yield record
        yield from (output for output in errback(failure) or () if self._take(call, output))
        self._finish_one(call.page)

    def _call_for(self, task: Task, key: int) -> _Call:
        page = self._open.get(task.row.key) or _Page(task.row.key)
        return _Call(page, key, in_pipelines=deque([None]))

    async def _follow(self, call: _Call, outputs: AsyncIterator[Any]) -> AsyncIterator[Any]:
        async for output in outputs:
            if self._take(call, output):
                yield output
        self._finish_one(call.page)

    def _take(self, call: _Call, output: Any) -> bool:
        """Counts an output as under way. False for an item that an earlier process has stored."""
        call.outputs += 1
        key = _key_of(call.key, call.outputs)
        if isinstance(output, Request):
            if not output.dont_filter:  # It is the same call, whichever page yields it first.
                key = _key_of(self.crawler.request_fingerprinter.fingerprint(output))
            self._tracked(output, _Call(call.page, key))
        elif output is None or self._items.has(key):
            return False
        else:
            call.in_pipelines.append(key)
        call.page.under_way += 1
        return True

    def _tracked(self, request: Request, call: _Call) -> Request:
        errback = request.errback
        if isinstance(errback, partial) and errback.func == self._request_failed:
            errback = errback.args[0]  # The user has copied a request of ours.
        request.errback = partial(self._request_failed, errback)
        request.meta[_CALL] = call
        return request

    async def _request_failed(self, errback: Callable[..., Any] | None, failure: Failure) -> Any:
        request: Request = failure.request  # type: ignore[attr-defined]
        call: _Call = request.meta[_CALL]
        if self._is_put_off(request, failure):
            call.page.must_repeat = self._was_cut_off = True
            return None
        if errback is None:
            if not call.has_response:
                self._finish_one(call.page)
            failure.raiseException()
        call.key = _key_of(call.key, "failed")
        outputs = errback(failure)
        if isinstance(outputs, Failure):
            outputs.raiseException()
        outputs = await ensure_awaitable(iterate_spider_output(outputs))
        # Without a response, Scrapy takes the output past all spider middlewares.
        return outputs if call.has_response else self._follow(call, as_async_generator(outputs))

    def _is_put_off(self, request: Request, failure: Failure) -> bool:
        """Whether a stop has failed the request, which is no news for its errback."""
        if self.control.stopping or isinstance(failure.value, Postponed):
            return True
        return host_of(bare(request.url)) in self.store.hosts.stopped()

    def request_dropped(self, request: Request) -> None:
        if _CALL in request.meta and TASK not in request.meta:
            self._finish_one(request.meta[_CALL].page)

    def item_scraped(self, item: Any, response: Any) -> None:
        call, key = _next_item(response)
        if call and key and not self.control.error:
            self._keep(call, key, pack_item(item))

    def item_dropped(self, response: Any) -> None:
        call, key = _next_item(response)
        if call and key:
            self._keep(call, key, None)

    def item_error(self, response: Any, failure: Failure) -> None:
        call, key = _next_item(response)
        if call and key:
            call.page.must_repeat = True
            self.control.late_error = self.control.late_error or SitemapperError(
                f"An item pipeline raised {failure.value!r}. The feed lacks a callback's item, "
                "which the next run delivers."
            )

    def _keep(self, call: _Call, key: int, packed: str | None) -> None:
        with self.control.stop_on_error():
            self._items.add(key, self._worker.writer, packed)
            self._finish_one(call.page)

    def _finish_one(self, page: _Page) -> None:
        page.under_way -= 1
        if not page.under_way and not page.must_repeat and page.key in self._open:
            del self._open[page.key]
            with self.control.stop_on_error():
                self._items.close(page.key)

    def spider_idle(self) -> None:
        """The run is not whole if a request was put off, even if its host has no page."""
        with self.control.stop_on_error():
            if self._was_cut_off and not self.store.figures.stopped_hosts():
                self.control.halt("a host that a callback asks has been stopped")


def _next_item(response: Any) -> tuple[_Call | None, int | None]:
    """The call and key of the item that leaves the pipelines. They take one at a time."""
    call = response.request.meta.get(_CALL) if response is not None else None
    if call is None or not call.in_pipelines:
        return None, None
    return call, call.in_pipelines.popleft()


def _key_of(*parts: object) -> int:
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:8]) >> 1


class _Encoder(ScrapyJSONEncoder):
    """Writes dates, sets and the like as the feeds do, and any other object as its text."""

    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return str(o)


_encode = _Encoder(separators=(",", ":")).encode


def pack_item(item: Any) -> str | None:
    """JSON: an object for a dict, and else a list of the item's module, class and fields."""
    if isinstance(item, dict):
        return _encode(item)
    if not ItemAdapter.is_item(item):
        return None
    return _encode([type(item).__module__, type(item).__name__, ItemAdapter(item).asdict()])


def unpack_item(stored: Any) -> Any:
    """Gives an item its class back, since a feed's `item_classes` chooses by it."""
    if not isinstance(stored, list):
        return stored
    module, name, fields = stored
    # The store is only data, so it can name no module to import, and nothing but an item's class.
    item_class = getattr(sys.modules.get(module), name, None)
    if isinstance(item_class, type) and ItemAdapter.is_item_class(item_class):
        with suppress(TypeError, ValueError, KeyError):
            return item_class(**fields)
    return fields
