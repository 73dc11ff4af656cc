"""A logged-in crawl changes nothing."""

import pytest
import turbohtml
from support.server import Reply, html, in_turn, redirect

from sitemapper.heuristics.controls import acting_links, leads_back
from sitemapper.web.urls import Canonicalizer, Resolver

LOGIN = {"DEFAULT_REQUEST_HEADERS": {"X-Api-Key": "s3cret"}}


def rules_for(markup):
    resolve = Resolver(Canonicalizer(), hash).for_page("http://a.test/", "utf-8")
    found = acting_links(turbohtml.parse(markup).select("a"), resolve)
    return [guess.rule for guess in found.values()]


@pytest.mark.parametrize(
    ("markup", "rule"),
    [
        ('<a href="/x/7" data-method="delete">Zap</a>', "method"),
        ('<a href="/x/7" data-turbo-method="post">Zap</a>', "method"),
        ('<a href="/x/7" hx-post="/x/7">Zap</a>', "method"),
        ('<a href="/x/7" data-confirm="Sure?">Zap</a>', "confirm"),
        ('<a href="/x/7" onclick="return confirm(1)">Zap</a>', "confirm"),
        ('<a href="/x/7">Set as default shipping address</a>', "text"),
        ('<a href="/x/7">Mark all topics as read</a>', "text"),
        ('<a href="/x/7">Close ticket</a>', "text"),
        ('<a href="/x/7">Adresse löschen</a>', "text"),
        ('<a href="/x/7">Als Standard festlegen</a>', "text"),
        ('<a href="/x/7">Définir par défaut</a>', "text"),
        ('<a href="/x/7">Marcar como leído</a>', "text"),
        ('<a href="/x/7">Usuń</a>', "text"),
        ('<a href="/x/7">Удалить</a>', "text"),
        ('<a href="/x/7">この住所を削除</a>', "text"),
        ('<a href="/x">退出登录</a>', "text"),
        ('<a href="/x/7" title="Remove"><i></i></a>', "text"),
        ('<a href="/x/7"><img alt="Supprimer"></a>', "text"),
        ('<a href="/x/7" class="btn">Remove Earl Grey</a>', "text"),
        ('<a href="/posts/tea/star">Star</a>', "text"),
        ('<a href="/t.php?id=7&s=1">Watch</a>', "text"),
        ('<a href="/x/7"><i class="fa fa-trash"></i></a>', "style"),
        ('<a href="/x/7/y"><svg><use href="#icon-heart"></svg></a>', "style"),
        ('<a href="/x/7" class="btn btn-danger">Dileu</a>', "style"),
        ('<a href="/x/7/?cymryd"><button>Cymryd</button></a>', "style"),
        ('<a href="/x/7/cau" class="btn">Cau</a>', "style"),
        ('<a href="/x/7"><i></i></a> <a href="/x/7">Delete</a>', "text"),
    ],
)
def test_a_link_that_acts(markup, rule):
    assert rules_for(markup) == [rule]


@pytest.mark.parametrize(
    "markup",
    [
        '<a href="/products/watch">Watch</a>',
        '<a href="/products/watch" class="btn">Watch</a>',
        '<a href="/products/7">Watch</a>',
        '<a href="/shop/men/watch">Watch</a>',
        '<a href="/members/voucher/">Claim it</a>',
        '<a href="/profile/edit">Complete your profile</a>',
        '<a href="/orders/7/invoice" class="btn">Rechnung</a>',
        '<a href="/products/7/reviews" class="btn">Opinions</a>',
        '<a href="/products/7/earl-grey" class="btn">Earl Grey</a>',
        '<a href="/release-notes/">Release notes</a>',
        '<a href="/runners/remove-runners" class="action-list">Remove runners</a>',
        '<a href="/app/7/Dota_2" class="btn">Dota 2</a>',
        '<a href="/archive">Archive</a>',
        '<a href="/forum/archive">Archive</a>',
        '<a href="/wiki/Delete">Delete</a>',
        '<a href="/help/delete-account">Delete account</a>',
        '<a href="/issues/7">Remove the old parser</a>',
        '<a href="/questions/7/delete-a-branch">Delete a branch</a>',
        '<a href="/pricing" class="btn btn-danger">Start free trial</a>',
        '<a href="/orders/7" class="btn btn-primary">View</a>',
        '<a href="/orders/7" data-method="get">Order 7</a>',
        '<a href="/products/7"><img src="/star-anise-tea.jpg"></a>',
        '<a href="/x/7">Show</a> <a href="/x/7" data-method="delete">Destroy</a>',
    ],
)
def test_a_link_to_a_page(markup):
    assert rules_for(markup) == []


