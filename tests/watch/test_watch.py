"""Watching sites every day: what counts as a change, bad days, prices and an index downstream."""

import csv
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import short
from support.server import Reply, html, redirect

from sitemapper.watch.words import changed_words

PRICE = {"SITEMAPPER_FIELDS": {"price": {"json_ld": "Product.offers.price"}}}


def names(diff):
    return {name: set(entries) for name, entries in diff.items()}


def product(title, price):
    data = json.dumps({"@graph": [{"@type": "Product", "offers": [{"price": price}]}]})
    return html(title=title, body=title, head=f'<script type="application/ld+json">{data}</script>')


def test_a_change_is_one_of_the_main_content(on_both, site):
    contents = {
        "/words": ("<p>Steep it for two minutes.", "<p>Steep it for three minutes."),
        "/link": ('<a href="http://a.test/1">Buy</a>', '<a href="http://a.test/2">Buy</a>'),
        "/image": ('<img src="/1.png">', '<img src="/2.png">'),
        "/space": ("<p>therapist", "<p>the rapist"),
        "/code": ("<pre>if a:\n  b</pre>", "<pre>if a:\nb</pre>"),
        "/hidden": ("Tea <p hidden>1", "Tea <p hidden>2"),
        "/token": ('<img src="/a.png?ver=1">', '<img src="/a.png?ver=2">'),
        "/shard": ('<img src="http://i0.cdn.test/a">', '<img src="http://i2.cdn.test/a">'),
    }
    for day in (0, 1):
        site.page("/", *contents, "/tag.pdf", "/date.pdf", "/same.pdf")
        for path, versions in contents.items():
            site.page(path, body=f"<main>{versions[day]}</main><footer>Day {day}</footer>")
        dated = {"Last-Modified": f"Mon, 0{day + 1} Jun 2026 00:00:00 GMT"}
        site["/tag.pdf"] = Reply("pdf", type="application/pdf", headers={"ETag": f'"{day}"'})
        site["/date.pdf"] = Reply("pdf" * (day + 1), type="application/pdf", headers=dated)
        site["/same.pdf"] = Reply("pdf", type="application/pdf")
        on_both.crawl(site, SITEMAPPER_EXTRAS="text")

    changed = on_both.diff()["changed"]
    assert set(changed) == {"/words", "/link", "/image", "/space", "/code", "/tag.pdf", "/date.pdf"}
    assert {path for path, page in on_both.pages.items() if page["changed"]} == set(changed)
    assert on_both.summary["recrawl"]["changed"] == len(changed)
    assert on_both.ask("diff", "--format", "json").json["template"] == 3
    assert changed["/words"]["words"] == {"removed": ["two"], "added": ["three"]}
    assert changed["/link"]["links"]["added"] == ["http://a.test/2"]
    for format_ in ("text", "csv", "markdown"):
        written = on_both.ask("diff", "--format", format_).out
        assert "three" in written and "/2.png" in written


def test_without_the_text_the_diff_says_how_to_get_the_words(project, site):
    for body in ("Old", "New"):
        site.page("/", body=body)
        project.crawl(site)
    assert "SITEMAPPER_EXTRAS=text" in project.ask("diff").out


def test_a_shop_that_was_down_is_compared_with_its_last_copy(on_both, site, new_site):
    shop = new_site()
    site.page("/")
    shop.page("/", "/tea", "/cup", "/pot")
    shop.routes |= {path: product(path, 5) for path in ("/tea", "/cup", "/pot")}

    def crawl():
        settings = PRICE | {"RETRY_TIMES": 0, "SITEMAPPER_KEEP_RUNS": 2}
        on_both.crawl(f"{site.url} {shop.url}", site="shops", code=None, **settings)

    crawl()
    healthy, shop.routes = shop.routes, {"/": Reply(status=502)}
    crawl()
    assert "Newly failing: 1" in on_both.ask("diff").out
    crawl()
    crawl()
    shop.routes = healthy | {"/tea": product("/tea", 6), "/new": product("New", 7)}
    shop.page("/", "/tea", "/cup", "/new")
    del shop["/pot"]
    crawl()

    assert names(on_both.diff()) == {"added": {"/new"}, "changed": {"/", "/tea"}, "gone": {"/pot"}}
    assert on_both.summary["recrawl"]["changed"] == 3
    on_both.ask("diff", "-o", "changes.csv")
    with (on_both.folder / "changes.csv").open(encoding="utf-8-sig") as file:
        head, *rows = csv.reader(file)
    assert head == ["change", "url", "title", "field", "old", "new", "cause"]
    assert ["added", f"{shop.url}/new", "New", "fields.price", "", "7", ""] in rows
    assert ["changed", f"{shop.url}/tea", "/tea", "fields.price", "5", "6", "own"] in rows
    assert "added" not in on_both.diff(4, 5)


def test_a_page_that_fails_for_a_day_has_not_changed(project, site):
    usual = {"/": html("/a", "/hub"), "/a": html(), "/hub": html("/child"), "/child": html()}
    diffs = []
    for day in (usual, usual | {"/a": Reply(status=502), "/hub": ""}, usual):
        site.routes = day
        project.crawl(site, RETRY_TIMES=0)
        diffs.append(names(project.diff()) if diffs else None)
    assert diffs[1:] == [{"not_observed": {"/a", "/hub", "/child"}}, {}]
    assert not any(page["changed"] for page in project.records)


