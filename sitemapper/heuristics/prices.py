"""Prices and other numbers as a page shows them: raised, or struck through."""

import re
from copy import deepcopy
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from turbohtml import Element, Text

from sitemapper.heuristics.vocabulary import words
from sitemapper.web.markup import outermost
from sitemapper.web.text import collapse

_PLAIN_NUMBER = re.compile(r"\d{1,15}(?:\.\d{1,15})?")
# Without a currency, 1.299 may be either of two prices.
_THREE_DECIMALS = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_CURRENCIES_OF_THREE_DECIMALS = ("BHD", "IQD", "JOD", "KWD", "LYD", "OMR", "TND")
_NUMBER = re.compile(r"\d(?:[\d.,']|\s(?=\d{3}\b))*")
_LONGEST_PRICE = 80
_NAMED_PRICE = "[class*=price i], [id*=price i]"
_MAYBE_STRUCK = "s, del, strike, [style*=line-through], [class*=strike i], [class*=line-through]"
_SET_APART = "sup, sub, [class*=cents i], [class*=fraction i], [class*=decimal i]"
_CURRENCY = re.compile(r"[$€£¥₹₽]|(?:EUR|USD|GBP|CHF|kr|zł|Kč|lei|Lei)\b")
_ENDS_IN_A_PRICE = re.compile(rf"(?:{_CURRENCY.pattern})\s*[\d.,']+$")
_CENTS = re.compile(rf"\d\d\s*(?:{_CURRENCY.pattern})?")
# Not the "st" of 1st, a trade mark or a footnote's [1].
_EXPONENT = re.compile(r"[-−+]?(?:\d[\w.,+−/-]*|[a-df-np-z](?:[-−+]\w+)?)")
_PERCENTAGE = re.compile(r"\d+\s*%")


class Price(NamedTuple):
    """An amount of money."""

    amount: Decimal
    currency: str | None
    """A code such as EUR, or the sign that the page shows."""


def parse_price(text: str, currency: str | None = None) -> Price | None:
    """Reads "9.50" as structured data means it, and "1.299,00 €" as a person does."""
    from price_parser import parse_price as parse_text

    text = collapse(text)
    if _THREE_DECIMALS.fullmatch(text) and currency not in _CURRENCIES_OF_THREE_DECIMALS:
        return None
    if _PLAIN_NUMBER.fullmatch(text):
        price = Price(Decimal(text), currency)
    else:
        found = parse_text(text[:_LONGEST_PRICE])
        price = Price(found.amount or Decimal(), currency or found.currency)
    # Shops write 0 for "ask us".
    return price if price.amount else None


def has_price(text: str) -> bool:
    """Whether a text is short, and has a number and a currency."""
    return len(text) <= _LONGEST_PRICE and bool(_CURRENCY.search(text) and _NUMBER.search(text))


def is_struck(element: Element) -> bool:
    """Whether the element is drawn with a line through it, by its tag, style or name."""
    if element.tag in ("s", "del", "strike") or "line-through" in (element.attr("style") or ""):
        return True
    return bool(words("content.part.struck").search(element.attr("class") or ""))


def struck_parts(root: Element) -> list[Element]:
    """The short pieces of text that are struck through, as old prices are."""
    parts = filter(is_struck, root.select(f"{_MAYBE_STRUCK}, {_NAMED_PRICE}"))
    return [part for part in parts if 0 < len(part.text.strip()) <= _LONGEST_PRICE]


def mark_struck_parts(root: Element) -> None:
    """Makes a `del` of each price that only a style strikes through."""
    for part in outermost(struck_parts(root)):
        if part.tag not in ("s", "del", "strike") and any(map(str.isdecimal, part.text)):
            part.wrap_children(Element("del"))
            part.insert_before(Text(" "))
            part.insert_after(Text(" "))


def spell_out_numbers(root: Element) -> None:
    """Keeps raised digits out of the number before them: 10^3 and $11.99, not 103 and $1199."""
    for part in root.select(_SET_APART):
        text = part.text.strip()
        before = _text_beside(part, "previous_sibling")
        if not text or not before[-1:].isalnum() or part.closest("pre, code"):
            continue
        if _is_cents(part, text, before):
            part.insert_before(Text("," if "." in before[-5:] else "."))
        elif part.tag == "sup" and _EXPONENT.fullmatch(text):
            is_one_term = text.lstrip("-−+").isalnum()
            part.insert_before(Text("^" if is_one_term else "^("))
            part.insert_after(Text("" if is_one_term else ")"))
        elif before[-1].isdecimal() and text[0].isdecimal():
            part.insert_before(Text("_" if part.tag == "sub" else " "))


def _is_cents(part: Element, text: str, before: str) -> bool:
    if not _CENTS.fullmatch(text) or not before[-1].isdecimal():
        return False
    if words("content.part.cents").search(part.attr("class") or ""):
        return True
    rest = text[2:] + _text_beside(part, "next_sibling")
    has_currency = _ENDS_IN_A_PRICE.search(before) or _CURRENCY.match(rest.lstrip())
    return bool(has_currency or part.closest("[itemprop=price]"))


def _text_beside(part: Element, side: str) -> str:
    """A little of the text that touches the element on one side."""
    texts: list[str] = []
    node = getattr(part, side)
    while node is not None and len(texts) < 3:
        if isinstance(node, Element | Text):
            texts.append(node.text)
        node = getattr(node, side)
    if side == "next_sibling":
        return "".join(texts)[:_LONGEST_PRICE]
    return "".join(reversed(texts))[-_LONGEST_PRICE:]


def price_text(element: Element) -> str:
    """The element's text without old prices, and with a point before cents that are raised."""
    copy = deepcopy(element)
    for part in struck_parts(copy):
        part.extract()
    spell_out_numbers(copy)
    return copy.to_text()


def amounts_in(text: str) -> list[Decimal]:
    """Every distinct number of a text, read as a price."""
    from price_parser.parser import parse_number

    return list(filter(None, map(parse_number, dict.fromkeys(_NUMBER.findall(text)))))


def shown_price(body: Element, claims: list[list[Price]]) -> Price | None:
    """Of the prices that each kind of a page's markup claims, the one that a visitor sees."""
    claimed = [price for prices in claims for price in prices]
    by_amount = {price.amount: price for price in reversed(claimed)}
    struck = [old for old in struck_parts(body) if by_amount.keys() & amounts_in(old.text)]
    if len(by_amount) == 1 and not struck:
        return claimed[0]
    text = price_text(body)
    heading = body.select_one("h1")
    start = max(0, text.find(heading.to_text())) if heading else 0
    shown = [amount for amount in amounts_in(text[start:] + text[:start]) if amount in by_amount]
    if not shown:
        return _price_beside(struck[0], claimed[0].currency) if struck else None
    confirmed = [{price.amount for price in prices}.intersection(shown) for prices in claims]
    agreed = set.intersection(*filter(None, confirmed))
    return next((by_amount[amount] for amount in shown if amount in agreed), None)


def _price_beside(old: Element, currency: str | None) -> Price | None:
    """The price of a sale, where the markup still has the one that is struck through."""
    for box in islice(old.ancestors, 2):
        text = _PERCENTAGE.sub("", price_text(box)) if isinstance(box, Element) else ""
        amounts = amounts_in(text)
        if amounts:
            is_a_sale = len(amounts) == 1 and amounts[0] < min(amounts_in(old.text))
            price = parse_price(text) if is_a_sale else None
            return (
                Price(price.amount, currency or price.currency)
                if price and price.currency
                else None
            )
    return None
