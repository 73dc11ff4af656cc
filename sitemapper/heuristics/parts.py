"""What a part of a page is, by its own markup: a landmark, a card, a value or a counter.

readers/outline.py asks this as it cuts a page into blocks. The words are in words/blocks.toml.
"""

import re
from copy import deepcopy
from functools import lru_cache
from typing import NamedTuple

from turbohtml import Element, Text

from sitemapper.heuristics.vocabulary import words
from sitemapper.readers.blocks import Shape, Zone

LONGEST_LABEL = 24
"""Of a value such as "In stock", and of the words before a link, such as "Related:"."""

_MOST_WORDS_OF_A_VALUE = 3
_LONGEST_COUNTER = 60
_LONGEST_CARD = 400
_LANDMARKS = frozenset(("main", "nav", "aside", "header", "footer", "article"))
_ROLES = {
    "main": "main",
    "navigation": "nav",
    "complementary": "aside",
    "banner": "header",
    "contentinfo": "footer",
}
_BY_PURPOSE = {"edge": "header", "sidebar": "aside", "menu": "nav", "content": "main"}
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_HEADINGS = ", ".join(_HEADING_TAGS)
_TO_A_PAGE = "a[href]:not([href^='#'])"
_HEADING_LINK = f":is({_HEADINGS}) {_TO_A_PAGE}, {_TO_A_PAGE}:has({_HEADINGS})"
_NEVER_IN_PROSE = frozenset(("nav", "header", "footer", "main", "article", "h1", "form"))
_SELDOM_IN_PROSE = _NEVER_IN_PROSE | {"img", "h2", "h3", "h4"}
_PLAIN_NAME = re.compile(r"[A-Za-z][A-Za-z_-]{1,27}")
_DIGIT = re.compile(r"\d")
_WORD = re.compile(r"\w")
_SEPARATORS = b" \t\n\r\f,|"


class Name(NamedTuple):
    """What an element's tag, role, id and class say of it."""

    css: str
    """Empty if it has no name that another page could share."""
    landmark: str
    is_contribution: bool
    """A visitor wrote it, so it is no card, although it may link to its writer's page."""


@lru_cache(maxsize=4096)
def name_of(tag: str, classes: str | None, id_: str | None, role: str | None) -> Name:
    may_be_named = tag in ("div", "span", "p", "ul", "ol", "table", "td", *_LANDMARKS)
    # The id of a heading or a section is made from its text, and is the page's own.
    own_id = id_ if id_ and may_be_named and _PLAIN_NAME.fullmatch(id_) else ""
    return _name_of(tag, classes or "", own_id, role or "")


@lru_cache(maxsize=4096)
def _name_of(tag: str, classes: str, id_: str, role: str) -> Name:
    names = f"{id_} {classes}".split()
    landmark = _ROLES.get(role) or (tag if tag in _LANDMARKS else "")
    if names and not landmark and tag in ("div", "ul", "ol", "p", "section", "table", "td"):
        landmark = next(filter(None, map(_landmark_by_name, names)), "")
    plain = [name for name in classes.split() if _PLAIN_NAME.fullmatch(name) and tag != "body"]
    css = f"#{id_}" if id_ else f".{plain[0]}" if plain else tag if tag in _LANDMARKS else ""
    # A post's later classes name its categories, one of which may be "reviews".
    telling = " ".join(names[:1] if tag in _LANDMARKS else names)
    is_contribution = tag != "a" and words("blocks.name.contribution").search(telling)
    return Name(css, landmark, bool(is_contribution))


@lru_cache(maxsize=4096)
def _landmark_by_name(name: str) -> str:
    if words("blocks.name.navigation").search(name):
        return "nav"
    for purpose, landmark in _BY_PURPOSE.items():
        if words(f"content.purpose.{purpose}").fullmatch(name):
            return landmark
    return ""


@lru_cache(maxsize=4096)
def shape_of(text: str) -> int:
    """For a short text."""
    each_word = text.split()
    line = " ".join(each_word)
    if words("blocks.text.count").fullmatch(line) or (not line.isdigit() and _turns_a_page(line)):
        return Shape.NAVIGATION
    if len(each_word) > _MOST_WORDS_OF_A_VALUE or len(line) > LONGEST_LABEL:
        return Shape.TEXT
    return Shape.PRICE if words("blocks.text.money").search(line) else Shape.VALUE


