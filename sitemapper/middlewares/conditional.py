"""Cheap recrawls (SITEMAPPER_REVISIT)."""

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.config.options import Revisit
from sitemapper.frontier.tasks import NOT_DUE, TASK, Task
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.pagerow import PageRow
from sitemapper.web.lastmod import parse_lastmod


class ConditionalMiddleware(SessionMiddleware):
    """Asks only whether a stored page has changed or, if it is not due, answers 304 itself."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if self.options.revisit == Revisit.ALL or self.session.store.run == 1:
            raise NotConfigured

    def process_request(self, request: Request) -> Response | None:
        task: Task | None = request.meta.get(TASK)
        if task is None or not task.is_page:
            return None
        page = self.session.pages.last_copy(task.url)
        if page is None or not self._may_stand(page):
            return None
        if self.options.revisit == Revisit.DUE and not self._is_due(page):
            task.previous = page
            return Response(request.url, 304, flags=[NOT_DUE], request=request)
        # What a script makes of a page can change while its HTML stays the same.
        if (page.etag or page.last_modified) and not self.options.renders(task.url.canonical):
            task.previous = page
            if page.etag:
                request.headers["If-None-Match"] = page.etag
            if page.last_modified:
                request.headers["If-Modified-Since"] = page.last_modified
        return None

    def _may_stand(self, page: PageRow) -> bool:
        session = self.session
        return (
            session.pages.may_carry_over(page)
            and (session.keeper.archive is None or session.keeper.archive.has(page.archive))
            and (page.file is None or (session.folder / page.file).exists())
        )

    def _is_due(self, page: PageRow) -> bool:
        store = self.session.store
        if self.frontier.clock.now() >= page.fetched_at + page.revisit_after:
            return True
        if store.pages.last_signature(page.final_key) not in (None, page.signature):
            return True  # It has failed or redirected since.
        now, before = (parse_lastmod(text or "") for text in store.urls.lastmods(page.final_key))
        return now is not None and now > (page.fetched_at if before is None else before)
