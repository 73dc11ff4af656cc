"""Finding a site's sitemaps, and admitting what they list (SITEMAPPER_SITEMAPS)."""

from collections.abc import Sequence

from sitemapper.frontier.admission import Admission, Offer, as_sitemap
from sitemapper.store.rows import Kind, Rank, Stage, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.sitemaps import Sitemap
from sitemapper.web.urls import Resolver, Url


class Listings:
    def __init__(self, store: RunStore, resolver: Resolver, admission: Admission) -> None:
        self._store = store
        self._resolver = resolver
        self._admission = admission

    def discover(self, robots_url: str, named: Sequence[str]) -> None:
        via = Via.SITEMAP if named else Via.GUESS
        urls = (self._resolver.url(href, robots_url) for href in named or ["/sitemap.xml"])
        self._admission.offer(
            Offer(as_sitemap(url), via, Rank(Stage.SITEMAP), robots_url) for url in urls if url
        )

    def take_start(self, row: UrlRow, url: Url) -> None:
        """A start URL has turned out to be a sitemap, so it is no page."""
        row.kind = Kind.SITEMAP
        if row.counted:
            row.counted = 0
            self._store.runs.give_place_back(self._store.run)
            self._admission.hosts_with_work.update(self._store.urls.undo_ceiling())
        key = as_sitemap(url).key
        if self._store.urls.get(key) is None:
            done = UrlRow(key, url.canonical, None, url.host, None, Via.START, Stage.SITEMAP)
            done.kind, done.state = Kind.SITEMAP, State.DONE
            self._store.urls.insert([done])

    def read(self, sitemap: Sitemap, url: Url, rank: Rank) -> None:
        nested = rank.next() if rank.stage == Stage.SITEMAP else Rank(Stage.SITEMAP, 1)
        offers, listings = [], []
        for entry in sitemap.entries:
            listed = self._resolver.url(entry.location, url.request)
            if listed and entry.is_sitemap:
                offers.append(Offer(as_sitemap(listed), Via.SITEMAP, nested, url.canonical))
            elif listed:
                offers.append(Offer(listed, Via.SITEMAP, Rank(Stage.UNLINKED), url.canonical))
                listings.append((listed.key, listed.canonical, url.canonical, entry.lastmod))
        self._store.urls.add_listings(listings)
        self._admission.offer(offers)
