"""What an index downstream must do to be in step with a run: `export changes`."""

import json
from collections.abc import Container, Iterator
from typing import Any

from sitemapper.items import PageState
from sitemapper.readers.facts import Facts
from sitemapper.store.contents import Content
from sitemapper.store.diffs import NEW_OR_CHANGED, DiffKind, DiffRow
from sitemapper.store.documents import DocumentRow
from sitemapper.store.records import extra
from sitemapper.store.rows import PageRow, Run
from sitemapper.store.runs import differing_settings
from sitemapper.store.sites import RunStore
from sitemapper.watch.comparison import diff_rows, earlier_run
from sitemapper.watch.trust import Trust
from sitemapper.web.urls import host_of

_FRESH = (*NEW_OR_CHANGED, DiffKind.FIRST_SEEN)
_UNREAD = (DiffKind.FAILING, DiffKind.NOT_OBSERVED)
_SHAPES_A_RECORD = (
    "SITEMAPPER_EXTRAS",
    "SITEMAPPER_FIELDS",
    "SITEMAPPER_CONTENT",
    "SITEMAPPER_CONTENT_IGNORE",
)


def operations(store: RunStore, run: Run, missing: Container[int]) -> Iterator[dict[str, Any]]:
    """A page that could not be read stays in an index as it was. `missing` has the soft 404s."""
    trust = Trust(store, run)
    fresh = set()
    left_out = set()
    for row in diff_rows(store.db, run):
        if not trust.believes(host_of(row.url)) or row.kind in _UNREAD:
            left_out.add(row.key)
        elif _has_left(row):
            left_out.add(row.key)
            yield {"op": "delete", "url": row.url}
        elif row.kind in _FRESH or (
            row.kind == DiffKind.TEMPLATE and _has_other_markdown(store, row)
        ):
            fresh.add(row.key)

    earlier = earlier_run(store.runs.all(), run.id)
    is_all_fresh = earlier is not None and _has_other_records(earlier, run)
    extras = run.settings["SITEMAPPER_EXTRAS"]
    for page, document, _ in store.pages.whole():
        if page.final_key in left_out or not trust.believes(page.host):
            continue
        if not _is_worth_indexing(page, document):
            continue
        is_fresh = is_all_fresh or page.final_key in fresh or _is_news(page, document, run)
        is_fresh = is_fresh or _was_a_shell(store, page, document)
        if not is_fresh and not (
            "metadata" in extras and _has_other_metadata(store, page, document)
        ):
            continue
        if page.final_key in missing:
            yield {"op": "delete", "url": page.final_url}
        else:
            record = store.pages.record(page, document, extras)
            yield {"op": "upsert", "url": page.final_url, "record": record}


def _has_left(row: DiffRow) -> bool:
    entry = json.loads(row.entry)
    redirect = entry.get("changes", {}).get("redirect", {})
    return row.kind in (DiffKind.GONE, DiffKind.MOVED) or bool(
        redirect.get("new") and not redirect["old"]
    )


def _has_other_markdown(store: RunStore, row: DiffRow) -> bool:
    """A text that all pages share may lie within their main content."""
    copies = (
        store.contents.of(run or 0, [row.key]).get(row.key) for run in (row.read_in, store.run)
    )
    documents = [store.documents.get(copy.document) for copy in copies if copy]
    return len({extra(document, "markdown") for document in documents}) > 1


def _has_other_records(earlier: Run, run: Run) -> bool:
    return any(
        name in _SHAPES_A_RECORD for name in differing_settings(earlier.settings, run.settings)
    )


def _is_worth_indexing(page: PageRow, document: DocumentRow) -> bool:
    was_read = page.state == PageState.FETCHED and 200 <= (page.status or 0) < 300
    return was_read and not Facts.unpack(document.facts).refresh


def _is_news(page: PageRow, document: DocumentRow, run: Run) -> bool:
    """Each run takes another sample of a site's views, and those are no news."""
    is_a_view = page.noindex and document.canonical_key not in (None, page.final_key)
    return bool(page.changed) and (run.id == 1 or not is_a_view)


def _was_a_shell(store: RunStore, page: PageRow, document: DocumentRow) -> bool:
    """The first run with a browser shows no change, and yet the index has only the shell."""
    if not Facts.unpack(document.facts).rendered:
        return False
    previous = store.contents.last_before(store.run, page.final_key)
    return bool(previous and previous.needs_rendering)


def _has_other_metadata(store: RunStore, page: PageRow, document: DocumentRow) -> bool:
    """A new image for sharing is no change of the page, and yet the index must have it."""
    previous = store.pages.last_copy(page.final_key)
    if previous is None or previous.document == page.document:
        return False
    differs = extra(store.documents.get(previous.document), "metadata") != extra(
        document, "metadata"
    )
    return differs and not Content.of(page, document).is_empty
