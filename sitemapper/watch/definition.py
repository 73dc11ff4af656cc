"""The one definition of "changed", which a record, the summary and the diff all use.

Two copies of a page are compared only on the facts that both have.
"""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from sitemapper.readers.facts import Facts
from sitemapper.readers.mainhash import has_same_text
from sitemapper.store.contents import Content
from sitemapper.store.rows import Run
from sitemapper.store.runs import differing_settings
from sitemapper.web.urls import host_of

Changes = dict[str, dict[str, Any]]
"""By the name of what changed, its "old" and its "new" value."""
_Pairs = dict[str, tuple[Any, Any]]

TEXT_CHANGES = ("content_hash", "content")
"""The text of the page differs; or only its links, images or white space do."""

_SHAPES_THE_TEXT = {"SITEMAPPER_CONTENT", "SITEMAPPER_RENDER"}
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


def differences(old: Content, new: Content, comparable: Comparable) -> Changes:
    if old.status != new.status:
        return as_changes({"status": (old.status, new.status)})
    before = Facts.unpack(old.facts)
    now = Facts.unpack(new.facts)
    pairs = _declarations(old, new, before, now)
    if old.file and new.file:
        pairs["file"] = (old.file, new.file)
    elif old.document is None and new.document is None:
        pairs |= _validators(old, new)
    pairs |= _fields(old, new, comparable, before.is_read_like(now, "fields"))
    if comparable.has_same_text_rules and not (_is_a_view(old) and _is_a_view(new)):
        pairs |= _main_content(old, new, before, now)
    return as_changes(pairs)


def differs_in_template(old: Content, new: Content, comparable: Comparable) -> bool:
    """For a page that has no `differences`."""
    return comparable.has_same_text_rules and old.content_hash != new.content_hash


def as_changes(pairs: _Pairs) -> Changes:
    return {name: {"old": old, "new": new} for name, (old, new) in pairs.items() if old != new}


def _declarations(old: Content, new: Content, before: Facts, now: Facts) -> _Pairs:
    pairs: _Pairs = {"title": (old.title, new.title)}
    pairs["description"] = (old.description, new.description)
    # Another reading may have looked for the canonical in other places.
    is_read_alike = before.is_read_like(now, "head") and old.document and new.document
    if is_read_alike or (old.canonical and new.canonical):
        pairs["canonical"] = (old.canonical, new.canonical)
    pairs["noindex"] = (bool(old.noindex), bool(new.noindex))
    if old.noindex == new.noindex and None not in (before.search_noindex, now.search_noindex):
        pairs["googlebot_noindex"] = (before.search_noindex, now.search_noindex)
    if before.refresh is not None and now.refresh is not None:
        pairs["redirect"] = (_refresh_url(before), _refresh_url(now))
    return pairs


def _refresh_url(facts: Facts) -> str | None:
    return facts.refresh.url if facts.refresh else None


def _validators(old: Content, new: Content) -> _Pairs:
    """All that is known of a body that is not read, such as a PDF."""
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
        # Another reading may have put other spaces between the same words.
        if is_read_alike or _squeezed(pair[0]) != _squeezed(pair[1]):
            pairs[f"fields.{name}"] = pair
    return pairs


def _squeezed(value: object) -> str:
    return "".join(str(value).split())


def _is_a_view(content: Content) -> bool:
    """Whether it is noindex and names a page of its own host, which will show the same change."""
    if not content.noindex or content.canonical_key in (None, content.key):
        return False
    return host_of(content.canonical or "") == host_of(content.url)


def _main_content(old: Content, new: Content, before: Facts, now: Facts) -> _Pairs:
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
