"""The links that have sent a logged-in crawl straight back. They outlast every run."""

from sitemapper.store.database import Tables

_LONGEST = 2000  # An index of PostgreSQL takes little more.


class Bounces(Tables):
    """The table `bounces`, which has single URLs and forms of URL."""

    def add(self, forms: list[str]) -> None:
        sql = "INSERT INTO bounces (form) VALUES (?) ON CONFLICT DO NOTHING"
        rows = [(form[:_LONGEST],) for form in forms]
        self._db.transaction(lambda: self._db.execute_many(sql, rows))

    def has(self, form: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM bounces WHERE form = ?", form[:_LONGEST]))
