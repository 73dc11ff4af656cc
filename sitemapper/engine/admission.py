"""The one step that every URL passes: it becomes a row, queued or skipped with its reason."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from sitemapper.config.options import Options
from sitemapper.engine.offers import Offer
from sitemapper.engine.placement import Placement
from sitemapper.engine.policy import Policy
from sitemapper.engine.probes import Probes
from sitemapper.engine.quotas import Quotas
from sitemapper.engine.views import Views
from sitemapper.heuristics.traps import CHAIN_CLICKS, is_barren
from sitemapper.heuristics.views import LIMIT_NAME
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.store.documents import LinkRow
from sitemapper.store.rows import NO_RULE, Kind, Rank, Reason, Stage, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.urls import Resolver, Url

_MOST_REMEMBERED = 300_000
_CHECK = Rank(Stage.CHECK)
_UNFOLLOWED = Rank(Stage.UNFOLLOWED)
_NOT_OFFERED = Rank(len(Stage))


class Admission:
    """Turns offers into rows. It works inside a transaction, between `begin` and `flush`."""

    def __init__(
        self, options: Options, policy: Policy, store: RunStore, resolver: Resolver
    ) -> None:
        self.policy = policy
        self.quotas = Quotas(options.traps, store, resolver)
        self.views = Views(options.traps.views, self.quotas)
        self.hosts_with_work: set[str] = set()
        self._options = options
        self._scope = policy.scope
        self._store = store
        self._placement = Placement(options, policy, self.quotas)
        self._probes = Probes(policy.scope, resolver, self.quotas)
        # Nine links in ten are repeats. These spare the store a look at them.
        self._lowest_ranks: dict[int, Rank] = {}
        self._link_ranks: dict[int, Rank] = {}
        self._embedded: set[int] = set()
        self._is_stored = True

    def begin(self) -> None:
        for memory in (self._lowest_ranks, self._link_ranks, self._embedded):
            if not self._is_stored or len(memory) > _MOST_REMEMBERED:
                memory.clear()
        self._is_stored = False
        self.quotas.begin()
        self.hosts_with_work.clear()

    def flush(self) -> None:
        self.quotas.flush()

    def committed(self) -> None:
        """Without this call, the next transaction forgets what this one has offered."""
        self._is_stored = True

    def offer_page(self, page: UrlRow, links: Sequence[LinkRow] | None = None) -> None:
        """Offers what a finished page leads to. With no `links`, the stored ones."""
        self.offer(self._offers_behind(page, links))

    def make_room(self, links: int) -> None:
        """Sees to it that this many offers will be remembered together."""
        if len(self._lowest_ranks) + links > _MOST_REMEMBERED * 0.9:
            self._lowest_ranks.clear()

    def offer_early(self, page: UrlRow, links: Sequence[LinkRow], canonical: str | None) -> None:
        """Offers links of a page that is not stored yet. `offer_page` has the last word."""
        may_be_a_copy = self._options.trust_canonical and canonical not in (None, page.url)
        self.offer(self._link_offers(page, links, follow=not may_be_a_copy))

    def offer(self, offers: Iterable[Offer]) -> None:
        batches = deque([list(offers)])
        while batches:
            # A page that turns out to be nearer brings what lies behind it nearer too.
            for row in self._admit(batches.popleft()):
                batches.append(list(self._offers_behind(row)))

    def reconsider(self, host: str | None = None) -> None:
        """Places the rows of one host, or of all, again under new limits or a new scope."""
        for rows in self._store.urls.undecided(host):
            self._store.urls.update([row for row in rows if self._place_again(row)])

    def requeue_views(self) -> None:
        """Queues the views that were cut again, if their group has since led to originals."""
        for rows in self._store.urls.skipped_as(Reason.TRAP, LIMIT_NAME):
            wanted = [row for row in rows if not self.views.cuts(row)]
            self._store.urls.update([row for row in wanted if self._place_again(row)])

    def forget(self, key: int) -> None:
        self._store.urls.delete(key)
        self._lowest_ranks.pop(key, None)
        self._link_ranks.clear()

    def _offers_behind(
        self, row: UrlRow, links: Sequence[LinkRow] | None = None
    ) -> Iterator[Offer]:
        if row.document:
            original = self._trusted_canonical(row)
            if original:
                yield Offer(original, Via.LINK, row.rank, row.url, row.rule)
            if links is None:
                links = self._stored_links(row, follow=original is None)
            yield from self._link_offers(row, links, follow=original is None)
            if self._options.audit and row.kind == Kind.PAGE:
                yield from self._probes.behind(row, self._store.documents.get(row.document), links)
        elif row.target:
            target = self._store.urls.get(row.target)
            if target:
                yield Offer(target.address, Via.REDIRECT, row.rank, row.source, row.rule)

    def _stored_links(self, page: UrlRow, *, follow: bool) -> list[LinkRow]:
        """Leaves out those that a page as near as this one has had, as most pages of a site do."""
        stored = self._store.documents.links
        ids = stored.ids(page.document)
        if follow:
            rank = page.rank
            ids = [number for number in ids if rank < self._link_ranks.get(number, _NOT_OFFERED)]
            self._link_ranks.update(dict.fromkeys(ids, rank))
        return stored.with_ids(ids)

    def _link_offers(
        self, page: UrlRow, links: Sequence[LinkRow], *, follow: bool
    ) -> Iterator[Offer]:
        one_click_on = page.rank.next()
        takes_assets = self._options.check_assets or self._options.download_types
        for key, url, _, _, element, nofollow, request, rule, _, _, action in links:
            if element not in PAGE_ELEMENTS:
                if takes_assets and key not in self._embedded and self._placement.wants_asset(url):
                    self._embedded.add(key)
                    yield Offer(Url.of(key, url, request), Via.EMBED, _CHECK, page.url, rule)
                continue
            if rule == NO_RULE:
                via, rank = Via.NO_RULE, _UNFOLLOWED
            elif action and not self._options.follows_action(url):
                via, rank = Via.ACTION, _UNFOLLOWED
            elif not follow or (nofollow and self._options.obey_nofollow):
                via, rank = Via.NOFOLLOW, _UNFOLLOWED
            else:
                via, rank = Via.LINK, one_click_on
            if rank < self._lowest_ranks.get(key, _NOT_OFFERED):
                self._lowest_ranks[key] = rank
                yield Offer(Url.of(key, url, request), via, rank, page.url, rule, action)

    def _trusted_canonical(self, row: UrlRow) -> Url | None:
        """The page that this one says it is a copy of, if that one is crawled in its place."""
        if not self._options.trust_canonical or row.kind != Kind.PAGE:
            return None
        document = self._store.documents.get(row.document)
        url = document.canonical
        key = document.canonical_key
        if not url or not key or key == row.key or not self.policy.would_crawl(url):
            return None
        original = self._store.urls.get(key)
        if original and (
            original.state == State.DONE or original.reason in (Reason.ROBOTS, Reason.TRAP)
        ):
            points_back = self._store.documents.get(original.document).canonical_key == row.key
            if original.document is None or points_back:
                return None
        return Url.of(key, url)

    def _admit(self, offers: list[Offer]) -> list[UrlRow]:
        """Returns the finished pages whose rank fell."""
        if not offers:
            return []
        rows = self._store.urls.find({offer.url.key for offer in offers}, lock=True)
        new: dict[int, UrlRow] = {}
        changed: dict[int, UrlRow] = {}
        nearer: dict[int, UrlRow] = {}
        for offer in offers:
            key = offer.url.key
            if key not in rows:
                rows[key] = new[key] = _unplaced_row(offer)
            row = rows[key]
            if row.state == State.DONE and row.kind == Kind.PAGE and offer.rank < row.rank:
                nearer[key] = row
            if _merge(row, offer) and key not in new:
                changed[key] = row

        to_place = [*new.values(), *changed.values()]
        far = [r.url for r in to_place if r.distance > CHAIN_CLICKS and r.host in self._scope]
        barren = is_barren(far)
        for row in to_place:
            self._place(row, barren=barren)
        self._store.urls.insert(list(new.values()))
        self._store.urls.update(list(changed.values()))
        return list(nearer.values())

    def _place_again(self, row: UrlRow) -> bool:
        """Returns whether that changed the row."""
        before = (row.kind, row.state, row.reason)
        if row.kind != Kind.RECHECK:
            self._place(row, barren=row.reason == Reason.TRAP)
        return before != (row.kind, row.state, row.reason)

    def _place(self, row: UrlRow, *, barren: bool) -> None:
        if self._placement.place(row, barren=barren):
            self.hosts_with_work.add(row.host)


def _unplaced_row(offer: Offer) -> UrlRow:
    """A row that is as far away as can be, so that the offer brings it nearer."""
    row = UrlRow.of(offer.url, offer.via, _NOT_OFFERED)
    row.state = State.SKIPPED
    row.reason = Reason.TOO_DEEP
    return row


def _merge(row: UrlRow, offer: Offer) -> bool:
    """Adds what the offer knows to the row, and says whether that was anything."""
    before = (row.stage, row.distance, row.listed, row.embedded)
    row.listed |= offer.via == Via.SITEMAP
    row.embedded |= offer.via == Via.EMBED
    if offer.rank < row.rank:
        row.stage, row.distance = offer.rank
        row.via = offer.via
        row.source = offer.source
        row.rule = offer.rule
        if offer.via == Via.ACTION:
            row.detail = offer.action
    return before != (row.stage, row.distance, row.listed, row.embedded)
