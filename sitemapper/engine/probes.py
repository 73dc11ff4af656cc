"""The URLs that an audit requests beside the pages (SITEMAPPER_AUDIT)."""

from collections.abc import Iterator, Sequence

from sitemapper.engine.offers import Offer
from sitemapper.engine.quotas import Quotas
from sitemapper.readers.facts import Facts
from sitemapper.store.documents import DocumentRow, LinkRow
from sitemapper.store.rows import Rank, Stage, UrlRow, Via, http_spelling_key
from sitemapper.web.scope import Scope
from sitemapper.web.urls import Resolver, Url, host_of

MADE_UP_NAME = "sitemapper-no-such-page-7f3a9c1e"


class Probes:
    """Names what must be requested to judge a page's canonical, alternates and links."""

    def __init__(self, scope: Scope, resolver: Resolver, quotas: Quotas) -> None:
        self._scope = scope
        self._resolver = resolver
        self._quotas = quotas

    def behind(
        self, page: UrlRow, document: DocumentRow, links: Sequence[LinkRow]
    ) -> Iterator[Offer]:
        for via, url in self._urls(page, document, links):
            yield Offer(url, via, Rank(Stage.CHECK), page.url)

    def _urls(
        self, page: UrlRow, document: DocumentRow, links: Sequence[LinkRow]
    ) -> Iterator[tuple[Via, Url]]:
        once_a_host = f"made-up URL on {host_of(page.url)}"
        if not self._quotas.used(once_a_host):
            self._quotas.add(once_a_host)
            made_up = self._resolver.url(MADE_UP_NAME, page.url)
            if made_up:
                yield Via.MADE_UP, made_up
        if document.canonical and document.canonical_key not in (None, page.key):
            yield Via.CANONICAL, Url.of(document.canonical_key or 0, document.canonical)
        for alternate in Facts.unpack(document.facts).hreflang or ():
            yield Via.HREFLANG, Url.of(alternate.key, alternate.url)
        if page.url.startswith("https:"):
            for key, url, _, _, _, _, request, *_ in links:
                if url.startswith("http:") and host_of(url) in self._scope:
                    yield Via.PLAIN_HTTP, Url.of(http_spelling_key(key), url, request)
