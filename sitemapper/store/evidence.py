"""The queries behind findings and exports. Use them inside a snapshot."""

import json
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sitemapper.heuristics.views import LIMIT_NAME as VIEWS
from sitemapper.store.database import Row, RunTables
from sitemapper.store.redirects import Redirect
from sitemapper.store.rows import URL, Stage, UrlRow
from sitemapper.web.headers import HTML_TYPES

_FAULTY = """kind <> 'recheck' AND (status >= 300 OR error IS NOT NULL
             OR reason = 'robots_disallowed' OR (kind = 'external' AND state = 'queued'))"""
_DOCUMENT = """d.id, d.title, d.description, d.h1, d.content_hash, d.canonical, d.canonical_key,
               d.needs_rendering, d.fields, d.facts"""
_PAGE = f"""p.final_key, p.final_url, p.status, p.noindex, p.source, p.depth, p.bytes, p.elapsed_ms,
            1, s.url, s.sitemap, s.alternates, {_DOCUMENT}"""
_OF_PAGES = """FROM pages p JOIN documents d ON d.id = p.document
               LEFT JOIN listings s ON s.run = p.run AND s.key = p.final_key"""
_IS_PROBE = f"u.kind <> 'page' AND u.document IS NOT NULL AND u.content_type IN {HTML_TYPES}"


class PageData(NamedTuple):
    """What is stored of an HTML page. schema.sql explains the columns."""

    key: int
    url: str
    status: int | None
    noindex: int
    source: str | None
    depth: int | None
    bytes: int
    elapsed_ms: int
    is_record: int
    """If not, only the audit read it, as the target of a canonical or for a made-up URL."""
    listed_as: str | None
    sitemap: str | None
    alternates: str
    document: int
    title: str
    description: str
    h1: str
    content_hash: str | None
    canonical: str | None
    canonical_key: int | None
    is_shell: int
    fields: str
    facts: str


class Listing(NamedTuple):
    """One entry of a sitemap."""

    key: int
    url: str
    sitemap: str


