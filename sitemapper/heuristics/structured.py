"""What a search engine requires of JSON-LD before it shows a rich result."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sitemapper.readers.jsonld import Graph, Node, parse_leniently, type_names

# For each type, the properties that it must have. "a|b" asks for either.
_REQUIRED = {
    "Product": ("name", "offers|review|aggregateRating"),
    "Article": ("headline",),
    "BreadcrumbList": ("itemListElement",),
    "FAQPage": ("mainEntity",),
    "Event": ("name", "startDate", "location"),
}
_SUBTYPES = {
    "Article": ("newsarticle", "blogposting", "techarticle"),
    "Event": ("musicevent", "businessevent", "educationevent", "sportsevent", "theaterevent"),
}
# XHTML needs these around a script's text, and search engines skip them.
_WRAPPER = re.compile(r"(?://|/\*)?\s*(?:<!\[CDATA\[|\]\]>)\s*(?:\*/)?|^\s*<!--|-->\s*$")


def faults_in(sources: list[str]) -> list[str]:
    """Returns a sentence for each fault of a page's blocks."""
    faults = []
    blocks = []
    for source in filter(str.strip, sources):
        try:
            json.loads(_WRAPPER.sub("", source))
        except (ValueError, RecursionError) as error:
            faults.append(f"its JSON-LD does not parse ({error})")
        else:
            blocks += parse_leniently(source)
    graph = Graph(blocks)
    for node in _subjects(graph, blocks):
        for name in _REQUIRED:
            if not {name.lower(), *_SUBTYPES.get(name, ())}.isdisjoint(type_names(node)):
                faults += (f"its {name} lacks {what}" for what in _lacks(graph, node, name))
    return list(dict.fromkeys(faults))


def _subjects(graph: Graph, blocks: list[Any]) -> list[Node]:
    """What the page describes. A product that is only named, as a review's subject is, is none."""
    outer = graph.values([{"blocks": blocks}], "blocks")
    outer += graph.values(outer, "@graph")
    inner = graph.values(outer, "mainEntity") + graph.values(outer, "breadcrumb")
    return [node for node in outer + inner if isinstance(node, dict)]


def _has(graph: Graph, node: Any, choices: str) -> bool:
    """A choice may be a path, as item.name is."""
    for path in choices.split("|"):
        values = [node]
        for key in path.split("."):
            values = graph.values(values, key)
        if any(str(value).strip() for value in values):
            return True
    return False


def _lacks(graph: Graph, node: Node, name: str) -> Iterator[str]:
    for choices in _REQUIRED[name]:
        if not _has(graph, node, choices):
            yield choices.replace("|", " or ")
    if name == "Product" and _has(graph, node, "offers"):
        prices = "price|lowPrice|priceSpecification.price|offers.price"
        if not any(_has(graph, offer, prices) for offer in graph.values([node], "offers")):
            yield "a price in its offers"
    elif name == "BreadcrumbList":
        crumbs = graph.values([node], "itemListElement")
        if not all(_has(graph, crumb, "position") for crumb in crumbs):
            yield "an item's position"
        if not all(_has(graph, crumb, "name|item.name") for crumb in crumbs):
            yield "an item's name"
        if sum(not _has(graph, crumb, "item") for crumb in crumbs) > 1:  # The last needs none.
            yield "an item's URL"
    elif name == "FAQPage":
        for question in graph.values([node], "mainEntity"):
            if not (_has(graph, question, "name") and _has(graph, question, "acceptedAnswer.text")):
                yield "a question's name or acceptedAnswer"
