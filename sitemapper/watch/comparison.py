"""What became of each page since its last copy, claiming no more than both runs could see.

Each run is compared with the one before it, which hands on the copies of what it could not read.
"""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

from sitemapper.store.contents import Contents
from sitemapper.store.database import Database, batches, to_json
from sitemapper.store.destinations import end_of
from sitemapper.store.diffs import DiffKind, DiffRow, Diffs, Doubt
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Outcome, Run, Stage, State, UrlRow
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore
from sitemapper.watch.causes import Causes, Explained, only_lists_others
from sitemapper.watch.definition import (
    Changes,
    Comparable,
    Difference,
    Locate,
    as_changes,
    difference,
)
from sitemapper.watch.sides import NO_WAY, Obstacle, has_failed, is_page, two_sides
from sitemapper.watch.standins import MOST_RUNS_UNLINKED, StandIns
from sitemapper.web.failures import BLOCKING_STATUSES, Cause, Owner
from sitemapper.web.headers import GONE
from sitemapper.web.urls import host_of

_MOST_RUNS_WORKED_OUT = 7
_UNLINKED = (DiffKind.UNLINKED, DiffKind.STILL_UNLINKED)


class Comparison:
    """Compares a new run with an old one, whose own diff names the earlier copies to use."""

    def __init__(self, db: Database, old: Run, new: Run, old_rows: Iterable[DiffRow]) -> None:
        self._db = db
        self._old = old
        self._new = new
        handed_on = [row for row in old_rows if row.carried]
        self._unlinked = {each.key for each in handed_on if each.kind in _UNLINKED}
        self._were_gone = {each.key for each in handed_on if each.kind == DiffKind.GONE}
        carried = {each.key: each.read_in for each in handed_on}
        self._before, self._after, self._irregular = two_sides(db, old.id, new.id, carried)
        self._stand_ins = StandIns(db, new, self._before, self._after, self._unlinked)
        self._irregular.update(self._stand_ins.mark())
        self._comparable = {run.id: Comparable.between(run, new) for run in Runs(db).all()}
        self._read_by_both: list[int] = []
        """The irregular pages that have two copies to compare."""

    def rows(self) -> Iterator[DiffRow]:
        misleading = {host for host, doubt in self.doubts.items() if doubt.is_misleading}
        for row in self._all_rows():
            yield self._held_back(row) if host_of(row.url) in misleading else row

    @cached_property
    def doubts(self) -> dict[str, Doubt]:
        """By host, for those on which the new run lost most of what was known."""
        lost = [row for row in self._irregular_rows if row.read_in and self._is_lost(row)]
        return {doubt.host: doubt for doubt in self._stand_ins.doubts(lost)}

    def _is_lost(self, row: DiffRow) -> bool:
        if row.kind == DiffKind.GONE:
            return row.key not in self._were_gone
        return bool(row.carried) and self._hidden_now.get(row.key) == Obstacle.FAILURE

    def _held_back(self, row: DiffRow) -> DiffRow:
        """On a host that misleads, nothing is settled. The next run starts from the same copies."""
        if row.carried:
            return row
        if row.kind == DiffKind.GONE:
            return row._replace(carried=1)
        if row.key not in self._before.find([row.key]):
            return DiffRow(row.key, row.url, DiffKind.WAITING, carried=1)
        entry = to_json({"detail": "its host is not shown as it is"})
        read_in = self._before.run_of(row.key)
        return DiffRow(row.key, row.url, DiffKind.NOT_OBSERVED, entry, read_in, carried=1)

    @cached_property
    def _irregular_rows(self) -> list[DiffRow]:
        """Of the pages that the runs did not reach and read alike, as far as their rows tell."""
        return list(filter(None, map(self._compare, sorted(self._irregular))))

    def _all_rows(self) -> Iterator[DiffRow]:
        rows = {row.key: row for row in self._irregular_rows}
        moved = [row for row in rows.values() if row.kind == DiffKind.MOVED]
        ends = {row.key: end_of(self._after.rows, self._after.rows[row.key]) for row in moved}
        for end in ends.values():
            if end.key in rows and rows[end.key].kind in (DiffKind.ADDED, DiffKind.FIRST_SEEN):
                del rows[end.key]
        added = self._after.contents(key for key, row in rows.items() if row.kind == DiffKind.ADDED)
        for key, content in added.items():
            kind = DiffKind.ADDED_ECHO if only_lists_others(content) else DiffKind.ADDED
            entry = {"status": content.status, "title": content.title if content.document else None}
            rows[key] = rows[key]._replace(kind=kind, entry=to_json(entry))

        differing = set(Contents(self._db).differing_keys(self._old.id, self._new.id))
        pairs = {key: key for key in sorted({*self._read_by_both, *(differing - self._irregular)})}
        pairs |= {key: end.key for key, end in ends.items()}
        moves = {rows[key].url: end.url for key, end in ends.items()}
        locate = (lambda url: moves.get(url, url)) if moves else None
        has_template = not self._new.settings.get("SITEMAPPER_CONTENT")
        causes = Causes(self._before, self._after, locate, has_template=has_template)
        left = [row.url for row in rows.values() if row.kind in (DiffKind.GONE, DiffKind.MOVED)]
        differences = partial(self._differences, pairs, locate or str)
        for page in causes.explain(differences, list(added.values()), left):
            yield _with_changes(rows.pop(page.difference.old.key, None), page)
        yield from rows.values()

    def _differences(self, pairs: dict[int, int], locate: Locate) -> Iterator[Difference]:
        """`pairs` has the key of each page's new copy by that of its old one."""
        for batch in batches(pairs):
            copies = self._after.contents(pairs[key] for key in batch)
            for key, old in self._before.contents(batch).items():
                # Of a run that has been pruned, only the copy is left.
                comparable = self._comparable.get(old.run) or self._comparable[self._old.id]
                new = copies.get(pairs[key])
                if new and (found := difference(old, new, comparable, locate)):
                    yield found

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
    def _hidden_now(self) -> dict[int, Obstacle]:
        return self._before.hidden_from(self._after)

    @cached_property
    def _hidden_before(self) -> dict[int, Obstacle]:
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

    def _compare(self, key: int) -> DiffRow | None:
        old = self._before.rows.get(key)
        new = self._after.rows.get(key)
        if old and is_page(old):
            return self._compare_old_page(old, new)
        if new and new.kind == Kind.PAGE and new.state != State.SKIPPED:
            return self._compare_new_page(old, new)
        return None

    def _compare_new_page(self, old: UrlRow | None, new: UrlRow) -> DiffRow | None:
        end = end_of(self._after.rows, new)
        obstacle = self._hidden_before.get(new.key)
        may_be_old = obstacle or (old and old.status and old.status < 400)
        if new.state != State.DONE or has_failed(end) or end.status in BLOCKING_STATUSES:
            # It will be added when a run can read it.
            return None if may_be_old else DiffRow(new.key, new.url, DiffKind.WAITING, carried=1)
        if (end.status or 0) >= 400 or obstacle == Obstacle.VIEW:
            return None
        if may_be_old:
            return DiffRow(new.key, new.url, DiffKind.FIRST_SEEN)
        entry = {"status": new.status, "title": None}
        return DiffRow(new.key, new.url, DiffKind.ADDED, to_json(entry))

    def _compare_old_page(self, old: UrlRow, new: UrlRow | None) -> DiffRow | None:
        if old.key in self._unlinked and (new is None or new.kind != Kind.PAGE):
            return self._compare_still_unlinked(old, new)
        if new is None or new.state != State.DONE:
            return self._not_read(old, new and end_of(self._after.rows, new))
        old_end = end_of(self._before.rows, old)
        new_end = end_of(self._after.rows, new)
        if has_failed(new_end) or self._after.stand_in(new):
            return self._not_read(old, new if new.key in self._after.stand_ins else new_end)
        if new_end.status in GONE and old_end.status not in GONE:
            return self._row(old, DiffKind.GONE, status=new_end.status)
        if new.target and not old.target and _was_there(old):
            return self._moved(old, new)
        if new.kind != Kind.PAGE:
            return self._compare_check(old, new) if _was_there(old_end) else None
        if new.status in GONE or (has_failed(old) and old.status in (None, new.status)):
            return None
        if new.status in BLOCKING_STATUSES and old.status != new.status:
            return self._compare_refusal(old, new)
        if old.stage < Stage.UNLINKED <= new.stage and not self._doubts_links(old):
            self._read_by_both.append(old.key)
            detail = "only a sitemap leads to it"
            return self._row(old, DiffKind.UNLINKED, status=new.status, detail=detail)
        changes = self._changes_of_answer(old, new)
        if changes:
            return self._row(old, DiffKind.CHANGED, changes=changes)
        self._read_by_both.append(old.key)
        return None

    def _moved(self, old: UrlRow, new: UrlRow) -> DiffRow:
        end = end_of(self._after.rows, new)
        return self._row(old, DiffKind.MOVED, to=end.url, status=new.status, _new=end.key)

    def _doubts_links(self, old: UrlRow) -> bool:
        return old.key in self._hidden_now or host_of(old.url) in self._partly_read_hosts

    def _not_read(self, old: UrlRow, new_end: UrlRow | None) -> DiffRow | None:
        """The next run is compared with the same old copy."""
        old_end = end_of(self._before.rows, old)
        obstacle = self._hidden_now.get(old.key)
        if has_failed(old_end) or obstacle == Obstacle.VIEW:
            return None
        if old_end.status in GONE or (new_end is None and (old.status or 0) >= 400):
            return self._carry(old, DiffKind.WAITING) if obstacle else None
        is_news = old.key not in self._before.carried
        if not is_news and obstacle != Obstacle.FAILURE:
            return self._carry(old, DiffKind.WAITING)
        if new_end is None:
            return self._carry(old, DiffKind.NOT_OBSERVED, detail=NO_WAY)
        fails = new_end.state == State.DONE or (new_end.cause and new_end.state == State.SKIPPED)
        is_half_drawn = new_end.cause and Cause(new_end.cause).owner == Owner.PAGE
        kind = (
            DiffKind.FAILING if fails and is_news and not is_half_drawn else DiffKind.NOT_OBSERVED
        )
        return self._carry(old, kind, detail=self._why_unread(new_end))

    def _why_unread(self, row: UrlRow) -> str:
        if row.key in self._after.stand_ins:
            return self._after.stand_ins[row.key]
        if row.cause and row.detail:
            return f"its robots.txt cannot be read: {row.detail}"
        return row.error or row.reason or "still queued"

    def _compare_check(self, old: UrlRow, new: UrlRow) -> DiffRow:
        """The new run asked only for its status."""
        if new.key in self._hidden_now:
            return self._carry(old, DiffKind.NOT_OBSERVED, detail=new.reason or NO_WAY)
        if host_of(old.url) in self._partly_read_hosts:
            detail = "it answers, and may be linked from an unread page"
            return self._carry(old, DiffKind.NOT_OBSERVED, detail=detail)
        # The links may be back tomorrow, so its last copy is kept.
        return self._carry(old, DiffKind.UNLINKED, status=new.status, detail="nothing links to it")

    def _compare_still_unlinked(self, old: UrlRow, check: UrlRow | None) -> DiffRow | None:
        end = check and end_of(self._after.rows, check)
        if end and end.status in GONE:
            return self._row(old, DiffKind.GONE, status=end.status)
        if check and check.target and not old.target and not self._after.stand_in(check):
            return self._moved(old, check)
        last_read = self._before.run_of(old.key) or 0
        if self._new.id - last_read > MOST_RUNS_UNLINKED:
            return None
        return self._carry(old, DiffKind.STILL_UNLINKED)

    def _compare_refusal(self, old: UrlRow, new: UrlRow) -> DiffRow:
        """The page may be private now, or a firewall may have had a bad day."""
        if old.key in self._before.carried:
            return self._carry(old, DiffKind.NOT_OBSERVED, detail=f"it answered {new.status}")
        changes = as_changes({"status": (old.status, new.status)})
        if has_failed(old) or old.status in BLOCKING_STATUSES:
            return self._row(old, DiffKind.CHANGED, changes=changes)
        return self._carry(old, DiffKind.CHANGED, changes=changes)

    def _changes_of_answer(self, old: UrlRow, new: UrlRow) -> Changes:
        pairs: dict[str, tuple[Any, Any]] = {"status": (old.status, new.status)}
        if old.target != new.target and not has_failed(old):
            was = self._before.rows.get(old.target or 0)
            now = self._after.rows.get(new.target or 0)
            pairs["redirect"] = (was and was.url, now and now.url)
        return as_changes(pairs)

    def _row(self, old: UrlRow, kind: DiffKind, **entry: object) -> DiffRow:
        return DiffRow(old.key, old.url, kind, to_json(entry), self._before.run_of(old.key))

    def _carry(self, old: UrlRow, kind: DiffKind, **entry: object) -> DiffRow:
        return self._row(old, kind, **entry)._replace(carried=1)


