"""How a URL relates to the page that links to it: as its next page, a filter, or a view of it.

A *view* shows a page another way: its history, a reply form, another sort order. A *filter* is
any parameter's value that is no page number. Nothing here knows a product, and nothing here cuts
a URL: budget.py does, by what the pages turn out to hold.
"""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.web.routes import as_path
from sitemapper.web.urls import split_url

LIMIT_NAME = "views"
"""The trap limit that cuts the URLs of a form which has stopped giving new content."""

_VALUE_SEPARATOR = re.compile(r"[,|]")
_SCRIPT = re.compile(rf"\.{any_of('urls.path.script')}$")
_PAGE_IN_PATH = re.compile(rf"/{any_of('urls.path.paging')}[/-]?\d+/?$")
_NUMBER = re.compile(r"-?\d+")
_LONG_NUMBER = re.compile(r"\d\d")

Param = tuple[str, str]


class UrlShape(NamedTuple):
    """A URL as a guess reads it: unescaped, and with its page number set apart."""

    host: str
    path: str
    params: tuple[Param, ...]
    filters: tuple[Param, ...]
    """?size=s,m&page=2 has ("size", "s") and ("size", "m")."""
    list_path: str
    """The path without a page number such as /page/2, and without a last slash."""
    path_pattern: str
    """The host and the path, with N for each number."""

    @property
    def pattern(self) -> str:
        """The URL without its numbers and parameter values."""
        if not self.params:
            return self.path_pattern
        names = dict.fromkeys(_NUMBER.sub("N", name) for name, _ in self.params)
        return f"{self.path_pattern}?{'&'.join(names)}"

    @property
    def script(self) -> str:
        """Where the parameters have their meaning.

        ?reply=7 is the same view on every article, but each script has views of its own.
        """
        return self.host + (self.path if _SCRIPT.search(self.path) else "/*")

    @property
    def has_page_number(self) -> bool:
        return self.list_path != self.path.rstrip("/") or len(self.filters) < len(self.params)

    @property
    def last_segment(self) -> str:
        return self.path.rstrip("/").rpartition("/")[2]

    @property
    def names(self) -> set[str]:
        """What another URL may call this page by."""
        return {self.last_segment, *(value for _, value in self.params)} - {""}

    @property
    def own_name(self) -> str | None:
        """What the page's views call it by: its last segment, or its one parameter."""
        if not self.params:
            return self.last_segment
        return self.params[0][1] if len(self.params) == 1 else None


@lru_cache(maxsize=1024)
def shape_of(url: str) -> UrlShape:
    parts = split_url(as_path(url))
    path = unquote(parts.path)
    params = tuple((unquote(name), unquote(value)) for name, value in parts.params)
    filters = tuple(
        (name, value)
        for name, values in params
        if not words("urls.parameter.paging").fullmatch(name)
        for value in _VALUE_SEPARATOR.split(values)
    )
    list_path = _PAGE_IN_PATH.sub("", path).rstrip("/")
    return UrlShape(
        parts.host, path, params, filters, list_path, parts.host + _NUMBER.sub("N", path)
    )


class Referral:
    """A link that is followed: its `url`, its `source`, and the URL's `clicks` from the start."""

    def __init__(self, url: str, source: str, clicks: int = 1) -> None:
        self.url = url
        self.source = source
        self.clicks = clicks
        self.to = to = shape_of(url)
        self.origin = origin = shape_of(source)
        self.stays_on_the_list = to.list_path == origin.list_path and to.host == origin.host
        self.turns_the_page = self.stays_on_the_list and to.filters == origin.filters
        """/teas?sort=price&page=3, from /teas?sort=price."""

    @property
    def new_filters(self) -> list[Param]:
        """The filters that the source lacks. One that the URL has once more is among them."""
        return _lacking(self.to, self.origin)

    @property
    def adds_a_filter(self) -> bool:
        return adds_a_filter(self.to, self.origin)

    @property
    def changes_filters(self) -> bool:
        """The URL has several filters, and is its source with other ones: /teas?sort=name&up=1."""
        if len(self.to.filters) < 2 or not self.stays_on_the_list or self.turns_the_page:
            return False
        # An id picks a page, until a URL has collected several.
        is_id = words("urls.parameter.id").fullmatch
        ids = sum(bool(is_id(name)) for name, _ in self.to.filters)
        return ids > 2 or not any(map(is_id, self._changed_names))

    @property
    def combines_filters(self) -> bool:
        """The source has filters, and the URL adds to them or changes just one."""
        if not (self.origin.filters and self.changes_filters):
            return False
        return len(self._changed_names) == 1 or self.adds_a_filter

    @property
    def picks_by_id(self) -> bool:
        """/product.php?shelf=2&id=31, from /list.php?shelf=2."""
        return any(words("urls.parameter.id").fullmatch(name) for name, _ in self.new_filters)

    @property
    def may_number_a_page(self) -> bool:
        """In ?lang=en&shelf=2&n=31, the new number may be a product's, under an odd name."""
        added = self.new_filters
        return len(added) == 1 and bool(_LONG_NUMBER.search(added[0][1]))

    @property
    def _changed_names(self) -> set[str]:
        return {name for name, _ in self.new_filters + _lacking(self.origin, self.to)}

    @property
    def has_return_address(self) -> bool:
        """/login?next=/teas/sencha, or /w.php?do=history&id=sencha, from /teas/sencha."""
        values = [value for _, value in self.to.params]
        pieces = [piece for value in values for piece in re.split("[/?&=]", value)]
        return bool(values) and not self.origin.names.isdisjoint(values + pieces)

    @property
    def is_view(self) -> bool:
        """The URL is its source with more parameters, or names its source in one."""
        return self.adds_a_filter or self.has_return_address


def adds_a_filter(url: UrlShape, source: UrlShape) -> bool:
    """/teas?colour=green&size=s, from /teas?colour=green."""
    return url.list_path == source.list_path and Counter(source.filters) < Counter(url.filters)


def _lacking(url: UrlShape, other: UrlShape) -> list[Param]:
    return list(Counter(url.filters) - Counter(other.filters))


def is_stray_canonical(url: str, canonical: str) -> bool:
    """Whether an inner page names the home page, as all do when a theme hard-codes the tag."""
    return split_url(canonical).target == "/" and split_url(url).path != "/"
