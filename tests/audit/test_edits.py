"""One cause is one edit, in every format."""

import csv
import re

from support.cli import short
from support.server import html

FORM = "<form><textarea></textarea></form>"
DEAD = '<a href="/liner">Matching liner</a> <a href="www.care.test">Care</a>'


def page(name, *links, text="", head="", lang="en"):
    anchors = "".join(f'<a href="{link}">More</a>' for link in links)
    body = f"<nav><a href='/'>Home</a></nav><main><h1>{name}</h1>{text}{anchors}</main>"
    return html(title=name, head=head, body=body).replace("<title>", f"<html lang={lang}><title>")


def alternates(**paths):
    return "".join(f'<link rel=alternate hreflang={c} href="{p}">' for c, p in paths.items())


def build_shop(site):
    names = {1: "Boot", 2: "Fleece", 3: "Fleece", 4: "Tent"}
    listed = ["/", "/news/", "/news/sale"]
    for number, name in names.items():
        paths = {code: f"/{code}/p{number}/" for code in ("en", "de")}
        text = f"Made in {number} ways. {DEAD if number == 1 else ''}"
        for code, path in paths.items():
            site[path] = page(
                name, f"{path}reviews/add/", text=text, head=alternates(**paths), lang=code
            )
            site[f"{path}reviews/add/"] = page(name, path, text=text + FORM, lang=code)
            listed.append(path)
    for size in ("", "-s", "-m", "-l"):
        site[f"/coat{size}"] = page(f"Coat{size}", head='<link rel=canonical href="/old-coat">')
    twice = '<a href="/gone">first</a> <a href="/gone">second</a>'
    site["/news/sale"] = page("Sale", text=twice)
    site["/news/"] = page("News", text=f'<h2><a href="/news/sale">Sale</a></h2>{twice}')
    site["/basket/"] = page("Basket", text="Your basket is empty.")
    site["/login/"] = page("Login", text="<input type=password>")
    site["/"] = page("Shop", *site.routes)
    site.sitemap(*listed)


def test_each_cause_is_one_edit(project, site):
    build_shop(site)
    project.crawl(site, SITEMAPPER_AUDIT=True)
    edits = project.ask("report", "--by", "page", "--format", "json").json["fixes"]
    errors = {short(edit["page"]): edit["pages"] for edit in edits if edit["severity"] == "error"}
    assert errors == {"/en/p1/": 4, "/coat": 4, "/news/sale": 2}
    warnings = {short(edit["title"]) for edit in edits if edit["severity"] == "warning"}
    assert warnings == {
        "Forms, to be marked noindex: 8 pages",
        "The basket, to be marked noindex",
        "Login and account pages, to be marked noindex",
        "/en/p2/ and 3 related pages",
    }
    severities = [edit["severity"] for edit in edits]
    assert severities == sorted(severities, key=["error", "warning", "advice"].index)

    found = project.findings()
    products = {url for url in found["duplicate_title"] if "reviews" not in url}
    assert products == {"/en/p2/", "/en/p3/", "/de/p2/", "/de/p3/"}
    assert "noindex" in found["not_in_sitemap"]["/basket/"]["detail"]
    assert not products.intersection(found.get("duplicate", ()))

    text = project.ask("report", "--by", "page").out
    assert '"first" and "second"' in text
    assert len(re.findall(r"^ ?\d+\. ", text, re.MULTILINE)) == len(edits)
    markdown = project.ask("report", "--by", "page", "--format", "markdown").out
    assert markdown.count("- [ ]") == len(edits)
    sheet = project.ask("report", "--by", "page", "--format", "csv").out
    assert len({row["edit"] for row in csv.DictReader(sheet.splitlines())}) == len(edits)
    screen = project.ask("report").out.splitlines()
    assert len(screen) <= 40
    assert all(any(url in line for line in screen) for url in ("/liner", "/gone", "/old-coat"))


def test_a_wikis_missing_pages_are_one_edit_and_news_is_counted_both_ways(project, site):
    def build(*more):
        site["/"] = page("Wiki", *(f"/wiki/{n}" for n in range(12)), *more)
        project.crawl(site)

    for n in range(12):
        site[f"/wiki/{n}"] = page(f"Article {n}", f"/w?title=Missing{chr(65 + n)}&action=view")
    build("/mended")
    build("/new-a", "/new-b", "/new-c")
    edits = project.ask("report", "--by", "page", "--format", "json").json["fixes"]
    assert [(edit["pages"], len(edit["findings"])) for edit in edits] == [(12, 12), (1, 3)]
    for form in ("text", "markdown"):
        assert "3 new findings, and 1 fixed" in project.ask("report", "--format", form).out


def test_pages_that_all_name_the_home_pages_as_alternates_are_no_family(project, site):
    homes = alternates(en="/", de="/de/")
    site["/de/"] = page("Start", head=homes, lang="de")
    for n in range(6):
        site[f"/{n}"] = page("Tea", f"/dead-{n}", text=f"Number {n}", head=homes)
    site["/"] = page("Home", *site.routes, head=homes)
    project.crawl(site)
    edits = project.ask("report", "--by", "page", "--format", "json").json["fixes"]
    assert [edit["pages"] for edit in edits] == [1, 1, 1, 1, 1, 1, 6]


def test_a_link_that_a_template_writes_with_each_pages_number_is_one_edit(project, site):
    for number, name in enumerate(("Oak", "Elm", "Ash")):
        site[f"/{name}"] = page(name, text=f'<a href="/print?id={number}">Print</a>')
        site[f"/on-{name}"] = page(f"On {name}", text=f'<a href="/old?id={number}">{name}</a>')
    site["/"] = page("Trees", *site.routes)
    project.crawl(site)
    edits = project.ask("report", "--by", "page", "--format", "json").json["fixes"]
    assert [edit["pages"] for edit in edits] == [3, 1, 1, 1]


def test_a_place_that_many_pages_lack_is_one_edit(project, site):
    for name in ("oak", "elm", "ash"):
        site[f"/{name}"] = page(name, "#comments", text=f"All about the {name}.")
    site["/"] = page("Trees", "/oak#bark", *site.routes)
    project.crawl(site)
    edits = project.ask("report", "--by", "page", "--format", "json").json["fixes"]
    assert [edit["pages"] for edit in edits] == [3, 1]
    assert edits[0]["title"].endswith("3 pages with a link to #comments")
