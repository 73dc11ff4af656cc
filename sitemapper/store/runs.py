"""Runs: starting, ending and pruning them."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sitemapper.store.database import Tables, to_json
from sitemapper.store.documents import Documents
from sitemapper.store.findings import TABLES as FINDINGS
from sitemapper.store.rows import Columns, Outcome, Review, Run

_RUN = Columns(Run)
_TABLES_BY_RUN = (
    "redirect_map",
    *("run_hosts", "robots", "quotas", "attempts", "redirects", "listings", "files"),
    "clean_urls",
    *("diffs", "doubts", "callback_items", "open_callbacks"),
)


class Terms(NamedTuple):
    """What every process of a run must keep to, besides its settings."""

    login: Sequence[str] = ()
    """The kinds of credentials, such as "cookies". Neither a secret nor its hash is stored."""
    delay: float = 0
    per_host: int | None = None
    continued_hosts: Sequence[str] = ()
    """Hosts that stopped the run before, and whose pages from that run are not asked for again."""


def differing_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The names of those that differ. A setting or a trap limit that one side lacks does not."""
    names = [name for name, value in new.items() if old.get(name, value) != value]
    limits = "SITEMAPPER_TRAP_LIMITS"
    if limits in names and not differing_settings(old[limits], new[limits]):
        names.remove(limits)
    return names


class Runs(Tables):
    """A site's runs."""

    def all(self) -> list[Run]:
        rows = self._db.all(f"SELECT {_RUN.listed} FROM runs ORDER BY id")
        return [Run(row[0], json.loads(row[1]), json.loads(row[2]), *row[3:]) for row in rows]

    def create(self, starts: list[str], settings: dict[str, Any], now: float) -> int:
        run: int = self._db.value("SELECT COALESCE(MAX(id), 0) + 1 FROM runs")
        self._db.execute(
            """INSERT INTO runs (id, starts, settings, started_at, active_at)
               VALUES (?, ?, ?, ?, ?)""",
            *(run, to_json(starts), to_json(settings), now, now),
        )
        return run

    def reopen(self, run: int, starts: list[str], settings: dict[str, Any], now: float) -> None:
        self._db.execute(
            """UPDATE runs
               SET starts = ?, settings = ?, active_at = ?, finished_at = NULL, outcome = NULL,
                   cut_short = 1, rechecked = 0, compared_with = NULL,
                   counted = (SELECT COUNT(*) FROM pages WHERE run = runs.id)
                           + (SELECT COUNT(*) FROM urls
                              WHERE run = runs.id AND state = 'queued' AND counted = 1)
               WHERE id = ?""",
            *(to_json(starts), to_json(settings), now, run),
        )
        self._db.execute(
            """UPDATE urls SET reason = NULL
               WHERE run = ? AND state = 'queued' AND reason = 'stopped_host'""",
            run,
        )
        self._db.execute(
            """UPDATE urls SET cause = NULL, error = NULL, tries = 0
               WHERE run = ? AND state = 'queued' AND (cause IS NOT NULL OR tries > 0)""",
            run,
        )
        self._db.execute("UPDATE run_hosts SET stopped = NULL WHERE run = ?", run)

    def terms(self, run: int) -> Terms:
        return Terms(**json.loads(self._db.value("SELECT terms FROM runs WHERE id = ?", run)))

    def set_terms(self, run: int, terms: Terms) -> None:
        self._db.execute("UPDATE runs SET terms = ? WHERE id = ?", to_json(terms._asdict()), run)

    def ask_for_review(self, run: int, review: Review) -> None:
        sql = "UPDATE runs SET review = ? WHERE id = ? AND review < ?"
        self._db.execute(sql, int(review), run, int(review))

    def claim_review(self, run: int) -> Review:
        """Inside the transaction that does it."""
        review = Review(self._db.value("SELECT review FROM runs WHERE id = ? {lock}", run))
        self._db.execute("UPDATE runs SET review = 0 WHERE id = ?", run)
        return review

    def touch(self, run: int, now: float) -> None:
        self._db.execute("UPDATE runs SET active_at = ? WHERE id = ?", now, run)

    def finish(self, run: int, outcome: Outcome, now: float, *, cut_short: bool) -> None:
        self._db.execute(
            """UPDATE runs SET outcome = ?, cut_short = ?, active_at = ?, finished_at = ?
               WHERE id = ?""",
            *(outcome, int(cut_short), now, now, run),
        )

    def claim_recheck(self, run: int) -> bool:
        """True for the one worker that is to queue the checks on the last run's pages."""
        sql = "UPDATE runs SET rechecked = 1 WHERE id = ? AND rechecked = 0"
        return self._db.execute(sql, run) == 1

    def counted(self, run: int) -> int:
        return int(self._db.value("SELECT counted FROM runs WHERE id = ?", run))

    def take_place(self, run: int, key: int, ceiling: int) -> bool:
        """Counts a URL against the ceiling, once, if there is room."""
        if self._db.value("SELECT counted FROM urls WHERE run = ? AND key = ?", run, key):
            return True
        sql = "UPDATE runs SET counted = counted + 1 WHERE id = ? AND counted < ?"
        if not self._db.execute(sql, run, ceiling):
            return False
        self._db.execute("UPDATE urls SET counted = 1 WHERE run = ? AND key = ?", run, key)
        return True

    def give_place_back(self, run: int) -> None:
        self._db.execute("UPDATE runs SET counted = counted - 1 WHERE id = ?", run)

    def delete_before(self, run: int) -> None:
        """What a kept run shares stays, and so do the copies that it was compared with."""
        for table in _TABLES_BY_RUN:
            self._db.execute(f"DELETE FROM {table} WHERE run < ?", run)
        for table in FINDINGS:  # The run before keeps its own, which date those of the next.
            self._db.execute(f"DELETE FROM {table} WHERE run < ?", run - 1)
        compared = "SELECT read_in, key FROM diffs WHERE read_in IS NOT NULL"
        for table, key in (("urls", "key"), ("pages", "final_key")):
            self._db.execute(
                f"""DELETE FROM {table} WHERE id IN (
                        SELECT id FROM {table} WHERE run < ?
                        EXCEPT SELECT t.id FROM ({compared}) c
                               JOIN {table} t ON t.run = c.read_in AND t.{key} = c.key)""",
                run,
            )
        self._db.execute("DELETE FROM runs WHERE id < ?", run)
        Documents(self._db).delete_unused()
