"""The one writer of a run's rows.

Every change takes the same three steps: it is worked out in a draft, the draft is written in one
transaction, and only then does the process's memory learn of it.
"""

import logging
import random
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from sitemapper.config.options import Options
from sitemapper.engine.admission import Admission
from sitemapper.engine.control import Clock, Control
from sitemapper.engine.decide import Change, Known, Step, decide, offer_of, target_of
from sitemapper.engine.draft import Counters, Draft
from sitemapper.engine.files import Keeper
from sitemapper.engine.hosts import Host, Hosts
from sitemapper.engine.offers import FIRST_SITEMAPS, Offer, Offers, as_sitemap
from sitemapper.engine.pages import PageWriter
from sitemapper.engine.tasks import Answer, Task
from sitemapper.engine.traps import Traps
from sitemapper.engine.workers import Solo
from sitemapper.items import Record
from sitemapper.store.documents import DocumentRow, LinkRow
from sitemapper.store.rows import START, Attempt, Delivery, Kind, PageRow, State, UrlRow, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import Cause
from sitemapper.web.scope import Scope, twin_of
from sitemapper.web.urls import Resolver

logger = logging.getLogger(__name__)

T = TypeVar("T")

MOST_DEFERRED = 100

_MOST_ROWS_IN_A_DRAFT = 5_000
_MOST_COUNTS_REMEMBERED = 50_000


@dataclass(slots=True)
class Applied:
    """One answer of a batch, and what came of it."""

    task: Task
    answer: Answer
    change: Change
    page: tuple[PageRow, DocumentRow] | None = None
    offers: Sequence[Offer] = ()
    record: Record | None = None


