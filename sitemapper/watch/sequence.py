"""Comparing each run with the one before it, so that a page's last copy is handed on."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from sitemapper.store.database import Database
from sitemapper.store.rows import Outcome, Run, UrlRow
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore
from sitemapper.store.verdicts import Doubt, VerdictRow, Verdicts
from sitemapper.watch.judge import Judge


def earlier_run(runs: Sequence[Run], run: int) -> Run | None:
    """The last before `run`, passing over those that reached no page."""
    before = [earlier for earlier in runs if earlier.id < run]
    useful = [each for each in before if each.outcome != Outcome.FAILED or each.cut_short]
    return next(reversed(useful or before), None)


def verdicts_on(db: Database, run: Run) -> Iterable[VerdictRow]:
    """A run that has ended has them stored. Use a snapshot."""
    if run.compared_with is not None:
        return Verdicts(db, run.id).all()
    judge = judge_of(db, run.id)
    return judge.verdicts() if judge else ()


def doubts_on(db: Database, run: Run) -> list[Doubt] | None:
    """Returns None for a site's first run, which has nothing to be compared with."""
    if run.compared_with is not None:
        return Verdicts(db, run.id).doubts()
    judge = judge_of(db, run.id)
    return list(judge.doubts.values()) if judge else None


def vanished_pages(store: RunStore) -> list[UrlRow]:
    """Returns the earlier pages that the run should have met, and did not."""
    judge = judge_of(store.db, store.run)
    return judge.vanished() if judge else []


def store_diff(store: RunStore) -> None:
    """Call it inside a transaction, when the run has ended."""
    db, run = store.db, store.run
    earlier = earlier_run(Runs(db).all(), run)
    judge = judge_of(db, run)
    if earlier and judge:
        Verdicts(db, run).save(earlier.id, judge.verdicts(), judge.doubts.values())


def judge_of(db: Database, run: int) -> Judge | None:
    """Returns None for a site's first run."""
    runs = Runs(db).all()
    # Runs that were killed have no stored verdicts, so theirs are worked out on the way.
    chain = [each for each in runs if each.id == run]
    while earlier := earlier_run(runs, chain[0].id):
        chain.insert(0, earlier)
        if earlier.compared_with is not None or chain[1].is_of_first_release:
            break
    judge = None
    for old, new in pairwise(chain):
        verdicts: Iterable[VerdictRow] = ()
        if judge:
            verdicts = judge.verdicts()
        elif old.compared_with is not None:
            verdicts = Verdicts(db, old.id).all()
        judge = Judge(db, old, new, verdicts)
    return judge