class Evidence(RunTables):
    """Reads a whole run."""

    def _urls(self, condition: str) -> Iterator[UrlRow]:
        rows = self._rows(
            f"SELECT {URL.listed} FROM urls WHERE run = ? AND ({condition}) ORDER BY id"
        )
        return (UrlRow(*row) for row in rows)

    def faulty_urls(self) -> Iterator[UrlRow]:
        """With the rows that redirects lead to."""
        return self._urls(f"{_FAULTY} OR key IN (SELECT target FROM redirects WHERE run = ?)")

    def embedded_pages(self) -> Iterator[UrlRow]:
        """The site's embedded files that redirect, or that were answered with HTML."""
        answer = f"target IS NOT NULL OR content_type IN {HTML_TYPES}"
        return self._urls(f"embedded = 1 AND kind <> 'external' AND ({answer})")

    def made_up_urls(self) -> Iterator[UrlRow]:
        return self._urls("via = 'made_up' AND state = 'done'")

    def start_urls(self) -> Iterator[UrlRow]:
        return self._urls("via = 'start'")

    def cut_as_traps(self) -> Iterator[UrlRow]:
        return self._urls("kind = 'page' AND reason = 'trap' AND detail <> 'pages_per_host'")

    def redirects(self) -> Iterator[Redirect]:
        columns = ", ".join(Redirect._fields)
        rows = self._rows(f"SELECT {columns} FROM redirects WHERE run = ?")
        return (Redirect(*row) for row in rows)

    def rows_at(self, url: str) -> list[UrlRow]:
        sql = f"SELECT {URL.listed} FROM urls WHERE run = ? AND url IN (?, ?)"
        return [UrlRow(*row) for row in self._db.all(sql, self._run, *_both_schemes(url))]

    def escaped_addresses(self) -> Iterator[Row]:
        """Key and URL of those that have a per cent sign."""
        sql = "SELECT key, url FROM urls WHERE run = ? AND url LIKE ? ESCAPE '!'"
        return self._db.stream(sql, self._run, "%!%%")

    def urls_around(self, url: str, most: int) -> list[str]:
        """The first URLs found, and a few that come next to this one in the alphabet."""
        sql = "SELECT url FROM urls WHERE run = ?"
        urls = self._db.column(f"{sql} ORDER BY id LIMIT ?", self._run, most)
        for side in ("< ? ORDER BY url DESC", "> ? ORDER BY url") if len(urls) == most else ():
            urls += self._db.column(f"{sql} AND url {side} LIMIT 10", self._run, url)
        return urls

    def row_before(self, key: int, url: str) -> UrlRow | None:
        """The page at `url`, sought backwards from the row `key`, which it is likely to precede."""
        sql = f"""SELECT {URL.listed} FROM urls
                  WHERE run = ? AND url IN (?, ?) AND via <> 'plain_http'
                    AND id {{}} (SELECT id FROM urls WHERE run = ? AND key = ?)
                  ORDER BY id DESC LIMIT 1"""
        values = (self._run, *_both_schemes(url), self._run, key)
        row = self._db.one(sql.format("<"), *values) or self._db.one(sql.format(">"), *values)
        return UrlRow(*row) if row else None

    def redirecting_to(self, key: int) -> list[str]:
        sql = "SELECT url FROM redirects WHERE run = ? AND target = ? AND key <> target"
        return self._db.column(sql, self._run, key)

    def html_pages(self) -> Iterator[PageData]:
        """Those that have a record, in the order crawled."""
        rows = self._rows(f"SELECT {_PAGE} {_OF_PAGES} WHERE p.run = ? ORDER BY p.id")
        return map(PageData._make, rows)

    def html_pages_with_links(self) -> Iterator[tuple[PageData, list[int]]]:
        sql = f"""SELECT {_PAGE}, list.links {_OF_PAGES}
                  LEFT JOIN link_lists list ON list.document = d.id WHERE p.run = ? ORDER BY p.id"""
        return ((PageData._make(row[:-1]), json.loads(row[-1] or "[]")) for row in self._rows(sql))

    def html_addresses(self) -> Iterator[Row]:
        sql = "SELECT final_key, final_url FROM pages WHERE run = ? AND document IS NOT NULL"
        return self._rows(f"{sql} ORDER BY id")

    def html_page(self, key: int) -> PageData | None:
        record = f"SELECT {_PAGE} {_OF_PAGES} WHERE p.final_key = ? AND p.run = ?"
        probe = f"""SELECT u.key, u.url, u.status, 0, u.source, NULL, 0, 0, 0, NULL, NULL, NULL,
                           {_DOCUMENT}
                    FROM urls u JOIN documents d ON d.id = u.document
                    WHERE u.key = ? AND u.run = ? AND {_IS_PROBE}"""
        row = self._db.one(record, key, self._run) or self._db.one(probe, key, self._run)
        return PageData._make(row) if row else None

    def has_more_pages_than(self, number: int) -> bool:
        sql = "SELECT 1 FROM pages WHERE run = ? LIMIT 1 OFFSET ?"
        return bool(self._db.one(sql, self._run, number))

    def pages_like(self, page: PageData, main_hashes: Collection[str], most: int) -> list[int]:
        """The keys of other pages with this one's title or text, or with such a main content."""
        tests = ["title = ?", "content_hash = ?", *["facts LIKE ?"] * len(main_hashes)]
        values = [page.title or None, page.content_hash]
        values += [f'%"main_hash":"{each}"%' for each in main_hashes]
        sql = f"SELECT id FROM documents WHERE id <> ? AND ({' OR '.join(tests)})"
        if not self._db.one(f"{sql} LIMIT 1", page.document, *values):
            return []
        of_pages = f"SELECT final_key FROM pages WHERE run = ? AND document IN ({sql}) LIMIT ?"
        return self._db.column(of_pages, self._run, page.document, *values, most)

    def pages_with_fact(self, name: str) -> list[Row]:
        """URL and facts of the pages that may have this fact, which few have."""
        sql = """SELECT p.final_url, d.facts FROM pages p JOIN documents d ON d.id = p.document
                 WHERE p.run = ? AND d.facts LIKE ? ORDER BY p.id"""
        return self._db.all(sql, self._run, f'%"{name}":%')

    def files_over(self, size: float) -> list[Row]:
        """Key, type and bytes."""
        sql = (
            "SELECT key, content_type, bytes FROM urls WHERE run = ? AND status = 200 AND bytes > ?"
        )
        return self._db.all(sql, self._run, size)

    def requests_slower_than(self, milliseconds: float) -> Iterator[Row]:
        """Host, URL, and the times at which each began and ended, in the order that they began."""
        sql = """SELECT host, url, at - elapsed_ms / 1000.0 AS began, at FROM attempts
                 WHERE run = ? AND elapsed_ms > ? ORDER BY host, began"""
        return self._db.stream(sql, self._run, round(milliseconds))

    def probed_keys(self) -> list[int]:
        return self._db.column(f"SELECT key FROM urls u WHERE run = ? AND {_IS_PROBE}", self._run)

    def noindex_files(self) -> set[int]:
        sql = "SELECT final_key FROM pages WHERE run = ? AND noindex = 1 AND document IS NULL"
        return {key for (key,) in self._rows(sql)}

    def listings(self) -> Iterator[Listing]:
        rows = self._rows("SELECT key, url, sitemap FROM listings WHERE run = ?")
        return (Listing(*row) for row in rows)

    def sitemap_of(self, key: int) -> str | None:
        row = self._db.one("SELECT sitemap FROM listings WHERE run = ? AND key = ?", self._run, key)
        return row[0] if row else None

    def outside_anchors(self) -> Row:
        """The number of outside addresses with a fragment whose page answered, and an example."""
        sql = """SELECT COUNT(DISTINCT s.url || '#' || s.fragment), MIN(s.url || '#' || s.fragment)
                 FROM shared_links s JOIN urls u ON u.run = ? AND u.key = s.target
                 WHERE s.fragment <> '' AND u.kind = 'external' AND u.status < 400"""
        return self._db.all(sql, self._run)[0]

    def listed_and_unlinked(self) -> Iterator[Listing]:
        """The entries that answer, and that no followed link leads to."""
        rows = self._rows(
            f"""SELECT s.key, s.url, s.sitemap
                FROM listings s JOIN urls u ON u.run = s.run AND u.key = s.key
                WHERE s.run = ? AND u.stage >= {Stage.UNLINKED} AND u.status BETWEEN 200 AND 299"""
        )
        return (Listing(*row) for row in rows)

    def unlinked_pages(self) -> set[int]:
        sql = "SELECT final_key FROM pages WHERE run = ? AND depth IS NULL"
        return {key for (key,) in self._rows(sql)}

    def read_a_linked_page(self) -> bool:
        sql = "SELECT 1 FROM pages WHERE run = ? AND depth IS NOT NULL AND document IS NOT NULL"
        return bool(self._db.one(f"{sql} LIMIT 1", self._run))

    def unreadable_pages(self) -> list[str]:
        """Linked pages whose links are unknown, since they failed or were ruled out."""
        return self._db.column(
            f"""SELECT url FROM urls
                WHERE run = ? AND kind = 'page' AND stage < {Stage.UNLINKED}
                  AND (error IS NOT NULL OR status IN (401, 403)
                       OR reason IN ('robots_disallowed', 'denied')
                       OR (reason = 'trap' AND detail <> '{VIEWS}'))""",
            self._run,
        )

    def addresses(self) -> Iterator[Row]:
        """Key and URL of every URL found."""
        return self._rows("SELECT key, url FROM urls WHERE run = ? ORDER BY id")

    def skipped(self) -> Iterator[Row]:
        """URL, reason, source and detail."""
        return self._rows(
            """SELECT url, reason, source, detail FROM urls
               WHERE run = ? AND state <> 'done' AND reason IS NOT NULL
                 AND via NOT IN ('guess', 'made_up')
               ORDER BY id"""
        )

    def working_urls(self) -> Iterator[str]:
        rows = self._rows(
            """SELECT final_url FROM pages
               WHERE run = ? AND state = 'fetched' AND status BETWEEN 200 AND 299 ORDER BY id"""
        )
        return (url for (url,) in rows)

    def sitemap_details(self) -> Iterator[Row]:
        """Key, Last-Modified and the spelling that was requested, of each HTML page."""
        return self._rows(
            """SELECT p.final_key, p.last_modified, u.request
               FROM pages p LEFT JOIN urls u ON u.run = p.run AND u.key = p.final_key
               WHERE p.run = ? AND p.document IS NOT NULL ORDER BY p.id"""
        )

    def all_urls(self) -> Iterator[UrlRow]:
        return self._urls("via NOT IN ('guess', 'made_up')")


def _both_schemes(url: str) -> tuple[str, str]:
    rest = url.partition(":")[2]
    return f"http:{rest}", f"https:{rest}"
