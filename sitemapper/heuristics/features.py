"""What the content model sees of each passage of a page. Any change here needs a new training.

A first guess for a passage is a sum of weights: those of its terms, and those of the names of the
boxes around it. Its features are that guess, the guesses around it, and the shape of the page.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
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


class _Names(NamedTuple):
    """What the boxes around a passage say of it."""

    total: float = 0
    least: float = 0
    most: float = 0
    alike: int = 0
    """The longest row of like boxes that it lies in, as cards and posts are."""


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
    return {f"<{tag}", *[f".{part.lower()}" for part in _NAME_PART.findall(names, 0, 200)]}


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


class Features:
    """The features of a page's passages, under the model's weights for terms."""

    def __init__(self, layout: Layout, weights: Mapping[str, float]) -> None:
        self._layout = layout
        self._weights = weights
        passages = layout.passages
        self._names = self._read_names()
        self._terms = list(map(text_terms, passages))
        self._scores = list(map(self._weigh, self._terms))
        self._guesses = [
            0.5 + tanh((score + self._names[passage.box].total) / 2) / 2
            for passage, score in zip(passages, self._scores, strict=True)
        ]
        self._sizes = [len(passage.text) for passage in passages]
        content = [size * guess for size, guess in zip(self._sizes, self._guesses, strict=True)]
        # Running sums, so that a summary of any stretch of passages takes constant time.
        self._size_before = [0, *accumulate(self._sizes)]
        self._linked_before = [0, *accumulate([passage.linked for passage in passages])]
        self._content_before = [0.0, *accumulate(content)]
        self._content = self._content_before[-1] + 1
        titles = [index for index, passage in enumerate(passages) if passage.box.tag == "h1"]
        self._title = max(titles, key=self._guesses.__getitem__, default=-1)

    def rows(self) -> Iterator[tuple[float, ...]]:
        """A row of numbers for each passage."""
        passages = self._layout.passages
        of_page = self._of_page()
        places = self._places()
        sections = self._sections()
        section: tuple[float, ...] = (0, 0, *_NOTHING)
        repeats = Counter([passage.text for passage in passages])
        seen = set()
        title_words = set(_WORD.findall(self._layout.title.lower()))
        guesses = [-1, *self._guesses, -1]
        for index, passage in enumerate(passages):
            text, box, terms = passage.text, passage.box, self._terms[index]
            section = sections.get(index, section)
            yield (
                *guesses[index : index + 3],
                self._scores[index],
                len(text),
                passage.linked / len(text),
                _KINDS.get(box.tag, 9 if box.tag in HEADINGS else 0),
                box.zone,
                text[-1] in ".!?:。",
                text in seen,
                repeats[text],
                len(terms & title_words) / len(terms),
                index - self._title if self._title >= 0 else 10_000,
                self._content_before[index] / self._content,
                1 - self._content_before[index + 1] / self._content,
                *self._summary(max(0, index - _NEIGHBOURS), index)[:2],
                *self._summary(index + 1, min(len(passages), index + 1 + _NEIGHBOURS))[:2],
                *self._names[box],
                *places[box],
                *section,
                *of_page,
            )
            seen.add(text)

    def _weigh(self, terms: set[str]) -> float:
        return round(sum(map(self._weights.get, terms, repeat(0.0))), 4)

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
        kinds = {(box.tag, box.names) for box in boxes}
        scores = {kind: self._weigh(name_terms(*kind)) for kind in kinds}
        looks = {
            box: (box.parent, box.tag, box.names.partition(" ")[0])
            for box in boxes
            if box.end - box.start > 1
        }
        alike = Counter(looks.values())
        names: dict[Box | None, _Names] = {None: _Names()}
        for box in boxes:
            total, least, most, in_a_row = names[box.parent]
            score = 0 if box in unnamed else scores[box.tag, box.names]
            if box in looks:
                in_a_row = max(in_a_row, alike[looks[box]])
            names[box] = _Names(total + score, min(least, score), max(most, score), in_a_row)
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
        sections: dict[int, tuple[float, ...]] = {}
        worst = 0.0
        for start, end in pairwise([*headings, len(passages)]):
            score = self._scores[start]
            worst = 0 if start == self._title else min(worst, score)
            sections[start] = (score, worst, *self._summary(start, end))
        return sections

    def _of_page(self) -> tuple[float, ...]:
        passages = self._layout.passages
        in_main = sum([len(passage.text) for passage in passages if passage.box.zone == 1])
        pairs = zip(self._sizes, self._guesses, strict=True)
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
