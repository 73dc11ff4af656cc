"""The two sides of a comparison, and the pages of each that the other could not see."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from itertools import chain

from sitemapper.heuristics.views import LIMIT_NAME as VIEWS
from sitemapper.readers.blocks import Block, unpack
from sitemapper.readers.facts import Facts
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.store.contents import Content, Contents
from sitemapper.store.database import Database
from sitemapper.store.destinations import end_of
from sitemapper.store.documents import Documents
from sitemapper.store.figures import Figures
from sitemapper.store.links import Links, StoredLink
from sitemapper.store.rows import Kind, Reason, Stage, State, UrlRow, Via
from sitemapper.store.urls import Urls
from sitemapper.web.failures import BLOCKING_STATUSES

_MOST_HOPS = 5
NO_WAY = "no way led to it"

Carried = Mapping[int, int | None]
"""For each page that a run could not read, the run that last did. It is None for a new page."""


class Obstacle(Enum):
    """Why a run did not read a page, or one on the way to it. The first that applies counts."""

    FAILURE = auto()
    RULE = auto()
    """A setting, a limit or robots.txt."""
    VIEW = auto()
    """It is one of the views that multiply a site, of which each run takes another sample."""


class Side:
    """A run's rows, in which earlier copies stand in for the pages that it could not read."""

    def __init__(self, db: Database, run: int, carried: Carried) -> None:
        self.run = run
        self.carried = carried
        self.rows: dict[int, UrlRow] = {}
        """The rows that have been loaded, with those that their redirects lead to."""
        self.empty = Contents(db).empty_keys(run) - carried.keys()
        self.stand_ins: dict[int, str] = {}
        """What came in the place of each page that answered and was not read."""
        self._db = db
        self._behind: dict[int, Content | None] = {}

    def run_of(self, key: int) -> int | None:
        return self.carried.get(key, self.run)

    def stand_in(self, row: UrlRow) -> str | None:
        """Says what came in the page's place, at its URL or where that redirects to."""
        return self.stand_ins.get(row.key) or self.stand_ins.get(end_of(self.rows, row).key)

    def load(self, keys: set[int]) -> None:
        while keys:
            found = self.find(keys)
            self.rows |= found
            keys = {row.target for row in found.values() if row.target} - self.rows.keys()

    def find(self, keys: Iterable[int]) -> dict[int, UrlRow]:
        rows: dict[int, UrlRow] = {}
        for run, of_run in self._by_run(keys).items():
            rows |= Urls(self._db, run).find(of_run)
        return rows

    def contents(self, keys: Iterable[int]) -> dict[int, Content]:
        contents: dict[int, Content] = {}
        for run, of_run in self._by_run(keys).items():
            contents |= Contents(self._db).of(run, of_run)
        return contents

    def links(self, content: Content) -> list[StoredLink]:
        return list(map(StoredLink._make, Links(self._db).of(content.document)))

    def subheadings(self, content: Content) -> list[str]:
        document = Documents(self._db).get(content.document)
        return [*json.loads(document.h2), *json.loads(document.h3)]

    def page_behind(self, link: StoredLink) -> Content | None:
        """Returns the page that was read where the link leads, after any redirects."""
        if link.target not in self._behind:
            key = link.target
            for _ in range(_MOST_HOPS):
                row = self.find([key]).get(key)
                key = row.target if row and row.target else key
                if not (row and row.target):
                    break
            self._behind[link.target] = self.contents([key]).get(key)
        return self._behind[link.target]

    def pages_compared(self) -> Counter[str]:
        return Contents(self._db).compared_by_host(self.run)

    def blocks(self, host: str) -> Iterator[Block]:
        return chain.from_iterable(map(unpack, Contents(self._db).blocks_on(self.run, host)))

    def start_facts(self) -> Facts:
        return Facts.unpack(Contents(self._db).start_facts(self.run))

    def _by_run(self, keys: Iterable[int]) -> dict[int, list[int]]:
        by_run = defaultdict(list)
        for key in keys:
            run = self.run_of(key)
            if run is not None:
                by_run[run].append(key)
        return by_run

    def hidden_from(self, viewer: "Side") -> dict[int, Obstacle]:
        """Returns the pages of this side that the viewer could not read, or could not reach."""
        unseen = {key: row for key, row in self.rows.items() if not viewer._has_read(row)}
        has_sitemaps = Figures(self._db, viewer.run).read_all_sitemaps()
        by_obstacle = defaultdict(list)
        for row in unseen.values():
            by_obstacle[viewer._obstacle(row, has_sitemaps)].append(row)
        hidden: dict[int, Obstacle] = {}
        for obstacle in Obstacle:
            waiting = by_obstacle[obstacle]
            for row in waiting:
                hidden.setdefault(row.key, obstacle)
            while waiting and len(hidden) < len(unseen):
                holder = waiting.pop()
                for key in self._leads_to(holder):
                    if (
                        key in unseen
                        and key not in hidden
                        and _hides(holder, unseen[key], obstacle)
                    ):
                        hidden[key] = obstacle
                        waiting.append(unseen[key])
        return hidden

    def _leads_to(self, row: UrlRow) -> list[int]:
        if row.target:
            return [row.target]
        links = map(StoredLink._make, Links(self._db).of(row.document))
        return [link.target for link in links if link.element in PAGE_ELEMENTS]

    def _has_read(self, page: UrlRow) -> bool:
        """Whether this side read the other's page, and by a link if the other had one."""
        own = self.rows.get(page.key)
        if own is None or own.kind != Kind.PAGE or self._is_unread(own):
            return False
        return own.stage < Stage.UNLINKED or page.stage >= Stage.UNLINKED

    def _is_unread(self, row: UrlRow) -> bool:
        end = end_of(self.rows, row)
        if self.stand_in(row):
            return True
        if end.kind == Kind.EXTERNAL:
            return False
        if end.state != State.DONE or end.key in self.empty:
            return True
        return has_failed(end) or end.status in BLOCKING_STATUSES

    def _obstacle(self, page: UrlRow, has_sitemaps: bool) -> Obstacle | None:
        own = self.rows.get(page.key)
        if own is None:
            if page.via == Via.SITEMAP and not has_sitemaps:
                return Obstacle.RULE
            return Obstacle.RULE if page.via == Via.START else None
        if own.kind == Kind.RECHECK:
            return None
        end = end_of(self.rows, own)
        if end.detail == VIEWS:
            return Obstacle.VIEW
        is_ruled_out = own.reason or (end.reason and end.kind != Kind.EXTERNAL)
        if is_ruled_out and end.reason != Reason.STOPPED_HOST and not end.cause:
            return Obstacle.RULE
        if own.kind == Kind.PAGE and self._is_unread(own):
            return Obstacle.FAILURE
        return None


def _hides(holder: UrlRow, linked: UrlRow, obstacle: Obstacle) -> bool:
    """A view repeats its page's links, so it hides only what was first found in it."""
    return obstacle != Obstacle.VIEW or bool(holder.target) or linked.source == holder.url


def two_sides(db: Database, old: int, new: int, carried: Carried) -> tuple[Side, Side, set[int]]:
    """Returns the sides, and the keys that are loaded: of all pages that were not read alike."""
    before = Side(db, old, carried)
    after = Side(db, new, {})
    keys = {*carried, *before.empty, *after.empty}
    keys.update(Contents(db).irregular_keys(old, new))
    keys.update(Contents(db).irregular_keys(new, old))
    before.load(keys)
    after.load(keys)
    return before, after, keys


def is_page(row: UrlRow) -> bool:
    """Whether the run requested it as a page."""
    return row.kind == Kind.PAGE and row.state == State.DONE


def has_failed(row: UrlRow) -> bool:
    return row.state == State.DONE and (row.error is not None or row.status is None)
