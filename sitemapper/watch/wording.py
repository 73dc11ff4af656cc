"""A diff in words, for the forms that people read."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from sitemapper.store.diffs import DiffKind
from sitemapper.watch.diff import Diff, Entry
from sitemapper.web.text import count, cut

TITLES = {
    DiffKind.ADDED: "Added",
    DiffKind.CHANGED: "Changed",
    DiffKind.GONE: "Gone",
    DiffKind.FAILING: "Newly failing",
    DiffKind.UNLINKED: "Unlinked",
    DiffKind.NOT_OBSERVED: "Not observed",
}
TEXT_SENTENCES = {
    "content_hash": "the text differs",
    "content": "a link, an image or the spacing differs",
}

_LONGEST_VALUE = 200


def totals(counts: Mapping[str, int]) -> str:
    listed = [kind for kind in TITLES if counts.get(kind)]
    parts = [f"{counts[kind]:,} {TITLES[kind].lower()}" for kind in listed]
    return ", ".join(parts) or "no changes"


def headline(diff: Diff) -> str:
    return f"Run {diff.old_number} to run {diff.new.id}: {totals(diff.counts)}."


def notes(diff: Diff) -> Iterator[str]:
    yield from diff.notices
    yield from diff.warnings
    if diff.settings:
        pairs = (f"{name} {_pair(values)}" for name, values in diff.settings.items())
        yield f"The runs had different settings: {'; '.join(pairs)}."
    if diff.counts[DiffKind.TEMPLATE]:
        pages = count(diff.counts[DiffKind.TEMPLATE], "page")
        yield f"Only the template differs, outside the main content, on {pages}."
    if diff.counts[DiffKind.FIRST_SEEN]:
        pages = count(diff.counts[DiffKind.FIRST_SEEN], "page")
        yield f"Not counted as added: {pages} that run {diff.old_number} could not see."
    older = sum(row.read_in not in (None, diff.old_number) for row in diff.rows if not row.carried)
    if older:
        pages = count(older, "page")
        yield f"Compared with an older copy: {pages} that run {diff.old_number} did not read."
    if diff.lacks_words:
        yield "To see the words that changed, crawl each time with -s SITEMAPPER_EXTRAS=text"


def remark(entry: Entry) -> str:
    """What is said of an entry that has no changes."""
    return str(entry.get("detail") or entry.get("title") or entry.get("status") or "")


def change_lines(entry: Entry) -> Iterator[str]:
    """A line for each value that changed. The words come apart, since each format marks them."""
    has_words = any(passages(entry).values())
    for name, values in entry.get("changes", {}).items():
        if name not in TEXT_SENTENCES:
            yield f"{name}: {_pair(values)}"
        elif not has_words:
            yield TEXT_SENTENCES[name]


def passages(entry: Entry) -> dict[str, list[str]]:
    """The words and the links that were "removed" and "added"."""
    words = entry.get("words", {})
    links = entry.get("links", {})
    return {side: words.get(side, []) + links.get(side, []) for side in ("removed", "added")}


def shown(value: object) -> str:
    return cut(json.dumps(value, ensure_ascii=False), _LONGEST_VALUE)


def _pair(values: dict[str, Any]) -> str:
    return f"{shown(values['old'])} -> {shown(values['new'])}"
