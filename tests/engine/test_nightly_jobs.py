"""What a job that comes again and again asks for, and what a run's processes must share."""

import pytest
from support.server import Reply, html, redirect

KEY = {"DEFAULT_REQUEST_HEADERS": {"X-Api-Key": "open-sesame"}}


def let_pass(project, hours):
    seconds = hours * 3600
    project.sql(f"UPDATE pages SET fetched_at = fetched_at - {seconds}")
    project.sql(
        f"UPDATE runs SET started_at = started_at - {seconds}, active_at = active_at - {seconds}"
    )


def ration(site, requests):
    """The site answers so many more requests for pages, and then 429."""
    site.log.clear()
    site.fallback = lambda hit: (
        Reply(status=429)
        if len(site.paths) > requests
        else html(*(f"/{n}" for n in range(1, 6)), title=hit.path)
    )


@pytest.mark.parametrize("hours", [12, 24])
def test_a_host_that_always_refuses_does_not_freeze_the_others(project, site, new_site, hours):
    refusing = new_site()
    refusing.fallback = Reply(status=429)
    site.tree(3)
    start = f"{site.url} {refusing.url}"
    project.crawl(start, code=3)
    let_pass(project, hours)
    site.page("/", "/1", title="News")
    del site["/2"]
    site.log.clear()
    project.crawl(start, code=3)
    assert project.pages["/"]["title"] == "News"
    assert site.paths == ["/", "/1", "/2"]


@pytest.mark.parametrize("has_company", [False, True])
def test_a_host_that_stops_again_and_again_is_finished(project, site, new_site, has_company):
    start = site.url
    if has_company:
        other = new_site()
        other.page("/other")
        start += f" {other.url}/other"
    site.robots()
    for code in (3, 3, 0):
        ration(site, 2)
        project.crawl(start, code=code)
        let_pass(project, 12)
    assert len(project.records) == 6 + has_company


def test_resumes_that_get_nowhere_keep_no_run_alive(project, site):
    site.tree(3)
    site["/2"] = Reply(status=429)
    for expected in ("Starting run 1", "Resuming run 1", "Starting run 2"):
        assert expected in project.crawl(site, code=3).err
        let_pass(project, 12)


def test_a_resume_needs_the_runs_login_and_keeps_its_delay(project, site):
    site.tree(4)
    site["/1"] = Reply(status=429)
    project.crawl(site, code=3, DOWNLOAD_DELAY=0.2, **KEY)
    site.page("/1")
    site.log.clear()
    for resume in (None, "yes"):
        assert "lacks the header x-api-key" in project.crawl(site, code=1, resume=resume).err
    assert not site.log
    assert "keeps its DOWNLOAD_DELAY" in project.crawl(site, **KEY).err
    assert min(site.gaps()) >= 0.2
    assert b"open-sesame" not in project.everything_written()


def test_a_worker_needs_the_runs_login_and_delay(project, site, postgres):
    project.settings["SITEMAPPER_STORE"] = postgres.new_database()
    site["/"] = Reply(html(), wait=60)
    project.begin(site, DOWNLOAD_DELAY=0.1, DOWNLOAD_TIMEOUT=600, **KEY)
    site.wait_for(2)
    refusal = project.crawl(site, code=1).err
    assert "login (the header x-api-key), DOWNLOAD_DELAY (0.1)" in refusal


def test_a_page_that_gave_less_than_before_is_due_at_once(project, site):
    site.page("/", "/list")
    site.page("/item")
    for links, days in ((["/item"], 31), ([], 0.01), (["/item"], 0)):
        site.page("/list", *links)
        project.crawl(site, SITEMAPPER_REVISIT="due")
        project.sql("UPDATE pages SET revisit_after = 30 * 86400 WHERE revisit_after > 0")
        let_pass(project, days * 24)
    assert "/item" in project.pages


def test_no_more_hosts_are_opened_than_the_ceiling_has_places(project, site):
    site.fallback = html()
    site["http://h0.test/robots.txt"] = Reply("User-agent: *\nDisallow: /", type="text/plain")
    starts = " ".join(f"http://h{n}.test/" for n in range(300))
    project.crawl(starts, CLOSESPIDER_PAGECOUNT=10, SITEMAPPER_PROXY=site.url)
    assert len(project.records) == 10
    assert len(site.log) == 11 + 10


def test_a_host_name_that_cannot_exist_is_skipped(on_both, site, new_site):
    endless = "http://" + "".join(f"{n * 7919:x}." for n in range(600)) + "test/sitemap.xml"
    site.robots(f"Sitemap: {endless}")
    site.page("/")
    other = new_site()
    other["/robots.txt"] = redirect(endless)
    starts = f"{site.url} {other.url}/other"
    on_both.crawl(starts, SITEMAPPER_SITEMAPS=True, SITEMAPPER_TRAP_LIMITS={"url_length": 0})
    assert on_both.skipped() == {endless: "trap", "/other": "robots_disallowed"}


def test_the_usual_names_of_a_sitemap_are_tried_until_one_is_there(project, site):
    site.page("/")
    site.page("/listed")
    site["/sitemap.xml"] = html()
    site.sitemap("/listed", at="/sitemap-index.xml")
    project.crawl(site, SITEMAPPER_SITEMAPS=True)
    assert site.paths == [
        "/sitemap.xml",
        "/sitemap_index.xml",
        "/sitemap-index.xml",
        "/",
        "/listed",
    ]
