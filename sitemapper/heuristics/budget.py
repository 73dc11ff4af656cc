"""Spending requests where they give new content.

URLs are put in groups by their form, such as `?do=history&id=...` or a calendar's days. A request
is *useful* if it gave an indexable page with new content, or a link to one, and else *wasted*. Each
group may waste a few requests, and each useful one allows it more. So a wiki's histories end after
ten, while a noindex list goes on for as long as it leads to articles.

All that is remembered is in counters, which the engine stores with the pages that changed them.
"""

import re
from collections.abc import Callable, Iterator
from datetime import date
from functools import partial
from math import ceil
from typing import NamedTuple, Protocol
from zlib import crc32

from sitemapper.heuristics import newtext, traps, views
from sitemapper.heuristics.traps import CHAIN_CLICKS, TrapLimits
from sitemapper.heuristics.views import Referral, UrlShape, shape_of
from sitemapper.heuristics.vocabulary import Guess, words
from sitemapper.readers.facts import Facts

# The requests that a group may waste, as multiples of the limit `views`.
_FEW = 1
_SOME = 5
_MANY = 15
_VERY_MANY = 50
# The requests of any worth for a group that may have no end, and what a useful link adds to them.
_MOST_GENERATED = 1_000
_MOST_IN_A_CHAIN = 5_000
_MORE_FOR_A_LINK = 10
_TRY_ONE_IN = 8

_WORD_VALUE = re.compile(r"[A-Za-z][A-Za-z_:.-]{0,39}")

_LONG_NUMBER = re.compile(r"\d\d")

SourceOf = Callable[[str], str | None]
"""Gives the page on which a URL was found: itself for a start URL, and None for an unknown one."""


class Counters(Protocol):
    """Numbers by name, which start at 0."""

    def used(self, name: str) -> int: ...

    def add(self, name: str) -> None: ...


class Content(NamedTuple):
    """What an HTML page turned out to be."""

    final_url: str
    noindex: bool
    names_another: bool
    """Its canonical is another page of the site."""
    title: str
    text_hash: str | None
    """None if a script has yet to draw the text."""
    facts: Facts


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


