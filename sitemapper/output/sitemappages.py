"""The pages that `export sitemap` lists."""

from collections.abc import Iterator

from sitemapper.audit.crawled import CrawledSite
from sitemapper.heuristics.spellings import folder_of
from sitemapper.output.formats.sitemap import MAX_URL_LENGTH, location
from sitemapper.web.urls import as_requested, host_of, origin_of


class SitemapPages:
    """The indexable pages of the first host that has any: a sitemap has one host and scheme."""

    def __init__(self, site: CrawledSite) -> None:
        self._site = site
        # /guide/ and /guide/index.html are one page if they have one text. The shorter is listed.
        spellings: dict[int, tuple[int, str, int]] = {}
        for page in filter(lambda page: page.indexable, site.pages()):
            text = page.url if page.is_shell else (page.title, page.data.content_hash)
            name = hash((folder_of(page.url), text))
            spelling = (len(page.url), page.url, page.key)
            spellings[name] = min(spelling, spellings.get(name, spelling))
        self._urls = {key: url for _, url, key in spellings.values()}
        self.left_out = 0
        hosts = set(map(host_of, self._urls.values()))
        # Where a start URL redirects to https or to www, that is the site's address.
        chains = {row.url: site.graph.chain(row.key, row.url) for row in site.evidence.start_urls()}
        starts = [chain[-1].location if chain else url for url, chain in chains.items()]
        candidates = (*starts, *self._urls.values())
        self.origin = next((origin_of(url) for url in candidates if host_of(url) in hosts), "")

    def __iter__(self) -> Iterator[tuple[str, str | None]]:
        """Yields each location, and its Last-Modified."""
        for key, last_modified, request in self._site.evidence.sitemap_details():
            url = self._urls.pop(key, None)
            if url is None:
                continue
            spelling = as_requested(url, request)
            listed = location(self.origin + spelling.removeprefix(origin_of(spelling)))
            if host_of(url) == host_of(self.origin) and len(listed) <= MAX_URL_LENGTH:
                yield listed, last_modified
            else:
                self.left_out += 1
