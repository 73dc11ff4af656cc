"""What a report must neither miss nor invent."""

import re

import pytest
from support.cli import short
from support.server import Reply, redirect

from sitemapper.heuristics.soft404 import explains_the_error, is_error_address
from sitemapper.web.languages import is_language_code

ADVICE_TEXT = "The program shows this when the path is mistyped. Check it, and try again."


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def alternate(code, url, tag="link"):
    return f'<{tag} rel="alternate" hreflang="{code}" href="{url}"/>'


def robots(content):
    return f'<meta name="robots" content="{content}">'


def sources(finding):
    return {short(source["url"]) for source in finding["sources"]}


def listed(project):
    return set(map(short, re.findall("<loc>(.*?)</loc>", project.ask("export", "sitemap").out)))


def test_the_http_address_of_an_https_page(project, new_site, authority):
    site = new_site(certificate=authority.server("audit"))
    project.env["SSL_CERT_FILE"] = str(authority.root)
    plain = f"http://{site.host}"
    site.page("/", "/own", "/en", "/de", head=canonical("/"))
    site.page("/own", head=canonical(f"{plain}/own"))
    site.page("/en", head=alternate("en", "/en") + alternate("de", f"{plain}/de"))
    site.page("/de", head=alternate("en", "/en"))
    project.crawl(site, SITEMAPPER_AUDIT=True)
    found = project.findings()
    assert [each["url"] for each in found["bad_canonical"].values()] == [f"{plain}/own"]
    assert [each["url"] for each in found["bad_hreflang"].values()] == [f"{plain}/de"]


def test_an_audit_of_a_site_with_doubtful_pages(project, site, new_site):
    other = new_site()
    other["/moved"] = redirect("/404.html")
    other["/renamed"] = redirect("/manual")
    other.page("/404.html")
    other.page("/manual")
    posts = [f"/post{n}" for n in range(6)]
    for path in (*posts, "/?sort=date", "/page/2/", "/index.html"):
        site.page(path, head=canonical("/"))
    site.page("/guide/", title="Guide", body="How to brew")
    site.page("/guide/index.html", title="Guide", body="How to brew")
    site.page("/expired", head=robots("unavailable_after: 2001-01-01"))
    site.page("/current", head=robots("unavailable_after: 2999-01-01"))
    site.page("/not-for-google")
    site.page("/errors/enoent", title="File not found", body=ADVICE_TEXT)
    site.page("/offer", title="Offer", body="Sorry, this page was not found.")
    site.page("/archive/a")
    site["/twice"], site["/once"] = redirect("/once"), redirect("/landing")
    site.page("/landing", "/archive/a")
    outside = [f"{other.url}{path}" for path in ("/moved", "/renamed", "/manual#install")]
    unlinked = ("/landing", "/once", "/archive/a")
    site.page("/", *(path for path in list(site.routes) if path not in unlinked), *outside)
    site.robots("User-agent: Googlebot", "Disallow: /not-for-google")
    project.crawl(site, SITEMAPPER_AUDIT=True, SITEMAPPER_CHECK_EXTERNAL=True)

    found = project.findings()
    assert sources(found["bad_canonical"]["/"]) == set(posts)
    assert found["soft_404"].keys() == {"/offer", "/moved"}
    assert found["redirect"].keys() == {"/twice", "/renamed"}
    indexable = {"/", "/guide/", "/current", "/errors/enoent", "/landing", "/archive/a"}
    assert listed(project) == indexable
    not_checked = project.ask("report", "--all").out.partition("Not checked:")[2]
    assert f"{other.url}/manual#install" in not_checked
    assert "No sitemap was found" in not_checked
    path = project.ask("why", "archive/a", "--format", "json").json["path"]
    assert list(map(short, path)) == ["/", "/landing", "/archive/a"]
    assert "Reached in 1 click:" in project.ask("why", "/landing").out


def test_a_rule_for_googlebot_alone_loses_indexing(project, site):
    site.page("/", "/shop", "/always")
    site.page("/shop")
    site.page("/always")
    site.robots("User-agent: Googlebot", "Disallow: /always")
    project.crawl(site)
    site.robots("User-agent: Googlebot", "Disallow: /always", "Disallow: /shop")
    project.crawl(site)
    assert project.findings()["lost_indexing"].keys() == {"/shop"}


def test_alternates_in_a_sitemap(project, site):
    def entry(path, **alternates):
        links = (alternate(code, site.url + to, "x:link") for code, to in alternates.items())
        return f"<url><loc>{site.url}{path}</loc>{''.join(links)}</url>"

    site.page("/", "/en", "/de", "/fr")
    site.page("/en", head=alternate("de", "/de"))
    site.page("/de")
    site.page("/fr")
    entries = entry("/de", en="/en", it="/it", fr="/fr") + entry("/en") + entry("/fr")
    body = f'<urlset xmlns:x="http://www.w3.org/1999/xhtml">{entries}</urlset>'
    site["/sitemap.xml"] = Reply(body, type="text/xml")
    project.crawl(site, SITEMAPPER_AUDIT=True)
    found = project.findings()["bad_hreflang"]
    assert {url: sources(each) for url, each in found.items()} == {
        "/it": {"/sitemap.xml"},
        "/fr": {"/sitemap.xml"},
    }


@pytest.mark.parametrize(
    ("code", "is_valid"),
    [("fil", True), ("yue-HK", True), ("eng", False), ("ger-DE", False), ("deu", False)],
)
def test_three_letters_are_for_languages_with_no_shorter_code(code, is_valid):
    assert is_language_code(code) == is_valid


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("/404.html", True),
        ("/en-us/errors/404/", True),
        ("/page-not-found?from=x", True),
        ("/Error404.aspx", True),
        ("/products/404", False),
        ("/issues/4040", False),
        ("/help/page-not-found", False),
    ],
)
def test_the_address_of_a_page_for_missing_urls(path, expected):
    assert is_error_address(f"http://a.test{path}") == expected


@pytest.mark.parametrize(
    ("path", "title", "words", "expected"),
    [
        ("/kb/17", "File not found | Help", 20, True),
        ("/help/page-not-found", "Page not found", 20, True),
        ("/kb/17", "File not found", 3, False),
        ("/kb/17", "Page not found", 20, False),
        ("/page-not-found", "Page not found", 20, False),
        ("/old-offer/", "Old offer", 20, False),
    ],
)
def test_an_article_about_an_error_message(path, title, words, expected):
    assert explains_the_error(f"http://a.test{path}", title, words) == expected
