"""Findings in words, for the forms that people read."""

from sitemapper.audit.fixes import Fix
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.report import Report
from sitemapper.web.text import count, cut

_PLAIN_ELEMENTS = ("", "a", "loc", "link")
_LONGEST_LINK_TEXT = 60


def headline(report: Report) -> str:
    summary = report.summary
    found = count(len(report.findings), "new finding" if report.choices.only_new else "finding")
    if report.choices.by_page:
        found += f" in {count(len(report.edits), 'edit')}"
    pages = count(summary["pages"], "page")
    return f"{summary['site']}, run {summary['run']} ({summary['outcome']}): {pages}, {found}"


def place_of(fix: Fix, pattern: str | None) -> str:
    if pattern:
        which = "that each name a URL like" if fix.is_of_links else "like"
        return f"{len(fix.findings):,} pages {which} {pattern}"
    return fix.page or f"The site's template, on {count(fix.pages, 'page')}"


def age_of(finding: Finding) -> str:
    return "new" if finding.runs_in_a_row == 1 else f"since run {finding.first_seen_run}"


def link_in(source: Source) -> str:
    """How to find the link on its page: by its element, its text and how often it is there."""
    parts = []
    if source.element not in _PLAIN_ELEMENTS:
        parts.append(f"<{source.element}>")
    if source.text:
        parts.append(f'"{cut(source.text, _LONGEST_LINK_TEXT)}"')
    if source.times > 1:
        parts.append(f"({source.times:,} times)")
    return " ".join(parts)


def source_line(source: Source) -> str:
    where = "on" if source.element else "as"
    return f"{where} {source.url} {link_in(source)}".rstrip()


def sources_in_short(finding: Finding, in_template: list[Source]) -> str:
    """One line for all its sources."""
    if not finding.sources:
        return ""
    if in_template:
        line = f"in the template {link_in(in_template[0]._replace(times=1))}".rstrip()
        return f"{line}, on {count(len({source.url for source in finding.sources}), 'page')}"
    line = source_line(finding.sources[0])
    more = len(finding.sources) - 1
    return f"{line} and {more:,} more" if more else line
