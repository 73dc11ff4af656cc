"""Every released store format still opens, on SQLite and PostgreSQL.

tests/stores/N is a site's folder in format N, from two runs of `shop`. expected.json there has what
the commands gave for it, and schema.sql is that release's. killed.sqlite is the store of a
crawl that was killed while it waited for /old, with no archive and with SITEMAPPER_CHECK_ASSETS.
"""

import json
import signal
import subprocess
import sys
from contextlib import closing

import pytest
from support.cli import stable
from support.server import Reply, redirect
from support.stores import FROZEN, SITE, location_of, thaw

from sitemapper.errors import StoreError
from sitemapper.store import migrations
from sitemapper.store.links import Links
from sitemapper.store.sites import connect, open_for_crawl, open_for_reading

FORMATS = sorted(int(path.name) for path in FROZEN.iterdir())
KILLED = sorted(int(path.parent.name) for path in FROZEN.glob("*/killed.sqlite"))
START = "http://shop.test/"
SETTINGS = {
    "SITEMAPPER_ARCHIVE": True,
    "SITEMAPPER_SITEMAPS": True,
    "SITEMAPPER_FIELDS": {"price": "b::text"},
}


def shop(proxy, price):
    proxy.etags = True
    proxy.page(START, "/tea#none", "/old", "/dead", "http://other.test/", body='<img src="/i.png">')
    proxy.page(f"{START}tea", title="Grüner Tee", body=f"<b>{price}</b>")
    proxy.page(f"{START}orphan")
    proxy[f"{START}old"] = redirect("/tea")
    proxy[f"{START}sitemap.xml"] = Reply(f"{START}\n{START}orphan", type="text/plain")


