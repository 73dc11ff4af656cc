"""Conditional requests, revisits and pruning."""

import random
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from support.apache import apache
from support.cli import stable
from support.server import Reply, html, redirect

OF_THE_RUN = ("not_modified", "changed")


def changed(project):
    return {path for path, page in project.pages.items() if page["changed"]}


@pytest.mark.parametrize("seed", [1, 2])
def test_a_recrawl_equals_a_fresh_crawl_after_random_edits(on_both, new_project, site, seed):
    chance, paths = random.Random(seed), ["/", *(f"/{n}" for n in range(1, 50))]
    site.etags = True
    site.tree(40)
    settings = {"SITEMAPPER_EXTRAS": "links", "DEPTH_LIMIT": 3}
    on_both.crawl(site, **settings)
    for edit in range(3):
        for path in chance.sample(paths[1:], 10):
            rewritten = html(*chance.sample(paths, 3), title=chance.random(), body=chance.random())
            site[path] = chance.choice(
                [rewritten, rewritten, redirect(chance.choice(paths)), site.fallback]
            )
        on_both.crawl(site, **settings)
        fresh = new_project(f"fresh{edit}")
        fresh.crawl(site, **settings)
        assert stable(on_both.records, *OF_THE_RUN) == stable(fresh.records, *OF_THE_RUN)
        assert on_both.pages["/"]["not_modified"]


def test_304s_are_counted_and_new_settings_fetch_whole(project, site):
    site.etags = True
    site.tree(5)
    project.crawl(site)
    assert "5 answered 304 (100%)" in project.crawl(site).err and not changed(project)
    assert project.summary["recrawl"]["bytes_saved"] == sum(r["bytes"] for r in project.records)
    for settings in ({"SITEMAPPER_REVISIT": "all"}, {"SITEMAPPER_FIELDS": {"t": "title::text"}}):
        site.log.clear()
        project.crawl(site, **settings)
        assert 304 not in {hit.status for hit in site.log}
    assert project.pages["/1"]["fields"] == {"t": "1"}


def test_without_validators_the_visible_text_decides(project, site):
    def page(text, run):
        noise = f'<script nonce="{run}">t={run}</script><input type=hidden value={run}>'
        return html(
            "/a", body=f"<main>{text}{noise}<p hidden>{run}</p></main><footer>{run}</footer>"
        )

    for run, (text, expected) in enumerate([("old", {"/", "/a"}), ("old", set()), ("new", {"/a"})]):
        site["/"], site["/a"] = page("home", run), page(text, run)
        project.crawl(site, SITEMAPPER_CONTENT="main")
        assert changed(project) == expected


def test_only_pages_that_are_due_are_requested(project, site):
    def crawl(hours_later):
        if hours_later:
            project.sql(f"UPDATE pages SET fetched_at = fetched_at - {hours_later * 3600}")
        site.log.clear()
        project.crawl(site, SITEMAPPER_REVISIT="due", SITEMAPPER_SITEMAPS=True, DOWNLOAD_DELAY=0.01)
        assert len(project.records) == 3
        return sorted(path for path in site.paths if path != "/sitemap.xml")

    site.tree(3)
    site.sitemap("/2", lastmod="2020-01-01")
    assert crawl(0) == ["/", "/1", "/2"]
    assert crawl(1) == [] and all(record["not_modified"] for record in project.records)
    site.page("/1", body="Edited")
    assert crawl(24) == ["/", "/1", "/2"]
    assert crawl(13) == ["/1"]
    site.sitemap("/2", lastmod="2020-02-01")
    assert crawl(1) == ["/2"]


def test_unchanged_pages_are_stored_once_and_pruning_spares_them(project, site):
    site.etags = True
    site.tree(10)
    site["/9"] = Reply(html("/"), headers={"ETag": None})
    project.crawl(site)
    links, stored = project.run("export", "links").lines, project.sql("SELECT * FROM links")
    for _ in range(3):
        project.crawl(site, SITEMAPPER_KEEP_RUNS=2)
    assert project.sql("SELECT id FROM runs") == [(3,), (4,)]
    assert project.sql("SELECT * FROM links") == stored
    assert project.run("export", "links", "--run", 3).lines == links


def test_a_page_that_was_gone_is_not_carried_over(on_both, site):
    for routes in ({"/": html("/a"), "/a": html()}, {"/": html()}):
        site.routes = routes
        on_both.crawl(site)
    on_both.crawl(f"{site.url} {site.url}/a", SITEMAPPER_REVISIT="due")
    assert on_both.pages["/a"]["status"] == 404


def test_a_header_can_bring_noindex_and_take_it_away(project, site):
    site.etags = True
    seen = []
    for headers in ({}, {"X-Robots-Tag": "noindex"}, {}):
        site["/"] = Reply(html(), headers=headers)
        project.crawl(site)
        seen.append([project.pages["/"][key] for key in ("not_modified", "noindex", "changed")])
    assert seen[1:] == [[True, True, True], [False, False, True]]


def test_a_link_header_gives_the_canonical_of_a_file_and_of_a_304(project, site):
    site.etags = True
    for target in ("/old", "/new"):
        headers = {"Link": f'<{site.url}{target}>; rel="canonical"'}
        site["/"] = Reply(html("/a.pdf"), headers=headers)
        site["/a.pdf"] = Reply("pdf", type="application/pdf", headers=headers)
        project.crawl(site)
        assert [record["canonical"] for record in project.records] == [site.url + target] * 2
    assert project.pages["/"]["not_modified"]


def test_apache_answers_304_although_it_compresses(project):
    with TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        (folder / "www").mkdir()
        (folder / "www/tea").write_text(html(body="Tea " * 500))
        with apache(folder) as origin:
            for _ in range(2):
                project.crawl(f"{origin}/tea", ROBOTSTXT_OBEY=False)
        assert (folder / "access.log").read_text().splitlines() == ["/tea 200", "/tea 304"]
    assert project.sql("SELECT etag FROM pages")[0][0].endswith('-gzip"')
