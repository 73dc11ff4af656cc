"""The URLs that a built folder has answered only because /about stands for about.html."""

from sitemapper.store.database import Database
from sitemapper.store.links import RunLinks


class CleanUrls:
    """A run's rows of the table `clean_urls`."""

    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def add(self, key: int) -> None:
        sql = "INSERT INTO clean_urls (run, key) VALUES (?, ?) ON CONFLICT DO NOTHING"
        self._db.transaction(lambda: self._db.execute(sql, self._run, key))

    def links(self) -> tuple[int, str]:
        """Returns how many links lead to one, and an example. Use a snapshot."""
        keys = set(self._db.column("SELECT key FROM clean_urls WHERE run = ?", self._run))
        number, example = 0, ""
        for _, link in RunLinks(self._db, self._run).pointing_at(keys):
            number += link.times
            example = example or link.url
        return number, example
