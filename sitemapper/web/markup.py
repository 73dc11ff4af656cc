"""A page's one parse, the limits on what is parsed, and questions about its tree."""

import re
from collections import defaultdict
from collections.abc import Iterable

import turbohtml
import turbohtml.detect  # Registers the "whatwg-" codecs, which decode as the parser does.
from turbohtml import Element, Namespace, Node

from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import charset
from sitemapper.web.streaming import finish_streaming

MAX_TAGS = 1_000_000
MAX_LINKS = 200_000
MAX_NESTING = 5_000

LINKING_TAGS = frozenset(
    "a area audio embed frame iframe image img link object script source style track use "  # noqa: SIM905
    "video".split()
)
BLOCK_TAGS = frozenset(
    "blockquote button caption center dialog dir fieldset form hgroup legend menu ol option "  # noqa: SIM905
    "search table td th ul".split()
)
"""The blocks that the library's `to_text` would decorate, leave out or run together."""

# One walk of the tree finds all of these, since a walk for each would cost more than the parse.
_INDEXED_TAGS = (LINKING_TAGS - {"a"}).union(
    BLOCK_TAGS,
    ("base", "body", "meta", "noframes", "noscript", "template", "title", "h1", "h2", "h3"),
    ("article", "aside", "footer", "header", "main", "nav"),
)
_INERT_TEMPLATES = "template:not([shadowrootmode=open i], [shadowrootmode=closed i])"
NAMES_A_FILE = re.compile(r"url\(|image-set\(|@import", re.IGNORECASE)
_HIDING_STYLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.I)
_SPILLS = ":not(link, meta, style)"
_OVERNESTED = "a a a, :is(h1, h2, h3) :is(h1, h2, h3) :is(h1, h2, h3)"
_LARGE_PAGE = 200_000
# The parser may look at every open element for each tag. This many looks take most of a second.
_MOST_LOOKS = 60_000_000
_GLANCE_BYTES = 8192
_DEEPEST_LEVEL = 512
# Like a browser, the parser puts what lies deeper than this side by side.
_DEEPEST_ELEMENTS = "/*" * _DEEPEST_LEVEL
_TAG = re.compile(rb"<(/?)([a-z][a-z\d-]*)")
# These have no end tag, or need none.
_NEVER_NESTED = frozenset(
    b"area br col dd dt hr img input li link meta option p td th tr wbr".split()
)
# In XHTML these end where they start. The HTML parser would leave them open.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe|a|h[1-3])(\s[^<>]*)?/>")
# Python's codec for a link's query, where it is not known by the Encoding Standard's name.
_QUERY_CODECS = {
    "big5": "big5hkscs",
    "euc-kr": "cp949",
    "gbk": "gb18030",
    "iso-8859-8-i": "iso-8859-8",
    "replacement": "utf-8",
    "shift_jis": "cp932",
    "utf-16be": "utf-8",
    "utf-16le": "utf-8",
    "windows-874": "cp874",
    "x-mac-cyrillic": "mac-cyrillic",
    "x-user-defined": "cp1252",
}


class Markup:
    """A page as a browser with scripts parses it, with its elements by tag.

    Raises FetchError for a page past a limit.
    """

    def __init__(self, body: bytes, content_type: str) -> None:
        tags = body.count(b"<")
        if tags > MAX_TAGS:
            raise FetchError(Code.TOO_LARGE, f"the page has more than {MAX_TAGS:,} tags")
        self._body = body
        if tags > MAX_NESTING and _has_many_open_tags(body):
            _check_nesting(body)
        if "xhtml" in content_type:
            body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
        try:
            self.tree = _parse(body, charset(content_type))
        except LookupError:  # A browser ignores a charset that it does not know.
            self.tree = _parse(body, None)

        self.encoding = (self.tree.encoding or "utf-8").lower()
        self.query_codec = _QUERY_CODECS.get(self.encoding, self.encoding)
        self.is_rearranged = b"S:" in body and finish_streaming(self.tree)
        """Whether the page's text is another than a plain parse of its markup gives."""
        self._index()
        if self.all("template"):
            self.tree.remove(_INERT_TEMPLATES)  # Only shadow roots are part of the page.
            self._index()

        self.blocks = [block for tag in BLOCK_TAGS for block in self.all(tag)]
        self.overnested = self.tree.select(_OVERNESTED) if len(body) > _LARGE_PAGE else []
        """Links and headings whose text would be read again for each one around them."""
        self.with_id = self.tree.find_all(id=True)
        self.named_anchors = self.tree.select("a[name]")
        self.hidden: list[Element] = []
        self.hidden_by_style: list[Element] = []
        self.styled_with_files: list[Element] = []
        self.roles: list[tuple[str, Element]] = []
        for element in self.tree.select("[hidden], [style], [role]"):
            self._index_by_attributes(element)
        self.linking_tags = LINKING_TAGS.union(element.tag for element in self.styled_with_files)

        for noscript in self.all("noscript"):
            self._parse_noscript(noscript)
        if len(self.all("a")) > MAX_LINKS:
            raise FetchError(Code.TOO_LARGE, f"the page has more than {MAX_LINKS:,} links")

    def _index(self) -> None:
        self._by_tag: dict[str, list[Element]] = defaultdict(list)
        self._by_tag["a"] = self.tree.select("a")
        for element in self.tree.iter_elements(_INDEXED_TAGS):
            self._by_tag[element.tag].append(element)

    def _index_by_attributes(self, element: Element) -> None:
        if element.attr("hidden") is not None and element.tag not in ("html", "body"):
            self.hidden.append(element)
        style = element.attr("style")
        if style:
            if _HIDING_STYLE.search(style):
                self.hidden_by_style.append(element)
            if NAMES_A_FILE.search(style):
                self.styled_with_files.append(element)
        for role in words_of(element, "role")[:1]:
            self.roles.append((role, element))

    def _parse_noscript(self, noscript: Element) -> None:
        """With scripts on, a noscript element holds mere text. Only its links are indexed."""
        if noscript.namespace is not Namespace.HTML:
            return
        source = noscript.text
        if source.count("<") > MAX_NESTING:
            _check_nesting(source.encode())
        fallback = turbohtml.parse_fragment(source, positions=False).remove("template")
        # Without scripts, anything else ends the head or the paragraph, and spills into the page.
        if noscript.closest("head, p") and (fallback.text.strip() or fallback.select_one(_SPILLS)):
            self.is_rearranged |= bool(fallback.text.strip()) or _comes_before_title(noscript)
        noscript.clear()
        noscript.extend(list(fallback))
        for element in noscript.iter_elements(LINKING_TAGS | {"meta"}):
            if element.tag != "meta" or element.attr("http-equiv"):
                self._by_tag[element.tag].append(element)

    def mentions(self, text: bytes) -> bool:
        """Whether the markup has these bytes: a glance that spares most pages a search."""
        return text in self._body

    def source(self) -> str:
        """The page's markup as text."""
        return decode(self._body, self.encoding)

    def all(self, tag: str) -> list[Element]:
        """The elements with one of the indexed tags, also those since taken out of the tree."""
        return self._by_tag[tag]


