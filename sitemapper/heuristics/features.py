"""What the content model sees of each passage of a page. Any change here needs a new training.

A first guess for a passage is a sum of weights: those of its terms, and those of the names of the
boxes around it. Its features are that guess, the guesses around it, and the shape of the page.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import accumulate, pairwise, repeat
from math import tanh
from typing import NamedTuple

from sitemapper.heuristics.passages import HEADINGS, Box, Layout, Passage

_NAME_PART = re.compile(r"[A-Z]?[a-z]{2,}|[A-Z]{2,}(?![a-z])")
_WORD = re.compile(r"[^\W\d]+|[©$€£%?|]")
_CHARACTERS_READ = 80
# The names of a box with more of the text than this describe the page, as "has-sidebar" does.
_WRAPPER_SHARE = 0.9
_SHORTEST_PROSE = 150
_NEIGHBOURS = 5
_KINDS = {
    "p": 1,
    "pre": 2,
    "table": 3,
    "ul": 4,
    "ol": 4,
    "dl": 4,
    "li": 5,
    "h1": 6,
    "h2": 7,
    "h3": 8,
}
_OG_TYPES = {"article": 1, "website": 2, "product": 3}
_CURRENCY_SIGNS = frozenset("$€£")

_Summary = tuple[float, float, float, float]
"""Of some passages: their mean guess, their share of the page's content, the share of their text
that is links, and their mean length."""
_NOTHING: _Summary = (-1, -1, -1, -1)


_Names = tuple[float, float, float, int]
"""Of the boxes around a passage: the sum, the least and the most of their scores, and the longest
row of like boxes that it lies in, as cards and posts do."""

Row = tuple[tuple[float, ...], ...]
"""A passage's features, in groups: its own, and those that it shares with its box, with its
section and with the page."""


class _Place(NamedTuple):
    """Where a passage lies. The core is the boxes that hold over half of the page's content."""

    passages: int
    box: _Summary
    outer_box: _Summary
    beside_title: _Summary = _NOTHING
    """The largest box around it that does not hold the page's heading."""
    beside_core: _Summary = _NOTHING
    share_with_title: float = 1
    """The share of the content in the smallest box that holds both it and the heading."""
    share_with_core: float = 1
    levels_from_core: int = 0


def name_terms(tag: str, names: str) -> set[str]:
    """The terms of a box: "<div", and ".post" and ".body" for the class postBody."""
    return set(" .".join([f"<{tag}", *_NAME_PART.findall(names, 0, 200)]).lower().split())


def text_terms(passage: Passage) -> set[str]:
    """The terms of a passage: its first words, its zone, and roughly its length and links."""
    size = len(passage.text)
    terms = set(_WORD.findall(passage.text[:_CHARACTERS_READ].lower()))
    terms.add(f"={size.bit_length()} {3 * passage.linked // size}")
    terms.add(f"=zone {passage.box.zone}")
    return terms


def wrappers(layout: Layout) -> set[Box]:
    """The boxes whose names do not count."""
    before = [0, *accumulate([len(passage.text) for passage in layout.passages])]
    most = _WRAPPER_SHARE * before[-1]
    return {box for box in layout.boxes if before[box.end] - before[box.start] > most}


class Weights:
    """The model's weight for each term."""

    def __init__(self, by_term: Mapping[str, float]) -> None:
        self._weight = by_term.get
        # A site uses the same names on all its pages.
        self.of_box = lru_cache(maxsize=4096)(self._of_box)

    def of_terms(self, terms: set[str]) -> float:
        """Rounded, so that the order of a set does not show in the sum."""
        return round(100 * sum(map(self._weight, terms, repeat(0.0)))) / 100

    def _of_box(self, tag: str, names: str) -> float:
        return self.of_terms(name_terms(tag, names))


