"""Finding a page's links and embedded files in its parsed tree."""

import re
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborNode

from sitemapper.web.text import collapse
from sitemapper.web.urls import Url

PAGE_ELEMENTS = ("a", "area", "frame", "iframe", "meta")
IMAGE_ELEMENTS = ("img", "source")
MAX_TEXT = 500

Link = tuple[Url, str, str, str, int]
"""URL, fragment, text, element, nofollow. A plain tuple, since a crawl makes millions."""

_SRCSET = re.compile(r"[\s,]*(\S*[^\s,])(?:,+(?=\s|$)|(?:[^,(]|\([^)]*\)?)*)")
_REFRESH = re.compile(
    r"""\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.DOTALL
)
_LOADED_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"}
# Cloudflare hides e-mail addresses behind this path, and a script turns them back into mailto:.
_HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"


class LinkCollector:
    """One page's distinct links, in the order found, and the counts of all of them."""

    def __init__(self, resolve: Callable[[str], Url | None], *, nofollow: bool) -> None:
        self.links: dict[Link, None] = {}
        self.anchors_found = 0
        self.raw_links = 0
        self.not_http = 0
        self._resolve = resolve
        self._nofollow = int(nofollow)

    def add_anchors(self, nodes: list[LexborNode]) -> None:
        """The hot loop of a crawl, so it is written out rather than built from `add_page`."""
        links, resolve, page_nofollow = self.links, self._resolve, self._nofollow
        resolved: dict[str, Url | None] = {}
        for node in nodes:
            attributes = node.attributes
            if "href" not in attributes:
                continue
            self.anchors_found += 1
            href, _, fragment = (attributes["href"] or "").partition("#")
            if href in resolved:
                url = resolved[href]
            else:
                url = resolved[href] = None if _HIDDEN_EMAIL in href else resolve(href)
            if url is None:
                self.not_http += 1
                continue
            text = " ".join(node.text_lexbor().split()) if node.first_child else ""
            nofollow = page_nofollow
            if "rel" in attributes and "nofollow" in _rels(attributes["rel"]):
                nofollow = 1
            text = (text or _label(node))[:MAX_TEXT]
            links[url, fragment.rstrip(), text, node.tag or "a", nofollow] = None
        self.raw_links += self.anchors_found

    def add_page(self, href: str, text: str, element: str) -> None:
        self.raw_links += 1
        href, _, fragment = href.partition("#")
        if url := self._resolve(href):
            self.links[url, fragment.rstrip(), text[:MAX_TEXT], element, self._nofollow] = None
        else:
            self.not_http += 1

    def add_refresh(self, content: str) -> None:
        match = _REFRESH.match(content)
        if match and (href := match[1] or match[2] or match[3]):
            self.add_page(href, "", "meta")

    def add_embedded(self, node: LexborNode) -> None:
        element, attributes = node.tag or "", node.attributes
        if element in ("frame", "iframe"):
            if (src := attributes.get("src")) and src.strip():
                self.add_page(src, collapse(attributes.get("title") or ""), element)
            return
        text = collapse(attributes.get("alt") or "")[:MAX_TEXT]
        if element == "source" and node.parent:
            if node.parent.tag == "picture":
                text = _label(node.parent)[:MAX_TEXT]
            else:
                element = node.parent.tag or element
        for href in _embedded_hrefs(node.tag, attributes):
            if href.strip() and (url := self._resolve(href.partition("#")[0])):
                self.links[url, "", text, element, 0] = None


def _rels(value: str | None) -> list[str]:
    return (value or "").lower().replace(",", " ").split()


def _label(node: LexborNode) -> str:
    """What stands for the text of a link that has none."""
    attributes = node.attributes
    image = node.css_first("img[alt]") if node.first_child else None
    alt = image.attributes["alt"] if image else attributes.get("alt")
    return collapse(alt or attributes.get("aria-label") or attributes.get("title") or "")


def _embedded_hrefs(element: str | None, attributes: dict[str, str | None]) -> Iterator[str]:
    if element == "link":
        if _LOADED_RELS.intersection(_rels(attributes.get("rel"))):
            yield attributes.get("href") or ""
        return
    for name in ("src", "poster", "data"):
        if (href := attributes.get(name)) and not href.startswith("data:"):
            yield href
    if srcset := attributes.get("srcset"):
        yield from (candidate[1] for candidate in _SRCSET.finditer(srcset))
