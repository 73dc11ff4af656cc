"""What an answer means for its row: a retry, the next hop of a redirect, or the end.

`decide` is a pure function. It reads no store and no clock, and changes none of its arguments.

A row that is redirected stays one row. It is queued again for each hop, so that each is paced and
checked, and it *claims* the row of the hop's target, so that nobody else requests that URL. When it
ends, the row of its last URL gets the status, and the record is the first row's.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from sitemapper.config.options import Options
from sitemapper.engine.offers import Offer, as_sitemap
from sitemapper.engine.outside import confirmed_cause, set_next_check
from sitemapper.engine.tasks import BY_SCRIPT, Answer, Refused, next_url
from sitemapper.items import PageState
from sitemapper.store.database import to_json
from sitemapper.store.rows import (
    AT_ONCE,
    Hop,
    Kind,
    PageRow,
    Rank,
    Reason,
    Stage,
    State,
    UrlRow,
    Via,
)
from sitemapper.store.urls import LastCheck
from sitemapper.web.failures import Cause, Code, FetchError, Owner
from sitemapper.web.headers import HTML_TYPES
from sitemapper.web.sitemaps import LISTS_NOTHING, NOT_A_SITEMAP, Sitemap
from sitemapper.web.timing import REFUSALS_TO_STOP, backoff
from sitemapper.web.urls import Resolver, Url, host_of, resolve, route_of, with_route_only

OUR_LIMITS = (Cause.TOO_LARGE, Cause.RENDER)
"""The causes of ours that asking again would not mend. Such a page gets a failed record."""

_CLAIM_SECONDS = 5
_MOST_COOKIE_BOUNCES = 3
# A browser hands mailto:, tel: and the like to another program. These it refuses.
_FOR_ANOTHER_PROGRAM = re.compile(
    r"(?!(?:https?|file|javascript|data|blob|about):)[a-z][a-z0-9+.-]*:", re.IGNORECASE
)


class Step(Enum):
    """What happens to a row."""

    RETRY = auto()
    """It stays queued for the same request."""
    DEFER = auto()
    """A fault of ours says nothing of the URL, so it stays queued until the run is resumed."""
    WAIT = auto()
    """Nothing yet: another row is on its way to the same target."""
    HOP = auto()
    DONE = auto()
    SKIP = auto()
    CEILING = auto()
    """It is skipped, with all its host's pages that have no place under the ceiling."""


@dataclass(slots=True)
class Known:
    """All that a decision needs besides the row and its answer."""

    options: Options
    now: float = 0
    jitter: float = 0
    """A random number from 0 to 1, for the back-off."""
    host_is_stopped: bool = False
    host_slots: int = 1
    previous: PageRow | None = None
    """The earlier run's page, if the answer says that it still holds."""
    rows: Mapping[int, UrlRow] = field(default_factory=dict)
    """The rows of the URLs on the redirects' way, with the target as it has been admitted."""
    target: Url | None = None
    """Where the answer redirects."""
    target_before: UrlRow | None = None
    """The target's row as it was before this redirect led to it."""
    has_waited: bool = False
    """Whether this answer was told to WAIT before."""
    last_check: LastCheck | None = None
    """For a link to another site."""


@dataclass(slots=True)
class Change:
    """What is to be stored. The rows are copies, as they are afterwards."""

    step: Step
    row: UrlRow
    others: dict[int, UrlRow] = field(default_factory=dict)
    forgotten: list[int] = field(default_factory=list)
    """The keys of rows that are deleted, since they were only on the way."""
    redirects: Sequence[Hop] = ()
    """The hops that are facts about their URLs."""
    end: UrlRow | None = None
    """The row that has the last answer's status. None if the last hop was not followed."""
    page: PageState | None = None
    """The state of the record, if the row gives one."""
    chain: Sequence[Hop] = ()
    """All hops, for the record."""
    error: FetchError | None = None
    frees_place: bool = False
    """Whether the row gives its place under the ceiling back."""
    stop_host: str | None = None
    """Why the host gets no further request."""
    waits_for: int | None = None


