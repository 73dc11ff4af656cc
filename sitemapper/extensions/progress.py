"""A live bar on a terminal, and plain log lines elsewhere."""

import asyncio
import logging
import sys
import time
from collections import deque
from datetime import timedelta
from typing import TYPE_CHECKING, Self

from scrapy import signals
from scrapy.crawler import Crawler

from sitemapper.engine.session import Session
from sitemapper.output.feeds import STDOUT
from sitemapper.store.figures import Figures

if TYPE_CHECKING:
    import rich.progress

logger = logging.getLogger(__name__)

_BAR_SECONDS = 0.25
_RATE_SECONDS = 30
# Counting a long queue takes time, so it gets at most this share of it.
_MOST_OF_THE_TIME = 0.02


class Progress:
    """Shows the pages done and queued, the rate and the time left. Settings: LOGSTATS_INTERVAL."""

    def __init__(self, crawler: Crawler) -> None:
        session = Session.of(crawler)
        self._control = session.control
        self._ceiling = session.options.ceiling
        self._figures = Figures(session.store.db, session.store.run)
        self._samples: deque[tuple[float, int]] = deque()
        """The time and the pages done, over the last _RATE_SECONDS."""
        self._timer: asyncio.TimerHandle | None = None
        self._bar: rich.progress.Progress | None = None
        self._interval = crawler.settings.getfloat("LOGSTATS_INTERVAL")
        shares_terminal = STDOUT in session.feeds.by_uri and sys.stdout.isatty()
        is_logged = crawler.settings.getbool("LOG_ENABLED")
        self._wants_bar = is_logged and sys.stderr.isatty() and not shares_terminal

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(crawler)
        crawler.signals.connect(progress.spider_opened, signals.spider_opened)
        crawler.signals.connect(progress.spider_closed, signals.spider_closed)
        return progress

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
        with self._control.stop_on_error():
            self._show(began, *self._figures.progress())
        rest = max(self._interval, (time.monotonic() - began) / _MOST_OF_THE_TIME)
        self._timer = asyncio.get_event_loop().call_later(rest, self._update)

    def _show(self, now: float, pages: int, errors: int, queued: int) -> None:
        is_first = not self._samples
        rate = self._rate(now, pages)
        to_do = queued
        if self._ceiling:
            to_do = max(0, min(queued, self._ceiling - pages))
        left = "-:--:--"
        if rate:
            left = str(timedelta(seconds=round(to_do / rate)))
        text = f"{pages:,} pages, {queued:,} queued, {rate:.1f}/s, {errors:,} errors, {left} left"
        if self._bar:
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=pages, total=pages + to_do or 1, description=text)
            self._bar.refresh()
        elif not is_first:
            logger.info(text)

    def _rate(self, now: float, pages: int) -> float:
        """Takes a sample, and returns the recent pages a second."""
        self._samples.append((now, pages))
        while len(self._samples) > 2 and self._samples[0][0] < now - _RATE_SECONDS:
            self._samples.popleft()
        since, pages_then = self._samples[0]
        if now == since:
            return 0
        return (pages - pages_then) / (now - since)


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
