"""Stopping and pausing the crawl, from any of its parts."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sitemapper.errors import SitemapperError

logger = logging.getLogger(__name__)


class Control:
    """Whether this process goes on crawling, and the error that ends it."""

    def __init__(self) -> None:
        self.stopping = False
        self.paused = False
        self.error: SitemapperError | None = None
        self.late_error: SitemapperError | None = None
        """One that lets the crawl go on, and fails it at its end."""
        self.halted: str | None = None
        """Why the site cannot be crawled for now."""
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

    def halt(self, why: str) -> None:
        """Stops the crawl as if each host had been stopped, for a cause that may pass."""
        if not self.stopping:
            logger.warning("Stopped: %s.", why)
            self.halted = why
            self.stop()

    @contextmanager
    def stop_on_error(self) -> Iterator[None]:
        """Scrapy would log the error, and go on without the store or try the same step for ever."""
        try:
            yield
        except SitemapperError as error:
            self.stop(error)
        except Exception as error:
            logger.exception("The crawl cannot go on.")
            self.stop(SitemapperError(f"The crawl met {error!r}. The log has the traceback."))

    def begin_side_job(self) -> None:
        self.side_jobs += 1

    def end_side_job(self) -> None:
        self.side_jobs -= 1
        self.wake_engine()
