"""Remembering the links that turned out to act, so that no run asks for one like them again."""

import logging
import re
from html import unescape

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.http import Response

from sitemapper.engine.tasks import TASK, Refused, Task, headers_of
from sitemapper.heuristics.controls import form_of, leads_back
from sitemapper.middlewares.base import SessionMiddleware
from sitemapper.store.links import StoredLink
from sitemapper.store.rows import START, Reason, Via
from sitemapper.web.headers import TEMPORARY_REDIRECTS, location_in
from sitemapper.web.urls import resolve

logger = logging.getLogger(__name__)

# A toggle has two texts, and links with more are the titles of pages.
_MOST_TEXTS_OF_A_BUTTON = 2
_MOST_FORMS = 50_000
_REFRESH = re.compile(rb"""(?i)<meta[^<>]{0,99}refresh[^<>]{0,99}?url=['"]?([^'"<>]+)""")


class BounceMiddleware(SessionMiddleware):
    """With a login, a link that redirects straight back has most likely done something.

    Settings: SITEMAPPER_FOLLOW_ACTIONS.
    """

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        if not self.options.has_login:
            raise NotConfigured
        self._store = self.session.store
        self._bounces = self._store.bounces
        self._forms_of_pages: set[str] = set()

    def process_request(self, request: Request) -> None:
        task = self._task_of(request)
        if task is None:
            return
        url = task.url.canonical
        form = form_of(url)
        if self._bounces.has(url) or (self._bounces.has(form) and not self._was_a_page(task)):
            raise Refused(Reason.ACTION, f"bounce: {form}")

    def process_response(self, request: Request, response: Response) -> Response:
        task = self._task_of(request)
        if task is None:
            return response
        url = task.url.canonical
        if _has_bounced(task, response) and not self._was_a_page(task):
            self._bounces.add([url, form_of(url)] if self._is_a_button(task) else [url])
            logger.info("%s led straight back, as if it acted. From now on it is left alone.", url)
        elif response.status in (200, 304) and len(self._forms_of_pages) < _MOST_FORMS:
            self._forms_of_pages.add(form_of(url))
        return response

    def _task_of(self, request: Request) -> Task | None:
        """Returns None for a request that the user has asked for, or that has no login."""
        task: Task | None = request.meta.get(TASK)
        if task is None or task.row.rank == START or not self.session.is_home(task.url.canonical):
            return None
        return None if self.options.follows_action(task.url.canonical) else task

    def _was_a_page(self, task: Task) -> bool:
        """A site that is down for a night may send all its pages home."""
        earlier = self._store.pages.last_copy(task.url.key)
        return earlier is not None and earlier.status == 200

    def _is_a_button(self, task: Task) -> bool:
        """/orders/7 leads back to the list if it is gone, and says nothing of /orders/8."""
        form = form_of(task.url.canonical)
        if form in self._forms_of_pages:
            return False
        source = self.session.resolver.url(task.row.source or "")
        row = self._store.urls.get(source.key) if source else None
        links = map(StoredLink._make, self._store.documents.links.of(row.document if row else None))
        texts = {link.text for link in links if form_of(link.url) == form}
        return len(texts) <= _MOST_TEXTS_OF_A_BUTTON


def _has_bounced(task: Task, response: Response) -> bool:
    """Whether the answer leaves a browser where it was: by a redirect, a refresh or a 204."""
    row = task.row
    if row.via != Via.LINK or not row.source:
        return False
    if response.status == 204:
        return True
    if response.status in TEMPORARY_REDIRECTS:
        href = location_in(headers_of(response))
    elif response.status == 200 and (refresh := _REFRESH.search(response.body)):
        href = unescape(refresh[1].decode(errors="replace"))
    else:
        return False
    target = resolve(href, task.url.request)
    # A chain that returns to its own first URL has only fetched a cookie.
    is_a_detour = bool(row.chain) and target in (row.url, row.request)
    return bool(target and not is_a_detour and leads_back(task.url.canonical, target, row.source))
