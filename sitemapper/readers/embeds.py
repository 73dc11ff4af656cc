"""The files that a page or a stylesheet names: images, scripts, styles, fonts, media and feeds."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element, Text

from sitemapper.heuristics.hrefs import is_unfilled
from sitemapper.readers.head import Head
from sitemapper.web.markup import NAMES_A_FILE, Markup, words_of

_SOURCES = {
    "img": ("src",),
    "source": ("src",),
    "script": ("src",),
    "link": (),
    "video": ("src", "poster"),
    "audio": ("src",),
    "track": ("src",),
    "embed": ("src",),
    "object": ("data",),
    "image": ("href", "xlink:href"),
    "use": ("href", "xlink:href"),
}
_LAZY_TAGS = ("img", "source", "video", "audio")
_LOADED_RELS = {"stylesheet", "icon", "apple-touch-icon", "preload", "modulepreload", "manifest"}
_FEED_TYPES = ("application/rss+xml", "application/atom+xml", "application/feed+json")
_OPEN_GRAPH_IMAGES = ("og:image", "og:image:url", "og:image:secure_url")
# A script may keep anything in a data attribute: an id, JSON, or a URL with a size to fill in.
_LAZY_URL = re.compile(r"(?=.*[/.])[^{}<>\"]+")
# These hold a url() that is not loaded from where it is written.
_NOT_LOADED = re.compile(r"@namespace\b[^;{}]*|@(?:-moz-)?document\b[^;{}]*|\bbehavior\s*:[^;{}]*")
_IMAGE_SET = re.compile(r"""image-set\(((?:[^()]|\([^()]*\))*+)\)""", re.IGNORECASE)
_IMAGE_SET_STRING = re.compile(r"""(?:^|,)\s*["']([^"']+)["']""")


class Embed(NamedTuple):
    """A file as it is named: its href, the `element` of its link, and the element that names it."""

    href: str
    kind: str
    holder: Element | None


def embeds(markup: Markup, head: Head) -> Iterator[Embed]:
    for tag in _SOURCES:
        for element in markup.all(tag):
            for href in _hrefs_of(element):
                yield Embed(href, _kind_of(element), element)
    for style in markup.all("style"):
        for href in css_hrefs(style.text):
            yield Embed(href, "style", style)
    for element in markup.styled_with_files:
        for href in css_hrefs(f"a{{{element.attr('style')}}}"):
            yield Embed(href, "style", element)
    for href in head.contents(*_OPEN_GRAPH_IMAGES):
        if not is_unfilled(href):
            yield Embed(href, "og:image", None)
    for link in head.links("alternate"):
        if (link.attr("type") or "").strip().lower() in _FEED_TYPES:
            yield Embed(link.attr("href") or "", "feed", link)


def _kind_of(element: Element) -> str:
    """A source element is an image only within a picture."""
    parent = element.parent
    if element.tag == "source" and isinstance(parent, Element) and parent.tag != "picture":
        return "video" if parent.tag not in ("audio", "video") else parent.tag
    return "image" if element.tag == "use" else element.tag


def _hrefs_of(element: Element) -> Iterator[str]:
    tag = element.tag
    if tag == "link":
        if _LOADED_RELS.intersection(words_of(element, "rel")):
            yield element.attr("href") or ""
            yield from _candidates(element.attr("imagesrcset"))
        return
    for attribute in _SOURCES[tag]:
        href = element.attr(attribute)
        if href and not href.startswith("data:"):
            yield href
    if tag in _LAZY_TAGS:
        yield from _candidates(element.attr("srcset"))
        for href in (element.attr("data-src"), *_candidates(element.attr("data-srcset"))):
            if href and _LAZY_URL.fullmatch(href):
                yield href


def _candidates(srcset: str | None) -> list[str]:
    if not srcset:
        return []
    return [link.url for link in Element("img", {"srcset": srcset}).links()]


def css_hrefs(css: str) -> list[str]:
    """What the url(), @import and image-set() of a stylesheet name."""
    if not NAMES_A_FILE.search(css):
        return []
    css = _IMAGE_SET.sub(_strings_as_urls, _NOT_LOADED.sub("", css))
    links = Element("style", children=[Text(css)]).links()
    return [link.url for link in links if not is_unfilled(link.url)]


def _strings_as_urls(image_set: re.Match[str]) -> str:
    """An image-set may name its files by plain strings."""
    return _IMAGE_SET_STRING.sub(r' url("\1")', image_set[1])