def _with_changes(row: DiffRow | None, page: Explained) -> DiffRow:
    """A page that has moved, or lost its links, stays in that list with what else has changed."""
    old = page.difference.old
    if row is None:
        return DiffRow(old.key, old.url, page.kind, to_json(page.entry()), old.run)
    if page.kind != DiffKind.CHANGED and not page.difference.named:
        return row
    return row._replace(entry=to_json(json.loads(row.entry) | page.entry()))


def _was_there(end: UrlRow) -> bool:
    return not has_failed(end) and end.status not in GONE


def earlier_run(runs: Sequence[Run], run: int) -> Run | None:
    """The last before `run`, passing over those that reached no page."""
    before = [earlier for earlier in runs if earlier.id < run]
    useful = [each for each in before if each.outcome != Outcome.FAILED or each.cut_short]
    return next(reversed(useful or before), None)


def diff_rows(db: Database, run: Run) -> Iterable[DiffRow]:
    """A run that has ended has them stored. Use a snapshot."""
    if run.compared_with is not None:
        return Diffs(db, run.id).all()
    comparison = comparison_of(db, run.id)
    return comparison.rows() if comparison else ()


def doubts_of(db: Database, run: Run) -> list[Doubt] | None:
    """Returns None for a site's first run, which has nothing to be compared with."""
    if run.compared_with is not None:
        return Diffs(db, run.id).doubts()
    comparison = comparison_of(db, run.id)
    return list(comparison.doubts.values()) if comparison else None


