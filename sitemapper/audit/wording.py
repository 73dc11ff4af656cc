"""Findings in words, for the forms that people read."""

from collections.abc import Iterable

from sitemapper.audit.edits import Edit
from sitemapper.audit.report import Report
from sitemapper.store.findings import Finding, Mention, Source
from sitemapper.web.text import count, cut

_PLAIN_ELEMENTS = ("", "a", "loc", "link")
_LONGEST_LINK_TEXT = 60
_MOST_TEXTS = 3
_SEVERITIES = {"error": "Errors", "warning": "Warnings", "advice": "Advice"}


def headline(report: Report) -> str:
    summary = report.summary
    found = count(len(report.findings), "new finding" if report.choices.only_new else "finding")
    if report.choices.by_page:
        found += f" in {count(len(report.edits), 'edit')}"
    pages = count(summary["pages"], "page")
    return f"{summary['site']}, run {summary['run']} ({summary['outcome']}): {pages}, {found}"


def news(report: Report) -> str | None:
    """What has changed since the earlier runs, if there are any."""
    if report.summary["run"] == 1:
        return None
    return (
        f"Since earlier runs: {count(report.new, 'new finding')}, and {len(report.fixed):,} fixed."
    )


def title_of(edit: Edit) -> str:
    """For those who read a terminal, a pattern of URL says more than an example."""
    return f"{edit.title.rpartition(' ')[0]} {edit.pattern}" if edit.pattern else edit.title


def edits_heading(report: Report, severity: str) -> str:
    edits = count(sum(edit.severity == severity for edit in report.edits), "edit")
    return f"{_SEVERITIES[severity]}: {edits}"


def age_of(finding: Finding) -> str:
    return "new" if finding.runs_in_a_row == 1 else f"since run {finding.first_seen_run}"


def link_in(source: Source | Mention) -> str:
    """How to find the link on its page: by its element, its text and how often it is there."""
    parts = []
    if source.element not in _PLAIN_ELEMENTS:
        parts.append(f"<{source.element}>")
    if source.text:
        parts.append(f'"{cut(source.text, _LONGEST_LINK_TEXT)}"')
    if source.times > 1:
        parts.append(f"({source.times:,} times)")
    return " ".join(parts)


def links_in(mentions: Iterable[Mention]) -> str:
    """The same for a link that has several texts."""
    links = list({mention[1:3]: link_in(mention) for mention in mentions}.values())
    return " and ".join(filter(None, links[:_MOST_TEXTS]))


def source_line(source: Source) -> str:
    where = "on" if source.element else "as"
    return f"{where} {source.url} {link_in(source)}".rstrip()


def sources_in_short(finding: Finding) -> str:
    """One line for all its sources."""
    if not finding.mentions:
        return ""
    in_template = [each._replace(times=1) for each in finding.mentions if each.in_template]
    if in_template:
        line = f"in the template {links_in(in_template)}".rstrip()
        return f"{line}, on {count(finding.pages, 'page')}"
    first = finding.mentions[0]
    url = next(iter(first.pages)).url
    own = [mention for mention in finding.mentions if mention.pages is first.pages]
    line = f"{'on' if first.element else 'as'} {url} {links_in(own)}".rstrip()
    more = finding.pages - 1
    return f"{line} and {more:,} more" if more else line
