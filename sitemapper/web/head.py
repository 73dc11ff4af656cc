"""What a page declares about itself, in its meta and link elements and in its headers."""

import re

from turbohtml import Namespace

from sitemapper.web.headers import HeaderLines, robots_directives
from sitemapper.web.markup import Markup, words_of
from sitemapper.web.urls import bare, resolve

_REFRESH = re.compile(
    r"""\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:"([^"]*)|'([^']*)|(.*))""", re.I | re.DOTALL
)


class Head:
    """The declarations of one page, as they are written. No href here is resolved but the base."""

    def __init__(self, markup: Markup, url: str, headers: HeaderLines) -> None:
        self._markup = markup
        self._headers = headers
        self.base = self._find_base(url)

    def _find_base(self, url: str) -> str:
        for base in self._markup.all("base"):
            href = base.attr("href")
            if href is not None:
                return bare(resolve(href, url, self._markup.query_codec) or url)
        return url

    def _contents(self, attribute: str, *names: str) -> list[str]:
        """The content of each meta element whose attribute has one of these names."""
        return [
            meta.attr("content") or ""
            for meta in self._markup.all("meta")
            if (meta.attr(attribute) or "").strip().lower() in names
        ]

    def title(self) -> str:
        for title in self._markup.all("title"):
            if title.namespace is Namespace.HTML:
                return title.text
        return ""

    def description(self) -> str:
        return next(filter(str.strip, self._contents("name", "description")), "")

    def canonical(self) -> str | None:
        for link in self._markup.all("link"):
            if "canonical" in words_of(link, "rel"):
                return link.attr("href")
        return None

    def directives(self, token: str) -> set[str]:
        """The words, such as noindex, that are meant for the robot with this product token."""
        lines = self._headers.get("x-robots-tag", "").split("\n")
        return robots_directives(lines + self._contents("name", "robots", token), token)

    def refreshes(self) -> list[str]:
        """The hrefs that the page refreshes to."""
        hrefs = []
        for content in (self._headers.get("refresh", ""), *self._contents("http-equiv", "refresh")):
            match = _REFRESH.match(content)
            if match and any(match.groups()):
                hrefs.append(match[1] or match[2] or match[3])
        return hrefs
