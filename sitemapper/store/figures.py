"""A run's counts. They are worked out from its rows, so a kill cannot put them out of step."""

import json
from collections import Counter, defaultdict
from typing import NamedTuple

from sitemapper.store.database import Row, RunTables
from sitemapper.store.rows import URL, Stage, State, UrlRow, Via
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.headers import GONE
from sitemapper.web.sitemaps import LISTS_NOTHING, NOT_A_SITEMAP
from sitemapper.web.urls import host_of

_AT_A_START = f"stage = {Stage.LINKED} AND distance = 0"
_IS_A_PAGE = f"stage < {Stage.CHECK}"


class Unread(NamedTuple):
    """The site's URLs that were not read for one and the same reason."""

    state: str
    reason: str | None
    detail: str | None
    cause: str | None
    status: int | None
    error: str | None
    number: int
    first: str
    last: str


class SitemapFile(NamedTuple):
    """What came of the request for one sitemap."""

    url: str
    via: str
    state: str
    status: int | None
    problem: str | None
    source: str | None

    @property
    def is_whole(self) -> bool:
        was_read = self.state == State.DONE and (self.status or 200) < 300
        return was_read and self.problem in (None, LISTS_NOTHING)

    @property
    def is_absent(self) -> bool:
        return self.status in GONE or (self.via == Via.GUESS and self.problem == NOT_A_SITEMAP)