def decide(row: UrlRow, answer: Answer, known: Known) -> Change:
    row = row.copy()
    row.step += 1
    change = _decide(row, answer, known)
    if row.kind == Kind.EXTERNAL and change.step in (Step.DONE, Step.SKIP):
        set_next_check(row, answer, known.last_check, known.now)
        for each in (row, *change.others.values()):
            each.cause = confirmed_cause(each, known.last_check)
    return change


def _decide(row: UrlRow, answer: Answer, known: Known) -> Change:
    if answer.refused:
        return _skip(row, answer.refused, known)
    error = answer.error or _failure_by_status(answer.status or 0, known.options)
    if answer.status == 429 and row.kind != Kind.EXTERNAL:
        return _after_429(row, known)
    if error:
        return _after_failure(row, answer, error, known)
    if answer.is_redirect and known.options.follow_redirects:
        return _after_redirect(row, answer, known)
    return _end(row, next_url(row), answer, None, known)


# ---- Asking again. Every way to do so is bounded and paced here.


def _failure_by_status(status: int, options: Options) -> FetchError | None:
    is_retried = status in options.retry_statuses
    if status == 429 or (status < 500 and not is_retried):
        return None
    return FetchError(Code.HTTP, f"the server answered {status}", final=not is_retried)


def _after_429(row: UrlRow, known: Known) -> Change:
    row.status = 429
    change = Change(Step.RETRY, row) if known.host_is_stopped else _back_off(row, known)
    if row.tries >= REFUSALS_TO_STOP:
        change.stop_host = f"{next_url(row).canonical} answered 429 {REFUSALS_TO_STOP} times"
    return change


def _after_failure(row: UrlRow, answer: Answer, error: FetchError, known: Known) -> Change:
    if not error.final and known.host_is_stopped and row.kind != Kind.EXTERNAL:
        return Change(Step.RETRY, row)
    if not error.final and row.tries < known.options.retries:
        return _back_off(row, known)
    if error.cause.owner == Owner.US and error.cause not in OUR_LIMITS:
        row.cause = error.cause
        row.error = str(error)
        return Change(Step.DEFER, row)
    return _end(row, next_url(row), answer, error, known)


def _back_off(row: UrlRow, known: Known) -> Change:
    row.tries += 1
    row.due_at = known.now + backoff(row.tries, known.jitter)
    return Change(Step.RETRY, row)


# ---- Redirects. `Known` is loaded with the help of the first three functions.


def target_of(row: UrlRow, answer: Answer, resolver: Resolver) -> Url | None:
    """Where a redirect leads, unless that is no http(s) URL."""
    resolved = answer.location and resolve(answer.location, next_url(row).request)
    route = route_of(next_url(row).request)
    if resolved and route and "#" not in resolved:
        resolved += f"#{route}"  # A browser takes its fragment along.
    target = resolver.url(resolved) if resolved else None
    if target and row.stage == Stage.SITEMAP:
        target = as_sitemap(target)
    if target and resolved and _goes_back(row, target):
        # Another spelling of a page is requested as the server gave it, session id and all.
        target = target._replace(request=with_route_only(resolved))
    return target


def offer_of(row: UrlRow, target: Url, options: Options) -> Offer | None:
    """A redirect's target is admitted like a link's, at the rank of the row that led to it."""
    if _goes_back(row, target) or len(row.hops) >= options.max_redirects:
        return None
    rank = Rank(Stage.CHECK) if _is_check(row) else row.rank
    return Offer(target, Via.REDIRECT, rank, row.source, row.rule)


def is_being_followed(target: UrlRow | None, now: float) -> bool:
    """Whether a row has just claimed this one, and has not ended yet."""
    if target is None or target.state != State.DONE or target.status or target.error:
        return False
    return now < target.due_at + _CLAIM_SECONDS


def _goes_back(row: UrlRow, target: Url) -> bool:
    return target.key in (next_url(row).key, *(hop.key for hop in row.hops))


def _is_check(row: UrlRow) -> bool:
    return row.kind not in (Kind.PAGE, Kind.SITEMAP)


