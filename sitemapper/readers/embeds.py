"""The files that a page or a stylesheet names: images, scripts, styles, fonts, media and feeds."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from turbohtml import Element, Text

from sitemapper.heuristics.hrefs import is_unfilled
from sitemapper.heuristics.vocabulary import words
from sitemapper.readers.head import Head
from sitemapper.web.markup import Markup, words_of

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
# The HTML parser finds every url() of a stylesheet far faster than a CSS parser. That is
# left with the statements in which a plain string names a file, or a url() is not loaded.
_SPECIAL_WORDS = ("image-set(", "supports", "@namespace", "document", "behavior")
_COMMENT_OR_SPECIAL = re.compile(
    r"/\*.*?(?:\*/|\Z)|(image-set\([^{};]*)"
    r"|((?:@supports|supports\(|@namespace|@(?:-moz-)?document|behavior\s*:)[^{};]*)",
    re.IGNORECASE | re.DOTALL,
)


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
        yield from lazy_hrefs(element)


def lazy_hrefs(element: Element) -> Iterator[str]:
    """The files that a script will load into an image, as `data-src` names one."""
    for name in element.attrs:
        if name.startswith("data-") and words("urls.link.lazy_source").fullmatch(name):
            value = (element.attr(name) or "").strip()
            for href in _candidates(value) if name.endswith("srcset") else [value]:
                if _LAZY_URL.fullmatch(href) and not href.startswith("data:"):
                    yield href


def image_href(image: Element) -> str | None:
    """The file that an image shows once it has loaded. Until then, `src` may be a placeholder."""
    src = image.attr("src") or ""
    own = [src] if src and not src.startswith("data:") else _candidates(image.attr("srcset"))
    return next(chain(lazy_hrefs(image), own), None)


def _candidates(srcset: str | None) -> list[str]:
    if not srcset:
        return []
    return [link.url for link in Element("img", {"srcset": srcset}).links()]


def css_hrefs(css: str) -> list[str]:
    """What the url(), @import and image-set() of a stylesheet name."""
    lowercase = css.lower()
    if not any(word in lowercase for word in ("url(", "image-set(", "@import")):
        return []
    hrefs: Counter[str] = Counter()
    if any(word in lowercase for word in _SPECIAL_WORDS):
        for image_set, not_loaded in _COMMENT_OR_SPECIAL.findall(css):
            if image_set:
                hrefs.update(_files_in(image_set))
            elif "url(" in not_loaded.lower():
                hrefs.subtract(_files_in(not_loaded))
    hrefs.update(link.url for link in Element("style", children=[Text(css)]).links())
    return [href for href, times in hrefs.items() if times > 0 and not is_unfilled(href)]


def _files_in(css: str) -> Iterator[str]:
    """The files that a part of one statement names."""
    import tinycss2

    # Each list of tokens, and whether a plain string in it names a file.
    waiting = [(tinycss2.parse_component_value_list(css), False)]
    for tokens, has_file_names in waiting:
        for token in tokens:
            if token.type == "function":
                waiting.append((token.arguments, token.lower_name.endswith(("url", "image-set"))))
            elif token.type == "() block":
                waiting.append((token.content, False))
            elif token.type == "url" or (token.type == "string" and has_file_names):
                yield token.value
