"""The queries behind findings, diffs and exports. Use them inside a snapshot."""

from collections.abc import Iterator
from typing import NamedTuple

from sitemapper.store.database import Database, Row
from sitemapper.store.rows import URL, Stage, UrlRow
from sitemapper.web.links import IMAGE_ELEMENTS, PAGE_ELEMENTS

_FAULTY = """kind <> 'recheck' AND (status >= 300 OR error IS NOT NULL
             OR reason = 'robots_disallowed' OR (kind = 'external' AND state = 'queued'))"""
_LINKS = "pages p JOIN links l ON l.document = p.document"
_PAGE_LINK = f"l.element IN {PAGE_ELEMENTS}"
_HTML_PAGES = "pages p JOIN documents d ON d.id = p.document"
_INDEXABLE = (
    "p.status = 200 AND p.noindex = 0 AND COALESCE(d.canonical_key, p.final_key) = p.final_key"
)


class Redirect(NamedTuple):
    key: int
    url: str
    status: int
    target: int
    location: str


class Unseen(NamedTuple):
    """A page of one run that another did not read as a linked page."""

    key: int
    url: str
    request: str | None
    via: str
    status: int | None
    document: int | None
    target: int | None
    has_row: bool
    is_blind: bool
    """The other run found it, and could not read it."""
    redirects: bool
    """In the other run."""


class Seen(NamedTuple):
    key: int
    url: str
    kind: str
    state: str
    reason: str | None
    stage: int
    status: int | None
    error: str | None
    target: int | None
    noindex: int | None
    file: str | None
    title: str | None
    canonical: str | None
    content_hash: str | None
    fields: str | None


