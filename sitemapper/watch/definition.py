"""The one definition of "changed", which a record, the summary and the diff all use.

Two copies of a page are compared only on the facts that both have.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from hashlib import sha256
from itertools import groupby
from typing import Any, Literal, NamedTuple, Self

from sitemapper.readers.blocks import ENTRIES, Block, Shape, Zone, groups_of, unpack, with_merged
from sitemapper.readers.facts import Facts, has_same_text
from sitemapper.store.contents import Content
from sitemapper.store.rows import Run
from sitemapper.store.runs import differing_settings
from sitemapper.web.urls import host_of

Changes = dict[str, dict[str, Any]]
"""By the name of what changed, its "old" and its "new" value."""
Locate = Callable[[str], str]
"""Gives one name to the URLs that stand for one page, as before and after a move."""
Order = Literal["", "entries", "text"]
_Pairs = dict[str, tuple[Any, Any]]

TEXT_CHANGES = ("content_hash", "content")
"""The text of the page differs; or only its links, images or white space do."""
NAMES = (
    *TEXT_CHANGES,
    *("status", "redirect", "title", "description", "canonical", "noindex", "googlebot_noindex"),
    *("product.price", "product.availability", "structured_data"),
    *("file", "etag", "last_modified", "length"),
)
"""Those of all changes but the user's own, which are named fields.NAME."""

_SHAPES_THE_TEXT = {
    "SITEMAPPER_CONTENT",
    "SITEMAPPER_CONTENT_IGNORE",
    "SITEMAPPER_RENDER",
    "SITEMAPPER_RENDER_WAIT",
    "SITEMAPPER_RENDER_CLICK",
    "SITEMAPPER_RENDER_POST",
}
# A server may weaken an ETag, or add the coding to it, for the same file.
_ETAG_NOISE = re.compile(r'^W/|-(?:gzip|br|zstd)(?="$)')


class Comparable(NamedTuple):
    """What two runs read by the same rules, so that it can be compared."""

    fields: tuple[str, ...]
    has_same_text_rules: bool

    @classmethod
    def between(cls, old: Run, new: Run) -> Self:
        before: Mapping[str, Any] = old.settings["SITEMAPPER_FIELDS"]
        now: Mapping[str, Any] = new.settings["SITEMAPPER_FIELDS"]
        differing = differing_settings(old.settings, new.settings)
        return cls(
            fields=tuple(name for name in now if before.get(name) == now[name]),
            has_same_text_rules=_SHAPES_THE_TEXT.isdisjoint(differing),
        )


class Difference(NamedTuple):
    """How two copies of a page differ. Whose change its blocks are, only other pages can tell."""

    old: Content
    new: Content
    named: Changes
    removed: tuple[Block, ...] = ()
    added: tuple[Block, ...] = ()
    order: Order = ""
    """What has moved, of the blocks that both have: only the entries of lists, or text too."""

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.removed + self.added


def difference(
    old: Content, new: Content, comparable: Comparable, locate: Locate = str
) -> Difference | None:
    """Returns None if the two are alike."""
    if old.status != new.status:
        return Difference(old, new, as_changes({"status": (old.status, new.status)}))
    before = Facts.unpack(old.facts)
    now = Facts.unpack(new.facts)
    if (old.needs_rendering and now.rendered) or (before.rendered and new.needs_rendering):
        return None  # Only one of the runs had a browser.
    pairs = _declarations(old, new, before, now, locate) | _data(before, now)
    pairs |= _fields(old, new, comparable, before.is_read_like(now, "fields"))
    if old.file and new.file:
        pairs["file"] = (old.file, new.file)
    elif old.document is None and new.document is None:
        pairs |= _validators(old, new)

    has_text = old.document or new.document
    if not (has_text and comparable.has_same_text_rules) or (_is_a_view(old) and _is_a_view(new)):
        found = Difference(old, new, as_changes(pairs))
    elif old.blocks and new.blocks and before.is_read_like(now, "blocks"):
        if old.blocks == new.blocks and old.content_hash == new.content_hash:
            pairs |= _spacing(before, now)
        found = Difference(old, new, as_changes(pairs), *_compare_blocks(old.blocks, new.blocks))
    else:
        found = Difference(old, new, as_changes(pairs | _main_content(old, new, before, now)))
    return found if found.named or found.blocks or found.order else None


