"""A run's counts. They are worked out from its rows, so a kill cannot put them out of step."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sitemapper.store.database import Database, Row
from sitemapper.store.rows import Stage, State, Via
from sitemapper.web.headers import GONE
from sitemapper.web.sitemaps import NOT_A_SITEMAP

_AT_A_START = f"stage = {Stage.LINKED} AND distance = 0"


class SitemapFile(NamedTuple):
    url: str
    via: str
    state: str
    status: int | None
    problem: str | None

    @property
    def is_whole(self) -> bool:
        return self.state == State.DONE and not self.problem and (self.status or 200) < 300

    @property
    def is_absent(self) -> bool:
        return self.status in GONE or (self.via == Via.GUESS and self.problem == NOT_A_SITEMAP)


class Figures:
    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def _all(self, sql: str) -> list[Row]:
        """Every `?` is the run."""
        return self._db.all(sql, *[self._run] * sql.count("?"))

    def progress(self) -> Row:
        """Pages, errors among them, and queued URLs."""
        return self._all(
            """SELECT COUNT(*), COUNT(CASE WHEN status >= 400 OR error IS NOT NULL THEN 1 END),
                      (SELECT COUNT(*) FROM urls WHERE run = ? AND state = 'queued')
               FROM pages WHERE run = ?"""
        )[0]

    def reached_a_start(self) -> bool:
        return bool(
            self._all(
                f"""SELECT 1 FROM urls
                   WHERE run = ? AND {_AT_A_START} AND kind IN ('page', 'sitemap')
                     AND status BETWEEN 200 AND 299 AND error IS NULL LIMIT 1"""
            )
        )

    def stopped_hosts(self) -> dict[str, str]:
        """Those of the site that have URLs left, and why."""
        return dict(
            self._all(
                """SELECT name, stopped FROM run_hosts
                   WHERE run = ? AND stopped IS NOT NULL AND EXISTS (
                       SELECT 1 FROM urls
                       WHERE run = ? AND host = name AND state = 'queued' AND kind <> 'external')
                   ORDER BY name"""
            )
        )

    def reasons(self) -> Counter[str]:
        sql = """SELECT reason, COUNT(*) FROM urls
                 WHERE run = ? AND reason IS NOT NULL AND kind <> 'external' GROUP BY reason"""
        return Counter(dict(self._all(sql)))

    def urls(self) -> list[Row]:
        """Host, kind, state, reason, via and their count."""
        return self._all(
            """SELECT CASE WHEN kind = 'external' THEN '' ELSE host END, kind, state, reason, via,
                      COUNT(*)
               FROM urls WHERE run = ? GROUP BY 1, 2, 3, 4, 5"""
        )

    def pages(self) -> list[Row]:
        """Host, depth, status, state, and of those pages: count, carried over, changed, bytes
        saved, bytes of HTML, not HTML, raw links, links that are not http, script shells."""
        return self._all(
            """SELECT host, depth, status, state, COUNT(*), SUM(not_modified), SUM(changed),
                      SUM(bytes * not_modified),
                      SUM(CASE WHEN document IS NULL THEN 0 ELSE bytes * (1 - not_modified) END),
                      COUNT(CASE WHEN document IS NULL AND state = 'fetched' AND status < 300
                                 THEN 1 END),
                      COALESCE(SUM(raw_links), 0), COALESCE(SUM(not_http), 0),
                      COALESCE(SUM(needs_rendering), 0)
               FROM pages p LEFT JOIN documents d ON d.id = p.document
               WHERE run = ? GROUP BY 1, 2, 3, 4"""
        )

    def attempts(self) -> list[Row]:
        """Host, status, and of those attempts: count, retries, total and longest time, bytes."""
        return self._all(
            """SELECT host, status, COUNT(*), COUNT(CASE WHEN retry > 0 THEN 1 END),
                      SUM(elapsed_ms), MAX(elapsed_ms), SUM(bytes)
               FROM attempts WHERE run = ? GROUP BY 1, 2"""
        )

    def redirects_not_followed(self) -> int:
        sql = """SELECT COUNT(*) FROM pages p JOIN urls u ON u.run = p.run AND u.key = p.final_key
                 WHERE p.run = ? AND p.state = 'redirected' AND u.reason IS NOT NULL"""
        return int(self._all(sql)[0][0])

    def cuts(self, reason: str) -> list[Row]:
        """Detail, count and an example of the site's URLs that were skipped for this reason."""
        return self._db.all(
            """SELECT detail, COUNT(*), MIN(url) FROM urls
               WHERE run = ? AND reason = ? AND kind <> 'external'
               GROUP BY detail ORDER BY 2 DESC""",
            *(self._run, reason),
        )

    def start_failures(self) -> list[Row]:
        """URL, status, error, reason and detail of where the start URLs ended."""
        return self._all(
            f"""SELECT url, status, error, reason, detail FROM urls
               WHERE run = ? AND {_AT_A_START} AND (target IS NULL OR error IS NOT NULL)
               ORDER BY id LIMIT 3"""
        )

    def sitemaps(self) -> list[SitemapFile]:
        rows = self._all(
            """SELECT url, via, state, status, COALESCE(error, detail, reason) FROM urls
               WHERE run = ? AND kind = 'sitemap' AND (target IS NULL OR error IS NOT NULL)
               ORDER BY id"""
        )
        return [SitemapFile(*row) for row in rows]

    def listed(self) -> int:
        return int(self._all("SELECT COUNT(*) FROM listings WHERE run = ?")[0][0])

    def files(self) -> Row:
        """URLs saved, and distinct files."""
        return self._all("SELECT COUNT(*), COUNT(DISTINCT path) FROM files WHERE run = ?")[0]

    def fields(self) -> Iterator[str]:
        sql = "SELECT fields FROM pages p JOIN documents d ON d.id = p.document WHERE run = ?"
        return (fields for (fields,) in self._db.stream(sql, self._run))

    def unread_linked_pages(self) -> int:
        """Those that a limit or an early end kept from being read."""
        return int(
            self._all(
                f"""SELECT COUNT(*) FROM urls
                    WHERE run = ? AND stage = {Stage.LINKED} AND kind <> 'external'
                      AND (state = 'queued' OR reason IN ('too_deep', 'ceiling')
                           OR (reason = 'trap' AND detail = 'pages_per_host'))"""
            )[0][0]
        )