@lru_cache(maxsize=4096)
def _turns_a_page(text: str) -> bool:
    return words("blocks.text.pager").fullmatch(text.strip(" \n\t«»‹›←→<>:")) is not None


def link_of_a_card(entry: Element, length: int) -> Element | None:
    """Returns the link to the page that a list's entry shows: its heading's, or its longest."""
    links = [entry] if entry.tag == "a" else entry.select("a[href]")
    if not links:
        return None
    if len(links) == 1 and length <= min(len(links[0].text), _LONGEST_CARD):
        return links[0]
    heading = next(entry.iter_elements(_HEADING_TAGS), None)
    if heading and (in_headings := entry.select(_HEADING_LINK)):
        link = in_headings[0]
        is_its_title = link in (heading.select_one("a[href]"), heading.closest("a"))
        is_one_page = len({each.attr("href") for each in in_headings}) == 1
        return link if is_its_title and is_one_page and not _is_a_person(link) else None
    if length > _LONGEST_CARD or (heading and heading.tag == "h1"):
        return None
    link = links[0] if len(links) == 1 else max(links, key=lambda each: len(each.text))
    if length <= len(link.text):
        return link
    if entry.select_one(":scope :is(li, tr) a") or _is_in_a_sentence(link):
        return None
    return None if _is_a_person(link) else link


def _is_a_person(link: Element) -> bool:
    return words("blocks.link.person").search(link.attr("href") or "") is not None


def _is_in_a_sentence(link: Element) -> bool:
    loose = " ".join([each.text for each in link.parent or () if isinstance(each, Text)])
    return len(loose) > LONGEST_LABEL and 2 * sum(map(str.isalpha, loose)) > LONGEST_LABEL


def shape_of_a_card(text: str, link: Element, length: int, zone: int) -> int:
    if length > _LONGEST_CARD:
        return Shape.LONG_CARD
    is_bare = length <= len(link.text.encode())
    if is_bare and (zone == Zone.EDGE or (length <= LONGEST_LABEL and _turns_a_page(text))):
        return Shape.NAVIGATION
    return Shape.CARD


def is_prose(element: Element, size: int) -> bool:
    """Whether a long part of a page has no landmark, title, form or list of cards within it."""
    for inner in element.iter_elements(_SELDOM_IN_PROSE):
        if inner.tag == "img":
            is_plain = inner.closest("a, li") is None
        else:
            is_plain = inner.tag not in _NEVER_IN_PROSE and not has_cards([inner])
        if not is_plain:
            return False
    return 4 * sum([len(link.text) for link in element.select("li > a")]) < size


def has_cards(paragraphs: list[Element]) -> bool:
    """Whether a run of headings and paragraphs is in truth a list of pages."""
    return any(each.tag[0] == "h" and each.select_one(_TO_A_PAGE) for each in paragraphs)


def is_just_links(element: Element, links: list[Element]) -> bool:
    """Whether it has no more than a label beside its links."""
    if not links:
        return False
    whole = element.text.encode().translate(None, _SEPARATORS)
    linked = "".join([link.text for link in links]).encode().translate(None, _SEPARATORS)
    return len(whole) - len(linked) <= LONGEST_LABEL


def texts_beside_links(menu: Element) -> list[str]:
    """Less the separators, and the number of a list's present page."""
    texts = deepcopy(menu).remove("a[href]").stripped_strings
    return [text for text in texts if _WORD.search(text) and not text.isdigit()]


def is_like_a_counter(text: str) -> bool:
    return _DIGIT.search(text) is not None and len("".join(text.split())) <= _LONGEST_COUNTER


def css_of_the_number(element: Element, css: str) -> str:
    """Returns CSS for no more than this short text, which the diff may advise to ignore."""
    for inner in element.select("[class], [id]"):
        name = name_of(inner.tag, inner.attr("class"), inner.attr("id"), None)
        if name.css and _DIGIT.findall(inner.text) == _DIGIT.findall(element.text):
            return name.css
    parent = element.parent
    if css or element.tag not in ("p", "div", "span", "small") or not isinstance(parent, Element):
        return css
    around = name_of(parent.tag, parent.attr("class"), parent.attr("id"), None).css
    if (around or parent.tag == "body") and element.matches(":last-of-type"):
        return f"{around or 'body'}>{element.tag}:last-of-type"
    return ""
