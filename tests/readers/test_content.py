"""A page's main content: what changes it, and the fields and extras that are taken from a page."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.reading import parse

from benchmarks import markdown
from sitemapper.config.selectors import read_field
from sitemapper.errors import UsageError
from sitemapper.readers.facts import Facts

LAYOUTS = {
    "landmarks": "<header>{0}</header><main><nav>{0}</nav>{1}</main><footer>{0}</footer>",
    "roles": "<div role=banner>{0}</div><div role=main>{1}</div><div>{0}</div>",
    "no main": "<nav>{0}</nav><div>{1}</div><aside>{0}</aside><footer>{0}</footer>",
    "names": "<div id=header>{0}</div><div id=content>{1}</div><div class=sidebar>{0}</div>",
    "no content name": "<div>{1}</div><div class=sidebar>{0}</div><div id=footer>{0}</div>",
    "a footer by its name": "<div>{1}</div><div id=page-footer>{0}</div><p class=footer>{0}</p>",
    "a section as footer": "<div>{1}</div><section id=footer>{0}</section>",
}


def main_hash(markup, **options):
    return parse(f"<main><h1>Tea</h1>{markup}</main>", **options).facts.main_hash


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_template_is_no_part_of_the_main_content(layout):
    def page(clock, price):
        return parse(
            layout.format(f"<a href=/t>{clock}</a>", f"<h1>Tea</h1><a href=/c>{price}</a>")
        )

    first, later, dearer = page("9:00", 5), page("9:01", 5), page("9:00", 6)
    assert first.facts.main_hash == later.facts.main_hash != dearer.facts.main_hash
    assert first.content_hash != later.content_hash
    assert {link.text: link.in_content for link in first.links} == {"9:00": False, "5": True}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<a href=/a>Buy</a>", "<a href=/b>Buy</a>"),
        ("<a href=/p?id=1>Buy</a>", "<a href=/p?id=2>Buy</a>"),
        ("<a href=/watch?v=abcXYZ>See</a>", "<a href=/watch?v=defXYZ>See</a>"),
        ("<a href=mailto:a@b.test>Write</a>", "<a href=mailto:c@b.test>Write</a>"),
        ("<img src=/a.png>", "<img src=/b.png>"),
        ("<p>therapist", "<p>the rapist"),
        ("<pre>if a:\n  b\n  c</pre>", "<pre>if a:\n  b\nc</pre>"),
        ("<article><footer>By Ann</footer></article>", "<article><footer>By Bo</footer></article>"),
        ("<aside class=footnote>One</aside>", "<aside class=footnote>Two</aside>"),
        ("<div><header>1</header></div>" * 2, "<div><header>2</header></div>" * 2),
        (
            "<div style='background:url(/a.png)'></div>",
            "<div style='background:url(/b.png)'></div>",
        ),
        ("<a href=/?article=1700000001>Read</a>", "<a href=/?article=1700000002>Read</a>"),
        ("<a href=/topic.php?t=1>Read</a>", "<a href=/topic.php?t=2>Read</a>"),
    ],
)
def test_a_change(old, new):
    assert main_hash(old) != main_hash(new)


@pytest.mark.parametrize(
    "markup",
    [
        "<p hidden>{}</p>",
        "<p style='display:none'><a href=/{0}>{0}</a></p>",
        "<script>{}</script>",
        "<!-- {} -->",
        "<p class=a{}>Tea",
        "<input type=hidden value={}>",
        "<a href='/p?id=1&_wpnonce={}'>Buy</a>",
        "<a href='/p?t=17000000{}'>Buy</a>",
        "<img src='/a.png?v={}'>",
        "<img src='/a.png?{}'>",
        "<img src='/a.png?t={}'>",
        "<a href='/p?_sid=x{}'>Buy</a>",
        "<dialog>{}</dialog>",
        "<a href='#tab-{}'>More</a>",
    ],
)
def test_no_change(markup):
    assert main_hash(markup.format(11)) == main_hash(markup.format(22))


def test_the_layout_of_the_source_is_no_change():
    assert main_hash("<p>Green tea</p>") == main_hash("\n <p>\n  Green\n  <b>tea</b>\n</p>")


def test_a_selector_decides_both_hashes():
    def hashes(clock, content):
        page = parse(f"<p id=own>Tea</p><footer>{clock}</footer>", content=content)
        return {page.facts.main_hash, page.content_hash}

    assert hashes(1, "#own") == hashes(2, "#own")
    assert not hashes(1, "body") & hashes(2, "body")
    assert not hashes(1, "#absent") & hashes(2, "#absent")


def field(spec, markup):
    return parse(markup, fields=(read_field("f", spec),)).fields["f"]


@pytest.mark.parametrize(
    ("block", "price"),
    [
        ('{"@type": "Product", "offers": {"price": "9.50"}}', "9.50"),
        ('[{"@type": ["Thing", "schema:Product"], "offers": [{"price": 9}, {"price": 8}]}]', "9"),
        ('{"@type": "Page", "about": {"@type": "Product", "offers": {"price": 0}}}', "0"),
        ('{"@graph": [{"@type": "Product", "offers": {"@id":"o"}}, {"@id":"o", "price": 7}]}', "7"),
        ('{"@type": "product", "name": "A\nB", "offers": {"price": 1}};', "1"),
        ('/*<![CDATA[*/ {"@type": "Product", "offers": {"price": 2,},} /*]]>*/', "2"),
        ('//<![CDATA[\n{"@type": "Product", "a": "\\\'//", "offers": {"price": 3}}\n//]]>', "3"),
        ('{"@type": "Page"}, {"@type": "Product", "offers": {"price": 4}}', "4"),
        ('[{"@type":"Product","offers":{"@type":"Offer","@id":"o"}}, {"@id":"o","price":5}]', "5"),
        ('{"@type": "Offer", "price": 9}', None),
        ('{"@type": "Product", "offers": {"price": 9', None),
        ('{"@type": "Product", "offers": {"price": NaN}}', None),
        pytest.param("[" * 100_000, None, id="deep"),
        pytest.param("9" * 10_000, None, id="long"),
    ],
)  # fmt: skip
def test_a_field_from_json_ld(block, price):
    markup = f"<script type=application/ld+json>{block}</script>"
    assert field({"json_ld": "Product.offers.price"}, markup) == price


def test_a_field_with_a_regular_expression():
    markup = "<p>Ask us<p>Now 9.50 EUR<p>Was 12.00 EUR"
    assert field({"css": "p::text", "re": r"([\d.]+) (EUR)"}, markup) == "9.50"
    assert field({"css": "p::text", "re": r"[\d.]+", "all": True}, markup) == ["9.50", "12.00"]
    assert field({"css": "p::text", "re": "USD"}, markup) is None


@pytest.mark.parametrize(
    "spec", [{"json_ld": "Product.offers.0"}, {"json_ld": "A", "css": "p"}, {"css": "p", "re": "("}]
)
def test_a_faulty_field_is_refused(spec):
    with pytest.raises(UsageError, match="SITEMAPPER_FIELDS"):
        read_field("f", spec)


def test_metadata():
    markup = """<html lang=en><meta property=og:title content=Tea>
        <link rel=alternate hreflang=de href=/de>
        <script type=application/ld+json>{"@type": "Product"}</script>
        <script type=application/ld+json>{broken</script>"""
    assert parse(markup, extras=("metadata",)).extras["metadata"] == {
        "lang": "en",
        "open_graph": {"title": "Tea"},
        "json_ld": [{"@type": "Product"}],
        "hreflang": {"de": "http://a.test/de"},
    }


def test_markdown():
    markup = """<nav><a href=/>Home</a></nav><main><h1>Tea<a href=#tea>¶</a></h1>
        <ul><li><a href=green>Green</a><li><a href="javascript:go()">Black</a></ul>
        <table><tr><th>Kind<th>Price<tr><td>Sencha<td>9</table>
        <div class=highlight-python><pre>if hot:\n    brew()</pre></div></main>"""
    text = parse(markup, extras=("markdown",)).extras["markdown"]
    assert text.split("\n\n") == [
        "# Tea",
        "- [Green](http://a.test/d/green)\n- Black",
        "| Kind | Price |\n| --- | --- |\n| Sencha | 9 |",
        "```python\nif hot:\n    brew()\n```",
    ]


@pytest.mark.parametrize("manual", markdown.MANUALS)
def test_markdown_has_a_manuals_words_and_little_else(manual):
    sample = markdown.pages_of(manual)[1::25]
    if not sample:
        pytest.skip(f"Debian's {manual} manual is not installed")
    score = markdown.score(sample, markdown.MANUALS[manual])
    assert score.recall >= markdown.LEAST_RECALL and score.precision >= markdown.LEAST_PRECISION


TAGS = """main nav header footer aside article h1 h2 a pre code table caption tr td ul li p div
    template svg title select option button img picture source style noscript body frameset"""
ATTRIBUTES = (
    *("", "hidden", "href=/a", "href=#", "src=/i", "id=content", "class=sidebar", "role=main"),
    *("class=menu", "class=language-c", "style=display:none", "style=background:url(b)"),
    "shadowrootmode=open",
)
tags = st.sampled_from(TAGS.split())
pieces = st.one_of(
    st.builds("<{} {}>".format, tags, st.sampled_from(ATTRIBUTES)),
    tags.map("</{}>".format),
    st.sampled_from(["Tea", " "]),
)


@settings(max_examples=400)
@given(st.lists(pieces, min_size=5, max_size=30).map("".join))
def test_any_markup_is_read_and_the_extras_change_nothing_else(markup):
    plain = parse(markup)
    full = parse(markup, extras=("text", "html", "markdown", "metadata"))
    full.facts.readers = plain.facts.readers
    assert (full.facts, full.links, full.h1) == (plain.facts, plain.links, plain.h1)
    assert full.content_hash == plain.content_hash
    assert Facts.unpack(plain.facts.pack()) == plain.facts
