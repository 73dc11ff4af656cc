"""A page as a list of hashed blocks, from which the diff tells a page's own changes from the rest.

outline.py cuts a page into blocks. Here is what a block is, and how a page's fit into 1 kB.
"""

import struct
from collections import defaultdict
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple
from zlib import crc32

MAX_BYTES = 1_000

_BYTES_A_BLOCK = 6
_BYTES_A_TARGET = 2
_MOST_BYTES_OF_PLACES = 300


class Shape(IntEnum):
    """What a block is."""

    TEXT = 0
    VALUE = 1
    """Three words at most, such as "In stock". Many pages may have it, and each as its own."""
    PRICE = 2
    """A value that is an amount of money."""
    TARGETS = 3
    """Where the links and images of the block before it lead."""
    ITEM = 4
    """An entry of a list, or a row of a table."""
    NAVIGATION = 5
    """Plain links of a menu or a pager, or the count of what a list shows."""
    CARD = 6
    """A link to another page, with perhaps an image, a price or a few lines."""
    LONG_CARD = 7
    """A linked heading with a longer text, as a blog shows a post."""
    CARDS = 8
    """A whole list of cards, where there is no room for each."""
    LINKS = 9
    """A long list of bare links, such as an index."""


class Zone(IntEnum):
    """Where the markup puts a block. It never decides alone that a block does not count."""

    UNKNOWN = 0
    MAIN = 1
    SIDE = 2
    EDGE = 3
    """The header or the footer of the page."""


class Block(NamedTuple):
    """One block of a page. Two are the same if their hashes are."""

    hash: int
    shape: int
    zone: int
    place: str
    """CSS for the block's element, or for the nearest one around it that has a name."""
    target: int = 0
    """For a card, the `target_hash` of its page. For a list of cards, a hash of their order."""

    @property
    def group(self) -> tuple[str, int, int]:
        """The blocks of one group are merged if the page has too many."""
        return self.place, self.zone, _MERGED_AS[self.shape]


ENTRIES = (Shape.ITEM, Shape.CARD, Shape.LONG_CARD, Shape.CARDS, Shape.LINKS)
_MERGED_AS = (
    *(Shape.TEXT, Shape.TEXT, Shape.TEXT, Shape.TARGETS, Shape.ITEM, Shape.NAVIGATION),
    *(Shape.CARDS, Shape.CARDS, Shape.CARDS, Shape.CARDS),
)
# What merging costs least goes first. A card that is merged can no longer be told from an edit.
_READINESS: dict[int, float] = {Shape.NAVIGATION: 100, Shape.TARGETS: 3, Shape.CARDS: 0.2}
_CARD = int(Shape.CARD)


def target_hash(url: str) -> int:
    """Of a canonical URL's path and query, so that it is the same on a staging host."""
    return crc32(url.split("/", 3)[-1].encode()) & 0xFFFF


def merged(members: list[Block]) -> Block:
    """One block for a group. The order of a list's entries does not change its hash."""
    place, zone, shape = members[0].group
    hashes = [block.hash for block in members]
    in_order = crc32(struct.pack(f"<{len(hashes)}I", *hashes))
    if shape == Shape.TEXT:
        return Block(in_order, shape, zone, place)
    any_order = crc32(struct.pack(f"<{len(hashes)}I", *sorted(hashes)))
    return Block(any_order, shape, zone, place, in_order & 0xFFFF)


def groups_of(blocks: list[Block]) -> dict[tuple[str, int, int], list[Block]]:
    groups: dict[tuple[str, int, int], list[Block]] = defaultdict(list)
    for block in blocks:
        groups[block.place, block.zone, _MERGED_AS[block.shape]].append(block)
    return groups


def with_merged(blocks: list[Block], groups: Collection[tuple[str, int, int]]) -> list[Block]:
    """Each of these groups becomes one block, where its first member was."""
    members = groups_of(blocks)
    kept = []
    for block in blocks:
        group = block.group
        if group not in groups:
            kept.append(block)
        elif group in members:
            whole = members.pop(group)
            kept.append(merged(whole) if len(whole) > 1 else block)
    return kept


def pack(blocks: list[Block]) -> bytes:
    """At most MAX_BYTES: the largest groups are merged, and a merged change is still a change."""
    packed = _as_bytes(blocks) if len(blocks) * _BYTES_A_BLOCK <= MAX_BYTES else b""
    if packed and len(packed) <= MAX_BYTES:
        return packed
    blocks = _with_few_places(blocks)
    sizes = {group: _size(members) for group, members in groups_of(blocks).items()}
    excess = sum(sizes.values()) + len(_names(blocks)) + 1 - MAX_BYTES
    chosen = set()
    for group in sorted(sizes, key=lambda group: -sizes[group] * _READINESS.get(group[2], 1)):
        if excess > 0:
            chosen.add(group)
            excess -= sizes[group] - _BYTES_A_BLOCK - _BYTES_A_TARGET
    if excess > 0:  # With no places there are at most 20 groups.
        return pack([block._replace(place="") for block in blocks])
    return _as_bytes(with_merged(blocks, chosen))


def _size(blocks: list[Block]) -> int:
    """Of one group."""
    return len(blocks) * (_BYTES_A_BLOCK + _BYTES_A_TARGET * (blocks[0].shape >= _CARD))


def _with_few_places(blocks: list[Block]) -> list[Block]:
    """Menus lose their names, and then what lies at the page's edge or comes last."""
    blocks = [
        each._replace(place="") if each.shape == Shape.NAVIGATION else each for each in blocks
    ]
    names = _names(sorted(blocks, key=lambda block: block.zone == Zone.EDGE))
    if len(names) <= _MOST_BYTES_OF_PLACES:
        return blocks
    kept = set(names[:_MOST_BYTES_OF_PLACES].decode(errors="ignore").split("\n")[:-1])
    return [each if each.place in kept else Block(*each[:3], "", each.target) for each in blocks]


def _names(blocks: list[Block]) -> bytes:
    return "\n".join(dict.fromkeys(block.place for block in blocks)).encode()


def _as_bytes(blocks: list[Block]) -> bytes:
    """The count, then a column for each field of a block, then the names of the places."""
    hashes, shapes, zones, places, targets = zip(*blocks, strict=True) if blocks else [()] * 5
    numbers = {place: number for number, place in enumerate(dict.fromkeys(places))}
    kinds = [shape << 2 | zone for shape, zone in zip(shapes, zones, strict=True)]
    of_cards = [target for shape, target in zip(shapes, targets, strict=True) if shape >= _CARD]
    count = len(blocks)
    layout = f"<B{count}B{count}B{count}I{len(of_cards)}H"
    columns = struct.pack(layout, count, *kinds, *map(numbers.get, places), *hashes, *of_cards)
    return columns + "\n".join(numbers).encode()


def unpack(packed: bytes) -> list[Block]:
    count = packed[0]
    kinds = packed[1 : 1 + count]
    numbers = packed[1 + count : 1 + 2 * count]
    layout = f"<{count}I{sum(kind >> 2 >= _CARD for kind in kinds)}H"
    values = struct.unpack_from(layout, packed, 1 + 2 * count)
    places = packed[1 + 2 * count + struct.calcsize(layout) :].decode().split("\n")
    targets = iter(values[count:])
    return [
        Block(
            hash_, kind >> 2, kind & 3, places[number], next(targets) if kind >> 2 >= _CARD else 0
        )
        for hash_, kind, number in zip(values, kinds, numbers, strict=False)
    ]
