"""Whether a URL is asked again, and when. Every way of asking again is bounded and paced here."""

import logging
import random

from sitemapper.config.options import Options
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.tasks import Answer, Task
from sitemapper.store.rows import Kind, UrlRow
from sitemapper.web.failures import Cause, Code, FetchError, Owner
from sitemapper.web.timing import REFUSALS_TO_STOP, backoff

logger = logging.getLogger(__name__)

MOST_PARKED = 100
OUR_LIMITS = (Cause.TOO_LARGE, Cause.RENDER)
"""The causes of ours that asking again would not mend. Such a page gets a failed record."""


class Retries:
    """Keeps a row queued after a 429, a failure that may pass, or a fault of ours."""

    def __init__(self, options: Options, frontier: Frontier) -> None:
        self._options = options
        self._frontier = frontier
        self.parked: set[int] = set()
        """The keys of the rows that wait until the run is resumed."""
        self._has_warned = False

    def with_failure(self, answer: Answer) -> Answer:
        """Returns the answer, as a failure if its status is one."""
        status = answer.status or 0
        if answer.error or status == 429:
            return answer
        is_retried = status in self._options.retry_statuses
        if not is_retried and status < 500:
            return answer
        detail = f"the server answered {status}"
        return answer.failing(FetchError(Code.HTTP, detail, final=not is_retried))

    def keep_queued(self, row: UrlRow, task: Task, answer: Answer) -> bool:
        """Returns whether the row stays queued, and then sets when it is due."""
        host = self._frontier.hosts[task.url.host]
        is_the_sites = row.kind != Kind.EXTERNAL
        error = answer.error
        if answer.status == 429 and is_the_sites:
            row.status = 429
            if not host.stopped:
                self._put_off(row)
            if row.tries >= REFUSALS_TO_STOP:
                host.stop(f"{task.url.canonical} answered 429 {REFUSALS_TO_STOP} times")
            return True
        if error is None:
            return False
        if not error.final and host.stopped and is_the_sites:
            return True
        if not error.final and row.tries < self._options.retries:
            self._put_off(row)
            return True
        if error.cause.owner == Owner.US and error.cause not in OUR_LIMITS:
            self._park(row, error)
            return True
        return False

    def _put_off(self, row: UrlRow) -> None:
        row.tries += 1
        row.due_at = self._frontier.clock.now() + backoff(row.tries, random.random())

    def _park(self, row: UrlRow, error: FetchError) -> None:
        """A fault of ours says nothing of the URL, which is asked again when the run resumes."""
        row.cause = error.cause
        row.error = str(error)
        if not self._has_warned and error.cause != Cause.EXCEPTION:
            logger.warning("%s is left for later, through no fault of its own: %s", row.url, error)
        self._has_warned = True
        # Without a network, a site on this machine can still be crawled to its end.
        if row.kind != Kind.EXTERNAL or error.cause != Cause.NO_NETWORK:
            self.parked.add(row.key)
