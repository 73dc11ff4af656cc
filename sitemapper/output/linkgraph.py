"""How a site's pages link to each other: links in, links out and a link score.

The score is PageRank, with the template's links counting for less. Memory holds a few numbers for
each page. The links themselves wait in a temporary file.
"""

import math
from array import array
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile
from typing import IO, NamedTuple

DAMPING = 0.85
TEMPLATE_WEIGHT = 0.2
"""What a link of the template passes on, beside one in a page's own content."""
LEAST_PAGES_OF_A_TEMPLATE = 10

_MOST_ROUNDS = 50
_SETTLED = 0.001
_MOST_MENUS = 500


class Link(NamedTuple):
    """A link to another page, which it names by its number."""

    page: int
    in_content: bool = True
    nofollow: bool = False


class Linker(NamedTuple):
    """A page and its links."""

    page: int
    links: Iterable[Link]
    is_original: bool = True
    """False if the page is a copy of another, whose links it only repeats."""


class LinkGraph:
    """The figures for pages that are numbered from 0. Each list has one for every page."""

    def __init__(self, pages: int, linkers: Iterable[Linker]) -> None:
        self.links_in = array("I", [0]) * pages
        """The other pages that link to it."""
        self.links_from_originals = array("I", [0]) * pages
        self._pages = pages
        self._content_links_in = array("I", [0]) * pages
        self._originals = 0
        self._menus: dict[bytes, int] = {}
        """The sets of template links. Most pages share one, and pass their score on together."""
        with TemporaryFile() as file:
            for linker in linkers:
                self._add(linker, file)
            ranks = self._ranks(file)
        self.scores = _scaled(ranks)
        """From 0, for a page that gets nothing from links, to 100 for the best linked."""

    def _add(self, linker: Linker, file: IO[bytes]) -> None:
        links = [link for link in linker.links if link.page != linker.page]
        targets = {link.page for link in links}
        for target in targets:
            self.links_in[target] += 1
        if not linker.is_original:
            return
        self._originals += 1
        for target in targets:
            self.links_from_originals[target] += 1

        followed = {link.page for link in links if not link.nofollow}
        content = {link.page for link in links if link.in_content and not link.nofollow}
        for target in content:
            self._content_links_in[target] += 1
        template = array("I", sorted(followed - content))
        if len(self._menus) < _MOST_MENUS:
            self._menus.setdefault(template.tobytes(), len(self._menus) + 1)
        menu = self._menus.get(template.tobytes(), 0)
        own_template = array("I") if menu else template
        head = (linker.page, len(targets), menu, len(content), len(own_template))
        file.write(array("I", (*head, *content, *own_template)).tobytes())

    def _ranks(self, file: IO[bytes]) -> list[float]:
        """Each page has 1 of its own, and passes its rank on in equal shares to its links."""
        # A theme may mark no main content. What half of all pages link to is in its menu.
        everywhere = max(LEAST_PAGES_OF_A_TEMPLATE, self._originals / 2)
        weights = [
            TEMPLATE_WEIGHT if pages >= everywhere else 1.0 for pages in self._content_links_in
        ]
        ranks = [1.0] * self._pages
        for _ in range(_MOST_ROUNDS):
            before = ranks
            ranks = self._next_round(file, before, weights)
            if all(new - old < _SETTLED * old for new, old in zip(ranks, before, strict=True)):
                break
        return ranks

    def _next_round(self, file: IO[bytes], ranks: list[float], weights: list[float]) -> list[float]:
        by_content = [0.0] * self._pages
        by_template = [0.0] * self._pages
        by_menu = [0.0] * (len(self._menus) + 1)
        for page, links, menu, content, template in _read(file):
            share = DAMPING * ranks[page] / max(1, links)
            by_menu[menu] += share
            for target in content:
                by_content[target] += share
            for target in template:
                by_template[target] += share
        for targets, menu in self._menus.items():
            for target in array("I", targets):
                by_template[target] += by_menu[menu]
        gains = zip(by_content, weights, by_template, strict=True)
        return [1 + own * weight + shared * TEMPLATE_WEIGHT for own, weight, shared in gains]


def _read(file: IO[bytes]) -> Iterator[tuple[int, int, int, Iterable[int], Iterable[int]]]:
    """Yields what `_add` wrote: a page, its number of links, its menu, and its other links."""
    width = array("I").itemsize
    file.seek(0)
    while head := file.read(5 * width):
        page, links, menu, in_content, in_template = array("I", head)
        targets = array("I", file.read((in_content + in_template) * width))
        yield page, links, menu, targets[:in_content], targets[in_content:]


def _scaled(ranks: list[float]) -> bytes:
    """What a page gets from links spans several powers of ten, so the scale is logarithmic."""
    gains = [rank - 1 for rank in ranks]
    most = max(gains, default=0)
    if most <= 0:
        return bytes(len(gains))
    unit = min(most / 100, sorted(gain for gain in gains if gain)[0])
    top = math.log1p(most / unit)
    return bytes(math.ceil(100 * math.log1p(gain / unit) / top - 1e-9) for gain in gains)
