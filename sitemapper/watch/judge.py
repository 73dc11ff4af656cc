"""The verdict on each page that is not as it was, claiming no more than both runs could see."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from sitemapper.store.contents import Content, Contents
from sitemapper.store.database import Database, to_json
from sitemapper.store.destinations import end_of
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Run, Stage, State, UrlRow
from sitemapper.store.runs import Runs
from sitemapper.store.verdicts import Doubt, Verdict, VerdictRow
from sitemapper.watch.definition import (
    Changes,
    Yardstick,
    as_changes,
    differences,
    differs_in_template,
)
from sitemapper.watch.sides import Blindness, has_failed, is_page, two_sides
from sitemapper.watch.standins import MOST_RUNS_UNLINKED, StandIn, StandIns, is_most
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.headers import GONE, PERMANENT_REDIRECTS
from sitemapper.web.text import count
from sitemapper.web.urls import host_of

_BATCH = 500
_NO_WAY = "no way led to it"
_UNLINKED = (Verdict.UNLINKED, Verdict.STILL_UNLINKED)


class Judge:
    """Compares a new run with an old one, whose own verdicts name the earlier copies to use."""

    def __init__(
        self, db: Database, old: Run, new: Run, old_verdicts: Iterable[VerdictRow]
    ) -> None:
        self._db = db
        self._old = old
        self._new = new
        handed_on = [verdict for verdict in old_verdicts if verdict.carried]
        self._unlinked = {each.key for each in handed_on if each.verdict in _UNLINKED}
        self._were_gone = {each.key for each in handed_on if each.verdict == Verdict.GONE}
        carried = {each.key: each.read_in for each in handed_on}
        self._before, self._after, self._irregular = two_sides(db, old.id, new.id, carried)
        finder = StandIns(db, new, self._before, self._after, self._unlinked)
        self._has_login = finder.has_login
        stand_ins = finder.find()
        self._after.stand_ins.update(stand_ins)
        self._irregular.update(stand_ins)
        self._before.load(set(stand_ins))
        self._after.load(set(stand_ins))
        self._yardsticks = {run.id: Yardstick.between(run, new) for run in Runs(db).all()}
        self._old_contents: dict[int, Content] = {}
        self._new_contents: dict[int, Content] = {}

    def verdicts(self) -> Iterator[VerdictRow]:
        misleading = {host for host, doubt in self.doubts.items() if doubt.is_misleading}
        differing = Contents(self._db).differing_keys(self._old.id, self._new.id)
        regular = self._judge_all(set(differing) - self._irregular)
        for verdict in chain(self._irregular_verdicts, regular):
            yield self._held_back(verdict) if host_of(verdict.url) in misleading else verdict

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """By host, for those on which the new run lost most of what was known."""
        losses = defaultdict(list)
        for verdict in self._irregular_verdicts:
            is_hidden = self._hidden_now.get(verdict.key) == Blindness.FAILURE
            is_newly_gone = verdict.verdict == Verdict.GONE and verdict.key not in self._were_gone
            if verdict.read_in and (is_newly_gone or (verdict.carried and is_hidden)):
                losses[host_of(verdict.url)].append(verdict)
        figures = Figures(self._db, self._new.id)
        if not losses:
            return {}
        read = figures.pages_read_by_host()
        unfinished = figures.unfinished_hosts()
        doubts = (
            self._doubt(host, lost, read[host], host in unfinished) for host, lost in losses.items()
        )
        return {doubt.host: doubt for doubt in doubts if doubt}

    def _doubt(
        self, host: str, lost: list[VerdictRow], read: int, is_unfinished: bool
    ) -> Doubt | None:
        rows = [self._after.rows[each.key] for each in lost if each.key in self._after.rows]
        stand_ins = sorted((row for row in rows if self._stand_in(row)), key=lambda row: row.rank)
        logins = [row for row in stand_ins if self._stand_in(row) == StandIn.LOGIN]
        read = max(0, read - len({end_of(self._after.rows, row).key for row in stand_ins}))
        is_most_lost = is_most(len(lost), read) or not read
        opening = f"Nearly nothing was checked on {host}: {read:,} of {read + len(lost):,} pages."
        if self._has_login and len(logins) > 1:
            why = f"The login to {host} is lost: {count(len(logins), 'page')} that worked"
            why += f" now lead to a login page, such as {logins[0].url}. Log in again."
            return Doubt(host, why, is_misleading=True)
        if stand_ins and is_most_lost:
            why = f"{opening} As for {stand_ins[0].url}, {self._stand_in(stand_ins[0])}."
            why += " Crawl again when the site is back, or with -a site=NEW_NAME if it stays so."
            return Doubt(host, why, is_misleading=True)
        if is_most(sum(each.verdict == Verdict.GONE for each in lost), read):
            why = f"{opening} Most others are gone at once, as after a deploy that went wrong."
            return Doubt(host, f"{why} If the next run agrees, it counts.", is_misleading=True)
        failing = [json.loads(each.entry).get("detail") for each in lost if each.carried]
        if is_most_lost and failing and not is_unfinished:
            cause = next((detail for detail in failing if detail != _NO_WAY), None)
            why = f"{opening} The others could not be read" + (f" ({cause})." if cause else ".")
            return Doubt(host, why, is_misleading=False)
        return None

    def _held_back(self, verdict: VerdictRow) -> VerdictRow:
        """On a host that misleads, nothing is settled. The next run starts from the same copies."""
        if verdict.carried:
            return verdict
        if verdict.verdict == Verdict.GONE:
            return verdict._replace(carried=1)
        if verdict.key not in self._before.find([verdict.key]):
            return VerdictRow(verdict.key, verdict.url, Verdict.WAITING, carried=1)
        entry = to_json({"detail": "its host is not shown as it is"})
        read_in = self._before.run_of(verdict.key)
        return VerdictRow(verdict.key, verdict.url, Verdict.NOT_OBSERVED, entry, read_in, carried=1)

    @cached_property
    def _irregular_verdicts(self) -> list[VerdictRow]:
        return list(self._judge_all(self._irregular))

    def _judge_all(self, unsorted: set[int]) -> Iterator[VerdictRow]:
        keys = sorted(unsorted)
        for start in range(0, len(keys), _BATCH):
            batch = keys[start : start + _BATCH]
            self._old_contents = self._before.contents(batch)
            self._new_contents = self._after.contents(batch)
            yield from filter(None, map(self._judge, batch))

    def vanished(self) -> list[UrlRow]:
        """Returns the old pages that the new run should have met, and did not."""
        return [
            row
            for key, row in self._before.rows.items()
            if is_page(row)
            and (row.status or 400) < 400
            and key in self._irregular
            and key not in self._after.rows
            and key not in self._hidden_now
        ]

    @cached_property
    def _hidden_now(self) -> dict[int, Blindness]:
        return self._before.hidden_from(self._after)

    @cached_property
    def _hidden_before(self) -> dict[int, Blindness]:
        return self._after.hidden_from(self._before)

    @cached_property
    def _partly_read_hosts(self) -> set[str]:
        """On these, a link that has left its page may be on one that the new run did not read."""
        return Figures(self._db, self._new.id).hosts_with_unread_links() | {
            host_of(row.url)
            for key, row in self._after.rows.items()
            if key in self._irregular and key not in self._before.rows
            if is_page(row) and has_failed(row) and row.depth is not None
        }

    def _judge(self, key: int) -> VerdictRow | None:
        if key not in self._irregular:
            return self._judge_content(key)
        old = self._before.rows.get(key)
        new = self._after.rows.get(key)
        if old and is_page(old):
            return self._judge_old_page(old, new)
        if new and new.kind == Kind.PAGE and new.state != State.SKIPPED:
            return self._judge_new_page(old, new)
        return None

    def _judge_new_page(self, old: UrlRow | None, new: UrlRow) -> VerdictRow | None:
        end = end_of(self._after.rows, new)
        blindness = self._hidden_before.get(new.key)
        may_be_old = blindness or (old and old.status and old.status < 400)
        if new.state != State.DONE or has_failed(end) or end.status in BLOCKING_STATUSES:
            # It will be added when a run can read it.
            return None if may_be_old else VerdictRow(new.key, new.url, Verdict.WAITING, carried=1)
        if (end.status or 0) >= 400 or blindness == Blindness.VIEW:
            return None
        if may_be_old:
            return VerdictRow(new.key, new.url, Verdict.FIRST_SEEN)
        content = self._new_contents.get(new.key)
        title = content.title if content and content.document else None
        entry = {"status": new.status, "title": title}
        return VerdictRow(new.key, new.url, Verdict.ADDED, to_json(entry))

    def _judge_old_page(self, old: UrlRow, new: UrlRow | None) -> VerdictRow | None:
        if old.key in self._unlinked and (new is None or new.kind != Kind.PAGE):
            return self._judge_still_unlinked(old, new)
        if new is None or new.state != State.DONE:
            return self._not_read(old, new and end_of(self._after.rows, new))
        old_end = end_of(self._before.rows, old)
        new_end = end_of(self._after.rows, new)
        if has_failed(new_end) or self._stand_in(new):
            return self._not_read(old, new if new.key in self._after.stand_ins else new_end)
        if new_end.status in GONE and old_end.status not in GONE:
            return self._verdict(old, Verdict.GONE, status=new_end.status)
        if new.kind != Kind.PAGE:
            return self._judge_check(old, new) if _was_there(old_end) else None
        if new.status in GONE or (has_failed(old) and old.status in (None, new.status)):
            return None
        if new.status in BLOCKING_STATUSES and old.status != new.status:
            return self._judge_refusal(old, new)
        if old.stage < Stage.UNLINKED <= new.stage and not self._doubts_links(old):
            detail = "only a sitemap leads to it"
            return self._verdict(old, Verdict.UNLINKED, status=new.status, detail=detail)
        changes = self._changes_of_answer(old, new)
        if changes:
            return self._verdict(old, Verdict.CHANGED, changes=changes)
        return self._judge_content(old.key)

    def _stand_in(self, row: UrlRow) -> str | None:
        stand_ins = self._after.stand_ins
        return stand_ins.get(row.key) or stand_ins.get(end_of(self._after.rows, row).key)

    def _doubts_links(self, old: UrlRow) -> bool:
        return old.key in self._hidden_now or host_of(old.url) in self._partly_read_hosts

    def _not_read(self, old: UrlRow, new_end: UrlRow | None) -> VerdictRow | None:
        """The next run is compared with the same old copy."""
        old_end = end_of(self._before.rows, old)
        blindness = self._hidden_now.get(old.key)
        if has_failed(old_end) or blindness == Blindness.VIEW:
            return None
        if old_end.status in GONE or (new_end is None and (old.status or 0) >= 400):
            return self._carry(old, Verdict.WAITING) if blindness else None
        is_news = old.key not in self._before.carried
        if not is_news and blindness != Blindness.FAILURE:
            return self._carry(old, Verdict.WAITING)
        if new_end is None:
            return self._carry(old, Verdict.NOT_OBSERVED, detail=_NO_WAY)
        fails = new_end.state == State.DONE or (new_end.cause and new_end.state == State.SKIPPED)
        verdict = Verdict.FAILING if fails and is_news else Verdict.NOT_OBSERVED
        return self._carry(old, verdict, detail=self._why_unread(new_end))

    def _why_unread(self, row: UrlRow) -> str:
        if row.key in self._after.stand_ins:
            return self._after.stand_ins[row.key]
        if row.cause and row.detail:
            return f"its robots.txt cannot be read: {row.detail}"
        return row.error or row.reason or "still queued"

    def _judge_check(self, old: UrlRow, new: UrlRow) -> VerdictRow:
        """The new run asked only for its status."""
        if new.key in self._hidden_now:
            return self._carry(old, Verdict.NOT_OBSERVED, detail=new.reason or _NO_WAY)
        if host_of(old.url) in self._partly_read_hosts:
            detail = "it answers, and may be linked from an unread page"
            return self._carry(old, Verdict.NOT_OBSERVED, detail=detail)
        return self._newly_unlinked(old, new)

    def _newly_unlinked(self, old: UrlRow, check: UrlRow) -> VerdictRow:
        """The links may be back tomorrow, as after a day of maintenance, unless it has moved."""
        entry = {"status": check.status, "detail": "nothing links to it"}
        if check.status in PERMANENT_REDIRECTS and not old.target:
            return self._verdict(old, Verdict.UNLINKED, **entry)
        return self._carry(old, Verdict.UNLINKED, **entry)

    def _judge_still_unlinked(self, old: UrlRow, check: UrlRow | None) -> VerdictRow | None:
        end = check and end_of(self._after.rows, check)
        if end and end.status in GONE:
            return self._verdict(old, Verdict.GONE, status=end.status)
        if check and check.status in PERMANENT_REDIRECTS and not old.target:
            return self._newly_unlinked(old, check)
        last_read = self._before.run_of(old.key) or 0
        if self._new.id - last_read > MOST_RUNS_UNLINKED:
            return None
        return self._carry(old, Verdict.STILL_UNLINKED)

    def _judge_refusal(self, old: UrlRow, new: UrlRow) -> VerdictRow:
        """The page may be private now, or a firewall may have had a bad day."""
        if old.key in self._before.carried:
            return self._carry(old, Verdict.NOT_OBSERVED, detail=f"it answered {new.status}")
        changes = as_changes({"status": (old.status, new.status)})
        if has_failed(old) or old.status in BLOCKING_STATUSES:
            return self._verdict(old, Verdict.CHANGED, changes=changes)
        return self._carry(old, Verdict.CHANGED, changes=changes)

    def _changes_of_answer(self, old: UrlRow, new: UrlRow) -> Changes:
        pairs: dict[str, tuple[Any, Any]] = {"status": (old.status, new.status)}
        if old.target != new.target and not has_failed(old):
            was = self._before.rows.get(old.target or 0)
            now = self._after.rows.get(new.target or 0)
            pairs["redirect"] = (was and was.url, now and now.url)
        return as_changes(pairs)

    def _judge_content(self, key: int) -> VerdictRow | None:
        old = self._old_contents.get(key)
        new = self._new_contents.get(key)
        if old is None or new is None:
            return None
        # Of a run that has been pruned, only the copy is left.
        yardstick = self._yardsticks.get(old.run) or self._yardsticks[self._old.id]
        changes = differences(old, new, yardstick)
        if changes:
            return VerdictRow(key, old.url, Verdict.CHANGED, to_json({"changes": changes}), old.run)
        if differs_in_template(old, new, yardstick):
            return VerdictRow(key, old.url, Verdict.TEMPLATE)
        return None

    def _verdict(self, old: UrlRow, verdict: Verdict, **entry: object) -> VerdictRow:
        return VerdictRow(old.key, old.url, verdict, to_json(entry), self._before.run_of(old.key))

    def _carry(self, old: UrlRow, verdict: Verdict, **entry: object) -> VerdictRow:
        return self._verdict(old, verdict, **entry)._replace(carried=1)


def _was_there(end: UrlRow) -> bool:
    return not has_failed(end) and end.status not in GONE
