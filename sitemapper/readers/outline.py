"""Cutting a page into blocks: paragraphs, values, the entries of lists, cards and menus.

All that a visitor can read goes into some block. Tags and names only say what kind it is. The walk
runs on every page, so it takes a long text, a long list or a menu in one step.
"""

import re
from itertools import pairwise
from zlib import crc32

from turbohtml import Element, Text

from sitemapper.heuristics import parts, volatile
from sitemapper.heuristics.parts import Name, name_of
from sitemapper.readers.blocks import Block, Shape, Zone, pack, target_hash
from sitemapper.readers.links import HIDDEN_EMAIL
from sitemapper.readers.page import Page
from sitemapper.web import visible
from sitemapper.web.markup import outermost

_BLOCK_LEVEL = frozenset(
    "address article aside blockquote details div dl figure footer form h1 h2 h3 h4 h5 h6 header "  # noqa: SIM905
    "li main nav p pre section td tr".split()
)
_NEVER_SPLIT = frozenset(("pre", "dl", "svg", "select", "h1", "h2", "h3", "h4", "h5", "h6"))
_PROSE = frozenset(("p", "pre", "dl", "blockquote", "h2", "h3", "h4", "h5", "h6"))
_ENTRIES = frozenset(("li", "tr", "article", "a"))
_MAY_REPEAT = frozenset(("div", "section", "figure", "td"))
_WITH_A_TARGET = frozenset(("a", "img", "video", "audio", "source", "embed", "object"))
_NO_TARGET = ("#", "javascript:")
_ORIGIN = re.compile(r"(?:https?:)?//[^/\0]*/?")
_WAY_UP = re.compile(r"\0(?:\.{0,2}/)+")
_WORD = re.compile(r"\w")
_SPACE = b" \t\n\r\f"

# The lengths are bytes of text without white space.
_LONGEST_SHORT_TEXT = 60
_LONGEST_ITEM = 200
_LONG_TEXT = 1_500
_FEWEST_HIDDEN_WORDS = 8
_LONG_RUN = 8
_CROWD = 12
_LONG_LIST = 25
_DEEPEST = 100

# This makes a named tuple in half the time that its class takes.
_new = tuple.__new__


def read_blocks(page: Page) -> None:
    """With the `text` or `markdown` extra it keeps each block's words too, for the diff."""
    keeps_words = "text" in page.parser.extras or "markdown" in page.parser.extras
    outline = _Outline(page, keeps_words)
    page.document.blocks = pack(outline.blocks)
    if keeps_words:
        page.document.extras["lines"] = outline.lines


