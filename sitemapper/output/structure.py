"""A site's sections and depths in figures, and its poorly linked, slow and heavy pages."""

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from operator import itemgetter
from statistics import median_low

from sitemapper.audit.crawled import CrawledSite
from sitemapper.heuristics.spellings import has_page_number
from sitemapper.output.inventory import Entry, Inventory
from sitemapper.readers.links import NAMED_ELEMENTS, PAGE_ELEMENTS
from sitemapper.store.links import StoredLink

DEEPEST_LEVEL = 5
"""Pages that lie deeper are counted with those at this depth."""
FEW_LINKS = 2
OTHER_SECTIONS = ""

_NEARLY_ALL = 0.95
_MOST_SECTIONS = 14
_MOST_PAGES_NAMED = 8


@dataclass
class Section:
    """The pages of one section, counted."""

    with_errors: int = 0
    by_level: Counter[int | None] = field(default_factory=Counter)
    """By clicks from the start. None counts those that no link leads to."""

    @property
    def pages(self) -> int:
        return self.by_level.total()

    def __add__(self, other: "Section") -> "Section":
        return Section(self.with_errors + other.with_errors, self.by_level + other.by_level)


class _Foremost:
    """The few pages with the highest marks."""

    def __init__(self, *, once_a_title: bool = False) -> None:
        self._once_a_title = once_a_title
        self.offered = 0
        self._heap: list[tuple[tuple[int, ...], int, Entry]] = []

    def offer(self, entry: Entry, *marks: int) -> None:
        self.offered += 1
        heapq.heappush(self._heap, (marks, -self.offered, entry))
        if len(self._heap) > 5 * _MOST_PAGES_NAMED:
            heapq.heappop(self._heap)

    @property
    def entries(self) -> list[tuple[Entry, int]]:
        """Each with its first mark."""
        by_title: dict[str, tuple[Entry, int]] = {}
        for marks, _, entry in sorted(self._heap, reverse=True):
            name = entry.row.title if self._once_a_title else ""
            by_title.setdefault(name or entry.row.url, (entry, marks[0]))
        return list(by_title.values())[:_MOST_PAGES_NAMED]


class _Pages:
    """Figures for one set of pages."""

    def __init__(self) -> None:
        self.sections: dict[str, Section] = defaultdict(Section)
        self.times: Counter[int] = Counter()
        self.slowest = _Foremost(once_a_title=True)
        self.heaviest = _Foremost(once_a_title=True)

    def add(self, entry: Entry, file_bytes: int) -> None:
        row = entry.row
        section = self.sections[row.section]
        section.with_errors += entry.has_error
        section.by_level[None if row.depth is None else min(row.depth, DEEPEST_LEVEL)] += 1
        self.times[row.elapsed_ms] += 1
        self.slowest.offer(entry, row.elapsed_ms)
        self.heaviest.offer(entry, row.bytes + file_bytes)


class Structure:
    """The site's sections and depths, and the pages that stand out. It reads the inventory once.

    It describes the indexable pages. A staging site may have none, and then it describes all.
    """

    def __init__(self, inventory: Inventory, site: CrawledSite) -> None:
        file_bytes = _file_bytes(site)
        self.has_file_sizes = bool(file_bytes)
        self.has_sitemap = False
        indexable, others = _Pages(), _Pages()
        listed, unlisted = _Foremost(), _Foremost()
        for entry in inventory:
            row = entry.row
            if row.indexable:
                indexable.add(entry, file_bytes.get(entry.key, 0))
                self.has_sitemap |= entry.is_listed
                if _is_poorly_linked(entry):
                    ranking = listed if entry.is_listed else unlisted
                    ranking.offer(entry, -entry.links_from_originals, row.words or 0)
            elif entry.is_html and not indexable.sections:
                others.add(entry, file_bytes.get(entry.key, 0))

        self.poorly_linked = listed if self.has_sitemap else unlisted
        """Among the important pages. A site that has a sitemap says there which those are."""
        self.indexable = indexable.times.total()
        pages = indexable if self.indexable else others
        self.slowest = pages.slowest
        self.heaviest = pages.heaviest
        self.usual_ms = median_low(pages.times.elements()) if pages.times else 0
        self.number_of_sections = len(pages.sections)
        self.sections = _largest(pages.sections)
        self.whole = sum(self.sections.values(), Section())

    @property
    def is_divided(self) -> bool:
        """False if one section has nearly all pages, as in a wiki. A drawing would show nothing."""
        largest = max((section.pages for section in self.sections.values()), default=0)
        return largest < _NEARLY_ALL * self.whole.pages


def _file_bytes(site: CrawledSite) -> dict[int, int]:
    """By a page's key, the bytes of the files that it embeds, as far as the run learned them."""
    sizes = {key: size for key, _, size in site.evidence.files_over(0)}

    def weighed(link: StoredLink) -> tuple[object, int]:
        is_loaded = link.element not in (*PAGE_ELEMENTS, *NAMED_ELEMENTS)
        # The sizes of one image share its alt text, and a browser loads only one of them.
        return link.text or link.target, sizes.get(link.target, 0) if is_loaded else 0

    weights = {}
    for holder, files in site.store.links.converted(weighed) if sizes else ():
        largest = dict(sorted(files, key=itemgetter(1)))
        weights[holder.key] = sum(largest.values())
    return weights


def _is_poorly_linked(entry: Entry) -> bool:
    """The start needs no link, and a list's later pages are meant to have few."""
    row = entry.row
    has_few = entry.links_from_originals <= FEW_LINKS
    return has_few and row.depth != 0 and not has_page_number(row.url)


def _largest(sections: dict[str, Section]) -> dict[str, Section]:
    ranked = sorted(sections.items(), key=lambda item: (-item[1].pages, item[0]))
    if len(ranked) <= _MOST_SECTIONS:
        return dict(ranked)
    others = sum((section for _, section in ranked[_MOST_SECTIONS - 1 :]), Section())
    return dict(ranked[: _MOST_SECTIONS - 1]) | {OTHER_SECTIONS: others}
