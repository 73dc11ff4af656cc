"""Putting URLs in groups that are likely to be of equal worth, each with what it may cost.

docs/limits.md has an example of each group. budget.py keeps their accounts.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date
from typing import NamedTuple, Protocol

from sitemapper.heuristics import traps
from sitemapper.heuristics.views import Referral, UrlShape, shape_of
from sitemapper.heuristics.vocabulary import words

# The requests that a group may waste, as multiples of the limit `views`.
_FEW = 1
_SOME = 5
_MANY = 15
_VERY_MANY = 50
# The requests of any worth for a group that may have no end.
_MOST_GENERATED = 1_000
_MOST_IN_A_CHAIN = 5_000

_WORD_VALUE = re.compile(r"[A-Za-z][A-Za-z_:.-]{0,39}")

SourceOf = Callable[[str], str | None]
"""Gives the page on which a URL was found: itself for a start URL, and None for an unknown one."""


class Counters(Protocol):
    """Numbers by name, which start at 0."""

    def used(self, name: str) -> int: ...

    def add(self, name: str) -> None: ...


class Group(NamedTuple):
    """URLs that are likely to be of equal worth, and what they may cost."""

    name: str
    may_waste: int
    earns: int
    """What each useful request adds to `may_waste`. Both are multiples of the limit `views`."""
    most: int = 0
    """The most requests of any worth, if the group may have no end."""


def is_wasted(counters: Counters, url: str) -> bool:
    """Whether this page has been read, and gave no new content."""
    return counters.used(f"wasted {url}") > 0


class Groups:
    """Gives a link's groups, which also depend on what its source has turned out to be."""

    def __init__(self, counters: Counters, source_of: SourceOf, today: date) -> None:
        self._counters = counters
        self._count = counters.used
        self._source_of = source_of
        self._this_month = (today.year, today.month)

    def own(self, link: Referral) -> list[Group]:
        """Any one of these that is spent cuts the URL."""
        url = link.to
        groups: list[Group] = []
        if not link.turns_the_page:
            groups += _view_groups(url, link)
            if link.origin.params and not url.params and is_wasted(self._counters, link.source):
                groups.append(Group(folder_group(url), _SOME, _SOME))
        elif url.filters and self._count(f"filtered {list_group(url)}"):
            groups.append(Group(form_group(url), _FEW, _SOME))
        elif url.filters:
            groups.append(Group(list_group(url), _MANY, _SOME))

        if traps.is_calendar_link(link):
            groups.append(self._date_group(url))
        elif traps.is_in_a_chain(link):
            groups.append(Group(f"chain {url.pattern}", _VERY_MANY, 1, _MOST_IN_A_CHAIN))
        if len(url.filters) > 2 and link.combines_filters and not link.may_number_a_page:
            groups.append(Group(_combinations_of(url), _VERY_MANY, 1, _MOST_GENERATED))
        elif traps.has_filters_in_the_path(link, lambda url: bool(self._source_of(url))):
            groups.append(Group(f"filters {url.host}", _SOME, 1, _MOST_GENERATED))
        return groups

    def shared(self, link: Referral) -> list[Group]:
        """The groups of a view of a view. They cut it only when all of them are spent.

        Parameters combine into ever new forms, so no one form gathers evidence against itself.
        The first group earns nothing, since a form that has been useful is not cut by it.
        """
        url = link.to
        if len(url.params) < 2 or link.turns_the_page:
            return []
        if not (link.combines_filters or is_wasted(self._counters, link.source)):
            return []
        groups = [Group(f"{url.script}?*", _SOME, 0)]
        added = link.new_filters
        if len(added) == 1:
            groups.append(Group(_filter_of(url, *added[0]), _FEW, 1))
        return groups

    def _date_group(self, url: UrlShape) -> Group:
        found = traps.date_in(url)
        if found is None:
            return Group(f"dates {url.pattern}", _SOME, 2, _MOST_GENERATED)
        future = f"future {found.calendar}"
        if (found.year, found.month) > self._this_month:
            return Group(future, _SOME, 2, _MOST_GENERATED)
        if not self._count(f"wasted {future}"):
            may_waste = _VERY_MANY  # It may be an archive, which has no empty pages in the future.
        elif found.has_day:
            may_waste = _SOME
        else:
            may_waste = _MANY
        return Group(f"past {found.calendar}", may_waste, 2, _MOST_IN_A_CHAIN)

    def possible(self, url: UrlShape) -> set[str]:
        """The names of all groups that the URL may be in, whichever page it was found on."""
        return {
            *(group.name for group in _view_groups(url, None)),
            *(_filter_of(url, *each) for each in url.filters),
            *(
                folder_group(url),
                list_group(url),
                _combinations_of(url),
                self._date_group(url).name,
            ),
            *(f"filters {url.host}", f"chain {url.pattern}"),
        }


def _view_groups(url: UrlShape, link: Referral | None) -> Iterator[Group]:
    """The groups by a URL's form. With no `link`, all that it can be in."""
    if not url.params:
        folder, _, last = url.path.rstrip("/").rpartition("/")
        if folder and (link is None or folder.rpartition("/")[2] in link.origin.names):
            yield Group(f"{url.host}/*/{last}", _FEW, _FEW)  # /tea/history, from /tea
        if last and (link is None or last in link.origin.names):
            yield Group(f"{url.host}{folder}/*", _FEW, _FEW)  # /history/tea, from /wiki/tea
        return
    is_likely = link and (link.is_view or link.changes_filters) and not traps.is_calendar_link(link)
    share = _FEW if is_likely else _SOME
    form = form_group(url)
    # ?do=edit and ?do=index are of one form, and show different things.
    worded = {f"{name}={value}" for name, value in url.params if _WORD_VALUE.fullmatch(value)}
    yield Group(form, _SOME, _SOME) if worded else Group(form, share, share)
    for param in sorted(worded):
        yield Group(f"{form} {param}", share, share)


def files_like(url: str) -> Group:
    return Group(f"files {shape_of(url).script}", _SOME, _SOME)


def form_group(url: UrlShape) -> str:
    return f"{url.script}?{'&'.join(sorted(name for name, _ in url.params))}"


def folder_group(url: UrlShape) -> str:
    return url.path_pattern.rstrip("/").rpartition("/")[0] + "/"


def list_group(url: UrlShape) -> str:
    return f"pages {url.host}{url.list_path} {url.filters}"


def _combinations_of(url: UrlShape) -> str:
    return f"filters {url.host}{url.list_path}?"


def _filter_of(url: UrlShape, name: str, value: str) -> str:
    is_command = words("urls.parameter.command").fullmatch(name)
    return f"{url.script} {name}={value if is_command else ''}"
