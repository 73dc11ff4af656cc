"""Turning stored rows into the record that users get."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from sitemapper.items import Record
from sitemapper.readers.document import Document
from sitemapper.readers.links import IMAGE_ELEMENTS, PAGE_ELEMENTS
from sitemapper.store.database import to_json
from sitemapper.store.documents import DocumentRow, LinkRow
from sitemapper.store.rows import PageRow
from sitemapper.web.timing import iso


def document_row(document: Document) -> DocumentRow:
    """What is stored of a page's content."""
    canonical = document.canonical
    return DocumentRow(
        title=document.title,
        canonical=canonical.canonical if canonical else None,
        canonical_key=canonical.key if canonical else None,
        content_hash=document.content_hash,
        links_found=document.links_found,
        raw_links=document.raw_links,
        not_http=document.not_http,
        needs_rendering=int(document.needs_rendering),
        fields=to_json(document.fields),
        description=document.description,
        h1=to_json(document.h1),
        h2=to_json(document.h2),
        h3=to_json(document.h3),
        extras=to_json(document.extras),
        facts=document.facts.pack(),
        blocks=document.blocks,
    )


def build_record(
    page: PageRow, document: DocumentRow, extras: Sequence[str], links: Iterable[LinkRow]
) -> Record:
    """The record of a stored page. `links` is read only for the extras that need it."""
    record = Record(
        url=page.url,
        final_url=page.final_url,
        depth=page.depth,
        status=page.status,
        title=document.title,
        links_found=document.links_found,
        state=str(page.state),
        error=page.error,
        source=page.source,
        redirects=_load(page.redirects),
        content_type=page.content_type,
        bytes=page.bytes,
        elapsed_ms=page.elapsed_ms,
        fetched_at=iso(page.fetched_at),
        description=document.description,
        canonical=document.canonical or page.canonical,
        noindex=bool(page.noindex),
        h1=_load(document.h1),
        h2=_load(document.h2),
        h3=_load(document.h3),
        content_hash=document.content_hash or None,
        not_modified=bool(page.not_modified),
        changed=bool(page.changed),
        fields=_load(document.fields),
    )
    if "links" in extras:
        distinct = dict.fromkeys(
            (link[1], *link[3:6]) for link in links if link[4] in PAGE_ELEMENTS
        )
        record["links"] = [
            {"url": url, "text": text, "element": element, "nofollow": bool(nofollow)}
            for url, text, element, nofollow in distinct
        ]
    if "images" in extras:
        images = dict.fromkeys((link[1], link[3]) for link in links if link[4] in IMAGE_ELEMENTS)
        record["images"] = [{"url": url, "alt": alt} for url, alt in images]
    if "headers" in extras:
        record["headers"] = _load(page.headers or "{}")
    kept = _load(document.extras)
    for name in ("text", "html", "markdown"):
        if name in extras:
            record[name] = kept.get(name, "")
    if "metadata" in extras:
        nothing: dict[str, Any] = {"lang": None, "open_graph": {}, "json_ld": [], "hreflang": {}}
        record["metadata"] = kept.get("metadata", nothing)
        record["metadata"].setdefault("usage", {})
    if "product" in extras:
        record["product"] = kept.get("product")
    return record


def extra(document: DocumentRow, name: str) -> Any:
    """What a reader has kept under this name, or None."""
    return _load(document.extras).get(name)


def _load(text: str) -> Any:
    """Most lists and dicts of a record are empty, and need no call of the JSON parser."""
    if text == "[]":
        return []
    return {} if text == "{}" else json.loads(text)
