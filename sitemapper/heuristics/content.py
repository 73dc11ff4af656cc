"""Finding a page's main content: by landmarks, then by the usual names, then the whole body.

When in doubt, text is kept, because a missed change is worse than a false one.
"""

from collections import Counter, defaultdict
from enum import StrEnum, auto
from functools import lru_cache

from turbohtml import Element, Node

from sitemapper.heuristics.vocabulary import words
from sitemapper.web.markup import Markup, ancestors_of, below, outermost, within

_BOILERPLATE_ROLES = {"navigation", "complementary", "banner", "contentinfo", "search"}
_MAYBE_CONSENT = "div:is([id*=cookie i], [class*=cookie i], [id*=consent i], [class*=consent i])"
_CONTROLS = "[aria-controls]:is([aria-expanded], [role=tab]):not([aria-haspopup])"
_NOT_AROUND_PANELS = (
    "nav, header, dialog, [role*=dialog], [role=menu], [role=listbox], [role=tooltip]"
)
_OWN_PARTS = "article, section, blockquote, figure, details, li, a"
# Inside one of these, "content" names a chapter or a box and not the page's content.
_NOT_AROUND_CONTENT = "article, section, .section, nav, aside, header, footer"


class Purpose(StrEnum):
    """What an id or a class says that its element is for."""

    CONTENT = auto()
    EDGE = auto()
    """A header or a footer."""
    SIDEBAR = auto()
    MENU = auto()


def open_closed_panels(markup: Markup) -> None:
    """Shows the tabs and answers that are a click away, since they are content."""
    closed = markup.hidden + markup.hidden_by_style
    controls = markup.tree.select(_CONTROLS) if any(box.attr("id") for box in closed) else []
    controlled = {name for each in controls for name in (each.attr("aria-controls") or "").split()}
    panels = {box for box in closed if _is_a_panel(box, controlled)}
    if panels:
        markup.is_rearranged |= not panels.isdisjoint(markup.hidden)
        markup.hidden = [box for box in markup.hidden if box not in panels]
        markup.hidden_by_style = [box for box in markup.hidden_by_style if box not in panels]


def _is_a_panel(box: Element, controlled: set[str]) -> bool:
    if box.attr("role") == "tabpanel" or (box.attr("hidden") or "").lower() == "until-found":
        return True
    is_named = words("content.part.panel").search(box.attr("class") or "")
    if not is_named and box.attr("id") not in controlled:
        return False
    return box.closest(_NOT_AROUND_PANELS) is None and not _is_mostly_links(box)


class MainContent:
    """The part of a page that is its own: `roots`, less the boilerplate within them.

    `selector` is SITEMAPPER_CONTENT. What it matches is taken whole.
    """

    def __init__(self, markup: Markup, selector: str | None) -> None:
        self._markup = markup
        self.boilerplate: list[Element] = []
        self._around_titles = ancestors_of(markup.all("h1"))
        if selector:
            self.roots = outermost(markup.tree.select(selector)) or markup.all("body")
        else:
            self.roots = self._by_landmarks() or self._by_names()
        self.boilerplate = outermost(self.boilerplate)
        self.is_told_apart = bool(selector or self.boilerplate) or self.roots != markup.all("body")

        tags = markup.linking_tags
        self.linking_elements = within(self.roots, tags) - within(self.boilerplate, tags)
        """The elements of the main content that can hold a link, also the hidden ones."""

    def remove_boilerplate(self) -> None:
        for element in self.boilerplate:
            element.extract()

    def _by_landmarks(self) -> list[Element]:
        mains = self._markup.all("main") + self._with_role({"main"})
        roots = outermost([main for main in mains if main.attr("hidden") is None])
        # An empty main element is a place for a script to fill, or a target for a skip link.
        roots = [root for root in roots if root.select_one("*") or root.text.strip()]
        if roots:
            inside = below(self._landmark_boilerplate(), roots)
            self.boilerplate = [part for part in inside if not self._is_title_block(part)]
        return roots

    def _with_role(self, roles: set[str]) -> list[Element]:
        return [element for role, element in self._markup.roles if role in roles]

    def _landmark_boilerplate(self) -> list[Element]:
        markup = self._markup
        asides = [aside for aside in markup.all("aside") if not _is_note(aside)]
        edges = _of_the_page(markup.all("header")) + _of_the_page(markup.all("footer"))
        return (
            markup.all("nav")
            + asides
            + edges
            + self._with_role(_BOILERPLATE_ROLES)
            + self._dialogs()
        )

    def _dialogs(self) -> list[Element]:
        """The boxes that lie over the page, such as the one that asks to accept cookies."""
        markup = self._markup
        dialogs = self._with_role({"dialog", "alertdialog"})
        for box in markup.tree.select(_MAYBE_CONSENT) if markup.mentions(b"ookie") else ():
            if words("content.part.consent").search(f"{box.attr('id')} {box.attr('class')}"):
                dialogs.append(box)
        return [box for box in dialogs if box not in self._around_titles]

    def _is_title_block(self, part: Element) -> bool:
        """Whether this is a header that holds the page's own heading, and not the site's menu."""
        if (
            part.tag not in ("header", "div")
            or part.attr("role")
            or part not in self._around_titles
        ):
            return False
        if part.closest("main, [role=main]"):
            return True
        return len(self._markup.all("h1")) == 1 and part.select_one("a[href]") is None

    def _by_names(self) -> list[Element]:
        bodies = self._markup.all("body")
        if not bodies:
            return []
        named = _named_elements(self._markup)
        boilerplate = self._landmark_boilerplate() + _named_boilerplate(named)
        root = self._named_content(named[Purpose.CONTENT], boilerplate) or bodies[0]
        # Some themes give such a name to a wrapper around the whole page.
        content = named[Purpose.CONTENT] + self._markup.all("article")
        wrappers = ancestors_of(inner for inner in content if inner in self._around_titles)
        self.boilerplate = [
            part
            for part in below(boilerplate, [root])
            if part not in wrappers and not self._is_title_block(part)
        ]
        if self.boilerplate and not _has_text_outside(root, set(self.boilerplate)):
            self.boilerplate = []
        return [root]

    def _named_content(self, named: list[Element], boilerplate: list[Element]) -> Element | None:
        """The one element that is named as the content, if it looks the part."""
        candidates = [box for box in outermost(named) if not box.closest(_NOT_AROUND_CONTENT)]
        with_id = [element for element in candidates if _purpose(element.attr("id"))]
        candidates = with_id or candidates
        if len(candidates) != 1:
            return None
        candidate = candidates[0]
        # A hero's box may be named "main" too, and hold the heading and little else.
        size = len(candidate.to_text())
        beside = self._text_beside(candidate, boilerplate)
        rest = sum(len(part.to_text()) for part in beside)
        return candidate if size and size >= rest * (0.5 if with_id else 1) else None

    def _text_beside(self, inner: Element, boilerplate: list[Element]) -> list[Node]:
        """The parts of the body that are neither this element nor boilerplate."""
        markup = self._markup
        left_out = {
            inner,
            *boilerplate,
            *markup.hidden,
            *markup.hidden_by_style,
            *markup.all("noscript"),
        }
        around = ancestors_of(left_out).difference(left_out)
        beside: list[Node] = []
        waiting: list[Node] = [*markup.all("body")]
        while waiting:
            for child in waiting.pop():
                if child in around:
                    waiting.append(child)
                elif child not in left_out:
                    beside.append(child)
        return beside