class _Outline:
    """Walks down a page's tree as far as its blocks."""

    def __init__(self, page: Page, keeps_words: bool) -> None:
        self.blocks: list[Block] = []
        self.lines: list[tuple[int, str]] = []
        """The hash and the text of each block."""
        self._page = page
        self._keeps_words = keeps_words
        self._own_keys = {page.url.key, (page.document.canonical or page.url).key}
        markup = page.markup
        self._tags_with_targets = _WITH_A_TARGET.union(
            each.tag for each in markup.styled_with_files
        )
        bodies = markup.all("body")
        text = "".join(body.text for body in bodies)
        self._has_times = volatile.has_relative_time(text, page.facts.lang or "")
        chosen = markup.tree.select(page.parser.content) if page.parser.content else []
        has_main = markup.all("main") or any(role == "main" for role, _ in markup.roles)
        zone = Zone.MAIN if chosen else Zone.SIDE if has_main else Zone.UNKNOWN
        for root in outermost(chosen) or bodies:
            self._visit(root, "", zone, 0)
        if not chosen:
            self._add_what_was_taken_out()

    def _add_what_was_taken_out(self) -> None:
        """Frames, and prose behind a "read more" or in a dialog. A hidden token is no prose."""
        markup, page = self._page.markup, self._page
        for box in markup.hidden_by_style + markup.all("dialog"):
            is_taken_out = box.parent is None and box not in markup.hidden
            if is_taken_out and len(box.text.split()) >= _FEWEST_HIDDEN_WORDS:
                self._add_hidden(box)
        for frame in markup.all("iframe"):
            is_ignored = page.parser.ignore and frame.matches(page.parser.ignore)
            if frame.attr("src") and frame not in page.hidden and not is_ignored:
                self._add_targets([frame.attr("src") or ""], "iframe", Zone.UNKNOWN)

    def _add_hidden(self, box: Element) -> None:
        """A hidden box of links is a menu that drops down."""
        if not self._add_menu(box, name_of("nav", None, None, None), Zone.EDGE):
            self._add_text(box, "", "", Zone.UNKNOWN)

    def _visit(
        self, element: Element, place: str, zone: int, depth: int, repeats: bool = False
    ) -> None:
        tag = element.tag
        text = element.text
        if not text or text.isspace():
            if tag != "a":
                self._add_targets(self._targets_in(element), place, zone)
            elif not self._add_entry(element, place, zone):
                self._add_text(element, "", place, zone)
            return
        name = name_of(tag, element.attr("class"), element.attr("id"), element.attr("role"))
        if name.landmark == "nav" and self._add_menu(element, name, zone):
            return
        if name.landmark and (name.landmark != "nav" or tag == "nav"):
            zone = _zone_within(zone, name.landmark, element)
            if zone == Zone.EDGE and self._add_crowded_edge(element, name):
                return
        is_entry = (repeats or tag in _ENTRIES) and not name.is_contribution
        if is_entry and self._add_entry(element, place, zone):
            return
        if depth > _DEEPEST or tag in _NEVER_SPLIT or not _has_parts(element):
            self._add_text(element, name.css, place, zone)
        elif tag not in ("ul", "ol") or not self._add_long_list(element, name.css or place, zone):
            self._visit_children(element, len(text), name.css or place, zone, depth + 1)

    def _visit_children(
        self, parent: Element, size: int, place: str, zone: int, depth: int
    ) -> None:
        children = []
        loose = ""
        for child in parent.children:
            if isinstance(child, Element):
                children.append(child)
            elif isinstance(child, Text) and not child.text.isspace() and _WORD.search(child.text):
                loose += f" {self._lasting([child.text], zone)}"
        if loose:
            self._add_words(loose.strip(" ,|·•\n\t"), [], place, zone)
        if len(children) == 1 and not loose:
            self._visit(children[0], place, zone, depth)
            return
        # Links in the midst of a sentence are a part of it, and no cards.
        is_a_sentence = len(loose) > 2 * parts.LONGEST_LABEL
        looks = [_look(child) for child in children]
        repeated = _repeated(looks)
        run: list[Element] = []
        # The last two may be a footer that has no name.
        for number, child in enumerate(children):
            look = looks[number]
            if look in _PROSE and number < len(children) - 2:
                run.append(child)
                continue
            if run:
                self._add_run(run, place, zone, depth)
                run = []
            if (is_a_sentence and look == "a") or (size > _LONG_TEXT and _is_long(child, size)):
                self._add_text(child, "", place, zone)
            else:
                self._visit(child, place, zone, depth, look in repeated)

    def _add_run(self, run: list[Element], place: str, zone: int, depth: int) -> None:
        """Many paragraphs in a row are one block."""
        text = "".join([self._text_of(each, zone) for each in run]) if len(run) >= _LONG_RUN else ""
        if len(text) < _LONGEST_SHORT_TEXT * len(run) or parts.has_cards(run):
            for element in run:
                self._visit(element, place, zone, depth)
            return
        self._add_words(text, run, place, zone)
        self._add_targets(self._targets_in(*run), place, zone)

    def _text_of(self, element: Element, zone: int) -> str:
        text = element.text
        if self._has_times and volatile.may_tell_a_time(text):
            return self._lasting(list(element.strings), zone)
        return volatile.without_clock(text) if zone == Zone.EDGE else text

    def _lasting(self, strings: list[str], zone: int) -> str:
        text = volatile.without_relative_times(strings) if self._has_times else "".join(strings)
        return volatile.without_clock(text) if zone == Zone.EDGE else text

    def _add_text(self, element: Element, css: str, place: str, zone: int) -> None:
        text = self._text_of(element, zone)
        if len(text) < 4 * _LONGEST_SHORT_TEXT and parts.is_like_a_counter(text):
            css = parts.css_of_the_number(element, css)
        if text:
            self._add_words(text, [element], css or place, zone)
        self._add_targets(self._targets_in(element), css or place, zone)

    def _add_words(self, text: str, elements: list[Element], place: str, zone: int) -> None:
        squeezed = text.encode().translate(None, _SPACE)
        if not squeezed:
            return
        hashed = crc32(squeezed)
        # The spaces that a visitor sees count too, unless a time has been taken out between them.
        if len(squeezed) < _LONG_TEXT and len(elements) == 1 and text == elements[0].text:
            hashed = crc32(elements[0].to_text().encode(), hashed)
        shape = parts.shape_of(text) if len(squeezed) <= _LONGEST_SHORT_TEXT else Shape.TEXT
        self._add((hashed, shape, zone, place, 0), elements, text)

    def _targets_in(self, *elements: Element) -> list[str]:
        """Where their links lead, and their images come from."""
        tags = self._tags_with_targets
        targets = []
        for element in elements:
            for holder in element.iter_elements(tags, include_self=True):
                target = holder.attr("href") or _source_of(holder)
                # A theme may number its tabs anew on each load, and Cloudflare its addresses.
                if target and not target.startswith(_NO_TARGET) and HIDDEN_EMAIL not in target:
                    targets.append(target)
        return targets

    def _add_targets(self, targets: list[str], place: str, zone: int) -> None:
        """They are a block of their own, since a shared text may link to each page's own URL."""
        if targets:
            joined = volatile.lasting_form(targets).replace(f"http://{self._page.url.host}/", "/")
            hashed = crc32(_WAY_UP.sub("\0", f"\0{joined}").encode())
            self.blocks.append(_new(Block, (hashed, Shape.TARGETS, zone, place, 0)))

    def _add(self, block: tuple[int, int, int, str, int], of: list[Element], text: str) -> None:
        self.blocks.append(_new(Block, block))
        if self._keeps_words:
            lines = list(map(visible.as_one_line, of)) or [" ".join(text.split())]
            self.lines += [(block[0], line) for line in lines]

    def _add_menu(self, menu: Element, name: Name, zone: int) -> bool:
        """Its links are one block. A sentence or a price beside them counts like any other."""
        text = menu.text.encode().translate(None, _SPACE)
        others = parts.texts_beside_links(menu)
        if 2 * sum(map(len, others)) > len(text) + parts.LONGEST_LABEL:
            return False
        zone = _zone_within(zone, "nav", menu)
        self._add_links(menu, text, name.css, zone)
        for other in others:
            # Outside the main content, a few words between a menu's links are its headings.
            if zone == Zone.MAIN or parts.shape_of(other) != Shape.VALUE:
                self._add_words(self._lasting([other], zone), [], name.css, zone)
        return True

    def _add_crowded_edge(self, edge: Element, name: Name) -> bool:
        """A header or a footer with many links is a menu, and whatever stands between them."""
        links = edge.select("a")
        if len(links) < _CROWD or edge.select_one("main, article, h1"):
            return False
        words = "".join([link.text for link in links]).encode().translate(None, _SPACE)
        self._add_links(edge, words, name.css, Zone.EDGE)
        for text in parts.texts_beside_links(edge):
            self._add_words(self._lasting([text], Zone.EDGE), [], name.css, Zone.EDGE)
        return True

    def _add_links(self, menu: Element, words: bytes, place: str, zone: int) -> None:
        hrefs = [link.attr("href") or "" for link in menu.select("a")]
        # Only an address with a query can vary from load to load, and few of a menu's have one.
        plain = _ORIGIN.sub("/", "\0".join([href for href in hrefs if "?" not in href]))
        paths = plain + _paths([href for href in hrefs if "?" in href])
        self._add((crc32(words + paths.encode()), Shape.NAVIGATION, zone, place, 0), [menu], "")

    def _add_long_list(self, entries: Element, place: str, zone: int) -> bool:
        """A long list of bare links, such as an index, is one block."""
        links = entries.select("a")
        if len(links) < _LONG_LIST or entries.select_one("img"):
            return False
        texts = "\0".join([link.text for link in links]).encode().translate(None, _SPACE)
        if len(texts) - len(links) + 1 < len(entries.text.encode().translate(None, _SPACE)):
            return False
        paths = _paths([link.attr("href") or "" for link in links]).encode().split(b"\0")[1:]
        each_link = list(map(bytes.__add__, texts.split(b"\0"), paths))
        any_order = crc32(b"".join(sorted(each_link)))
        in_order = crc32(b"".join(each_link)) & 0xFFFF
        shape = Shape.NAVIGATION if zone == Zone.EDGE else Shape.LINKS
        self._add((any_order, shape, zone, place, in_order), [entries], "")
        return True

    def _add_entry(self, entry: Element, place: str, zone: int) -> bool:
        """Adds a list's entry as one block, unless it is too long or holds a list of its own."""
        text = self._text_of(entry, zone)
        squeezed = text.encode().translate(None, _SPACE)
        link = parts.link_of_a_card(entry, len(squeezed))
        url = link and self._page.head.resolve((link.attr("href") or "").partition("#")[0])
        if link and url and url.key not in self._own_keys:
            shape = parts.shape_of_a_card(text, link, len(squeezed), zone)
            hashed = crc32(squeezed + _paths(self._targets_in(entry)).encode())
            self._add((hashed, shape, zone, place, target_hash(url.canonical)), [entry], text)
            return True
        is_plain = len(squeezed) <= _LONGEST_ITEM and entry.tag not in ("a", "article")
        if not is_plain or entry.select_one("li, tr, h1, nav, :scope div div"):
            return False
        if squeezed:
            shape = parts.shape_of(text) if len(squeezed) <= _LONGEST_SHORT_TEXT else Shape.TEXT
            if shape == Shape.TEXT or (entry.tag in ("li", "tr") and shape != Shape.NAVIGATION):
                shape = Shape.ITEM
            self._add((crc32(squeezed), shape, zone, place, 0), [entry], text)
        self._add_targets(self._targets_in(entry), place, zone)
        return True


