"""What all parts of a crawl share: whether it goes on, and the time."""

import logging
import time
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


class Clock:
    """The time that requests are paced by. It is the store's, so that all workers agree."""

    def __init__(self, store_time: float) -> None:
        self._offset = store_time - time.time()
        self._set_back = 0.0
        self._last = store_time

    def date(self) -> float:
        """Returns the time to store and to show."""
        return time.time() + self._offset

    def now(self) -> float:
        """Returns the time to wait by, which goes on evenly if the machine's clock is set back."""
        now = self.date() + self._set_back
        if now < self._last:
            self._set_back += self._last - now
            now = self._last
        self._last = now
        return now
