"""What is read from a page, its headers, robots.txt and a sitemap, by the standard for each."""

from datetime import UTC, datetime

import pytest
from support.reading import parse, parser, targets

from sitemapper.heuristics import soft404 as missing
from sitemapper.readers.facts import Facts
from sitemapper.web.headers import canonical_in, media_type
from sitemapper.web.languages import is_language_code
from sitemapper.web.robots import Robots
from sitemapper.web.sitemaps import read_sitemap
from sitemapper.web.timing import parse_lastmod


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("Fresh tea<br>every day", "Fresh tea every day"),
        ("<div>Sencha</div><div>Green</div>", "Sencha Green"),
        ("<ul><li>One<li>Two</ul>", "One Two"),
        ("<table><tr><td>One<td>Two</table>", "One Two"),
        ("<b>Sen</b><i>cha</i>", "Sencha"),
        ("Tea<span hidden>old</span><script>go()</script>", "Tea"),
        ("Tea<span style='display: none'>old</span>", "Tea"),
        ("<svg><title>Icon</title></svg>Tea", "Tea"),
    ],
)
def test_text_is_as_a_reader_sees_it(markup, text):
    assert parse(f"<h1>{markup}</h1>").h1 == [text]
    assert parse(f"<a href=/a>{markup}</a>").links[0].text == text
    assert parse(f"<body>{markup}", extras=("text",)).extras["text"] == text


@pytest.mark.parametrize(
    ("markup", "is_instant"),
    [
        ('<meta http-equiv=refresh content="0; url=/a">Redirecting', True),
        ("<meta http-equiv=Refresh content=\"0.5,URL='/a#x'\">", True),
        ('<meta http-equiv=refresh content="5; url=/a">', False),
        ('<noscript><meta http-equiv=refresh content="0; url=/a"></noscript>', False),
    ],
)
def test_a_refresh_is_a_link_and_an_instant_one_is_a_redirect(markup, is_instant):
    page = parse(markup)
    assert targets(page) == ["/a"]
    assert bool(page.facts.refresh) == is_instant


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<style>@import 'a.css'; p { background: URL( b.png ) }</style>", ["a.css", "b.png"]),
        ("<style>/* url(a.png) */ p { content: 'url(b.png)' }</style>", []),
        ("<style>@namespace url(http://b.test/); p { fill: url(#x) }</style>", []),
        ("<style>p{background:image-set('a.png' 1x, url(b.png) 2x)}</style>", ["a.png", "b.png"]),
        ("<p style=\"background: url('a.png')\">", ["a.png"]),
        ("<img src='data:,' data-src=a.png data-srcset='b.png 2x'>", ["a.png", "b.png"]),
        ("<img data-src='a-{width}.png'><img data-src=17>", []),
        ("<meta property=og:image content=a.png>", ["a.png"]),
        ("<link rel=preload as=image imagesrcset='a.png 1x, b.png 2x'>", ["a.png", "b.png"]),
        ("<link rel=alternate type=application/rss+xml href=feed>", ["feed"]),
        ("<template shadowrootmode=open><a href=a>A</a></template>", ["a"]),
        ("<template><a href=a>A</a><img src=b.png></template>", []),
        ("<svg><a xlink:href=a><text>A</text></a></svg>", ["a"]),
        ("<iframe src=a srcdoc='<p>Hi'></iframe>", []),
        ("<link rel=next href=2>", ["2"]),
    ],
)  # fmt: skip
def test_what_a_page_names(markup, expected):
    assert targets(parse(markup)) == [f"/d/{name}" for name in expected]


def test_a_stylesheets_files_resolve_against_the_stylesheet():
    css = b'@import url("more.css"); @font-face { src: url(../f.woff2?#x), url(data:,) }'
    sheet = parser().parse_stylesheet(css, "http://a.test/css/s.css")
    assert targets(sheet) == ["/css/more.css", "/f.woff2"]


def test_a_canonical_in_the_body_is_ignored():
    assert parse("<link rel=canonical href=/c>").canonical.canonical == "http://a.test/c"
    assert parse("<p>Hi<link rel=canonical href=/c>").canonical is None


@pytest.mark.parametrize(
    ("header", "canonical"),
    [
        ('</c>; rel="canonical"', "/c"),
        ('</s.css>; rel=preload; title="a, <b>", </c>; REL="alternate Canonical"', "/c"),
        ("</s.css>; rel=preload\n</c>; rel=canonical", "/c"),
        ('</c>; rel="non-canonical"', None),
        ('</c>; rel=canonical; anchor="/other"', None),
        ('</c>; title="rel=canonical"', None),
    ],
)
def test_the_link_header(header, canonical):
    assert canonical_in(header) == canonical


def test_a_media_type_ends_at_a_space():
    assert media_type("Text/HTML charset=utf-8") == "text/html"


