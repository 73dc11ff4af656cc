"""A diff in words, for the forms that people read."""

import json
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from sitemapper.store.diffs import DiffKind
from sitemapper.watch.diff import MANY_PAGES, Diff, Entry
from sitemapper.web.text import count, cut

TITLES = {
    DiffKind.ADDED: "Added",
    DiffKind.CHANGED: "Changed",
    DiffKind.MOVED: "Moved",
    DiffKind.GONE: "Gone",
    DiffKind.FAILING: "Newly failing",
    DiffKind.UNLINKED: "Unlinked",
    DiffKind.NOT_OBSERVED: "Not observed",
}
FOLDED_TITLES = {
    DiffKind.ECHO: "Echoes of other pages",
    DiffKind.ADDED_ECHO: "Further pages of lists",
    DiffKind.ORDER: "In another order",
}
TEXT_SENTENCES = {
    "content_hash": "the text differs",
    "content": "a link, an image or the spacing differs",
}

_NOTHING = "no changes"
_LONGEST_VALUE = 200
_MOST_NAMED = 3


def totals(counts: Mapping[str, int]) -> str:
    listed = [kind for kind in TITLES if counts.get(kind)]
    parts = [f"{counts[kind]:,} {TITLES[kind].lower()}" for kind in listed]
    return ", ".join(parts) or _NOTHING


def sections(diff: Diff) -> dict[DiffKind, str]:
    """The lists that people get, with their titles. The echoes are only counted, unless asked."""
    return TITLES | FOLDED_TITLES if diff.whole else TITLES


def headline(diff: Diff) -> str:
    found = totals(diff.counts)
    if found == _NOTHING and any(diff.counts[kind] for kind in (*FOLDED_TITLES, DiffKind.TEMPLATE)):
        found = "no page has a change of its own"
    if diff.old_site:
        return f"Run {diff.new.id} against run {diff.old_number} of {diff.old_site}: {found}."
    return f"Run {diff.old_number} to run {diff.new.id}: {found}."


def notes(diff: Diff) -> Iterator[str]:
    yield from diff.notices
    yield from diff.warnings
    yield from diff.remarks
    if diff.settings:
        pairs = (f"{name} {_pair(values)}" for name, values in diff.settings.items())
        yield f"The runs had different settings: {'; '.join(pairs)}."
    yield from _folded(diff.counts)
    yield from _template(diff)
    for css, number in diff.elements.most_common(_MOST_NAMED):
        if number >= MANY_PAGES:
            yield (
                f"On {number:,} pages, all that differs is the element {css}. If it is no content, "
                f"as a counter is not, crawl with -s SITEMAPPER_CONTENT_IGNORE={shlex.quote(css)}"
            )
    if diff.counts[DiffKind.FIRST_SEEN]:
        pages = count(diff.counts[DiffKind.FIRST_SEEN], "page")
        yield f"Not counted as added: {pages} that run {diff.old_number} could not see."
    older = sum(row.read_in not in (None, diff.old_number) for row in diff.rows if not row.carried)
    if older:
        pages = count(older, "page")
        yield f"Compared with an older copy: {pages} that run {diff.old_number} did not read."
    if diff.lacks_words:
        yield "To see the words that changed, crawl each time with -s SITEMAPPER_EXTRAS=text"


def _folded(counts: Mapping[str, int]) -> Iterator[str]:
    echoes = counts[DiffKind.ECHO] + counts[DiffKind.ADDED_ECHO]
    parts = [f"{count(echoes, 'page')} only showing other pages' news"] if echoes else []
    if counts[DiffKind.ORDER]:
        parts.append(f"{count(counts[DiffKind.ORDER], 'page')} with a list in another order")
    if parts:
        yield f"Besides: {', and '.join(parts)}."


def _template(diff: Diff) -> Iterator[str]:
    """Says once what has changed in the template, however many pages show it."""
    if diff.counts[DiffKind.TEMPLATE]:
        yield f"Only the template differs on {count(diff.counts[DiffKind.TEMPLATE], 'page')}."
    said: set[str] = set()
    lines = []
    for places, (row, *_) in sorted(diff.templates.items(), key=lambda each: len(each[0])):
        if not said.issuperset(places):
            where = ", ".join(place for place in places if place and place not in said)
            said.update(places)
            lines.append((where, row))
    for where, row in lines[: None if diff.whole else _MOST_NAMED]:
        found = passages(diff.template_entry(row))
        what = [f"{side} {shown(' … '.join(each))}" for side, each in found.items() if each]
        yield (
            f"The template changed{where and f' in {where}'}, as on {row.url}"
            + (f": {'; '.join(what)}." if what else ".")
        )
    if len(lines) > _MOST_NAMED and not diff.whole:
        yield f"It changed in {count(len(lines) - _MOST_NAMED, 'more place')}."


def remark(entry: Entry) -> str:
    """What is said of an entry beside its changes."""
    if "to" in entry:
        return f"{entry['status']} to {entry['to']}"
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