class Features:
    """The features of a page's passages, under the model's weights for terms."""

    def __init__(self, layout: Layout, weights: Weights) -> None:
        self._layout = layout
        self._weigh = weights.of_terms
        self._name_score = weights.of_box
        passages = layout.passages
        self._names = self._read_names()
        self._terms = list(map(text_terms, passages))
        self._scores = list(map(self._weigh, self._terms))
        self.guesses = [
            0.5 + tanh((score + self._names[passage.box][0]) / 2) / 2
            for passage, score in zip(passages, self._scores, strict=True)
        ]
        self._sizes = [len(passage.text) for passage in passages]
        content = [size * guess for size, guess in zip(self._sizes, self.guesses, strict=True)]
        # Running sums, so that a summary of any stretch of passages takes constant time.
        self._size_before = [0, *accumulate(self._sizes)]
        self._linked_before = [0, *accumulate([passage.linked for passage in passages])]
        self._content_before = [0.0, *accumulate(content)]
        self._content = self._content_before[-1] + 1
        titles = [index for index, passage in enumerate(passages) if passage.box.tag == "h1"]
        self._title = max(titles, key=self.guesses.__getitem__, default=-1)

    def rows(self, indexes: Iterable[int]) -> Iterator[Row]:
        """The features of these passages, which must be given in the page's order."""
        passages = self._layout.passages
        count = len(passages)
        of_page = self._of_page()
        places = self._places()
        sections = self._sections()
        headings = list(sections)
        texts = [passage.text for passage in passages]
        repeats = Counter(texts)
        first_places = dict(zip(reversed(texts), reversed(range(count)), strict=True))
        title_words = set(_WORD.findall(self._layout.title.lower()))
        guesses = [-1, *self.guesses, -1]
        for index in indexes:
            passage = passages[index]
            text, box, terms = passage.text, passage.box, self._terms[index]
            own = (
                *guesses[index : index + 3],
                self._scores[index],
                len(text),
                passage.linked / len(text),
                _KINDS.get(box.tag, 9 if box.tag in HEADINGS else 0),
                box.zone,
                text[-1] in ".!?:。",
                first_places[text] < index,
                repeats[text],
                len(terms & title_words) / len(terms),
                index - self._title if self._title >= 0 else 10_000,
                self._content_before[index] / self._content,
                1 - self._content_before[index + 1] / self._content,
                *self._summary(max(0, index - _NEIGHBOURS), index)[:2],
                *self._summary(index + 1, min(count, index + 1 + _NEIGHBOURS))[:2],
                *self._names[box],
            )
            heading = headings[bisect_right(headings, index) - 1]
            yield own, places[box], sections[heading], of_page

    def _summary(self, start: int, end: int) -> _Summary:
        size = self._size_before[end] - self._size_before[start]
        if not size:
            return _NOTHING
        content = self._content_before[end] - self._content_before[start]
        linked = self._linked_before[end] - self._linked_before[start]
        return content / size, content / self._content, linked / size, size / (end - start)

    def _read_names(self) -> dict[Box | None, _Names]:
        boxes = self._layout.boxes
        unnamed = wrappers(self._layout)
        looks = {
            box: (box.parent, box.tag, box.names.partition(" ")[0])
            for box in boxes
            if box.end - box.start > 1
        }
        alike = Counter(looks.values())
        names: dict[Box | None, _Names] = {None: (0, 0, 0, 0)}
        for box in boxes:
            total, least, most, in_a_row = names[box.parent]
            score = 0 if box in unnamed else self._name_score(box.tag, box.names)
            if box in looks:
                in_a_row = max(in_a_row, alike[looks[box]])
            names[box] = (total + score, min(least, score), max(most, score), in_a_row)
        return names

    def _places(self) -> dict[Box | None, tuple[float, ...]]:
        """Each box's `_Place`, as a flat row. A box that adds no passage has its parent's."""
        count = len(self._layout.passages)
        whole = self._summary(0, count)
        places: dict[Box | None, _Place] = {None: _Place(count, whole, whole)}
        rows: dict[Box | None, tuple[float, ...]] = {None: _flat(places[None])}
        for box in self._layout.boxes:
            outer = places[box.parent]
            if box.end - box.start in (1, outer.passages):
                places[box], rows[box] = outer, rows[box.parent]
            else:
                places[box] = self._place(box, outer)
                rows[box] = _flat(places[box])
        return rows

    def _place(self, box: Box, outer: _Place) -> _Place:
        own = self._summary(box.start, box.end)
        _, share, _, _ = own
        _, outer_box, _, beside_title, beside_core, with_title, with_core, levels = outer
        if box.start <= self._title < box.end:
            with_title = share
        elif beside_title is _NOTHING:
            beside_title = own
        if share > 0.5:
            with_core = share
        else:
            levels += 1
            beside_core = own if beside_core is _NOTHING else beside_core
        count = box.end - box.start
        return _Place(
            count, own, outer_box, beside_title, beside_core, with_title, with_core, levels
        )

    def _sections(self) -> dict[int, tuple[float, ...]]:
        """By each heading: its score, the worst since the page's own, and what follows it."""
        passages = self._layout.passages
        headings = [index for index, passage in enumerate(passages) if passage.box.tag in HEADINGS]
        sections: dict[int, tuple[float, ...]] = {-1: (0, 0, *_NOTHING)}
        worst = 0.0
        for start, end in pairwise([*headings, len(passages)]):
            score = self._scores[start]
            worst = 0 if start == self._title else min(worst, score)
            sections[start] = (score, worst, *self._summary(start, end))
        return sections

    def _of_page(self) -> tuple[float, ...]:
        passages = self._layout.passages
        in_main = sum([len(passage.text) for passage in passages if passage.box.zone == 1])
        pairs = zip(self._sizes, self.guesses, strict=True)
        prose = sum([size * guess for size, guess in pairs if size >= _SHORTEST_PROSE])
        without_price = sum(map(_CURRENCY_SIGNS.isdisjoint, self._terms))
        return (
            self._content,
            self._content / (in_main + 1),
            prose / self._content,
            in_main / self._size_before[-1],
            self._linked_before[-1] / self._size_before[-1],
            without_price / len(passages),
            _OG_TYPES.get(self._layout.og_type, 0),
        )


def _flat(place: _Place) -> tuple[float, ...]:
    summaries = (*place.box, *place.outer_box, *place.beside_title, *place.beside_core)
    return (place.passages, *summaries, *place[-3:])
