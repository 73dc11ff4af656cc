"""How a site stands, in its owner's words. The HTML report and the workbook both begin with it."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from operator import itemgetter
from statistics import median_low
from typing import NamedTuple

from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.edits import Edit
from sitemapper.audit.report import Report
from sitemapper.heuristics.spellings import has_page_number
from sitemapper.output.inventory import Entry, Inventory, InventoryRow
from sitemapper.readers.links import NAMED_ELEMENTS, PAGE_ELEMENTS
from sitemapper.store.findings import Finding, Mention, Severity
from sitemapper.store.links import StoredLink
from sitemapper.store.rows import Outcome
from sitemapper.web.text import count, cut
from sitemapper.web.urls import origin_of

DEEPEST_LEVEL = 5
"""Pages that lie deeper are counted with those at this depth."""
FEW_LINKS = 2
OTHER_SECTIONS = ""

_MOST_SECTIONS = 14
_MOST_PAGES_NAMED = 8
_LONGEST_LINK_TEXT = 60
_MOST_LINK_TEXTS = 3
_ELEMENTS = {
    **dict.fromkeys(("", "loc", "link", "xhtml:link"), ""),
    **dict.fromkeys(("a", "area", "next", "prev"), "link"),
    **dict.fromkeys(("img", "source", "image"), "image"),
    **dict.fromkeys(("frame", "iframe"), "frame"),
    **{"style": "style", "script": "script", "meta": "refresh", "og:image": "sharing image"},
}
_SENTENCE_END = re.compile(r"(?<=[.?]) (?=[A-Z`])")
_COMMAND = re.compile(r"(?<!\S)--?[a-z][a-z-]*\b|`|pip install")
_SETTING = re.compile(r"(?<![^\s(])[A-Z]+(?:_[A-Z0-9]+)+\b")


def for_owner(text: str) -> str:
    """A note without what it tells the operator to type. The first sentence always stays."""
    first, *others = _SENTENCE_END.split(text)
    if command := _COMMAND.search(first):
        before = first[: command.start()]
        first = f"{before.rpartition(': ')[0] or before.rstrip()}."
    plain = [each for each in others if not _COMMAND.search(each) and not _SETTING.search(each)]
    return " ".join([_SETTING.sub("the crawl's settings", first), *plain])


def link_in_words(mentions: Iterable[Mention]) -> str:
    """How to find a link on its page: by what it is and its text, such as: link "Jobs"."""
    described = []
    for mention in mentions:
        noun = _ELEMENTS.get(mention.element, "file")
        times = f" ({mention.times:,} times)" if mention.times > 1 else ""
        if noun and mention.text:
            described.append(f"{noun} \u201c{cut(mention.text, _LONGEST_LINK_TEXT)}\u201d{times}")
        elif noun and noun != "link":
            described.append(f"{noun}{times}")
    return ", ".join(list(dict.fromkeys(described))[:_MOST_LINK_TEXTS])


def day(time: float) -> str:
    moment = datetime.fromtimestamp(time, UTC)
    return f"{moment.day} {moment:%B %Y}"


@dataclass
class Section:
    """The pages of one section, counted."""

    pages: int = 0
    with_findings: int = 0
    by_level: Counter[int | None] = field(default_factory=Counter)
    """By clicks from the start. None counts those that no link leads to."""

    def add(self, row: InventoryRow) -> None:
        self.pages += 1
        self.with_findings += row.findings > 0
        self.by_level[None if row.depth is None else min(row.depth, DEEPEST_LEVEL)] += 1

    def take_in(self, other: "Section") -> None:
        self.pages += other.pages
        self.with_findings += other.with_findings
        self.by_level += other.by_level


class _Foremost:
    """The few pages with the highest marks."""

    def __init__(self) -> None:
        self.offered = 0
        self._heap: list[tuple[tuple[int, ...], int, Entry]] = []

    def offer(self, entry: Entry, *marks: int) -> None:
        self.offered += 1
        heapq.heappush(self._heap, (marks, -self.offered, entry))
        if len(self._heap) > _MOST_PAGES_NAMED:
            heapq.heappop(self._heap)

    @property
    def entries(self) -> list[tuple[Entry, int]]:
        """Each with its first mark."""
        return [(entry, marks[0]) for marks, _, entry in sorted(self._heap, reverse=True)]


class Structure:
    """The site's sections and depths, and the pages that stand out. It reads the inventory once."""

    def __init__(self, inventory: Inventory, site: CrawledSite) -> None:
        file_bytes = _file_bytes(site)
        self.has_file_sizes = bool(file_bytes)
        listed = _Foremost()
        unlisted = _Foremost()
        has_sitemap = False
        self.slowest = _Foremost()
        self.heaviest = _Foremost()
        indexable: dict[str, Section] = defaultdict(Section)
        working: dict[str, Section] = defaultdict(Section)
        times: Counter[int] = Counter()
        for entry in inventory:
            row = entry.row
            if entry.is_html and row.url not in site.originals:
                working[row.section].add(row)
                times[row.elapsed_ms] += 1
                self.slowest.offer(entry, row.elapsed_ms)
                self.heaviest.offer(entry, row.bytes + file_bytes.get(entry.key, 0))
            if row.indexable:
                indexable[row.section].add(row)
                has_sitemap |= entry.is_listed
                if _is_poorly_linked(entry):
                    ranking = listed if entry.is_listed else unlisted
                    ranking.offer(entry, -entry.links_from_originals, row.words or 0)

        self.poorly_linked = listed if has_sitemap else unlisted
        """Among the important pages. A site that has a sitemap says there which those are."""
        self.has_sitemap = has_sitemap
        self.indexable = sum(section.pages for section in indexable.values())
        self.usual_ms = median_low(times.elements()) if times else 0
        # A staging site may be closed to search as a whole, and has its sections all the same.
        self.sections = _largest(indexable or working)
        self.number_of_sections = len(indexable or working)
        self.whole = Section()
        for section in self.sections.values():
            self.whole.take_in(section)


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
    others = Section()
    for _, section in ranked[_MOST_SECTIONS - 1 :]:
        others.take_in(section)
    return dict(ranked[: _MOST_SECTIONS - 1]) | {OTHER_SECTIONS: others}


