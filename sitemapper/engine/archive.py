"""A site's WARC files (SITEMAPPER_ARCHIVE), and records from them. A copy is named FILE:OFFSET."""

import os
from collections.abc import Collection, Iterator
from contextlib import suppress
from http.client import responses
from io import BytesIO
from pathlib import Path
from string import punctuation
from typing import Any, NamedTuple
from urllib.parse import quote
from uuid import uuid4

from warcio.archiveiterator import ArchiveIterator
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from sitemapper import __version__
from sitemapper.config.options import Options
from sitemapper.engine.pages import link_rows, stored_headers
from sitemapper.engine.tasks import UNREAD, Answer
from sitemapper.errors import SitemapperError
from sitemapper.items import Record
from sitemapper.store.records import build_record, document_row
from sitemapper.store.rows import PageRow
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import FetchError
from sitemapper.web.headers import HeaderLines, for_replay, header_lines
from sitemapper.web.urls import Resolver

FILE_SIZE = 2**30

_NOT_MODIFIED = "http://netpreserve.org/warc/1.0/revisit/server-not-modified"


class Copy(NamedTuple):
    """One archived response."""

    url: str
    headers: HeaderLines
    body: bytes
    """As a browser left it, if one loaded the page."""
    warc_headers: Any
    length: int
    """That of the server's own body."""

    @property
    def is_rendered(self) -> bool:
        return bool(self.warc_headers.get_header("WARC-Concurrent-To"))


def read_copy(folder: Path, copy: str | None) -> Copy | None:
    """None if it is not on this machine, or damaged."""
    name, _, offset = (copy or "").partition(":")
    with suppress(Exception), (folder / "archive" / name).open("rb") as file:
        file.seek(int(offset))
        records = ArchiveIterator(file)
        record = next(records)
        pairs = ((name.encode(), value.encode()) for name, value in record.http_headers.headers)
        headers, body = header_lines(pairs), record.raw_stream.read()
        length = int(headers["content-length"])
        if len(body) != length:
            return None
        if record.rec_headers.get_header("WARC-Concurrent-To"):
            body = next(records).raw_stream.read()
            headers["content-type"] = "text/html; charset=utf-8"
        warc_headers = record.rec_headers
        return Copy(warc_headers["WARC-Target-URI"], headers, body, warc_headers, length)
    return None


def repair_archives(folder: Path, store: RunStore, still_writing: Collection[str]) -> None:
    """Cuts off what a killed writer left after its last stored page."""
    for name, writer, size in store.files.archives():
        path = folder / "archive" / name
        if writer not in still_writing and path.exists():
            if size == 0:
                path.unlink()
            elif path.stat().st_size > size:
                os.truncate(path, size)


class Archive:
    """Records are written before the transaction that stores them, and count only after it."""

    def __init__(self, folder: Path, store: RunStore, writer: str) -> None:
        self._folder = folder
        self._store = store
        self._writer_name = writer
        self._name = ""
        self._size = self._written = 0

    def has(self, copy: str | None) -> bool:
        return read_copy(self._folder, copy) is not None

    def begin(self) -> None:
        """Begins a batch, in place of one that was not committed."""
        if self._size > FILE_SIZE:
            self._name, self._size = "", 0
        self._written = self._size

    def write(self, url: str, answer: Answer, earlier: str | None) -> str | None:
        """Returns the copy of the body: the new one or, after a 304, the `earlier` one."""
        buffer = BytesIO()
        writer = WARCWriter(buffer, gzip=True)
        if not self._name:
            self._name = f"run{self._store.run}-{uuid4().hex[:8]}.warc.gz"
            self._store.files.set_archive_size(self._name, self._writer_name, 0)
        if self._written == 0:
            info = {"software": f"sitemapper/{__version__}", "format": "WARC File Format 1.0"}
            writer.write_record(writer.create_warcinfo_record(self._name, info))
        copy: str | None = f"{self._name}:{self._written + buffer.tell()}"
        if original := read_copy(self._folder, earlier):
            writer.write_record(_revisit(writer, url, answer, original))
            copy = earlier
        else:
            for record in _response(writer, url, answer):
                writer.write_record(record)
        self._append(buffer.getvalue())
        return copy

    def _append(self, data: bytes) -> None:
        path = self._folder / "archive" / self._name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("ab") as file:
                file.truncate(self._written)
                file.write(data)
        except OSError as error:
            raise SitemapperError(f"Cannot write the archive {path}: {error.strerror}.") from None
        self._written += len(data)

    def store_size(self) -> None:
        if self._written != self._size:
            self._store.files.set_archive_size(self._name, self._writer_name, self._written)

    def commit(self) -> None:
        self._size = self._written


