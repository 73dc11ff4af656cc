"""From format 1 to format 2. Its constants are its own, so that it never changes again."""

import json

from sitemapper.store.database import Database

_IDS_A_DOCUMENT = 1_048_576
_CODES = ("dns", "connection", "tls", "timeout", "body", "too_large", "http", "redirect", "render")


def migrate(db: Database) -> None:
    db.run_script("migrations/to_format_2.sql")
    _list_links(db)
    db.run_script("migrations/to_format_2_view.sql")
    _give_causes(db)


def _list_links(db: Database) -> None:
    """A document's links had the positions from 0 on, and now have ids in that order."""
    after = -1
    while counts := db.all(
        """SELECT document, COUNT(*) FROM links WHERE document > ?
           GROUP BY document ORDER BY document LIMIT 1000""",
        after,
    ):
        lists = []
        for document, count in counts:
            first = document * _IDS_A_DOCUMENT
            ids = list(range(first, first + count))
            lists.append((document, json.dumps(ids, separators=(",", ":"))))
        db.execute_many("INSERT INTO link_lists (document, links) VALUES (?, ?)", lists)
        after = counts[-1][0]


def _give_causes(db: Database) -> None:
    """A failure had only its text, which for an unreadable robots.txt was in `detail`."""
    text = "COALESCE(error, CASE WHEN reason = 'robots_disallowed' THEN detail END)"
    rows = db.all(f"SELECT id, {text} FROM urls WHERE state <> 'queued' AND {text} IS NOT NULL")
    causes = [(_cause_of(error), number) for number, error in rows]
    db.execute_many("UPDATE urls SET cause = ? WHERE id = ?", causes)


def _cause_of(error: str) -> str:
    if "a private address" in error:
        return "private_address"
    code = error.partition(":")[0]
    return code if code in _CODES else "connection"
