"""The one step that every URL passes: it becomes a row, queued or skipped with its reason."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitemapper.config.options import Options
from sitemapper.frontier.placement import Placement
from sitemapper.store.documents import LinkRow
from sitemapper.store.rows import (
    NO_RULE,
    Kind,
    Rank,
    Reason,
    Stage,
    State,
    UrlRow,
    Via,
    sitemap_key,
)
from sitemapper.store.sites import RunStore
from sitemapper.web.links import PAGE_ELEMENTS
from sitemapper.web.scope import Scope
from sitemapper.web.urls import Resolver, Url, host_of

_MOST_KNOWN = 300_000
_NEVER = Rank(len(Stage))
_UNREADABLE = (Reason.ROBOTS, Reason.TRAP)


class Offer(NamedTuple):
    url: Url
    via: Via
    rank: Rank
    source: str | None
    rule: int = NO_RULE


def as_sitemap(url: Url) -> Url:
    """A sitemap that a page links to is also a page, so the two need keys of their own."""
    return url._replace(key=sitemap_key(url.key))


class Admission:
    """Works inside a transaction, between `begin` and `commit`."""

    def __init__(self, options: Options, scope: Scope, store: RunStore, resolver: Resolver) -> None:
        self._options = options
        self._scope = scope
        self._store = store
        self._placement = Placement(options, scope, store, resolver)
        # Nine links in ten are repeats. This has the lowest level at which each was offered.
        self._known: dict[int, Rank] = {}
        self.begin()

    def begin(self) -> None:
        self._learnt: dict[int, Rank] = {}
        self._placement.begin()
        self.hosts_with_work: set[str] = set()

    def flush(self) -> None:
        self._placement.flush()

    def commit(self) -> None:
        if len(self._known) > _MOST_KNOWN:
            self._known.clear()
        self._known.update(self._learnt)

    def offer_page(self, page: UrlRow, links: Iterable[LinkRow] | None = None) -> None:
        """Offers what a finished page leads to. With no `links`, the stored ones."""
        self.offer(self._offers_behind(page, links))

    def offer(self, offers: Iterable[Offer]) -> None:
        batches = deque([list(offers)])
        while batches:
            # A page that turns out to be nearer brings what lies behind it nearer too.
            for row in self._admit(batches.popleft()):
                batches.append(list(self._offers_behind(row)))

    def follow_embedded(self) -> None:
        """Offers the stored pages' embedded files, for a run that has begun to want them."""
        for row in self._store.urls.parsed():
            self.offer_page(row)

    def follow_lone_copies(self) -> None:
        """Offers the links of the pages whose trusted canonical has turned out to be no page."""
        for row in self._store.urls.copies_without_original():
            self.offer_page(row)

    def reconsider(self, *hosts: str) -> None:
        """Places the rows of these hosts, or of all, again under new limits or a new scope."""
        for host in hosts or (None,):
            for rows in self._store.urls.undecided(host):
                self._place_again(rows)

    def _place_again(self, rows: list[UrlRow]) -> None:
        changed = []
        for row in rows:
            before = (row.kind, row.state, row.reason)
            if row.kind != Kind.RECHECK:
                self._place(row, barren=row.reason == Reason.TRAP)
            if before != (row.kind, row.state, row.reason):
                changed.append(row)
        self._store.urls.update(changed)

    def forget(self, key: int) -> None:
        self._store.urls.delete(key)
        self._known.pop(key, None)

    def _offers(self, page: UrlRow, links: Iterable[LinkRow], *, follow: bool) -> Iterator[Offer]:
        known, learnt, obey = self._known, self._learnt, self._options.obey_nofollow
        takes_assets = self._options.check_assets or self._options.download_types
        for key, url, _, _, element, nofollow, request, rule in links:
            if element not in PAGE_ELEMENTS:
                if not takes_assets or ~key in known or not self._placement.wants_asset(url):
                    continue
                mark, via, at = ~key, Via.EMBED, Rank(Stage.CHECK)
            elif rule == NO_RULE:
                mark, via, at = key, Via.NO_RULE, Rank(Stage.UNFOLLOWED)
            elif not follow or (nofollow and obey):
                mark, via, at = key, Via.NOFOLLOW, Rank(Stage.UNFOLLOWED)
            else:
                mark, via, at = key, Via.LINK, page.rank.next()
            if at < known.get(mark, _NEVER) and at < learnt.get(mark, _NEVER):
                learnt[mark] = at
                yield Offer(Url(url, request or url, host_of(url), key), via, at, page.url, rule)

    def _offers_behind(
        self, row: UrlRow, links: Iterable[LinkRow] | None = None
    ) -> Iterator[Offer]:
        if row.document:
            original = self._trusted_canonical(row)
            if original:
                yield Offer(original, Via.LINK, row.rank, row.url, row.rule)
            links = self._store.documents.distinct_links(row.document) if links is None else links
            yield from self._offers(row, links, follow=original is None)
        elif row.target and (target := self._store.urls.get(row.target)):
            url = Url(target.url, target.request or target.url, target.host, target.key)
            yield Offer(url, Via.REDIRECT, row.rank, row.source, row.rule)

    def _trusted_canonical(self, row: UrlRow) -> Url | None:
        """The page that this one says it is a copy of, if that one is crawled in its place."""
        if not self._options.trust_canonical:
            return None
        document = self._store.documents.get(row.document)
        url, key = document.canonical, document.canonical_key
        if not url or not key or key == row.key or host_of(url) not in self._scope:
            return None
        original = self._store.urls.get(key)
        if original and (original.state == State.DONE or original.reason in _UNREADABLE):
            points_back = self._store.documents.get(original.document).canonical_key == row.key
            if original.document is None or points_back:
                return None
        crawlable = self._scope.allows(url) and not self._scope.denies(url)
        return Url(url, url, host_of(url), key) if crawlable else None

    def _admit(self, offers: list[Offer]) -> list[UrlRow]:
        """Returns the finished pages whose level fell."""
        if not offers:
            return []
        rows = self._store.urls.find({offer.url.key for offer in offers}, lock=True)
        new: dict[int, UrlRow] = {}
        changed: dict[int, UrlRow] = {}
        nearer: dict[int, UrlRow] = {}
        for offer in offers:
            url = offer.url
            row = rows.get(url.key)
            if row is None:
                request = None if url.request == url.canonical else url.request
                row = UrlRow(url.key, url.canonical, request, url.host, None, offer.via, *_NEVER)
                row.state, row.reason = State.SKIPPED, Reason.TOO_DEEP
                rows[url.key] = new[url.key] = row
            if offer.rank < row.rank and (row.state, row.kind) == (State.DONE, Kind.PAGE):
                nearer[url.key] = row
            if _merge(row, offer) and url.key not in new:
                changed[url.key] = row

        barren = self._placement.is_barren((*new.values(), *changed.values()))
        for row in (*new.values(), *changed.values()):
            self._place(row, barren=barren)
        self._store.urls.insert(list(new.values()))
        self._store.urls.update(list(changed.values()))
        return list(nearer.values())

    def _place(self, row: UrlRow, *, barren: bool) -> None:
        if self._placement.place(row, barren=barren):
            self.hosts_with_work.add(row.host)


def _merge(row: UrlRow, offer: Offer) -> bool:
    """Adds what the offer knows to the row, and says whether that was anything."""
    before = (row.rank, row.listed, row.embedded)
    row.listed |= offer.via == Via.SITEMAP
    row.embedded |= offer.via == Via.EMBED
    if offer.rank < row.rank:
        row.stage, row.distance = offer.rank
        row.via, row.source, row.rule = offer.via, offer.source, offer.rule
    return before != (row.rank, row.listed, row.embedded)
