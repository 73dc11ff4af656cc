"""Skipping the views that multiply a site's pages."""

from scrapy import Request

from sitemapper.engine.tasks import TASK, Refused
from sitemapper.heuristics.views import LIMIT_NAME
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Reason


class ViewsMiddleware(SessionMiddleware):
    """Judges a page when its turn comes, since by then others of its form have been read.

    Settings: `views` in SITEMAPPER_TRAP_LIMITS.
    """

    def process_request(self, request: Request) -> None:
        task = request.meta.get(TASK)
        if (
            task
            and task.is_page
            and self.session.traps.cuts(self.session.writer.counters(), task.row)
        ):
            raise Refused(Reason.TRAP, LIMIT_NAME)
