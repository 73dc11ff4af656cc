"""A crawl of a CMS ends by itself and does no harm."""

from urllib.parse import parse_qsl, urlsplit

from support.cli import short
from support.server import Reply, html, redirect

NOINDEX = '<meta name="robots" content="noindex">'
ARTICLES = 120


def wiki(hit):
    """Its articles are only in noindex lists, and each has views that never end."""
    query = dict(parse_qsl(urlsplit(hit.path).query))
    name, revision = query.get("id"), int(query.get("rev", 0))
    if hit.path == "/":
        return html(*(f"/w.php?do=list&shelf={n}" for n in range(ARTICLES)))
    if query.get("do") == "list":
        return html(f"/w.php?id=a{query['shelf']}", head=NOINDEX)
    if "do" in query:
        diffs = [f"/w.php?do=diff&id={name}&rev={revision * 5 + n}" for n in range(1, 6)]
        return html(f"/w.php?id={name}", *diffs, head=NOINDEX)
    if "sort" in query:
        return html(head=f'<link rel="canonical" href="/w.php?id={name}">')
    views = (f"/w.php?id={name}&{view}" for view in ("do=history", "do=source", "sort=date"))
    return html(*views, title=name)


def test_a_wiki_ends_with_all_its_articles_and_few_views(project, site):
    site.robots()
    site.fallback = wiki
    result = project.crawl(site)
    assert sum(path.startswith("/w.php?id=") and "&" not in path for path in site.paths) == ARTICLES
    assert len(site.paths) < 2 * ARTICLES + 100
    cut = project.ask("export", "skipped").lines
    assert {(row["reason"], row["detail"]) for row in cut} == {("trap", "views")}
    assert project.summary["outcome"] == "complete" and "views" in result.err


def filtered_changes(hit):
    """A noindex list with twelve filters to combine. Only one of its forms leads to an article."""
    path, _, query = hit.path.partition("?")
    names = set(dict(parse_qsl(query))) - {"show"}
    if path == "/":
        return html("/w.php?show=changes")
    if "article" in names:
        return html(title="Article")
    toggled = (names ^ {f"hide{n}"} for n in range(12))
    links = ["/w.php?show=changes" + "".join(f"&{n}=1" for n in sorted(each)) for each in toggled]
    return html(*links, *["/w.php?article=1&show=changes"] * (len(names) == 2), head=NOINDEX)


def test_filters_that_combine_end_soon(project, site):
    site.robots()
    site.fallback = filtered_changes
    project.crawl(site)
    assert "/w.php?article=1&show=changes" in site.paths and len(site.paths) < 150
    assert project.summary["outcome"] == "complete"


def test_links_that_act_are_not_requested(project, site):
    acting = [
        "/logout",
        "/w?do=edit",
        "/p?action=delete&id=7",
        "/?add-to-cart=7",
        "/p?_wpnonce=t0ken",
    ]
    site["/"] = "".join(f'<a href="{href}">' for href in (*acting, "/docs/sql-delete.html", "/go"))
    site["/go"] = redirect("/posts/7/delete")
    project.crawl(f"http://me:pw@{site.host}/", SITEMAPPER_EXTRAS="links")
    # The start page is asked for again, to see that the login holds.
    assert [path for path in site.paths if path != "/"] == ["/docs/sql-delete.html", "/go"]
    assert list(project.skipped().values()) == ["action"] * 6
    assert b"t0ken" not in project.everything_written()
    project.crawl(site, SITEMAPPER_FOLLOW_ACTIONS=True)
    assert set(acting) <= set(site.paths)


def test_a_list_of_urls_is_checked_without_its_links(project, site):
    site.page("/a", "/linked", body='<img src="/i.png">')
    site["/old"] = redirect("/new")
    site.page("/new", "/linked")
    settings = {"SITEMAPPER_FOLLOW_LINKS": False, "SITEMAPPER_AUDIT": True}
    project.crawl(f"{site.url}/a {site.url}/old {site.url}/dead", **settings)
    assert site.paths == ["/a", "/old", "/new", "/dead"]
    assert project.summary["outcome"] == "complete"