def _after_redirect(row: UrlRow, answer: Answer, known: Known) -> Change:
    here = next_url(row)
    target = known.target
    if target is None:
        return _after_dead_end(row, here, answer, known)
    goes_back = _goes_back(row, target)
    # Many pages may fetch their cookie through one URL. If the row that is on its way there is
    # sent back with a cookie, the URL is forgotten, and this page is asked again with the cookie.
    may_wait = not goes_back and known.host_slots > 1 and target.host == here.host
    if may_wait and is_being_followed(known.target_before, known.now):
        return Change(Step.WAIT, row, waits_for=target.key)
    if known.has_waited and known.target_before is None:
        return Change(Step.RETRY, row)

    hops = [*row.hops, _hop(here, answer, target)]
    row.chain = to_json(hops)
    if goes_back and _is_loop(hops):
        error = FetchError(Code.REDIRECT, f"a loop back to {target.canonical}")
        return _end(row, here, answer, error, known)
    if len(hops) > known.options.max_redirects:
        return _end_too_long(row, answer, known)
    claimed = None if goes_back else _claim(row, target, known)
    if goes_back or claimed:
        row.host = host_of(target.request)
        row.due_at = AT_ONCE
        row.tries = 0
        return Change(Step.HOP, row, {claimed.key: claimed} if claimed else {})
    if _joins_a_loop(hops, known):
        error = FetchError(Code.REDIRECT, f"a loop through {target.canonical}")
        return _end(row, here, answer, error, known)
    return _end_at_redirect(row, known)


def _after_dead_end(row: UrlRow, here: Url, answer: Answer, known: Known) -> Change:
    if _FOR_ANOTHER_PROGRAM.match(answer.location):
        row.chain = to_json([*row.hops, _hop(here, answer, here)])
        return _end_at_redirect(row, known)
    problem = "the Location is not an http or https URL"
    if not answer.location:
        problem = f"{answer.status} with no Location"
    return _end(row, here, answer, FetchError(Code.REDIRECT, problem), known)


def _hop(here: Url, answer: Answer, target: Url) -> Hop:
    _, mark, fragment = answer.location.partition("#")
    return Hop(
        url=here.canonical,
        status=answer.status or 0,
        key=here.key,
        request=here.request,
        location=target.canonical,
        target=target.key,
        next_request=target.request,
        set_cookie="set-cookie" in answer.headers,
        fragment=fragment if mark else None,
        by_script=int(BY_SCRIPT in answer.flags),
    )


def _claim(row: UrlRow, target: Url, known: Known) -> UrlRow | None:
    """Returns the target's row as claimed, unless it has a turn of its own or is skipped."""
    admitted = known.rows.get(target.key)
    before = known.target_before
    if admitted is None or not (_is_check(row) or admitted.kind == row.kind):
        return None
    if before and before.state == State.QUEUED and before.kind == admitted.kind:
        return None
    claimed = admitted.copy()
    if claimed.reason == Reason.TOO_DEEP and row.kind == Kind.PAGE:
        claimed.reason = None  # A sitemap has let the row past the limit.
    elif claimed.state != State.QUEUED:
        return None
    claimed.state = State.DONE
    claimed.due_at = known.now
    return claimed


def _is_loop(hops: Sequence[Hop]) -> bool:
    """Going back to a URL makes sense only with a new cookie."""
    visits = [n for n, hop in enumerate(hops) if hop.request == hops[-1].next_request]
    if not visits:
        return False
    got_a_cookie = any(hop.set_cookie for hop in hops[visits[-1] :])
    return len(visits) >= _MOST_COOKIE_BOUNCES or not got_a_cookie


def _joins_a_loop(hops: Sequence[Hop], known: Known) -> bool:
    """The rest of a loop may have been met by other rows."""
    own = {hop.key for hop in hops}
    row = known.rows.get(hops[-1].target)
    for _ in range(known.options.max_redirects):
        if row is None or row.target is None:
            return False
        if row.target in own:
            return True
        row = known.rows.get(row.target)
    return False


# ---- The ways to end


