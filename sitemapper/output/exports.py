"""The tables that `export` writes. Each is read from the store as it is written out."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from sitemapper.items import EXTRAS, Record
from sitemapper.output.spreadsheet import Table
from sitemapper.readers.links import IMAGE_ELEMENTS, PAGE_ELEMENTS
from sitemapper.store.database import Row
from sitemapper.store.files import SavedFile
from sitemapper.store.links import StoredLink
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.watch.operations import operations


def record_table(records: Iterable[Record], extras: Iterable[str], fields: Sequence[str]) -> Table:
    columns = [key for key in Record.__annotations__ if key not in EXTRAS or key in extras]
    return Table(columns, records, fields)


def _pages(store: RunStore, run: Run) -> Table:
    extras = run.settings["SITEMAPPER_EXTRAS"]
    fields = list(run.settings["SITEMAPPER_FIELDS"])
    return record_table(store.pages.records(extras), extras, fields)


def _links(store: RunStore, run: Run) -> Table:
    rows = _links_by_page(
        store, PAGE_ELEMENTS, lambda link: (link.url, link.text, link.element, bool(link.nofollow))
    )
    return _table(["source", "url", "text", "element", "nofollow"], rows)


def _images(store: RunStore, run: Run) -> Table:
    rows = _links_by_page(store, IMAGE_ELEMENTS, lambda link: (link.url, link.text))
    return _table(["source", "url", "alt"], rows)


def _links_by_page(
    store: RunStore, elements: Sequence[str], cells: Callable[[StoredLink], Row]
) -> Iterator[Row]:
    """Links that differ only in their fragment are one."""
    for holder, links in store.links.all():
        wanted = (link for link in map(StoredLink._make, links) if link.element in elements)
        for distinct in dict.fromkeys(map(cells, wanted)):
            yield holder.url, *distinct


def _skipped(store: RunStore, run: Run) -> Table:
    return _table(["url", "reason", "source", "detail"], store.evidence.skipped())


def _redirects(store: RunStore, run: Run) -> Table:
    from sitemapper.audit.crawled import CrawledSite
    from sitemapper.audit.moves import COLUMNS, redirect_rows

    return _table(COLUMNS, redirect_rows(CrawledSite(store, run)))


def _files(store: RunStore, run: Run) -> Table:
    return _table(SavedFile._fields, store.files.all())


def _changes(store: RunStore, run: Run) -> Table:
    from sitemapper.audit.crawled import CrawledSite

    missing = CrawledSite(store, run).missing.pages
    return Table(["op", "url", "record"], operations(store, run, missing))


def _table(columns: Sequence[str], rows: Iterable[Row]) -> Table:
    return Table(columns, (dict(zip(columns, row, strict=True)) for row in rows))


TABLES: dict[str, Callable[[RunStore, Run], Table]] = {
    "pages": _pages,
    "links": _links,
    "skipped": _skipped,
    "redirects": _redirects,
    "images": _images,
    "files": _files,
    "changes": _changes,
}