@dataclass(kw_only=True)
class Writer:
    """Stores what answers and offers change, many in one transaction, and each only once."""

    options: Options
    store: RunStore
    control: Control
    clock: Clock
    resolver: Resolver
    scope: Scope
    hosts: Hosts
    worker: Solo
    offers: Offers
    admission: Admission
    traps: Traps
    pages: PageWriter
    keeper: Keeper
    delivered: list[tuple[Delivery, str | None, int]] = field(default_factory=list)
    """The marks of delivered records, which ride along with the next transaction."""
    on_work: Callable[[Host], None] = lambda host: None
    """Called for each host that a commit has given work."""
    _twins: set[str] = field(default_factory=set)
    _has_deferred: bool = False
    _deferred: set[int] = field(default_factory=set)
    _counts: dict[int, int] = field(default_factory=dict)

    # ---- Answers

    def apply(self, answers: Sequence[tuple[Task, Answer]]) -> list[Applied]:
        """Stores all that the answers change in one transaction. A stale answer changes nothing."""
        for task, answer in answers:
            if answer.was_requested:
                self.hosts[task.url.host].note_request_since(task.taken_at)
            if answer.is_redirect and task.row.rank == START and self.options.follow_redirects:
                self._follow_start_to_twin(task, answer)
        self.keeper.write(answers)

        def work(draft: Draft) -> list[Applied]:
            names = sorted({task.url.host for task, _ in answers})
            leased = {name for name in names if self.worker.confirm(self.hosts[name])}
            self.keeper.store_size()
            draft.lock([task.row.key for task, _ in answers])
            batch = []
            for task, answer in answers:
                row = draft.get(task.row.key)
                is_current = row and row.step == task.row.step and row.state == State.QUEUED
                if row and is_current and task.url.host in leased:
                    change = decide(row, answer, self._load_known(draft, row, task, answer))
                    batch.append(self._apply_change(draft, Applied(task, answer, change)))
            self._admit_found(draft, batch)
            return batch

        batch = self.commit(work)
        self.keeper.committed()
        for applied in batch:
            self._learn(applied)
        return batch

    def _load_known(self, draft: Draft, row: UrlRow, task: Task, answer: Answer) -> Known:
        host = self.hosts[task.url.host]
        known = Known(self.options, self.clock.now(), random.random(), bool(host.stopped))
        known.previous = task.previous if task.carries_over(answer) else None
        if row.kind == Kind.EXTERNAL and self.store.run > 1:
            known.last_check = self.store.urls.last_check(row.key)
        is_redirect = answer.is_redirect and self.options.follow_redirects
        if not (row.chain or is_redirect):
            return known
        known.host_slots = host.slots
        known.has_waited = task.has_waited
        keys = [task.url.key, *(hop.key for hop in row.hops)]
        draft.lock(keys)
        known.target = target_of(row, answer, self.resolver) if is_redirect else None
        offer = known.target and offer_of(row, known.target, self.options)
        if offer:
            draft.lock([offer.url.key])
            before = draft.get(offer.url.key)
            known.target_before = before and before.copy()
            if before or not task.has_waited:
                self.admit(draft, [offer])
            beyond: int | None = offer.url.key
            while beyond and beyond not in keys:
                keys.append(beyond)
                further = draft.get(beyond)
                beyond = further.target if further else None
        known.rows = {found.key: found for found in map(draft.get, keys) if found}
        return known

    def _apply_change(self, draft: Draft, applied: Applied) -> Applied:
        task, answer, change = applied.task, applied.answer, applied.change
        if change.step == Step.WAIT:
            return applied
        if change.step == Step.CEILING:
            self._write_rows(draft)
            self.store.urls.cut_by_ceiling(change.row.host)
            return applied
        if answer.was_requested:
            draft.attempts.append(_attempt(task, answer, self.clock.date()))
        if change.step == Step.DONE:
            applied.page = self.pages.write(change, task, answer, self.clock.date())
        for row in (change.row, *change.others.values()):
            draft.put(row)
        for key in change.forgotten:
            draft.delete(key)
            self.offers.forget(draft, key)
        draft.hops += change.redirects
        if change.stop_host:
            self.store.hosts.stop(task.url.host, change.stop_host)
        if change.frees_place:
            self.store.runs.give_place_back(self.store.run)
        if answer.sitemap and task.is_page:
            self._take_start_as_sitemap(draft, task, change)
        return applied

    def _take_start_as_sitemap(self, draft: Draft, task: Task, change: Change) -> None:
        """It is no page, and is not read again if robots.txt names it."""
        if change.frees_place:
            self._write_rows(draft)
            draft.hosts_with_work.update(self.store.urls.undo_ceiling())
        url = as_sitemap(task.url)
        if draft.get(url.key) is None:
            row = UrlRow.of(url, Via.START, FIRST_SITEMAPS)
            draft.add(replace(row, kind=Kind.SITEMAP, state=State.DONE))

    def _admit_found(self, draft: Draft, batch: list[Applied]) -> None:
        """Admits what the rows that ended lead to. One query reads the rows of all their links."""
        for applied in batch:
            row, refused = applied.change.row, applied.answer.refused
            if refused:
                self.traps.note_refused(draft, row, refused)
            elif applied.change.step == Step.DONE and row.kind == Kind.ASSET:
                self.traps.note_file(draft, row)
            if applied.page:
                self.traps.note_page(draft, row, *applied.page)
            if applied.change.step == Step.DONE:
                applied.offers = self._found_by(draft, applied)
        draft.load([offer.url.key for applied in batch for offer in applied.offers])
        for applied in batch:
            self.admit(draft, applied.offers)
            if applied.page:
                applied.record = self.store.pages.record(*applied.page, self.options.extras)

    def _found_by(self, draft: Draft, applied: Applied) -> Sequence[Offer]:
        answer, row, end = applied.answer, applied.change.row, applied.change.end
        if answer.sitemap:
            return self.offers.of_sitemap(answer.sitemap, applied.task.url, row.rank)
        if row.via == Via.GUESS and not applied.change.error:
            return self.offers.next_guess(row)
        if end is None or end.document is None or not (applied.page or answer.links):
            return ()
        if end.url != applied.task.url.canonical:  # The page is its links' source as it is spelled.
            end = replace(end, url=applied.task.url.canonical)
        return self.offers.behind(draft, end, answer.links if answer.document else None)

    def _learn(self, applied: Applied) -> None:
        """Tells the process's memory of a change that is committed."""
        change = applied.change
        row = change.row
        if change.stop_host:
            self.hosts[applied.task.url.host].announce_stop(change.stop_host)
        if change.step != Step.DEFER:
            return
        if not self._has_deferred and row.cause != Cause.EXCEPTION:
            logger.warning(
                "%s is left for later, through no fault of its own: %s", row.url, row.error
            )
        self._has_deferred = True
        # Without a network, a site on this machine can still be crawled to its end.
        if row.kind != Kind.EXTERNAL or row.cause != Cause.NO_NETWORK:
            self._deferred.add(row.key)
        if len(self._deferred) >= MOST_DEFERRED:
            self.control.halt(f"faults on our side have put off {MOST_DEFERRED} URLs")

    def _follow_start_to_twin(self, task: Task, answer: Answer) -> None:
        """A start URL that gains or loses its "www." takes the scope along."""
        target = target_of(task.row, answer, self.resolver)
        twin = twin_of(task.url.host)
        if target and target.host == twin and twin not in self._twins:
            if twin not in self.scope:
                logger.info("The start URL redirects to %s, so the crawl goes on there.", twin)
            self.store.hosts.adopt(twin)
            self.widen_scope(twin)

    # ---- Other changes

    def offer(self, offers: Sequence[Offer]) -> None:
        self.commit(lambda draft: self.admit(draft, offers))

    def offer_links(self, page: UrlRow, links: Sequence[LinkRow], *, follow: bool) -> None:
        """For a page that is not stored yet."""
        offers = self.offers
        self.commit(
            lambda draft: self.admit(draft, offers.of_links(draft, page, links, follow=follow))
        )

    def take_place(self, row: UrlRow) -> bool:
        """Counts a page against the ceiling, if there is room."""
        runs = self.store.runs
        return self.commit(lambda _: runs.take_place(self.store.run, row.key, self.options.ceiling))

    def cut_by_ceiling(self, host: str) -> None:
        self.commit(lambda _: self.store.urls.cut_by_ceiling(host))

    def widen_scope(self, host: str) -> None:
        """Takes in a host that the store has as adopted."""
        self.scope.add(host)
        self._twins.add(host)
        self.commit(lambda draft: self.place_again(draft, self.store.urls.undecided(host)))

    def admit(self, draft: Draft, offers: Sequence[Offer]) -> None:
        """Inside `commit`."""
        if not offers:
            return
        pages = deque(self.admission.admit(draft, offers))
        while pages:
            self._write_rows(draft, unless_fewer_than=_MOST_ROWS_IN_A_DRAFT)
            pages += self.admission.admit(draft, self.offers.behind(draft, pages.popleft()))

    def offer_again(self, draft: Draft, pages: Iterable[UrlRow]) -> None:
        """Inside `commit`. Offers what finished pages lead to, by their stored links."""
        for page in pages:
            self.admit(draft, self.offers.behind(draft, page))
            self._write_rows(draft)

    def place_again(self, draft: Draft, batches: Iterable[list[UrlRow]]) -> None:
        """Inside `commit`. Judges rows under new limits or a new scope."""
        for rows in batches:
            for row in rows:
                self.admission.place_again(draft, row)
            self._write_rows(draft)

    # ---- The transaction

    def counters(self) -> Counters:
        """The run's counts, to read outside a transaction."""
        return Counters(self.store, self._stored_counts())

    def _stored_counts(self) -> dict[int, int]:
        """What was read of a count holds for as long as nobody else can add to it."""
        return {} if self.store.db.shared else self._counts

    def commit(self, work: Callable[[Draft], T]) -> T:
        """`work` may be run more than once, so it must change only its draft and the store."""

        def attempt() -> tuple[Draft, T]:
            draft = Draft(self.store, self._stored_counts())
            result = work(draft)
            self._write_rows(draft)
            urls = self.store.urls
            urls.add_attempts(draft.attempts)
            self.store.redirects.add(draft.hops)
            urls.use_quotas(sorted(draft.counters.added.items()))
            self.store.pages.mark_delivered(self.delivered)
            return draft, result

        draft, result = self.store.db.transaction(attempt)
        self.delivered.clear()
        self.offers.remember(draft.offered)
        if len(self._counts) > _MOST_COUNTS_REMEMBERED:
            self._counts.clear()
        for key in draft.counters.added.keys() & self._counts.keys():
            self._counts[key] += draft.counters.added[key]
        for name in sorted(draft.hosts_with_work):
            self.on_work(self.hosts[name])
        return result

    def _write_rows(self, draft: Draft, unless_fewer_than: int = 0) -> None:
        if len(draft.new) + len(draft.changed) >= unless_fewer_than:
            self.store.urls.write(draft.deleted, draft.new.values(), draft.changed.values())
            draft.forget_rows()


def _attempt(task: Task, answer: Answer, now: float) -> Attempt:
    return Attempt(
        host=task.url.host,
        url=task.url.canonical,
        at=now,
        retry=task.row.tries,
        status=answer.status,
        error=str(answer.error) if answer.error else None,
        elapsed_ms=round(answer.elapsed * 1000),
        bytes=len(answer.body),
    )
