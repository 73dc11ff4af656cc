"""Grouping the URLs that may be views of other pages: histories, replies, sort orders, logins.

Nothing here knows a product. A group is cut only by what its own pages have said of themselves:
see engine/views.py.
"""

import re
from typing import NamedTuple
from urllib.parse import unquote

from sitemapper.heuristics.traps import POSITION_PARAM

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

    @property
    def names(self) -> set[str]:
        """What another URL may call this page by."""
        return {self.last_segment, *self.params.values()} - {""}


def groups_of(url: str, source: str | None = None) -> list[Group]:
    """Returns the groups of a URL. With a `source`, only those that fit a link from there."""
    parts = _split(url)
    if parts.params:
        return _by_query(parts)
    folder, _, last = parts.path.rstrip("/").rpartition("/")
    subjects = _split(source).names if source else None
    groups = []
    if folder and (subjects is None or folder.rpartition("/")[2] in subjects):
        groups.append(Group(f"{parts.host}/*/{last}"))  # /tea/history, from /tea
    if last and (subjects is None or last in subjects):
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
    return names_in_a_parameter(url, source)


def names_in_a_parameter(url: str, source: str) -> bool:
    """Whether the URL has its source in its query, as a return address is."""
    values = _split(url).params.values()
    words = {word for value in values for word in (value, *re.split("[/?&=]", value))}
    return not _split(source).names.isdisjoint(words)


def is_stray_canonical(url: str, canonical: str) -> bool:
    """Whether an inner page names the home page, as all do when a theme hard-codes the tag."""
    named = _split(canonical)
    return named.path == "/" and not named.params and _split(url).path != "/"


def is_variant_of(url: str, source: str) -> bool:
    """Whether the URL is its source with other parameters, or names its source in one."""
    if "?" not in url:
        return False
    variant = _split(url)
    return bool(variant.params) and (variant.path == _split(source).path or is_view_of(url, source))


def parameters_of(url: str) -> list[str]:
    """The names of a URL's parameters, each with the place where it has its meaning."""
    parts = _split(url)
    if len(parts.params) == 1:
        return [_by_query(parts)[0].name]  # Alone, it may well name a page.
    return [f"{_place(parts)} {name}" for name in parts.params]


def subjects_of(url: str) -> list[str]:
    """The values of a URL's parameters, of which one may be the name of the page that it shows."""
    return list(_split(url).params.values())


def name_of(url: str) -> str | None:
    """What the views of a page call it by: its last segment, or its one parameter."""
    parts = _split(url)
    if not parts.params:
        return parts.last_segment
    return next(iter(parts.params.values())) if len(parts.params) == 1 else None


def continues_a_list(url: str, source: str) -> bool:
    """Whether the URL is its source at another page number."""
    this = _split(url)
    before = _split(source)
    if this.params == before.params:
        return _without_page(this.path) == _without_page(before.path)
    changed = {name for name, _ in this.params.items() ^ before.params.items()}
    return this.path == before.path and all(map(POSITION_PARAM.fullmatch, changed))


def _place(parts: _Parts) -> str:
    """?reply=7 is the same view on every article, but each script has views of its own."""
    return parts.host + (parts.path if _SCRIPT.search(parts.path) else "/*")


def _by_query(parts: _Parts) -> list[Group]:
    form = f"{_place(parts)}?{'&'.join(sorted(parts.params))}"
    words = [f"{name}={value}" for name, value in parts.params.items() if _WORD.fullmatch(value)]
    return [Group(form, is_narrow=not words), *(Group(f"{form} {word}") for word in words)]


def _without_page(path: str) -> str:
    return _PAGE_IN_PATH.sub("", path).rstrip("/")


def _split(url: str) -> _Parts:
    _, _, host, rest = url.split("/", 3)
    path, _, query = rest.partition("?")
    pairs = (param.partition("=") for param in query.split("&") if param)
    return _Parts(host, f"/{unquote(path)}", {name: unquote(value) for name, _, value in pairs})
