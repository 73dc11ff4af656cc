"""Admission, its policy and the queue, without a crawl."""

import time
from contextlib import ExitStack, closing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.frontier import HOME, Bench

from sitemapper.heuristics.actions import action_in_url, is_admin_area
from sitemapper.store.hosts import Pace
from sitemapper.store.rows import START, Rank, Stage, Via
from sitemapper.web.urls import resolve


@pytest.fixture
def bench(tmp_path):
    with ExitStack() as stack:
        yield lambda **given: stack.enter_context(closing(Bench(tmp_path, **given)))


@pytest.fixture
def later(monkeypatch):
    """Moves the machine's clock by some seconds."""
    real, moved = time.time, [0]
    monkeypatch.setattr(time, "time", lambda: real() + sum(moved))
    return moved.append


def clicks(number):
    return Rank(Stage.LINKED, number)


EXTERNAL = {"SITEMAPPER_CHECK_EXTERNAL": True}
ASSETS = {"SITEMAPPER_CHECK_ASSETS": True}
NO_LINKS = {"SITEMAPPER_FOLLOW_LINKS": False}


@pytest.mark.parametrize(
    ("settings", "href", "via", "expected"),
    [
        ({}, "/a", Via.LINK, "page queued None"),
        ({}, "http://b.test/", Via.LINK, "external skipped offsite"),
        (EXTERNAL, "http://b.test/", Via.LINK, "external queued offsite"),
        (
            EXTERNAL | {"SITEMAPPER_DENY": "b.test"},
            "//b.test/",
            Via.LINK,
            "external skipped offsite",
        ),
        (EXTERNAL, "http://b.test/unsubscribe?id=7", Via.LINK, "external skipped offsite"),
        ({"SITEMAPPER_DENY": "/a$"}, "/a", Via.LINK, "page skipped denied"),
        ({"SITEMAPPER_ALLOW": "/docs/"}, "/a", Via.LINK, "page skipped denied"),
        (ASSETS | {"SITEMAPPER_ALLOW": "/docs/"}, "/a.png", Via.EMBED, "asset queued None"),
        ({}, "/a", Via.NOFOLLOW, "page skipped nofollow"),
        ({}, "/a/a/a/a/a", Via.LINK, "page skipped trap"),
        ({}, "/?add-to-cart=7", Via.LINK, "page skipped action"),
        (ASSETS, "/?action=logout", Via.EMBED, "asset skipped action"),
        ({"SITEMAPPER_FOLLOW_ACTIONS": True}, "/?add-to-cart=7", Via.LINK, "page queued None"),
        ({}, "/admin/", Via.LINK, "page queued None"),
        ({"has_login": True}, "/admin/", Via.LINK, "page skipped action"),
        (
            {"has_login": True, "start": f"{HOME}admin/"},
            "/admin/a",
            Via.LINK,
            "page queued None",
        ),
        (NO_LINKS, "/a", Via.LINK, "page skipped denied"),
        (NO_LINKS | EXTERNAL, "http://b.test/", Via.LINK, "external skipped offsite"),
    ],
)
def test_where_a_url_is_placed(bench, settings, href, via, expected):
    row = bench(**settings).offer(href, via)
    assert f"{row.kind} {row.state} {row.reason}" == expected


def test_the_nearest_way_counts_and_a_sitemap_lifts_the_depth_limit(bench):
    run = bench(DEPTH_LIMIT=2)
    assert run.offer("/a", rank=clicks(3)).reason == "too_deep"
    nearer = run.offer("/a", rank=clicks(2), source=f"{HOME}near")
    assert (nearer.state, nearer.depth, nearer.source) == ("queued", 2, f"{HOME}near")
    assert run.offer("/a", rank=clicks(5)).depth == 2
    run.offer("/b", rank=clicks(3))
    listed = run.offer("/b", Via.SITEMAP)
    assert (listed.state, listed.depth) == ("queued", 3)


def test_a_start_url_counts_against_its_hosts_limit(bench):
    run = bench(SITEMAPPER_TRAP_LIMITS={"pages_per_host": 2})
    run.offer("/", Via.START, START)
    assert [run.offer(path).state for path in ("/a", "/b")] == ["queued", "skipped"]


def test_outside_links_are_requested_as_written_and_tokens_are_not_stored(bench):
    run = bench(**EXTERNAL)
    outside = "http://b.test/p?sessionid=7&utm_id=3"
    assert run.offer(outside).address.request == outside
    assert run.offer("/p?sessionid=7&b=1").address.request == f"{HOME}p?b=1"
    row = run.offer("/p?z=1&_wpnonce=s3cret")
    assert row.reason == "action" and "s3cret" not in repr(row)


def handed_out(run):
    tasks = iter(run.session.queue.next_task, None)
    return [task.url.canonical.removeprefix(HOME) for task in tasks]


