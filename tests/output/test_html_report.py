"""The HTML report, in Chromium."""

import csv
import os
from contextlib import closing
from pathlib import Path

import pytest
from support.cli import Project, need
from support.server import Reply, Site, html, redirect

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

        def links(*targets):
            return "".join(f'<a href="{target}">See {target}</a> ' for target in targets)

        cups = [f"/cups/{name}" for name in "abcdef"]
        dead = "".join(f'<a href="/dead/{"x" * 80}{n}">{n}</a> ' for n in range(60))
        firsts = ("/tea", "/old", "/café", "/list", "/private", "/mended", "/cups/")
        page("/", links(*firsts, "http://elsewhere.test/"))
        page("/list", dead)
        page("/cups/", f"<ul><li>{'<li>'.join(map(links, cups))}</ul>")
        for cup in cups:
            page(cup, f'<a href="/saucer">Saucer for {cup[-1]}</a>')
        page("/tea", '<p>Steep it for two minutes.<p id="price">5</p>', "Green tea")
        page("/new", '<a href="/gone">Once</a> <img src="/gone.png">' + links("/big"))
        page("/big", '<img src="/big.png" alt="Big">')
        page("/caf%C3%A9", f'<a href="htp://x">{ESCAPED}</a>', ESCAPED)
        page("/hidden", "", "Hidden gem")
        site["/big.png"] = Reply(bytes(90_000), headers={"Content-Type": "image/png"})
        site["/old"] = redirect("/new")
        listed = "".join(f"<url><loc>{site.url}{path}</loc></url>" for path in ("/", "/hidden"))
        site["/sitemap.xml"] = Reply(f"<urlset>{listed}</urlset>".encode())
        site.robots("User-agent: *", "Disallow: /private")
        settings = {"SITEMAPPER_CHECK_ASSETS": True, "SITEMAPPER_SITEMAPS": True}
        settings |= {"SITEMAPPER_FIELDS": {"price": "#price::text"}, "SITEMAPPER_EXTRAS": "text"}
        project.crawl(site, **settings)
        page("/cups/", f"<ul><li>{'<li>'.join(map(links, reversed(cups)))}</ul>")
        page("/tea", '<p>Steep it for three minutes.<p id="price">6</p>', "Green tea")
        page("/hidden", links("/lost", "/mislaid"), "Hidden gem")
        site["/mended"] = Reply(b"Mended", headers={"Content-Type": "text/plain"})
        project.crawl(site, **settings)
        return written(project), site.url


def every_view(shop):
    report, origin = shop
    views = ("", "edits", "findings", "site", "changes", "pages", "operator")
    return [f"{report}#/{view}" for view in (*views, f"page?url={origin}/list")]


def rows_of(page):
    return page.locator("#view tbody tr")


def test_the_overview_and_the_drawings_need_no_script(visit, shop):
    report, origin = shop
    page = visit(report, java_script_enabled=False)
    expect(page.locator("h1")).to_have_text(origin.removeprefix("http://"))
    expect(page.locator("#verdict")).to_contain_text("The site has 67 errors")
    expect(page.locator("#since")).to_have_text(
        "Worse than at the last check: 2 new findings and 1 fixed."
    )
    expect(page.locator(".tile.advice")).to_contain_text("not checked")
    expect(page.locator("#not-checked")).to_contain_text("1 URL that robots.txt disallows.")
    expect(page.locator("#first-edits .place")).to_contain_text(["/list", "The site's template"])
    expect(page.locator("#first-edits")).to_contain_text("and 59 more like it")
    expect(page.locator("#trend tbody td.number:first-of-type")).to_have_text(["67", "66"])
    expect(page.locator("#sections .blocks b")).to_have_text(["Top level", "/cups/"])
    expect(page.locator("#few-links tbody tr")).to_contain_text(["Hidden gem"])
    expect(page.locator("#heaviest tr").first).to_contain_text("/big")


def test_a_dot_of_the_drawing_opens_its_pages(visit, shop):
    page = visit(f"{shop[0]}#/site")
    dots = page.locator("#depths tr", has_text="/cups/").locator(".dot")
    expect(dots).to_have_text(["1", "6"])
    dots.last.press("Enter")
    expect(rows_of(page)).to_have_count(6)


def test_only_the_operator_is_told_of_settings(visit, shop):
    page = visit(shop[0])
    told = []
    for address in every_view(shop):
        page.goto(address)
        expect(page.locator("main h2:visible")).to_have_count(1)
        told.append("SITEMAPPER_" in page.locator("main").inner_text())
    assert told == [address.endswith("operator") for address in every_view(shop)]


def test_a_page_has_its_own_view(visit, shop):
    page = visit(f"{shop[0]}#/pages?q=/new")
    page.get_by_role("link", name="/new", exact=True).first.press("Enter")
    expect(page.locator("#view h2")).to_be_focused()
    expect(page.locator("#path li")).to_have_text(["/", "/new"])
    headings = ["of its own: 3", "site's template: 1", "Links to it: 1", "from it: 4"]
    expect(page.locator("#view h3")).to_contain_text(headings)
    page.get_by_role("link", name="/gone", exact=True).first.click()
    expect(page.locator("#view dl")).to_contain_text("404")


