"""A built folder, checked under its real address."""

from pathlib import Path

import pytest
from support.cli import short
from support.server import html

from sitemapper.download.folder import Folder, NotInFolder


@pytest.fixture
def built(tmp_path):
    root = tmp_path / "built"
    for folder in ("docs", "empty"):
        (root / folder).mkdir(parents=True)
    (tmp_path / "secret.html").write_text("secret")
    (root / "docs/index.html").write_text(html("../café%20au%20lait.html", "gone.html"), "utf-8")
    (root / "café au lait.html").write_text(html(title="Milk"))
    (root / "out.html").symlink_to("../secret.html")
    (root / "up").symlink_to("..")
    (root / "latest").symlink_to("docs")
    (root / "loop").symlink_to("loop")
    return root


def test_the_host_is_answered_from_the_folder_and_others_are_asked(project, site, new_site, built):
    other = new_site()
    links = f"{site.url}/docs?a=1", f"{other.url}/there"
    (built / "index.html").write_text(html(*links, head="<link rel=stylesheet href=a.css>"))
    (built / "a.css").write_text("p { background: url(gone.png) }")
    (built / "robots.txt").write_text("User-agent: *\nCrawl-delay: 300")
    checks = {"SITEMAPPER_CHECK_ASSETS": True, "SITEMAPPER_CHECK_EXTERNAL": True}
    project.crawl(site, SITEMAPPER_DOCUMENT_ROOT=built, DOWNLOAD_DELAY=0.1, **checks)
    assert not site.log and other.paths == ["/there"] and min(other.gaps()) >= 0.1
    assert project.pages["/docs?a=1"]["final_url"] == f"{site.url}/docs/?a=1"
    assert project.pages["/caf%C3%A9%20au%20lait.html"]["title"] == "Milk"
    missing = {short(url) for (url,) in project.sql("SELECT url FROM urls WHERE status = 404")}
    assert missing == {"/docs/gone.html", "/gone.png", "/there"}


@pytest.mark.parametrize(
    ("path", "status"),
    [
        ("/docs", 301),
        ("/docs/", 200),
        ("/latest/index.html?v=2", 200),
        ("/docs/index.html/", 404),
        ("/empty/", 404),
        ("/out.html", 404),
        ("/up/secret.html", 404),
        ("/up", 404),
        ("/loop", 404),
        ("/../secret.html", 404),
        ("/%2e%2e%2fsecret.html", 404),
        ("/a%00", 404),
        ("/%ff", 404),
        ("/" + "a" * 300, 404),
    ],
)
def test_no_url_leads_outside_the_folder(built, path, status):
    assert Folder(built, "https://a.test/").find(f"https://a.test{path}").status == status


RULES = """# Moved pages
/old          /docs/
/news/*       /blog/:splat      302
/y/:year/:id  /blog/:id?y=:year 308  # by date
/store id=:id /blog/:id
/about        /shadowed
/docs/forced.html /about        301!
/             /de  302  Language=de
/slash        /slash/           301
https://www.a.test/* https://a.test/:splat 301!
/gone/*       /404.html         410
/api/*        https://api.test/:splat 200
/escape/*     /:splat           200
/app/*        /app/index.html   200
no rule at all
"""


@pytest.fixture
def hosted(built):
    (built / "app").mkdir()
    for name in ("index", "about", "404", "docs", "docs/404", "docs/forced", "app/index"):
        (built / f"{name}.html").write_text(name)
    (built / "_redirects").write_text(RULES.replace("\n", "\r\n"), "utf-8-sig")
    return built


def answer(folder, path):
    try:
        found = folder.find(f"https://a.test{path}")
    except NotInFolder:
        return "unknown"
    location = found.headers.get("Location", "").removeprefix("https://a.test")
    return f"{found.status} {found.file.read_text() if found.file else location}".strip()


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/about", "200 about"),
        ("/about.html", "200 about"),
        ("/about/", "301 /about"),
        ("/About", "404 404"),
        ("/docs", "200 docs"),
        ("/docs/none", "404 docs/404"),
        ("/", "200 index"),
        ("/old/?a=1", "301 /docs/?a=1"),
        ("/news/a/caf%C3%A9/", "302 /blog/a/caf%C3%A9/"),
        ("/news", "302 /blog/"),
        ("/newsletter", "404 404"),
        ("/y/2020/tea", "308 /blog/tea?y=2020"),
        ("/store?id=7", "301 /blog/7"),
        ("/store", "404 404"),
        ("/docs/forced.html", "301 /about"),
        ("/slash/", "404 404"),
        ("/gone/x", "410 404"),
        ("/api/x", "unknown"),
        ("/app/orders/7", "200 app/index"),
        ("/escape/..%2fsecret.html", "404 404"),
        ("/_redirects", "404 404"),
    ],
)
def test_a_folder_answers_as_its_host(hosted, path, expected):
    assert answer(Folder(hosted, "https://a.test/"), path) == expected


@pytest.mark.parametrize(
    ("start", "path", "expected"),
    [
        ("/v2/", "/v2/about", "200 about"),
        ("/v2", "/v2", "301 /v2/"),
        ("/v2/en/about", "/v2/en/", "200 index"),
        ("/v2/", "/v2/old", "301 /v2/docs/"),
        ("/v2/", "/about", "404"),
        ("/v2/", "/pricing", "unknown"),
        ("/docs/", "/about", "200 about"),
        ("/typo.html", "/typo.html", "404 404"),
    ],
)
def test_a_folder_stands_for_a_start_path_that_it_lacks(hosted, start, path, expected):
    assert answer(Folder(hosted, f"https://a.test{start}"), path) == expected


def test_the_report_counts_the_links_that_rely_on_clean_urls(project, built):
    (built / "index.html").write_text(html("about", "about#top", "about.html", "/shop"))
    (built / "about.html").write_text(html())
    project.crawl("https://a.test/manual/", SITEMAPPER_DOCUMENT_ROOT=built)
    assert "2 links rely on" in project.ask("report").out
    assert "broken" not in project.findings()

    project.crawl("https://a.test/manual/", SITEMAPPER_DOCUMENT_ROOT=built, SITEMAPPER_CLEAN_URLS=0)
    assert list(project.findings()["broken"]) == ["https://a.test/manual/about"]


def test_a_folder_as_the_start_names_the_setting(project):
    assert "SITEMAPPER_DOCUMENT_ROOT" in project.crawl("./site/", code=2).err


def test_sqlites_manual_as_a_folder(project):
    root = Path("/usr/share/doc/sqlite3")
    if not (root / "index.html").exists():
        pytest.skip("Debian's sqlite3-doc is not installed")
    project.crawl("https://docs.test/index.html", SITEMAPPER_DOCUMENT_ROOT=root, DOWNLOAD_DELAY=1)
    findings = project.findings()
    assert (len(findings["broken"]), len(findings["broken_fragment"])) == (426, 31)
