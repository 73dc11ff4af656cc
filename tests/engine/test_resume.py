"""Safe to kill."""

import random
import signal
import time
from pathlib import Path

import pytest
from support.cli import cap, read_lines, stable
from support.server import Reply, html, redirect


@pytest.mark.parametrize(
    ("on_both", "at_once"), [("sqlite", 1), ("postgresql", 8)], indirect=["on_both"]
)
def test_kills_at_random_moments_change_nothing(on_both, new_project, site, at_once):
    site.tree(240, wait=0.01)
    site["/200"], site["/201"] = redirect("/elsewhere"), Reply(status=404)
    site.sitemap("/1", "/listed")
    settings = {"CONCURRENT_REQUESTS_PER_DOMAIN": at_once, "SITEMAPPER_SITEMAPS": True}
    whole = new_project("whole")
    whole.crawl(site, **settings)
    needed, kills, chance = len(site.log), 5, random.Random(at_once)
    site.log.clear()

    for _ in range(kills):
        crawl = on_both.begin(site, **settings)
        site.wait_for(len(site.log) + chance.randint(1, 35))
        time.sleep(chance.random() * 0.02)
        crawl.kill()
        crawl.wait()
    assert "Resuming run 1" in on_both.crawl(site, **settings).err
    assert stable(on_both.records) == stable(whole.records)
    assert on_both.summary["counters"] == whole.summary["counters"]
    assert len(site.log) <= needed + kills * at_once


def test_the_delay_and_the_ceiling_hold_across_a_kill(project, site):
    site.tree(10)
    site["/1"] = Reply(html(), wait=0.5)
    settings = {"DOWNLOAD_DELAY": 2, "CLOSESPIDER_PAGECOUNT": 3}
    crawl = project.begin(site, **settings)
    site.wait_for(3)
    crawl.kill()
    crawl.wait()
    project.crawl(site, **settings)
    assert site.paths == ["/", "/1", "/1", "/2"] and len(project.records) == 3
    assert min(site.gaps()) >= 1.5


def test_an_appended_feed_loses_nothing_and_has_no_torn_line(project, site):
    site.tree(100, wait=0.01)
    crawl, feed = project.begin(site, "-o", "all.jsonl"), project.folder / "all.jsonl"
    site.wait_for(40)
    crawl.kill()
    crawl.wait()
    with feed.open("a") as file:
        file.write('{"url": "http://half')
    project.crawl(site, "-o", "all.jsonl")
    records = read_lines(feed)
    assert len({record["url"] for record in records}) == 100 and len(records) <= 102


def test_ctrl_c_sends_no_further_request_and_waits_for_none(on_both, site):
    site.tree(30, width=30)
    site["/3"] = Reply(html(), wait=60)
    crawl = on_both.begin(site, DOWNLOAD_TIMEOUT=600)
    site.wait_for(5)
    crawl.send_signal(signal.SIGINT)
    assert "resume=yes" in crawl.finish(3).err
    assert len(site.log) == 5 and site.log[-1].ended is None
    assert on_both.summary["outcome"] == "interrupted"
    site.page("/3")
    on_both.crawl(site)
    assert len(on_both.records) == 30


def test_ctrl_c_while_the_database_is_away_is_a_stop_like_any_other(project, site, postgres):
    site.tree(6)
    site["/3"] = Reply(html(), wait=1)
    project.settings["SITEMAPPER_STORE"] = postgres.new_database()
    crawl = project.begin(site)
    site.wait_for(5)
    postgres.stop()
    try:
        assert any("Waiting for it" in line for line in crawl.stderr)
        crawl.send_signal(signal.SIGINT)
        assert "resume=yes" in crawl.finish(3).err
    finally:
        postgres.start()
    assert project.summary["outcome"] == "interrupted"
    assert "Resuming" in project.crawl(site).err and len(project.pages) == 6


def test_a_second_process_is_refused_and_readers_are_not(project, site):
    site.tree(5)
    site["/2"] = Reply(html(), wait=60)
    project.begin(site, DOWNLOAD_TIMEOUT=600)
    site.wait_for(4)
    assert "already crawling" in project.crawl(site, code=1).err
    assert len(project.records) == 2 and len(site.log) == 4
    assert "running" in project.run("runs").out and "still running" in project.run("report").out


def test_what_starts_a_new_run(project, site):
    site.tree(3)
    site["/2"] = Reply(status=429)
    project.crawl(site, code=3)
    assert "Starting run 2" in project.crawl(site, code=3, resume="no").err
    assert "another SITEMAPPER_DENY" in project.crawl(site, code=3, SITEMAPPER_DENY="x").err
    project.sql("UPDATE runs SET active_at = active_at - 86400")
    assert "over a day ago" in project.crawl(site, code=3, SITEMAPPER_DENY="x").err


def test_a_full_disk_under_the_feed_fails_and_the_run_resumes(project, site):
    if not Path("/dev/full").exists():
        pytest.skip("this system has no /dev/full")
    site.tree(20)
    (project.folder / "pages.jsonl").symlink_to("/dev/full")
    assert "No space left" in project.crawl(site, code=1).err
    (project.folder / "pages.jsonl").unlink()
    assert "Resuming" in project.crawl(site).err and len(project.records) == 20


def test_a_store_that_cannot_grow_fails_and_the_run_resumes(project, site):
    site.tree(200)
    crawl = project.begin(site)
    cap(crawl, "RLIMIT_FSIZE", 10**6)
    assert "Cannot use the store" in crawl.finish(1).err
    assert "Resuming" in project.crawl(site).err and len(project.pages) == 200


def test_a_resumed_run_checks_the_assets_of_pages_that_it_already_has(on_both, site):
    site.page("/", body='<img src="/lost.png">')
    on_both.crawl(site)
    on_both.crawl(site, resume="yes", SITEMAPPER_CHECK_ASSETS=True)
    assert site.paths == ["/", "/lost.png"]


def test_kills_during_a_recrawl_change_nothing(project, site):
    site.etags = True
    site.tree(250, wait=0.005)
    project.crawl(site, SITEMAPPER_ARCHIVE=True)
    first = project.records
    site.log.clear()
    for requests in (40, 55, 70):
        crawl = project.begin(site, SITEMAPPER_ARCHIVE=True)
        site.wait_for(len(site.log) + requests)
        crawl.kill()
        crawl.wait()
    project.crawl(site, SITEMAPPER_ARCHIVE=True)
    flags = ("not_modified", "changed")
    assert stable(project.records, *flags) == stable(first, *flags)
    assert project.run("reparse").lines == project.records and len(site.paths) <= 253


def test_a_store_that_cannot_grow_during_a_recrawl_loses_nothing(project, site):
    site.etags = True
    site.tree(600)
    project.crawl(site)
    crawl = project.begin(site)
    cap(crawl, "RLIMIT_FSIZE", 10**6)
    assert "Cannot use the store" in crawl.finish(1).err
    assert "Resuming" in project.crawl(site).err and len(project.pages) == 600