class Budget:
    """Learns from each finished request, and says which queued ones are not worth sending.

    It counts for each group its `new` pages, its `wasted` requests, those that `led` to a new page,
    and its URLs that were `cut`.
    """

    def __init__(
        self, limits: TrapLimits, counters: Counters, source_of: SourceOf, today: date
    ) -> None:
        self._limits = limits
        self._is_wasted = partial(is_wasted, counters)
        self._count = counters.used
        self._add = counters.add
        self._source_of = source_of
        self._this_month = (today.year, today.month)

    # ---- Judging a URL when its turn comes

    def cuts(self, link: Referral) -> Guess | None:
        """Returns the limit that cuts the URL, and the group that has reached it."""
        host = link.to.host
        for group in self._own_groups(link):
            if self._is_spent(group, host):
                return Guess(views.LIMIT_NAME, group.name)
            if self._is_full(group):
                return Guess(traps.PATTERN_LIMIT_NAME, group.name)
        shared = self._shared_groups(link)
        is_spent = bool(shared) and all(self._is_spent(group, host) for group in shared)
        if is_spent and not self._deserves_a_try(link):
            return Guess(views.LIMIT_NAME, shared[0].name)
        return None

    def cuts_file(self, url: str) -> bool:
        """For a file with a query that only wasted pages embed, such as a generated icon."""
        return self._is_spent(_files_like(url), shape_of(url).host)

    def _is_spent(self, group: Group, host: str) -> bool:
        limit = self._limits.views
        wasted = self._count(f"wasted {group.name}")
        if not (limit and wasted):
            return False
        # After 2, 4, 8... cuts one more is requested, in case the first were not typical.
        samples = (self._count(f"cut {group.name}") // 2).bit_length()
        trial = limit * group.may_waste + samples
        if not group.most:
            trial = ceil(trial * self._patience(host, wasted))
        return wasted >= trial + limit * group.earns * self._useful(group.name)

    def _patience(self, host: str, wasted_by_this_group: int) -> float:
        """1, until a host has wasted more than it has given. A wiki has hundreds of forms."""
        given = _SOME * self._limits.views + self._count(f"new {host}")
        wasted = self._count(f"wasted {host}") - wasted_by_this_group
        return (given / max(given, wasted)) ** 2

    def _is_full(self, group: Group) -> bool:
        if not group.most or self._limits.urls_per_pattern is not None:
            return False
        requests = self._count(f"wasted {group.name}") + self._count(f"new {group.name}")
        return requests >= group.most + _MORE_FOR_A_LINK * self._count(f"led {group.name}")

    def _deserves_a_try(self, link: Referral) -> bool:
        """A form that has been useful is judged by itself. Of a form that is untried, and is not
        its source with other filters, a few URLs are requested."""
        form = _form_of(link.to)
        if self._useful(form):
            return True
        shared_filters = set(link.to.filters) & set(link.origin.filters)
        if self._count(f"wasted {form}") or len(shared_filters) > 1 or link.combines_filters:
            return False
        return crc32(link.url.encode()) % _TRY_ONE_IN == 0

    def _useful(self, group: str) -> int:
        return self._count(f"new {group}") + self._count(f"led {group}")

    # ---- Learning from what came of it

    def note_cut(self, link: Referral) -> None:
        for group in self._own_groups(link):
            self._add(f"cut {group.name}")

    def note_page(self, link: Referral, content: Content) -> None:
        host = link.to.host
        if not content.noindex:
            self._mark(f"indexable {host}")
        # Where every page is noindex, as on a staging site, that says nothing of any one.
        is_excluded = content.noindex and self._count(f"indexable {host}") > 0
        if is_excluded or content.names_another or self._repeats(link, content):
            self._note_waste(link, content.final_url)
            return
        groups = self._own_groups(link)
        if any(group.most for group in groups):
            self._await_links(content.final_url)
        names = {group.name for group in groups}
        if not self._is_the_same_list_again(link, content):
            names |= {host, _folder_of(link.to)}
            names |= {group.name for group in self._shared_groups(link)}
            self._credit_source(link)
        for name in names:
            self._add(f"new {name}")

    def _is_the_same_list_again(self, link: Referral, content: Content) -> bool:
        """Other filters under the same title may show new rows. That speaks only for their form."""
        if not link.to.filters or not link.stays_on_the_list:
            return False
        return not self._is_first(f"title {link.to.host}{link.to.list_path} {content.title}")

    def note_no_page(self, link: Referral, *, is_redirect: bool) -> None:
        """The URL gave an error, a file, or a redirect to a known page.

        An error or a file is waste only as a view of a wasted page. Others are worth knowing of.
        """
        is_view = bool(link.to.params) and (link.stays_on_the_list or link.has_return_address)
        if (is_view or is_redirect) and self._is_wasted(link.source):
            self._note_waste(link, link.url)

    def note_export(self, link: Referral) -> None:
        """The URL gave a text that is no HTML. /ticket/7?format=csv shows its page once more."""
        if link.adds_a_filter:
            self._note_waste(link, link.url)
        else:
            self.note_no_page(link, is_redirect=False)

    def note_file(self, url: str, *, works: bool) -> None:
        """The check of a file is useful if it finds a fault."""
        self._add(f"{'wasted' if works else 'new'} {_files_like(url).name}")

    def _note_waste(self, link: Referral, final_url: str) -> None:
        for group in self._own_groups(link) + self._shared_groups(link):
            self._add(f"wasted {group.name}")
        self._add(f"wasted {link.to.host}")
        self._mark(f"wasted {final_url}")
        self._await_links(final_url)
        if link.to.filters and link.stays_on_the_list and not link.turns_the_page:
            self._mark(f"filtered {_list_of(link.to)}")

    def _await_links(self, url: str) -> None:
        """The page will earn its groups more requests if one of its links gives new content."""
        self._mark(f"awaits {shape_of(url).host}")
        self._mark(f"awaits {url}")

    def _credit_source(self, link: Referral) -> None:
        source = link.origin
        if not (self._count(f"awaits {source.host}") and self._count(f"awaits {link.source}")):
            return
        is_more_of_the_same = link.to.pattern == source.pattern or link.combines_filters
        if is_more_of_the_same and not self._is_wasted(link.source):
            return
        # A page earns once, however many it leads to. So does the noindex list of lists above it.
        page: str | None = link.source
        earners: set[str] = set()
        while page and self._is_first(f"led {page}"):
            earners |= self._possible_groups(shape_of(page))
            above = self._source_of(page)
            is_a_level_up = above and not Referral(page, above).turns_the_page
            page = above if above and is_a_level_up and self._is_wasted(above) else None
        for name in earners:
            self._add(f"led {name}")

    def _repeats(self, link: Referral, content: Content) -> bool:
        """Whether an indexable page only shows again what others have shown."""
        if not content.text_hash:
            return False
        place = link.to.host + link.to.path
        whole = f"text {place} {content.text_hash} {content.facts.main_hash} {content.title}"
        is_duplicate = bool(link.to.params) and self._count(whole) > 0
        self._add(whole)
        if is_duplicate:
            return True
        if content.facts.own_lines is not None and self._may_be_generated(link):
            return not self._has_new_text(link, content)
        # A login with a return address has the same text from every page, but other links.
        if link.has_return_address and not link.stays_on_the_list:
            return not self._is_first(f"text {place} {content.text_hash}")
        return False

    def _may_be_generated(self, link: Referral) -> bool:
        is_deep_in_a_list = link.clicks > CHAIN_CLICKS and link.turns_the_page
        return is_deep_in_a_list or link.changes_filters or traps.is_calendar_link(link)

    def _has_new_text(self, link: Referral, content: Content) -> bool:
        seen = f"text {link.to.host}"
        own_lines = content.facts.own_lines or ()
        new = sum(size for key, size in own_lines if self._is_first(f"{seen} {key}"))
        # A title may name a product as its URL does, but not repeat what its source's URL says.
        known = newtext.words_of(link.to if link.turns_the_page else link.origin)
        has_new_title = self._is_first(f"{seen} {newtext.own_words(content.title, known)}")
        return has_new_title or new >= newtext.ENOUGH_NEW_TEXT

    def _mark(self, name: str) -> None:
        self._is_first(name)

    def _is_first(self, name: str) -> bool:
        """Marks the name, and says whether it was unmarked."""
        is_first = not self._count(name)
        if is_first:
            self._add(name)
        return is_first

    # ---- The groups of a URL

    def _own_groups(self, link: Referral) -> list[Group]:
        """Any one of these that is spent cuts the URL."""
        url = link.to
        groups: list[Group] = []
        if not link.turns_the_page:
            groups += _view_groups(url, link)
            if link.origin.params and not url.params and self._is_wasted(link.source):
                groups.append(Group(_folder_of(url), _SOME, _SOME))
        elif url.filters and self._count(f"filtered {_list_of(url)}"):
            groups.append(Group(_form_of(url), _FEW, _SOME))
        elif url.filters:
            groups.append(Group(_list_of(url), _MANY, _SOME))

        if traps.is_calendar_link(link):
            groups.append(self._date_group(url))
        elif traps.is_in_a_chain(link):
            groups.append(Group(f"chain {url.pattern}", _VERY_MANY, 1, _MOST_IN_A_CHAIN))
        if len(url.filters) > 2 and link.combines_filters and not _may_number_a_page(link):
            groups.append(Group(_combinations_of(url), _VERY_MANY, 1, _MOST_GENERATED))
        elif traps.has_filters_in_the_path(link, lambda url: bool(self._source_of(url))):
            groups.append(Group(f"filters {url.host}", _SOME, 1, _MOST_GENERATED))
        return groups

    def _shared_groups(self, link: Referral) -> list[Group]:
        """The groups of a view of a view. They cut it only when all of them are spent.

        Parameters combine into ever new forms, so no one form gathers evidence against itself.
        The first group earns nothing, since a form that has been useful is not cut by it.
        """
        url = link.to
        if len(url.params) < 2 or link.turns_the_page:
            return []
        if not (link.combines_filters or self._is_wasted(link.source)):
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

    def _possible_groups(self, url: UrlShape) -> set[str]:
        """The names of all groups that the URL may be in, whichever page it was found on."""
        return {
            *(group.name for group in _view_groups(url, None)),
            *(_filter_of(url, *each) for each in url.filters),
            *(_folder_of(url), _list_of(url), _combinations_of(url), self._date_group(url).name),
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
    form = _form_of(url)
    # ?do=edit and ?do=index are of one form, and show different things.
    worded = {f"{name}={value}" for name, value in url.params if _WORD_VALUE.fullmatch(value)}
    yield Group(form, _SOME, _SOME) if worded else Group(form, share, share)
    for param in sorted(worded):
        yield Group(f"{form} {param}", share, share)


def _may_number_a_page(link: Referral) -> bool:
    """In ?lang=en&shelf=2&n=31, the new number may be a product's, under a name that we lack."""
    added = link.new_filters
    return len(added) == 1 and bool(_LONG_NUMBER.search(added[0][1]))


def _files_like(url: str) -> Group:
    return Group(f"files {shape_of(url).script}", _SOME, _SOME)


def _form_of(url: UrlShape) -> str:
    return f"{url.script}?{'&'.join(sorted(name for name, _ in url.params))}"


def _folder_of(url: UrlShape) -> str:
    return url.path_pattern.rstrip("/").rpartition("/")[0] + "/"


def _list_of(url: UrlShape) -> str:
    return f"pages {url.host}{url.list_path} {url.filters}"


def _combinations_of(url: UrlShape) -> str:
    return f"filters {url.host}{url.list_path}?"


def _filter_of(url: UrlShape, name: str, value: str) -> str:
    is_command = words("urls.parameter.command").fullmatch(name)
    return f"{url.script} {name}={value if is_command else ''}"
