"""Storing what a row's last answer holds, or carrying it over from an earlier run."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from sitemapper.config.options import Options
from sitemapper.engine.changed import ChangeDetector
from sitemapper.engine.decide import Change
from sitemapper.engine.tasks import NOT_DUE, Answer, Task
from sitemapper.items import PageState
from sitemapper.readers.facts import Facts
from sitemapper.readers.links import Link
from sitemapper.store.database import to_json
from sitemapper.store.documents import DocumentRow, LinkRow
from sitemapper.store.records import document_row
from sitemapper.store.rows import NO_RULE, PageRow
from sitemapper.store.sites import RunStore
from sitemapper.web.headers import (
    HeaderLines,
    canonical_in,
    first_line,
    is_noindex,
    is_search_noindex,
    without_secrets,
)
from sitemapper.web.timing import next_interval
from sitemapper.web.urls import Resolver, Url, host_of
from sitemapper.web.visible import text_hash


def link_rows(
    links: list[Link],
    rules: Mapping[int, int],
    others: Iterable[Url] = (),
    actions: Mapping[int, str] | None = None,
) -> list[LinkRow]:
    """A page's links as stored. `rules` has the number of the rule that follows each, by its key.

    `others` are the URLs that a rule follows although the parse has no link to them. `actions` has
    the evidence against each URL that the page links to only in order to act.
    """
    rows: list[LinkRow] = []
    for url, fragment, text, element, nofollow, in_content, times in links:
        canonical, request, _, key = url
        if request == canonical:
            request = ""
        rule = rules.get(key, NO_RULE)
        # sqlite3 binds a bool far more slowly than an int.
        inside = 1 if in_content else 0
        acts = actions.get(key, "") if actions else ""
        rows.append(
            (key, canonical, fragment, text, element, nofollow, request, rule, inside, times, acts)
        )
    for url in others:
        acts = actions.get(url.key, "") if actions else ""
        rule = rules[url.key]
        rows.append((url.key, url.canonical, "", "", "a", 0, url.request, rule, 1, 1, acts))
    return rows


def stored_headers(headers: HeaderLines) -> str:
    kept = without_secrets(headers).items()
    return to_json({name: value.replace("\n", ", ") for name, value in kept})


class PageWriter:
    """Makes and stores the rows of a run's pages. `shape` is None if none may be carried over."""

    def __init__(
        self, options: Options, store: RunStore, resolver: Resolver, writer: str, shape: str | None
    ) -> None:
        self._options = options
        self._store = store
        self._resolver = resolver
        self._writer_name = writer
        self._shape = shape
        self._changes = ChangeDetector(store)

    def last_copy(self, url: Url) -> PageRow | None:
        if self._store.run == 1:
            return None
        return self._store.pages.last_copy(url.key)

    def may_carry_over(self, page: PageRow) -> bool:
        return self._shape is not None and (page.shape or "").startswith(self._shape)

    def write(
        self, change: Change, task: Task, answer: Answer, now: float
    ) -> tuple[PageRow, DocumentRow] | None:
        """Stores the file, document and page of a row that ends. `change.end` gets the document."""
        row, end = change.row, change.end
        if answer.file:
            self._store.files.add(task.url.key, answer.file)
            self._store.files.add(row.key, answer.file._replace(url=row.url))
        if change.page is None:
            if end and answer.document:  # It is a probe or a stylesheet.
                document = document_row(answer.document)
                anchors = to_json(answer.document.anchors)
                end.document = self._store.documents.add(document, anchors, answer.links)
            return None
        if end is None:  # Its last hop is not followed, so no answer came from where it ends.
            hop = change.chain[-1]
            task = Task(row, Url.of(hop.target, hop.location))
            answer = Answer(hop.status, elapsed=answer.elapsed, headers=answer.headers)
        page = self._new_page(change, change.page, task.url, answer)
        page, document = self._write_page(page, task, answer, now)
        if end:
            end.document = page.document
        return page, document

    def _new_page(self, change: Change, state: PageState, final: Url, answer: Answer) -> PageRow:
        row, hops = change.row, change.chain
        return PageRow(
            run=self._store.run,
            key=row.key,
            final_key=final.key,
            host=host_of(row.url),
            url=row.url,
            final_url=final.canonical,
            depth=row.depth,
            status=answer.status or (hops[-1].status if hops else None),
            state=state,
            error=str(change.error) if change.error else None,
            source=row.source,
            redirects=to_json([{"url": hop.url, "status": hop.status} for hop in hops]),
            content_type=answer.media_type or None,
            bytes=len(answer.body),
            elapsed_ms=round(answer.elapsed * 1000),
            writer=self._writer_name,
            file=answer.file.path if answer.file else None,
            archive=answer.copy,
        )

    def _write_page(
        self, page: PageRow, task: Task, answer: Answer, now: float
    ) -> tuple[PageRow, DocumentRow]:
        previous = task.previous or self.last_copy(task.url)
        page.fetched_at = now
        if task.carries_over(answer) and previous:
            page = _carried_over(page, previous, answer)
            document = self._store.documents.get(page.document)
            if "x-robots-tag" in answer.headers or "link" in answer.headers:
                document = self._take_new_headers(page, document, answer.headers)
        else:
            document = self._read_answer(page, answer, previous)
        if is_search_noindex(answer.headers, self._options.robots_token):
            page.shape = None  # A 304 could not tell us that the header is gone.
        page.changed = int(self._changes.has_changed(page, document, previous))
        if NOT_DUE not in answer.flags:
            page.revisit_after = self._revisit_after(page, document, previous)
        self._store.pages.add(page)
        return page, document

    def _revisit_after(
        self, page: PageRow, document: DocumentRow, previous: PageRow | None
    ) -> float:
        """A page that gives less than it did may have a bad moment, so the next run asks again."""
        if previous is None:
            return next_interval(None, changed=True)
        is_worse = page.status != previous.status and (page.status or 400) >= 400
        is_worse |= page.noindex > previous.noindex or page.bytes < 0.8 * previous.bytes
        if not is_worse and page.document != previous.document:
            before = self._store.documents.get(previous.document)
            is_worse = document.links_found < before.links_found
            is_worse |= document.needs_rendering > before.needs_rendering
        if is_worse:
            return 0
        return next_interval(previous.revisit_after or None, changed=bool(page.changed))

    def _read_answer(self, page: PageRow, answer: Answer, previous: PageRow | None) -> DocumentRow:
        headers, links = answer.headers, answer.links
        page.shape = self._shape
        # What scripts make of a page can change while its HTML stays the same.
        is_shell = answer.document is not None and answer.document.needs_rendering
        if answer.ok and answer.unrendered is None and not is_shell:
            page.etag = first_line(headers, "etag") or None
            page.last_modified = first_line(headers, "last-modified") or None
        if "headers" in self._options.extras:
            page.headers = stored_headers(headers)
        if answer.document is None:
            self._read_headers(page, headers)
            if answer.ok:
                page.length = _length_in(headers)
                page.digest = text_hash(answer.body) if answer.body else None
            return DocumentRow()

        page.noindex = int(bool(answer.document.facts.noindex))
        document = document_row(answer.document)
        anchors = to_json(answer.document.anchors)
        documents = self._store.documents
        stored = previous.document if previous else None
        is_unchanged = (
            stored
            and documents.get(stored) == document
            and documents.anchors(stored) == anchors
            and documents.links.of(stored) == links
        )
        page.document = stored if is_unchanged else documents.add(document, anchors, links)
        return document

    def _read_headers(self, page: PageRow, headers: HeaderLines) -> None:
        """Reads what the headers declare of a body that is not parsed."""
        page.noindex = int(is_noindex(headers, self._options.robots_token))
        canonical = self._canonical_in(headers, page)
        if canonical and (page.status or 0) < 300:
            page.canonical = canonical.canonical

    def _take_new_headers(
        self, page: PageRow, stored: DocumentRow, headers: HeaderLines
    ) -> DocumentRow:
        """The headers of a 304 replace the stored ones (RFC 9111, section 3.2)."""
        if page.document is None:
            self._read_headers(page, headers)
            return stored
        token = self._options.robots_token
        facts = Facts.unpack(stored.facts)
        document = stored
        if is_search_noindex(headers, token):
            facts.noindex = facts.noindex or is_noindex(headers, token)
            facts.search_noindex = True
            page.noindex = int(facts.noindex)
        canonical = self._canonical_in(headers, page)
        if canonical and not facts.canonical_in_markup:
            document = stored._replace(canonical=canonical.canonical, canonical_key=canonical.key)
        document = document._replace(facts=facts.pack())
        if document != stored:
            documents = self._store.documents
            links = documents.links.of(page.document)
            page.document = documents.add(document, documents.anchors(page.document), links)
        return document

    def _canonical_in(self, headers: HeaderLines, page: PageRow) -> Url | None:
        href = canonical_in(headers.get("link", ""))
        return self._resolver.url(href, page.final_url) if href else None


def _length_in(headers: HeaderLines) -> int | None:
    """The length of a compressed body is not the file's, so it is not kept."""
    length = first_line(headers, "content-length").strip()
    if "content-encoding" in headers or not (length.isdecimal() and len(length) < 18):
        return None
    return int(length)


def _carried_over(page: PageRow, previous: PageRow, answer: Answer) -> PageRow:
    """The earlier content, reached in this run's way."""
    carried = replace(
        previous,
        run=page.run,
        key=page.key,
        host=page.host,
        url=page.url,
        final_url=page.final_url,
        depth=page.depth,
        source=page.source,
        redirects=page.redirects,
        writer=page.writer,
        not_modified=1,
    )
    if NOT_DUE not in answer.flags:
        carried.elapsed_ms = page.elapsed_ms
        carried.fetched_at = page.fetched_at
    return carried
