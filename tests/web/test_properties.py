"""Seeded property-based tests of the URL rules and the readers."""

import gzip

from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapper.heuristics.tokens import TRACKING
from sitemapper.readers.document import Parser
from sitemapper.web.robots import Robots
from sitemapper.web.sitemaps import read_sitemap
from sitemapper.web.urls import Canonicalizer, Resolver, resolve

BASE = "http://a.test/d/p?x=1"


def made_of(*pieces):
    """Bytes that get deep into a reader: its own words, mixed with noise."""
    words = st.sampled_from([piece.encode() for piece in pieces])
    return st.lists(st.one_of(words, words, st.binary(max_size=6)), max_size=30).map(b"".join)


hrefs = made_of(
    *"/ ? & = # ; . .. % %2e %41 // @ : \\ a B é utm_x jsessionid= http://b.test".split()  # noqa: SIM905
).map(lambda href: href.decode("utf-8", "ignore"))


@settings(max_examples=1000)
@given(hrefs)
def test_canonicalizing_twice_changes_nothing(href):
    if url := resolve(href, BASE):
        canonical, request = Canonicalizer(tracking=TRACKING).spellings(url)
        assert Canonicalizer(tracking=TRACKING).spellings(resolve(canonical))[0] == canonical
        assert Canonicalizer(tracking=TRACKING).spellings(resolve(request))[0] == canonical


@settings(max_examples=1000)
@given(hrefs, st.sampled_from(["a", "/a.b", "//b", "1"]), st.sampled_from([BASE, None]))
def test_a_plain_name_resolves_as_any_href_does(start, name, base):
    """A line break at the end is dropped from a URL, and keeps the name from being plain."""
    assert resolve(start + name, base) == resolve(f"{start}{name}\n", base)


@settings(max_examples=300)
@given(st.lists(hrefs, max_size=4))
def test_the_cache_changes_no_answer(links):
    cached = Resolver(Canonicalizer(tracking=TRACKING), hash)
    for base in (BASE, "http://a.test/d/q", "http://a.test/e/", "https://a.test/d/p"):
        for href in links:
            fresh = Resolver(Canonicalizer(tracking=TRACKING), hash).url(href, base)
            assert cached.for_page(base, "utf-8")(href) == fresh


@settings(max_examples=500)
@given(
    made_of(
        *("<a href=", "<base href=", "<meta ", "charset=", "utf-16", "shift_jis", "<title>", '"'),
        *("<img srcset=", "http-equiv=refresh content=", "0;url=", "<svg>", "<script>", ">", "</"),
        *(
            "<p hidden>",
            "<link rel=canonical href=",
            "http://[",
            "&#xD800;",
            "\ufeff",
            "<frameset>",
        ),
    ),
    st.sampled_from(["", "text/html; charset=utf-16", "application/xhtml+xml; charset=gbk"]),
)
def test_no_bytes_make_the_page_reader_raise(body, content_type):
    parser = Parser(Resolver(Canonicalizer(tracking=TRACKING), hash), extras=("text",))
    document = parser.parse(body, BASE, {"content-type": content_type})
    assert all(link[0].canonical.startswith("http") for link in document.links)


@settings(max_examples=500)
@given(
    made_of("User-agent: *\n", "Disallow:", "Allow: /", "Crawl-delay: ", "Sitemap: ", *"*$%\n1/[")
)
def test_no_bytes_make_the_robots_reader_raise(body):
    robots = Robots(body, "sitemapper")
    assert robots.allows("http://a.test/a?b") in (True, False) and robots.crawl_delay >= 0


@settings(max_examples=500)
@given(
    st.sampled_from([b"", b"<urlset>", b"<rss>", b"http://a.test/", b"\x1f\x8b"]),
    made_of(
        "<url>", "</url>", "<loc>", "</loc>", "<![CDATA[", "&", "&#0;", "<x:y>", "<!--", "<?p?>"
    ),
    st.booleans(),
)
def test_no_bytes_make_the_sitemap_reader_raise(head, rest, packed):
    sitemap = read_sitemap(gzip.compress(head + rest) if packed else head + rest)
    assert sitemap is None or all(entry.location for entry in sitemap.entries)
