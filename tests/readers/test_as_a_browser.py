"""Markup, CSS and hrefs are read as a browser with scripts reads them."""

from datetime import UTC, datetime

import pytest
from support.reading import parse, targets

PIXEL = "<head><noscript><img src=/pixel>Turn scripts on</noscript>"


def test_a_noscript_does_not_end_the_head():
    head = "<link rel=canonical href=/c><link rel=alternate hreflang=de href=/de>"
    page = parse(f"{PIXEL}{head}<body>Tea", extras=("text",))
    assert page.canonical.canonical == "http://a.test/c"
    assert [alternate.code for alternate in page.facts.hreflang] == ["de"]
    assert page.extras["text"] == "Tea"
    assert targets(page) == ["/pixel"]


def test_only_the_links_of_a_noscript_count():
    inside = "<meta name=robots content=noindex><link rel=canonical href=/c><title>No</title>"
    page = parse(f"<noscript>{inside}<h1>No</h1><a href=/plain>Plain</a></noscript>")
    assert (page.facts.noindex, page.canonical, page.title, page.h1) == (False, None, "", [])
    assert [(link.url.canonical, link.text) for link in page.links] == [
        ("http://a.test/plain", "Plain")
    ]


@pytest.mark.parametrize(
    ("css", "files"),
    [
        ("p{background:-webkit-image-set(url(a.png) 1x, 'b.png' 2x)}", {"a.png", "b.png"}),
        ("p{background:image-set('a.avif' type('image/avif'), url('b.png'))}", {"a.avif", "b.png"}),
        ("/* behavior: url(x) */ p{background:url(a.png)}", {"a.png"}),
        ("p{behavior:url(x.htc);background:url(a.png)}", {"a.png"}),
        ("p{scroll-behavior:smooth;background:url(a.png)}", {"a.png"}),
        ("@supports (mask:url(x.svg)){p{mask:url(a.svg)}}", {"a.svg"}),
        ("@import 'a.css' supports(mask:url(x));@namespace url(x);p{content:'b'}", {"a.css"}),
        ("@-moz-document url(http://a.test/x){p{background:url(a.png)}}", {"a.png"}),
        pytest.param("p{a:image-set('a.png');b:" + "f(" * 50_000, {"a.png"}, id="deep"),
    ],
)
def test_the_files_that_css_loads(css, files):
    assert set(targets(parse(f"<style>{css}</style>"))) == {f"/d/{name}" for name in files}


@pytest.mark.parametrize(
    ("href", "is_malformed"),
    [
        ("http://[site]/", True),
        ("http://localhost:port/", True),
        ("https://https://b.test/", True),
        ("http://https//b.test/", True),
        ("https://b.testhttps://b.test/a", True),
        ("https://archive.test/web/2020/https://b.test/", False),
        ("https://b.test?to=https://c.test/", False),
        ("http://http:8080/", False),
    ],
)
def test_a_malformed_link_is_reported_and_not_followed(href, is_malformed):
    page = parse(f'<a href="{href}">A</a>')
    assert bool(page.facts.malformed) == is_malformed
    assert bool(page.links) != is_malformed


@pytest.mark.parametrize(
    ("link", "is_fine"),
    [
        ("<a href=#0>", True),
        ("<a href=#_>", True),
        ("<a href=#none>", True),
        ("<a href=#go role=button>", True),
        ("<li role=tab><a href=#go>", True),
        ("<a href=#go onclick=go()>", True),
        ("<a href=#go @click=go>", True),
        ("<a href=#go data-bs-toggle=collapse>", True),
        ("<a href=#go aria-expanded=false>", True),
        ("<a href=#go data-place=go>", True),
        ("<a href=#go class=js-menu>", True),
        ("<a href=#trade-popup>", True),
        ("<a href=#action%3Dopen>", True),
        ("<h2 id=user-content-go></h2><a href=#go>", True),
        ("<a href=#go>", False),
        ("<a href=#2>", False),
        ("<a href=#table-1 class=btn data-ga=toc>", False),
        ("<a href=#main class=skip-link role=button>", False),
    ],
)
def test_a_button_needs_no_place_to_lead_to(link, is_fine):
    page = parse(f"{link}Go</a>")
    assert (page.links[0].fragment in page.anchors) == is_fine