def _end(row: UrlRow, here: Url, answer: Answer, error: FetchError | None, known: Known) -> Change:
    """The answer, which came from `here`, is the row's last."""
    change = _close(row, known, here.key, has_failed=error is not None)
    end = change.end = change.others.get(here.key, row)
    end.status = known.previous.status if known.previous else answer.status
    end.content_type = known.previous.content_type if known.previous else answer.media_type or None
    if end.content_type not in HTML_TYPES:
        end.bytes = known.previous.length if known.previous else answer.size
    if error:
        change.error = error
        end.error = str(error)
        end.cause = error.cause
    if answer.sitemap and row.kind == Kind.PAGE:  # A start URL can be a sitemap.
        row.kind = end.kind = Kind.SITEMAP
        _give_place_back(change)
    if row.kind == Kind.SITEMAP and answer.ok and not error:
        end.detail = _problem_of(answer.sitemap)
    if row.kind == Kind.PAGE:
        change.page = PageState.FAILED if error else PageState.FETCHED
    return change


def _end_at_redirect(row: UrlRow, known: Known) -> Change:
    """The last hop's target is not requested for this row."""
    row.status = row.hops[-1].status
    change = _close(row, known, None, has_failed=False)
    if row.kind == Kind.PAGE:
        change.page = PageState.REDIRECTED
    return change


def _end_too_long(row: UrlRow, answer: Answer, known: Known) -> Change:
    """Only the first URL has failed. The way is shorter from each later one."""
    most = known.options.max_redirects
    error = FetchError(Code.REDIRECT, f"more than {most} hops (REDIRECT_MAX_TIMES)")
    change = Change(Step.DONE, row, end=row, chain=row.hops, error=error)
    change.forgotten = sorted({hop.key for hop in change.chain} - {row.key})
    if row.kind == Kind.PAGE:
        change.page = PageState.FAILED
    row.status = answer.status
    row.error = str(error)
    row.cause = Cause.REDIRECT
    _mark_done(row)
    return change


def _skip(row: UrlRow, refused: Refused, known: Known) -> Change:
    """The row's next request is not to be sent."""
    if refused.reason == Reason.CEILING:
        return Change(Step.CEILING, row)
    key = next_url(row).key
    if not row.chain:
        change = Change(Step.SKIP, row)
        _give_place_back(change)
        skipped = row
    else:
        change = _end_at_redirect(row, known)
        if key == row.key or key not in known.rows or key in change.forgotten:
            return change
        skipped = change.others.setdefault(key, known.rows[key].copy())
    skipped.state = State.SKIPPED
    skipped.due_at = 0
    skipped.reason = refused.reason
    skipped.detail = refused.detail
    skipped.cause = refused.cause
    return change


def _close(row: UrlRow, known: Known, end: int | None, *, has_failed: bool) -> Change:
    """Ends the row, and tells the rows on its way where each of them redirects."""
    change = Change(Step.DONE, row, chain=row.hops)
    _mark_done(row)
    if not change.chain:
        return change
    change.redirects = change.chain if has_failed else _without_bounces(change.chain)
    kept = {hop.key for hop in change.redirects} | {end}
    for key in dict.fromkeys([*(hop.key for hop in change.chain), end]):
        if key is None or key == row.key or key not in known.rows:
            continue
        if key in kept:
            change.others[key] = known.rows[key].copy()
            change.others[key].due_at = 0
        elif known.rows[key].via == Via.REDIRECT:
            change.forgotten.append(key)  # A URL that hands out a cookie leads to many pages.
    for hop in change.redirects:
        hop_row = row if hop.key == row.key else change.others.get(hop.key)
        if hop_row and hop.target != hop.key:
            hop_row.status = hop.status
            hop_row.target = hop.target
    return change


def _mark_done(row: UrlRow) -> None:
    row.state = State.DONE
    row.chain = None
    row.due_at = 0


def _give_place_back(change: Change) -> None:
    change.frees_place = bool(change.row.counted)
    change.row.counted = 0


def _without_bounces(hops: Sequence[Hop]) -> list[Hop]:
    """Leaves out the hops that led back to where they began."""
    kept: list[Hop] = []
    for hop in hops:
        kept.append(hop)
        visited = [earlier.url for earlier in kept]
        if hop.location in visited:
            del kept[visited.index(hop.location) :]
    return kept


def _problem_of(sitemap: Sitemap | None) -> str | None:
    if sitemap is None:
        return NOT_A_SITEMAP
    return sitemap.problem or (None if sitemap.entries else LISTS_NOTHING)
