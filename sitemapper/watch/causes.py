"""Why a page differs: by an edit of its own, or as an echo of another page's.

One edit shows on the lists that have the page's card, on its translations and on its copies. Each
of those is an echo only on evidence, so a price that changes in a list alone is that list's own.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from sitemapper.heuristics.vocabulary import words
from sitemapper.readers.blocks import Block, Shape, Zone, unpack
from sitemapper.readers.facts import Facts
from sitemapper.store.contents import Content
from sitemapper.store.diffs import DiffKind
from sitemapper.watch.cards import CARDS, Cards, blocks_of, names_of, plain_words
from sitemapper.watch.definition import Difference, Locate, text_changes
from sitemapper.watch.sides import Side
from sitemapper.watch.template import TemplateChanges
from sitemapper.watch.words import changed_targets
from sitemapper.web.urls import host_of, split_url

_LISTS = (*CARDS, Shape.CARDS, Shape.LINKS)
_SHOWS_OTHERS = (*_LISTS, Shape.NAVIGATION)
_CONTENT = (Zone.MAIN, Zone.UNKNOWN)
_MOST_TEXTS_OF_A_LIST = 3
_LISTS_PAGES = re.compile(r"rss|atom|feed|sitemap")
_NUMBERED_PATH = re.compile(r"/([a-z]+)[/-]?\d+(?:\.\w+)?$")
_DATE_ARCHIVE = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){0,2}/?$")


@dataclass
class Explained:
    """A page's difference, with its blocks sorted by their cause."""

    difference: Difference
    template: set[Block]
    echoes: set[Block] = field(default_factory=set)
    original: str | None = None
    """The page whose edit this one repeats, as a translation or a copy does."""

    @property
    def own(self) -> list[Block]:
        blocks = self.difference.blocks
        return [each for each in blocks if each not in self.template and each not in self.echoes]

    @property
    def kind(self) -> DiffKind:
        difference = self.difference
        if self.original or (difference.named and _is_a_feed(difference.new)):
            return DiffKind.ECHO
        if difference.named or self.own or difference.order == "text":
            return DiffKind.CHANGED
        if self.echoes:
            return DiffKind.ECHO
        return DiffKind.ORDER if difference.order else DiffKind.TEMPLATE

    def entry(self) -> dict[str, Any]:
        """What is stored of it. The keys that start with "_" serve the wording alone."""
        entry: dict[str, Any] = {}
        if self.kind != DiffKind.TEMPLATE:
            counted = self.own or list(self.echoes)
            text = (
                text_changes(self.difference, counted) if counted or self.difference.order else {}
            )
            entry = {"title": self.difference.new.title, "changes": self.difference.named | text}
        notes = {
            "_template": sorted({block.hash for block in self.template}),
            "_places": sorted({block.place for block in self.template}),
            "_echoes": sorted({block.hash for block in self.echoes}) if self.own else [],
            "_element": self._only_element(),
            "_noindex": self.kind == DiffKind.CHANGED and self.was_and_is_noindex,
        }
        return entry | {name: value for name, value in notes.items() if value}

    @property
    def was_and_is_noindex(self) -> bool:
        return bool(self.difference.old.noindex and self.difference.new.noindex)

    def _only_element(self) -> str | None:
        """Returns CSS for the one element that is all that differs, if that names nothing else."""
        difference = self.difference
        blocks = self.own or difference.blocks
        places = {block.place for block in blocks}
        if difference.named or len(places) != 1 or places & {"", "main", "article"}:
            return None
        if any(block.shape in (*_SHOWS_OTHERS, Shape.PRICE) for block in blocks):
            return None
        (place,) = places
        others = set(unpack(difference.new.blocks or b"\0")).difference(difference.added)
        has_more = any(each.place == place and each.shape != Shape.TARGETS for each in others)
        return None if has_more else place