@pytest.mark.parametrize(
    ("rules", "hour"),
    [
        ("unavailable_after: 2020-09-21", 0),
        ("nofollow, unavailable_after: 2020-09-21T17:00:00+02:00", 15),
        ("unavailable_after: 21 Sep 2020 07:00:00 PST", 15),
        ("unavailable_after: 21 Sep 2020", 0),
        ("unavailable_after: Monday, 21-Sep-20 15:00:00 GMT, noarchive", 15),
        ("googlebot: unavailable_after: 2020-09-21", 0),
        ("otherbot: unavailable_after: 2020-09-21", None),
        ("unavailable_after: soon", None),
    ],
)
def test_unavailable_after(rules, hour):
    time = None if hour is None else datetime(2020, 9, 21, hour, tzinfo=UTC).timestamp()
    assert parse(f'<meta name=robots content="{rules}">').facts.unavailable_after == time
    assert parse("", {"x-robots-tag": rules}).facts.unavailable_after == time


STREAMED = """<head><title>Tea</title></head><body><nav>Menu</nav>
<main><!--$?--><template id="B:0"></template>Loading<!--$-->...<!--/$--><!--/$--><p>End</main>
<div hidden id="S:0"><h1>{0}</h1><template id="P:1"></template><link rel=canonical href=/c></div>
<div hidden id="S:1"><a href=/buy>Buy</a></div><script>$RS("S:1","P:1")</script>
<script>$RC=function(b,c){{}};$RC("B:0","S:0")</script>"""


def test_a_streamed_page_has_its_content():
    page = parse(STREAMED.format("Sencha"), extras=("text",))
    assert page.extras["text"] == "Menu Sencha Buy End"
    assert page.links[0].in_content
    assert page.canonical.canonical == "http://a.test/c"
    assert page.content_hash != parse(STREAMED.format("Assam")).content_hash


@pytest.mark.parametrize(
    ("markup", "is_content"),
    [
        ("<div role=tabpanel hidden>{}</div>", True),
        ("<div role=tabpanel style='display:none'>{}</div>", True),
        ("<div hidden=until-found>{}</div>", True),
        ("<button aria-expanded=false aria-controls=a>Why</button><p id=a hidden>{}</p>", True),
        ("<div class=faq-answer style='display:none'>{}</div>", True),
        ("<button aria-expanded=false aria-controls=a></button><p id=a role=menu hidden>{}", False),
        ("<p id=a hidden>{}</p>", False),
    ],
)  # fmt: skip
def test_a_closed_tab_is_content(markup, is_content):
    old, new = (parse(f"<main>Tea{markup.format(x)}", extras=("markdown",)) for x in ("Old", "New"))
    assert ("Old" in old.extras["markdown"]) == is_content
    assert (old.facts.main_hash != new.facts.main_hash) == is_content


@pytest.mark.parametrize("name", ["class=main", "id=content"])
def test_a_small_element_with_a_usual_name_is_not_the_content(name):
    markup = f"<div><div {name}><h1>Tea</h1></div></div><div><p>It is grown <a href=/a>here</a>."
    assert parse(markup).links[0].in_content


@pytest.mark.parametrize(
    "source", ["data-lazy-src=a.png", "data-original=a.png", "data-lazy-srcset='a.png 2x'"]
)
def test_a_lazy_image_is_checked_and_shown(source):
    page = parse(f"<p>Tea <img src='data:,' alt=Cup {source}>", extras=("markdown",))
    assert targets(page) == ["/d/a.png"]
    assert page.extras["markdown"] == "Tea ![Cup](http://a.test/d/a.png)"
