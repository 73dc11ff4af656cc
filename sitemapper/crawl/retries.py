"""Whether a URL is asked again, and when."""

import random

from sitemapper.config.options import Options
from sitemapper.frontier.hosts import Host
from sitemapper.frontier.tasks import Answer
from sitemapper.store.rows import Kind, UrlRow
from sitemapper.web.timing import backoff


def stays_queued(row: UrlRow, answer: Answer, host: Host, options: Options, now: float) -> bool:
    """Keeps the row queued after a 429 or a failure that may pass, and sets its time."""
    is_ours = row.kind != Kind.EXTERNAL
    if answer.status == 429 and is_ours:
        row.status = 429
        if not host.stopped:
            row.due_at = now
        return True
    if answer.error is None or answer.error.final:
        return False
    if host.stopped and is_ours:
        return True
    row.tries += 1
    row.due_at = now + backoff(row.tries, random.random())
    return row.tries <= options.retries