class Causes:
    """Explains the differences between two sides, which may be runs of one site or of two."""

    def __init__(
        self, before: Side, after: Side, locate: Locate | None, *, has_template: bool
    ) -> None:
        """`locate` is None if no page has another URL now."""
        self._locate = locate
        self._before = before
        self._after = after
        self._has_template = has_template
        self._templates: dict[str, TemplateChanges] = {}
        self._old_cards: set[int] = set()
        self._new_cards: set[int] = set()
        self._left: dict[str, set[int]] = defaultdict(set)
        self._came: dict[str, set[int]] = defaultdict(set)
        """By numbered list, the blocks that have left one of its pages, and come to one."""
        self._news: set[str] = set()
        """The pages with news of their own, by `_address`."""

    def explain(
        self,
        differences: Callable[[], Iterable[Difference]],
        added: list[Content],
        left: Iterable[str],
    ) -> Iterator[Explained]:
        """Goes through the differences twice. `left` has the URLs that are gone or have moved."""
        pages = self._after.pages_compared() - Counter(host_of(each.url) for each in added)
        for difference in map(self._without_moved_links, differences()):
            self._count(difference, pages)
        for content in added:
            self._came[_series_of(content.url)].update(each.hash for each in blocks_of(content))
        changed = []
        for difference in map(self._without_moved_links, differences()):
            template = self._templates[host_of(difference.new.url)]
            page = Explained(difference, template.of(difference) if self._has_template else set())
            if page.kind != DiffKind.TEMPLATE:
                changed.append(page)
                series = _series_of(difference.new.url)
                self._left[series].update(block.hash for block in difference.removed)
                self._came[series].update(block.hash for block in difference.added)
            elif page.template:
                yield page

        edited = [page.difference.new.url for page in changed if _has_an_edit(page)]
        self._news = set(map(_address, (*edited, *left, *(each.url for each in added))))
        for page in changed:
            page.echoes = self._moved_along(page) | self._lists_of(page) | self._generated(page)
        self._find_repeats([page for page in changed if page.kind == DiffKind.CHANGED])
        yield from changed

    def _without_moved_links(self, found: Difference) -> Difference:
        """A link that has followed its page to another URL or host is the same link."""
        if self._locate is None or all(each.shape != Shape.TARGETS for each in found.blocks):
            return found
        old, new = self._before.links(found.old), self._after.links(found.new)
        is_alike = {}
        for in_content in (False, True):
            before = [link for link in old if link.in_content == in_content]
            now = [link for link in new if link.in_content == in_content]
            is_alike[in_content] = not any(changed_targets(before, now, self._locate).values())

        def kept(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
            return tuple(
                block
                for block in blocks
                if block.shape != Shape.TARGETS or not is_alike[block.zone in _CONTENT]
            )

        return found._replace(removed=kept(found.removed), added=kept(found.added))

    def _count(self, difference: Difference, pages: Counter[str]) -> None:
        host = host_of(difference.new.url)
        if host not in self._templates:
            self._templates[host] = TemplateChanges(pages[host], lambda: self._after.blocks(host))
        self._templates[host].count(difference)
        if any(block.shape in CARDS for block in difference.blocks):
            self._old_cards.update(_cards_of(difference.old))
            self._new_cards.update(_cards_of(difference.new))

    def _moved_along(self, page: Explained) -> set[Block]:
        """The blocks that have only gone to another page of a numbered list, or come from one."""
        difference = page.difference
        series = _series_of(difference.new.url)
        moved = {block for block in difference.removed if block.hash in self._came[series]}
        moved |= {block for block in difference.added if block.hash in self._left[series]}
        is_all_short = all(block.shape in (Shape.VALUE, Shape.PRICE) for block in moved)
        return set() if is_all_short else moved - page.template

    def _lists_of(self, page: Explained) -> set[Block]:
        """The blocks that only show other pages."""
        blocks = [block for block in page.own if block.shape in _SHOWS_OTHERS]
        if not blocks:
            return set()
        difference = page.difference
        old = Cards(self._before, difference.old, difference.new.url, self._news)
        new = Cards(self._after, difference.new, difference.new.url, self._news)
        removed = [card for card in difference.removed if card.shape in CARDS]
        added = [card for card in difference.added if card.shape in CARDS]
        altered = {card.target for card in removed} & {card.target for card in added}

        echoes = {block for block in blocks if block.shape == Shape.NAVIGATION}
        merged = [block for block in blocks if block.shape in (Shape.CARDS, Shape.LINKS)]
        if merged and (new.names_news() or old.names_news()):
            echoes.update(merged)
        elif merged and new.has_other_links_than(old):
            echoes.update(block for block in merged if block.shape == Shape.LINKS)
        followed = {card.target for card in added if new.has_news(card) and new.shows(card)}
        echoes.update(card for card in removed + added if card.target in altered & followed)
        came = {
            card
            for card in added
            if card.target not in altered and new.may_rotate(card, card.hash in self._old_cards)
        }
        # The last entry of a list makes room for the new one.
        refilled = {card.place for card in came}
        went = {
            card
            for card in removed
            if card.target not in altered
            if card.place in refilled or old.may_rotate(card, card.hash in self._new_cards)
        }
        return (echoes | came | went) - page.template

    def _generated(self, page: Explained) -> set[Block]:
        """The lists and links of a page that the site itself sets apart as noindex, such as a log.

        That says nothing where the start page is noindex too, or of a member's own pages.
        """
        if not page.was_and_is_noindex or self._start.noindex:
            return set()
        if Facts.unpack(page.difference.new.facts).for_member:
            return set()
        return {block for block in page.own if block.shape in (*_SHOWS_OTHERS, Shape.TARGETS)}

    @cached_property
    def _start(self) -> Facts:
        return self._after.start_facts()

    def _find_repeats(self, pages: list[Explained]) -> None:
        """Gives its `original` to each page that only shows another's edit again."""

        def rank(page: Explained) -> tuple[object, ...]:
            new = page.difference.new
            is_foreign = Facts.unpack(new.facts).lang != self._start.lang
            return new.is_a_copy or new.noindex, is_foreign, len(new.url), new.url

        seen: dict[str, Explained] = {}
        views: dict[tuple[str, int], str] = {}
        for page in sorted(pages, key=rank):
            new = page.difference.new
            for url, is_a_translation in _relatives_of(new):
                other = seen.get(split_url(url).target)
                if other and _repeats(page, other, url, is_a_translation):
                    page.original = other.original or other.difference.new.url
                    break
            else:
                page.original = _earlier_view(page, views)
            seen.setdefault(split_url(new.url).target, page)


def only_lists_others(content: Content) -> bool:
    """Whether a new page is just one more of a numbered list, or the archive of one more month."""
    is_numbered = _series_of(content.url) != _address(content.url).rstrip("/")
    if not is_numbered and not _DATE_ARCHIVE.search(content.url):
        return False
    blocks = blocks_of(content)
    shapes = Counter(block.shape for block in blocks if block.zone in _CONTENT)
    has_cards = any(shapes[shape] for shape in _LISTS)
    return has_cards and shapes[Shape.TEXT] + shapes[Shape.ITEM] <= _MOST_TEXTS_OF_A_LIST


def _has_an_edit(page: Explained) -> bool:
    difference = page.difference
    has_own_blocks = any(block.shape not in _SHOWS_OTHERS for block in page.own)
    return bool(difference.named) or has_own_blocks or difference.order == "text"


def _earlier_view(page: Explained, views: dict[tuple[str, int], str]) -> str | None:
    """A log that is noindex shows one new line under each of its filters.

    `views` has the first such page for each title and changed block, and is added to.
    """
    new = page.difference.new
    if not new.noindex or page.difference.named:
        return None
    marks = [(new.title, block.hash) for block in page.own if block.shape != Shape.PRICE]
    earlier = next((views[mark] for mark in marks if mark in views), None)
    for mark in marks:
        views.setdefault(mark, earlier or new.url)
    return earlier if split_url(new.url).query else None


def _relatives_of(page: Content) -> Iterator[tuple[str, bool]]:
    """Yields the URLs that it may repeat, each with whether that is a translation."""
    if page.canonical:
        yield page.canonical, False
    for alternate in Facts.unpack(page.facts).hreflang or ():
        yield alternate.url, True
    parts = split_url(page.url)
    for length in range(len(parts.segments), 0, -1):
        above = f"{parts.scheme}://{parts.host}/{'/'.join(parts.segments[:length])}"
        yield from ((above, False), (f"{above}/", False))
        # /tea/reviews/ is about /tea/, where /teas/sencha/ is a page in its own right.
        if not words("blocks.link.subpage").fullmatch(parts.segments[length - 1]):
            return


def _repeats(page: Explained, other: Explained, url: str, is_a_translation: bool) -> bool:
    mine, theirs = page.difference, other.difference
    if host_of(theirs.new.url) not in (host_of(url), host_of(mine.new.url)):
        return False
    if mine.new.document is None and theirs.new.document is None:
        # /list.pdf?sort=name is /list.pdf once more.
        return split_url(mine.new.url).path == split_url(theirs.new.url).path
    if not (page.own or mine.named):
        return False
    if any(theirs.named.get(name) != values for name, values in mine.named.items()):
        return False
    if is_a_translation:
        return _layout(page) == _layout(other)
    # A page below another, such as the form to review a product, repeats it only under its name.
    is_about_it = url == mine.new.canonical or any(
        name in plain_words(f"{mine.new.title} {mine.new.h1}")
        for name in names_of(theirs.new, most=1)
    )
    unshared = [each for each in page.own if each.hash not in {o.hash for o in other.own}]
    # It may put a value in other words, as "In stock" for "In stock (20 available)".
    is_in_short = len(unshared) < len(page.own) and all(b.shape == Shape.VALUE for b in unshared)
    return is_about_it and (not unshared or is_in_short)


def _layout(page: Explained) -> list[tuple[str, bool]]:
    return sorted((block.place, block in page.difference.added) for block in page.own)


def _cards_of(content: Content) -> list[int]:
    return [block.hash for block in blocks_of(content) if block.shape in CARDS]


def _is_a_feed(content: Content) -> bool:
    is_xml = content.document is None and "xml" in (content.content_type or "")
    return is_xml and bool(_LISTS_PAGES.search(f"{content.content_type} {content.url}"))


def _address(url: str) -> str:
    parts = split_url(url)
    return f"{parts.host}{parts.target}"


def _series_of(url: str) -> str:
    """The address without its page number, which all pages of a numbered list share."""
    parts = split_url(url)
    path = parts.path.rstrip("/")
    numbered = _NUMBERED_PATH.search(path)
    if numbered and _names_a_page_number(numbered[1], "urls.path.paging"):
        path = path[: numbered.start()]
    kept = [pair for pair in parts.params if not _names_a_page_number(pair[0])]
    return f"{parts.host}{path}?{'&'.join(map('='.join, kept))}".removesuffix("?")


def _names_a_page_number(name: str, paging: str = "urls.parameter.paging") -> bool:
    """`p` as often names a post or a product."""
    return bool(words(paging).fullmatch(name)) and not words("urls.parameter.id").fullmatch(name)
