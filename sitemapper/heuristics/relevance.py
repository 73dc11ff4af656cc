"""Which passages of a page are its content, as a small learned model judges from that page alone.

The model is relevance.json: a weight for each term, and gradient-boosted trees over the features.
benchmarks/train.py makes it from the development pages of WCXB (Murrough Foley, CC BY 4.0) and from
a sample of three manuals.
"""

import json
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, reduce
from importlib.resources import files
from math import tanh
from operator import and_, getitem, lshift
from typing import Any

from sitemapper.heuristics.features import Features, Row, Weights
from sitemapper.heuristics.passages import HEADINGS, Box, Layout
from sitemapper.heuristics.prices import has_price
from sitemapper.heuristics.vocabulary import words

# On a page with less text than this, the landmarks are better evidence than the model.
_SMALL_PAGE = 2000
# How much a lost word counts beyond what it costs in F1.
_WEIGHT_OF_RECALL = 0.2
_CLEAN_SHARE = 0.85
_LEAST_CHANCE_IF_CLEAN = 0.05
_RUNNING_TEXT = HEADINGS.union(("p", "pre", "table", "ul", "ol", "dl"))
_PASSAGES_NEAR_TITLE = 8
# A first guess this near to 0 or to 1 stands, which spares the trees much of a page.
_SURE = 0.04
_LEAF_BITS = 8


class Model:
    """Weights and trees. A tree is a leaf's value, or [feature, threshold, if at most, if above].

    Walking 200 trees in Python would cost more than the page's parse. So each leaf is one bit of a
    large integer, and each value of a feature has a mask of the leaves that it can still reach.
    What all of a row's masks leave is one leaf of each tree (as in QuickScorer).
    """

    def __init__(self, stored: dict[str, Any]) -> None:
        self._weights = Weights(stored["weights"])
        self._scale: float = stored["scale"]
        self._bias: float = stored["bias"]
        self._leaves = 0
        self._planes = [0] * _LEAF_BITS
        """For each bit of a leaf's value, the leaves in which it is set."""
        self._splits: list[dict[float, tuple[int, int]]] = [{} for _ in range(stored["features"])]
        for tree in stored["trees"]:
            self._add(tree)
        self._thresholds = list(map(sorted, self._splits))
        self._masks = list(map(self._masks_of, self._splits))

    def chances(self, layout: Layout) -> list[float]:
        """For each passage, the chance that it is content."""
        features = Features(layout, self._weights)
        chances = list(features.guesses)
        unsure = [index for index, guess in enumerate(chances) if _SURE < guess < 1 - _SURE]
        for index, score in zip(unsure, self.scores(features.rows(unsure)), strict=True):
            chances[index] = 0.5 + tanh(score / 2) / 2
        return chances

    def scores(self, rows: Iterable[Row]) -> Iterator[float]:
        """The sum of the trees for each row, as log-odds."""
        reach_of_shared = cache(self._reach)
        for own, *shared in rows:
            leaves = self._reach(0, own)
            first = len(own)
            for group in shared:
                leaves &= reach_of_shared(first, group)
                first += len(group)
            counts = map(int.bit_count, map(leaves.__and__, self._planes))
            yield self._bias + self._scale * sum(map(lshift, counts, range(_LEAF_BITS)))

    def _reach(self, first: int, values: tuple[float, ...]) -> int:
        """The leaves that these values allow, for the features from that number on."""
        intervals = map(bisect_left, self._thresholds[first:], values)
        reach: int = reduce(and_, map(getitem, self._masks[first:], intervals))
        return reach

    def _add(self, tree: Any) -> int:
        """Numbers the tree's leaves, and returns their bits."""
        if isinstance(tree, int):
            leaf = 1 << self._leaves
            self._leaves += 1
            for bit in range(_LEAF_BITS):
                if tree >> bit & 1:
                    self._planes[bit] |= leaf
            return leaf
        feature, threshold, at_most, above = tree
        low, high = self._add(at_most), self._add(above)
        all_low, all_high = self._splits[feature].get(threshold, (0, 0))
        self._splits[feature][threshold] = (all_low | low, all_high | high)
        return low | high

    def _masks_of(self, splits: dict[float, tuple[int, int]]) -> list[int]:
        """For each interval between a feature's thresholds, the leaves that are not ruled out."""
        masks = [(1 << self._leaves) - 1] * (len(splits) + 1)
        for index, threshold in enumerate(sorted(splits)):
            not_low, not_high = (~leaves for leaves in splits[threshold])
            masks = [mask & (not_high if n <= index else not_low) for n, mask in enumerate(masks)]
        return masks


