"""The ways to a URL: start URLs, links, embedded files, sitemaps and an audit's probes."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sitemapper.config.options import Options
from sitemapper.engine.draft import Draft, Offered
from sitemapper.engine.policy import Policy
from sitemapper.heuristics.groups import is_wasted
from sitemapper.readers.facts import Facts
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.store.database import to_json
from sitemapper.store.documents import LinkRow
from sitemapper.store.rows import (
    NO_RULE,
    START,
    Kind,
    Rank,
    Reason,
    Stage,
    State,
    UrlRow,
    Via,
    http_spelling_key,
    sitemap_key,
)
from sitemapper.store.sites import RunStore
from sitemapper.web.sitemaps import Listing, Sitemap
from sitemapper.web.urls import Resolver, Url, host_of, route_of, split_url, without_fragment

MADE_UP_NAME = "sitemapper-no-such-page-7f3a9c1e"
USUAL_SITEMAPS = (
    "/sitemap.xml",
    "/sitemap_index.xml",
    "/sitemap-index.xml",
    "/wp-sitemap.xml",
    "/sitemap.xml.gz",
)
FIRST_SITEMAPS = Rank(Stage.SITEMAP)
NOT_OFFERED = Rank(len(Stage))
FILE_OF_A_VIEW = Rank(Stage.CHECK, 1)

_CHECK = Rank(Stage.CHECK)
_UNLINKED = Rank(Stage.UNLINKED)
_UNFOLLOWED = Rank(Stage.UNFOLLOWED)
_MOST_REMEMBERED = 210_000
"""A little more than the links that one page may have."""


class Offer(NamedTuple):
    """One way that leads to a URL."""

    url: Url
    via: Via
    rank: Rank
    source: str | None
    rule: int = NO_RULE
    action: str = ""
    """The evidence, if it is a link that acts."""


def as_sitemap(url: Url) -> Url:
    return url._replace(key=sitemap_key(url.key))


class Offers:
    """Says what a start, a page or a sitemap leads to, less the links that were offered before."""

    def __init__(
        self, options: Options, store: RunStore, policy: Policy, resolver: Resolver
    ) -> None:
        self._options = options
        self._store = store
        self._policy = policy
        self._resolver = resolver
        self._offered = Offered()

    def of_starts(self, starts: Iterable[str], via: Via = Via.START) -> list[Offer]:
        urls = map(self._resolver.url, starts)
        return [Offer(url, via, START, None) for url in urls if url]

    # ---- Pages

    def behind(
        self, draft: Draft, row: UrlRow, links: Sequence[LinkRow] | None = None
    ) -> list[Offer]:
        """What a finished row leads to. With no `links`, by the stored ones."""
        if not row.document:
            target = draft.get(row.target) if row.target else None
            if target is None:
                return []
            return [Offer(target.address, Via.REDIRECT, row.rank, row.source, row.rule)]
        original = self._trusted_canonical(draft, row)
        offers = [Offer(original, Via.LINK, row.rank, row.url, row.rule)] if original else []
        if links is None:
            links = self._stored_links(draft, row, follow=original is None)
        offers += self.of_links(draft, row, links, follow=original is None)
        if self._options.audit and row.kind == Kind.PAGE and not self._options.redirect_map:
            offers += [
                Offer(url, via, _CHECK, row.url) for via, url in self._probes(draft, row, links)
            ]
        return offers

    def of_links(
        self, draft: Draft, page: UrlRow, links: Sequence[LinkRow], *, follow: bool
    ) -> list[Offer]:
        """Skips links that were already offered at this depth or less. Most are the menu's."""
        offers: list[Offer] = []
        if self._options.redirect_map:
            return offers
        one_click_on = page.rank.next()
        takes_assets = self._options.check_assets or self._options.download_types
        before, now = self._offered, draft.offered
        for key, url, _, _, element, nofollow, request, rule, _, _, action in links:
            if element not in PAGE_ELEMENTS:
                is_new = takes_assets and key not in before.embedded and key not in now.embedded
                if is_new and self._policy.wants_asset(url):
                    rank = FILE_OF_A_VIEW if "?" in url and self._is_a_view(draft, page) else _CHECK
                    if rank == _CHECK:
                        now.embedded.add(key)
                    offers.append(Offer(Url.of(key, url, request), Via.EMBED, rank, page.url, rule))
                continue
            if rule == NO_RULE:
                via, rank = Via.NO_RULE, _UNFOLLOWED
            elif action and not self._options.follows_action(url):
                via, rank = Via.ACTION, _UNFOLLOWED
            elif not follow or (nofollow and self._options.obey_nofollow):
                via, rank = Via.NOFOLLOW, _UNFOLLOWED
            else:
                via, rank = Via.LINK, one_click_on
            if rank < before.ranks.get(key, NOT_OFFERED) and rank < now.ranks.get(key, NOT_OFFERED):
                now.ranks[key] = rank
                offers.append(Offer(Url.of(key, url, request), via, rank, page.url, rule, action))
        return offers

    def _is_a_view(self, draft: Draft, page: UrlRow) -> bool:
        """A view's generated files come last and may be cut, unless a real page has them too."""
        if not self._options.check_assets or self._options.download_types:
            return False
        return page.rank == FILE_OF_A_VIEW or is_wasted(draft.counters, page.url)

    def _stored_links(self, draft: Draft, page: UrlRow, *, follow: bool) -> list[LinkRow]:
        """Reads only the links that no page at this depth or less has had."""
        stored = self._store.documents.links
        ids = stored.ids(page.document)
        if follow:
            rank = page.rank
            for ranks in (self._offered.page_ranks, draft.offered.page_ranks):
                ids = [number for number in ids if rank < ranks.get(number, NOT_OFFERED)]
            if not self._is_a_view(draft, page):
                draft.offered.page_ranks.update(dict.fromkeys(ids, rank))
        return stored.with_ids(ids)

    def _trusted_canonical(self, draft: Draft, row: UrlRow) -> Url | None:
        """The page that this one says it is a copy of, if that one is crawled in its place."""
        if not self._options.trust_canonical or row.kind != Kind.PAGE:
            return None
        document = self._store.documents.get(row.document)
        url = document.canonical
        key = document.canonical_key
        if not url or not key or key == row.key or not self._policy.would_crawl(url):
            return None
        original = draft.get(key)
        if original and (
            original.state == State.DONE or original.reason in (Reason.ROBOTS, Reason.TRAP)
        ):
            points_back = self._store.documents.get(original.document).canonical_key == row.key
            if original.document is None or points_back:
                return None
        return Url.of(key, url)

    def _probes(
        self, draft: Draft, page: UrlRow, links: Sequence[LinkRow]
    ) -> Iterator[tuple[Via, Url]]:
        """What an audit must request to judge a page's canonical, alternates and links."""
        area, name = host_of(page.url), MADE_UP_NAME
        if route := route_of(page.url):  # An app has its own page for a route that is missing.
            area, name = without_fragment(page.url), f"#{route.partition('/')[0]}/{MADE_UP_NAME}"
        once = f"made-up URL on {area}"
        if not draft.counters.used(once):
            draft.counters.add(once)
            made_up = self._resolver.url(name, page.url)
            if made_up:
                yield Via.MADE_UP, made_up
        document = self._store.documents.get(page.document)
        if document.canonical and document.canonical_key not in (None, page.key):
            yield Via.CANONICAL, Url.of(document.canonical_key or 0, document.canonical)
        for alternate in Facts.unpack(document.facts).hreflang or ():
            yield Via.HREFLANG, Url.of(alternate.key, alternate.url)
        if page.url.startswith("https:"):
            for key, url, _, _, _, _, request, *_ in links:
                if url.startswith("http:") and host_of(url) in self._policy.scope:
                    yield Via.PLAIN_HTTP, Url.of(http_spelling_key(key), url, request)

    # ---- Sitemaps

    def of_robots(self, robots_url: str, sitemaps: Sequence[str]) -> list[Offer]:
        """The sitemaps that a robots.txt names, or else the first of the usual names."""
        via = Via.SITEMAP if sitemaps else Via.GUESS
        return self._of_sitemap_names(sitemaps or USUAL_SITEMAPS[:1], via, robots_url)

    def next_guess(self, absent: UrlRow) -> list[Offer]:
        """The usual name to try after one at which there is no sitemap."""
        name = split_url(absent.url).path
        if name not in USUAL_SITEMAPS or not absent.source:
            return []
        later = USUAL_SITEMAPS[USUAL_SITEMAPS.index(name) + 1 :]
        return self._of_sitemap_names(later[:1], Via.GUESS, absent.source)

    def _of_sitemap_names(self, names: Sequence[str], via: Via, robots_url: str) -> list[Offer]:
        urls = (self._resolver.url(name, robots_url) for name in names)
        return [Offer(as_sitemap(url), via, FIRST_SITEMAPS, robots_url) for url in urls if url]

    def of_sitemap(self, sitemap: Sitemap, url: Url, rank: Rank) -> list[Offer]:
        """Also stores the sitemap's entries, for the audit and for their dates."""
        if rank.stage != Stage.SITEMAP:
            rank = FIRST_SITEMAPS  # It is a start URL.
        offers = []
        probes = []
        listings = []
        for entry in sitemap.entries:
            listed = self._resolver.url(entry.location, url.request)
            if listed and entry.is_sitemap:
                offers.append(Offer(as_sitemap(listed), Via.SITEMAP, rank.next(), url.canonical))
            elif listed:
                offers.append(Offer(listed, Via.SITEMAP, _UNLINKED, url.canonical))
                alternates = self._alternates(entry, url)
                named = to_json([(code, to.canonical, to.key) for code, to in alternates])
                listings.append((listed.key, listed.canonical, url.canonical, entry.lastmod, named))
                probes += [Offer(to, Via.HREFLANG, _CHECK, url.canonical) for _, to in alternates]
        self._store.urls.add_listings(listings)
        return [*offers, *probes]

    def _alternates(self, entry: Listing, sitemap: Url) -> list[tuple[str, Url]]:
        """Returns the entry's hreflang codes with their URLs, which only an audit checks."""
        declared = entry.alternates if self._options.audit else ()
        resolved = ((code, self._resolver.url(href, sitemap.request)) for code, href in declared)
        return [(code, url) for code, url in resolved if url]

    # ---- The memory of what was offered. To forget too much costs only time.

    def remember(self, offered: Offered) -> None:
        """Takes over what a transaction has offered, once it is committed."""
        memory = self._offered
        for part in (memory.ranks, memory.page_ranks, memory.embedded):
            if len(part) > _MOST_REMEMBERED:
                part.clear()
        memory.ranks.update(offered.ranks)
        memory.page_ranks.update(offered.page_ranks)
        memory.embedded.update(offered.embedded)

    def forget(self, draft: Draft, key: int) -> None:
        """The URL's row is deleted, so the next link to it counts again."""
        for offered in (self._offered, draft.offered):
            offered.ranks.pop(key, None)
            offered.page_ranks.clear()

    def make_room(self, links: int) -> None:
        """Sees to it that this many offers will be remembered together."""
        if len(self._offered.ranks) + links > _MOST_REMEMBERED:
            self._offered.ranks.clear()
