"""Cheap recrawls (SITEMAPPER_REVISIT)."""

import re

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.config.parsers import Revisit
from sitemapper.engine.tasks import NOT_DUE, TASK, UNREAD, Task
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.diffs import Diffs
from sitemapper.store.redirects import Redirects
from sitemapper.store.rows import Kind, PageRow
from sitemapper.web.timing import parse_lastmod

_CODING = re.compile(r'-(?:gzip|br)"$')


class ConditionalMiddleware(SessionMiddleware):
    """Asks only whether a stored page has changed or, if it is not due, answers 304 itself."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._continued = set(self.session.run.terms.continued_hosts)
        asks_whole = self.options.revisit == Revisit.ALL and not self._continued
        if asks_whole or self.session.store.run == 1:
            raise NotConfigured

    def process_request(self, request: Request) -> Response | None:
        task: Task | None = request.meta.get(TASK)
        if task is None or not task.is_page:
            return None
        page = self.session.pages.last_copy(task.url)
        if page is None or not self._may_stand(page):
            return None
        is_done = page.host in self._continued and page.run == self.session.store.run - 1
        if is_done or (self.options.revisit == Revisit.DUE and not self._is_due(page)):
            task.previous = page
            return Response(request.url, 304, flags=[NOT_DUE], request=request)
        if self.options.revisit == Revisit.ALL:
            return None
        if page.etag or page.last_modified:
            task.previous = page
            if page.etag:
                request.headers["If-None-Match"] = _spellings(page.etag)
            if page.last_modified:
                request.headers["If-Modified-Since"] = page.last_modified
        return None

    def _may_stand(self, page: PageRow) -> bool:
        """Whether the stored copy has all that this run would keep of the page."""
        session = self.session
        archive = session.keeper.archive
        was_read = page.document or page.file
        if archive and was_read and not archive.has(page.archive):
            return False
        if page.file and not (session.folder / page.file).exists():
            return False
        return session.pages.may_carry_over(page)

    def _is_due(self, page: PageRow) -> bool:
        store = self.session.store
        if self.session.clock.date() >= page.fetched_at + page.revisit_after:
            return True
        if set(store.pages.statuses_since(page.final_key, page.run)) - {page.status}:
            return True  # It has failed or redirected since.
        last = Diffs(store.db, page.run).of(page.final_key)
        if last and last.carried:
            return True  # It was a stand-in, such as a maintenance page.
        now, before = (parse_lastmod(text or "") for text in store.urls.lastmods(page.final_key))
        if before is None:
            before = page.fetched_at
        return now is not None and now > before


class OutsideLinkMiddleware(SessionMiddleware):
    """With SITEMAPPER_REVISIT=due, gives a link to another site its last answers until it is due.

    Only a link that worked can wait. Its host is not even asked for robots.txt.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if self.options.revisit != Revisit.DUE or not self.options.check_external:
            raise NotConfigured

    def process_request(self, request: Request) -> Response | None:
        task: Task | None = request.meta.get(TASK)
        if task is None or task.row.kind != Kind.EXTERNAL:
            return None
        store = self.session.store
        last = store.urls.last_check(task.row.key)
        if last is None or not last.worked or last.row.due_at <= self.session.clock.now():
            return None
        hop = Redirects(store.db, last.run).hop_from(task.url.key, task.url.canonical)
        if hop:
            status, headers = hop.status, {"Location": hop.location}
            if hop.fragment is not None:
                headers["Location"] += f"#{hop.fragment}"
        elif task.url.key == last.end.key:
            status, headers = last.end.status or 200, {"Content-Type": last.end.content_type or ""}
        else:
            return None
        return Response(request.url, status, headers, flags=[NOT_DUE, UNREAD], request=request)


def _spellings(etag: str) -> str:
    """Apache adds the coding to an ETag, and then matches only the one without it (bug 45023)."""
    plain = _CODING.sub('"', etag)
    return etag if plain == etag else f"{etag}, {plain}"
