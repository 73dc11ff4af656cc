"""Findings, the text report and the gate."""

import csv

import pytest
from support.cli import free_port, short
from support.server import Reply, html, redirect


def sources(finding):
    return [(short(s["url"]), s["text"], s["element"]) for s in finding["sources"]]


def test_links(on_both, site):
    good = ("/a#here", "/a#caf%C3%A9", "/a#top", "/a#/route", "/a#:~:text=x", "/a#")
    faulty = ("/dead", "/to-dead", "/l1", "/l2", "/members", "/old", "/a#gone", "/old#lost")
    site.page("/", *good, *faulty, "/copy1", "/copy2", "/copy3", "/untitled", "/app")
    site.page("/a", "/dead", body='<p id="here"><a name="café"></a><iframe src="/dead"></iframe>')
    site.routes |= {"/to-dead": redirect("/dead"), "/l1": redirect("/l2"), "/l2": redirect("/l1")}
    site.routes |= {"/old": redirect("/older", 302), "/older": redirect("/a")}
    site["/members"] = Reply(status=403)
    site["/copy1"] = site["/copy2"] = html(body="Same")
    site["/copy3"] = html(body="Same", head='<link rel="canonical" href="/copy1">')
    site["/untitled"] = "<p>No title"
    site["/app"] = html(body='<div id="root"></div><script src="/app.js"></script>')
    on_both.crawl(site, SITEMAPPER_RENDER=[])
    requests = len(site.log)

    found = on_both.findings()
    assert {kind: set(urls) for kind, urls in found.items()} == {
        "broken": {"/dead", "/to-dead", "/l1", "/l2"},
        "blocked": {"/members"},
        "broken_fragment": {"/a#gone", "/old#lost"},
        "redirect": {"/old"},
        "duplicate": {"/copy1", "/copy2"},
        "missing_title": {"/untitled"},
        "needs_rendering": {"/app"},
    }
    dead = [("/", "to /dead", "a"), ("/a", "to /dead", "a"), ("/a", "", "iframe")]
    assert sources(found["broken"]["/dead"]) == dead
    assert (
        f"302 to {site.url}/older, then 301 to {site.url}/a" in found["redirect"]["/old"]["detail"]
    )
    on_both.run("report", "-o", "findings.csv")
    with (on_both.folder / "findings.csv").open(encoding="utf-8-sig") as file:
        assert sum(row["url"] == f"{site.url}/dead" for row in csv.DictReader(file)) == 3
    assert len(site.log) == requests


def test_assets_and_other_sites_are_checked_once_and_politely(on_both, site, new_site):
    other, busy, nobody = new_site(), new_site(), f"http://127.0.0.1:{free_port()}"
    other.robots("User-agent: *", "Disallow: /private")
    other.page("/ok", "/behind")
    other["/moved"] = redirect("/ok2")
    other.page("/ok2")
    busy["/busy"] = Reply(status=429)
    links = [f"{other.url}/{path}" for path in ("ok", "lost", "private", "moved")]
    links += [f"{busy.url}/busy", f"{nobody}/nobody"]
    assets = '<img src="/logo.png" alt="Logo"><script src="/big.js"></script>'
    site.page("/", "/a", *links, body=f"Home {assets}")
    site.page("/a", *links, body=f"A {assets}")
    site["/big.js"] = Reply(type="text/javascript", chunks=[b"x" * 2**20] * 500)
    checks = {"SITEMAPPER_CHECK_ASSETS": True, "SITEMAPPER_CHECK_EXTERNAL": True}
    on_both.crawl(site, CLOSESPIDER_PAGECOUNT=2, DOWNLOAD_DELAY=0.05, RETRY_TIMES=0, **checks)

    assert list(on_both.pages) == ["/", "/a"] and on_both.summary["outcome"] == "complete"
    assert sorted(other.paths) == ["/lost", "/moved", "/ok", "/ok2"] and min(other.gaps()) >= 0.05
    assert [hit.sent < 50 * 2**20 for hit in site.hits("/big.js")] == [True]
    found = on_both.findings()
    assert set(found["broken"]) == {"/lost", "/logo.png", "/nobody"}
    assert set(found["blocked"]) == {"/private", "/busy"} and set(found["redirect"]) == {"/moved"}
    assert sources(found["broken"]["/logo.png"]) == [("/", "Logo", "img"), ("/a", "Logo", "img")]