@cache
def trained_model() -> Model:
    return Model(json.loads((files("sitemapper.heuristics") / "relevance.json").read_bytes()))


def content_of(layout: Layout, model: Model | None = None) -> list[bool]:
    """For each passage, whether it is content."""
    if _is_small(layout):
        kept = [passage.box.zone == 1 for passage in layout.passages]
    else:
        chances = (model or trained_model()).chances(layout)
        least = _best_threshold(chances, [len(passage.text) for passage in layout.passages])
        kept = [chance >= least for chance in chances]
        _fill_clean_page(layout, chances, kept)
        _fill_running_text(layout, kept)
        _keep_headings(layout, kept)
    _keep_title_and_price(layout, kept)
    return kept


def _is_small(layout: Layout) -> bool:
    """Whether the page has little text, and its landmarks do not leave most of that out."""
    by_zone = dict.fromkeys((-1, 0, 1), 0)
    for passage in layout.passages:
        by_zone[passage.box.zone] += len(passage.text)
    return sum(by_zone.values()) < _SMALL_PAGE and by_zone[0] <= max(by_zone[1], _SMALL_PAGE / 4)


def _best_threshold(chances: list[float], sizes: list[int]) -> float:
    """The least chance of a passage that is worth keeping, by the page's expected F1 and recall."""
    ranked = sorted(zip(chances, sizes, strict=True), reverse=True)
    content = sum([chance * size for chance, size in ranked]) + 1e-9
    found = taken = 0.0
    scores = []
    for chance, size in ranked:
        found += chance * size
        taken += size
        scores.append((2 * found / (taken + content) + _WEIGHT_OF_RECALL * found / content, chance))
    return max(scores)[1]


def _fill_clean_page(layout: Layout, chances: list[float], kept: list[bool]) -> None:
    """Where nearly all of the main element is content, as in a manual, no holes are left in it."""
    inside = [index for index, passage in enumerate(layout.passages) if passage.box.zone == 1]
    taken = [index for index in inside if kept[index]]

    def size(indexes: list[int]) -> int:
        return sum([len(layout.passages[index].text) for index in indexes])

    if size(taken) > _CLEAN_SHARE * size(inside):
        for index in inside:
            if taken[0] < index < taken[-1] and chances[index] > _LEAST_CHANCE_IF_CLEAN:
                kept[index] = True


def _fill_running_text(layout: Layout, kept: list[bool]) -> None:
    """Where most of a box's text is content, so are its other plain paragraphs, lists and code."""
    balance: dict[Box | None, int] = defaultdict(int)
    for passage, is_kept in zip(layout.passages, kept, strict=True):
        if passage.box.tag in _RUNNING_TEXT:
            balance[passage.box.parent] += len(passage.text) if is_kept else -len(passage.text)
    for index, passage in enumerate(layout.passages):
        box = passage.box
        is_plain = box.tag in _RUNNING_TEXT and (box.names.isspace() or box.tag == "pre")
        if is_plain and box.zone >= 0 and balance[box.parent] > 0:
            kept[index] = True


def _keep_headings(layout: Layout, kept: list[bool]) -> None:
    """What is kept keeps its heading, or the label of its tab."""
    for index in reversed(range(len(kept) - 1)):
        box = layout.passages[index].box
        if kept[index + 1] and not kept[index] and box.zone >= 0:
            is_label = words("content.part.tab_label").search(box.names)
            kept[index] = box.tag in HEADINGS or is_label is not None


def _keep_title_and_price(layout: Layout, kept: list[bool]) -> None:
    """The page's own heading is content, and so is a price that stands right under it."""
    passages = layout.passages
    headings = [index for index, each in enumerate(passages) if each.box.tag == "h1"]
    titles = [index for index in headings if kept[index] or passages[index].box.zone == 1]
    # A theme may set it just above the content. The site's name, in its place, is a link.
    titles = titles or [
        index
        for index in headings
        if passages[index].box.zone == 0 and not passages[index].links and any(kept[index:][:3])
    ]
    for title in titles[:1]:
        kept[title] = True
        for index in range(title + 1, min(len(passages), title + 1 + _PASSAGES_NEAR_TITLE)):
            if passages[index].box.zone >= 0 and has_price(passages[index].text):
                kept[index] = True
                break
