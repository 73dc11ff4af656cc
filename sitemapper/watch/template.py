"""Telling the template's changes from a page's own. The template is what pages share.

What counts is that the change is shared. "In stock" may be on every page, and is still one page's
own when it leaves that page alone.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from itertools import chain

from sitemapper.readers.blocks import ENTRIES, Block, Shape, Zone, unpack
from sitemapper.watch.definition import Difference

_SECTION = 5
"""So many pages can have a template of their own, as the pages of a manual have their sidebar."""
_SECTION_IN_MAIN = 10
_NEARLY_ALL = 0.9
_REMOVED, _ADDED = range(2)


class TemplateChanges:
    """The changes that the pages of one host share. Count every page, then ask for each."""

    def __init__(self, pages: int, blocks_now: Callable[[], Iterable[Block]]) -> None:
        """`pages` were compared in all. `blocks_now` gives the blocks of all that the host has."""
        self._pages = pages
        self._blocks_now = blocks_now
        self._shared: dict[int, Counter[int]] = defaultdict(Counter)
        """For removed and for added blocks, the pages on which that befell each hash."""
        self._on_originals: Counter[int] = Counter()
        """The removals again, less those on copies, such as the variants of one product."""
        self._places: Counter[str] = Counter()
        self._shared_boxes: set[str] = set()
        """The places in a sidebar where many pages got the same new block. Such a box is the
        template's also on a page where it has other links, as a calendar may."""
        self._still_there: set[int] | None = None

    def count(self, difference: Difference) -> None:
        removed = {block.hash for block in difference.removed}
        self._shared[_REMOVED].update(removed)
        self._shared[_ADDED].update({block.hash for block in difference.added})
        if not difference.new.is_a_copy:
            self._on_originals.update(removed)
        self._places.update({each.place for each in difference.blocks if each.zone == Zone.EDGE})
        for block in difference.added:
            if block.zone == Zone.SIDE and self._shared[_ADDED][block.hash] >= _SECTION:
                self._shared_boxes.add(block.place)

    def of(self, difference: Difference) -> set[Block]:
        """Returns those of the page's removed and added blocks that are the template's."""
        removed = {
            block
            for block in difference.removed
            if self._is_shared(block, _REMOVED) or self._has_left_a_section(block)
        }
        places = {block.place for block in removed if block.shape != Shape.NAVIGATION}
        return removed | {
            block
            for block in difference.added
            if self._is_shared(block, _ADDED)
            or (block.place in places and self._is_a_replacement(block))
        }

    def _is_shared(self, block: Block, side: int) -> bool:
        pages = self._shared[side][block.hash]
        if block.shape == Shape.NAVIGATION and block.zone in (Zone.EDGE, Zone.SIDE):
            return True
        if block.zone == Zone.EDGE:
            # A header or a footer that differs anew on every page has a clock or a counter.
            varies = block.shape != Shape.PRICE and self._is_nearly_all(self._places[block.place])
            return varies or pages >= _SECTION or (pages > 1 and 2 * pages > self._pages)
        if _is_the_pages_own(block):
            return False
        if _is_of_side_links(block) and block.place in self._shared_boxes:
            return True
        if block.shape == Shape.VALUE or (block.shape in ENTRIES and block.zone != Zone.SIDE):
            return self._is_nearly_all(pages)
        return pages > (1 if block.zone == Zone.SIDE else 2) and 2 * pages > self._pages

    def _is_nearly_all(self, pages: int) -> bool:
        return pages > 2 and pages >= _NEARLY_ALL * self._pages

    def _has_left_a_section(self, block: Block) -> bool:
        """Whether many pages had it, and none has any more."""
        least = _SECTION if block.zone == Zone.SIDE else _SECTION_IN_MAIN
        if self._on_originals[block.hash] < least or block.shape in (Shape.VALUE, Shape.PRICE):
            return False
        if self._still_there is None:
            many = {each for each, pages in self._on_originals.items() if pages >= _SECTION}
            self._still_there = {each.hash for each in self._blocks_now() if each.hash in many}
        return block.hash not in self._still_there

    def _is_a_replacement(self, block: Block) -> bool:
        return self._shared[_ADDED][block.hash] >= _SECTION and not _is_the_pages_own(block)


def shared_blocks(pages: Iterable[bytes]) -> set[int]:
    """Returns the hashes that a sample of a host's pages shares, as a template would be."""
    sample = [{block.hash for block in unpack(page)} for page in pages]
    least = max(2, min(_SECTION, len(sample) // 2 + 1))
    counts = Counter(chain.from_iterable(sample))
    return {hashed for hashed, pages_with_it in counts.items() if pages_with_it >= least}


def may_be_the_template(difference: Difference, shared: set[int]) -> bool:
    """For a record, which is written before the other pages are known. It errs towards no.

    `shared` has the hashes of the blocks that many pages had in the last run.
    """
    if difference.named or difference.order:
        return False
    removed = [block for block in difference.removed if block.shape != Shape.NAVIGATION]
    if not all(block.hash in shared for block in removed):
        return False
    places = {block.place for block in removed}
    for block in difference.blocks:
        if block.shape == Shape.NAVIGATION and block.zone in (Zone.EDGE, Zone.SIDE):
            continue
        is_outside = block.zone == Zone.EDGE or (block.zone == Zone.SIDE and not _is_short(block))
        if not is_outside or block.shape == Shape.PRICE or block.place not in places:
            return False
    return True


def _is_of_side_links(block: Block) -> bool:
    return block.shape == Shape.TARGETS and block.zone == Zone.SIDE and bool(block.place)


def _is_short(block: Block) -> bool:
    return block.shape in (Shape.VALUE, Shape.PRICE)


def _is_the_pages_own(block: Block) -> bool:
    """A shop may well change the same price, or sell out, on all of its pages at once."""
    return block.shape == Shape.PRICE or (block.shape == Shape.VALUE and block.zone == Zone.MAIN)