class Evidence:
    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def _rows(self, sql: str) -> Iterator[Row]:
        """Every `?` is the run."""
        return self._db.stream(sql, *[self._run] * sql.count("?"))

    def faulty_urls(self) -> dict[int, UrlRow]:
        """With the rows that redirects lead to."""
        rows = self._rows(
            f"""SELECT {URL.listed} FROM urls
                WHERE run = ?
                  AND ({_FAULTY} OR key IN (SELECT target FROM redirects WHERE run = ?))"""
        )
        return {row[0]: UrlRow(*row) for row in rows}

    def redirects(self) -> Iterator[Redirect]:
        rows = self._rows("SELECT key, url, status, target, location FROM redirects WHERE run = ?")
        return (Redirect(*row) for row in rows)

    def links_to_faults(self) -> Iterator[Row]:
        """Target, URL, source page, text and element."""
        return self._rows(
            f"""SELECT l.target, l.url, p.final_url, l.text, l.element FROM {_LINKS}
                WHERE p.run = ? AND l.target IN (
                    SELECT key FROM urls WHERE run = ? AND {_FAULTY}
                    UNION SELECT key FROM redirects WHERE run = ?)
                ORDER BY p.id, l.position"""
        )

    def links_to_fragments(self) -> Iterator[Row]:
        """By target: its key and document, URL, fragment, source page, text and element."""
        return self._rows(
            f"""SELECT l.target, u.document, l.url, l.fragment, p.final_url, l.text, l.element
                FROM {_LINKS} JOIN urls u ON u.run = p.run AND u.key = l.target
                WHERE p.run = ? AND l.fragment <> '' AND l.element <> 'meta'
                  AND (u.document IS NOT NULL OR u.target IS NOT NULL)
                ORDER BY l.target, p.id, l.position"""
        )

    def anchors(self, document: int) -> str | None:
        """None for a script shell, whose anchors we cannot know."""
        sql = "SELECT anchors FROM documents WHERE id = ? AND needs_rendering = 0"
        anchors: str | None = self._db.value(sql, document)
        return anchors

    def listings(self) -> Iterator[Row]:
        """Key, URL, sitemap, and whether the page is noindex."""
        return self._rows(
            """SELECT s.key, s.url, s.sitemap,
                      EXISTS (SELECT 1 FROM pages p
                              WHERE p.final_key = s.key AND p.run = s.run AND p.noindex = 1)
               FROM listings s WHERE s.run = ?"""
        )

    def unlisted(self) -> Iterator[Row]:
        """Key, URL and source of the indexable pages that no sitemap names."""
        return self._rows(
            f"""SELECT p.final_key, p.final_url, p.source FROM {_HTML_PAGES}
                WHERE p.run = ? AND {_INDEXABLE} AND NOT EXISTS (
                    SELECT 1 FROM listings s WHERE s.run = p.run AND s.key = p.final_key)"""
        )

    def listed_and_unlinked(self) -> list[Row]:
        """Key, URL and sitemap of the pages that answer, and that no click leads to."""
        unlinked = f"""FROM listings s JOIN urls u ON u.run = s.run AND u.key = s.key
                       WHERE s.run = ? AND u.stage >= {Stage.UNLINKED}
                         AND u.status BETWEEN 200 AND 299"""
        rows = list(self._rows(f"SELECT s.key, s.url, s.sitemap {unlinked}"))
        not_followed = f"""SELECT DISTINCT l.target FROM {_LINKS}
                           WHERE p.run = ? AND p.depth IS NOT NULL AND {_PAGE_LINK}
                             AND l.target IN (SELECT s.key {unlinked})"""
        linked = {key for (key,) in self._rows(not_followed)} if rows else set()
        return [row for row in rows if row[0] not in linked]

    def read_a_linked_page(self) -> bool:
        sql = "SELECT 1 FROM pages WHERE run = ? AND depth IS NOT NULL AND document IS NOT NULL"
        return bool(self._db.one(f"{sql} LIMIT 1", self._run))

    def unreadable_pages(self) -> list[str]:
        """Linked pages whose links are unknown, since they failed or were ruled out."""
        return self._db.column(
            f"""SELECT url FROM urls
                WHERE run = ? AND kind = 'page' AND stage < {Stage.UNLINKED}
                  AND (error IS NOT NULL OR status IN (401, 403)
                       OR reason IN ('robots_disallowed', 'denied', 'trap'))""",
            self._run,
        )

    def html_pages(self) -> Iterator[Row]:
        """Key, URL, status, has a title, hash, is its own canonical, is a script shell."""
        return self._rows(
            f"""SELECT p.final_key, p.final_url, p.status, d.title <> '', d.content_hash,
                       COALESCE(d.canonical_key, p.final_key) = p.final_key, d.needs_rendering
                FROM {_HTML_PAGES} WHERE p.run = ? ORDER BY p.id"""
        )

    def healthy_urls(self) -> Iterator[str]:
        rows = self._rows(
            """SELECT url FROM urls WHERE run = ? AND status < 400 AND error IS NULL
               UNION ALL SELECT final_url FROM pages
                         WHERE run = ? AND state = 'fetched' AND status < 400"""
        )
        return (url for (url,) in rows)

    def found_urls(self) -> Iterator[str]:
        """With repeats, and with the embedded files that no setting asked to check."""
        rows = self._rows(
            f"""SELECT url FROM urls WHERE run = ? AND kind <> 'recheck'
                UNION ALL SELECT l.url FROM {_LINKS} WHERE p.run = ? AND NOT {_PAGE_LINK}"""
        )
        return (url for (url,) in rows)

    def has_new_failures(self, before: int) -> bool:
        """Whether a linked page failed that the run `before` did not know."""
        return bool(
            self._db.one(
                """SELECT 1 FROM pages p
                   WHERE run = ? AND state = 'failed' AND depth IS NOT NULL AND NOT EXISTS (
                       SELECT 1 FROM urls u WHERE u.run = ? AND u.key = p.key)
                   LIMIT 1""",
                *(self._run, before),
            )
        )

    def unseen_by(self, other: int) -> list[Unseen]:
        rows = self._db.all(
            f"""SELECT u.key, u.url, u.request, u.via, u.status, u.document, u.target,
                       o.key IS NOT NULL,
                       o.kind <> 'recheck' AND (o.reason IS NOT NULL OR (o.kind = 'page' AND (
                           o.status IS NULL OR o.error IS NOT NULL
                           OR o.status IN (401, 403, 429)))),
                       o.target IS NOT NULL
                FROM urls u LEFT JOIN urls o ON o.run = ? AND o.key = u.key
                WHERE u.run = ? AND u.kind = 'page' AND u.state = 'done'
                  AND (o.status IS NULL OR o.kind <> 'page' OR o.error IS NOT NULL
                       OR o.status IN (401, 403, 429) OR o.target IS NOT NULL
                       OR (o.stage >= {Stage.UNLINKED} AND u.stage < {Stage.UNLINKED}))""",
            *(other, self._run),
        )
        return [Unseen(*row) for row in rows]

    def link_targets(self, document: int) -> list[int]:
        sql = f"SELECT target FROM links l WHERE document = ? AND {_PAGE_LINK}"
        return self._db.column(sql, document)

    def seen(self, other: int) -> dict[int, Seen]:
        """The URLs that this run or the other requested, and where their redirects lead."""
        rows = self._db.stream(
            """SELECT u.key, u.url, u.kind, u.state, u.reason, u.stage, u.status, u.error, u.target,
                      p.noindex, p.file, d.title, d.canonical, d.content_hash, d.fields
               FROM urls u
               LEFT JOIN pages p ON p.final_key = u.key AND p.run = u.run AND p.state = 'fetched'
               LEFT JOIN documents d ON d.id = u.document
               WHERE u.run = ? AND u.kind <> 'sitemap' AND (u.state = 'done' OR u.key IN (
                   SELECT key FROM pages WHERE run = ?
                   UNION SELECT target FROM redirects WHERE run IN (?, ?)))""",
            *(self._run, other, self._run, other),
        )
        return {row[0]: Seen(*row) for row in rows}

    def links(self) -> Iterator[Row]:
        """By page: source, URL, text, element and nofollow."""
        return self._rows(
            f"""SELECT p.final_url, l.url, l.text, l.element, l.nofollow FROM {_LINKS}
                WHERE p.run = ? AND {_PAGE_LINK} ORDER BY p.id, l.position"""
        )

    def images(self) -> Iterator[Row]:
        """By page: source, URL and alt text."""
        return self._rows(
            f"""SELECT p.final_url, l.url, l.text FROM {_LINKS}
                WHERE p.run = ? AND l.element IN {IMAGE_ELEMENTS} ORDER BY p.id, l.position"""
        )

    def skipped(self) -> Iterator[Row]:
        """URL, reason, source and detail."""
        return self._rows(
            """SELECT url, reason, source, detail FROM urls
               WHERE run = ? AND state <> 'done' AND reason IS NOT NULL AND via <> 'guess'
               ORDER BY id"""
        )

    def working_urls(self) -> Iterator[Row]:
        return self._rows(
            """SELECT final_url FROM pages
               WHERE run = ? AND state = 'fetched' AND status BETWEEN 200 AND 299 ORDER BY id"""
        )

    def indexable(self) -> Iterator[Row]:
        """URL and Last-Modified."""
        return self._rows(
            f"""SELECT p.final_url, p.last_modified FROM {_HTML_PAGES}
                WHERE p.run = ? AND {_INDEXABLE} ORDER BY p.id"""
        )

    def page_table(self) -> Iterator[Row]:
        """URL, final URL, status, depth, time, bytes, title and error."""
        return self._rows(
            """SELECT p.url, p.final_url, p.status, p.depth, p.elapsed_ms, p.bytes,
                      COALESCE(d.title, ''), p.error
               FROM pages p LEFT JOIN documents d ON d.id = p.document
               WHERE p.run = ? ORDER BY p.id"""
        )
