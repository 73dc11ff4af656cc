"""A page's JSON-LD, and the values that a path such as `Product.offers.price` finds in it."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any

from sitemapper.web.markup import Markup

_MAX_DEPTH = 64
_BEFORE_TYPE_NAME = re.compile(r".*[/#:]")


def read_json_ld(markup: Markup) -> list[Any]:
    """The page's blocks, parsed. A block that is broken is left out."""
    return [_storable(block, _MAX_DEPTH) for block in markup.tree.json_ld()]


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


def find_values(blocks: list[Any], path: tuple[str, ...]) -> list[str]:
    """What the path's keys lead to, from each node of its type. Lists are stepped through."""
    nodes = list(_nodes(blocks))
    described = {node["@id"]: node for node in nodes if _has_id(node) and len(node) > 1}
    values: list[Any] = [node for node in nodes if path[0] in _type_names(node)]
    for key in path[1:]:
        holders = [_described(value, described) for value in values if isinstance(value, dict)]
        values = [item for holder in holders for item in _items(holder.get(key))]
    return [_as_text(value) for value in values]


def _nodes(value: Any) -> Iterator[dict[str, Any]]:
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


def _has_id(node: dict[str, Any]) -> bool:
    return isinstance(node.get("@id"), str)


def _described(node: dict[str, Any], described: dict[str, Any]) -> Any:
    """In a graph, a node that has only an id stands for the one that is described elsewhere."""
    if len(node) == 1 and _has_id(node):
        return described.get(node["@id"], node)
    return node


def _type_names(node: dict[str, Any]) -> list[str]:
    """`Product` may also be written `schema:Product` or `https://schema.org/Product`."""
    return [_BEFORE_TYPE_NAME.sub("", str(name), count=1) for name in _items(node.get("@type"))]


def _as_text(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("@value", value)
    if isinstance(value, str):
        return value.strip()
    return json.dumps(value, ensure_ascii=False)
