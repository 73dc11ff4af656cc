"""The HTML report, in Chromium."""

import csv
import os
from contextlib import closing
from pathlib import Path

import pytest
from support.cli import Project, need
from support.server import Site, html, redirect

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
expect.set_options(timeout=30_000)

MARKUP = "</script><img src=x onerror=alert(1)><!--"
ESCAPED = MARKUP.replace("<", "&lt;")
MENU = '<nav><a href="/jobs">Jobs</a></nav>'


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        offline = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        yield driver.chromium.launch(executable_path=need("chromium"), args=offline)


@pytest.fixture
def visit(browser):
    """Opens an address, and fails the test on any error, dialog or request."""
    problems = []

    def visit(address, **options):
        page = browser.new_page(**options)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, lambda problem: problems.append(problem))
        page.on("request", lambda sent: sent.url.startswith("file:") or problems.append(sent))
        page.goto(address)
        return page

    yield visit
    for context in browser.contexts:
        context.close()
    assert not problems


def written(project):
    project.run("report", "-o", "report.html")
    return (project.folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    """The address of a shop's report after two runs, and the shop's own."""
    with closing(Site()) as site, closing(Project(tmp_path_factory.mktemp("shop"))) as project:

        def page(path, main, title=None):
            site[path] = html(title=title or path, body=f"{MENU}<main>{path} {main}</main>")

        dead = "".join(f'<a href="/dead/{"x" * 80}{n}">{n}</a> ' for n in range(60))
        links = ("/tea", "/old", "/café", "/list", "/private", "/mended")
        page("/", "".join(f'<a href="{link}">link</a> ' for link in links))
        page("/list", dead)
        page("/tea", '<p>Steep it for two minutes.<p id="price">5</p>')
        page("/new", '<a href="/gone">Once</a> <a href="/gone">Twice</a> <img src="/gone.png">')
        page("/caf%C3%A9", f'<a href="htp://x">{ESCAPED}</a>', ESCAPED)
        site["/old"] = redirect("/new")
        site.robots("User-agent: *", "Disallow: /private")
        settings = {"SITEMAPPER_CHECK_ASSETS": True, "SITEMAPPER_EXTRAS": "text"}
        settings["SITEMAPPER_FIELDS"] = {"price": "#price::text"}
        project.crawl(site, **settings)
        page("/tea", '<p>Steep it for three minutes.<p id="price">6</p>')
        page("/mended", "")
        project.crawl(site, **settings)
        return written(project), site.url


def every_view(shop):
    report, origin = shop
    views = ("", "edits", "findings", "changes", "pages", f"page?url={origin}/list")
    return [f"{report}#/{view}" for view in views]


def test_the_overview_needs_no_script(visit, shop):
    report, origin = shop
    page = visit(report, java_script_enabled=False)
    expect(page.locator("h1")).to_have_text(origin)
    expect(page.locator("#verdict")).to_contain_text("65 findings (64 serious)")
    expect(page.locator("#not-checked")).to_contain_text("1 URL that robots.txt disallows.")
    expect(page.locator("#not-checked a")).to_have_text(["/private"])
    places = ["/list 60 findings", "The site's template", "/new 2 findings", "/café 1 finding"]
    expect(page.locator("#first-edits .place")).to_contain_text(places)
    expect(page.locator("#first-edits")).to_contain_text('"Once" (2 times)')
    expect(page.locator("#first-edits")).to_contain_text(MARKUP)
    expect(page.locator("#kinds td")).to_have_text(["63", "1", "1"])


def test_a_page_has_its_own_view(visit, shop):
    page = visit(shop[0])
    page.get_by_role("link", name="/new", exact=True).first.press("Enter")
    expect(page.locator("#view h2")).to_be_focused()
    expect(page.locator("#path li")).to_have_text(["/", "/new"])
    headings = ["of its own: 2", "in its template: 1", "Changes: 0", "Links to it", "from it: 3"]
    expect(page.locator("#view h3")).to_contain_text(headings)
    page.get_by_role("link", name="/gone", exact=True).first.click()
    expect(page.locator("#view dl")).to_contain_text("404")


def test_changes(visit, shop):
    page = visit(f"{shop[0]}#/changes")
    expect(page.locator("#view tbody tr").first).to_contain_text("Fixed/mended")
    expect(page.locator("#view")).to_contain_text("price: 5 → 6")
    expect(page.locator("#view ins")).to_contain_text(["three"])


def test_a_filter_has_an_address_and_its_rows_can_be_saved(visit, shop):
    page = visit(f"{shop[0]}#/findings")
    rows = page.locator("#view tbody tr")
    expect(page.locator("#shown")).to_have_text("1 to 50 of 65 findings")
    page.get_by_role("button", name="Next").press("Enter")
    expect(rows).to_have_count(15)
    page.get_by_label("Kind").select_option("broken")
    page.get_by_label("Search").fill("gone")
    expect(rows).to_have_count(2)
    page.get_by_role("link", name="Pages", exact=True).click()
    expect(page.locator("#view h2")).to_have_text("Pages")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("gone")
    expect(page.get_by_label("Kind")).to_have_value("broken")
    expect(rows).to_have_count(2)
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as CSV").click()
    with Path(saving.value.path()).open(encoding="utf-8-sig") as file:
        saved = [row["url"] for row in csv.DictReader(file)]
    assert saved == [f"{shop[1]}/gone", f"{shop[1]}/gone.png"]


def test_back_returns_to_the_link_that_was_left_by(visit, shop):
    page = visit(f"{shop[0]}#/findings")
    link = page.locator("#view tbody tr a").last
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.press("Enter")
    expect(page.locator("#view h2")).to_be_focused()
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == top > 0


def test_a_line_of_the_edits_opens_just_its_findings(visit, shop):
    page = visit(f"{shop[0]}#/edits")
    page.get_by_role("link", name="60 like").click()
    expect(page.locator("#shown")).to_have_text("1 to 50 of 60 findings")


def test_text_stays_text_and_no_link_runs_a_script(visit, shop):
    page = visit(shop[0])
    for address in (*every_view(shop), f"{shop[0]}#/page?url=javascript:alert(1)"):
        page.goto(address)
        targets = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        assert all(target.startswith(("#/", shop[1])) for target in targets)
        assert page.locator("img").count() == 0
    page.goto(f"{shop[0]}#/pages?q=café")
    expect(page.locator("#view tbody tr")).to_contain_text([f"/café{MARKUP}"])


def test_nothing_is_cut_off_on_a_phone(visit, shop):
    for address in every_view(shop):
        page = visit(address, viewport={"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_paper_has_every_finding(visit, shop):
    page = visit(shop[0])
    page.emulate_media(media="print")
    expect(page.locator("#verdict")).to_be_visible()
    expect(page.locator("#view tbody tr")).to_have_count(65)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_core_finds_nothing(visit, shop, scheme, width):
    axe = os.environ.get("SITEMAPPER_AXE") or pytest.skip("SITEMAPPER_AXE names no axe.min.js")
    page = visit(shop[0], color_scheme=scheme, viewport={"width": width, "height": 800})
    page.evaluate(Path(axe).read_text("utf-8"))
    for address in every_view(shop):
        page.goto(address)
        violations = page.evaluate("axe.run()")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []


def test_100_000_pages_put_one_screenful_in_the_document(visit, project, site):
    site.page("/", "/dead")
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    project.copy_page(99_999, "(n % 999) || '/p' || n")
    page = visit(written(project))
    expect(page.locator("p.notice")).to_contain_text("partial")
    page.get_by_role("link", name="Pages", exact=True).click()
    expect(page.locator("#shown")).to_have_text("1 to 50 of 100,000 URLs")
    assert page.locator("*").count() < 2000
    page.get_by_label("Search").fill("p99999")
    expect(page.locator("#view tbody tr")).to_have_count(1)