@pytest.mark.parametrize(
    ("charset", "body", "title"),
    [("euc-jp", b"\xad\xa1\xc5\xec\xb5\xfe", "①東京"), ("gbk", b"\x805", "€5"), ("no", b"A", "A")],
)
def test_legacy_encodings(charset, body, title):
    page = parse(b"<title>" + body, {"content-type": f"text/html; charset={charset}"})
    assert page.title == title and title in page.html.decode()


@pytest.mark.parametrize(
    ("rules", "path", "is_allowed"),
    [
        ("Allow: /*?p=\nDisallow: /admin", "/admin?p=2", False),
        ("Disallow: /*?\nAllow: /en/", "/en/?a=2", True),
        ("Disallow: /a%3Fb", "/a?b", True),
        ("Disallow: /%61", "/a", False),
        ("Crawl-delay: 5\nUser-agent: other\nDisallow: /a", "/a", False),
    ],
)
def test_robots_rules(rules, path, is_allowed):
    robots = Robots(f"User-agent: *\n{rules}".encode(), "sitemapper")
    assert robots.allows(f"http://a.test{path}") == is_allowed


def test_a_sitemaps_comments_and_short_dates():
    entry = b"<url><loc><!-- c -->http://a.test/<!-- d -->a</loc><lastmod>2026-12</lastmod></url>"
    (listing,) = read_sitemap(b"<urlset>" + entry + b"</urlset>").entries
    assert listing.location == "http://a.test/a"
    assert parse_lastmod(listing.lastmod) == datetime(2027, 1, 1, tzinfo=UTC).timestamp()
    assert parse_lastmod("2026-13") is None


def test_noindex_for_googlebot_alone():
    in_meta = parse("<meta name=googlebot content=noindex>").facts
    in_header = parse("", {"x-robots-tag": "googlebot: noindex"}).facts
    assert in_meta.search_noindex and not in_meta.noindex
    assert in_header.search_noindex and not in_header.noindex


@pytest.mark.parametrize(
    ("markup", "how"),
    [
        ('Redirecting, please wait<script>location.replace("/home/")</script>', "redirect"),
        ("<a href='#/shop'>Shop</a>", "routes"),
        ("<a href=/a>A</a><script>location.href = '/b'</script>", ""),
        ("<script>if (location.href == '/b') go()</script>", ""),
    ],
)
def test_a_page_that_leads_on_only_by_script(markup, how):
    assert parse(markup).facts.only_by_script == how


def test_malformed_links_are_those_meant_as_addresses():
    meant = ["htp://b.test/", "http://b .test/", "b.test:8080/a", "http://", "http://[your-site]/"]
    others = ["mailto:a@b.test", "slack://open", "http://{{ host }}/"]
    page = parse("".join(f'<a href="{href}">A</a>' for href in meant + others))
    assert [link.href for link in page.facts.malformed] == meant


def test_language_codes():
    assert all(map(is_language_code, ["en", "en-GB", "zh-Hant-TW", "es-419", "x-default"]))
    assert not any(map(is_language_code, ["en_US", "en-UK", "jp", "", "english"]))


@pytest.mark.parametrize(
    ("markup", "is_missing"),
    [
        ("<title>Page not found | Tea</title><p>Try the search.", True),
        ("<h1>Oops! That page can’t be found.</h1>", True),
        ("<h1>404</h1>", True),
        ("<h1>Seite nicht gefunden</h1>", True),
        ("<h1>How to mend a page not found error</h1>", False),
        ("<h1>404 Not Found</h1>" + "<p>This status means that there is no such file." * 20, False),
    ],
)
def test_a_page_that_says_it_is_missing(markup, is_missing):
    assert parse(markup).facts.says_not_found == is_missing


def test_missing_pages_are_nearly_the_same_though_they_repeat_their_url():
    sorry = "<h1>Hmm</h1><p>We looked everywhere for {} and came back with empty hands."
    one, other = parse(sorry.format("/a")).facts, parse(sorry.format("/b/c")).facts
    assert missing.nearly_same(one, other)
    assert not missing.nearly_same(one, parse("<h1>Sencha</h1><p>A green tea from Japan.").facts)
    assert not missing.nearly_same(parse("").facts, parse("").facts)


def test_facts_survive_the_store_and_those_not_collected_stay_so():
    head = "<link rel=next href=2><link rel=alternate hreflang=de href=/de>"
    facts = parse(f"{head}<a href='htp://b.test'>B</a>").facts
    stored = Facts.unpack(facts.pack())
    assert stored == facts and stored.next_page.url.endswith("/2")
    assert (stored.hreflang[0].code, stored.malformed[0].text) == ("de", "B")
    assert Facts.unpack("") == Facts()
