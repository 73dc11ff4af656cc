"""What a page declares about itself, in its meta and link elements and in its headers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from turbohtml import Element, Namespace

from sitemapper.readers.facts import Alternate
from sitemapper.web.headers import (
    HTML_TYPES,
    SEARCH_ROBOT,
    HeaderLines,
    canonical_in,
    header_links,
    media_type,
    robots_directives,
    unavailable_after,
)
from sitemapper.web.markup import Markup, words_of
from sitemapper.web.urls import Resolver, Url, bare, resolve, without_fragment

_REFRESH = re.compile(
    r"""\s*([\d.]+)(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.DOTALL
)


class Refresh(NamedTuple):
    """A refresh that names a URL. An instant one leaves the page before it can be read."""

    href: str
    is_instant: bool


class Head:
    """The declarations of one page. `resolve` turns an href of the page into its URL."""

    def __init__(self, markup: Markup, url: str, headers: HeaderLines, resolver: Resolver) -> None:
        self._markup = markup
        self._url = url
        self._headers = headers
        self._resolver = resolver
        self.base = self._find_base()
        self.resolve = resolver.for_page(self.base, markup.query_codec)
        self._metas = [(_meta_name(meta), meta) for meta in markup.all("meta")]
        self.refreshes = self._find_refreshes()
        self._links = [(words_of(link, "rel"), link) for link in markup.all("link")]

    def _find_base(self) -> str:
        for base in self._markup.all("base"):
            href = base.attr("href")
            if href is not None:
                return bare(resolve(href, self._url, self._markup.query_codec) or self._url)
        return self._url

    def contents(self, *names: str) -> list[str]:
        """The content of each meta element that has one of these names."""
        return [meta.attr("content") or "" for name, meta in self._metas if name in names]

    def links(self, rel: str) -> list[Element]:
        """The link elements of this relation that have an href."""
        return [link for rels, link in self._links if rel in rels and link.attr("href")]

    def title(self) -> str:
        for title in self._markup.all("title"):
            if title.namespace is Namespace.HTML:
                return title.text
        return ""

    def description(self) -> str:
        return next(filter(str.strip, self.contents("description")), "")

    def lang(self) -> str:
        root = self._markup.tree.root
        if root is None:
            return ""
        return (root.attr("lang") or root.attr("xml:lang") or "").strip()

    def canonical_links(self) -> list[Element]:
        return list(filter(_is_in_head, self.links("canonical")))

    def canonical(self) -> Url | None:
        for link in self.canonical_links():
            return self.resolve(link.attr("href") or "")
        in_header = canonical_in(self._headers.get("link", ""))
        return self._resolver.url(in_header, self._url) if in_header else None

    def alternates(self) -> list[Alternate]:
        declared = dict.fromkeys(self._declared_alternates())
        return [Alternate(code.strip(), url.canonical, url.key) for code, url in declared if url]

    def _declared_alternates(self) -> Iterator[tuple[str, Url | None]]:
        for link in filter(_is_in_head, self.links("alternate")):
            code = link.attr("hreflang")
            is_page = media_type(link.attr("type") or "text/html") in HTML_TYPES
            if code is not None and is_page:
                yield code, self.resolve(link.attr("href") or "")
        for href, parameters in header_links(self._headers.get("link", ""), "alternate"):
            if "hreflang" in parameters:
                yield parameters["hreflang"], self._resolver.url(href, self._url)

    def directives(self, token: str) -> set[str]:
        """The words, such as noindex, that are meant for the robot with this product token."""
        return robots_directives(self._robots_lines(token), token)

    def noindex_lines(self) -> int:
        lines = self._robots_lines(SEARCH_ROBOT)
        return sum("noindex" in robots_directives([line], SEARCH_ROBOT) for line in lines)

    def unavailable_after(self) -> float | None:
        """When the page asks search engines to drop it, as a Unix time."""
        return unavailable_after(self._robots_lines(SEARCH_ROBOT), SEARCH_ROBOT)

    def _robots_lines(self, token: str) -> list[str]:
        lines = self.contents("robots", token)
        if "x-robots-tag" in self._headers:
            lines += self._headers["x-robots-tag"].split("\n")
        return lines

    def instant_refresh(self) -> Url | None:
        for refresh in self.refreshes:
            if refresh.is_instant:
                return self.resolve(without_fragment(refresh.href))
        return None

    def _find_refreshes(self) -> list[Refresh]:
        found = [_refresh(self._headers.get("refresh", ""), is_obeyed=True)]
        for meta in self._markup.all("meta"):
            if words_of(meta, "http-equiv") == ["refresh"]:
                is_obeyed = meta.closest("noscript") is None
                found.append(_refresh(meta.attr("content") or "", is_obeyed=is_obeyed))
        return list(filter(None, found))

    def open_graph(self) -> dict[str, str]:
        """The first value of each Open Graph property, without the prefix of its name."""
        properties: dict[str, str] = {}
        for meta in self._markup.all("meta"):
            name = (meta.attr("property") or meta.attr("name") or "").strip().lower()
            if name.startswith("og:"):
                value = meta.attr("content") or ""
                properties.setdefault(name.removeprefix("og:"), value.strip())
        return properties


def _meta_name(meta: Element) -> str:
    """Open Graph gives its names in `property`."""
    return (meta.attr("name") or meta.attr("property") or "").strip().lower()


def _is_in_head(link: Element) -> bool:
    """Search engines ignore a canonical or an alternate in the body, where a visitor may write."""
    return link.closest("body, noscript") is None


def _refresh(content: str, *, is_obeyed: bool) -> Refresh | None:
    match = _REFRESH.match(content)
    if match is None:
        return None
    delay, *spellings = match.groups()
    href = next(filter(None, spellings), None)
    whole_seconds = delay.partition(".")[0].lstrip("0")
    return Refresh(href, is_obeyed and not whole_seconds) if href else None
