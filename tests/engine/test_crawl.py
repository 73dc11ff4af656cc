"""The record, depth, the ceiling and the summary."""

import re
from datetime import UTC, datetime

import pytest
from support.cli import read_lines, short
from support.server import Reply, html, redirect

KEYS = """url final_url depth status title links_found state error source redirects content_type
bytes elapsed_ms fetched_at description canonical noindex h1 h2 h3 content_hash not_modified changed
fields"""
COUNTERS = """raw_links not_http duplicate offsite too_deep queued fetched redirected
redirect_skipped retried failed robots_disallowed skipped_stopped_host not_html html_bytes"""


def test_record_and_summary(on_both, site, new_site):
    other = new_site()
    head = '<meta name="description" content="A  shop"><link rel="canonical" href="/home">'
    links = ("/a", "/a#x", "/missing", "mailto:a@b.test", f"{other.url}/")
    site.page(
        "/", *links, title=" Café \n menu ", head=head, body="<h1>One</h1><h2>T<b>w</b>o</h2>"
    )
    site.page("/a")
    result = on_both.crawl(site)

    home, missing = on_both.pages["/"], on_both.pages["/missing"]
    assert [list(record) for record in on_both.records] == [KEYS.split()] * 3
    assert (home["title"], home["description"], home["links_found"]) == ("Café menu", "A shop", 5)
    assert (home["h1"], home["h2"], home["h3"]) == (["One"], ["Two"], [])
    assert (home["depth"], home["source"], home["canonical"]) == (0, None, f"{site.url}/home")
    assert home["bytes"] == len(site.routes["/"].encode())
    assert datetime.fromisoformat(home["fetched_at"]).tzinfo == UTC
    assert (missing["status"], missing["state"], missing["error"]) == (404, "fetched", None)
    assert "Café".encode() in (on_both.folder / "pages.jsonl").read_bytes()
    assert site.paths == ["/", "/a", "/missing"] and not other.log
    assert {hit.method for hit in site.log} == {"GET"}

    summary = on_both.summary
    assert (summary["outcome"], summary["pages"], summary["left_in_queue"]) == ("complete", 3, 0)
    assert (summary["by_depth"], summary["by_status"]) == ({"0": 1, "1": 2}, {"200": 2, "404": 1})
    assert list(summary["counters"]) == COUNTERS.split()
    expected = {"raw_links": 5, "not_http": 1, "duplicate": 1, "offsite": 1, "fetched": 3}
    assert expected.items() <= summary["counters"].items()
    assert "complete" in result.err and "pages.jsonl" in result.err
    assert len(result.err.splitlines()) < 10 and not result.out


def test_depth_is_exact_when_a_slow_page_holds_the_shorter_path(project, site):
    site.page("/", "/slow", "/a")
    site["/slow"] = Reply(html("/goal"), wait=1)
    site.page("/a", "/b")
    site.page("/b", "/goal")
    site.page("/goal", "/end")
    site.page("/end")
    project.crawl(site, CONCURRENT_REQUESTS_PER_DOMAIN=8, DEPTH_LIMIT=3)
    depths = {path: page["depth"] for path, page in project.pages.items()}
    assert depths == {"/": 0, "/slow": 1, "/a": 1, "/b": 2, "/goal": 2, "/end": 3}


@pytest.mark.parametrize(
    ("on_both", "at_once"),
    [("sqlite", 1), ("sqlite", 16), ("postgresql", 16)],
    indirect=["on_both"],
)
def test_ceiling_is_exact(on_both, site, at_once):
    site.tree(60, width=30)
    site.robots("User-agent: *", "Disallow: /2$")
    on_both.crawl(site, CLOSESPIDER_PAGECOUNT=10, CONCURRENT_REQUESTS_PER_DOMAIN=at_once)
    assert len(on_both.records) == len(site.paths) == 10
    assert on_both.summary["outcome"] == "limited"
    assert set(on_both.skipped().values()) == {"ceiling", "robots_disallowed"}


