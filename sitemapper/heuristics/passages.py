"""A page cut into passages, such as a paragraph, a list or a table, and the boxes around them.

A passage is kept or left out as a whole, so that no row goes missing from a table.
"""

from copy import deepcopy
from dataclasses import dataclass, field

from turbohtml import Element, Node, Text

from sitemapper.heuristics.content import MainContent
from sitemapper.web.markup import ancestors_of

HEADINGS = frozenset(("h1", "h2", "h3", "h4", "h5", "h6"))

_BLOCKS = HEADINGS.union(
    "address article aside blockquote center dd details dialog div dl dt fieldset figcaption "  # noqa: SIM905
    "figure footer form header hgroup li main menu nav ol p pre section summary table td th tr "
    "ul".split()
)
_NEVER_CUT = HEADINGS.union(("p", "pre", "nav"))
# With one of these in it, a list or a table lays out the page, or holds cards or posts.
_ATTRIBUTES = ("href", "class", "id", "role", "start", "colspan", "rowspan", "data-language")
_CARD_PARTS = "h1, h2, h3, h4, h5, h6, article, :scope div p"
_LAYOUT_PARTS = {
    "ul": _CARD_PARTS,
    "ol": _CARD_PARTS,
    "dl": "h1, h2, h3, h4, h5, h6, article",
    "table": "h1, h2, h3, table, form, :scope td div div div",
}


@dataclass(slots=True, eq=False)
class Box:
    """An element with text in it. Its passages are `passages[start:end]` of the page."""

    element: Element
    parent: "Box | None"
    tag: str
    names: str
    """Its class, id, role and itemprop."""
    zone: int
    """By the page's landmarks: 1 in the main content, 0 outside it, and -1 in boilerplate."""
    start: int
    end: int = 0


@dataclass(slots=True, eq=False)
class Passage:
    """One element with no block in it that counts, or the inline nodes between two blocks."""

    nodes: list[Node]
    box: Box
    """The passage's own element, or the one that holds its nodes."""
    text: str
    links: int
    linked: int
    """How many characters of the text lie in links."""


@dataclass
class Layout:
    """The passages of a page and its boxes, both in the page's order."""

    title: str
    og_type: str
    passages: list[Passage] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)


def cut_into_passages(root: Element, main: MainContent, layout: Layout) -> None:
    """Fills the layout with the root's passages and boxes."""
    _Cutter(layout, root, main).add_box(root, None, in_link=False)


class _Cutter:
    """Walks the tree once, down to the passages."""

    def __init__(self, layout: Layout, root: Element, main: MainContent) -> None:
        self.layout = layout
        blocks = list(root.iter_elements(_BLOCKS))
        self._holds_blocks = ancestors_of({block.parent: block for block in blocks}.values())
        self._zones = dict.fromkeys(main.roots, 1) | dict.fromkeys(main.boilerplate, -1)
        if root.parent is None:
            self._zones[root] = 1
        # A passage must not straddle two zones.
        self._around_zones = ancestors_of(self._zones)
        self._holds_blocks |= self._around_zones
        self._boxes = self._holds_blocks.union(blocks, self._zones)

    def add_box(self, element: Element, parent: Box | None, *, in_link: bool) -> None:
        passages, boxes = self.layout.passages, self.layout.boxes
        tag, attr = element.tag, element.attr
        is_one_passage = self._is_one_passage(element, tag)
        text = element.text if is_one_passage else ""
        if is_one_passage and (not text or text.isspace()):
            return
        names = f"{attr('class', '')} {attr('id', '')} {attr('role', '')} {attr('itemprop', '')}"
        zone = self._zones.get(element, parent.zone if parent else 0)
        box = Box(element, parent, tag, names, zone, len(passages))
        boxes.append(box)
        in_link = in_link or tag == "a"
        if is_one_passage:
            self._add_passage([element], text, box, in_link)
        else:
            inline: list[Node] = []
            for child in element:
                if isinstance(child, Element):
                    if child in self._boxes:
                        if inline:
                            self._add_inline(inline, box, in_link)
                            inline = []
                        self.add_box(child, box, in_link=in_link)
                    else:
                        inline.append(child)
                elif isinstance(child, Text) and (inline or not child.data.isspace()):
                    inline.append(child)
            if inline:
                self._add_inline(inline, box, in_link)
        box.end = len(passages)
        if box.end == box.start:
            boxes.pop()

    def _is_one_passage(self, element: Element, tag: str) -> bool:
        if element in self._around_zones:
            return False
        if tag in _NEVER_CUT or element not in self._holds_blocks:
            return True
        return tag in _LAYOUT_PARTS and element.select_one(_LAYOUT_PARTS[tag]) is None

    def _add_inline(self, nodes: list[Node], box: Box, in_link: bool) -> None:
        self._add_passage(nodes, "".join([node.text for node in nodes]), box, in_link)

    def _add_passage(self, nodes: list[Node], text: str, box: Box, in_link: bool) -> None:
        text = " ".join(text.split())
        if not text:
            return
        links = [a.text for node in nodes for a in node.iter_elements("a", include_self=True)]
        linked = len(text) if in_link else min(len(text), len(" ".join("".join(links).split())))
        self.layout.passages.append(Passage(nodes, box, text, len(links), linked))


def copy_of(layout: Layout, kept: list[bool]) -> Element:
    """A copy of the tree with only the kept passages, and the images that lie among them."""
    kept_before = [0]
    for is_kept in kept:
        kept_before.append(kept_before[-1] + is_kept)
    boxes: dict[Node, Box] = {box.element: box for box in layout.boxes}
    verdicts = {
        node: is_kept
        for passage, is_kept in zip(layout.passages, kept, strict=True)
        for node in passage.nodes
    }

    def copy(box: Box) -> Element:
        if kept_before[box.end] - kept_before[box.start] == box.end - box.start:
            return deepcopy(box.element)
        attributes = {
            name: box.element.attr(name) for name in _ATTRIBUTES if name in box.element.attrs
        }
        # The parser lets through tag names that no new element may have.
        result = Element(box.tag if box.tag.isalnum() else "div", attributes)
        place = box.start  # The passage that comes next.
        for child in box.element:
            inner = boxes.get(child)
            if inner:
                place = inner.end
                if kept_before[inner.end] > kept_before[inner.start]:
                    result.append(copy(inner))
                elif box.tag == "tr":
                    result.append(Element("td"))  # The other cells stay in their columns.
            elif child in verdicts:
                if child == layout.passages[place].nodes[-1]:
                    place += 1
                if verdicts[child]:
                    result.append(deepcopy(child))
            elif kept[min(place, box.end - 1)]:
                result.append(deepcopy(child))
        return result

    return copy(layout.boxes[0])
