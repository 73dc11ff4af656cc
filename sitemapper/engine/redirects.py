"""What a redirect does to the row that met it, and to the rows of the URLs on its way."""

import logging
import re
from collections.abc import Sequence

from sitemapper.config.options import Options
from sitemapper.engine.admission import Admission
from sitemapper.engine.frontier import Frontier
from sitemapper.engine.listings import as_sitemap
from sitemapper.engine.offers import Offer
from sitemapper.engine.tasks import Answer, Task
from sitemapper.store.database import to_json
from sitemapper.store.rows import AT_ONCE, START, Hop, Kind, Rank, Reason, Stage, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import REDIRECTS, first_line
from sitemapper.web.scope import twin_of
from sitemapper.web.urls import Url, bare, host_of, resolve

logger = logging.getLogger(__name__)

_MOST_COOKIE_BOUNCES = 3
# A browser hands mailto:, tel: and the like to another program. These it refuses.
_FOR_ANOTHER_PROGRAM = re.compile(
    r"(?!(?:https?|file|javascript|data|blob|about):)[a-z][a-z0-9+.-]*:", re.IGNORECASE
)


class ChainTooLong(FetchError):
    """A row has been redirected more than REDIRECT_MAX_TIMES."""


def is_redirect(answer: Answer) -> bool:
    """A 300 is one only if it names the server's own choice."""
    if answer.error:
        return False
    return answer.status in REDIRECTS or (answer.status == 300 and "location" in answer.headers)


class Redirects:
    """Queues a row that redirects again for its next hop, so that each hop is paced and checked."""

    def __init__(self, options: Options, store: RunStore, frontier: Frontier) -> None:
        self._most_hops = options.max_redirects
        self._store = store
        self._frontier = frontier
        self._admission = frontier.admission

    def follow(self, row: UrlRow, task: Task, answer: Answer) -> bool:
        """Adds the hop, and says whether the row goes on. Raises FetchError for a dead end."""
        location = first_line(answer.headers, "location").strip()
        if not location:
            raise FetchError(Code.REDIRECT, f"{answer.status} with no Location")
        resolved = resolve(location, task.url.request)
        target = resolved and self._frontier.resolver.url(resolved)
        if not resolved and _FOR_ANOTHER_PROGRAM.match(location):
            # It leads out of the web, so the row ends where it is.
            row.chain = to_json([*row.hops, _hop(task.url, answer, task.url)])
            return False
        if not resolved or not target:
            raise FetchError(Code.REDIRECT, "the Location is not an http or https URL")
        if row.stage == Stage.SITEMAP:
            target = as_sitemap(target)

        hops = row.hops
        goes_back = target.key in (task.url.key, *(hop.key for hop in hops))
        if goes_back:
            # Another spelling of a page is requested as the server gave it, session id and all.
            target = target._replace(request=bare(resolved))
        hops.append(_hop(task.url, answer, target))
        row.chain = to_json(hops)
        if goes_back and _is_loop(hops):
            raise FetchError(Code.REDIRECT, f"a loop back to {target.canonical}")
        if len(hops) > self._most_hops:
            raise ChainTooLong(
                Code.REDIRECT, f"more than {self._most_hops} hops (REDIRECT_MAX_TIMES)"
            )
        if not goes_back and not self._claim(row, task, target):
            self._refuse_stored_loop(hops)
            return False
        row.host = host_of(target.request)
        row.due_at = AT_ONCE
        row.tries = 0
        self._admission.hosts_with_work.add(row.host)
        return True

    def _claim(self, row: UrlRow, task: Task, target: Url) -> bool:
        """Takes the target for this row, unless it has a turn of its own or is skipped."""
        if row.rank == START and target.host == twin_of(task.url.host):
            self._adopt(target.host)
        before = self._store.urls.get(target.key, lock=True)
        is_check = row.kind not in (Kind.PAGE, Kind.SITEMAP)
        rank = Rank(Stage.CHECK) if is_check else row.rank
        self._admission.offer([Offer(target, Via.REDIRECT, rank, row.source, row.rule)])
        after = self._store.urls.get(target.key)
        if after is None:
            return False
        if after.reason == Reason.TOO_DEEP and row.kind == Kind.PAGE:
            after.state = State.QUEUED  # A sitemap has let the row past the limit.
            after.reason = None
        if after.state != State.QUEUED or not (is_check or after.kind == row.kind):
            return False
        if before and before.state == State.QUEUED and before.kind == after.kind:
            return False
        after.state = State.DONE
        self._store.urls.update([after])
        return True

    def _adopt(self, twin: str) -> None:
        if twin not in self._frontier.scope:
            logger.info("The start URL redirects to %s, so the crawl goes on there.", twin)
            self._frontier.scope.add(twin)
        if twin not in self._store.hosts.adopted():
            self._store.hosts.adopt(twin)
            self._admission.reconsider(twin)

    def _refuse_stored_loop(self, hops: Sequence[Hop]) -> None:
        """The rest of a loop may have been met by other rows."""
        own = {hop.key for hop in hops}
        key = hops[-1].target
        for _ in range(self._most_hops):
            row = self._store.urls.get(key)
            if row is None or row.target is None:
                return
            if row.target in own:
                raise FetchError(Code.REDIRECT, f"a loop through {hops[-1].location}")
            key = row.target


def store_hops(
    store: RunStore, admission: Admission, row: UrlRow, end: int | None, *, failed: bool
) -> UrlRow | None:
    """Stores the hops of a row that ends, and returns the row of the key `end`."""
    hops = row.hops
    kept = hops if failed else _without_bounces(hops)
    store.urls.add_redirects(kept)
    on_the_way = {hop.key for hop in hops}
    if end is not None:
        on_the_way.add(end)
    others = store.urls.find(on_the_way - {row.key}, lock=True)
    for key in set(others) - {hop.key for hop in kept} - {end}:
        # A page that only hands out a cookie is on the way to many others.
        if others.pop(key).via == Via.REDIRECT:
            admission.forget(key)
    rows = {**others, row.key: row}
    for hop in kept:
        if hop.target != hop.key and hop.key in rows:
            rows[hop.key].status = hop.status
            rows[hop.key].target = hop.target
    store.urls.update(list(others.values()))
    return None if end is None else rows.get(end)


def _hop(here: Url, answer: Answer, target: Url) -> Hop:
    _, mark, fragment = first_line(answer.headers, "location").strip().partition("#")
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
    )


def _is_loop(hops: Sequence[Hop]) -> bool:
    """Going back to a URL makes sense only with a new cookie."""
    visits = [n for n, hop in enumerate(hops) if hop.request == hops[-1].next_request]
    if not visits:
        return False
    got_a_cookie = any(hop.set_cookie for hop in hops[visits[-1] :])
    return len(visits) >= _MOST_COOKIE_BOUNCES or not got_a_cookie


def _without_bounces(hops: Sequence[Hop]) -> list[Hop]:
    kept: list[Hop] = []
    for hop in hops:
        kept.append(hop)
        visited = [earlier.url for earlier in kept]
        if hop.location in visited:
            del kept[visited.index(hop.location) :]
    return kept
