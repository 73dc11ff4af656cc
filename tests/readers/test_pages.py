"""Links and text as real pages have them (WHATWG HTML, URL and Encoding)."""

import pytest
from support.cli import short
from support.server import Reply, html

from sitemapper.readers.document import Parser
from sitemapper.web.urls import Canonicalizer, Resolver


def parse(body, url="http://a.test/d/p.html", **headers):
    body = body.encode() if isinstance(body, str) else body
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    return Parser(Resolver(Canonicalizer(), hash)).parse(body, url, headers)


def targets(document):
    return [link[0].canonical.removeprefix("http://a.test") for link in document.links]


def test_what_reaches_the_server(project, site):
    not_http = ["mailto:a@b.test", "tel:1", "javascript:go()", "file:///C:/a.htm", "ftp://f.test/"]
    not_http += ["http://[your-site]/", "http://example.test:abc/"]
    one_page = ["/p", "/p?UTM_Source=x", "/p;jsessionid=AB", "/p?PHPSESSID=1"]
    as_written = ["/p?Home", "/p?q=a%20b", "/p?q=a%2Bb", "/p?z=1&a=2", "/p?a[]=1", "/ru", "/cut"]
    frames = '<iframe src="/i"></iframe><map><area href="/area"></map>'
    refresh = "<meta http-equiv=refresh content='5; URL=/next'>"
    site.page("/", *not_http, *one_page, *as_written, body=frames, head=refresh)
    site["/ru"] = Reply(html("/я?q=я").encode("cp1251"), type="text/html; charset=windows-1251")
    site["/cut"] = "<title>Cut</title><meta"
    project.crawl(site)
    assert sorted(site.paths) == sorted(
        ["/", "/p", *as_written, "/%D1%8F?q=%FF", "/i", "/area", "/next"]
    )
    assert "/p?a=2&z=1" in project.pages and project.pages["/cut"]["title"] == "Cut"
    assert project.summary["counters"]["not_http"] == len(not_http)


def test_a_large_page_gives_all_its_links(project, site):
    site.page("/", *(f"/{'x' * 90}{n}" for n in range(10_000)))
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    assert project.pages["/"]["links_found"] == project.summary["left_in_queue"] == 10_000


def test_cloudflares_hidden_address_is_neither_requested_nor_broken(project, site):
    site.page("/", "/cdn-cgi/l/email-protection#0a1b", "/dead")
    project.crawl(site)
    assert list(project.findings()["broken"]) == ["/dead"] == [short(site.paths[-1])]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a href="\n /a\n/b "></a><a href="\\x"></a><a href="\\"></a>', ["/a/b", "/x", "/"]),
        ('<a href="/s?a=1&amp;b=2&copy=3">', ["/s?a=1&b=2&copy=3"]),
        ('<a href="/git&#45;add.html">', ["/git-add.html"]),
        ('<base href="/en/"><a href="x">', ["/en/x"]),
        ('<a href="http://bücher.test/">', ["http://xn--bcher-kva.test/"]),
        ('<a href="http://my_shop.example.test">', ["http://my_shop.example.test/"]),
        ('<a href="http://[::1]:8080/">', ["http://[::1]:8080/"]),
        ('<a href="HTTP://u:p@A.test:80#x">', ["/"]),
        ('<img srcset="/i/w_1,h_2/a.jpg 1x, /b.jpg 2x,">', ["/i/w_1,h_2/a.jpg", "/b.jpg"]),
        ('<link rel=preconnect href="http://cdn.test"><link rel=stylesheet href=/s>', ["/s"]),
        ('<!-- <a href="/a"> --><script>"<a href=/b>"</script>', []),
        ('<frameset><frame src="menu"></frameset>', ["/d/menu"]),
    ],
)
def test_links(markup, expected):
    assert targets(parse(markup)) == expected


def test_an_svg_title_is_not_the_pages():
    assert parse("<body><svg><title>Cart</title></svg>").title == ""


def test_robots_directives_in_any_case():
    assert parse('<a rel="UGC NoFollow" href=/a>').links[0][4]
    page = parse('<meta name="ROBOTS" content="none"><a href=/a>')
    assert page.facts.noindex and page.links[0][4]
    assert parse("", x_robots_tag="noindex").facts.noindex
    assert not parse("", x_robots_tag="otherbot: noindex").facts.noindex


@pytest.mark.parametrize(
    ("title", "codec", "meta", "header"),
    [
        ("Привет", "utf-8-sig", "", "windows-1251"),
        ("Привет", "cp1251", "utf-8", "windows-1251"),
        ("日本語", "shift_jis", "Shift_JIS", ""),
        ("Привет", "utf-8", "", ""),
        ("Café crème", "cp1252", "", ""),
        ("Добро пожаловать в наш магазин, где есть всё для дома и сада", "cp1251", "", ""),
    ],
)
def test_encoding_is_bom_then_header_then_meta_then_a_guess(title, codec, meta, header):
    body = f"<meta {meta and f'charset={meta}'}><title>{title}</title>".encode(codec)
    content_type = f"text/html; {header and f'charset={header}'}"
    assert parse(body, content_type=content_type).title == title


@pytest.mark.parametrize("trust", [False, True])
def test_a_large_page_is_admitted_in_parts_to_the_same_end(project, site, trust):
    many = [f"/{'x' * 90}{n}" for n in range(6_000)]
    site.page("/", "/old")
    site["/old"] = Reply(status=301, headers={"Location": "/large"})
    site.page("/large", *many, head="<link rel=canonical href=/>")
    project.crawl(site, DEPTH_LIMIT=1, SITEMAPPER_TRUST_CANONICAL=trust)
    rows = project.sql("SELECT reason, source, COUNT(*) FROM urls WHERE url LIKE '%xx%' GROUP BY 1")
    assert rows == [("nofollow" if trust else "too_deep", f"{site.url}/large", len(many))]
