"""Skipping the views that multiply a site's pages."""

from scrapy import Request

from sitemapper.engine.tasks import TASK, Refused
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Reason


class ViewsMiddleware(SessionMiddleware):
    """Judges a URL when its turn comes, since by then others of its form have been read.

    Settings: `views` and `urls_per_pattern` in SITEMAPPER_TRAP_LIMITS.
    """

    def process_request(self, request: Request) -> None:
        task = request.meta.get(TASK)
        if not task:
            return
        session = self.session
        limit = session.traps.cuts(session.writer.counters(), session.store.urls.get, task.row)
        if limit:
            raise Refused(Reason.TRAP, limit)
