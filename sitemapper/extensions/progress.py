"""A live bar on a terminal, and plain log lines elsewhere."""

import asyncio
import logging
import sys
import time
from collections import deque
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

from scrapy import signals
from scrapy.crawler import Crawler

from sitemapper.engine.session import Component
from sitemapper.output.feeds import STDOUT
from sitemapper.web.text import count

if TYPE_CHECKING:
    import rich.progress

logger = logging.getLogger(__name__)

_BAR_SECONDS = 0.25
_RATE_SECONDS = 30
_SAMPLE = 100
_FEW_NEW_URLS = 0.1
# Counting a long queue takes time, so it gets at most this share of it.
_MOST_OF_THE_TIME = 0.02


class Work(NamedTuple):
    """What a run has done and has left, at one moment."""

    at: float
    pages: int
    errors: int
    finished: int
    """Requests of any kind."""
    pages_left: int
    checks_left: int
    """Files, outside links and the like, which come after the pages."""

    @property
    def left(self) -> int:
        return self.pages_left + self.checks_left


def describe(before: Work, now: Work) -> str:
    """Says what the crawl is doing, and how long that will take at the pace since `before`."""
    finished = now.finished - before.finished
    rate = finished / (now.at - before.at) if finished > 0 else 0
    if now.pages_left or not now.checks_left:
        doing = f"{now.pages_left:,} to read"
        if now.checks_left:
            doing += f", then {now.checks_left:,} to check"
    else:
        doing = f"checking files and links: {now.checks_left:,} to go"
    text = f"{count(now.pages, 'page')}, {count(now.errors, 'error')}, {doing}"
    if not rate:
        return f"{text}, waiting for an answer"
    # While pages still bring many new URLs, nobody can know where the site ends.
    found = finished + now.left - before.left
    bound = "at least" if found > _FEW_NEW_URLS * finished else "about"
    return f"{text}, {rate:.1f}/s, {bound} {timedelta(seconds=round(now.left / rate))} left"


class Progress(Component):
    """Shows what is done and what is left, and the time for that. Settings: LOGSTATS_INTERVAL."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._samples: deque[Work] = deque()
        """The measurements of the last _RATE_SECONDS."""
        self._timer: asyncio.TimerHandle | None = None
        self._bar: rich.progress.Progress | None = None
        self._interval = crawler.settings.getfloat("LOGSTATS_INTERVAL")
        shares_terminal = STDOUT in self.session.feeds.by_uri and sys.stdout.isatty()
        is_logged = crawler.settings.getbool("LOG_ENABLED")
        self._wants_bar = is_logged and sys.stderr.isatty() and not shares_terminal
        crawler.signals.connect(self.spider_opened, signals.spider_opened)
        crawler.signals.connect(self.spider_closed, signals.spider_closed)

    def spider_opened(self) -> None:
        if self._wants_bar:
            self._interval = _BAR_SECONDS
            self._bar = _new_bar()
            self._bar.start()
        if self._interval:
            self._update()

    def spider_closed(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._bar:
            self._bar.stop()

    def _update(self) -> None:
        began = time.monotonic()
        with self.control.stop_on_error():
            self._show(self._measure(began))
        rest = max(self._interval, (time.monotonic() - began) / _MOST_OF_THE_TIME)
        self._timer = asyncio.get_event_loop().call_later(rest, self._update)

    def _show(self, work: Work) -> None:
        samples = self._samples
        samples.append(work)
        while len(samples) > 2 and samples[0].at < work.at - _RATE_SECONDS:
            samples.popleft()
        text = describe(samples[0], work)
        if self._bar:
            total = work.finished + work.left or 1
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=work.finished, total=total, description=text)
            self._bar.refresh()
        elif len(samples) > 1:
            logger.info(text)

    def _measure(self, now: float) -> Work:
        pages, errors, requests, queued_pages, checks = self.store.figures.progress()
        pages_left = round(queued_pages * self._share_to_be_read(queued_pages))
        if ceiling := self.options.ceiling:
            pages_left = max(0, min(pages_left, ceiling - pages))
        # A page that is not due for a revisit is finished without a request.
        return Work(now, pages, errors, max(requests, pages), pages_left, checks)

    def _share_to_be_read(self, queued_pages: int) -> float:
        """On a wiki, most of the queue is views that will be cut when their turn comes."""
        session = self.session
        sample = self.store.figures.some_queued_pages(one_in=queued_pages // _SAMPLE + 1)
        counters = session.writer.counters()
        cut = sum(bool(session.traps.cuts(counters, session.store.urls.get, row)) for row in sample)
        return 1 - cut / len(sample) if sample else 1


def _new_bar() -> "rich.progress.Progress":
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    bar = Progress(
        BarColumn(bar_width=20),
        TextColumn("{task.description}"),
        console=Console(stderr=True, soft_wrap=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task("")
    return bar