def _of_the_page(edges: list[Element]) -> list[Element]:
    """Leaves out the headers or footers of an article, and those of cards, which come in a row."""
    edges = [edge for edge in edges if not _is_in_a_part(edge)]
    if len(edges) < 2:
        return edges
    looks = Counter(map(_look, edges))
    return [edge for edge in edges if looks[_look(edge)] == 1 or _is_at_the_top(edge)]


def _is_in_a_part(edge: Element) -> bool:
    return isinstance(edge.parent, Element) and edge.parent.closest(_OWN_PARTS) is not None


def _look(edge: Element) -> tuple[object, ...]:
    """What the same part of two cards has alike."""
    parent = edge.parent
    around = (parent.tag, parent.attr("class")) if isinstance(parent, Element) else ()
    return edge.attr("id"), edge.attr("class"), *around


def _is_at_the_top(edge: Element) -> bool:
    return isinstance(edge.parent, Element) and edge.parent.tag == "body"


def _is_note(aside: Element) -> bool:
    """Manuals put their footnotes and warnings in aside elements."""
    return bool(words("content.part.note").search(f"{aside.attr('role')} {aside.attr('class')}"))


@lru_cache(maxsize=4096)
def _purpose(names: str | None) -> Purpose | None:
    for name in (names or "").lower().split():
        for purpose in Purpose:
            if words(f"content.purpose.{purpose}").fullmatch(name):
                return purpose
    return None


def _named_elements(markup: Markup) -> dict[Purpose, list[Element]]:
    named: dict[Purpose, list[Element]] = defaultdict(list)
    # Old pages are laid out in tables.
    cells = [element for element in markup.with_id if element.tag in ("table", "td")]
    for element in markup.tree.select("div") + markup.all("ul") + cells:
        purpose = _purpose(element.attr("id")) or _purpose(element.attr("class"))
        # A section's id is made from its heading, which may well be "Navigation".
        if purpose and not element.has_class("section"):
            named[purpose].append(element)
    for footer in markup.tree.select("body > :is(p, section):is(#footer, .footer)"):
        named[Purpose.EDGE].append(footer)
    return named


def _named_boilerplate(named: dict[Purpose, list[Element]]) -> list[Element]:
    edges = _of_the_page(named[Purpose.EDGE])
    if len(edges) > 4:  # They are the headers of cards or boxes, not of the page.
        edges = [edge for edge in edges if _purpose(edge.attr("id"))]
    # A restaurant's menu is no list of links.
    menus = [menu for menu in outermost(named[Purpose.MENU]) if _is_mostly_links(menu)]
    return edges + menus + named[Purpose.SIDEBAR]


def _is_mostly_links(element: Element) -> bool:
    in_links = sum(len(link.text.split()) for link in element.select("a"))
    return 2 * in_links >= len(element.text.split())


def _has_text_outside(root: Element, boilerplate: set[Element]) -> bool:
    waiting = [root]
    while waiting:
        for child in waiting.pop():
            if not isinstance(child, Element):
                if child.text.strip():
                    return True
            elif child not in boilerplate and child.tag not in ("script", "style"):
                waiting.append(child)
    return False
