"""A page's links: to other pages, and to the files that it embeds."""

from collections.abc import Callable, Iterable, Set
from typing import NamedTuple

from turbohtml import Element

from sitemapper.heuristics.hrefs import has_two_schemes, is_malformed
from sitemapper.readers.embeds import Embed
from sitemapper.readers.facts import Malformed
from sitemapper.web.markup import words_of
from sitemapper.web.text import collapse, shorten
from sitemapper.web.urls import Url, without_fragment

PAGE_ELEMENTS = ("a", "area", "frame", "iframe", "meta", "next", "prev")
IMAGE_ELEMENTS = ("img", "source")
NAMED_ELEMENTS = ("og:image", "feed")
"""The files that a page names for other programs. A browser does not load them."""
HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"
"""Cloudflare hides e-mail addresses behind this path, and a script turns them into mailto:."""
MAX_TEXT = 500

_MAX_HREF = 2048
_SHOWN_FILES = (*IMAGE_ELEMENTS, "image", "video", "audio", "embed", "object")


class Link(NamedTuple):
    """One of a page's distinct links, to another page or to a file that it embeds."""

    url: Url
    fragment: str
    text: str
    element: str
    nofollow: int
    in_content: bool | None = None
    """Whether any of its repeats lies in the main content."""
    times: int = 1


# What tells a link from the page's others: its URL, fragment, text, element and nofollow.
_Identity = tuple[str, str, str, str, int]
# This makes a named tuple in half the time that its class takes.
_new_tuple = tuple.__new__


