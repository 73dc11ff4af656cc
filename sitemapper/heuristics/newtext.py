"""Reading what a page has written itself, to tell it from a filter's or a calendar's empty page.

Such pages differ from each other, but only in their links, their dates and the words of their URL.
What is left without those is the same as on the pages before.
"""

import re
from collections.abc import Sequence
from zlib import crc32

from sitemapper.heuristics.traps import date_in, has_calendar_word
from sitemapper.heuristics.views import Referral, UrlShape, adds_a_filter, shape_of
from sitemapper.readers.links import Link
from sitemapper.web.urls import origin_of, split_url

ENOUGH_NEW_TEXT = 60
"""In characters: about a sentence. An image counts as much."""

_MOST_LINES = 12
_MOST_IMAGES = 3
_WORD = re.compile(r"[^\W_]+")
_YEAR = re.compile(r"(?<![\d.,])[12]\d{3}(?![.,]?\d)")
# The names of months and weekdays stand beside the numbers, in any language.
_NUMBER_AND_NEIGHBOURS = re.compile(r"(?:\b[^\W\d]++\W++)?\d\w*+(?:\W++[^\W\d]++)?")
_LONGEST_LINE = 1_000

Line = tuple[int, int]
"""The hash and the length of a line of text."""


def own_lines_of(url: str, text: str, links: Sequence[Link]) -> list[Line] | None:
    """Samples a page by the own words of its longest lines, and by its first images.

    Returns None, at little cost, unless the page may be one of a calendar, a list or its filters.
    """
    shape = shape_of(url)
    if not _may_be_generated(shape, links):
        return None
    # The links to other dates and filters often stand together in one line.
    stem = origin_of(url) + re.split(r"\d", split_url(url).path)[0]
    labels = " ".join(link.text for link in links if link.url.canonical.startswith(stem))
    known = words_of(shape).union(_WORD.findall(labels.lower()))
    lines = set(text.split("\n")).difference(link.text for link in links)
    longest = sorted(lines, key=lambda line: (-len(line), line))[:_MOST_LINES]
    own = filter(None, (own_words(line, known) for line in longest))
    images = [link.url.canonical for link in links if link.element == "img" and link.in_content]
    return [
        *((crc32(line.encode()), len(line)) for line in own),
        *((crc32(image.encode()), ENOUGH_NEW_TEXT) for image in images[:_MOST_IMAGES]),
    ]


def _may_be_generated(url: UrlShape, links: Sequence[Link]) -> bool:
    if len(url.filters) > 2 or has_calendar_word(url) or date_in(url):
        return True
    if len(url.filters) == 2 and not url.has_page_number:
        # ?shelf=2&n=31 may be a product. A filtered list offers more filters.
        targets = (link.url.canonical for link in links if "?" in link.url.canonical)
        return any(adds_a_filter(shape_of(target), url) for target in targets)
    return url.has_page_number


def words_of(url: UrlShape) -> set[str]:
    values = " ".join([url.path, *(value for _, value in url.params)])
    return set(_WORD.findall(values.lower()))


def own_title(title: str, link: Referral) -> str:
    """A title may name a product as its URL does, but not repeat what its source's URL says.

    That of a filtered list may spell out all its filters, and count its rows.
    """
    if link.turns_the_page:
        return own_words(title, words_of(link.to))
    if not link.origin.filters or (link.may_number_a_page and not _lists_filters(title, link.to)):
        return own_words(title, words_of(link.origin))
    known = words_of(link.to) | words_of(link.origin)
    known.update(word for name, _ in link.to.params for word in _WORD.findall(name.lower()))
    return " ".join(sorted({word for word in own_words(title, known).split() if word.isalpha()}))


def _lists_filters(title: str, url: UrlShape) -> bool:
    """As "3 rows where price = 57, sorted by grade" does for ?price=57&sort=grade."""
    in_title = set(_WORD.findall(title.lower()))
    named = [name.lower() in in_title for name, value in url.filters if value.lower() in in_title]
    return len(named) > 1 and any(named)


def own_words(line: str, known: set[str]) -> str:
    """The line without its dates and the `known` words."""
    line = line[:_LONGEST_LINE]
    if _YEAR.search(line):
        line = _NUMBER_AND_NEIGHBOURS.sub(" ", line)
    return " ".join(word for word in _WORD.findall(line.lower()) if word not in known)