@pytest.mark.parametrize(
    ("target", "is_back"),
    [("/a/list?page=2", True), ("/a/list?msg=ok", True), ("/", True), ("/a/other", False)],
)
def test_which_redirects_lead_back(target, is_back):
    home = "http://a.test"
    assert leads_back(f"{home}/x/7", home + target, f"{home}/a/list?page=2") == is_back


def test_nights_in_a_row_leave_the_account_alone(project, site):
    def account(*numbers):
        opaque = "".join(f'<a href="/q/{number}/z">Dewis</a>' for number in numbers)
        orders = "".join(f'<a href="/orders/{number}">Order {number}</a>' for number in (1, 2, 3))
        others = '<a href="/a/7">Set as default</a><a href="/feed?wltoken=t0ken&a=1">Feed</a>'
        return html("/products/watch", "/tags/tea/delete", body=opaque + orders + others)

    site.etags = True
    site["/"] = account(1, 2)
    site["/q/1/z"] = site["/orders/1"] = redirect("/", 302)
    site.fallback = Reply(html())
    project.crawl(site, SITEMAPPER_EXTRAS="links,markdown", **LOGIN)
    pages = ["/", "/orders/2", "/orders/3", "/products/watch"]
    assert sorted(site.paths) == sorted([*pages, "/q/1/z", "/orders/1"])
    assert b"t0ken" not in project.everything_written()
    details = {row["url"]: row["detail"] for row in project.ask("export", "skipped").lines}
    assert details[f"{site.url}/a/7"] == "text: Set as default"
    assert "action (admin area)" in project.ask("why", "/wp-admin/edit.php").out
    assert "may act" in project.ask("report").out.partition("Not checked")[2]

    for links in ((1, 2), (3,)):  # The first of these nights gets a 304.
        site.log.clear()
        site["/"] = account(*links)
        project.crawl(site, SITEMAPPER_EXTRAS="links,markdown", **LOGIN)
        assert sorted(site.paths) == pages

    site.log.clear()
    project.crawl(site, SITEMAPPER_FOLLOW_ACTIONS=["/a/", "/feed"], **LOGIN)
    assert sorted(site.paths) == sorted([*pages, "/a/7", "/feed?wltoken=t0ken&a=1"])


def test_a_key_in_the_start_url_reaches_only_the_site(project, site):
    site["/?api_key=s3cret"] = (
        '<a href="?api_key=s3cret&page=2">2</a> <a href="//me:s3cret@b">b</a>'
    )
    site["/?api_key=s3cret&page=2"] = html("/gone")
    result = project.crawl(
        f"{site.url}/?api_key=s3cret", "-L", "DEBUG", SITEMAPPER_EXTRAS="links,markdown"
    )
    assert site.paths == ["/?api_key=s3cret", "/?api_key=s3cret&page=2", "/gone"]
    assert b"s3cret" not in result.err.encode() + project.everything_written()


def test_a_key_that_comes_back_in_a_header_reaches_only_the_site(project, site):
    start = "/?api_key=s3cret"
    links = {"Link": f"<{start}>; rel=canonical", "Set-Cookie": "seen=1"}
    site[start] = in_turn(redirect(start, 302, **links), html("/old"))
    site["/old"] = redirect(start, **links)
    project.crawl(site.url + start, SITEMAPPER_EXTRAS="headers")
    assert site.paths == [start, start, "/old"]
    assert b"s3cret" not in project.everything_written()
