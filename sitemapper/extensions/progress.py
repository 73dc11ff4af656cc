"""A live bar on a terminal, and plain log lines elsewhere."""

import asyncio
import logging
import sys
import time
from collections import deque
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Self

from scrapy import signals
from scrapy.crawler import Crawler

from sitemapper.crawl.session import Session
from sitemapper.store.figures import Figures

if TYPE_CHECKING:
    import rich.progress

logger = logging.getLogger(__name__)

_BAR_SECONDS = 0.25
_LINE_SECONDS = 10.0
_RATE_SECONDS = 30
# Counting a long queue takes time, so it is done less often.
_MOST_OF_THE_TIME = 0.02


class Progress:
    def __init__(self, crawler: Crawler) -> None:
        self._session = Session.of(crawler)
        self._figures = Figures(self._session.store.db, self._session.store.run)
        self._samples: deque[tuple[float, int]] = deque()
        self._timer: asyncio.TimerHandle | None = None
        self._bar: rich.progress.Progress | None = None
        quiet = not crawler.settings.getbool("LOG_ENABLED")
        shares_terminal = "stdout:" in self._session.feeds and sys.stdout.isatty()
        self._live = sys.stderr.isatty() and not quiet and not shares_terminal

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        progress = cls(crawler)
        crawler.signals.connect(progress.spider_opened, signals.spider_opened)
        crawler.signals.connect(progress.spider_closed, signals.spider_closed)
        return progress

    def spider_opened(self) -> None:
        if self._live:
            self._bar = _new_bar()
            self._bar.start()
        self._update()

    def spider_closed(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._bar:
            self._bar.stop()

    def _update(self) -> None:
        began = time.monotonic()
        with self._session.control.stop_on_error():
            self._show(began, *self._figures.progress())
        rest = (time.monotonic() - began) / _MOST_OF_THE_TIME
        rest = max(rest, _BAR_SECONDS if self._bar else _LINE_SECONDS)
        self._timer = asyncio.get_event_loop().call_later(rest, self._update)

    def _show(self, now: float, pages: int, errors: int, queued: int) -> None:
        is_first = not self._samples
        self._samples.append((now, pages))
        while len(self._samples) > 2 and self._samples[0][0] < now - _RATE_SECONDS:
            self._samples.popleft()
        since, before = self._samples[0]
        rate = (pages - before) / (now - since) if now > since else 0
        ceiling = self._session.options.ceiling
        to_do = max(0, min(queued, ceiling - pages)) if ceiling else queued
        left = timedelta(seconds=round(to_do / rate)) if rate else "-:--:--"
        text = f"{pages:,} pages, {queued:,} queued, {rate:.1f}/s, {errors:,} errors, {left} left"
        if self._bar:
            task = self._bar.task_ids[0]
            self._bar.update(task, completed=pages, total=pages + to_do or 1, description=text)
            self._bar.refresh()
        elif not is_first:
            logger.info(text)


def _new_bar() -> Any:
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