def text_changes(found: Difference, counted: Iterable[Block]) -> Changes:
    """Names the change of a page's content. `counted` are the blocks that are no template's."""
    old, new = found.old, found.new
    before, now = (Facts.unpack(each.facts).main_hash or "" for each in (old, new))
    wordless = (Shape.TARGETS, Shape.CARD) if has_same_text(before, now) else (Shape.TARGETS,)
    has_other_words = found.order or any(block.shape not in wordless for block in counted)
    if has_other_words and old.content_hash != new.content_hash:
        return as_changes({"content_hash": (old.content_hash, new.content_hash)})
    was, now = (sha256(each.blocks or b"").hexdigest()[:24] for each in (old, new))
    return as_changes({"content": (was, now)})


def as_changes(pairs: _Pairs) -> Changes:
    return {name: {"old": old, "new": new} for name, (old, new) in pairs.items() if old != new}


def _compare_blocks(old: bytes, new: bytes) -> tuple[tuple[Block, ...], tuple[Block, ...], Order]:
    """Returns the removed blocks, the added ones, and what has moved of the rest."""
    if old == new:
        return (), (), ""
    before, now = _merged_alike(unpack(old), unpack(new))
    kept_before, removed = _split(before, now)
    kept_now, added = _split(now, before)
    if _sequence(kept_before, sort_entries=True) != _sequence(kept_now, sort_entries=True):
        return removed, added, "text"
    is_shuffled = _sequence(kept_before) != _sequence(kept_now)
    return removed, added, "entries" if is_shuffled else ""


def _merged_alike(before: list[Block], now: list[Block]) -> tuple[list[Block], list[Block]]:
    """One copy may have had to merge a group for which the other had room."""
    old, new = groups_of(before), groups_of(now)
    hashes = {block.hash for block in before + now}
    uneven = [
        group
        for group in old.keys() & new.keys()
        for few, many in ((old[group], new[group]), (new[group], old[group]))
        if len(few) == 1 < len(many) and with_merged(many, [group])[0].hash in hashes
    ]
    return with_merged(before, uneven), with_merged(now, uneven)


def _split(blocks: list[Block], others: list[Block]) -> tuple[list[Block], tuple[Block, ...]]:
    """Returns the blocks that the others have too, and the rest."""
    in_place = Counter((block.hash, block.place) for block in others)
    anywhere = Counter(block.hash for block in others)
    matched = set()
    # Of two equal blocks, the one that keeps its place is the one that stayed.
    for needs_place in (True, False):
        for number, block in enumerate(blocks):
            has_its_place = in_place[block.hash, block.place] > 0
            if number not in matched and anywhere[block.hash] and has_its_place >= needs_place:
                in_place[block.hash, block.place] -= 1
                anywhere[block.hash] -= 1
                matched.add(number)
    rest = tuple(block for number, block in enumerate(blocks) if number not in matched)
    return [blocks[number] for number in sorted(matched)], rest


def _sequence(blocks: list[Block], *, sort_entries: bool = False) -> list[object]:
    """The order of the page's content. A block that it has twice has no one position."""
    times = Counter(block.hash for block in blocks)
    ordered = [
        block
        for block in blocks
        if block.zone != Zone.EDGE and block.shape not in (Shape.TARGETS, Shape.NAVIGATION)
        if times[block.hash] == 1
    ]
    ordered.sort(key=lambda block: block.zone == Zone.SIDE)
    if not sort_entries:
        return [(block.hash, block.target) for block in ordered]
    runs = groupby(ordered, key=lambda block: block.shape in ENTRIES or block.hash)
    return [sorted(block.hash for block in run) for _, run in runs]


