"""Grouping the URLs that may be views of other pages: histories, replies, sort orders, logins.

Nothing here knows a product. A group is cut only by what its own pages have said of themselves:
see frontier/views.py.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from sitemapper.web.traps import POSITION_PARAM

LIMIT_NAME = "views"
"""The trap limit that cuts them."""

_WORD = re.compile(r"[A-Za-z][A-Za-z_:.-]{0,39}")
_SCRIPT = re.compile(r"\.(?:php|aspx?|jsp|cgi|pl|cfm)$")
_PAGE_IN_PATH = re.compile(r"/page[/-]?\d+/?$")


class Group(NamedTuple):
    """The URLs of one form."""

    name: str
    is_narrow: bool = True
    """Whether they show one kind of thing, as `?do=edit` does and `?do=...` does not."""


class _Parts(NamedTuple):
    """A URL, taken apart."""

    host: str
    path: str
    params: dict[str, str]

    @property
    def last_segment(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]


def groups_of(url: str, source: str | None = None) -> list[Group]:
    """Returns the groups of a URL. With a `source`, only those that fit a link from there."""
    parts = _split(url)
    if parts.params:
        return _by_query(parts)
    folder, _, last = parts.path.rstrip("/").rpartition("/")
    subject = _split(source).last_segment if source else None
    groups = []
    if folder and subject in (None, folder.rpartition("/")[2]):
        groups.append(Group(f"{parts.host}/*/{last}"))  # /tea/history, from /tea
    if last and subject in (None, last):
        groups.append(Group(f"{parts.host}{folder}/*"))  # /history/tea, from /wiki/tea
    return groups


def is_view_of(url: str, source: str) -> bool:
    """Whether the URL names the page that links to it, by its path or in a parameter."""
    view = _split(url)
    page = _split(source)
    if not view.params:
        return True  # It has a group only if it names that page.
    if view.path == page.path and page.params.keys() < view.params.keys():
        return True
    names = {page.last_segment, *page.params.values()} - {""}
    words = {word for value in view.params.values() for word in (value, *re.split("[/?&=]", value))}
    return not names.isdisjoint(words)


def continues_a_list(url: str, source: str) -> bool:
    """Whether the URL is its source at another page number."""
    this = _split(url)
    before = _split(source)
    if this.params == before.params:
        return _without_page(this.path) == _without_page(before.path)
    changed = {name for name, _ in this.params.items() ^ before.params.items()}
    return this.path == before.path and all(map(POSITION_PARAM.fullmatch, changed))


def _by_query(parts: _Parts) -> list[Group]:
    # ?reply=7 is the same view on every article, but each script has views of its own.
    place = parts.path if _SCRIPT.search(parts.path) else "/*"
    form = f"{parts.host}{place}?{'&'.join(sorted(parts.params))}"
    words = [f"{name}={value}" for name, value in parts.params.items() if _WORD.fullmatch(value)]
    return [Group(form, is_narrow=not words), *(Group(f"{form} {word}") for word in words)]


def _without_page(path: str) -> str:
    return _PAGE_IN_PATH.sub("", path).rstrip("/")


def _split(url: str) -> _Parts:
    _, _, host, rest = url.split("/", 3)
    path, _, query = rest.partition("?")
    pairs = (param.partition("=") for param in query.split("&") if param)
    return _Parts(host, f"/{unquote(path)}", {name: unquote(value) for name, _, value in pairs})
