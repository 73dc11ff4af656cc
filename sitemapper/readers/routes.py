"""A rendered page's links to routes, which are pages of their own."""

import re
from urllib.parse import unquote

from sitemapper.readers.links import PAGE_ELEMENTS, Link
from sitemapper.web.markup import Markup
from sitemapper.web.routes import is_route, split_route
from sitemapper.web.urls import Resolver, Url, route_of, without_fragment

_ONE_PARAMETER = re.compile(r"[^?#]*\?(\w+)=([^&#]+)")


def with_routes(links: list[Link], page: Url, markup: Markup, resolver: Resolver) -> list[Link]:
    """Returns the links, with each route in a link's URL and no longer in its fragment."""
    parameter = _anchor_parameter(links, markup)
    app = without_fragment(page.canonical)

    def routed(link: Link) -> Link:
        if not link.fragment or link.element not in PAGE_ELEMENTS:
            return link
        if is_route(link.fragment):
            route, place = split_route(link.fragment, parameter)
            url = resolver.url(f"{link.url.request}#{route}") or link.url
            is_kept = route_of(url.canonical) or not route_of(f"#{route}")
            return link._replace(url=url, fragment=place) if is_kept else link
        # On a route, "#usage" is a place on that route.
        return link._replace(url=page) if link.url.canonical == app else link

    return list(map(routed, links))


def _anchor_parameter(links: list[Link], markup: Markup) -> str:
    """Returns "id" if a heading with the id "usage" holds a link to #/guide?id=usage."""
    if not any("?" in link.fragment for link in links):
        return ""
    for anchor in markup.all("a"):
        match = _ONE_PARAMETER.fullmatch(unquote(anchor.attr("href") or "").partition("#")[2])
        heading = anchor.closest("h1, h2, h3, h4, h5, h6") if match else None
        if match and heading and heading.attr("id") == match[2]:
            return match[1]
    return ""
