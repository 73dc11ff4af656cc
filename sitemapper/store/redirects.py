"""A run's redirects, hop by hop, and the redirect map that it was given."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitemapper.store.database import Row, RunTables
from sitemapper.store.rows import Hop
from sitemapper.web.failures import BLOCKING_STATUSES


class Redirect(NamedTuple):
    """One hop, from one spelling of a URL."""

    key: int
    url: str
    status: int
    target: int
    location: str
    fragment: str | None
    by_script: int = 0


class Redirects(RunTables):
    """A run's rows of the tables `redirects` and `redirect_map`."""

    def add(self, hops: Iterable[Hop]) -> None:
        self._db.execute_many(
            """INSERT INTO redirects (run, key, url, status, target, location, fragment, by_script)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
            [
                (self._run, h.key, h.url, h.status, h.target, h.location, h.fragment, h.by_script)
                for h in hops
            ],
        )

    def hop_from(self, key: int, url: str) -> Redirect | None:
        """Where this spelling of a URL redirects, or else where another spelling does."""
        sql = f"SELECT {', '.join(Redirect._fields)} FROM redirects WHERE run = ? AND key = ?"
        hops = [Redirect(*row) for row in self._db.all(sql, self._run, key)]
        own = [hop for hop in hops if hop.url == url]
        return next(iter(own or (hop for hop in hops if hop.target != key)), None)

    def chain(self, key: int, url: str) -> list[Redirect]:
        """The whole way from a URL, whichever rows met its parts. A loop is gone round once."""
        hops: list[Redirect] = []
        while (hop := self.hop_from(key, url)) and hop not in hops:
            hops.append(hop)
            key, url = hop.target, hop.location
        return hops

    def set_map(self, first: int, rows: Iterable[tuple[int, str, str | None]]) -> None:
        """Stores rows from a position on. Each is a key, its URL and what is expected of it."""
        self._db.execute_many(
            """INSERT INTO redirect_map (run, position, key, url, expected) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT (run, position) DO UPDATE
               SET key = excluded.key, url = excluded.url, expected = excluded.expected""",
            [(self._run, position, *row) for position, row in enumerate(rows, first)],
        )

    def map(self) -> Iterator[tuple[int, str, str | None]]:
        """In the sheet's order. Use a snapshot."""
        sql = "SELECT key, url, expected FROM redirect_map WHERE run = ? ORDER BY position"
        return self._db.stream(sql, self._run)

    def first_urls(self) -> Iterator[tuple[int, str, None]]:
        """Key and URL of each that redirected, but for those that were only on another's way."""
        return self._db.stream(
            """SELECT r.key, r.url, NULL
               FROM redirects r JOIN urls u ON u.run = r.run AND u.key = r.key
               WHERE r.run = ? AND u.via NOT IN ('redirect', 'guess', 'made_up')
               GROUP BY r.key, r.url ORDER BY MIN(u.id), r.url""",
            self._run,
        )

    def unanswered(self) -> Row:
        """The number of URLs that were not requested or would not let us see, and an example."""
        return self._db.all(
            f"""SELECT COUNT(*), MIN(url) FROM urls
                WHERE run = ?
                  AND (state = 'skipped' OR cause IS NOT NULL OR status IN {BLOCKING_STATUSES})""",
            self._run,
        )[0]