def test_a_limited_run_names_the_command_that_continues_it(on_both, site):
    site.tree(40, width=2)
    result = on_both.crawl(site, DEPTH_LIMIT=None)
    assert len(on_both.records) == 7
    assert "DEPTH_LIMIT=2 left 8 URLs" in result.err
    command = re.search(r"scrapy (crawl .*)", result.err)[1]
    on_both.run(*command.split())
    assert len(on_both.pages) == len(site.paths) == 40
    assert (on_both.summary["run"], on_both.summary["outcome"]) == (1, "complete")


def test_a_target_beats_the_settings_and_s_beats_the_target(project, site):
    site.tree(40, width=2)
    target = {"start": site.url, "DEPTH_LIMIT": 3, "DOWNLOAD_DELAY": 0, "CLOSESPIDER_PAGECOUNT": 2}
    project.own_settings(f"SITEMAPPER_TARGETS = {{'shop': {target}}}")
    project.run("crawl", "site", target="shop", CLOSESPIDER_PAGECOUNT=0)
    assert len(read_lines(project.folder / "shop.jsonl")) == 15
    assert project.site_folder.name == "shop"


def test_bodies_of_other_types_are_not_downloaded(project, site):
    site.page("/", "/get", "/node.js")
    site["/get"] = Reply(type="application/pdf", chunks=[b"x" * 2**20] * 500)
    site.page("/node.js", "/behind")
    project.crawl(site)
    pdf = project.pages["/get"]
    assert (pdf["status"], pdf["content_type"], pdf["bytes"]) == (200, "application/pdf", 0)
    assert site.hits("/get")[0].sent < 50 * 2**20
    assert short(project.pages["/behind"]["source"]) == "/node.js"


def test_a_sites_own_rules(project, site, new_site):
    docs = new_site()
    docs.page("/ok/")
    site.page("/ok/original")
    links = ("/ok/a?sort=1", "/ok/a?ref_x=2", "/ok/index.html", "/ok/secret", "/other", "/ok/copy")
    site.page("/", *links, f"{docs.url}/ok/", body='<a rel="nofollow" href="/ok/no">no</a>')
    site.page("/ok/copy", "/ok/behind", head='<link rel="canonical" href="/ok/original">')
    project.crawl(
        site,
        SITEMAPPER_HOSTS=docs.host,
        SITEMAPPER_ALLOW="/ok/",
        SITEMAPPER_DENY="se{1,2}cret",
        SITEMAPPER_DROP_PARAMS="sort,ref_*",
        SITEMAPPER_URL_RULES=[[r"/index\.html$", "/"]],
        SITEMAPPER_OBEY_NOFOLLOW=True,
        SITEMAPPER_TRUST_CANONICAL=True,
    )
    assert sorted(site.paths) == ["/", "/ok/", "/ok/a", "/ok/copy", "/ok/original"]
    assert docs.paths == ["/ok/"]
    denied, nofollow = ("/ok/secret", "/other"), ("/ok/no", "/ok/behind")
    assert project.skipped() == dict.fromkeys(denied, "denied") | dict.fromkeys(
        nofollow, "nofollow"
    )


def test_a_wildcard_admits_subdomains_and_nothing_else(project, site):
    links = ("http://docs.shop.test/", "http://shop.test:81/", "http://evilshop.test/")
    site.page("http://shop.test/", *links)
    project.crawl("http://shop.test/", SITEMAPPER_PROXY=site.url, SITEMAPPER_HOSTS="*.shop.test")
    assert site.paths == ["http://shop.test/", "http://docs.shop.test/"]


def test_a_canonical_that_is_no_page_does_not_hide_the_site(on_both, site):
    site.page("/", "/a", head='<link rel="canonical" href="/index.html">')
    site["/index.html"] = redirect("/")
    site.page("/a", "/b", head='<link rel="canonical" href="/dead">')
    on_both.crawl(site, SITEMAPPER_TRUST_CANONICAL=True)
    assert on_both.pages["/b"]["depth"] == 2 and not on_both.skipped()
