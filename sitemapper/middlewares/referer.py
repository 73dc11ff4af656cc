"""The Referer of a file, without which a site that guards against hotlinking refuses it."""

import re

from scrapy import Request

from sitemapper.engine.tasks import HEADERS, TASK, Task
from sitemapper.store.rows import Kind, Via
from sitemapper.web.urls import origin_of

_MEDIA = re.compile(
    r"\.(?:avif|gif|jpe?g|mp[34]|ogg|pdf|png|svg|web[mp]|zip)(?:\?|$)", re.IGNORECASE
)


class RefererMiddleware:
    """Names the page that embeds a file, or links to it, by a browser's default policy."""

    def process_request(self, request: Request) -> None:
        task: Task | None = request.meta.get(TASK)
        page = task and task.row.source
        if not task or not page or not _is_a_file(task):
            return
        if origin_of(page) == origin_of(request.url):
            request.meta[HEADERS] = {"Referer": page}
        elif page.startswith("http:") or request.url.startswith("https:"):
            request.meta[HEADERS] = {"Referer": f"{origin_of(page)}/"}


def _is_a_file(task: Task) -> bool:
    row = task.row
    if row.embedded or row.kind == Kind.ASSET:
        return True
    return task.is_page and row.via == Via.LINK and bool(_MEDIA.search(row.url))
