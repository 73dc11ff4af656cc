"""sitemap.xml, by sitemaps.org. It may take several files, so `export` calls its parts itself."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote
from xml.sax.saxutils import escape

from sitemapper.web.lastmod import parse_lastmod
from sitemapper.web.sitemaps import MAX_BYTES, MAX_URLS
from sitemapper.web.timing import iso

MAX_URL_LENGTH = 2_047

_HEAD = '<?xml version="1.0" encoding="UTF-8"?>\n<{} xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">\n'
_LONE_PERCENT = re.compile(r"%(?![0-9A-Fa-f]{2})")


def location(url: str) -> str:
    """Browsers leave characters in a URL that RFC 3986 does not allow."""
    scheme, _, host, rest = url.split("/", 3)
    rest = quote(_LONE_PERCENT.sub("%25", rest), safe="%/?:@!$&'()*+,;=")
    return f"{scheme}//{host}/{rest}"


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
    return _document(
        "sitemapindex", [f"<sitemap><loc>{_escaped(u)}</loc></sitemap>\n" for u in urls]
    )


def _document(root: str, entries: list[str]) -> list[str]:
    return [_HEAD.format(root), *entries, f"</{root}>\n"]


def _escaped(url: str) -> str:
    return escape(url, {"'": "&apos;"})
