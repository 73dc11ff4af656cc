"""The items and requests that a user's callback yields."""

from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from typing import Any, Self, cast

from scrapy import Request, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response
from scrapy.spidermiddlewares.depth import DepthMiddleware
from scrapy.spidermiddlewares.httperror import HttpErrorMiddleware
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.spider import iterate_spider_output
from twisted.python.failure import Failure

from sitemapper.engine.session import Session
from sitemapper.engine.tasks import BY_THE_RUN, COOKIES, TASK, Postponed, Task
from sitemapper.errors import SitemapperError
from sitemapper.output.storeditems import pack_item
from sitemapper.store.delivery import CallbackItems, OpenCallback
from sitemapper.store.figures import Figures
from sitemapper.web.urls import bare, host_of

_CALL = "_sitemapper_call"


class CallbackRequestMiddleware(DepthMiddleware):
    """A spider middleware that counts their depth as Scrapy does, and keeps them out of the run.

    Settings: DEPTH_LIMIT.
    """

    def get_processed_request(self, request: Request, response: Response | None) -> Request | None:
        # `meta=response.meta` would make the request pass for the page that it came from.
        for key in list(request.meta):
            if str(key).startswith("_sitemapper_"):
                del request.meta[key]
        if request.meta.get("dont_redirect") == BY_THE_RUN:
            del request.meta["dont_redirect"]
        if response is not None and response.meta.get(COOKIES):
            request.meta[COOKIES] = response.meta[COOKIES]
        if request.callback is None:
            # Scrapy's default would also follow the links, past the run's scope and its guards.
            request.callback = self.crawler.spider.parse_alone  # type: ignore[union-attr]
        return super().get_processed_request(request, response)


class CallbackErrorMiddleware(HttpErrorMiddleware):
    """Sends an error status to the errback, as Scrapy does. A page gets a record for any status."""

    def process_spider_input(self, response: Response) -> None:  # type: ignore[override]
        if TASK not in response.meta:
            super().process_spider_input(response)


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


class ResumableCallbacks:
    """A spider middleware by which a resume loses no item of a callback, and repeats none.

    An item is stored when it has reached the feeds. A request is not, since it may hold any object
    or secret. Its page stays open until all that stems from it is done, and a resume calls the
    page's callback again, leaving out the items that the feeds have had.
    """

    def __init__(self, crawler: Crawler) -> None:
        session = Session.of(crawler)
        self._crawler = crawler
        self._spider = cast(Any, crawler.spider)
        if not self._spider.has_own_code:
            raise NotConfigured
        self._control = session.control
        self._store = session.store
        self._worker = session.frontier.worker
        self._items = CallbackItems(session.store.db, session.store.run)
        self._open: dict[int, _Page] = {}
        self._was_cut_off = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        middleware = cls(crawler)
        crawler.signals.connect(middleware.repeat_open_pages, signals.engine_started)
        crawler.signals.connect(middleware.request_dropped, signals.request_dropped)
        crawler.signals.connect(middleware.item_scraped, signals.item_scraped)
        crawler.signals.connect(middleware.item_dropped, signals.item_dropped)
        crawler.signals.connect(middleware.item_error, signals.item_error)
        crawler.signals.connect(middleware.spider_idle, signals.spider_idle)
        middleware._spider._callbacks = middleware
        return middleware

    def open_page(self, task: Task) -> None:
        """The spider calls this before it stores a page whose callback has yielded something."""
        row = task.row
        url = task.url.request
        self._items.open(OpenCallback(row.key, url, row.rule, row.distance, self._worker.writer))
        self._open[row.key] = _Page(row.key)

    def repeat_open_pages(self) -> None:
        with self._control.stop_on_error():
            others = self._worker.other_writers()
            for left in self._items.left_open():
                if left.writer not in others and left.key not in self._open:
                    self._items.open(left._replace(writer=self._worker.writer))
                    page = self._open[left.key] = _Page(left.key)
                    request = self._spider.request_to_call_back(left.url, left.rule, left.depth)
                    self._crawler.engine.crawl(self._tracked(request, _Call(page, left.key)))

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
                key = _key_of(self._crawler.request_fingerprinter.fingerprint(output))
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
        if self._control.stopping or isinstance(failure.value, Postponed):
            return True
        return host_of(bare(request.url)) in self._store.hosts.stopped()

    def request_dropped(self, request: Request) -> None:
        if _CALL in request.meta and TASK not in request.meta:
            self._finish_one(request.meta[_CALL].page)

    def item_scraped(self, item: Any, response: Any) -> None:
        call, key = _next_item(response)
        if call and key and not self._control.error:
            self._keep(call, key, pack_item(item))

    def item_dropped(self, response: Any) -> None:
        call, key = _next_item(response)
        if call and key:
            self._keep(call, key, None)

    def item_error(self, response: Any, failure: Failure) -> None:
        call, key = _next_item(response)
        if call and key:
            call.page.must_repeat = True
            self._control.late_error = self._control.late_error or SitemapperError(
                f"An item pipeline raised {failure.value!r}. The feed lacks a callback's item, "
                "which the next run delivers."
            )

    def _keep(self, call: _Call, key: int, packed: str | None) -> None:
        with self._control.stop_on_error():
            self._items.add(key, self._worker.writer, packed)
            self._finish_one(call.page)

    def _finish_one(self, page: _Page) -> None:
        page.under_way -= 1
        if not page.under_way and not page.must_repeat and page.key in self._open:
            del self._open[page.key]
            with self._control.stop_on_error():
                self._items.close(page.key)

    def spider_idle(self) -> None:
        """The run is not whole if a request was put off, even if its host has no page."""
        with self._control.stop_on_error():
            if self._was_cut_off and not Figures(self._store.db, self._store.run).stopped_hosts():
                self._control.halt("a host that a callback asks has been stopped")


def _next_item(response: Any) -> tuple[_Call | None, int | None]:
    """The call and key of the item that leaves the pipelines. They take one at a time."""
    call = response.request.meta.get(_CALL) if response is not None else None
    if call is None or not call.in_pipelines:
        return None, None
    return call, call.in_pipelines.popleft()


def _key_of(*parts: object) -> int:
    return int.from_bytes(sha256(repr(parts).encode()).digest()[:8]) >> 1