def test_each_view_has_all_that_its_url_stands_for(visit, shop):
    report, origin = shop
    page = visit(f"{report}#/page?url={origin}/saucer")
    for name in "abcdef":
        expect(rows_of(page).first).to_contain_text(f"Saucer for {name}")
    page.goto(f"{report}#/page?url={origin}/sitemap.xml")
    expect(page.locator("#view h3").first).to_have_text("Findings of its own: 12")
    page.goto(f"{report}#/page?url=http://elsewhere.test/")
    expect(page.locator("#view h3").first).to_have_text("Findings: not checked")
    page.goto(f"{report}#/page?url={origin}/jobs")
    expect(rows_of(page).first).to_contain_text("It is on 14 pages")
    expect(page.locator("#view h3").last).to_have_text("Links to it: 14")


@pytest.mark.parametrize(("search", "edits"), [("broken", 10), ("404", 10), ("once", 1)])
def test_the_edits_are_found_by_kind_status_and_text(visit, shop, search, edits):
    page = visit(f"{shop[0]}#/edits")
    page.get_by_label("Search").fill(search)
    expect(page.locator("#view article")).to_have_count(edits)


def test_changes(visit, shop):
    page = visit(f"{shop[0]}#/changes")
    expect(rows_of(page).first).to_contain_text("Edited")
    expect(rows_of(page).filter(has_text="Green tea")).to_contain_text("Price: 5 → 6")
    expect(page.locator("#view ins")).to_contain_text(["three"])
    expect(rows_of(page).last).to_contain_text("Fixed/mended")
    expect(rows_of(page).filter(has_text="/cups/")).to_have_count(0)
    page.get_by_role("link", name="1 more page").click()
    expect(rows_of(page)).to_contain_text(["New order/cups/"])


def test_a_filter_has_an_address_and_its_rows_can_be_saved(visit, shop):
    page = visit(f"{shop[0]}#/findings?severity=error")
    expect(page.locator("#shown")).to_have_text("1 to 50 of 67 findings")
    page.get_by_role("button", name="Next").press("Enter")
    expect(rows_of(page)).to_have_count(17)
    page.get_by_label("Kind").select_option("broken")
    page.get_by_label("Search").fill("/cups/a")
    expect(rows_of(page)).to_have_count(1)
    page.get_by_role("link", name="Pages", exact=True).click()
    expect(page.locator("#view h2")).to_have_text("Every page")
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("/cups/a")
    expect(page.get_by_label("Kind")).to_have_value("broken")
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save 1 row as CSV").click()
    with Path(saving.value.path()).open(encoding="utf-8-sig") as file:
        saved = [(row["url"], row["pages"]) for row in csv.DictReader(file)]
    assert saved == [(f"{shop[1]}/saucer", "6")]


def test_back_returns_to_the_link_that_was_left_by(visit, shop):
    page = visit(f"{shop[0]}#/findings")
    link = rows_of(page).last.locator("a").first
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.press("Enter")
    expect(page.locator("#view h2")).to_be_focused()
    page.go_back()
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == top > 0


def test_a_line_of_the_edits_opens_just_its_findings(visit, shop):
    page = visit(f"{shop[0]}#/edits")
    page.get_by_role("link", name="and 59 more like it").click()
    expect(page.locator("#shown")).to_have_text("1 to 50 of 60 findings")


def test_text_stays_text_and_no_link_runs_a_script(visit, shop):
    page = visit(shop[0])
    for address in (*every_view(shop), f"{shop[0]}#/page?url=javascript:alert(1)"):
        page.goto(address)
        targets = page.locator("a").evaluate_all("all => all.map(a => a.getAttribute('href'))")
        assert all(target.startswith(("#/", shop[1])) for target in targets)
        assert page.locator("img").count() == 0
    page.goto(f"{shop[0]}#/pages?q=café")
    expect(page.locator("#view tbody tr")).to_contain_text([f"{MARKUP}/café"])


def test_nothing_is_cut_off_on_a_phone(visit, shop):
    page = visit(shop[0], viewport={"width": 375, "height": 700})
    for address in every_view(shop):
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_paper_has_the_owners_parts_and_every_edit(visit, shop):
    page = visit(f"{shop[0]}#/edits")
    edits = page.locator("#view article").count()
    page.goto(f"{shop[0]}#/")
    page.emulate_media(media="print")
    headings = ["The site has", "How the site is built", "Is it getting better?", "What to fix"]
    expect(page.locator("h2:visible")).to_contain_text(headings)
    expect(page.locator("#view article")).to_have_count(edits)


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 375)])
def test_axe_core_finds_nothing(visit, shop, scheme, width):
    axe = os.environ.get("SITEMAPPER_AXE") or pytest.skip("SITEMAPPER_AXE names no axe.min.js")
    page = visit(shop[0], color_scheme=scheme, viewport={"width": width, "height": 800})
    page.evaluate(Path(axe).read_text("utf-8"))
    for address in every_view(shop):
        page.goto(address)
        violations = page.evaluate("axe.run()")["violations"]
        assert [(each["id"], each["nodes"][0]["html"]) for each in violations] == []


def test_5_000_pages_put_one_screenful_in_the_document(visit, project, site):
    site.page("/", "/dead")
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    project.copy_page(4_999, "(n % 999) || '/p' || n")
    page = visit(written(project))
    expect(page.locator("p.notice").first).to_contain_text("partial")
    page.get_by_role("link", name="Pages", exact=True).click()
    expect(page.locator("#shown")).to_have_text("1 to 50 of 5,000 URLs")
    assert page.locator("*").count() < 2000
    page.get_by_label("Search").fill("p4999")
    expect(page.locator("#view tbody tr")).to_have_count(1)
