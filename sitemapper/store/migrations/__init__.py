"""Creating a store, and bringing one of an earlier format up to today's.

A new format is a module here with `migrate(db)`, a line in `_STEPS`, and the same change in
schema.sql.
"""

import logging

from sitemapper.errors import StoreError
from sitemapper.store.database import Database
from sitemapper.store.migrations import to_format_2, to_format_3

logger = logging.getLogger(__name__)

_STEPS = {2: to_format_2.migrate, 3: to_format_3.migrate}
FORMAT = max(_STEPS)


def create_tables(db: Database, site: str) -> None:
    def create() -> None:
        db.prepare_for_tables()
        if not db.has_tables():
            db.run_script("schema.sql")
            db.execute("INSERT INTO meta (format, site) VALUES (?, ?)", FORMAT, site)

    db.transaction(create)


def is_outdated(db: Database) -> bool:
    """Raises StoreError for a format that is newer than this version."""
    found: int = db.value("SELECT format FROM meta")
    if found > FORMAT:
        raise StoreError(
            f"The store has format {found}, and this version reads up to {FORMAT}. "
            "Upgrade sitemapper."
        )
    return found < FORMAT


def upgrade(db: Database) -> None:
    """Makes all the steps in one transaction, so a kill leaves the store as it was."""

    def migrate() -> None:
        db.prepare_for_tables()
        found = db.value("SELECT format FROM meta")  # Another process may have been first.
        if found < FORMAT and db.shared and db.in_use():
            raise StoreError(
                "Workers of an earlier version are on this site. Stop them, and try again. "
                "One that was killed counts for 15 more seconds."
            )
        for number in range(found + 1, FORMAT + 1):
            _STEPS[number](db)
            db.execute("UPDATE meta SET format = ?", number)

    if is_outdated(db):
        logger.info("Upgrading the store to format %d.", FORMAT)
        db.transaction(migrate)
