"""Finding a page's links and embedded files in its parsed tree."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from turbohtml import Element

from sitemapper.web.markup import Markup, words_of
from sitemapper.web.text import collapse
from sitemapper.web.urls import Url

PAGE_ELEMENTS = ("a", "area", "frame", "iframe", "meta")
IMAGE_ELEMENTS = ("img", "source")
MAX_TEXT = 500

_FILE_TAGS = ("img", "source", "script", "link", "video", "audio", "track", "embed", "object")
_LOADED_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"}
# Cloudflare hides e-mail addresses behind this path, and a script turns them back into mailto:.
_HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"


class Link(NamedTuple):
    """One of a page's distinct links, to another page or to a file that it embeds."""

    url: Url
    fragment: str
    text: str
    element: str
    nofollow: int

    @property
    def in_content(self) -> bool | None:
        return None

    @property
    def times(self) -> int:
        return 1


class LinkCollector:
    """Gathers one page's distinct links, in the order found, and counts all of them."""

    def __init__(self, resolve: Callable[[str], Url | None], *, nofollow: bool) -> None:
        self.links: dict[Link, None] = {}
        self.anchors_found = 0
        self.raw_links = 0
        self.not_http = 0
        self._resolve = resolve
        self._nofollow = nofollow

    def collect(self, markup: Markup, refreshes: list[str]) -> None:
        for anchor in markup.all("a") + markup.all("area"):
            self._add_anchor(anchor)
        for href in refreshes:
            self._add_page(href, "", "meta")
        for frame in markup.all("frame") + markup.all("iframe"):
            src = frame.attr("src") or ""
            if src.strip():
                self._add_page(src, collapse(frame.attr("title") or ""), frame.tag)
        for tag in _FILE_TAGS:
            for element in markup.all(tag):
                self._add_files(element)

    def _add_anchor(self, anchor: Element) -> None:
        href = anchor.attr("href")
        if href is None:
            return
        self.anchors_found += 1
        if _HIDDEN_EMAIL in href:
            href = "mailto:"
        text = collapse(anchor.text) or _label(anchor)
        self._add_page(href, text, anchor.tag, nofollow="nofollow" in words_of(anchor, "rel"))

    def _add_page(self, href: str, text: str, element: str, *, nofollow: bool = False) -> None:
        self.raw_links += 1
        href, _, fragment = href.partition("#")
        url = self._resolve(href)
        if url is None:
            self.not_http += 1
            return
        nofollow = nofollow or self._nofollow
        self.links[Link(url, fragment.rstrip(), text[:MAX_TEXT], element, int(nofollow))] = None

    def _add_files(self, element: Element) -> None:
        name = element.tag
        text = collapse(element.attr("alt") or "")
        parent = element.parent
        if name == "source" and isinstance(parent, Element):
            if parent.tag == "picture":
                text = _label(parent)
            else:
                name = parent.tag
        for href in filter(str.strip, _file_hrefs(element)):
            url = self._resolve(href.partition("#")[0])
            if url:
                self.links[Link(url, "", text[:MAX_TEXT], name, 0)] = None


def _label(element: Element) -> str:
    """What stands for the text of a link that has none."""
    image = element.select_one("img[alt]") or element
    return collapse(image.attr("alt") or element.attr("aria-label") or element.attr("title") or "")


def _file_hrefs(element: Element) -> Iterator[str]:
    if element.tag == "link":
        if _LOADED_RELS.intersection(words_of(element, "rel")):
            yield element.attr("href") or ""
        return
    for attribute in ("src", "poster", "data"):
        href = element.attr(attribute)
        if href and not href.startswith("data:"):
            yield href
    if element.attr("srcset"):
        yield from (link.url for link in element.links() if link.attribute == "srcset")
