"""Reading sitemaps by their bytes: XML, indexes, gzip, text, RSS and Atom (sitemaps.org)."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from lxml import etree

from sitemapper.web.compression import GZIP_MAGIC, decompress

MAX_URLS = 50_000
MAX_BYTES = 50 * 2**20
NOT_A_SITEMAP = "it is not a sitemap"
LISTS_NOTHING = "it lists no URL"

_CHUNK = 64 * 1024
_ROOT = re.compile(
    rb"(?:\s|<\?[^>]*+>|<!--.*?-->|<!DOCTYPE(?:[^>\[]|\[.*?\])*+>)*+"
    rb"(<(?:[\w.-]+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>/])",
    re.DOTALL,
)
_TEXT = re.compile(rb"(?:\s|#[^\n]*+)*+https?://", re.IGNORECASE)
_DECLARATION = re.compile(rb"""\s*(<\?xml\s[^>]*?encoding\s*=\s*["']([\w-]+)["'])""")
_LINE = re.compile(rb"[^\r\n]+")
_ENTITY = re.compile(rb"<!ENTITY\s+([\w.-]+)")
_TO_ESCAPE = re.compile(
    r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<(?=[\s\d=])|&(?:amp|lt|gt|quot|apos);|&(?!#\d+;|#x[0-9A-Fa-f]+;)",
    re.DOTALL,
)
_NAMED = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\udc80-\udcff]")
_ENTRIES = {"url", "sitemap", "item", "entry"}
_DATES = ("lastmod", "updated", "pubDate", "published")


class Listing(NamedTuple):
    """One entry of a sitemap: a page or, in an index, another sitemap."""

    location: str
    lastmod: str | None
    is_sitemap: bool
    alternates: tuple[tuple[str, str], ...] = ()
    """The hreflang code and the href of each <xhtml:link rel="alternate">."""


@dataclass
class Sitemap:
    """What one sitemap file lists."""

    entries: list[Listing] = field(default_factory=list)
    problem: str | None = None
    """Why the entries are not all that the file lists."""


def is_sitemap(body: bytes) -> bool:
    """Whether these first bytes of a file are a sitemap's."""
    head = _unpack(body, _CHUNK)[0][:_CHUNK]
    return bool(_ROOT.match(head) or _TEXT.match(head))


def read_sitemap(body: bytes) -> Sitemap | None:
    """What the file lists, or None if its bytes are no sitemap."""
    body, whole = _unpack(body, MAX_BYTES + 1)
    sitemap = Sitemap(problem=None if whole else "its gzip data is broken")
    if len(body) > MAX_BYTES:
        body = body[: max(body.rfind(b"\n", 0, MAX_BYTES), body.rfind(b">", 0, MAX_BYTES)) + 1]
        sitemap.problem = f"it is larger than {MAX_BYTES // 2**20} MiB"
    root = _ROOT.match(body[:_CHUNK])
    if root:
        entries = _xml_entries(body, root.start(1), sitemap)
    elif _TEXT.match(body[:_CHUNK]):
        entries = _text_entries(body)
    else:
        return None
    for entry in entries:
        if len(sitemap.entries) == MAX_URLS:
            sitemap.problem = f"it lists more than {MAX_URLS:,} URLs"
            break
        sitemap.entries.append(entry)
    return sitemap


def _unpack(body: bytes, most: int) -> tuple[bytes, bool]:
    """The file without its gzip layers and byte order mark, and whether the gzip data was whole."""
    whole = True
    for _ in range(3):
        if body.startswith(GZIP_MAGIC):
            try:
                body, ended = decompress(body, "gzip", most)
            except ValueError:
                return b"", False
            whole = whole and ended
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    return body.removeprefix(b"\xef\xbb\xbf"), whole


def _text_entries(body: bytes) -> Iterator[Listing]:
    for line in _LINE.finditer(body):
        location = line[0].decode("utf-8", "replace").strip()
        if location.lower().startswith(("http://", "https://")):
            yield Listing(location, None, is_sitemap=False)


def _xml_entries(body: bytes, root: int, sitemap: Sitemap) -> Iterator[Listing]:
    # The parser gets no DOCTYPE and no entity reference, so there is nothing to expand or load.
    entities = [f"&{name.decode()};" for name in _ENTITY.findall(body, 0, root)]
    parser = etree.XMLPullParser(
        events=("start", "end"),
        recover=True,
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
        encoding="utf-8",
    )
    encoding = _encoding(body)
    depth = 0
    for chunk in _chunks(body, root):
        try:
            parser.feed(_mended(chunk, encoding))
        except etree.XMLSyntaxError:
            break
        for event, element in parser.read_events():
            assert isinstance(element, etree._Element)
            if event == "start":
                depth += 1
                continue
            depth -= 1
            if depth not in (1, 2):  # An entry is a child of the root or, in RSS, of its channel.
                continue
            entry = _entry(element)
            if entry and any(entity in entry.location for entity in entities):
                sitemap.problem = "it uses XML entities, which are not expanded"
            elif entry:
                yield entry
            if depth == 1 or entry:
                _discard(element)
    if depth:
        sitemap.problem = sitemap.problem or "its XML is broken or cut short"


def _mended(chunk: bytes, encoding: str) -> bytes:
    """After any fault lxml drops every &amp; and misreads UTF-8, so it gets numeric references and
    valid text. A stray byte is taken for Latin-1."""
    text = chunk.decode(encoding, "surrogateescape")
    text = _NOT_XML.sub(_valid_character, text)
    return _TO_ESCAPE.sub(_numeric, text).encode()


def _valid_character(bad: re.Match[str]) -> str:
    is_control = bad[0] < " "
    return "" if is_control else chr(ord(bad[0]) & 0xFF)


def _numeric(match: re.Match[str]) -> str:
    text = _NAMED.get(match[0], match[0])
    return f"&#{ord(text)};" if len(text) == 1 else text


def _encoding(body: bytes) -> str:
    declared = _DECLARATION.match(body[:200])
    label = declared[2].decode().lower() if declared else ""
    return label if re.fullmatch(r"iso-8859-[1-9]|windows-125[0-8]", label) else "utf-8"


def _chunks(body: bytes, start: int) -> Iterator[bytes]:
    """Pieces that end at a tag's end, and never inside CDATA."""
    while start < len(body):
        end = body.find(b">", start + _CHUNK) + 1 or len(body)
        if body.rfind(b"<![CDATA[", start, end) > body.rfind(b"]]>", start, end):
            close = body.find(b"]]>", end)
            end = close + 3 if close >= 0 else len(body)
        yield body[start:end]
        start = end


def _local_name(element: etree._Element) -> str:
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def _entry(element: etree._Element) -> Listing | None:
    name = _local_name(element)
    if name not in _ENTRIES:
        return None
    own = str(element.tag).removesuffix(name)
    values: dict[str, str] = {}
    # Children in the entry's own namespace come first, so <image:loc> never stands for <loc>.
    for child in element:
        child_name = _local_name(child)
        if child.tag == own + child_name and child.get("rel", "alternate") == "alternate":
            values.setdefault(child_name, (child.get("href") or child.text or "").strip())
    location = values.get("loc") or values.get("link")
    lastmod = next((values[date][:64] for date in _DATES if values.get(date)), None)
    if not location:
        return None
    return Listing(location, lastmod, name == "sitemap", _alternates(element))


def _alternates(entry: etree._Element) -> tuple[tuple[str, str], ...]:
    if _local_name(entry) != "url":
        return ()
    links = (child for child in entry if child.get("hreflang") and child.get("href"))
    return tuple((link.get("hreflang", "").strip(), link.get("href", "").strip()) for link in links)


def _discard(element: etree._Element) -> None:
    """Frees an element that has been read, and those before it, so that memory stays flat."""
    element.clear()
    parent = element.getparent()
    while parent is not None and element.getprevious() is not None:
        del parent[0]