def _parse(body: bytes, label: str | None) -> turbohtml.Document:
    return turbohtml.parse(
        body,
        encoding=label,
        detect_encoding=True,
        positions=False,
        scripting=True,
        allow_declarative_shadow_roots=False,
    )


def _comes_before_title(element: Element) -> bool:
    return any(isinstance(node, Element) and node.tag == "title" for node in element.next_siblings)


def _has_many_open_tags(body: bytes) -> bool:
    """A glance that spares the usual page a closer look. It counts a <br> as left open."""
    open_tags = 0
    for start in range(0, len(body), _GLANCE_BYTES):
        part = body[start : start + _GLANCE_BYTES]
        open_tags = max(0, open_tags + part.count(b"<") - 2 * part.count(b"</"))
        if open_tags > _DEEPEST_LEVEL:
            return True
    return False


def _check_nesting(body: bytes) -> None:
    """Refuses, before the parse, a page whose nesting would hold the parser up for long."""
    depth = 0
    looks = 0
    for tag in _TAG.finditer(body.lower()):
        if tag[2] not in _NEVER_NESTED:
            depth += -1 if tag[1] else 1
        looks += depth
        if depth > MAX_NESTING or looks > _MOST_LOOKS:
            # Many end tags are implied, so only the parser knows whether the page is that deep.
            if not _parse(body[: tag.start()], None).xpath(_DEEPEST_ELEMENTS):
                return
            detail = f"tags are nested more than {MAX_NESTING:,} deep"
            if depth <= MAX_NESTING:
                detail = f"too many of the page's tags are nested some {depth:,} deep"
            raise FetchError(Code.TOO_LARGE, detail)


def decode(body: bytes, encoding: str) -> str:
    """The text of a page whose `Markup` has this encoding."""
    return body.decode(f"whatwg-{encoding}").removeprefix("\ufeff")


def as_utf8(body: bytes, content_type: str) -> bytes:
    """The page in UTF-8, for a browser. It raises FetchError for a page past a limit."""
    return Markup(body, content_type).source().encode()


def is_selector(css: str) -> bool:
    """Whether the parser can search by this CSS."""
    try:
        Element("p").select(css)
    except ValueError:
        return False
    return True


def words_of(element: Element, attribute: str) -> list[str]:
    """The lowercase words of an attribute such as `rel`."""
    return (element.attr(attribute) or "").lower().replace(",", " ").split()


# ---- Where elements lie. Each of these takes linear time, however deep the page is nested.


def ancestors_of(elements: Iterable[Element]) -> set[Node]:
    found: set[Node] = set()
    for element in elements:
        for ancestor in element.ancestors:
            if ancestor in found:
                break
            found.add(ancestor)
    return found


def below(elements: list[Element], others: list[Element]) -> list[Element]:
    """Those of the elements that lie inside one of the others."""
    is_inside: dict[Node, bool] = dict.fromkeys(others, True)
    found = []
    for element in elements:
        passed = []
        answer = False
        for ancestor in element.ancestors:
            if ancestor in is_inside:
                answer = is_inside[ancestor]
                break
            passed.append(ancestor)
        is_inside.update(dict.fromkeys(passed, answer))
        if answer:
            found.append(element)
    return found


def outermost(elements: list[Element]) -> list[Element]:
    """Each of the elements that lies inside none of the rest, once."""
    if len(elements) < 2:
        return elements
    inner = set(below(elements, elements))
    return [element for element in dict.fromkeys(elements) if element not in inner]


def within(elements: Iterable[Element], tags: Iterable[str]) -> set[Element]:
    """Those of these elements and of their descendants that have one of the tags."""
    found: set[Element] = set()
    for element in elements:
        found.update(element.iter_elements(tags, include_self=True))
    return found
