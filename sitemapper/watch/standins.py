"""Stand-ins: answers that look fine and are not the page, such as a maintenance page.

Few of them can be told from one answer. Most show only against the pages' earlier copies. A host
on which they hide most pages is in doubt.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from enum import StrEnum

from sitemapper.heuristics.logins import is_login_url
from sitemapper.readers.facts import Facts
from sitemapper.store.contents import Content, Contents
from sitemapper.store.database import Database
from sitemapper.store.destinations import end_of
from sitemapper.store.diffs import DiffKind, DiffRow, Doubt
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Run, State, UrlRow
from sitemapper.store.runs import Runs
from sitemapper.watch.sides import NO_WAY, Side, is_page
from sitemapper.web.headers import GONE, PERMANENT_REDIRECTS
from sitemapper.web.text import count
from sitemapper.web.urls import host_of, split_url

MOST_RUNS_UNLINKED = 30
"""Each run asks for an unlinked page's status, so such pages must not pile up for ever."""

_SEVERAL = 3
_MANY = 5
_TIMES_AS_MANY = 3
_SAMPLE = 100
_MOST_WORDS = 200


class StandIn(StrEnum):
    """What came in a page's place, in the words that the diff gives."""

    EMPTY = "it answered 200 with an empty body"
    NOTICE = "it shows a maintenance page"
    SAME_TEXT = "it shows the same text as most others, as a maintenance page does"
    DEAD_END = "it leads nowhere any more, as a maintenance page does"
    DIVERTED = "it redirects to where most others do, as to a maintenance page"
    LOGIN = "it redirects to a login page"


def is_most(lost: int, read: int) -> bool:
    """Whether so many pages are lost, beside those that were read, that little is left."""
    return lost >= max(_MANY, _TIMES_AS_MANY * read)


def is_a_notice_for(old: Content, new: Content) -> bool:
    """A product that is "back soon" keeps its title and its links. A closed site's pages do not."""
    if not Facts.unpack(new.facts).says_closed or Facts.unpack(old.facts).says_closed:
        return False
    return old.title != new.title or (old.raw_links > 0 and new.raw_links == 0)


