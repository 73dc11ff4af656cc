"""Stores that are damaged or cannot be written, and databases that will not do."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from support.cli import need
from support.stores import SITE, location_of, thaw

from sitemapper.errors import StoreError, UsageError
from sitemapper.store.location import Location
from sitemapper.store.runs import Runs
from sitemapper.store.sites import open_for_crawl, open_for_reading

DAMAGE = {
    "overwritten": lambda old: b"not a database" * 100,
    "cut short": lambda old: old[: len(old) // 2],
    "emptied": lambda old: b"",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_another_site_does_not_pass_for_a_damaged_one(project, damage):
    location = location_of(project)
    for now, name in enumerate(("other", SITE)):
        with closing(open_for_crawl(location, name)) as db:
            Runs(db).create([], {}, now)
        (location.folder(name) / "summary.json").write_text("{}")
    file = location.sqlite_file(SITE)
    file.write_bytes(DAMAGE[damage](file.read_bytes()))

    error = project.run("report", "--fail-on", "broken", code=1).err
    assert f"{SITE}{os.sep}store.sqlite" in error and "damaged" in error
    with pytest.raises(StoreError, match="damaged"):
        open_for_crawl(location, SITE)
    open_for_reading(location, "other")[1].close()


@pytest.mark.parametrize("state", ["of format 1", "closed", "killed"])
def test_a_folder_that_cannot_be_written_is_read(project, state):
    location = location_of(project)
    thaw(project, 1)
    if state != "of format 1":
        with closing(open_for_crawl(location, SITE)):
            # The upgrade is still in the write-ahead log, as after a kill.
            shutil.copytree(location.folder(SITE), project.folder / "killed")
    if state == "killed":
        shutil.rmtree(location.folder(SITE))
        shutil.move(project.folder / "killed", location.folder(SITE))
    for path in (location.folder(SITE), *location.folder(SITE).glob("*")):
        path.chmod(0o555)
    if os.geteuid() == 0:  # Root may write anywhere, unless it gives that up.
        project.program[:0] = [need("setpriv", "util-linux"), "--bounding-set=-dac_override"]
    before = project.everything_written()

    assert project.findings()["broken"]["http://shop.test/dead"]["runs_in_a_row"] == 2
    assert project.diff()["changed"].keys() == {"http://shop.test/tea"}
    assert len(project.run("export", "pages").lines) == 5
    assert project.everything_written() == before


def test_a_sqlite_that_is_too_old_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(StoreError, match=r"needs 3\.35"):
        open_for_crawl(Location(tmp_path), SITE)


def test_a_database_in_latin1_is_refused_before_any_request(project, site, postgres):
    url = postgres.new_database("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0")
    error = project.crawl(site, code=2, SITEMAPPER_STORE=url).err
    assert "LATIN1" in error and "UTF8" in error and not site.log


def test_pgbouncer_in_session_mode_works(project, site, postgres):
    site.tree(20)
    with postgres.pooled(postgres.new_database(), "session") as url:
        project.settings["SITEMAPPER_STORE"] = url
        project.crawl(site)
        assert len(project.run("export", "pages").lines) == 20


def test_pgbouncer_in_transaction_mode_is_refused(tmp_path, postgres):
    with (
        postgres.pooled(postgres.new_database(), "transaction") as url,
        pytest.raises(UsageError, match="use session mode"),
    ):
        open_for_crawl(Location(tmp_path, url), SITE)