def _declarations(old: Content, new: Content, before: Facts, now: Facts, locate: Locate) -> _Pairs:
    pairs: _Pairs = {"title": (old.title, new.title)}
    pairs["description"] = (old.description, new.description)
    urls: _Pairs = {}
    # Another reading may have looked for the canonical in other places.
    is_read_alike = before.is_read_like(now, "head") and old.document and new.document
    if is_read_alike or (old.canonical and new.canonical):
        urls["canonical"] = (old.canonical, new.canonical)
    if before.refresh is not None and now.refresh is not None:
        urls["redirect"] = (_refresh_url(before), _refresh_url(now))
    pairs |= {n: (a, b) for n, (a, b) in urls.items() if locate(a or "") != locate(b or "")}
    pairs["noindex"] = (bool(old.noindex), bool(new.noindex))
    if old.noindex == new.noindex and None not in (before.search_noindex, now.search_noindex):
        pairs["googlebot_noindex"] = (before.search_noindex, now.search_noindex)
    return pairs


def _data(before: Facts, now: Facts) -> _Pairs:
    """What a page says to programs: the types of its structured data, and its product's offer."""
    pairs: _Pairs = {}
    if before.has("types") and before.is_read_like(now, "types"):
        pairs["structured_data"] = ((before.types or "").split(), (now.types or "").split())
    if before.has("product") and before.is_read_like(now, "product"):
        pairs["product.availability"] = (before.availability, now.availability)
        old, new = (each.price and Decimal(each.price) for each in (before, now))
        if old != new:
            pairs["product.price"] = (before.price, now.price)
        if before.currency and now.currency and before.currency != now.currency:
            pairs["product.price"] = (f"{old} {before.currency}", f"{new} {now.currency}")
    return pairs


def _refresh_url(facts: Facts) -> str | None:
    return facts.refresh.url if facts.refresh else None


def _validators(old: Content, new: Content) -> _Pairs:
    """All that is known of a body that is not parsed, such as JSON or a PDF."""
    if old.digest and new.digest:
        return {"content_hash": (old.digest, new.digest)}
    if old.etag and new.etag:
        if _ETAG_NOISE.sub("", old.etag) == _ETAG_NOISE.sub("", new.etag):
            return {}
        return {"etag": (old.etag, new.etag)}
    pairs = {
        "last_modified": (old.last_modified, new.last_modified),
        "length": (old.length, new.length),
    }
    return {name: pair for name, pair in pairs.items() if None not in pair}


def _fields(old: Content, new: Content, comparable: Comparable, is_read_alike: bool) -> _Pairs:
    if old.fields == new.fields:
        return {}
    before = json.loads(old.fields)
    now = json.loads(new.fields)
    pairs = {}
    for name in comparable.fields:
        pair = (before.get(name), now.get(name))
        # Another reading may have found nothing, or put other spaces between the same words.
        if is_read_alike or (pair[0] and _squeezed(pair[0]) != _squeezed(pair[1])):
            pairs[f"fields.{name}"] = pair
    return pairs


def _squeezed(value: object) -> str:
    return "".join(str(value).split())


def _is_a_view(content: Content) -> bool:
    """Whether it is noindex and names a page of its own host, which will show the same change."""
    if not content.noindex or content.canonical_key in (None, content.key):
        return False
    return host_of(content.canonical or "") == host_of(content.url)


def _spacing(before: Facts, now: Facts) -> _Pairs:
    """A long block's hash leaves out its white space, which in code has a meaning."""
    is_alike = has_same_text(before.main_hash or "", now.main_hash or "")
    is_comparable = before.is_read_like(now, "main")
    return {"content": (before.main_hash, now.main_hash)} if is_comparable and not is_alike else {}


def _main_content(old: Content, new: Content, before: Facts, now: Facts) -> _Pairs:
    """For a copy without blocks, which an earlier release has read."""
    whole_text: _Pairs = {"content_hash": (old.content_hash, new.content_hash)}
    if now.rearranged and not before.is_read_like(now, "hash"):
        return {}
    if not before.main_hash or not now.main_hash:
        return whole_text
    if before.main_hash == now.main_hash:
        return {}
    if not before.is_read_like(now, "main"):
        return whole_text
    if old.content_hash != new.content_hash and not has_same_text(before.main_hash, now.main_hash):
        return whole_text
    return {"content": (before.main_hash, now.main_hash)}
