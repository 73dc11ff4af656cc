"""Sitemaps, by sitemaps.org."""

import gzip
import re

import pytest
from support.server import Reply, html, redirect

from sitemapper.web.sitemaps import read_sitemap

A, B = "http://a.test/a?x=1&y=2", "http://a.test/b?x=1&y=2"
ESCAPED_A, ESCAPED_B = (url.replace("&", "&amp;") for url in (A, B))
ENTRIES = f"<url><loc>{ESCAPED_A}</loc></url><url><loc>\n {ESCAPED_B} </loc></url>"
PLAIN = f"<urlset>{ENTRIES}</urlset>".encode()
FORMS = {
    "no namespace": PLAIN,
    "gzip": gzip.compress(PLAIN),
    "gzip twice": gzip.compress(gzip.compress(PLAIN)),
    "blank line": b"\n<?xml version='1.0'?>" + PLAIN,
    "https namespace": f'<urlset xmlns="https://www.sitemaps.org/0.9">{ENTRIES}</urlset>',
    "prefix": re.sub(rb"(</?)", rb"\1s:", PLAIN).replace(b">", b' xmlns:s="x">', 1),
    "image": PLAIN.replace(b"<loc>", b'<i:image xmlns:i="i"><i:loc>/i.png</i:loc></i:image><loc>'),
    "bare ampersand": PLAIN.replace(b"&amp;", b"&", 1),
    "stray bytes": PLAIN.replace(b"<url>", b"<url><t>caf\xe9 \x0b &#0; a < b</t>", 1),
    "text": f"\ufeff{A}\r\n\r\n{B}",
    "rss": f"<rss><channel><link>/</link><item><link>{ESCAPED_A}</link></item>"
    f"<item><link><![CDATA[{B}]]></link></item></channel></rss>",
    "atom": f'<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="{ESCAPED_A}"/></entry>'
    f'<entry><link rel="edit" href="/e"/><link href="{ESCAPED_B}"/></entry></feed>',
}


@pytest.mark.parametrize("body", FORMS.values(), ids=FORMS)
def test_forms(body):
    sitemap = read_sitemap(body.encode() if isinstance(body, str) else body)
    assert [entry.location for entry in sitemap.entries] == [A, B] and not sitemap.problem


def test_entities_are_not_expanded(tmp_path):
    (tmp_path / "secret").write_text("http://a.test/secret")
    doctype = f'<!DOCTYPE urlset [<!ENTITY e SYSTEM "{(tmp_path / "secret").as_uri()}">]>'
    sitemap = read_sitemap(f"{doctype}<urlset><url><loc>&e;</loc></url></urlset>".encode())
    assert not sitemap.entries and "entities" in sitemap.problem


def test_limits_are_named():
    many = read_sitemap("\n".join(f"http://a.test/{n}" for n in range(50_001)).encode())
    assert len(many.entries) == 50_000 and "50,000" in many.problem
    large = read_sitemap(gzip.compress(PLAIN[:-9] + b" " * 60 * 2**20, 1))
    assert len(large.entries) == 2 and "50 MiB" in large.problem


def test_listed_pages_come_after_linked_ones_and_beyond_the_depth_limit(on_both, site):
    site.robots("sitemap: /index.xml")
    files = ("/index.xml", "/map.php", "/m.xml.gz")
    entries = "".join(f"<sitemap><loc>{site.url}{path}</loc></sitemap>" for path in files)
    site["/index.xml"] = f"<sitemapindex>{entries}</sitemapindex>"
    site["/map.php"] = f"<urlset><url><loc>{site.url}/only</loc></url></urlset>"
    site["/m.xml.gz"] = Reply(gzip.compress(f"{site.url}/deep".encode()), type="application/gzip")
    site.page("/", "/a")
    site.page("/a", "/deep")
    on_both.crawl(site, SITEMAPPER_SITEMAPS=True, DEPTH_LIMIT=1, DOWNLOAD_DELAY=0.05)
    assert site.paths == [*files, "/", "/a", "/deep", "/only"] and min(site.gaps()) >= 0.05
    assert [record["depth"] for record in on_both.records] == [0, 1, 2, None]


def test_html_at_sitemap_xml_is_no_sitemap(project, site):
    site.page("/")
    site.page("/sitemap.xml", "/behind")
    assert "No sitemap" in project.crawl(site, SITEMAPPER_SITEMAPS=True).err
    assert list(project.pages) == ["/"]


def test_a_sitemap_as_the_start(project, site):
    site.sitemap("/a", "/b")
    site.page("/a")
    project.crawl(f"{site.url}/sitemap.xml", CLOSESPIDER_PAGECOUNT=2)
    assert list(project.pages) == ["/a", "/b"] and project.summary["outcome"] == "complete"
    site.sitemap()
    project.crawl(f"{site.url}/sitemap.xml")
    assert project.records == []


def test_a_listed_page_past_the_depth_limit_is_followed_through_its_redirect(project, site):
    site.sitemap("/deep")
    site.page("/", "/a")
    site.page("/a", "/deep")
    site["/deep"] = redirect("/deep/")
    site.page("/deep/")
    project.crawl(site, SITEMAPPER_SITEMAPS=True, DEPTH_LIMIT=1)
    assert project.pages["/deep"]["status"] == 200


def test_depth_stays_true_when_listed_urls_redirect_to_the_www_twin(project, site):
    site.fallback = lambda hit: (
        html() if "www." in hit.path else redirect(hit.path.replace("//", "//www."))
    )
    site["http://shop.test/sitemap.xml"] = "http://shop.test/b"
    site["http://www.shop.test/"] = Reply(html("/a"), wait=0.5)
    site.page("http://www.shop.test/a", "/b")
    project.crawl("http://shop.test/", SITEMAPPER_PROXY=site.url, SITEMAPPER_SITEMAPS=True)
    assert project.pages["http://www.shop.test/b"]["depth"] == 2
