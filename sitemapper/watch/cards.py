"""What a page's cards say of other pages, as evidence that their change is an echo."""

import json
import re
from collections import Counter, defaultdict
from functools import cached_property

from sitemapper.heuristics.vocabulary import TITLE_SEPARATOR
from sitemapper.readers.blocks import Block, Shape, target_hash, unpack
from sitemapper.store.contents import Content
from sitemapper.store.links import StoredLink
from sitemapper.watch.sides import Side
from sitemapper.web.urls import host_of, split_url

CARDS = (Shape.CARD, Shape.LONG_CARD)


class Cards:
    """What is known of the pages that one copy's cards lead to."""

    def __init__(self, side: Side, content: Content, url: str, news: set[str]) -> None:
        """`url` is the page's on the new side, whose host the `news` name."""
        self._side = side
        self._content = content
        self._host = host_of(url)
        self._news = news

    @cached_property
    def _links(self) -> dict[int, list[StoredLink]]:
        """Those to the site's own pages, by `target_hash`."""
        own_hosts = {host_of(self._content.url), host_of(self._content.canonical or "///")}
        links = defaultdict(list)
        for link in self._side.links(self._content):
            if host_of(link.url) in own_hosts:
                links[target_hash(link.url)].append(link)
        return links

    @cached_property
    def _in_each_place(self) -> Counter[str]:
        return Counter(each.place for each in blocks_of(self._content) if each.shape in CARDS)

    def has_other_links_than(self, other: "Cards") -> bool:
        return self._links.keys() != other._links.keys()

    def names_news(self) -> bool:
        """Whether a link in the page's content has the title of another page that has news."""
        others = (
            links[0]
            for links in self._links.values()
            if links[0].target != self._content.key and any(link.in_content for link in links)
        )
        return any(
            self._is_news(link.url) and self._names(target_hash(link.url)) for link in others
        )

    def has_news(self, card: Block) -> bool:
        shown = self._page_at(card.target)
        urls = [link.url for link in self._links.get(card.target, ())]
        return any(map(self._is_news, [*urls, shown.url] if shown else urls))

    def _is_news(self, url: str) -> bool:
        return f"{self._host}{split_url(url).target}" in self._news

    def may_rotate(self, card: Block, is_on_another_page: bool) -> bool:
        """Whether a card that came or went says no more than its own page does."""
        if card.target not in self._links:
            return False
        is_in_a_list = self._in_each_place[card.place] > 1
        if is_on_another_page and is_in_a_list:
            return True
        if not self.shows(card):
            return False
        return self.has_news(card) or (is_in_a_list and card.shape == Shape.CARD)

    def shows(self, card: Block) -> bool:
        return self._names(card.target)

    def _names(self, target: int) -> bool:
        """Whether a link to this page, or a heading, has the page's title."""
        shown = self._page_at(target)
        if shown is None:
            return False
        names = names_of(shown)
        labels = filter(None, (plain_words(link.text) for link in self._links[target]))
        if any(name in label or label in name for label in labels for name in names):
            return True
        return not names.isdisjoint(map(plain_words, self._side.subheadings(self._content)))

    def _page_at(self, target: int) -> Content | None:
        links = self._links.get(target)
        return self._side.page_behind(links[0]) if links else None


def names_of(page: Content, most: int | None = None) -> set[str]:
    """Its main heading, and the parts of its title, as in "Sencha | Tea shop"."""
    names = [*json.loads(page.h1)[-1:], *TITLE_SEPARATOR.split(page.title)]
    return set(list(filter(None, map(plain_words, names)))[:most])


def plain_words(text: str) -> str:
    """Its words, with a space on both sides of each, so that "tea 1" is not in "tea 12"."""
    found = re.findall(r"\w+", text.lower())
    return f" {' '.join(found)} " if found else ""


def blocks_of(content: Content) -> list[Block]:
    return unpack(content.blocks) if content.blocks else []
