"""A row of the table `pages`."""

from dataclasses import dataclass

from sitemapper.store.rows import Columns


@dataclass(slots=True)
class PageRow:
    """One record of a run, less what was read from its HTML. schema.sql has the columns."""

    run: int
    key: int
    final_key: int
    host: str
    url: str
    final_url: str
    depth: int | None
    status: int | None
    state: str
    error: str | None
    source: str | None
    redirects: str
    content_type: str | None = None
    bytes: int = 0
    elapsed_ms: int = 0
    fetched_at: float = 0
    not_modified: int = 0
    changed: int = 1
    noindex: int = 0
    document: int | None = None
    headers: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    shape: str | None = None
    revisit_after: float = 0
    archive: str | None = None
    file: str | None = None
    writer: str = ""
    canonical: str | None = None
    length: int | None = None
    digest: str | None = None


PAGE = Columns(PageRow)
