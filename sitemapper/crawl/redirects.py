"""What a redirect does to the row that met it, and to the rows of the URLs on its way."""

import logging
from collections.abc import Sequence

from sitemapper.config.options import Options
from sitemapper.frontier.admission import Admission, Offer, as_sitemap
from sitemapper.frontier.tasks import Answer, Task
from sitemapper.store.database import to_json
from sitemapper.store.rows import (
    START,
    Hop,
    Kind,
    Rank,
    Reason,
    Stage,
    State,
    UrlRow,
    Via,
)
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Code, FetchError
from sitemapper.web.headers import first_line
from sitemapper.web.scope import Scope, twin_of
from sitemapper.web.urls import Resolver, Url, bare, host_of, resolve

logger = logging.getLogger(__name__)

_MOST_COOKIE_BOUNCES = 3


class Redirects:
    """A row that redirects is queued again for its next hop, so each hop is paced and checked."""

    def __init__(
        self,
        options: Options,
        scope: Scope,
        store: RunStore,
        resolver: Resolver,
        admission: Admission,
    ) -> None:
        self._options = options
        self._scope = scope
        self._store = store
        self._resolver = resolver
        self._admission = admission

    def follow(self, row: UrlRow, task: Task, answer: Answer) -> bool:
        """Adds the hop, and says whether the row goes on. Raises FetchError for a dead end."""
        location = first_line(answer.headers, "location").strip()
        if not location:
            raise FetchError(Code.REDIRECT, f"{answer.status} with no Location")
        resolved = resolve(location, task.url.request)
        target = resolved and self._resolver.url(resolved)
        if not resolved or not target:
            raise FetchError(Code.REDIRECT, "the Location is not an http or https URL")
        if row.stage == Stage.SITEMAP:
            target = as_sitemap(target)

        hops = row.hops
        returns = target.key in (task.url.key, *(hop.key for hop in hops))
        # Another spelling of a page is requested as the server gave it, session id and all.
        request = bare(resolved) if returns else target.request
        here, cookie = task.url, "set-cookie" in answer.headers
        hop = (here.canonical, answer.status or 0, here.key, here.request)
        hops.append(Hop(*hop, target.canonical, target.key, request, cookie))
        row.chain = to_json(hops)
        if returns and _is_loop(hops):
            raise FetchError(Code.REDIRECT, f"a loop back to {target.canonical}")
        if len(hops) > self._options.max_redirects:
            raise FetchError(
                Code.REDIRECT, f"more than {self._options.max_redirects} hops (REDIRECT_MAX_TIMES)"
            )
        if not returns and not self._claim(row, task, target):
            self._refuse_stored_loop(hops)
            return False
        row.host, row.due_at, row.tries = host_of(request), -1, 0
        self._admission.hosts_with_work.add(row.host)
        return True

    def _claim(self, row: UrlRow, task: Task, target: Url) -> bool:
        """Takes the target for this row, unless it has a turn of its own or is refused."""
        if row.rank == START and target.host == twin_of(task.url.host):
            self._adopt(target.host)
        before = self._store.urls.get(target.key, lock=True)
        is_check = row.kind not in (Kind.PAGE, Kind.SITEMAP)
        rank = Rank(Stage.CHECK) if is_check else row.rank
        self._admission.offer([Offer(target, Via.REDIRECT, rank, row.source, row.rule)])
        after = self._store.urls.get(target.key)
        if after and after.reason == Reason.TOO_DEEP and row.kind == Kind.PAGE:
            after.state, after.reason = State.QUEUED, None  # A sitemap let the row past the limit.
        if after is None or after.state != State.QUEUED or not (is_check or after.kind == row.kind):
            return False
        if before and before.state == State.QUEUED and before.kind == after.kind:
            return False
        after.state = State.DONE
        self._store.urls.update([after])
        return True

    def _adopt(self, twin: str) -> None:
        if twin not in self._scope:
            logger.info("The start URL redirects to %s, so the crawl goes on there.", twin)
            self._scope.add(twin)
        if twin not in self._store.hosts.adopted():
            self._store.hosts.adopt(twin)
            self._admission.reconsider(twin)

    def _refuse_stored_loop(self, hops: Sequence[Hop]) -> None:
        """The rest of a loop may have been met by other rows."""
        own, key = {hop.key for hop in hops}, hops[-1].target
        for _ in range(self._options.max_redirects):
            row = self._store.urls.get(key)
            if row is None or row.target is None:
                return
            if row.target in own:
                raise FetchError(Code.REDIRECT, f"a loop through {hops[-1].location}")
            key = row.target

    def settle(self, row: UrlRow, last: int | None, *, failed: bool) -> UrlRow | None:
        """Stores the hops of a finished row. Returns the row of the key `last`, where it ended."""
        hops = row.hops
        kept = hops if failed else _without_bounces(hops)
        self._store.urls.add_redirects(kept)
        on_the_way = {hop.key for hop in hops} | ({last} if last else set())
        rows = self._store.urls.find(on_the_way - {row.key}, lock=True)
        for key in set(rows) - {hop.key for hop in kept} - {last}:
            # A page that only hands out a cookie is on the way to many others.
            if rows.pop(key).via == Via.REDIRECT:
                self._admission.forget(key)
        for hop in kept:
            if hop.target != hop.key and (
                passed := row if hop.key == row.key else rows.get(hop.key)
            ):
                passed.status, passed.target = hop.status, hop.target
        self._store.urls.update(list(rows.values()))
        return row if last == row.key else rows.get(last or 0)


def _is_loop(hops: Sequence[Hop]) -> bool:
    """Going back to a URL makes sense only with a new cookie."""
    visits = [n for n, hop in enumerate(hops) if hop.request == hops[-1].next_request]
    if not visits:
        return False
    return len(visits) >= _MOST_COOKIE_BOUNCES or not any(h.set_cookie for h in hops[visits[-1] :])


def _without_bounces(hops: Sequence[Hop]) -> list[Hop]:
    kept: list[Hop] = []
    for hop in hops:
        kept.append(hop)
        visited = [earlier.url for earlier in kept]
        if hop.location in visited:
            del kept[visited.index(hop.location) :]
    return kept
