"""Stopping and pausing the crawl, from any of its parts."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sitemapper.errors import SitemapperError


class Control:
    """Whether this process goes on crawling, and the error that ends it."""

    def __init__(self) -> None:
        self.stopping = False
        self.paused = False
        self.error: SitemapperError | None = None
        self.on_stop: list[Callable[[], None]] = []
        self.wake_engine: Callable[[], None] = lambda: None
        """Makes Scrapy's engine ask the scheduler again."""
        self.side_jobs = 0
        """The jobs beside the queue, such as loading a robots.txt, that the engine waits for."""

    def stop(self, error: SitemapperError | None = None) -> None:
        """Sends no further request and drops those under way. The run can be resumed."""
        self.stopping = True
        self.error = self.error or error
        for listener in self.on_stop:
            listener()
        self.wake_engine()

    @contextmanager
    def stop_on_error(self) -> Iterator[None]:
        """Scrapy would log the error and go on without the store or the feed."""
        try:
            yield
        except SitemapperError as error:
            self.stop(error)

    def begin_side_job(self) -> None:
        self.side_jobs += 1

    def end_side_job(self) -> None:
        self.side_jobs -= 1
        self.wake_engine()
