"""The HTML report, in Chromium."""

import pytest
from support.cli import need
from support.server import html

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = "</script><img src=x onerror=alert(1)><!--"


@pytest.fixture
def open_report(project):
    problems = []
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        page = driver.chromium.launch(executable_path=need("chromium"), args=offline).new_page()
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda sent: sent.url.startswith("file:") or problems.append(sent))

        def open_report():
            project.run("report", "-o", "report.html")
            page.goto((project.folder / "report.html").as_uri())
            return page

        yield open_report
    assert not problems


def test_the_report(project, site, open_report):
    escaped = MARKUP.replace("<", "&lt;")
    site.page("/", *(f"/docs/{n}" for n in range(60)), "/shop/a", "/shop/b")
    for n in range(60):
        site.page(f"/docs/{n}", title=f"Chapter {n}")
    site["/shop/a"] = html(title=escaped, body=f'<a href="/shop/b">{escaped}</a>')
    project.crawl(site)
    site.page("/docs/7", title="Renamed")
    project.crawl(site)
    page = open_report()

    expect(page.locator("header")).to_contain_text("complete")
    expect(page.locator("#headline strong")).to_have_text(["63", "1", "0", "0", "0", "1"])
    expect(page.locator("#broken")).to_contain_text(f"on {site.url}/shop/a “{MARKUP}”")
    expect(page.locator("#changes")).to_contain_text('title: "Chapter 7" -> "Renamed"')
    expect(page.locator("#by-status tr")).to_have_text(["20062", "4041"])
    assert page.locator("img").count() == 0

    rows = page.locator("#table tbody tr")
    expect(rows).to_have_count(50)
    page.get_by_role("button", name="Next").press("Enter")
    expect(rows).to_have_count(13)
    page.get_by_label("Search").fill("onerror")
    expect(rows).to_contain_text([MARKUP])
    page.get_by_label("Search").fill("")
    page.get_by_role("button", name="Status").press("Enter")
    page.keyboard.press("Enter")
    expect(rows.first).to_contain_text("404")
    page.get_by_label("Health").select_option("faulty")
    expect(rows).to_have_count(2)

    page.get_by_role("button", name="shop/, 2 pages").press("Enter")
    expect(page.locator("#trail")).to_contain_text("shop/")
    page.keyboard.press("Enter")
    expect(rows).to_contain_text([f"{site.url}/shop/b"])


def test_100_000_pages_put_one_screenful_in_the_document(project, site, open_report):
    site.page("/", "/dead")
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    project.copy_page(99_999, "(n % 999) || '/p' || n")
    page = open_report()
    expect(page.locator(".notice")).to_contain_text("partial")
    expect(page.locator("#shown")).to_have_text("1 to 50 of 100,000 pages")
    assert page.locator("*").count() < 2000
    page.get_by_label("Search").fill("p99999")
    expect(page.locator("#table tbody tr")).to_have_count(1)
