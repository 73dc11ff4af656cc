"""A page's JSON-LD, and the values that a path such as `Product.offers.price` finds in it."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sitemapper.web.markup import Markup

Node = dict[str, Any]

_MAX_DEPTH = 64
_DECODER = json.JSONDecoder(strict=False)
_STRING_OR_NOISE = re.compile(
    r"""(?P<string>"(?:[^"\\]|\\.)*+"?)|/\*.*?(?:\*/|$)|//[^\n]*|<!\[CDATA\[|\]\]>|<!--|-->|,(?=\s*+[}\]])""",
    re.DOTALL,
)
_ESCAPE = re.compile(r"""(\\["\\/bfnrt]|\\u[\da-fA-F]{4})|\\""")
_BETWEEN_VALUES = re.compile(r"[\s,;]+")
_BEFORE_TYPE_NAME = re.compile(r".*[/#:]")


def read_json_ld(markup: Markup) -> list[Any]:
    """The page's blocks, parsed. A block that is broken is left out."""
    return [value for source in json_ld_sources(markup) for value in parse_leniently(source)]


def json_ld_sources(markup: Markup) -> list[str]:
    """The text of each block, as it is written."""
    return [
        each.text for each in markup.all("script") if "ld+json" in (each.attr("type") or "").lower()
    ]


def parse_leniently(source: str) -> list[Any]:
    """The values of one block, which sites often write by hand or paste into a template.

    This lets pass raw line breaks, comments, CDATA, stray commas and backslashes, a closing
    semicolon, and several values in a row.
    """
    try:
        return [_storable(_DECODER.decode(source), _MAX_DEPTH)]
    except (ValueError, RecursionError):
        rest = _STRING_OR_NOISE.sub(_mended, source).strip()
    values = []
    with suppress(ValueError, RecursionError):
        position = 0
        while rest.startswith(("{", "["), position):
            value, end = _DECODER.raw_decode(rest, position)
            values.append(_storable(value, _MAX_DEPTH))
            gap = _BETWEEN_VALUES.match(rest, end)
            position = gap.end() if gap else end
    return values


def _mended(match: re.Match[str]) -> str:
    """Drops noise, and of a string only the backslashes that start no escape."""
    return _ESCAPE.sub(lambda escape: escape[1] or "", match["string"] or "")


def _storable(value: Any, depth_left: int) -> Any:
    """Python's JSON parser lets through what no feed can write: NaN, and half a character."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if depth_left == 0 or (isinstance(value, float) and not math.isfinite(value)):
        return None
    if isinstance(value, list):
        return [_storable(item, depth_left - 1) for item in value]
    if isinstance(value, dict):
        return {_storable(key, 0): _storable(item, depth_left - 1) for key, item in value.items()}
    return value


class Graph:
    """The nodes of a page's blocks, which may refer to each other by `@id`."""

    def __init__(self, blocks: list[Any]) -> None:
        self.nodes = list(_nodes(blocks))
        self._described: dict[str, Node] = {}
        for node in filter(_has_id, self.nodes):
            self._described.setdefault(node["@id"], {}).update(node)

    def of_type(self, *names: str) -> list[Node]:
        """The nodes that have one of these types, the outer ones first. Case does not count."""
        wanted = {name.lower() for name in names}
        return [node for node in self.nodes if not wanted.isdisjoint(type_names(node))]

    def values(self, holders: list[Any], key: str) -> list[Any]:
        """What these nodes have under the key. Lists are stepped through, references followed."""
        nodes = [self._followed(holder) for holder in holders if isinstance(holder, dict)]
        return [item for node in nodes for item in _items(node.get(key))]

    def _followed(self, node: Node) -> Node:
        return self._described[node["@id"]] | node if _has_id(node) else node


def find_values(blocks: list[Any], path: tuple[str, ...]) -> list[str]:
    """What the path's keys lead to, from each node of its type."""
    graph = Graph(blocks)
    values: list[Any] = graph.of_type(path[0])
    for key in path[1:]:
        values = graph.values(values, key)
    return [as_text(value) for value in values]


def _nodes(value: Any) -> Iterator[Node]:
    """Every object at any depth, the outer ones first."""
    level = list(_items(value))
    while level:
        objects = [item for item in level if isinstance(item, dict)]
        yield from objects
        level = [item for node in objects for inner in node.values() for item in _items(inner)]


def _items(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for item in value:
            yield from _items(item)
    elif value is not None:
        yield value


def _has_id(node: Node) -> bool:
    return isinstance(node.get("@id"), str)


def type_names(node: Node) -> list[str]:
    """In lowercase. `Product` may also be written `schema:Product` or `https://schema.org/Product`."""
    return [short_name(str(name)).lower() for name in _items(node.get("@type"))]


def top_types(blocks: list[Any]) -> set[str]:
    """The types of the things that the blocks describe, and not of their parts."""
    tops = [item for item in _items(blocks) if isinstance(item, dict)]
    tops += [item for top in tops for item in _items(top.get("@graph")) if isinstance(item, dict)]
    return {short_name(str(name)) for top in tops for name in _items(top.get("@type"))}


def short_name(name: str) -> str:
    """A term without its vocabulary."""
    return _BEFORE_TYPE_NAME.sub("", name.strip().rstrip("/"), count=1)


def as_text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("@value", value)
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value, ensure_ascii=False)
