"""Routes: the pages of an app that differ only in a fragment, as #/guide or #!/guide."""

from urllib.parse import unquote

from sitemapper.web.urls import ROUTE, route_of, split_url, without_fragment


def as_path(url: str) -> str:
    """Returns https://a.test/app/guide?x=1 for https://a.test/app/#/guide?x=1.

    A rule that judges a URL by its path and query then judges a route too.
    """
    route = route_of(url)
    if not route:
        return url
    return split_url(url).without_query.rstrip("/") + route.removeprefix("!")


def is_same_page(one: str, other: str) -> bool:
    """Whether a script that changes its address from one to the other stays on its page.

    Apps keep their state in the query, and tidy a closing slash or an index.html away.
    """
    return _page_of(one) == _page_of(other)


def _page_of(url: str) -> tuple[str, str]:
    page = split_url(url).without_query.removesuffix("index.html")
    route = route_of(url).removeprefix("!").partition("?")[0]
    return unquote(page).rstrip("/"), unquote(route).rstrip("/")


def split_route(fragment: str, anchor_parameter: str) -> tuple[str, str]:
    """Returns the route, and the place on its page as it is written after the route.

    Both "/guide#usage" and, if the app names places by "id", "/guide?id=usage" have a place.
    """
    route, mark, place = fragment.partition("#")
    if mark or not anchor_parameter:
        return route, place
    route, mark, place = fragment.partition(f"?{anchor_parameter}=")
    return (route, mark + place) if mark and "&" not in place else (fragment, "")


def anchor_of(fragment: str) -> str:
    """Returns the id that a link's stored fragment names."""
    return fragment.partition("=")[2] if fragment.startswith("?") else fragment


def with_fragment(url: str, fragment: str) -> str:
    """Returns a link's address as it was written."""
    if fragment.startswith("?"):
        return f"{url}{fragment}" if route_of(url) else f"{without_fragment(url)}#/{fragment}"
    return f"{url}#{fragment}" if fragment else url


def is_route(fragment: str) -> bool:
    return fragment.startswith(ROUTE)