class Progress(NamedTuple):
    """What is new since the last run and what was fixed, each by severity."""

    new: Counter[str]
    fixed: Counter[str]

    @property
    def direction(self) -> str:
        """The worst severity in which the two differ decides."""
        for severity in Severity:
            if self.new[severity] != self.fixed[severity]:
                return "worse" if self.new[severity] > self.fixed[severity] else "better"
        return "same"


class Overview:
    """The figures and sentences that come before any list."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.run = run = report.site.run
        self.origin = origin_of(run.starts[0])
        self.address = run.starts[0].partition("://")[2].removesuffix("/")
        self.inventory = Inventory(report)
        runs = report.site.store.runs.all()
        self.partial_runs = {each.id for each in runs if each.outcome != Outcome.COMPLETE}
        self.started = {each.id: each.started_at for each in runs}
        """The time of each run that is still stored."""
        self.has_history = run.id > 1
        self.checked = {
            check.severity
            for kind, check in report.checks.items()
            if kind not in report.not_checked
        }
        """The severities that the run was checked for."""
        self.findings: Counter[str] = Counter()
        """By severity, as are `edits`."""
        self._new: Counter[str] = Counter()
        for finding in report.findings:
            self.findings[finding.severity] += 1
            self._new[finding.severity] += self.is_new(finding)
        self.edits = Counter(edit.severity for edit in report.edits)

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.inventory, self.report.site)

    @cached_property
    def progress(self) -> Progress:
        return Progress(self._new, Counter(finding.severity for finding in self.report.fixed))

    def name_of(self, edit: Edit) -> str:
        """An owner knows a page by its title, rather than by its URL."""
        title = self._titles.get(edit.page or "")
        if title and edit.page and edit.title.startswith(edit.page):
            return title + edit.title.removeprefix(edit.page)
        return edit.title

    @cached_property
    def _titles(self) -> dict[str, str]:
        """Of the pages that the edits name."""
        wanted = {edit.page for edit in self.report.edits}
        site = self.report.site
        keys = {url: key for key, url in site.evidence.html_addresses() if url in wanted}
        return {url: page.title for url, key in keys.items() if (page := site.page(key))}

    def is_new(self, finding: Finding) -> bool:
        return self.has_history and finding.first_seen_run == self.run.id

    def since(self, finding: Finding) -> str | None:
        """When it was first found, if that was before this run."""
        first = finding.first_seen_run
        if first == self.run.id:
            return None
        return day(self.started[first]) if first in self.started else f"run {first}"

    @property
    def verdict(self) -> str:
        """One sentence, which claims no more than the run saw."""
        report = self.report
        if not report.site.figures.pages_read():
            return "No page could be read, so nothing is known of the site."
        new = "new " if report.choices.only_new or report.choices.baseline else ""
        errors = self.findings[Severity.ERROR]
        if errors:
            edits = self.edits[Severity.ERROR]
            mend = f"{count(edits, 'edit')} will fix {'them' if errors > 1 else 'it'}"
            return f"The site has {count(errors, f'{new}error')}, and {mend}."
        where = " in the part that was checked" if report.cautions else ""
        if not report.edits:
            return f"No {new}fault was found{where}."
        work = count(len(report.edits), "edit")
        return f"No {new}error was found{where}. {work} would improve the site."

    @property
    def news(self) -> str:
        """Better or worse than at the last run. It is empty after a site's first."""
        if not self.has_history:
            return ""
        new = self.progress.new.total()
        fixed = self.progress.fixed.total()
        if not new and not fixed:
            return "No finding is new since the last check, and none was fixed."
        opening = {"better": "Better than", "worse": "Worse than", "same": "Much the same as"}
        figures = f"{count(new, 'new finding')} and {fixed:,} fixed"
        if not new:
            figures = f"{count(fixed, 'finding')} fixed, and none new"
        return f"{opening[self.progress.direction]} at the last check: {figures}."
