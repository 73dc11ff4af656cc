"""From format 1 to format 2. Its constants are its own, so that it never changes again."""

import json

from sitemapper.store.database import Database, Row

_IDS_A_DOCUMENT = 1_048_576
_MOST_REMEMBERED = 200_000
_CODES = ("dns", "connection", "tls", "timeout", "body", "too_large", "http", "redirect", "render")


def migrate(db: Database) -> None:
    db.run_script("migrations/to_format_2.sql")
    _share_links(db)
    db.run_script("migrations/to_format_2_view.sql")
    _give_causes(db)


def _share_links(db: Database) -> None:
    """Each document had a row for each of its links, and now has a list of shared rows."""
    ids: dict[Row, int] = {}
    for document in db.column("SELECT id FROM documents ORDER BY id"):
        if len(ids) > _MOST_REMEMBERED:
            ids.clear()
        links = db.all(
            """SELECT target, url, fragment, text, element, nofollow, request, rule
               FROM links WHERE document = ? ORDER BY position""",
            document,
        )
        new: list[Row] = []
        for link in links:
            if link not in ids:
                ids[link] = document * _IDS_A_DOCUMENT + len(new)
                new.append((ids[link], *link))
        db.execute_many("INSERT INTO shared_links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 1)", new)
        listed = json.dumps([ids[link] for link in links], separators=(",", ":"))
        db.execute("INSERT INTO link_lists VALUES (?, ?)", document, listed)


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
