"""A built folder, checked under its real address."""

from pathlib import Path

import pytest
from support.cli import short
from support.server import html

from sitemapper.download.folder import Folder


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
    assert Folder(built).find(f"https://a.test{path}").status == status


def test_a_folder_as_the_start_names_the_setting(project):
    assert "SITEMAPPER_DOCUMENT_ROOT" in project.crawl("./site/", code=2).err


def test_sqlites_manual_as_a_folder(project):
    root = Path("/usr/share/doc/sqlite3")
    if not (root / "index.html").exists():
        pytest.skip("Debian's sqlite3-doc is not installed")
    project.crawl("https://docs.test/index.html", SITEMAPPER_DOCUMENT_ROOT=root, DOWNLOAD_DELAY=1)
    findings = project.findings()
    assert (len(findings["broken"]), len(findings["broken_fragment"])) == (426, 31)
