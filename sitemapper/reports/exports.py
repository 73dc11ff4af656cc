"""The tables that `export` writes. Each is read from the store as it is written out."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sitemapper.items import EXTRAS, PageState, Record
from sitemapper.reports.changes.sequence import verdicts_on
from sitemapper.reports.table import Table
from sitemapper.store.database import Row
from sitemapper.store.evidence import Evidence
from sitemapper.store.files import SavedFile
from sitemapper.store.links import StoredLink
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.store.verdicts import Verdict
from sitemapper.web.facts import Facts
from sitemapper.web.links import IMAGE_ELEMENTS, PAGE_ELEMENTS


def record_table(records: Iterable[Record], extras: Iterable[str], fields: Sequence[str]) -> Table:
    columns = [key for key in Record.__annotations__ if key not in EXTRAS or key in extras]
    return Table(columns, records, fields)


def working_urls(store: RunStore) -> Iterator[str]:
    return (url for (url,) in Evidence(store.db, store.run).working_urls())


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
    return _table(["url", "reason", "source", "detail"], Evidence(store.db, store.run).skipped())


def _files(store: RunStore, run: Run) -> Table:
    return _table(SavedFile._fields, store.files.all())


def _changes(store: RunStore, run: Run) -> Table:
    return Table(["op", "url", "record"], _operations(store, run))


def _operations(store: RunStore, run: Run) -> Iterator[dict[str, Any]]:
    """A page that could not be read stays in an index as it was."""
    fresh = set()
    for verdict in verdicts_on(store.db, run):
        redirect = json.loads(verdict.entry).get("changes", {}).get("redirect", {})
        if verdict.verdict == Verdict.GONE or (redirect.get("new") and not redirect["old"]):
            yield {"op": "delete", "url": verdict.url}
        elif verdict.verdict in (Verdict.ADDED, Verdict.CHANGED, Verdict.FIRST_SEEN):
            fresh.add(verdict.key)
    for page, document, _ in store.pages.whole():
        was_read = page.state == PageState.FETCHED and 200 <= (page.status or 0) < 300
        # Each run takes another sample of a site's views, and those are no news.
        is_a_view = page.noindex and document.canonical_key not in (None, page.final_key)
        is_fresh = page.final_key in fresh or (page.changed and (run.id == 1 or not is_a_view))
        if was_read and is_fresh and not Facts.unpack(document.facts).refresh:
            record = store.pages.record(page, document, run.settings["SITEMAPPER_EXTRAS"])
            yield {"op": "upsert", "url": page.final_url, "record": record}


def _table(columns: Sequence[str], rows: Iterable[Row]) -> Table:
    return Table(columns, (dict(zip(columns, row, strict=True)) for row in rows))


TABLES: dict[str, Callable[[RunStore, Run], Table]] = {
    "pages": _pages,
    "links": _links,
    "skipped": _skipped,
    "images": _images,
    "files": _files,
    "changes": _changes,
}
