"""What a page leaves to its scripts, which a plain crawl does not run."""

import re
from typing import Literal

from turbohtml import Element

from sitemapper.readers.links import PAGE_ELEMENTS, Link
from sitemapper.web.markup import Markup
from sitemapper.web.urls import Url

_APP_ROOTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
_PLACEHOLDER = re.compile(rb"(?i).{0,60}(loading|javascript).{0,60}")
_MOST_SHELL_BYTES = 200
_SETS_LOCATION = re.compile(r"\blocation\s*(?:\.\s*(?:replace|assign)\s*\(|(?:\.href\s*)?=(?!=))")


def scripts_of(markup: Markup) -> list[Element]:
    """The script elements that hold code, and not data."""
    return [script for script in markup.all("script") if "json" not in (script.attr("type") or "")]


def is_shell(markup: Markup, text: bytes) -> bool:
    """Whether a page with this squeezed text is an empty frame for a script to fill."""
    if len(text) >= _MOST_SHELL_BYTES or not scripts_of(markup):
        return False
    if any(not root.text.strip() for root in markup.tree.select(_APP_ROOTS)):
        return True
    if text and not _PLACEHOLDER.fullmatch(text):
        return False
    links = markup.all("a") + markup.all("area")
    frames = markup.all("frame") + markup.all("iframe")
    has_links = any(link.attr("href") is not None for link in links)
    return not has_links and not any(frame.attr("src") for frame in frames)


def only_by_script(
    markup: Markup, page: Url, links: list[Link]
) -> Literal["", "redirect", "routes"]:
    """How the page leads on, if none of its links leads to another page of its host."""
    has_routes = False
    for link in links:
        if link.element not in PAGE_ELEMENTS or link.url.host != page.host:
            continue
        if link.fragment.startswith(("/", "!")):
            has_routes = True
        elif link.url.key != page.key:
            return ""
    if has_routes:
        return "routes"
    code = [script.text for script in scripts_of(markup)]
    code += [body.attr("onload") or "" for body in markup.all("body")]
    return "redirect" if any(map(_SETS_LOCATION.search, code)) else ""