def holds(actual, expected):
    """Later versions may add keys."""
    if isinstance(expected, dict):
        return all(key in actual and holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == expected


@pytest.mark.parametrize("number", FORMATS)
def test_the_commands_give_what_they_gave(on_both, number):
    thaw(on_both, number)
    expected = json.loads((FROZEN / str(number) / "expected.json").read_text("utf-8"))
    for command, output in expected.items():
        actual = on_both.run(*command.split(), "--format", "json").json
        if "not_checked" in output:  # Later versions have more kinds that need an audit.
            assert set(output.pop("not_checked")) <= set(actual["not_checked"]), command
        assert holds(actual, output), command


@pytest.mark.parametrize("number", FORMATS)
def test_the_next_run_shows_only_the_true_change_and_keeps_ages(on_both, site, number):
    thaw(on_both, number)
    shop(site, price=7)
    on_both.crawl(START, site=SITE, SITEMAPPER_PROXY=site.url, **SETTINGS)
    assert on_both.summary["run"] == 3
    assert [record["url"] for record in on_both.records if record["changed"]] == [f"{START}tea"]
    diff = on_both.diff()
    assert diff.keys() == {"changed"} and diff["changed"].keys() == {f"{START}tea"}
    findings = [each for of_kind in on_both.findings().values() for each in of_kind.values()]
    ages = {each["kind"]: (each["first_seen_run"], each["runs_in_a_row"]) for each in findings}
    kinds = ("broken", "broken_fragment", "not_in_sitemap", "orphan", "redirect")
    assert ages == dict.fromkeys(kinds, (1, 3))


@pytest.mark.parametrize("number", KILLED)
def test_a_run_that_was_killed_under_an_earlier_release_resumes(on_both, new_project, site, number):
    shop(site, price=5)
    settings = SETTINGS | {"SITEMAPPER_ARCHIVE": False, "SITEMAPPER_CHECK_ASSETS": True}
    settings |= {"site": SITE, "SITEMAPPER_PROXY": site.url}
    whole = new_project("whole")
    whole.crawl(START, **settings)
    site.log.clear()

    thaw(on_both, number, "killed.sqlite")
    # A long time to resume in, and not resume=yes, which would also pass over other settings.
    assert "Resuming run 1" in on_both.crawl(START, SITEMAPPER_RESUME_HOURS=1e6, **settings).err
    assert site.paths == [START + path for path in ("old", "dead", "orphan", "i.png")]
    assert stable(on_both.records) == stable(whole.records)


def layout(db):
    """The columns of each table and view, and the indexes."""
    if db.shared:
        columns = """SELECT table_name, column_name, data_type, is_nullable, column_default
                     FROM information_schema.columns WHERE table_schema = current_schema()"""
        indexes = """SELECT REPLACE(indexdef, schemaname, '') FROM pg_indexes
                     WHERE schemaname = current_schema()"""
    else:
        columns = """SELECT t.name, c.name, c.type, c."notnull", c.dflt_value
                     FROM sqlite_master t, pragma_table_info(t.name) c"""
        indexes = "SELECT name, sql FROM sqlite_master WHERE type = 'index'"
    return {*db.all(columns), *db.all(indexes)}


@pytest.mark.parametrize("number", FORMATS)
def test_an_upgraded_store_is_laid_out_as_a_new_one(on_both, number):
    thaw(on_both, number)
    location = location_of(on_both)
    with closing(open_for_crawl(location, SITE)) as old:
        upgraded = layout(old)
    with closing(open_for_crawl(location, "new")) as new:
        assert upgraded == layout(new)


def test_the_upgrade_keeps_each_documents_links_and_stores_a_repeat_once(on_both):
    thaw(on_both, 1, "killed.sqlite")
    columns = "target, url, fragment, text, element, nofollow, request, rule"
    with closing(connect(location_of(on_both), SITE, write=True)) as db:
        db.execute(
            f"""INSERT INTO links SELECT 2, 4 - position, is_first, {columns}
                FROM links WHERE document = 1"""
        )
        every = f"SELECT document, position, {columns} FROM links ORDER BY 1, 2"
        before = db.all(every)
        migrations.upgrade(db)
        assert db.all(every) == before and len(before) == 10
        assert Links(db).ids(2) == Links(db).ids(1)[::-1]


KILLED_BEFORE_THE_COMMIT = """
import os, signal, sys
from pathlib import Path
from sitemapper.store import migrations, sites
from sitemapper.store.location import Location

db = sites.connect(Location(Path("crawls"), sys.argv[1]), "shop", write=True)
if not db.shared:
    db.execute("PRAGMA cache_size = 1")  # So that the changes reach the disk.
transaction = db.transaction
db.transaction = lambda work: transaction(lambda: (work(), os.kill(os.getpid(), signal.SIGKILL)))
migrations.upgrade(db)
"""


def test_a_kill_during_the_upgrade_leaves_the_store_as_it_was(on_both):
    thaw(on_both, 1)
    location = location_of(on_both)

    def contents():
        with closing(connect(location, SITE, write=False)) as db:
            tables = ("meta", "urls", "pages", "links")
            return layout(db), [set(db.all(f"SELECT * FROM {table}")) for table in tables]

    before = contents()
    command = [sys.executable, "-c", KILLED_BEFORE_THE_COMMIT, location.database]
    assert subprocess.call(command, cwd=on_both.folder, env=on_both.env) == -signal.SIGKILL
    assert contents() == before
    with closing(open_for_crawl(location, SITE)) as db:
        assert not migrations.is_outdated(db)


def test_a_newer_format_is_refused(on_both):
    location = location_of(on_both)
    with closing(open_for_crawl(location, SITE)) as db:
        db.execute("UPDATE meta SET format = format + 1")
    newer = f"format {migrations.FORMAT + 1}.*Upgrade sitemapper"
    with pytest.raises(StoreError, match=newer):
        open_for_reading(location, SITE)
    with pytest.raises(StoreError, match=newer):
        open_for_crawl(location, SITE)


def test_a_store_that_the_first_release_is_writing_is_not_upgraded(on_both):
    thaw(on_both, 1)
    location = location_of(on_both)
    with closing(connect(location, SITE, write=True)) as crawl:
        if crawl.shared:
            crawl.execute("INSERT INTO workers VALUES ('old', '', ?)", crawl.now() + 600)
            with pytest.raises(StoreError, match="Workers of an earlier version"):
                open_for_reading(location, SITE)
        else:
            with closing(open_for_reading(location, SITE)[1]) as copy:
                assert not migrations.is_outdated(copy)
        assert migrations.is_outdated(crawl)