def test_a_page_that_hangs_keeps_only_the_depths_waiting_that_it_could_change(bench, later):
    run = bench(CONCURRENT_REQUESTS_PER_DOMAIN=8)
    for depth in (3, 1, 2):
        run.offer(f"/{depth}", rank=clicks(depth))
    assert handed_out(run) == ["1"]
    later(4)
    assert handed_out(run) == ["2"]
    later(4)
    assert handed_out(run) == []
    run.session.queue.tasks()[0].row.tries = 1
    run.session.queue.wake(run.session.hosts["a.test"])
    assert handed_out(run) == ["3"]


def test_a_clock_that_is_set_back_leaves_the_usual_delay(bench, later):
    run = bench(DOWNLOAD_DELAY=5)
    run.store.hosts.save_pace("a.test", Pace(answered_at=time.time() + 3600), None)
    row = run.offer("/a")
    row.due_at = time.time() + 3600
    run.store.urls.write([], [], [row])
    assert handed_out(run) == []
    later(-3600)
    assert handed_out(run) == []
    later(6)
    assert handed_out(run) == ["a"]


ALWAYS = [
    "/?add-to-cart=7",
    "/cart/add?id=7",
    "/p?action=delete&id=7",
    "/index.php?route=account/logout",
    "/login.php?action=logout",
    "/logout",
    "/account/sign_out/",
    "/unsubscribe?u=7",
    "/posts/7/delete",
    "/delete/7",
    "/delete.php?id=7",
    "/?action=bulk-delete&id=5",
    "/deleteProduct.php?id=5",
    "/p?csrf_token=x",
    "/p?_wpnonce=x",
    "/c?remove_item=ab",
    "/doku.php?do=login&sectok=x",
    "/blog/7/trash",
    "/index.php?task=user.logout",
    "/a.php?action=trashcomment&c=1",
]
WITH_CREDENTIALS = [
    "/logout.html",
    "/portal/logoff.aspx",
    "/settings/delete-account",
    "/p?do=approve",
    "/wiki/Special:UserLogout",
    "/index.php?title=Special:UserLogout",
    "/topics/7/watch",
    "/api/auth/logout",
    "/secure/Logout!default.jspa",
    "/j_spring_security_logout",
    "/?mylogout=",
    "/?q=user/logout",
    "/?r=post/delete&id=5",
    "/checkout/cart/delete/id/5/",
    "/item.php?del=5",
    "/?action=remove-from-cart",
    "/unsubscribe/me@example.com",
    "/cart.php?action=add&product_id=5",
    "/tags/tea/delete",
    "/blog/posts/delete/my-post",
    "/accounts/addresses/2/default_for_shipping/",
    "/konto/adresse/7/loeschen",
    "/panier/supprimer/12",
    "/todo.php?done=4",
    "/accounts/wishlists/w9wez3/add/27/",
    "/groups/3/add/27",
    "/messages/mark-all-read",
    "/api.php?action=feedwatchlist&wltoken=0a1b2c",
    "/news.atom?key=9f86d081884c7d659a2feaa0",
]
NEVER = [
    "/docs/sql-delete.html",
    "/lang_delete.html",
    "/docs/16/delete",
    "/docs/commands/delete/",
    "/how-to-log-out",
    "/blog/unsubscribe-from-emails",
    "/wiki/Logout",
    "/api/logout.html",
    "/docs/api/auth/logout",
    "/search?q=logout",
    "/2023/05/remove-paint?replytocom=3",
    "/questions/123/delete-a-branch",
    "/delivery?id=3",
    "/cart/address",
    "/search?q=delete",
    "/?post_status=trash",
    "/icons/trash.svg",
    "/doku.php?id=delete",
    "/announce?announce=1",
    "/cart",
    "/tag/trash/",
    "/help/delete-account",
    "/git-remote.html",
    "/p?like_count=3",
    "/guide/add-to-cart",
    "/?action=view",
    "/products/watch",
    "/shop/men/watch",
    "/blog/archive",
    "/tickets/3/comments/add",
    "/archive/2023",
    "/watch?v=7",
    "/tag/delete/page/2",
    "/orders/5/default.aspx",
    "/list?pageToken=CiAKGjBpNDd2Nmp2Zml2",
    "/browse?key=PROJ-1234",
    "/list?start=20",
]


@pytest.mark.parametrize("has_login", [False, True])
def test_which_links_act(has_login):
    found = [
        path
        for path in ALWAYS + WITH_CREDENTIALS + NEVER
        if action_in_url(HOME + path[1:], has_login=has_login)
    ]
    assert found == ALWAYS + WITH_CREDENTIALS * has_login


def test_which_urls_are_in_a_back_office():
    inside = ["admin", "admin/users", "administrator/index.php", "wp-admin/", "blog/wp-admin/a.php"]
    outside = ["docs/admin/", "author/admin/", "administration", "ref/django-admin.html"]
    assert [path for path in inside + outside if is_admin_area(HOME + path)] == inside


@given(*[st.lists(st.sampled_from([*"/?&=a7.:%", "page", "delete", "do"])).map("".join)] * 2)
def test_no_url_makes_the_rules_raise(href, other):
    url = resolve(href + other, HOME) or HOME
    assert action_in_url(url, has_login=True) != ("", "")
