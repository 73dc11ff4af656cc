"""From format 2 to format 3. Its constants are its own, so that it never changes again."""

from sitemapper.store.database import Database


def migrate(db: Database) -> None:
    db.run_script("migrations/to_format_3.sql")