def test_sitemaps_both_ways(on_both, site):
    site.robots("User-agent: *", "Disallow: /private")
    site.sitemap("/", "/a", "/deep", "/orphan", "/dead", "/moved", "/hidden", "/private")
    site.page("/", "/a", "/unlisted", "/hidden", "/hidden2")
    site.page("/a", "/b")
    site.page("/b", "/deep")
    for path in ("/unlisted", "/orphan", "/deep"):
        site.page(path)
    for path in ("/hidden", "/hidden2"):
        site.page(path, head='<meta name="robots" content="noindex">')
    site["/moved"] = redirect("/a")
    on_both.crawl(site, SITEMAPPER_SITEMAPS=True, DEPTH_LIMIT=1)
    assert "orphan" not in on_both.findings()
    on_both.crawl(site, SITEMAPPER_SITEMAPS=True)
    assert {kind: set(urls) for kind, urls in on_both.findings().items()} == {
        "not_in_sitemap": {"/unlisted", "/b"},
        "orphan": {"/orphan"},
        "bad_sitemap_entry": {"/dead", "/moved", "/hidden", "/private"},
    }


def test_the_text_fits_a_screen_and_stays_text(project, site):
    site.page("/", *(f"/{n}" for n in range(1, 200)), body='<a href="/0">\x1b[2J\x07wiped</a>')
    project.crawl(site)
    text = project.run("report").out
    assert len(text.splitlines()) <= 40 and "--all" in text
    assert "wiped" in text and "\x1b" not in text and "\x07" not in text
    assert project.run("report", "--all").out.count("404 Not Found") == 200


def test_the_gate(on_both, site):
    def gate(code, *words):
        return on_both.run("report", "--fail-on", "broken,orphan", *words, code=code)

    site.page("/", "/dead")
    on_both.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    assert "partial" in gate(3).out
    gate(0, "--allow-partial")
    on_both.crawl(site, resume="yes")
    gate(4, "--new")
    on_both.crawl(site)
    gate(4)
    gate(0, "--new")
    site.page("/", "/dead", "/dead2")
    on_both.crawl(site, SITEMAPPER_KEEP_RUNS=1)
    gate(4, "--new")
    ages = {
        u: (f["first_seen_run"], f["runs_in_a_row"])
        for u, f in on_both.findings()["broken"].items()
    }
    assert ages == {"/dead": (1, 3), "/dead2": (3, 1)}
    site.robots("User-agent: *", "Disallow: /")
    on_both.crawl(site, code=1)
    gate(1)


@pytest.mark.parametrize(
    ("between", "settings", "is_new"),
    [
        ({}, {"CLOSESPIDER_PAGECOUNT": 2, "SITEMAPPER_CHECK_ASSETS": False}, False),
        ({"/a": Reply(status=403)}, {}, False),
        ({"/a": html()}, {}, True),
        (
            {
                "/a": Reply(status=503),
                "/": html("/a", "/x", "/x.png"),
                "/x": "x",
                "/x.png": Reply("png", type="image/png"),
            },
            {},
            True,
        ),
    ],
    ids=["not checked", "source refused", "links removed", "targets mended"],
)
def test_a_finding_is_new_again_only_after_it_was_seen_mended(
    project, site, between, settings, is_new
):
    usual = {"/": html("/a"), "/a": html("/x", body='<img src="/x.png">')}
    for routes, own in ((usual, {}), (usual | between, settings), (usual, {})):
        site.routes = routes
        project.crawl(site, **{"RETRY_TIMES": 0, "SITEMAPPER_CHECK_ASSETS": True} | own)
    assert set(project.findings("--new").get("broken", ())) == (
        {"/x", "/x.png"} if is_new else set()
    )


def test_a_page_that_cannot_be_read_hides_the_orphans_below_it(project, site):
    site.sitemap("/members/a", "/orphan")
    site.page("/", "/members/", "/?s=x")
    site.page("/members/a")
    site.page("/orphan")
    site["/members/"] = site["/?s=x"] = Reply(status=403)
    project.crawl(site, SITEMAPPER_SITEMAPS=True)
    ((url, finding),) = project.findings()["orphan"].items()
    assert url == "/orphan" and "2 pages that could not be read" in finding["detail"]
