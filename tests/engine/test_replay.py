"""A transaction that is rolled back and run again ends as one that ran once."""

import pytest
from support.cli import stable
from support.server import Reply, html, redirect

# Every transaction is rolled back at its very end, and then replayed, as after a deadlock.
REPLAYING = """
from sitemapper.store.postgres import Postgres
from sitemapper.store.sqlite import Sqlite

class Conflict(Exception):
    pass

def replaying(transaction):
    def twice(db, work):
        def doomed():
            work()
            raise Conflict
        try:
            transaction(db, doomed)
        except Conflict:
            return transaction(db, work)
    return twice

for database in (Sqlite, Postgres):
    database.transaction = replaying(database.transaction)
"""
START, TWIN, BUSY = "http://shop.test/", "http://www.shop.test/", "http://busy.test/"


def test_every_kind_of_transaction_is_replayed(on_both, new_project, site):
    pytest.importorskip("psycopg")
    site[START] = redirect(TWIN)
    site[f"{TWIN}robots.txt"] = Reply("User-agent: *\nDisallow: /private", type="text/plain")
    site[f"{TWIN}sitemap.xml"] = Reply(f"{TWIN}listed", type="text/plain")
    site.page(TWIN, "/moved", "/challenged", "/private", "/down", "/old", BUSY, body="<img src=/i>")
    site[f"{TWIN}moved"] = redirect("/new")
    site[f"{TWIN}challenged"] = lambda hit: html() if hit.headers["Cookie"] else redirect("/get")
    site[f"{TWIN}get"] = redirect("/challenged", **{"Set-Cookie": "a=1"})
    site[f"{TWIN}down"] = Reply(status=500)
    site[BUSY] = Reply(status=429)
    site.etags = True
    settings = {
        "SITEMAPPER_PROXY": site.url,
        "SITEMAPPER_HOSTS": "busy.test",
        "SITEMAPPER_ARCHIVE": True,
        "SITEMAPPER_SITEMAPS": True,
        "CLOSESPIDER_PAGECOUNT": 4,
        "RETRY_TIMES": 0,
    }
    resumed = settings | {"CLOSESPIDER_PAGECOUNT": 50, "SITEMAPPER_AUDIT": True}
    once = new_project("once")
    on_both.own_settings(REPLAYING)

    results = []
    for project in (once, on_both):
        site.page(f"{TWIN}old", "/vanishing")
        site.log.clear()
        project.crawl(START, code=None, **settings)
        project.crawl(START, code=3, resume="yes", **resumed)
        site.page(f"{TWIN}old")
        project.crawl(START, code=3, resume="no", **resumed)
        # The busy host races with the other for the first crawl's last place under the ceiling.
        assert site.paths.count(BUSY) in (2, 3)
        paths = [path for path in site.paths if not path.startswith(BUSY)]
        results.append(
            (
                sorted(paths),
                stable(project.run("reparse").lines),
                project.skipped(),
                project.diff().keys(),
            )
        )
    assert results[0] == results[1]
    assert len(results[0][1]) == 6


def test_pages_that_fetch_their_cookie_through_one_url_are_all_read(project, site):
    pages = [f"/{n}" for n in range(6)]
    asked_first = []

    def page(hit):
        if hit.headers["Cookie"]:
            return html(title=hit.path)
        asked_first.append(hit.path)
        return redirect("/challenge", 302, **{"Set-Cookie": f"back={hit.path}; Path=/challenge"})

    def challenge(hit):
        back = hit.headers["Cookie"].partition("back=")[2].partition(";")[0]
        return Reply(status=302, headers={"Location": back, "Set-Cookie": "ok=1"}, wait=0.1)

    site.page("/", *pages)
    site.routes |= dict.fromkeys(pages, page) | {"/challenge": challenge}
    project.crawl(site, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    assert len(asked_first) > 1
    assert [project.pages[path]["title"] for path in pages] == pages
