"""The checks of what pages say and load, and their limits."""

import json
import random
import threading
import time

import pytest
from support.cli import short
from support.server import Reply, html

from sitemapper.audit.checks.of_duplicates import Buckets
from sitemapper.heuristics.similarity import bands, signature, similarity, split_words
from sitemapper.heuristics.structured import faults_in
from sitemapper.heuristics.utility import utility_page


def prose(seed, words=120):
    return " ".join(f"w{n}" for n in random.Random(seed).choices(range(5000), k=words))


def article(path, *links, text=None, title=None, description=None, h1=1, head="", more=""):
    description = f"All about {path}" if description is None else description
    head += f'<meta name="description" content="{description}">'
    body = f"<main>{f'<h1>On {path}</h1>' * h1}<p>{text or prose(path)}</p>{more}</main>"
    return html(*links, title=title or f"On {path}", head=head, body=body)


def json_ld(text):
    return f'<script type="application/ld+json">{text}</script>'


def test_pages_that_waited_for_each_other_are_one_finding_about_the_server(project, site):
    one_worker = threading.Lock()

    def in_its_turn(hit):
        with one_worker:
            time.sleep(0.1)
        return article(hit.path)

    paths = [f"/{number}" for number in range(8)]
    site["/"] = article("/", *paths)
    for path in paths:
        site[path] = in_its_turn
    project.crawl(site, SITEMAPPER_AUDIT=True, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    found = project.findings("-s", 'SITEMAPPER_AUDIT_LIMITS={"page_ms": 450}', advice=True)
    (finding,) = (found["slow_page"][path] for path in paths if path in found["slow_page"])
    assert "several were asked for at once" in finding["detail"]


def test_advice_on_pages_and_files(on_both, site):
    images = '<img src="/bare.png"><img src="/line.png" alt=""><img src="/1.gif" width=1 height=1>'
    images += '<img src="/huge.jpg" alt="A"><img src="/streamed.jpg" alt="B">'
    noindex = '<meta name="robots" content="noindex">'
    pages = {
        "/untold": {"description": ""},
        "/same-a": {"description": "Great tea"},
        "/same-b": {"description": "Great tea"},
        "/long": {"title": "Tea " * 20},
        "/headless": {"h1": 0},
        "/two-heads": {"h1": 2},
        "/thin": {"text": "Coming soon, so please come back later."},
        "/near-a": {"text": f"{prose(1, 300)} in green"},
        "/near-b": {"text": f"{prose(1, 300)} in black"},
        "/pictures": {"more": images},
        "/unparsed": {"head": json_ld('{"@type": "Product", "name": "6" pot"}')},
        "/hidden": {"head": noindex, "description": "", "more": '<img src="/unseen.jpg">'},
        "/unrelated": {"head": '<link rel="canonical" href="/long">'},
    }
    for path, parts in pages.items():
        site[path] = article(path, **parts)
    site["/slow"] = Reply(article("/slow"), wait=0.3)
    site["/"] = article("/", *pages, "/slow")
    for path in ("/bare.png", "/line.png", "/1.gif"):
        site[path] = Reply(b"x", type="image/png")
    site["/huge.jpg"] = site["/unseen.jpg"] = Reply(b"x" * 30_000_000, type="image/jpeg")
    site["/streamed.jpg"] = Reply(type="image/jpeg", chunks=[b"x" * 100_000] * 7)
    on_both.crawl(site, SITEMAPPER_AUDIT=True)

    assert site.hits("/huge.jpg")[0].sent == 0
    found = on_both.findings("-s", 'SITEMAPPER_AUDIT_LIMITS={"page_ms": 299}', advice=True)
    assert "/slow" in found.pop("slow_page")
    assert {kind: set(urls) for kind, urls in found.items()} == {
        "bad_canonical": {"/long"},
        "bad_structured_data": {"/unparsed"},
        "heavy_file": {"/huge.jpg", "/streamed.jpg"},
        "missing_alt": {"/bare.png"},
        "near_duplicate": {"/near-a", "/near-b"},
        "thin_content": {"/thin"},
        "missing_description": {"/untold"},
        "duplicate_description": {"/same-a", "/same-b"},
        "long_title": {"/long"},
        "bad_h1": {"/headless", "/two-heads"},
    }
    severities = [each["severity"] for of_kind in found.values() for each in of_kind.values()]
    assert severities == ["error", "warning", *["advice"] * 12]


def test_a_plain_crawl_gives_no_advice_and_a_lifted_limit_fixes_nothing(project, site):
    site["/"] = article("/", title="Tea " * 20)
    project.crawl(site)
    assert project.findings(advice=True) == {}
    assert project.sql("SELECT 1 FROM documents WHERE facts LIKE '%signature%'") == []
    project.run("report", "--fail-on", "long_title", code=3)
    project.crawl(site, SITEMAPPER_AUDIT=True)
    project.run("report", "--fail-on", "long_title", code=4)
    project.crawl(site, SITEMAPPER_AUDIT=True)
    lifted = project.run("report", "--format", "json", SITEMAPPER_AUDIT_LIMITS={"title_length": 99})
    assert [short(each["url"]) for each in lifted.json["findings"] + lifted.json["fixed"]] == []


PRICE = {"@type": "Offer", "price": "5"}
CRUMB = {"@type": "ListItem", "position": 1, "name": "Tea"}


@pytest.mark.parametrize(
    ("block", "lacks"),
    [
        ({"@type": "Product", "name": "Tea", "offers": PRICE}, []),
        ({"@type": "Product", "name": "Tea", "offers": {"price": 0}}, []),
        ({"@type": "Product", "name": "Tea", "aggregateRating": {"ratingValue": 4}}, []),
        ({"@type": "Product", "name": "Tea"}, ["offers or review or aggregateRating"]),
        (
            {"@type": "Product", "name": " ", "offers": {"url": "/"}},
            ["name", "a price in its offers"],
        ),
        ({"@type": "Review", "itemReviewed": {"@type": "Product", "name": "Tea"}}, []),
        (
            {
                "@graph": [
                    {"@type": "Product", "name": "T", "offers": {"@id": "o"}},
                    {"@id": "o", **PRICE},
                ]
            },
            [],
        ),
        ({"@graph": [{"@type": "NewsArticle"}]}, ["headline"]),
        ({"@type": "BreadcrumbList", "itemListElement": [CRUMB | {"item": "/"}, CRUMB]}, []),
        ({"@type": "BreadcrumbList", "itemListElement": [CRUMB, CRUMB]}, ["an item's URL"]),
        (
            {"@type": "FAQPage", "mainEntity": [{"name": "Why?"}]},
            ["a question's name or acceptedAnswer"],
        ),
        ([{"@type": "Event", "name": "Fair", "startDate": "2030-01-01"}], ["location"]),
        ({"@type": "Organization"}, []),
        (7, []),
    ],
)
def test_what_structured_data_must_have(block, lacks):
    assert [fault.partition(" lacks ")[2] for fault in faults_in([json.dumps(block)])] == lacks


@pytest.mark.parametrize(
    ("source", "parses"),
    [("/*<![CDATA[*/{}/*]]>*/", True), (" ", True), ('{"a": 1,}', False), ("[" * 100_000, False)],
    ids=["CDATA", "empty", "a stray comma", "nested without end"],
)
def test_structured_data_must_parse(source, parses):
    assert (faults_in([source]) == []) == parses


@pytest.mark.parametrize("seed", range(5))
def test_similar_texts_share_a_band_and_others_do_not(seed):
    text = prose(seed, 400).split()
    edited, other = signature(text[:380] + prose("new", 20).split()), signature(prose("x").split())
    assert similarity(signature(text), edited) > 0.75
    assert similarity(signature(text), other) < 0.1
    assert set(bands(signature(text))) & set(bands(edited))
    assert not set(bands(signature(text))) & set(bands(other))


def test_text_without_spaces_has_words():
    assert split_words("緑茶 tea") == ["緑", "茶", "tea"]


def test_only_shared_labels_make_buckets():
    buckets = Buckets()
    for key in range(1000):
        buckets.add(key, f"own {key}", *(["shared"] if key in (3, 700) else []))
    assert list(buckets.shared()) == [[3, 700]]


@pytest.mark.parametrize(
    ("path", "has_form", "words", "use"),
    [
        ("/en/basket/", False, 10, "basket"),
        ("/accounts/login/?next=/a", True, 200, "account"),
        ("/index.php?title=Tea&action=edit", True, 500, "form"),
        ("/tea_1/reviews/add/", True, 300, "form"),
        ("/search?q=tea", False, 500, "search"),
        ("/docs/search.html", False, 900, None),
        ("/docs/add", False, 20, None),
        ("/products/picnic-basket", True, 20, None),
        ("/post/123", True, 20, None),
        ("/review/55", True, 300, None),
        ("/contact", True, 20, None),
    ],
)
def test_pages_that_nobody_searches_for(path, has_form, words, use):
    guess = utility_page(f"http://a.test{path}", has_form=has_form, main_words=words)
    assert (guess and guess.rule) == use


def test_a_site_is_no_worse_for_its_first_audit(project, site):
    site.page("/")
    project.crawl(site)
    project.crawl(site, SITEMAPPER_AUDIT=True)
    report = project.ask("report", "--format", "html").out
    assert "Checks made for the first time found" in report
    assert "Worse than" not in report