@pytest.mark.parametrize("elsewhere", [html(body="Back soon"), redirect("/", 302)])
def test_a_day_of_maintenance_is_no_all_clear_and_hides_nothing(project, site, elsewhere):
    paths = [f"/p{n}" for n in range(6)]
    shop = {"/": html(*paths, "/dead")} | {path: product(path, 5) for path in paths}
    site.routes = shop
    project.crawl(site, **PRICE)
    site.routes = {"/": html(body="Back soon")} | dict.fromkeys(paths, elsewhere)
    for _ in range(2):
        closing = project.crawl(site, **PRICE).err
        assert "maintenance page" in closing and "no longer matches" not in closing
        gate = project.run("report", "--fail-on", "broken", "--format", "json", code=3)
        assert gate.json["fixed"] == []
        assert project.run("export", "changes", code=3).out == ""
    site.routes = shop | {"/p0": product("/p0", 6)}
    project.crawl(site, **PRICE)
    diff = project.diff()
    assert names(diff) == {"changed": {"/p0"}}
    assert diff["changed"]["/p0"]["changes"] == {"fields.price": {"old": "5", "new": "6"}}


def test_a_product_that_is_back_has_its_price_in_the_sheet(project, site):
    site.page("/", "/tea")
    sheets = []
    for tea in (product("Tea", 5), Reply(status=404), product("Tea", 6)):
        site["/tea"] = tea
        project.crawl(site, **PRICE)
        sheets.append(project.ask("diff", "--format", "csv").out if sheets else "")
    assert "status,200,404" in sheets[1] and "fields.price,,6" in sheets[2]


def test_a_field_that_no_longer_matches_on_a_host_is_a_warning(project, site):
    for page in (product("Tea", 5), html(title="Tea", body="Tea")):
        site["/"] = page
        result = project.crawl(site, **PRICE)
    warning = f"The field price no longer matches anywhere on {site.host}"
    assert warning in result.err and warning in project.ask("diff").out


def test_changes_for_an_index_downstream(project, site):
    def operations():
        project.crawl(site, SITEMAPPER_EXTRAS="markdown", RETRY_TIMES=0)
        lines = project.ask("export", "changes").lines
        return {short(line["url"]): line for line in lines}

    paths = ("/same", "/edited", "/gone", "/moved", "/failing")
    site.page("/", *paths, "/new")
    for path in paths:
        site.page(path)
    assert {path: line["op"] for path, line in operations().items()} == dict.fromkeys(
        ("/", *paths), "upsert"
    )
    site.page("/edited", body="<h1>Now</h1>")
    site.page("/new")
    site.routes |= {"/moved": redirect("/same"), "/failing": Reply(status=500)}
    del site["/gone"]
    lines = operations()
    expected = {"/edited": "upsert", "/new": "upsert", "/gone": "delete", "/moved": "delete"}
    assert {path: line["op"] for path, line in lines.items()} == expected
    assert lines["/edited"]["record"]["markdown"].strip() == "# Now"


def test_an_index_learns_of_what_leaves_without_a_link_to_it(project, site):
    def operations(extras="metadata"):
        project.crawl(site, SITEMAPPER_EXTRAS=extras)
        return {short(line["url"]): line["op"] for line in project.ask("export", "changes").lines}

    site.page("/", "/moved", "/dropped", "/soft", "/shared")
    for path in ("/moved", "/dropped", "/soft", "/shared", "/new"):
        site.page(path)
    operations()
    site.page("/", "/new", "/soft", "/shared")
    site["/moved"] = redirect("/new")
    site.page("/soft", title="Page not found", body="Sorry")
    site.page("/shared", head='<meta property="og:image" content="/new.png">')
    upserts = dict.fromkeys(("/", "/new", "/shared"), "upsert")
    assert operations() == upserts | {"/moved": "delete", "/soft": "delete"}
    del site["/dropped"]
    assert operations() == {"/dropped": "delete"}
    assert operations("metadata,markdown").items() >= upserts.items()


def test_a_new_post_is_added_although_each_run_samples_other_views(project, site):
    def publish(posts):
        sidebar = "".join(f'<a href="/post{n}">{n}</a>' for n in posts)
        site.page("/", *(f"/post{n}" for n in posts))
        for n in posts:
            replies = [f"/post{n}?reply={reply}" for reply in range(4)]
            body = f"<aside>{sidebar}</aside><main>Post {n}</main>"
            site.page(f"/post{n}", *replies, body=body)
            head = f'<meta name=robots content=noindex><link rel=canonical href="/post{n}">'
            for reply in replies:
                site.page(reply, body=body, head=head)
        project.crawl(site)

    publish(range(12))
    publish([12, *range(11, 0, -1)])
    diff = names(project.diff())
    assert "/post12" in diff["added"] and "/post0" in diff["unlinked"] and diff["changed"] == {"/"}


@given(st.lists(st.sampled_from("abc \n")).map("".join), st.sampled_from(["", " new words"]))
def test_the_words_that_were_appended_are_the_words_shown(text, more):
    expected = {"removed": [], "added": [more.strip()] if more else []}
    assert changed_words(text, text + more) == expected
