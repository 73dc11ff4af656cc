"""The link extractor of the spider's rule."""

import re
from collections.abc import Iterable

from scrapy.http import HtmlResponse
from scrapy.link import Link
from scrapy.utils.misc import arg_to_iter
from scrapy.utils.response import get_base_url

from sitemapper.heuristics.tokens import TRACKING
from sitemapper.readers.document import Document, Parser
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.web.urls import Canonicalizer, Resolver, host_of, hostname_of

Pattern = str | re.Pattern[str]

# Keys of Request.meta, under which the spider leaves the page's one parse and what made it.
DOCUMENT = "_sitemapper_document"
PARSER = "_sitemapper_parser"


class PageLinkExtractor:
    """Takes every http(s) link that leads to a page, resolved as a browser would.

    The arguments are those of Scrapy's LinkExtractor, and each takes one value or several. Unlike
    that one, it drops no link by its extension.
    """

    def __init__(
        self,
        allow: Pattern | Iterable[Pattern] = (),
        deny: Pattern | Iterable[Pattern] = (),
        allow_domains: str | Iterable[str] = (),
        deny_domains: str | Iterable[str] = (),
        restrict_xpaths: str | Iterable[str] = (),
        restrict_css: str | Iterable[str] = (),
    ) -> None:
        self._allow = _compiled(allow)
        self._deny = _compiled(deny)
        self._allow_domains = list(arg_to_iter(allow_domains))
        self._deny_domains = list(arg_to_iter(deny_domains))
        self._xpaths = list(arg_to_iter(restrict_xpaths))
        self._css = list(arg_to_iter(restrict_css))

    def extract_links(self, response: HtmlResponse) -> list[Link]:
        links: dict[int, Link] = {}
        for link in self._document(response).links:
            url = link.url
            if url.key not in links and link.element in PAGE_ELEMENTS:
                links[url.key] = Link(url.request, link.text, link.fragment, bool(link.nofollow))
        if self._allow or self._deny or self._allow_domains or self._deny_domains:
            return [link for link in links.values() if self.matches(link.url)]
        return list(links.values())

    def matches(self, url: str) -> bool:
        if self._allow and not any(pattern.search(url) for pattern in self._allow):
            return False
        if self._allow_domains and not _is_on(url, self._allow_domains):
            return False
        if any(pattern.search(url) for pattern in self._deny):
            return False
        return not _is_on(url, self._deny_domains)

    def _document(self, response: HtmlResponse) -> Document:
        """Returns the parse of the page, or of those parts that the extractor is restricted to."""
        meta = response.request.meta if response.request else {}
        is_restricted = self._xpaths or self._css
        if DOCUMENT in meta and not is_restricted:
            document: Document = meta[DOCUMENT]
            return document
        html = response.text
        base = response.url
        if is_restricted:
            parts = [*map(response.xpath, self._xpaths), *map(response.css, self._css)]
            html = "".join(markup for part in parts for markup in part.getall())
            base = get_base_url(response)
        # The byte order mark outranks any encoding that the markup names.
        parser: Parser = meta.get(PARSER) or Parser(
            Resolver(Canonicalizer(tracking=TRACKING), hash)
        )
        is_rendered = DOCUMENT in meta and bool(meta[DOCUMENT].facts.rendered)
        return parser.parse(html.encode("utf-8-sig"), base, {}, rendered=is_rendered)


def _compiled(patterns: Pattern | Iterable[Pattern]) -> list[re.Pattern[str]]:
    if isinstance(patterns, str | re.Pattern):
        patterns = [patterns]
    return [re.compile(pattern) for pattern in patterns]


def _is_on(url: str, domains: list[str]) -> bool:
    """A domain matches with its port, as in Scrapy, or without."""
    host = host_of(url)
    names = (host, hostname_of(host))
    return any(f".{name}".endswith(f".{domain.lower()}") for name in names for domain in domains)
