"""A bad day empties nothing that a nightly job feeds, and hides no news of the days after."""

import gzip

import pytest
from support.cli import short
from support.server import Reply, html, redirect

from sitemapper.heuristics.soft404 import says_closed

PATHS = [f"/p{n}" for n in range(8)]
SHOP = {"/": html(*PATHS, title="Shop")} | {
    path: html("/", title=path, body=path) for path in PATHS
}
BUSY = html(title="Shop", body="Vi är strax tillbaka")

BAD_DAYS = {
    "its words": {"/": html(title="Maintenance", body="Down for maintenance")},
    "a dead end": dict.fromkeys(SHOP, BUSY),
    "one text with the menu": dict.fromkeys(
        SHOP, html(*PATHS, title="Shop", body="Strax tillbaka")
    ),
    "a diversion": dict.fromkeys(SHOP, redirect("/wait", 302)) | {"/wait": BUSY},
}


def operations(project):
    return {short(line["url"]): line["op"] for line in project.ask("export", "changes").lines}


@pytest.mark.parametrize("bad_day", BAD_DAYS)
def test_a_maintenance_page_is_not_exported_and_prunes_nothing(project, site, bad_day):
    project.settings["SITEMAPPER_KEEP_RUNS"] = 1
    site.routes = SHOP
    project.crawl(site)
    site.routes = BAD_DAYS[bad_day]
    project.crawl(site)
    project.write("kept", "yesterday's")
    for what in ("changes", "sitemap"):
        assert "maintenance page" in project.run("export", what, "-o", "kept", code=3).err
    assert (project.folder / "kept").read_text() == "yesterday's"
    assert project.sql("SELECT id FROM runs") == [(1,), (2,)]

    site.routes = SHOP | {"/p1": html("/", title="/p1", body="Dearer")}
    project.crawl(site)
    assert operations(project) == {"/p1": "upsert"}
    assert project.sql("SELECT id FROM runs") == [(3,)]


def test_a_first_run_knows_a_maintenance_page_by_its_words(project, site):
    site["/"] = html(title="Wartungsarbeiten", body="Wir sind bald wieder da.")
    assert "maintenance page" in project.crawl(site).err
    project.run("export", "sitemap", code=3)
    assert "<loc>" in project.ask("export", "sitemap", "--allow-partial").out


def test_a_healthy_host_has_its_news_beside_one_that_is_closed_or_stopped(on_both, site, new_site):
    closed, stopped = new_site(), new_site()
    site.routes, closed.routes, stopped.routes = dict(SHOP), SHOP, SHOP
    starts = " ".join(each.url for each in (site, closed, stopped))
    on_both.crawl(starts, SITEMAPPER_KEEP_RUNS=1)
    site.routes |= {"/": html(*PATHS[2:], title="Shop"), "/p0": Reply(status=404)}
    closed.routes = BAD_DAYS["a dead end"]
    stopped.routes = {"/": Reply(status=429)}
    on_both.crawl(starts, SITEMAPPER_KEEP_RUNS=1, code=3)

    lines = on_both.ask("export", "changes").lines
    expected = [("delete", f"{site.url}/p0"), ("upsert", f"{site.url}/")]
    assert [(line["op"], line["url"]) for line in lines] == expected
    unlinked = on_both.ask("diff", "--format", "json").json["unlinked"]
    assert [entry["url"] for entry in unlinked] == [f"{site.url}/p1"]
    assert len(on_both.ask("runs", "--format", "json").json) == 1


def test_pages_that_lead_to_the_login_are_not_deleted(project, site):
    project.write("cookies.txt", "127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t1\n")
    project.settings["SITEMAPPER_COOKIES"] = "cookies.txt"
    site.routes = SHOP
    project.crawl(site)
    site.routes = SHOP | {path: redirect(f"/login?next={path}", 302) for path in PATHS}
    site.routes |= {f"/login?next={path}": html(title="Log in") for path in PATHS}
    project.crawl(site, code=None)
    assert "delete" not in project.run("export", "changes", code=None).out


def test_pages_that_go_all_at_once_are_deleted_when_the_next_run_agrees(project, site):
    site.routes = SHOP
    project.crawl(site)
    site.routes = {"/": html(*PATHS, title="New")}
    project.crawl(site)
    assert "gone at once" in project.run("export", "changes", code=3).err
    project.crawl(site)
    assert operations(project) == dict.fromkeys(PATHS, "delete") | {"/": "upsert"}


def test_pruning_leaves_only_the_archived_bodies_that_kept_runs_need(project, site):
    site.etags = True
    for day in range(4):
        site.page("/", *(f"/post{n}" for n in range(day + 1)), f"/offer{day}")
        site.page(f"/post{day}")
        site.page(f"/offer{day}", body=f"Secret {day}")
        site.routes.pop(f"/offer{day - 1}", None)
        project.crawl(site, SITEMAPPER_ARCHIVE=True, SITEMAPPER_KEEP_RUNS=1)
    files = list((project.site_folder / "archive").iterdir())
    stored = b"".join(gzip.decompress(file.read_bytes()) for file in files)
    assert sorted(file.name[:4] for file in files) == ["kept", "run4"]
    assert b"Secret 0" not in stored
    assert b"Secret 1" not in stored
    again = project.run("reparse", SITEMAPPER_EXTRAS="text").lines
    assert "Text of /post0" in [record["text"] for record in again]


@pytest.mark.parametrize(
    ("title", "text", "expected"),
    [
        ("Maintenance", "", True),
        ("Shop", "Briefly unavailable for scheduled maintenance. Check back in a minute.", True),
        ("Shop", "Sorry!\nWe'll be right back.", True),
        ("Boutique", "Site en maintenance", True),
        ("Bicycle maintenance", "Oil the chain.", False),
        ("Tea", "Temporarily unavailable", False),
        ("Notes", "We were down for maintenance. " + "It took long. " * 60, False),
    ],
)
def test_the_words_of_a_maintenance_page(title, text, expected):
    assert says_closed(title, text) == expected