def _has_parts(element: Element) -> bool:
    """Whether it holds blocks, or links with no more than a label beside them."""
    if next(element.iter_elements(_BLOCK_LEVEL), None) is not None:
        return True
    return element.tag != "a" and parts.is_just_links(element, element.select("a"))


def _is_long(child: Element, parents_size: int) -> bool:
    """Whether it is a long text by itself, and no wrapper around most of its parent."""
    size = len(child.text) if child.tag in ("section", "div", "table", "ol", "ul") else 0
    if size < _LONG_TEXT:
        return False
    is_a_chapter = child.tag == "section" or child.closest("main, article, [role=main]")
    return 2 * size < parents_size * (1.5 if is_a_chapter else 1) and parts.is_prose(child, size)


def _look(element: Element) -> str:
    """What the entries of one list have alike."""
    tag = element.tag
    if tag not in _MAY_REPEAT:
        return tag
    return f"{tag}.{(element.attr('class') or '').lstrip().partition(' ')[0]}"


def _repeated(looks: list[str]) -> set[str]:
    boxes = sorted(look for look in looks if "." in look)
    return {look for look, following in pairwise(boxes) if look == following}


def _zone_within(zone: int, landmark: str, element: Element) -> int:
    if landmark == "main" or (landmark == "article" and zone == Zone.UNKNOWN):
        is_certain = element.tag == "main" or element.attr("role") == "main"
        return Zone.MAIN if is_certain or zone == Zone.UNKNOWN else zone
    if zone in (Zone.MAIN, Zone.EDGE) or landmark == "article":
        return zone
    if landmark == "aside":
        return Zone.SIDE
    return zone if element.closest("section, article, aside") else Zone.EDGE


def _source_of(holder: Element) -> str:
    source = holder.attr("data-src") or holder.attr("src") or holder.attr("data")
    return source or (holder.attr("style") or "").partition("url(")[2].partition(")")[0]


def _paths(targets: list[str]) -> str:
    """The lasting form of the targets, alike from every folder and on every host."""
    joined = f"\0{volatile.lasting_form(targets)}"
    return _WAY_UP.sub("\0", _ORIGIN.sub("", joined) if "//" in joined else joined)
