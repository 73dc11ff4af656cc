"""A page's one parse, and the limits on what is parsed."""

import re
from collections import defaultdict
from itertools import accumulate

import turbohtml
import turbohtml.detect  # Registers the "whatwg-" codecs, which decode as the parser does.
from turbohtml import Element

from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import charset

MAX_TAGS = 1_000_000
MAX_LINKS = 200_000
MAX_NESTING = 5_000

# One walk of the tree finds all of these, since a walk for each would cost more than the parse.
_INDEXED_TAGS = frozenset(
    "area audio base body embed frame h1 h2 h3 iframe img link meta noframes noscript object "  # noqa: SIM905
    "script source style template title track video".split()
)
# Like a browser, the parser puts what lies deeper than this side by side.
_DEEPEST_ELEMENTS = "/*" * 512
# A tag of any element but those that have no end tag, or need none.
_NESTING_TAG = re.compile(
    rb"<(/?)(?!(?:area|br|col|dd|dt|hr|img|input|li|link|meta|option|p|source|td|th|tr|wbr)\b)[a-z]",
    re.IGNORECASE,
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
    """A parsed page, with its elements by tag. It raises FetchError for a page past a limit."""

    def __init__(self, body: bytes, content_type: str) -> None:
        tags = body.count(b"<")
        if tags > MAX_TAGS:
            raise FetchError(Code.TOO_LARGE, f"the page has more than {MAX_TAGS:,} tags")
        if "xhtml" in content_type:
            body = _SELF_CLOSED.sub(rb"<\1\2></\1>", body)
        try:
            self.tree = _parse(body, charset(content_type))
        except LookupError:  # A browser ignores a charset that it does not know.
            self.tree = _parse(body, None)
        if tags > MAX_NESTING and self.tree.xpath(_DEEPEST_ELEMENTS):
            _check_nesting(body)

        self.encoding = (self.tree.encoding or "utf-8").lower()
        self.query_codec = _QUERY_CODECS.get(self.encoding, self.encoding)
        self._index()
        if self.all("template"):
            self.tree.remove("template")  # Its content is not part of the page.
            self._index()
        if len(self.all("a")) > MAX_LINKS:
            raise FetchError(Code.TOO_LARGE, f"the page has more than {MAX_LINKS:,} links")

    def _index(self) -> None:
        self._by_tag: dict[str, list[Element]] = defaultdict(list)
        self._by_tag["a"] = self.tree.select("a")
        for element in self.tree.iter_elements(_INDEXED_TAGS):
            self._by_tag[element.tag].append(element)

    def all(self, tag: str) -> list[Element]:
        """The elements with one of the indexed tags, also those since taken out of the tree."""
        return self._by_tag[tag]


def _parse(body: bytes, label: str | None) -> turbohtml.Document:
    return turbohtml.parse(
        body,
        encoding=label,
        detect_encoding=True,
        positions=False,
        allow_declarative_shadow_roots=False,
    )


def _check_nesting(body: bytes) -> None:
    steps = (-1 if is_end_tag else 1 for is_end_tag in _NESTING_TAG.findall(body))
    if max(accumulate(steps), default=0) > MAX_NESTING:
        raise FetchError(Code.TOO_LARGE, f"tags are nested more than {MAX_NESTING:,} deep")


def decode(body: bytes, encoding: str) -> str:
    """The text of a page whose `Markup` has this encoding."""
    return body.decode(f"whatwg-{encoding}").removeprefix("\ufeff")


def as_utf8(body: bytes, content_type: str) -> bytes:
    """The page in UTF-8, for a browser. It raises FetchError for a page past a limit."""
    return decode(body, Markup(body, content_type).encoding).encode()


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


def check_size(html: bytes) -> None:
    """Does nothing, since `as_utf8` checks the size. It goes with web/encoding.py."""
