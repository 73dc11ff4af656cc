"""A page's links as the store keeps them."""

from collections.abc import Iterable, Mapping

from sitemapper.readers.links import Link
from sitemapper.store.documents import LinkRow
from sitemapper.store.rows import NO_RULE
from sitemapper.web.urls import Url


def link_rows(
    links: list[Link],
    rules: Mapping[int, int],
    others: Iterable[Url] = (),
    actions: Mapping[int, str] | None = None,
) -> list[LinkRow]:
    """`rules` has the number of the rule that follows each URL, by the URL's key.

    `others` are the URLs that a rule follows although the parse has no link to them. `actions` has
    the evidence against each URL that the page links to only in order to act.
    """
    rows: list[LinkRow] = []
    for url, fragment, text, element, nofollow, in_content, times in links:
        canonical, request, _, key = url
        if request == canonical:
            request = ""
        rule = rules.get(key, NO_RULE)
        # sqlite3 binds a bool far more slowly than an int.
        inside = 1 if in_content else 0
        acts = actions.get(key, "") if actions else ""
        rows.append(
            (key, canonical, fragment, text, element, nofollow, request, rule, inside, times, acts)
        )
    for url in others:
        acts = actions.get(url.key, "") if actions else ""
        rule = rules[url.key]
        rows.append((url.key, url.canonical, "", "", "a", 0, url.request, rule, 1, 1, acts))
    return rows