def vanished_pages(store: RunStore) -> list[UrlRow]:
    """Returns the earlier pages that the run should have met, and did not."""
    comparison = comparison_of(store.db, store.run)
    return comparison.vanished() if comparison else []


def store_diff(store: RunStore) -> None:
    """Call it inside a transaction, when the run has ended."""
    db, run = store.db, store.run
    earlier = earlier_run(Runs(db).all(), run)
    comparison = comparison_of(db, run)
    if earlier and comparison:
        Diffs(db, run).save(earlier.id, comparison.rows(), comparison.doubts.values())


def comparison_of(db: Database, run: int) -> Comparison | None:
    """Returns None for a site's first run."""
    runs = Runs(db).all()
    # A run that was killed has no stored diff, so that is worked out on the way.
    series = [each for each in runs if each.id == run]
    while earlier := earlier_run(runs, series[0].id):
        series.insert(0, earlier)
        if earlier.compared_with is not None or len(series) > _MOST_RUNS_WORKED_OUT:
            break
    comparison = None
    for old, new in pairwise(series):
        rows: Iterable[DiffRow] = ()
        if comparison:
            rows = comparison.rows()
        elif old.compared_with is not None:
            rows = Diffs(db, old.id).all()
        comparison = Comparison(db, old, new, rows)
    return comparison