class Reparser:
    """Makes a run's records again under today's settings. `missing` counts pages with no copy."""

    def __init__(self, options: Options, folder: Path) -> None:
        self._options = options
        self._folder = folder
        # A record shows no keys, so any identity will do.
        resolver = Resolver(options.canonicalizer(), hash)
        resolver.mask = options.without_tokens
        resolver.has_routes = options.may_render
        self._parser = options.parser(resolver)
        self.missing = 0

    def records(self, store: RunStore) -> Iterator[Record]:
        for page, document, _ in store.pages.whole():
            record = self._again(page)
            if record is None and page.document is not None:
                self.missing += 1
            if record is None:
                yield store.pages.record(page, document, self._options.extras)
            else:
                yield store.pages.with_signals(record)

    def _again(self, page: PageRow) -> Record | None:
        copy = read_copy(self._folder, page.archive)
        if copy is None:
            return None
        page.headers = page.headers or stored_headers(copy.headers)
        if page.document is None:
            return None
        try:
            document = self._parser.parse(
                copy.body, copy.url, copy.headers, rendered=copy.is_rendered
            )
        except FetchError:
            return None
        page.noindex = int(bool(document.facts.noindex))
        extras = self._options.extras
        links = link_rows(document.links, {})
        return build_record(page, document_row(document), extras, links)


def _http_headers(status: int, headers: HeaderLines, length: int) -> StatusAndHeaders:
    lines = [
        (name, quote(line, punctuation + " \t"))  # warcio fails on some non-ASCII values.
        for name, value in for_replay(headers).items()
        for line in value.split("\n")
    ]
    lines.append(("content-length", str(length)))
    status_line = f"{status} {responses.get(status, 'Unknown')}"
    return StatusAndHeaders(status_line, lines, protocol="HTTP/1.1")


def _response(writer: WARCWriter, url: str, answer: Answer) -> list[Any]:
    body = answer.body if answer.unrendered is None else answer.unrendered
    response = writer.create_warc_record(
        url,
        "response",
        payload=BytesIO(body),
        length=len(body),
        http_headers=_http_headers(answer.status or 0, answer.headers, len(body)),
        warc_headers_dict={"WARC-Truncated": "unspecified"} if UNREAD in answer.flags else {},
    )
    if answer.unrendered is None:
        return [response]
    rendered = writer.create_warc_record(
        url,
        "conversion",
        payload=BytesIO(answer.body),
        length=len(answer.body),
        warc_content_type="text/html; charset=utf-8",
        warc_headers_dict={"WARC-Refers-To": response.rec_headers["WARC-Record-ID"]},
    )
    response.rec_headers.add_header("WARC-Concurrent-To", rendered.rec_headers["WARC-Record-ID"])
    return [response, rendered]


def _revisit(writer: WARCWriter, url: str, answer: Answer, original: Copy) -> Any:
    earlier = original.warc_headers
    record = writer.create_revisit_record(
        url,
        earlier["WARC-Payload-Digest"],
        original.url,
        earlier["WARC-Date"],
        # A replay shows these headers with the earlier body, so they are those of a 200.
        http_headers=_http_headers(200, {**original.headers, **answer.headers}, original.length),
    )
    record.rec_headers.replace_header("WARC-Profile", _NOT_MODIFIED)
    record.rec_headers.add_header("WARC-Refers-To", earlier["WARC-Record-ID"])
    return record
