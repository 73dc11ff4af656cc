"""Findings are written once for a run, in few rows, and keep their age."""

import json
import sqlite3
from contextlib import closing

from support.cli import short
from support.server import html, redirect
from support.stores import SITE, location_of, thaw

from sitemapper.audit import nearby
from sitemapper.audit.checks import CHECKS
from sitemapper.audit.recording import auditing
from sitemapper.audit.report import Choices, Report
from sitemapper.audit.selection import select_checks
from sitemapper.store.sites import open_for_reading

MENU = "".join(f'<a href="/gone/{n}">Section {n}</a>' for n in range(5))


def ages(report):
    return {short(f["url"]): (f["first_seen_run"], f["runs_in_a_row"]) for f in report["findings"]}


def test_a_run_is_checked_once_and_a_menu_takes_few_rows(project, site):
    paths = ["/", *(f"/{n}" for n in range(29))]
    for path in paths:
        site[path] = html(*paths, title=path, body=f"<nav>{MENU}</nav><main>{path}")
    project.crawl(site)
    assert project.sql("SELECT COUNT(*) FROM findings") == [(0,)]
    first = project.findings()
    assert [len(finding["sources"]) for finding in first["broken"].values()] == [30] * 5
    assert project.sql("SELECT COUNT(*) FROM mentions") == [(5,)]
    assert project.sql("SELECT COUNT(*) FROM page_sets") == [(30,)]

    project.sql("UPDATE findings SET detail = 'as stored'")
    assert "as stored" in project.ask("report").out
    held = project.ask("why", "/7", "--format", "json").json["findings"]
    assert [(each["detail"], len(each["sources"])) for each in held] == [("as stored", 1)] * 5


def test_a_resumed_run_is_checked_again(project, site):
    site.page("/", "/a")
    site.page("/a", "/dead")
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    assert project.findings() == {}
    project.crawl(site, resume="yes")
    assert project.findings()["broken"].keys() == {"/dead"}


def test_a_store_that_cannot_be_written_is_checked_aside(project, site):
    site.page("/", "/dead")
    project.crawl(site)
    name, db = open_for_reading(location_of(project), None)
    with closing(db):
        db.execute("PRAGMA query_only = ON")
        with auditing(db, CHECKS) as auditor:
            assert Report(auditor, 1, name, Choices()).totals == {"broken": 1}
    assert project.sql("SELECT COUNT(*) FROM checked_runs") == [(0,)]


def test_ages_outlive_pruning(on_both, site):
    site.page("/", "/dead")
    for _ in range(3):
        on_both.crawl(site, SITEMAPPER_KEEP_RUNS=1)
    assert ages(on_both.ask("report", "--format", "json").json) == {"/dead": (1, 3)}


def test_the_ages_of_a_pruned_store_of_format_2_are_kept(project):
    thaw(project, 2)
    past = [1, 40, [["http://shop.test/", "to /dead", "a"]], False, 404, "404 Not Found", False]
    history = {"broken http://shop.test/dead": past}
    history["redirect http://shop.test/old"] = [1, 7, "http://shop.test/"]  # As format 1 wrote it.
    with closing(sqlite3.connect(location_of(project).sqlite_file(SITE))) as db, db:
        db.execute("DELETE FROM runs WHERE id = 1")
        db.execute("DELETE FROM histories")
        db.execute("INSERT INTO histories VALUES (2, ?)", [json.dumps(history)])
    found = ages(project.ask("report", "--format", "json").json)
    assert found["http://shop.test/dead"] == (1, 41)
    assert found["http://shop.test/old"] == (1, 8)
    assert found["http://shop.test/orphan"] == (2, 1)


def test_why_does_not_count_a_whole_site_for_a_terminal(project, site):
    site.page("/", "/")
    project.crawl(site)
    project.copy_page(1200, "n")
    assert "Links to it: more than 1,000" in project.ask("why", "/").out
    assert len(project.ask("why", "/", "--format", "json").json["sources"]) == 1200


def _as_compared(findings):
    return [
        (f.kind, f.url, f.detail, f.first_seen_run, f.runs_in_a_row, sorted(f.sources, key=str))
        for f in findings
    ]


def test_an_excerpt_gives_a_url_the_findings_that_the_whole_run_gives(on_both, site, monkeypatch):
    text = "<main>" + " ".join(f"word{n}" for n in range(30)) + "</main>"
    site.page("/", "/a", "/b", "/twin", "/same", "/moved", "/lost", "/gone", "/b#nope")
    site.page("/a", "/dead", "/moved", "/gone", "htp://x.test", "/a?print=1", title="One title")
    site.page("/a?print=1", "/dead", head='<meta name="robots" content="noindex">')
    site.page("/b", "/dead", "/b#nope", title="One title")
    site["/twin"] = html("/a", title="Twin", body=text)
    site["/same"] = html("/b", title="Same", body=text)
    site["/moved"] = redirect("/hop")
    site["/hop"] = redirect("/b")
    site["/gone"] = html(title="Page not found", body="<h1>Page not found</h1>")
    site.page("/lost")
    site.page("/orphan")
    site.sitemap("/", "/a", "/orphan", "/moved", "/dead")
    on_both.crawl(site, SITEMAPPER_SITEMAPS=True)
    site.page("/lost", "/newly-dead", head='<meta name="robots" content="noindex">')
    on_both.crawl(site, SITEMAPPER_SITEMAPS=True)

    monkeypatch.setattr(nearby, "_FEW_PAGES", 0)
    checks = select_checks({}, {})
    _, db = open_for_reading(location_of(on_both), None)
    with closing(db), auditing(db, checks) as auditor:
        run = auditor.site(2)
        kinds = set()
        for key, url in list(run.evidence.addresses()):
            holders = [holder.key for holder, _ in run.store.links.pointing_at({key})]
            found = nearby.findings_about(run, checks, key, holders)
            whole = auditor.findings(run).about(key)
            own = [[f for f in each if f.key == key] for each in (found, list(whole))]
            assert _as_compared(own[0]) == _as_compared(own[1]), url
            assert {f.id for f in found} == {f.id for f in auditor.findings(run).about(key)}, url
            kinds.update(each.kind for each in found)
    assert kinds == {
        *("broken", "soft_404", "malformed_link", "broken_fragment", "lost_indexing", "redirect"),
        *("bad_sitemap_entry", "orphan", "not_in_sitemap", "duplicate", "duplicate_title"),
    }
