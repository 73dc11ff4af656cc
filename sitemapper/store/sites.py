"""Opening a site's store."""

from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sitemapper.errors import SitemapperError, StoreError, UsageError, suggestion
from sitemapper.store import migrations
from sitemapper.store.bounces import Bounces
from sitemapper.store.contents import Contents
from sitemapper.store.database import Database
from sitemapper.store.delivery import CallbackItems
from sitemapper.store.diffs import Diffs
from sitemapper.store.documents import Documents
from sitemapper.store.evidence import Evidence
from sitemapper.store.figures import Figures
from sitemapper.store.files import Files
from sitemapper.store.hosts import Hosts
from sitemapper.store.links import RunLinks
from sitemapper.store.location import Location, folder_name
from sitemapper.store.pages import Pages
from sitemapper.store.redirects import Redirects
from sitemapper.store.runs import Runs
from sitemapper.store.sqlite import Sqlite
from sitemapper.store.urls import Urls

if TYPE_CHECKING:
    from sitemapper.store.postgres import Postgres


@dataclass
class RunStore:
    """The tables, as one run sees them."""

    db: Database
    run: int

    def __post_init__(self) -> None:
        self.runs = Runs(self.db)
        self.urls = Urls(self.db, self.run)
        self.redirects = Redirects(self.db, self.run)
        self.hosts = Hosts(self.db, self.run)
        self.pages = Pages(self.db, self.run)
        self.documents = Documents(self.db)
        self.links = RunLinks(self.db, self.run)
        self.files = Files(self.db, self.run)
        self.contents = Contents(self.db)
        self.diffs = Diffs(self.db, self.run)
        self.figures = Figures(self.db, self.run)
        self.evidence = Evidence(self.db, self.run)
        self.callback_items = CallbackItems(self.db, self.run)
        self.bounces = Bounces(self.db)


def open_for_crawl(location: Location, site: str) -> Database:
    db = connect(location, site, write=True)
    migrations.create_tables(db, site)
    migrations.upgrade(db)
    return db


def open_for_reading(location: Location, site: str | None) -> tuple[str, Database]:
    """With no name, it opens the site that was crawled last."""
    sites = _sites(location)
    if site is not None:
        if site not in sites:
            site = folder_name(site.rpartition("://")[2])
        if site not in sites:
            raise UsageError(f"No site {site!r} is stored. {suggestion(site, sites)}")
    elif len(sites) == 1:
        site = sites[0]
    else:
        site = max(sites, key=lambda name: _last_active(location, name), default=None)
    if site is not None:
        db = connect(location, site, write=False)
        if db.has_tables():
            db = _up_to_date(db)
            if Runs(db).all():
                return site, db
    where = "the PostgreSQL store" if location.database else location.directory
    raise SitemapperError(f"No run is stored in {where}. Make one with `crawl site -a start=URL`.")


def _up_to_date(db: Database) -> Database:
    """A file that cannot be written, or that an earlier version is writing, is read in a copy."""
    if isinstance(db, Sqlite) and migrations.is_outdated(db) and (db.is_read_only or db.in_use()):
        db.continue_in_a_copy()
    migrations.upgrade(db)
    return db


def connect(location: Location, site: str, *, write: bool) -> Database:
    """Opens the store as it is, which may be empty or of another format."""
    if location.database:
        return _postgres(location, site, write=write)
    return Sqlite(location.sqlite_file(site), write=write)


def _postgres(location: Location, site: str, *, write: bool) -> "Postgres":
    try:
        from sitemapper.store.postgres import Postgres
    except ImportError:
        raise UsageError(
            "SITEMAPPER_STORE needs psycopg. Install it: pip install 'psycopg[binary]'"
        ) from None
    return Postgres(location.database, site, write=write)


def _sites(location: Location) -> list[str]:
    if location.database:
        with closing(_postgres(location, "", write=False)) as db:
            return db.sites()
    return sorted(path.parent.name for path in location.directory.glob("*/store.sqlite"))


def _last_active(location: Location, site: str) -> float:
    """A store that cannot be read may be the last one, and another must not pass for it."""
    try:
        with closing(connect(location, site, write=False)) as db:
            if not db.has_tables():
                return 0
            return float(db.value("SELECT MAX(active_at) FROM runs") or 0)
    except StoreError as error:
        raise StoreError(f"{error} To read another site, name it with --site.") from None
