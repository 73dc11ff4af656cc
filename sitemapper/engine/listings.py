"""Finding a site's sitemaps, and admitting what they list (SITEMAPPER_SITEMAPS)."""

from collections.abc import Sequence

from sitemapper.engine.frontier import Frontier
from sitemapper.engine.offers import Offer
from sitemapper.store.database import to_json
from sitemapper.store.rows import Kind, Rank, Stage, State, UrlRow, Via, sitemap_key
from sitemapper.store.sites import RunStore
from sitemapper.web.sitemaps import Listing, Sitemap
from sitemapper.web.urls import Url

_OUTERMOST = Rank(Stage.SITEMAP)
_CHECK = Rank(Stage.CHECK)


def as_sitemap(url: Url) -> Url:
    return url._replace(key=sitemap_key(url.key))


class Listings:
    """Offers sitemaps and their entries, inside a transaction."""

    def __init__(self, store: RunStore, frontier: Frontier) -> None:
        self._store = store
        self._resolver = frontier.resolver
        self._admission = frontier.admission
        self._is_audit = frontier.options.audit

    def discover(self, robots_url: str, named: Sequence[str]) -> None:
        """Offers the sitemaps that a robots.txt names, or else /sitemap.xml."""
        via = Via.SITEMAP if named else Via.GUESS
        urls = (self._resolver.url(href, robots_url) for href in named or ["/sitemap.xml"])
        self._admission.offer(
            Offer(as_sitemap(url), via, _OUTERMOST, robots_url) for url in urls if url
        )

    def take_start(self, row: UrlRow, url: Url) -> None:
        """A start URL has turned out to be a sitemap, so it is no page."""
        row.kind = Kind.SITEMAP
        if row.counted:
            row.counted = 0
            self._store.runs.give_place_back(self._store.run)
            self._admission.hosts_with_work.update(self._store.urls.undo_ceiling())
        if self._store.urls.get(sitemap_key(url.key)) is None:
            done = UrlRow.of(as_sitemap(url), Via.START, _OUTERMOST)
            done.kind = Kind.SITEMAP
            done.state = State.DONE
            self._store.urls.insert([done])

    def read(self, sitemap: Sitemap, url: Url, rank: Rank) -> None:
        if rank.stage != Stage.SITEMAP:
            rank = _OUTERMOST  # It is a start URL.
        offers = []
        probes = []
        listings = []
        for entry in sitemap.entries:
            listed = self._resolver.url(entry.location, url.request)
            if listed and entry.is_sitemap:
                offers.append(Offer(as_sitemap(listed), Via.SITEMAP, rank.next(), url.canonical))
            elif listed:
                offers.append(Offer(listed, Via.SITEMAP, Rank(Stage.UNLINKED), url.canonical))
                alternates = self._alternates(entry, url)
                named = to_json([(code, to.canonical, to.key) for code, to in alternates])
                listings.append((listed.key, listed.canonical, url.canonical, entry.lastmod, named))
                probes += [Offer(to, Via.HREFLANG, _CHECK, url.canonical) for _, to in alternates]
        self._store.urls.add_listings(listings)
        self._admission.offer([*offers, *probes])

    def _alternates(self, entry: Listing, sitemap: Url) -> list[tuple[str, Url]]:
        """Returns the entry's hreflang codes with their URLs, which only an audit checks."""
        declared = entry.alternates if self._is_audit else ()
        resolved = ((code, self._resolver.url(href, sitemap.request)) for code, href in declared)
        return [(code, url) for code, url in resolved if url]
