"""Which URLs act, by their own words."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.bench import HOME

from sitemapper.heuristics.actions import action_in_url, is_admin_area
from sitemapper.web.urls import resolve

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
