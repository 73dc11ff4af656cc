"""An exact CLOSESPIDER_PAGECOUNT."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from sitemapper.engine.tasks import TASK, Refused
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.rows import Reason


class CeilingMiddleware(SessionMiddleware):
    """A page takes its place in the store before its first request, and keeps it through retries,
    redirects and kills. Scrapy counts responses instead, when more requests are already out."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.ceiling:
            raise NotConfigured

    def process_request(self, request: Request) -> None:
        task = request.meta.get(TASK)
        if task is None or not task.is_page or task.row.counted:
            return
        if not self.session.writer.take_place(task.row):
            raise Refused(Reason.CEILING)
