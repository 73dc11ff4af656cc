"""Deleting old runs (SITEMAPPER_KEEP_RUNS)."""

from pathlib import Path

from sitemapper.store.rows import Outcome
from sitemapper.store.sites import RunStore
from sitemapper.watch.sequence import useful_runs


def prune(store: RunStore, folder: Path, keep: int) -> None:
    """A run that reached no page does not count, since the next diff passes over it."""
    runs = store.runs.all()
    run = next(run for run in runs if run.id == store.run)
    if run.outcome not in (Outcome.COMPLETE, Outcome.LIMITED):
        return
    kept = useful_runs(runs)[-keep:] if keep else runs
    if not kept or kept[0] == runs[0]:
        return
    from sitemapper.audit.history import remember_ages  # It loads every check.

    oldest = kept[0].id
    remember_ages(store.db, oldest)

    def delete() -> list[str]:
        store.db.lock_site()
        store.runs.delete_before(oldest)
        return store.files.forget_unused_archives()

    for name in store.db.transaction(delete):
        (folder / "archive" / name).unlink(missing_ok=True)
