"""sitemap.xml, by sitemaps.org. It may take several files, so `export` calls its parts itself."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitemapper.audit.crawled import CrawledSite
from sitemapper.heuristics.spellings import folder_of
from sitemapper.web.sitemaps import MAX_BYTES, MAX_URLS
from sitemapper.web.timing import iso, parse_lastmod
from sitemapper.web.urls import as_requested, host_of, origin_of

MAX_URL_LENGTH = 2_047

_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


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


def location(url: str) -> str:
    """Browsers leave characters in a URL that RFC 3986 does not allow."""
    origin = origin_of(url)
    rest = _LONE_PERCENT.sub("%25", url.removeprefix(origin))
    return origin + quote(rest, safe="%/?:@!$&'()*+,;=")


def urlsets(pages: Iterable[tuple[str, str | None]]) -> Iterator[list[str]]:
    """The lines of each file. `pages` are locations and their Last-Modified."""
    entries: list[str] = []
    size = 0
    for url, last_modified in pages:
        time = parse_lastmod(last_modified or "")
        lastmod = f"<lastmod>{iso(time)[:19]}Z</lastmod>" if time and time < 2**35 else ""
        entry = f"<url><loc>{_escaped(url)}</loc>{lastmod}</url>\n"
        if len(entries) == MAX_URLS or size + len(entry) > MAX_BYTES - 1000:
            yield _document("urlset", entries)
            entries, size = [], 0
        entries.append(entry)
        size += len(entry)
    if entries:
        yield _document("urlset", entries)


def index(urls: Iterable[str]) -> list[str]:
    entries = [f"<sitemap><loc>{_escaped(url)}</loc></sitemap>\n" for url in urls]
    return _document("sitemapindex", entries)


def _document(root: str, entries: list[str]) -> list[str]:
    return [_HEAD.format(root), *entries, f"</{root}>\n"]


def _escaped(url: str) -> str:
    return escape(url, {"'": "&apos;"})
