"""The inventory, the workbook and JUnit XML, from one crawl of a site with hostile text."""

import csv
from contextlib import closing
from io import StringIO
from xml.etree import ElementTree

import openpyxl
import pytest
from support.cli import Project, by_path, short
from support.server import Reply, Site, html, redirect

from sitemapper.output.overview import for_owner

FORMULA = '=HYPERLINK("http://a.test/","x")'
RICH = "<r><t>x</t></r></is><f>1+1</f></r>"
MENU = '<nav><a href="/">Home</a> <a href="/about">About</a> <a href="/jobs">Jobs</a></nav>'


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    with closing(Site()) as site, closing(Project(tmp_path_factory.mktemp("tea"))) as project:

        def page(path, main, title=None, head=""):
            body = f"{head}{MENU}<main><h1>On {path}</h1><p>Some words. {main}</main>"
            site[path] = html(title=title or path, body=body)

        paths = ("/tea/green", "/tea/old", "/tea/print", "/list.pdf", "/moved")
        page("/", "".join(f'<a href="{path}">see</a> ' for path in paths))
        page("/about", '<a href="/gone">]]&gt; &amp;\x0b\uffff</a>', RICH.replace("<", "&lt;"))
        page("/tea/green", '<a href="/tea/black">a</a> <a href="/tea/black#top">b</a>', FORMULA)
        page("/tea/black", '<a href="/tea/black">self</a> <a href="http://a.test/">out</a>')
        page("/tea/print", "", head='<meta name="robots" content="noindex">')
        site["/tea/old"] = redirect("/tea/white")
        site["/moved"] = redirect("/about")
        page("/tea/white", "<p>more " * 300)
        site["/list.pdf"] = Reply(b"%PDF", headers={"Content-Type": "application/pdf"})
        project.crawl(site)
        yield project


def test_the_inventory_has_a_row_for_each_page(crawled):
    rows = by_path(crawled.ask("export", "inventory").lines)
    assert list(rows["/"]) == [
        *("url", "status", "indexable", "why_not", "depth", "section", "links_in", "links_out"),
        *("link_score", "words", "title", "description", "h1", "elapsed_ms", "bytes", "findings"),
    ]
    columns = ("indexable", "section", "depth", "links_in", "links_out", "findings")
    assert {path: tuple(row[name] for name in columns) for path, row in rows.items()} == {
        "/": (True, "/", 0, 5, 7, 2),
        "/about": (True, "/", 1, 5, 3, 1),
        "/jobs": (False, "/", 1, 6, 0, 1),
        "/gone": (False, "/", 2, 1, 0, 1),
        "/moved": (False, "/", 1, 1, 0, 1),
        "/list.pdf": (False, "/", 1, 1, 0, 0),
        "/tea/green": (True, "/tea/", 1, 1, 4, 0),
        "/tea/black": (True, "/tea/", 2, 1, 3, 0),
        "/tea/white": (True, "/tea/", 1, 1, 3, 0),
        "/tea/print": (False, "/tea/", 1, 1, 3, 0),
    }
    assert rows["/tea/print"]["why_not"] == "noindex"
    assert rows["/tea/white"]["words"] == 304
    assert rows["/about"]["h1"] == "On /about"
    assert max(row["link_score"] for row in rows.values()) == 100


def test_the_inventory_as_csv_has_no_formula(crawled):
    text = crawled.ask("export", "inventory", "--format", "csv").out
    titles = [row["title"] for row in csv.DictReader(StringIO(text))]
    assert f"'{FORMULA}" in titles


def workbook(project):
    project.run("report", "-o", "audit.xlsx")
    return openpyxl.load_workbook(project.folder / "audit.xlsx")


def test_the_workbook(crawled):
    book = workbook(crawled)
    assert book.sheetnames == ["Summary", "Edits", "Findings", "Inventory"]
    cells = [cell for sheet in book for row in sheet.iter_rows() for cell in row]
    assert {cell.data_type for cell in cells} == {"s", "n"}
    assert {FORMULA, RICH} <= {str(cell.value).strip() for cell in cells}
    for sheet in book.worksheets[1:]:
        assert sheet.freeze_panes == "B2"
        assert sheet.auto_filter.ref == sheet.dimensions

    edits = crawled.ask("report", "--by", "page", "--format", "json").json["fixes"]
    numbers = [str(number) for number in range(1, len(edits) + 1)]
    assert [str(cell.value) for cell in book["Edits"]["A"][1:]] == numbers
    dead = {short(row[3]): row for row in book["Findings"].values if row[4] == 404}
    assert dead["/jobs"][0] == 1
    assert dead["/jobs"][6:9] == ("The site's template", "link “Jobs”", 6)
    assert short(dead["/gone"][6]) == "/about"
    assert book["Inventory"].max_row == 11
    assert "SITEMAPPER_" not in str([cell.value for cell in cells])


def test_a_list_past_excels_limit_says_so(crawled):
    crawled.own_settings("from sitemapper.output.formats import xlsx\nxlsx.MOST_ROWS = 9")
    book = workbook(crawled)
    del crawled.env["SCRAPY_SETTINGS_MODULE"]
    assert book["Inventory"].max_row == 9
    assert "lacks 3 rows" in book["Inventory"]["A9"].value
    assert "The sheet Inventory lacks 3 rows" in str(list(book["Summary"].values))


def test_junit_has_a_case_for_each_edit(crawled):
    crawled.run("report", "-o", "junit.xml", "--fail-on", "broken", code=4)
    suite = ElementTree.parse(crawled.folder / "junit.xml").find("testsuite")
    edits = crawled.ask("report", "--by", "page", "--format", "json").json["fixes"]
    cases = suite.findall("testcase")
    assert len({case.get("name") for case in cases}) == len(edits) == int(suite.get("tests"))
    assert len(suite.findall("testcase/failure")) == int(suite.get("failures")) == len(edits)
    assert '"]]> &' in "".join(suite.itertext())


@pytest.mark.parametrize(("ceiling", "errors"), [(0, 0), (1, 1)])
def test_junit_without_edits_says_whether_the_site_was_checked(project, site, ceiling, errors):
    site.tree(3)
    project.crawl(site, CLOSESPIDER_PAGECOUNT=ceiling)
    suite = ElementTree.fromstring(project.run("report", "--format", "junit").out)[0]
    assert len(suite.findall("testcase")) == int(suite.get("tests")) == 1
    assert len(suite.findall("testcase/error")) == int(suite.get("errors")) == errors


@pytest.mark.parametrize(
    ("note", "plain"),
    [
        ("9 URLs over 2 clicks deep. To lift that: -s DEPTH_LIMIT=0", "9 URLs over 2 clicks deep."),
        ("Bad canonicals: crawl with -s SITEMAPPER_AUDIT=True", "Bad canonicals."),
        ("2 URLs ruled out by SITEMAPPER_DENY.", "2 URLs ruled out by the crawl's settings."),
        ("It is empty. Set SITEMAPPER_RENDER. Then look.", "It is empty. Then look."),
        ("301 to /A_B/?C_D=1, a well-known page", "301 to /A_B/?C_D=1, a well-known page"),
    ],
)
def test_an_owner_is_told_no_setting(note, plain):
    assert for_owner(note) == plain
