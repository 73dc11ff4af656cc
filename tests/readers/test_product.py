"""The `product` extra: a right price, or none."""

import json

import pytest
from support.reading import parse


def json_ld(*nodes):
    return f"<script type=application/ld+json>{json.dumps(nodes)}</script>"


def tea(offers, name="Sencha", **more):
    return {"@type": "Product", "name": name, "offers": offers, **more}


def microdata(price, name="Sencha"):
    offer = f"<div itemprop=offers itemscope itemtype=https://schema.org/Offer>{price}</div>"
    scope = "itemscope itemtype=https://schema.org/Product"
    return f"<div {scope}><b itemprop=name>{name}</b>{offer}</div>"


def open_graph(amount):
    return f"<meta property=product:price:amount content={amount}>"


def product(markup):
    return parse(f"<h1>Sencha</h1>{markup}", extras=("product",)).extras["product"]


LIST_PRICE = {"price": 12, "priceType": "https://schema.org/StrikethroughPrice"}
PRICES = {
    "a number": (json_ld(tea({"price": 9.5})), "9.5"),
    "as a person writes it": (json_ld(tea({"price": "1.299,00 €"})), "1299.00"),
    "a specification": (json_ld(tea({"priceSpecification": [LIST_PRICE, {"price": 9}]})), "9"),
    "a range": (json_ld(tea({"@type": "AggregateOffer", "lowPrice": 7, "highPrice": 9})), "7"),
    "variants": (json_ld(tea(None, hasVariant=[tea({"price": 4}, "Small")])), "4"),
    "the variant shown": (json_ld(tea([{"price": 4}, {"price": 6}])) + "<p>€6.00", "6"),
    "beside related ones": (json_ld(tea({"price": 1}, "Assam"), tea({"price": 2})), "2"),
    "microdata": (microdata("<span itemprop=price content=9.50>9,50</span>"), "9.50"),
    "raised cents": (microdata("<span itemprop=price>$11<sup>99</sup></span>"), "11.99"),
    "an old price within": (microdata("<p itemprop=price><del>$80</del> $70</p>"), "70"),
    "RDFa": (
        "<div typeof=schema:Product><p property=schema:offers typeof=schema:Offer>"
        "<span property=schema:price content=3.20></span></div>",
        "3.20",
    ),
    "Open Graph": (open_graph("5.00"), "5.00"),
    "without tax, and not shown": (open_graph(10) + json_ld(tea({"price": 12})) + "12 €", "12"),
    "a sale": (json_ld(tea({"price": 80})) + "<p><s>$80</s> -10% <b>$72</b>", "72"),
    "two that are shown": (open_graph(10) + json_ld(tea({"price": 12})) + "12 € or 10 €", None),
    "zero": (json_ld(tea({"price": 0})), None),
    "ambiguous": (json_ld(tea({"price": "1.299", "priceCurrency": "EUR"})), None),
    "no number": (json_ld(tea({"price": {"a": 1}}, sku=[None, {}])), None),
}


@pytest.mark.parametrize(("markup", "price"), PRICES.values(), ids=PRICES)
def test_the_price(markup, price):
    assert product(markup)["price"] == price


@pytest.mark.parametrize(
    "markup",
    [
        "<p class=price>$5",
        json_ld(tea({"price": 1}, "Assam"), tea({"price": 2}, "Ceylon")),
        json_ld({"@type": "ItemList", "itemListElement": [{"item": tea({"price": 1})}]}),
    ],
)
def test_a_page_that_is_about_no_one_product(markup):
    assert product(markup) is None


def test_all_the_keys():
    offers = [
        {"price": "8.50", "priceCurrency": "eur", "availability": "https://schema.org/OutOfStock"},
        {"price": "8.50", "availability": "in stock"},
    ]
    assert product(json_ld(tea(offers, "Sencha &amp; rice", sku=17))) == {
        "name": "Sencha & rice",
        "price": "8.50",
        "currency": "EUR",
        "availability": "InStock",
        "sku": "17",
    }
