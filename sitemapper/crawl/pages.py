"""Storing the page that a request ended in, or carrying it over from an earlier run."""

from dataclasses import replace
from hashlib import sha256

from sitemapper.config.options import Options
from sitemapper.frontier.tasks import NOT_DUE, Answer, Task
from sitemapper.items import PageState
from sitemapper.store.database import to_json
from sitemapper.store.documents import DocumentRow, LinkRow
from sitemapper.store.pagerow import PageRow
from sitemapper.store.records import document_row
from sitemapper.store.rows import UrlRow
from sitemapper.store.sites import RunStore
from sitemapper.web.headers import HeaderLines, first_line, robots_directives, without_secrets
from sitemapper.web.robots import product_token
from sitemapper.web.timing import next_interval
from sitemapper.web.urls import Url, host_of


def stored_headers(headers: HeaderLines) -> str:
    kept = without_secrets(headers).items()
    return to_json({name: value.replace("\n", ", ") for name, value in kept})


class PageWriter:
    def __init__(self, options: Options, store: RunStore, feed: str, shape: str | None) -> None:
        self._options = options
        self._store = store
        self._feed = feed
        self._shape = shape
        self._token = product_token(options.user_agent)

    def last_copy(self, url: Url) -> PageRow | None:
        return self._store.pages.last_copy(url.key) if self._store.run > 1 else None

    def may_carry_over(self, page: PageRow) -> bool:
        return self._shape is not None and page.shape == self._shape

    def new_page(self, row: UrlRow, final: Url, answer: Answer, state: PageState) -> PageRow:
        hops = row.hops
        return PageRow(
            key=row.key,
            final_key=final.key,
            host=host_of(row.url),
            url=row.url,
            final_url=final.canonical,
            depth=row.depth,
            status=answer.status or (hops[-1].status if hops else None),
            state=state,
            error=str(answer.error) if answer.error else None,
            source=row.source,
            redirects=to_json([{"url": hop.url, "status": hop.status} for hop in hops]),
            content_type=answer.media_type or None,
            bytes=len(answer.body),
            elapsed_ms=round(answer.elapsed * 1000),
            feed=self._feed,
        )

    def write(
        self, page: PageRow, task: Task, answer: Answer, links: list[LinkRow], now: float
    ) -> tuple[PageRow, DocumentRow]:
        previous = task.previous or self.last_copy(task.url)
        page.fetched_at = now
        if task.carries_over(answer) and previous:
            page = _carried_over(page, previous, answer)
            page.noindex |= self._noindex_in(answer.headers)  # A 304 may bring new headers.
            document = self._store.documents.get(page.document)
        else:
            document = self._read_answer(page, answer, links, previous)
        page.signature = _signature(page, document)
        before = self._store.pages.last_signature(page.key) if self._store.run > 1 else None
        page.changed = int(page.signature != (before or (previous and previous.signature)))
        if NOT_DUE not in answer.flags:
            interval = previous.revisit_after if previous else None
            page.revisit_after = next_interval(interval, changed=bool(page.changed))
        self._store.pages.add(page)
        return page, document

    def _noindex_in(self, headers: HeaderLines) -> int:
        lines = headers.get("x-robots-tag", "").split("\n")
        return int("noindex" in robots_directives(lines, self._token))

    def _read_answer(
        self, page: PageRow, answer: Answer, links: list[LinkRow], previous: PageRow | None
    ) -> DocumentRow:
        headers = answer.headers
        page.shape = self._shape
        if answer.ok:
            page.etag = first_line(headers, "etag") or None
            page.last_modified = first_line(headers, "last-modified") or None
        if "headers" in self._options.extras:
            page.headers = stored_headers(headers)
        if answer.document is None:
            page.noindex = self._noindex_in(headers)
            return DocumentRow()

        page.noindex = int(bool(answer.document.facts.noindex))
        document = document_row(answer.document, self._options.extras)
        anchors, documents = to_json(answer.document.anchors), self._store.documents
        stored = previous.document if previous else None
        unchanged = (
            stored
            and documents.get(stored) == document
            and documents.anchors(stored) == anchors
            and documents.links.of(stored) == links
        )
        page.document = stored if unchanged else documents.add(document, anchors, links)
        return document


def _carried_over(page: PageRow, previous: PageRow, answer: Answer) -> PageRow:
    """The earlier content, reached in this run's way."""
    asked = NOT_DUE not in answer.flags
    return replace(
        previous,
        key=page.key,
        host=page.host,
        url=page.url,
        final_url=page.final_url,
        depth=page.depth,
        source=page.source,
        redirects=page.redirects,
        feed=page.feed,
        not_modified=1,
        elapsed_ms=page.elapsed_ms if asked else previous.elapsed_ms,
        fetched_at=page.fetched_at if asked else previous.fetched_at,
    )


def _signature(page: PageRow, document: DocumentRow) -> str:
    facts = (page.status, str(page.state), page.final_key, page.noindex, document.title)
    # Of a body that is not read, the ETag is all that we know.
    body = page.file or document.content_hash or page.etag
    content = (document.canonical, document.description, body, document.fields)
    return sha256(repr((facts, content)).encode()).hexdigest()[:16]
