"""The one step that every URL passes: it becomes a row, queued or skipped with its reason."""

from collections.abc import Sequence

from sitemapper.engine.draft import Draft
from sitemapper.engine.offers import NOT_OFFERED, Offer
from sitemapper.engine.policy import Policy, Skip
from sitemapper.engine.traps import Traps
from sitemapper.heuristics import views
from sitemapper.store.rows import Kind, Reason, Stage, State, UrlRow, Via

# A page with one of these reasons has been counted against the trap limits already.
_CHARGED = (None, Reason.CEILING, Reason.ROBOTS, Reason.STOPPED_HOST)


class Admission:
    """Turns offers into the rows of a draft."""

    def __init__(self, policy: Policy, traps: Traps) -> None:
        self._policy = policy
        self._traps = traps

    def admit(self, draft: Draft, offers: Sequence[Offer]) -> list[UrlRow]:
        """Returns the finished pages whose rank fell. What lies behind them is nearer too."""
        draft.load([offer.url.key for offer in offers])
        # Most offers change nothing, and lock nothing, so workers seldom wait for each other.
        rows = [draft.get(offer.url.key) for offer in offers]
        draft.lock(
            [
                row.key
                for row, offer in zip(rows, offers, strict=True)
                if row and _adds_to(row, offer)
            ]
        )

        new: dict[int, UrlRow] = {}
        changed: dict[int, UrlRow] = {}
        nearer: dict[int, UrlRow] = {}
        for offer in offers:
            key = offer.url.key
            row = new.get(key) or draft.get(key)
            if row is None:
                row = new[key] = _unplaced_row(offer)
            elif not _adds_to(row, offer):
                continue
            elif key not in new:
                changed[key] = row
            if row.state == State.DONE and row.kind == Kind.PAGE and offer.rank < row.rank:
                nearer[key] = row
            _merge(row, offer)

        for row in new.values():
            self._place(draft, row)
            draft.add(row)
        for row in changed.values():
            self._place(draft, row)
            draft.put(row)
        return list(nearer.values())

    def place_again(self, draft: Draft, row: UrlRow) -> None:
        """Judges a locked row under new limits or a new scope."""
        before = (row.kind, row.state, row.reason)
        if row.kind != Kind.RECHECK:
            self._place(draft, row)
        if before != (row.kind, row.state, row.reason):
            draft.put(row)

    def _place(self, draft: Draft, row: UrlRow) -> None:
        """Gives a row its kind, its state and the reason why it is skipped."""
        has_begun = row.state == State.DONE or row.chain or row.counted
        if has_begun and row.kind in (Kind.PAGE, Kind.SITEMAP):
            if row.state == State.QUEUED:
                row.reason = None
            return
        skip = self._policy.skip(row) or self._charge(draft, row)
        kind, is_wanted = self._policy.purpose(row, skip)
        row.reason, row.detail = skip or (None, None)
        if has_begun:
            if kind != Kind.PAGE or not is_wanted:
                return
            row.start_over()  # It was only checked, and now its body is needed.
        if kind != row.kind and row.state == State.QUEUED:
            row.step += 1  # Voids the answer to a status check that is in flight.
        row.kind = kind
        row.cause = row.error = None
        row.state = State.QUEUED if is_wanted else State.SKIPPED

    def _charge(self, draft: Draft, row: UrlRow) -> Skip | None:
        if row.stage in (Stage.SITEMAP, Stage.CHECK):
            return None
        if row.kind == Kind.PAGE and (row.reason in _CHARGED or row.detail == views.LIMIT_NAME):
            return None
        return self._traps.charge(draft, row)


def _unplaced_row(offer: Offer) -> UrlRow:
    """A row that is as far away as can be, so that the offer brings it nearer."""
    row = UrlRow.of(offer.url, offer.via, NOT_OFFERED)
    row.state = State.SKIPPED
    row.reason = Reason.TOO_DEEP
    return row


def _adds_to(row: UrlRow, offer: Offer) -> bool:
    return (
        offer.rank < (row.stage, row.distance)
        or (offer.via == Via.SITEMAP and not row.listed)
        or (offer.via == Via.EMBED and not row.embedded)
    )


def _merge(row: UrlRow, offer: Offer) -> None:
    row.listed |= offer.via == Via.SITEMAP
    row.embedded |= offer.via == Via.EMBED
    if offer.rank < (row.stage, row.distance):
        row.stage, row.distance = offer.rank
        row.via = offer.via
        row.source = offer.source
        row.rule = offer.rule
        if offer.via == Via.ACTION:
            row.detail = offer.action
