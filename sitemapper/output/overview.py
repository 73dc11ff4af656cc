"""How a site stands, in its owner's words. The HTML report and the workbook both begin with it."""

import re
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from sitemapper.audit.edits import Edit
from sitemapper.audit.report import Report
from sitemapper.heuristics.vocabulary import TITLE_SEPARATOR
from sitemapper.output.inventory import Inventory
from sitemapper.output.structure import Structure
from sitemapper.store.findings import Finding, Mention, Severity
from sitemapper.store.rows import Outcome
from sitemapper.web.text import count, cut, printable, readable
from sitemapper.web.urls import origin_of

_MOST_LINKS_NAMED = 4
_TITLES_SAMPLED = 200
_PARTICULARS = re.compile(r"https?://\S+|'.*'|\b\d[\d.,]*(?= [a-z]|\b [kM]?B)")
"""What differs between details that say the same: URLs, quotes and amounts, but not statuses."""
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


def _is_on(page: str | None, finding: Finding) -> bool:
    first_sources = islice(finding.sources, _MOST_LINKS_NAMED)
    return finding.url == page or any(source.url == page for source in first_sources if source.text)


class Progress(NamedTuple):
    """What is new since the last run and what was fixed, each by severity."""

    new: Counter[str]
    fixed: Counter[str]

    @property
    def deciding(self) -> Severity | None:
        """The worst severity in which the two differ."""
        return next((each for each in Severity if self.new[each] != self.fixed[each]), None)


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
        self.edits: Counter[str] = Counter()
        """By severity. An edit counts for each severity that it mends."""
        for edit in report.edits:
            self.edits.update(edit.mended.keys())

    @cached_property
    def structure(self) -> Structure:
        return Structure(self.inventory, self.report.site)

    @cached_property
    def progress(self) -> Progress:
        """A site is no worse for having been checked more closely."""
        report = self.report
        new = (each for each in report.findings if self.is_new(each))
        comparable = (each.severity for each in new if each.kind not in report.first_checked)
        return Progress(Counter(comparable), Counter(each.severity for each in report.fixed))

    @cached_property
    def _title_ending(self) -> str:
        """What most titles end with, such as " | Fell & Fjord"."""
        titles = [page.title for page in islice(self.report.site.pages(), _TITLES_SAMPLED)]
        endings = Counter(
            title[found.start() :] for title in titles for found in TITLE_SEPARATOR.finditer(title)
        )
        usual = [ending for ending, pages in endings.items() if pages > max(2, len(titles) / 2)]
        return max(usual, key=len, default="")

    @property
    def site_name(self) -> str:
        return TITLE_SEPARATOR.sub("", self._title_ending, count=1)

    def shown(self, text: str) -> str:
        """The text with the site's own URLs as paths."""
        return printable(readable(text.replace(f"{self.origin}/", "/")))

    def short(self, title: str) -> str:
        """A page's title without the site's name."""
        return title.removesuffix(self._title_ending) or title

    def advice_on(self, finding: Finding) -> str:
        """Empty if the finding has named its cause and cure, which its kind's may contradict."""
        is_specific = finding.cause and "://" not in finding.cause and "; " in finding.detail
        return "" if is_specific else for_owner(self.report.checks[finding.kind].advice)

    def lines_of(self, edit: Edit) -> list[list[Finding]]:
        """The edit's findings, with those that say the same together, and its own page's first."""
        alike: dict[tuple[str, str], list[Finding]] = {}
        for finding in edit.findings:
            alike.setdefault((finding.kind, _PARTICULARS.sub("", finding.detail)), []).append(
                finding
            )
        lines = []
        for (kind, _), findings in alike.items():
            findings.sort(key=lambda finding: not _is_on(edit.page, finding))
            # Each link must be found and mended by itself, so a few are named one by one.
            is_few = self.report.checks[kind].is_of_a_link() and len(findings) <= _MOST_LINKS_NAMED
            lines += [[each] for each in findings] if is_few else [findings]
        return lines

    def name_of(self, edit: Edit) -> str:
        """An owner knows a page by its title, rather than by its URL."""
        title = self._titles.get(edit.page or "")
        if title and edit.page and edit.title.startswith(edit.page):
            return self.short(title) + edit.title.removeprefix(edit.page)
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
        errors = report.total_of(Severity.ERROR)
        if errors:
            edits = self.edits[Severity.ERROR]
            mend = f"{count(edits, 'edit')} will fix {'them' if errors > 1 else 'it'}"
            checked = "The part that was checked" if report.cautions else "The site"
            return f"{checked} has {count(errors, f'{new}error')}, and {mend}."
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
        uncounted = self.report.new - self.progress.new.total()
        if not uncounted:
            return self._comparison
        return f"{self._comparison} Checks made for the first time found {uncounted:,} more."

    @property
    def _comparison(self) -> str:
        new = self.progress.new.total()
        fixed = self.progress.fixed.total()
        if not new and not fixed:
            return "No finding is new since the last check, and none was fixed."
        figures = f"{count(new, 'new finding')} and {fixed:,} fixed"
        if not new:
            figures = f"{count(fixed, 'finding')} fixed, and none new"
        severity = self.progress.deciding
        if severity is None:
            return f"Much the same as at the last check: {figures}."
        more, fewer = self.progress.new[severity], self.progress.fixed[severity]
        if new and fixed and (more, fewer) != (new, fixed):
            named = severity if severity == Severity.ADVICE else f"{severity}s"
            figures += f" ({named}: {more:,} new, {fewer:,} fixed)"
        return f"{'Worse' if more > fewer else 'Better'} than at the last check: {figures}."
