"""From format 2 to format 3. Its constants are its own, so that it never changes again."""

import json
from hashlib import blake2b

from sitemapper.store.database import Database

_ERRORS = (
    "broken",
    "soft_404",
    "malformed_link",
    "broken_fragment",
    "lost_indexing",
    "bad_canonical",
)
# Format 1 had no such settings, and acted as these values say.
_UNSTORED_SETTINGS = {
    "REDIRECT_ENABLED": True,
    "SITEMAPPER_AUDIT": False,
    "SITEMAPPER_COOKIES": False,
    "SITEMAPPER_DOCUMENT_ROOT": False,
    "SITEMAPPER_FOLLOW_ACTIONS": False,
    "SITEMAPPER_FOLLOW_LINKS": True,
}


def migrate(db: Database) -> None:
    db.run_script("migrations/to_format_3.sql")
    _complete_settings(db)
    _keep_ages(db)


def _complete_settings(db: Database) -> None:
    for run, stored in db.all("SELECT id, settings FROM runs"):
        settings = json.loads(stored)
        if "SITEMAPPER_AUDIT" not in settings and settings["SITEMAPPER_CONTENT"] == "body":
            del settings["SITEMAPPER_CONTENT"]  # Format 1 stored that for unset as well.
        for keys in settings["SITEMAPPER_FIELDS"].values():
            keys += [[], None][len(keys) - 3 :]  # `json_ld` and `re` were left out if unused.
        completed = json.dumps(_UNSTORED_SETTINGS | settings)
        db.execute("UPDATE runs SET settings = ? WHERE id = ?", completed, run)


def _keep_ages(db: Database) -> None:
    """A history was what a run inherits. It becomes the findings of the run before."""
    for run in db.column("SELECT run - 1 FROM histories"):
        history = json.loads(db.value("SELECT findings FROM histories WHERE run = ?", run + 1))
        findings, mentions, pages = [], [], []  # type: ignore[var-annotated]
        for name, (first_run, in_a_row, sources, *rest) in history.items():
            if not rest:  # Format 1 kept only the URL of one source.
                sources = [[sources, "", "a"]] if sources else []
            has_more, status, detail, by_audit = rest or (True, None, "", False)
            number = int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1
            kind, _, url = name.partition(" ")
            fault = (kind, url, status, detail, "error" if kind in _ERRORS else "warning")
            age = (int(by_audit), first_run, in_a_row, len(sources) + has_more)
            findings.append((run, number, len(findings), *fault, *age))
            for source, text, element in sources:
                mentions.append((run, number, len(pages), len(pages), text, element))
                pages.append((run, len(pages), source))
        db.execute_many(
            """INSERT INTO findings (run, id, position, kind, url, status, detail, severity,
                                     by_audit, first_seen_run, runs_in_a_row, all_sources, standing)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 'unchecked')""",
            findings,
        )
        columns = "run, finding, position, page_set, text, element"
        db.execute_many(f"INSERT INTO mentions ({columns}) VALUES (?, ?, ?, ?, ?, ?)", mentions)
        db.execute_many("INSERT INTO page_sets VALUES (?, ?, 0, ?, NULL)", pages)
        active_at = db.value("SELECT active_at FROM runs WHERE id = ?", run) or 0
        db.execute("INSERT INTO checked_runs VALUES (?, ?, '', ?)", run, active_at, "{}")
    db.execute("DROP TABLE histories")
