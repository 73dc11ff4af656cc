"""The `product` extra: the one product that a page is about, with its price.

JSON-LD, microdata, RDFa and Open Graph are all read. Where they disagree, the price that the page
shows decides. No price is better than a wrong one.
"""

import re
from html import unescape
from typing import Any, NamedTuple

from turbohtml import Element

from sitemapper.heuristics import prices
from sitemapper.heuristics.prices import Price
from sitemapper.readers.jsonld import Graph, Node, as_text, read_json_ld, short_name
from sitemapper.readers.page import Page
from sitemapper.web.text import shorten

_TYPES = ("Product", "ProductGroup", "ProductModel", "IndividualProduct", "Vehicle", "Car", "Book")
# Under these keys, a product is one that the page only mentions.
_MENTIONS = ("itemListElement", "item", "isRelatedTo", "isSimilarTo", "hasVariant")
_OLD_PRICES = ("listprice", "strikethroughprice", "msrp", "srp")
_AVAILABLE = "InStock LimitedAvailability OnlineOnly InStoreOnly MadeToOrder PreOrder PreSale"
_AVAILABILITIES = f"{_AVAILABLE} BackOrder Reserved OutOfStock SoldOut Discontinued".split()
"""schema.org's words, the best first. A product is as available as its best variant."""
_BY_SPELLING = {word.lower(): word for word in _AVAILABILITIES} | {"oos": "OutOfStock"}
_LEAST_SHARE_OF_NAME = 0.8
_MAX_TEXT = 500
_WORD = re.compile(r"\w+")


class _Claim(NamedTuple):
    """What one kind of markup says of the product. Its prices are those of its offers."""

    name: str | None
    prices: list[Price]
    availability: str | None
    sku: str | None


def read_product(page: Page) -> None:
    tree = page.markup.tree
    headings = [page.document.title, *page.head.contents("og:title")]
    headings += [heading.text for heading in page.markup.all("h1")[:3]]
    title_words = set(_WORD.findall(" ".join(headings).lower()))
    sources = (
        read_json_ld(page.markup),
        _nodes_in_attributes(tree.select("[itemscope], [itemprop]"), "itemtype", "itemprop"),
        _nodes_in_attributes(tree.select("[typeof], [typeof] [property]"), "typeof", "property"),
    )
    found = [_claim_of(Graph(nodes), title_words) for nodes in sources]
    claims = list(filter(None, [*found, _open_graph(page)]))
    if not claims:
        page.document.extras["product"] = None
        return
    claimed = [claim.prices for claim in claims if claim.prices]
    bodies = page.markup.all("body")
    price = prices.shown_price(bodies[0], claimed) if claimed and bodies else None
    names = [claim.name for claim in claims] + [h1.text for h1 in page.markup.all("h1")[:1]]
    page.document.extras["product"] = {
        "name": _first(names),
        "price": f"{price.amount:f}" if price else None,
        "currency": price.currency if price else None,
        "availability": _first([claim.availability for claim in claims]),
        "sku": _first([claim.sku for claim in claims]),
    }


def _nodes_in_attributes(elements: list[Element], type_name: str, key_name: str) -> list[Node]:
    """Microdata or RDFa in the form of JSON-LD.

    The parser's own reading would ignore `content` on a span, and run raised cents into the price.
    """
    scope = "[itemscope], [itemtype]" if key_name == "itemprop" else "[typeof]"
    nodes: dict[Element, Node] = {}
    roots = []
    for element in elements:
        parent = element.parent
        owner = parent.closest(scope) if isinstance(parent, Element) else None
        keys = [short_name(key) for key in (element.attr(key_name) or "").split()]
        value: Any
        if element.matches(scope):
            value = nodes[element] = {"@type": (element.attr(type_name) or "").split()}
            if owner not in nodes or not keys:
                roots.append(value)
        else:
            value = _value_of(element, keys)
        for key in keys if owner in nodes else ():
            nodes[owner].setdefault(key, []).append(value)  # type: ignore[index]
    return roots