def test_an_audit_requests_what_pages_and_stylesheets_name(on_both, site, new_site):
    cdn = new_site()
    cdn["/map.txt"] = Reply(f"{site.url}/listed", type="text/plain")
    site.robots(f"Sitemap: {cdn.url}/map.txt")
    head = """<link rel=canonical href=/original><link rel=alternate hreflang=de href=/de>
              <link rel=stylesheet href=/a.css>"""
    site.page("/", head=head)
    site.page("/original", "/behind")
    site["/a.css"] = Reply('@import "b.css";', type="text/css")
    site["/b.css"] = Reply("p { background: url(gone.png) }", type="text/css")
    on_both.crawl(site, SITEMAPPER_AUDIT=True)
    made_up = [path for path in site.paths if "no-such-page" in path]
    expected = ["/", "/listed", "/original", "/de", "/a.css", "/b.css", "/gone.png", *made_up]
    assert len(made_up) == 1 and sorted(site.paths) == sorted(expected)
    assert [short(record["url"]) for record in on_both.records] == ["/", "/listed"]


def test_the_type_of_a_file_that_is_answered_with_a_page_is_stored(project, site):
    site.page("/", body='<img src="/gone.png">')
    site.page("/gone.png")
    project.crawl(site, SITEMAPPER_CHECK_ASSETS=True)
    assert project.sql("SELECT content_type FROM urls WHERE kind = 'asset'") == [("text/html",)]


def test_a_login_with_a_return_address_ends_although_it_is_not_noindex(project, site):
    posts = [f"/post{n}" for n in range(60)]
    site.robots()
    site.page("/", *posts)
    for post in posts:
        site.page(post, f"/login?next={post}")
    site.fallback = html(title="Log in", body="Log in")
    project.crawl(site)
    assert set(posts) < set(site.paths)
    assert sum(path.startswith("/login") for path in site.paths) < len(posts) * 0.6


def test_articles_that_all_name_the_home_page_as_canonical_are_no_views(project, site):
    site.robots()
    site.page("/", *(f"/read?id={n}" for n in range(80)))
    site.fallback = lambda hit: html(body=hit.path, head='<link rel="canonical" href="/">')
    project.crawl(site)
    assert len(project.records) == 81


def test_of_the_files_that_only_views_embed_a_sample_is_checked(project, site):
    icons = "".join(f'<img src="/icon.php?n={n}">' for n in range(120))
    site.page("/", "/tools", "/later")
    site.page("/tools", head=NOINDEX, body=icons)
    site.page("/later", body='<img src="/icon.php?n=119">')
    site["/icon.php?n=119"] = Reply(status=404)
    site.fallback = Reply("an icon", type="image/png")
    project.crawl(site, SITEMAPPER_CHECK_ASSETS=True)
    assert sum("icon" in path for path in site.paths) == 51
    assert list(project.findings()["broken"]) == ["/icon.php?n=119"]
    assert set(project.skipped().values()) == {"trap"}


def test_the_same_views_are_read_after_a_kill(project, site):
    site.robots()
    site.fallback = filtered_changes
    project.crawl(site)
    whole = sorted(record["url"] for record in project.records)
    site.log.clear()
    process = project.begin(site)
    site.wait_for(30)
    process.kill()
    process.finish(None)
    project.crawl(site)
    assert sorted(record["url"] for record in project.records) == whole


def test_a_pages_exports_end_soon_and_its_downloads_are_all_checked(project, site):
    site.page("/", *(f"/ticket/{n}" for n in range(30)))
    for n in range(30):
        site.page(f"/ticket/{n}", "?format=csv", "?get=file")
        site[f"/ticket/{n}?format=csv"] = Reply("a,b", type="text/csv")
        site[f"/ticket/{n}?get=file"] = Reply("%PDF", type="application/pdf")
    project.crawl(site)
    assert 10 <= sum("csv" in path for path in site.paths) <= 16
    assert sum("file" in path for path in site.paths) == 30