class LinkCollector:
    """Gathers one page's distinct links, in the order found, and counts all of them.

    `content` has the elements of the main content, and `hidden` those that a reader does not see.
    `nofollow` is what the page says of all its links.
    """

    def __init__(
        self,
        resolve: Callable[[str], Url | None],
        content: Set[Element] = frozenset(),
        hidden: Set[Element] = frozenset(),
        *,
        nofollow: bool = False,
    ) -> None:
        self.anchors_found = 0
        self.others_found = 0
        """The links to pages that are no `a` or `area`."""
        self.not_http = 0
        self.malformed: dict[Malformed, None] = {}
        self.neighbours: dict[str, Url] = {}
        """The pages before and after this one in a list, under "prev" and "next"."""
        self.shown_targets: list[str] = []
        """Where the visible links of the main content lead, and the fragment of each."""
        self._resolve = resolve
        self._content = content
        self._hidden = hidden
        self._nofollow = int(nofollow)
        self._links: dict[_Identity, Link] = {}

    def links(self) -> list[Link]:
        return list(self._links.values())

    def _add(self, link: Link) -> None:
        identity = (link.url.request, link.fragment, link.text, link.element, link.nofollow)
        if self._links.setdefault(identity, link) is not link:
            self._repeat(identity, link.in_content)

    def _repeat(self, identity: _Identity, in_content: bool | None) -> None:
        first = self._links[identity]
        values = (*first[:5], first.in_content or in_content, first.times + 1)
        self._links[identity] = _new_tuple(Link, values)

    def add_anchors(self, anchors: list[Element], tag: str) -> None:
        """Adds the `a` or the `area` elements.

        This is the hottest loop of a crawl, so the usual link passes it without a call of ours.
        """
        links = self._links
        content = self._content
        hidden = self._hidden
        shown_targets = self.shown_targets
        # Many links of a page differ only in their fragments.
        resolved: dict[str, Url | None] = {}
        self.anchors_found += len(anchors)
        for anchor in anchors:
            href = anchor.attr("href")
            if href is None:
                href = anchor.attr("xlink:href")
                if href is None:
                    self.anchors_found -= 1
                    continue
            address, _, fragment = href.partition("#")
            if address not in resolved:
                is_no_page = HIDDEN_EMAIL in address or (
                    address.count("//") > 1 and has_two_schemes(address)
                )
                resolved[address] = None if is_no_page else self._resolve(address)
            url = resolved[address]
            text = anchor.to_text()
            if not text or len(text) > MAX_TEXT or not text.isprintable():
                text = shorten(text, MAX_TEXT) or _label(anchor)
            if url is None:
                self._add_unresolved(href, text, anchor)
                continue

            fragment = fragment.rstrip()
            nofollow = self._nofollow
            if anchor.attr("rel"):
                nofollow |= self._read_rel(anchor, url)
            in_content = anchor in content
            identity = (url.request, fragment, text, tag, nofollow)
            if identity in links:
                self._repeat(identity, in_content)
            else:
                values = (url, fragment, text, tag, nofollow, in_content, 1)
                links[identity] = _new_tuple(Link, values)
            # A link within the page is left out: themes number their tabs anew on each load.
            if in_content and address and not (hidden and anchor in hidden):
                shown_targets.append(url.canonical)
                shown_targets.append(fragment)

    def _add_unresolved(self, href: str, text: str, anchor: Element) -> None:
        self.not_http += 1
        if HIDDEN_EMAIL in href:  # Its fragment is encrypted with a new key on each load.
            return
        in_content = anchor in self._content
        if is_malformed(href):
            self.malformed[Malformed(href[:_MAX_HREF], text, in_content)] = None
        if in_content and anchor not in self._hidden and not href.startswith("javascript:"):
            self.shown_targets.append(href)

    def _read_rel(self, anchor: Element, url: Url) -> bool:
        """Notes a link to the next or the previous page, and says whether it is nofollow."""
        rels = words_of(anchor, "rel")
        for rel in ("next", "prev"):
            if rel in rels:
                self.neighbours.setdefault(rel, url)
        return "nofollow" in rels

    def add_page(self, href: str, element: str, holder: Element | None = None) -> None:
        """Adds a link to a page that a frame or a refresh names."""
        self.others_found += 1
        address, _, fragment = href.partition("#")
        url = self._resolve(address)
        if url is None:
            self.not_http += 1
            return
        text = shorten(holder.attr("title") or "", MAX_TEXT) if holder else ""
        in_content = holder in self._content
        self._add(Link(url, fragment.rstrip(), text, element, self._nofollow, in_content))

    def add_frames(self, frames: list[Element]) -> None:
        for frame in frames:
            src = frame.attr("src") or ""
            # With srcdoc, a browser shows that markup and never asks for src.
            if src.strip() and frame.attr("srcdoc") is None:
                self.add_page(src, frame.tag, frame)

    def add_neighbour(self, rel: str, links: list[Element]) -> None:
        """Adds the page that a link element names as "next" or "prev", if nothing else links it."""
        href = links[0].attr("href") if links else None
        url = self._resolve(without_fragment(href)) if href else None
        if href and url:
            self.neighbours[rel] = url
            if not any(link.url.key == url.key for link in self._links.values()):
                self.add_page(href, rel)

    def add_files(self, files: Iterable[Embed]) -> None:
        for href, kind, holder in files:
            address = without_fragment(href).strip()
            url = self._resolve(address) if address else None
            if url is None:
                continue
            in_content = holder in self._content
            self._add(Link(url, "", _alternative_text(kind, holder), kind, 0, in_content))
            is_background = kind == "style" and holder is not None and holder.tag != "style"
            is_shown = kind in _SHOWN_FILES or is_background
            if in_content and is_shown and holder not in self._hidden:
                self.shown_targets.append(url.canonical)


def _label(element: Element) -> str:
    """What stands for the text of a link that has none."""
    image = element.select_one("img[alt]") or element
    label = image.attr("alt") or element.attr("aria-label") or element.attr("title") or ""
    return collapse(label)[:MAX_TEXT]


def _alternative_text(kind: str, holder: Element | None) -> str:
    if holder is None or kind not in IMAGE_ELEMENTS:
        return ""
    if kind == "source" and isinstance(holder.parent, Element):
        return _label(holder.parent)
    return shorten(holder.attr("alt") or "", MAX_TEXT)