def _value_of(element: Element, keys: list[str]) -> str | None:
    if "price" in keys and element.attr("content") is None:
        return None if prices.is_struck(element) else prices.price_text(element)
    link = None if "name" in keys else element.attr("href") or element.attr("resource")
    return element.attr("content") or link or element.text[:_MAX_TEXT]


def _claim_of(graph: Graph, title_words: set[str]) -> _Claim | None:
    products = _own_products(graph, title_words)
    if not products:
        return None
    variants = products + graph.values(products, "hasVariant")
    offers = graph.values(variants, "offers")
    offers += graph.values(offers, "offers") + variants
    words = map(_availability, _texts(graph, offers, "availability"))
    return _Claim(
        name=_first(_texts(graph, products, "name")),
        prices=[price for offer in offers for price in _prices_of(graph, offer)],
        availability=min(filter(None, words), key=_AVAILABILITIES.index, default=None),
        sku=_first(_texts(graph, products + offers, "sku")),
    )


def _own_products(graph: Graph, title_words: set[str]) -> list[Node]:
    """The nodes that describe the page's own product. A list of products has none."""
    mentioned = {id(node) for key in _MENTIONS for node in graph.values(graph.nodes, key)}
    by_name: dict[frozenset[str], list[Node]] = {}
    for product in graph.of_type(*_TYPES):
        if id(product) not in mentioned:
            name = _first(_texts(graph, [product], "name")) or ""
            by_name.setdefault(frozenset(_WORD.findall(name.lower())), []).append(product)
    unnamed = by_name.pop(frozenset(), [])
    shares = {name: len(name & title_words) / len(name) for name in by_name}
    if len(by_name) == 1 and (any(shares.values()) or not title_words):
        return by_name.popitem()[1]
    in_title = [name for name, share in shares.items() if share >= _LEAST_SHARE_OF_NAME]
    if in_title:
        return by_name[max(in_title, key=lambda name: (shares[name], len(name)))]
    if len(unnamed) + len(by_name) == 1 or len(unnamed) == 1:
        return unnamed or by_name.popitem()[1]
    return []


def _prices_of(graph: Graph, offer: Any) -> list[Price]:
    found = []
    for holder in [offer, *graph.values([offer], "priceSpecification")]:
        kinds = {short_name(kind).lower() for kind in _texts(graph, [holder], "priceType")}
        currency = _currency(_texts(graph, [holder, offer], "priceCurrency"))
        amounts = _texts(graph, [holder], "price") or _texts(graph, [holder], "lowPrice")
        if kinds.isdisjoint(_OLD_PRICES):
            found += [prices.parse_price(amount, currency) for amount in amounts]
    return list(filter(None, found))


def _open_graph(page: Page) -> _Claim | None:
    def contents(name: str) -> list[str]:
        return page.head.contents(f"product:{name}", f"og:{name}")

    currency = _currency(contents("price:currency") + contents("sale_price:currency"))
    amounts = contents("sale_price:amount") + contents("price:amount") + contents("price")
    found = list(filter(None, (prices.parse_price(amount, currency) for amount in amounts)))
    availability = _first([_availability(word) for word in contents("availability")])
    if not found and not availability:
        return None
    name = _first(page.head.contents("og:title"))
    return _Claim(name, found[:1], availability, _first(contents("retailer_item_id")))


def _texts(graph: Graph, holders: list[Any], key: str) -> list[str]:
    values = graph.values(holders, key)
    if key.lower() != key:
        values += graph.values(holders, key.lower())
    plain = [value for value in values if not isinstance(value, dict) or "@value" in value]
    references = [value["@id"] for value in values if isinstance(value, dict) and "@id" in value]
    return [as_text(value) for value in plain + references]


def _first(texts: list[str] | list[str | None]) -> str | None:
    cleaned = (shorten(unescape(text), _MAX_TEXT) for text in texts if text)
    return next(filter(None, cleaned), None)


def _currency(texts: list[str]) -> str | None:
    code = _first(texts)
    return code.upper() if code and len(code) == 3 else code


def _availability(text: str) -> str | None:
    return _BY_SPELLING.get(re.sub(r"[\s_-]", "", short_name(text).lower()))