class Figures(RunTables):
    """Counts the rows of one run."""

    def progress(self) -> Row:
        """Pages, errors among them, requests, queued pages, and queued checks."""
        queued = "SELECT COUNT(*) FROM urls WHERE run = ? AND state = 'queued' AND"
        return self._all(
            f"""SELECT COUNT(*), COUNT(CASE WHEN status >= 400 OR error IS NOT NULL THEN 1 END),
                       (SELECT COUNT(*) FROM attempts WHERE run = ?),
                       ({queued} {_IS_A_PAGE}), ({queued} NOT {_IS_A_PAGE})
                FROM pages WHERE run = ?"""
        )[0]

    def some_queued_pages(self, one_in: int) -> list[UrlRow]:
        """A sample that is spread over the whole queue."""
        rows = self._all(
            f"""SELECT {URL.listed} FROM urls
                WHERE run = ? AND state = 'queued' AND {_IS_A_PAGE}
                  AND id / {one_in} * {one_in} = id"""
        )
        return [UrlRow(*row) for row in rows]

    def reached_a_start(self) -> bool:
        sql = f"""SELECT 1 FROM urls
                  WHERE run = ? AND {_AT_A_START} AND kind IN ('page', 'sitemap')
                    AND status BETWEEN 200 AND 299 AND error IS NULL LIMIT 1"""
        return bool(self._all(sql))

    def stopped_hosts(self) -> dict[str, str]:
        """The site's stopped hosts that have URLs left, and why each was stopped."""
        sql = """SELECT name, stopped FROM run_hosts
                 WHERE run = ? AND stopped IS NOT NULL AND EXISTS (
                     SELECT 1 FROM urls
                     WHERE run = ? AND host = name AND state = 'queued' AND kind <> 'external')
                 ORDER BY name"""
        return dict(self._all(sql))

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

    def unread(self) -> list[Unread]:
        """The site's URLs that were skipped or are queued, and its pages that gave no body."""
        rows = self._all(
            f"""SELECT state, reason, CASE WHEN reason = 'action' THEN NULL ELSE detail END, cause,
                       CASE WHEN state = 'done' THEN status END, MIN(error),
                       COUNT(*), MIN(url), MAX(url)
                FROM urls
                WHERE run = ? AND kind <> 'external' AND via NOT IN ('guess', 'made_up')
                  AND (state = 'queued' OR (state = 'skipped' AND reason IS NOT NULL)
                       OR (kind = 'page' AND (error IS NOT NULL OR status IN {BLOCKING_STATUSES})))
                GROUP BY 1, 2, 3, 4, 5 ORDER BY 7 DESC, 8"""
        )
        return [Unread(*row) for row in rows]

    def unchecked_outside_links(self) -> Row:
        """The number of links to other sites that wait for their check, and an example."""
        sql = """SELECT COUNT(*), MIN(url) FROM urls
                 WHERE run = ? AND kind = 'external' AND state = 'queued'"""
        return self._all(sql)[0]

    def pages_read(self) -> int:
        return self.pages_read_by_host().total()

    def pages_read_by_host(self) -> Counter[str]:
        sql = """SELECT host, COUNT(*) FROM pages
                 WHERE run = ? AND state = 'fetched' AND status BETWEEN 200 AND 299 GROUP BY host"""
        return Counter(dict(self._all(sql)))

    def pages_refused(self) -> Row:
        """The pages that robots.txt disallows, and those that refused us.

        URLs with a query are left out, since sites disallow many of them for each real page.
        """
        return self._db.all(
            f"""SELECT COUNT(CASE WHEN reason = 'robots_disallowed' AND cause IS NULL THEN 1 END),
                       COUNT(CASE WHEN status IN {BLOCKING_STATUSES} AND state = 'done' THEN 1 END)
                FROM urls WHERE run = ? AND kind = 'page' AND url = REPLACE(url, ?, '')""",
            *(self._run, "?"),
        )[0]

    def lone_start_pages(self) -> list[Row]:
        """URL, facts and whether it is a script shell, of each that is its host's only page."""
        return self._all(
            f"""SELECT p.final_url, d.facts, d.needs_rendering
               FROM pages p JOIN documents d ON d.id = p.document
               WHERE p.run = ? AND p.depth = 0 AND p.host NOT IN (
                   SELECT DISTINCT host FROM urls
                   WHERE run = ? AND kind = 'page' AND (NOT ({_AT_A_START})))
               ORDER BY p.id"""
        )

    def start_failures(self) -> list[Row]:
        """URL, status, error, reason and detail of where the start URLs ended."""
        return self._all(
            f"""SELECT url, status, error, reason, detail FROM urls
               WHERE run = ? AND {_AT_A_START} AND (target IS NULL OR error IS NOT NULL)
               ORDER BY id LIMIT 3"""
        )

    def sitemaps(self) -> list[SitemapFile]:
        """Where one redirects, it is the URL at the end. That is a guess if the first was."""
        rows = self._all(
            """SELECT url, via, state, status, COALESCE(error, detail, reason), source,
                      target IS NULL OR error IS NOT NULL
               FROM urls WHERE run = ? AND kind = 'sitemap' ORDER BY id"""
        )
        files = {SitemapFile(*row[:-1]): row[-1] for row in rows}
        guessed_from = {file.source for file in files if file.via == Via.GUESS}
        return [
            file._replace(via=Via.GUESS) if file.source in guessed_from else file
            for file, is_an_end in files.items()
            if is_an_end
        ]

    def read_all_sitemaps(self) -> bool:
        """Whether the run looked for sitemaps, and read every one that there is to its end."""
        files = self.sitemaps()
        return bool(files) and all(file.is_absent or file.is_whole for file in files)

    def listed(self) -> int:
        return int(self._all("SELECT COUNT(*) FROM listings WHERE run = ?")[0][0])

    def files(self) -> Row:
        """URLs saved, and distinct files."""
        return self._all("SELECT COUNT(*), COUNT(DISTINCT path) FROM files WHERE run = ?")[0]

    def field_matches(self) -> dict[str, Counter[str]]:
        """For each host with an HTML page, the number of pages on which each field matched."""
        matches: dict[str, Counter[str]] = defaultdict(Counter)
        sql = """SELECT final_url, fields FROM pages p JOIN documents d ON d.id = p.document
                 WHERE run = ?"""
        for url, fields in self._db.stream(sql, self._run):
            matched = (
                name for name, value in json.loads(fields).items() if value not in (None, [])
            )
            matches[host_of(url)].update(matched)
        return dict(matches)

    def hosts_with_unread_links(self) -> set[str]:
        """The hosts with linked pages that a limit or an early end kept from being read."""
        rows = self._all(
            f"""SELECT DISTINCT host FROM urls
                WHERE run = ? AND stage = {Stage.LINKED} AND kind <> 'external'
                  AND (state = 'queued' OR reason IN ('too_deep', 'ceiling')
                       OR (reason = 'trap' AND detail = 'pages_per_host'))"""
        )
        return {host for (host,) in rows}

    def unfinished_hosts(self) -> set[str]:
        """The hosts with pages that are still queued."""
        sql = "SELECT DISTINCT host FROM urls WHERE run = ? AND state = 'queued' AND kind = 'page'"
        return {host for (host,) in self._all(sql)}
