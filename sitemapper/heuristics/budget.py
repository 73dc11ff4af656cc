"""Spending requests where they give new content.

URLs are put in groups by their form, such as `?do=history&id=...` or a calendar's days. A request
is *useful* if it gave an indexable page with new content, or a link to one, and else *wasted*. Each
group may waste a few requests, and each useful one allows it more. So a wiki's histories end after
ten, while a noindex list goes on for as long as it leads to articles.

All that is remembered is in counters, which the engine stores with the pages that changed them.
"""

from datetime import date
from functools import partial
from math import ceil
from typing import NamedTuple
from zlib import crc32

from sitemapper.heuristics import newtext, traps, views
from sitemapper.heuristics.groups import (
    Counters,
    Group,
    Groups,
    SourceOf,
    files_like,
    folder_group,
    form_group,
    is_wasted,
    list_group,
)
from sitemapper.heuristics.traps import CHAIN_CLICKS, TrapLimits
from sitemapper.heuristics.views import Referral, shape_of
from sitemapper.heuristics.vocabulary import Guess
from sitemapper.readers.facts import Facts, text_part

# What a page adds to `Group.most` by leading to a new page of another kind.
_MORE_FOR_A_LINK = 10
_TRY_ONE_IN = 8
# What any host may waste before its groups get fewer trials, as a multiple of the limit `views`.
_HOST_MAY_WASTE = 5


class Content(NamedTuple):
    """What an HTML page turned out to be."""

    final_url: str
    noindex: bool
    original: str | None
    """Its canonical, if that is another page of the site."""
    title: str
    text_hash: str | None
    """None if a script has yet to draw the text."""
    facts: Facts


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
        self._groups = Groups(counters, source_of, today)

    # ---- Judging a URL when its turn comes

    def cuts(self, link: Referral) -> Guess | None:
        """Returns the limit that cuts the URL, and the group that has reached it."""
        host = link.to.host
        for group in self._groups.own(link):
            if self._is_spent(group, host):
                return Guess(views.LIMIT_NAME, group.name)
            if self._is_full(group):
                return Guess(traps.PATTERN_LIMIT_NAME, group.name)
        shared = self._groups.shared(link)
        is_spent = bool(shared) and all(self._is_spent(group, host) for group in shared)
        if is_spent and not self._deserves_a_try(link):
            return Guess(views.LIMIT_NAME, shared[0].name)
        return None

    def cuts_file(self, url: str) -> bool:
        """For a file with a query that only wasted pages embed, such as a generated icon."""
        return self._is_spent(files_like(url), shape_of(url).host)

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
        given = _HOST_MAY_WASTE * self._limits.views + self._count(f"new {host}")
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
        form = form_group(link.to)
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
        for group in self._groups.own(link):
            self._add(f"cut {group.name}")

    def note_page(self, link: Referral, content: Content) -> None:
        host = link.to.host
        if not content.noindex:
            self._mark(f"indexable {host}")
        # Where every page is noindex, as on a staging site, that says nothing of any one.
        is_excluded = content.noindex and self._count(f"indexable {host}") > 0
        if is_excluded or self._is_a_copy(content) or self._repeats(link, content):
            self._note_waste(link, content.final_url)
            return
        groups = self._groups.own(link)
        if any(group.most for group in groups):
            self._await_links(content.final_url)
        names = {group.name for group in groups}
        if not self._is_the_same_list_again(link, content):
            names |= {host, folder_group(link.to)}
            names |= {group.name for group in self._groups.shared(link)}
            self._credit_source(link, groups)
        for name in names:
            self._add(f"new {name}")

    def _is_a_copy(self, content: Content) -> bool:
        """A shop may link to its products only as /tea?from=list, which then stands in for /tea."""
        original = content.original
        if original is None:
            return False
        return not self._is_first(f"original {original}") or bool(self._source_of(original))

    def _is_the_same_list_again(self, link: Referral, content: Content) -> bool:
        """Other filters under the same title may show new rows. That speaks only for their form."""
        is_first_filter = not link.origin.filters and link.adds_a_filter
        if not (is_first_filter or link.changes_filters):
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
        self._add(f"{'wasted' if works else 'new'} {files_like(url).name}")

    def _note_waste(self, link: Referral, final_url: str) -> None:
        for group in self._groups.own(link) + self._groups.shared(link):
            self._add(f"wasted {group.name}")
        self._add(f"wasted {link.to.host}")
        self._mark(f"wasted {final_url}")
        self._await_links(final_url)
        if link.to.filters and link.stays_on_the_list and not link.turns_the_page:
            self._mark(f"filtered {list_group(link.to)}")

    def _await_links(self, url: str) -> None:
        """The page will earn its groups more requests if one of its links gives new content."""
        self._mark(f"awaits {shape_of(url).host}")
        self._mark(f"awaits {url}")

    def _credit_source(self, link: Referral, own_groups: list[Group]) -> None:
        source = link.origin
        if not (self._count(f"awaits {source.host}") and self._count(f"awaits {link.source}")):
            return
        may_have_no_end = any(group.most for group in own_groups)
        is_more_of_the_same = (
            may_have_no_end or link.to.pattern == source.pattern or link.combines_filters
        )
        if is_more_of_the_same and not self._is_wasted(link.source):
            return
        # A page earns once, however many it leads to. So does the noindex list of lists above it.
        page: str | None = link.source
        earners: set[str] = set()
        while page and self._is_first(f"led {page}"):
            earners |= self._groups.possible(shape_of(page))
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
            has_new_text = self._is_first(f"text {place} {content.text_hash} {content.title}")
            # Its footer may tell how long the page took to make.
            main = text_part(content.facts.main_hash or content.text_hash)
            has_new_main_text = self._is_first(f"main {place} {main} {content.title}")
            return not (has_new_text and has_new_main_text)
        return False

    def _may_be_generated(self, link: Referral) -> bool:
        """Each sort order of a list has pages of its own, and all of them show the same rows."""
        if link.turns_the_page and (link.to.filters or link.clicks > CHAIN_CLICKS):
            return True
        if link.origin.filters and self._is_wasted(link.source) and not link.picks_by_id:
            return True  # It may be a view of a view.
        return link.changes_filters or traps.is_calendar_link(link)

    def _has_new_text(self, link: Referral, content: Content) -> bool:
        seen = f"text {link.to.host}"
        own_lines = content.facts.own_lines or ()
        new = sum(size for key, size in own_lines if self._is_first(f"{seen} {key}"))
        has_new_title = self._is_first(f"{seen} {newtext.own_title(content.title, link)}")
        return has_new_title or new >= newtext.ENOUGH_NEW_TEXT

    def _mark(self, name: str) -> None:
        self._is_first(name)

    def _is_first(self, name: str) -> bool:
        """Marks the name, and says whether it was unmarked."""
        is_first = not self._count(name)
        if is_first:
            self._add(name)
        return is_first
