"""The tables that `export` writes. Each is read from the store as it is written out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from sitemapper.items import EXTRAS, Record
from sitemapper.reports.formats.sitemap import MAX_URL_LENGTH, location
from sitemapper.reports.spreadsheet import flatten
from sitemapper.store.database import Row
from sitemapper.store.evidence import Evidence
from sitemapper.store.files import SavedFile
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.web.urls import host_of


class Table(NamedTuple):
    columns: list[str]
    rows: Iterable[Mapping[str, Any]]


def record_table(
    records: Iterable[Record], extras: Iterable[str], fields: list[str], *, flat: bool
) -> Table:
    keys = [key for key in Record.__annotations__ if key not in EXTRAS or key in extras]
    columns = list(flatten({key: {} for key in keys}, fields))
    return Table(columns, (flatten(record, fields) for record in records) if flat else records)


def table(what: str, store: RunStore, run: Run, *, flat: bool) -> Table:
    evidence = Evidence(store.db, store.run)
    if what == "pages":
        extras, fields = run.settings["SITEMAPPER_EXTRAS"], list(run.settings["SITEMAPPER_FIELDS"])
        return record_table(store.pages.records(extras), extras, fields, flat=flat)
    if what == "links":
        links = (
            {"source": source, "url": url, "text": text, "element": tag, "nofollow": bool(nofollow)}
            for source, url, text, tag, nofollow in _once_a_page(evidence.links())
        )
        return Table(["source", "url", "text", "element", "nofollow"], links)
    if what == "images":
        return _table(["source", "url", "alt"], _once_a_page(evidence.images()))
    if what == "skipped":
        return _table(["url", "reason", "source", "detail"], evidence.skipped())
    return _table(list(SavedFile._fields), store.files.all())


def _table(columns: list[str], rows: Iterable[Row]) -> Table:
    return Table(columns, (dict(zip(columns, row, strict=True)) for row in rows))


def _once_a_page(rows: Iterable[Row]) -> Iterator[Row]:
    """Links that differ only in their fragment are one."""
    for _, of_page in groupby(rows, itemgetter(0)):
        yield from dict.fromkeys(of_page)


def url_list(store: RunStore) -> Iterator[str]:
    return (f"{url}\n" for (url,) in Evidence(store.db, store.run).working_urls())


class SitemapPages:
    """The indexable pages of the first host that has any, since a sitemap is for one host."""

    def __init__(self, store: RunStore, run: Run) -> None:
        self._evidence = Evidence(store.db, store.run)
        hosts = Counter(host_of(url) for url, _ in self._evidence.indexable())
        candidates = (*map(host_of, run.starts), *store.hosts.adopted(), *hosts)
        self.host = next((host for host in candidates if host in hosts), None)
        self.origin = ""
        self.left_out = 0

    def __iter__(self) -> Iterator[tuple[str, str | None]]:
        for url, last_modified in self._evidence.indexable():
            url = location(url)
            if host_of(url) == self.host and len(url) <= MAX_URL_LENGTH:
                self.origin = self.origin or f"{url.partition('/')[0]}//{self.host}"
                yield url, last_modified
            else:
                self.left_out += 1
