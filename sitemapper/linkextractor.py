"""The link extractor of the spider's rule."""

from scrapy.http import Response
from scrapy.link import Link

from sitemapper.web.links import PAGE_ELEMENTS

DOCUMENT = "_sitemapper_document"


class PageLinkExtractor:
    """Every http(s) link in a, area, frame, iframe and meta refresh, resolved as a browser would.

    It reads the page's one parse. It drops nothing, since a link that is not followed needs its
    reason: scope, SITEMAPPER_ALLOW and SITEMAPPER_DENY are applied when the link is admitted.
    """

    def extract_links(self, response: Response) -> list[Link]:
        links: dict[int, Link] = {}
        for url, fragment, text, element, nofollow in response.meta[DOCUMENT].links:
            if element in PAGE_ELEMENTS and url.key not in links:
                links[url.key] = Link(url.request, text, fragment, bool(nofollow))
        return list(links.values())
