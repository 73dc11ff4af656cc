"""A page's links as the store keeps them."""

from collections.abc import Iterable, Mapping

from sitemapper.store.documents import LinkRow
from sitemapper.store.rows import NO_RULE
from sitemapper.web.links import Link
from sitemapper.web.urls import Url


def link_rows(
    links: list[Link], rules: Mapping[int, int], others: Iterable[Url] = ()
) -> list[LinkRow]:
    """`rules` has the number of the rule that follows each URL, by the URL's key.

    `others` are the URLs that a rule follows although the parse has no link to them.
    """
    rows = []
    for link in links:
        canonical, request, _, key = link.url
        if request == canonical:
            request = ""
        rule = rules.get(key, NO_RULE)
        rows.append(
            (key, canonical, link.fragment, link.text, link.element, link.nofollow, request, rule)
        )
    for url in others:
        rows.append((url.key, url.canonical, "", "", "a", 0, url.request, rules[url.key]))
    return rows
