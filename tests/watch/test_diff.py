import pytest
from support.server import Reply, html, redirect


def names(diff):
    return {name: set(entries) for name, entries in diff.items()}


def test_each_kind_of_change(on_both, site):
    kept = ("/title", "/text", "/price", "/hidden", "/moved", "/gone", "/same", "/dead")
    site.page("/", *kept, "/unlinked", "/deleted")
    for path in (*kept[:-1], "/unlinked", "/deleted", "/added"):
        site.page(path)
    site.page("/price", body="<b>5</b>")
    fields = {"SITEMAPPER_FIELDS": {"price": "b::text"}}
    on_both.crawl(site, **fields)
    on_both.crawl(site, **fields)
    assert on_both.diff() == {}

    site.page("/", *kept, "/added")
    site.page("/title", title="New")
    site.page("/text", body="Other words")
    site.page("/price", body="<b>6</b>")
    site.page("/hidden", head='<meta name="robots" content="noindex">')
    site["/moved"] = redirect("/same")
    del site["/gone"], site["/deleted"]
    on_both.crawl(site, **fields)

    diff = on_both.diff()
    assert names(diff) == {
        "added": {"/added"},
        "changed": {"/", "/title", "/text", "/price", "/hidden"},
        "moved": {"/moved"},
        "gone": {"/gone", "/deleted"},
        "unlinked": {"/unlinked"},
    }
    changes = {path: entry["changes"] for path, entry in diff["changed"].items()}
    assert changes["/title"] == {"title": {"old": "/title", "new": "New"}}
    assert changes["/price"]["fields.price"] == {"old": "5", "new": "6"}
    assert diff["moved"]["/moved"]["to"] == f"{site.url}/same"
    assert not {"/unlinked", "/deleted"} & on_both.pages.keys()
    assert on_both.diff(1, 3) == diff and "the text differs" in on_both.run("diff").out


@pytest.mark.parametrize(
    ("hub", "settings", "code"),
    [
        (Reply(status=503), {"RETRY_TIMES": 0}, 0),
        (redirect("/maintenance", 302), {"RETRY_TIMES": 0}, 0),
        (Reply(status=429), {}, 3),
        (None, {"CLOSESPIDER_PAGECOUNT": 1}, 0),
        (None, {"SITEMAPPER_DENY": "/hub"}, 0),
    ],
    ids=["failed hub", "failed redirect", "stopped host", "ceiling", "narrowed scope"],
)
def test_what_a_run_could_not_see_is_neither_gone_nor_added(project, site, hub, settings, code):
    site.page("/", "/hub")
    site.page("/hub", "/child")
    site.page("/child", "/grandchild")
    site.page("/grandchild")
    site["/maintenance"] = Reply(status=503)
    healthy = site.routes["/hub"]
    project.crawl(site)
    site["/hub"] = hub or healthy
    project.crawl(site, code=code, **settings)
    assert names(project.diff()) == {"not_observed": {"/hub", "/child", "/grandchild"}}
    assert hub or "different settings" in project.run("diff").out
    site["/hub"] = healthy
    project.crawl(site, resume="no")
    assert "added" not in project.diff()


def test_a_link_that_may_have_moved_past_the_depth_limit_is_not_unlinked(on_both, site):
    site.page("/", "/older", "/post")
    site.page("/older", "/oldest")
    site.page("/post")
    on_both.crawl(site, DEPTH_LIMIT=1)
    site.page("/", "/older")
    on_both.crawl(site, DEPTH_LIMIT=1)
    assert names(on_both.diff()) == {"changed": {"/"}, "not_observed": {"/post"}}


def test_pruning_keeps_the_run_before_a_failed_one(project, site):
    for home in (html(title="Old"), Reply(status=403), html(title="New")):
        site["/"] = home
        project.crawl(site, code=None, SITEMAPPER_KEEP_RUNS=2)
    assert project.diff()["changed"]["/"]["changes"]["title"]["old"] == "Old"