class StandIns:
    """Finds the pages of a new run that are stand-ins for what the old side has."""

    def __init__(
        self, db: Database, run: Run, before: Side, after: Side, unlinked: Collection[int]
    ) -> None:
        """`unlinked` has the keys of the pages that had lost their links before this run."""
        self._contents = Contents(db)
        self._run = run
        self._before = before
        self._after = after
        self._unlinked = unlinked
        self._has_login = bool(
            Runs(db).terms(run.id).login or run.settings.get("SITEMAPPER_COOKIES")
        )
        self._figures = Figures(db, run.id)
        self._read = self._figures.pages_read_by_host()

    def mark(self) -> set[int]:
        """Notes them in the new side, loads their rows into both, and returns their keys."""
        found = dict.fromkeys(self._dead_ends(), StandIn.DEAD_END)
        found |= self._diverted()
        found |= dict.fromkeys(self._with_one_text(), StandIn.SAME_TEXT)
        found |= dict.fromkeys(self._notices(), StandIn.NOTICE)
        found |= dict.fromkeys(self._after.empty - self._before.empty, StandIn.EMPTY)
        self._after.stand_ins.update(found)
        self._before.load(set(found))
        self._after.load(set(found))
        return set(found)

    def doubts(self, lost: list[DiffRow]) -> Iterator[Doubt]:
        """`lost` has the known pages that are newly gone, failed, or lie behind one that did."""
        by_host = defaultdict(list)
        for row in lost:
            by_host[host_of(row.url)].append(row)
        unfinished = self._figures.unfinished_hosts() if lost else set()
        for host, rows in by_host.items():
            doubt = self._doubt(host, rows)
            if doubt and (doubt.is_misleading or host not in unfinished):
                yield doubt

    def _doubt(self, host: str, lost: list[DiffRow]) -> Doubt | None:
        after = self._after
        rows = [after.rows[each.key] for each in lost if each.key in after.rows]
        stand_ins = sorted(filter(after.stand_in, rows), key=lambda row: row.rank)
        logins = [row for row in stand_ins if after.stand_in(row) == StandIn.LOGIN]
        if self._has_login and len(logins) > 1:
            why = f"The login to {host} is lost: {count(len(logins), 'page')} that worked"
            why += f" now lead to a login page, such as {logins[0].url}. Log in again."
            return Doubt(host, why, is_misleading=True)
        read = max(0, self._read[host] - len({end_of(after.rows, row).key for row in stand_ins}))
        if read and not is_most(len(lost), read):
            return None
        opening = f"Nearly nothing was checked on {host}: {read:,} of {read + len(lost):,} pages."
        if stand_ins:
            why = f"{opening} As for {stand_ins[0].url}, {after.stand_in(stand_ins[0])}."
            why += " Crawl again when the site is back, or with -a site=NEW_NAME if it stays so."
            return Doubt(host, why, is_misleading=True)
        if is_most(sum(each.kind == DiffKind.GONE for each in lost), read):
            why = f"{opening} Most others are gone at once, as after a deploy that went wrong."
            return Doubt(host, f"{why} If the next run agrees, it counts.", is_misleading=True)
        details = [json.loads(each.entry).get("detail") for each in lost if each.carried]
        cause = next((f" ({detail})" for detail in details if detail not in (None, NO_WAY)), "")
        why = f"{opening} The others could not be read{cause}."
        return Doubt(host, why, is_misleading=False) if details else None

    def _copies(self, keys: Collection[int]) -> list[tuple[Content, Content]]:
        """Returns the old and the new copy of each page that has both."""
        old = self._before.contents(keys)
        new = self._after.contents(keys)
        return [(old[key], new[key]) for key in old.keys() & new.keys() if old[key].document]

    def _notices(self) -> Iterator[int]:
        for old, new in self._copies(self._contents.saying_closed(self._run.id)):
            if is_a_notice_for(old, new):
                yield new.key

    def _with_one_text(self) -> Iterator[int]:
        """Most of a host's pages, which differed from each other, now are one short page."""
        for column in ("content_hash", "title"):
            for host, value, number in self._contents.repeated(self._run.id, column, _SEVERAL):
                if 2 * number > self._read[host]:
                    keys = self._contents.keys_with(self._run.id, host, column, value)
                    if self._have_become_one(keys[:_SAMPLE], column):
                        yield from keys

    def _have_become_one(self, keys: list[int], column: str) -> bool:
        copies = self._copies(keys)
        changed = [old for old, new in copies if old.content_hash != new.content_hash]
        if len({getattr(old, column) for old in changed}) < _SEVERAL:
            return False
        facts = [Facts.unpack(new.facts) for _, new in copies]
        lengths = {each.main_words or 0 for each in facts}
        if len(lengths) > 1 or max(lengths) >= _MOST_WORDS:
            return False
        # Products that were deleted say so, while their shop's other pages go on.
        is_whole_host = len(keys) >= min(_SAMPLE, self._read[host_of(copies[0][1].url)])
        return is_whole_host or not facts[0].says_not_found

    def _worked_before(self, row: UrlRow) -> bool:
        old = self._before.rows.get(row.key)
        return bool(old and is_page(old) and not old.target and 200 <= (old.status or 0) < 300)

    def _diverted(self) -> Iterator[tuple[int, StandIn]]:
        """Pages that worked, and now redirect to one and the same place."""
        by_end: dict[tuple[str, str], list[UrlRow]] = defaultdict(list)
        for row in self._after.rows.values():
            if row.target and self._worked_before(row):
                end = split_url(end_of(self._after.rows, row).url).without_query
                by_end[host_of(row.url), end].append(row)
        for (host, end), rows in by_end.items():
            temporary = [row for row in rows if row.status not in PERMANENT_REDIRECTS]
            is_the_rule = len(temporary) >= _TIMES_AS_MANY * max(1, self._read[host] - 1)
            if is_login_url(end) and (self._has_login or is_the_rule):
                yield from ((row.key, StandIn.LOGIN) for row in rows)
            elif is_the_rule or (temporary and self._is_a_notice(temporary[0])):
                yield from ((row.key, StandIn.DIVERTED) for row in temporary)

    def _is_a_notice(self, redirecting: UrlRow) -> bool:
        key = end_of(self._after.rows, redirecting).key
        content = self._after.contents([key]).get(key)
        return bool(content and Facts.unpack(content.facts).says_closed)

    def _dead_ends(self) -> Iterator[int]:
        """The few pages that were read, if they no longer lead to the many that still answer."""
        lost = Counter(
            host_of(row.url) for row in self._after.rows.values() if self._has_lost_its_links(row)
        )
        for host, number in lost.items():
            if number >= _SEVERAL * self._read[host]:
                copies = self._copies(self._contents.keys_on(self._run.id, host))
                if is_most(number, self._read[host]) or not any(new.raw_links for _, new in copies):
                    yield from (new.key for old, new in copies if new.raw_links < old.raw_links)

    def _has_lost_its_links(self, row: UrlRow) -> bool:
        if row.kind != Kind.RECHECK or row.state != State.DONE or row.key in self._unlinked:
            return False
        last_read = self._before.run_of(row.key) or 0
        is_recent = self._run.id - last_read <= MOST_RUNS_UNLINKED
        return is_recent and row.status not in (*GONE, *PERMANENT_REDIRECTS)
