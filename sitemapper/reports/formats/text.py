"""For a terminal."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from sitemapper.reports.closing import statuses
from sitemapper.reports.diff import Diff, Entry
from sitemapper.reports.model import TITLES, Finding
from sitemapper.reports.report import Report
from sitemapper.reports.summary import Summary
from sitemapper.web.text import count, printable, size

_SCREEN_LINES = 36
_MOST_DIFF_ENTRIES = 20
_MOST_HOSTS = 5
DIFF_TITLES = {
    "added": "Added",
    "changed": "Changed",
    "gone": "Gone",
    "unlinked": "Unlinked",
    "not_observed": "Not observed",
}


def report_text(report: Report, *, whole: bool) -> Iterator[str]:
    return _lines(_report(report, whole))


def diff_text(diff: Diff, notices: Iterable[str], *, whole: bool) -> Iterator[str]:
    return _lines(_diff(diff, notices, whole))


def runs_text(summaries: list[Summary]) -> Iterator[str]:
    return _lines(_runs(summaries))


def _lines(lines: Iterable[str]) -> Iterator[str]:
    return (f"{printable(line)}\n" for line in lines)


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def _report(report: Report, whole: bool) -> Iterator[str]:
    summary, findings = report.summary, report.findings
    found = count(len(findings), "new finding" if report.only_new else "finding")
    pages = count(summary["pages"], "page")
    yield f"{summary['site']}, run {summary['run']} ({summary['outcome']}): {pages}, {found}"
    if report.caveat:
        yield report.caveat
    totals = Counter(finding.kind for finding in findings)
    shown = dict(totals) if whole else _fit(findings, _SCREEN_LINES - 6 - len(totals))
    hidden_sources = False
    for kind, total in totals.items():
        yield f"{TITLES[kind]} ({kind}): {total:,}"
        for finding in [finding for finding in findings if finding.kind == kind][: shown[kind]]:
            hidden_sources |= not whole and len(finding.sources) > 1
            yield from _finding(finding, whole, show_age=summary["run"] > 1)
    if hidden_sources or sum(shown.values()) < len(findings):
        yield ""
        yield "For every finding and source: --format html -o report.html (or csv, json, or --all)"
    if report.unchecked:
        yield f"Not checked, since these were off: {', '.join(report.unchecked)}"


def _fit(findings: list[Finding], lines: int) -> Counter[str]:
    """How many of each kind to show: they take turns, worst first, until the screen is full."""
    turns: Counter[str] = Counter()
    ranked: list[tuple[int, int, Finding]] = []
    for finding in findings:
        turns[finding.kind] += 1
        if turns[finding.kind] <= lines:
            ranked.append((turns[finding.kind], len(ranked), finding))
    shown: Counter[str] = Counter()
    for _, _, finding in sorted(ranked, key=lambda entry: entry[:2]):
        lines -= 3 if finding.sources else 2
        if lines < 0:
            break
        shown[finding.kind] += 1
    return shown


def _finding(finding: Finding, whole: bool, *, show_age: bool) -> Iterator[str]:
    age = "new" if finding.runs_in_a_row == 1 else f"since run {finding.first_seen_run}"
    most = 10**9 if whole else 160
    yield f"  {_cut(finding.url, most)}" + (f"  [{age}]" if show_age else "")
    yield f"      {_cut(finding.detail, most)}"
    sources = finding.sources if whole else finding.sources[:1]
    for source in sources:
        text = f' "{_cut(source.text, most // 4)}"' if source.text else ""
        where = "on" if source.element else "as"
        element = f" <{source.element}>" if source.element not in ("", "a", "loc") else ""
        more = len(finding.sources) - len(sources)
        yield f"      {where} {_cut(source.url, most)}{element}{text}" + (
            f" and {more:,} more" if more else ""
        )


def _diff(diff: Diff, notices: Iterable[str], whole: bool) -> Iterator[str]:
    totals = [
        f"{len(entries):,} {DIFF_TITLES[n].lower()}" for n, entries in diff.lists.items() if entries
    ]
    yield f"Run {diff.old.id} to run {diff.new.id}: {', '.join(totals) or 'no changes'}."
    yield from notices
    yield from diff_notes(diff)
    for name, entries in diff.lists.items():
        if entries:
            yield ""
            yield f"{DIFF_TITLES[name]}: {len(entries):,}"
        for entry in entries if whole else entries[:_MOST_DIFF_ENTRIES]:
            yield f"  {entry['url']}"
            yield from (f"      {line}" for line in entry_lines(entry))
        if not whole and len(entries) > _MOST_DIFF_ENTRIES:
            yield f"  and {len(entries) - _MOST_DIFF_ENTRIES:,} more: see --all or --format json"


def diff_notes(diff: Diff) -> Iterator[str]:
    if differing := diff.settings:
        pairs = (f"{name} {_pair(values)}" for name, values in differing.items())
        yield f"The runs had different settings: {'; '.join(pairs)}."
    if diff.first_seen:
        pages = count(diff.first_seen, "page")
        yield f"Not counted as added: {pages} that run {diff.old.id} could not see."


def entry_lines(entry: Entry) -> list[str]:
    if "changes" not in entry:
        note = entry.get("detail") or entry.get("title") or entry.get("status")
        return [str(note)] if note else []
    return [
        "the text differs" if name == "content_hash" else f"{name}: {_pair(values)}"
        for name, values in entry["changes"].items()
    ]


def _pair(values: dict[str, Any]) -> str:
    old, new = (_cut(json.dumps(values[side], ensure_ascii=False), 200) for side in ("old", "new"))
    return f"{old} -> {new}"


def _runs(summaries: list[Summary]) -> Iterator[str]:
    yield f"Runs of {summaries[0]['site']}"
    for summary in summaries:
        started, pages = (
            summary["started_at"][:16].replace("T", " "),
            count(summary["pages"], "page"),
        )
        left = f", {summary['left_in_queue']:,} left" if summary["left_in_queue"] else ""
        yield f"{summary['run']:>4}  {started} UTC  {summary['outcome']:<11}  {pages}{left}"
        hosts = sorted(summary["hosts"].items(), key=lambda host: -host[1]["pages"])
        most = len(hosts) if len(summaries) == 1 else _MOST_HOSTS
        yield from (f"      {name}: {_host(host)}" for name, host in hosts[:most])
        if len(hosts) > most:
            yield f"      and {count(len(hosts) - most, 'more host')}: see --run {summary['run']}"


def _host(host: dict[str, Any]) -> str:
    answers = f" ({statuses(host['statuses'])})" if host["requests"] else ""
    figures = (
        count(host["pages"], "page"),
        count(host["requests"], "request") + answers,
        f"{host['mean_ms']:,} ms mean",
        size(host["bytes"]),
    )
    return ", ".join(figures) + (f"; stopped: {host['stopped']}" if host["stopped"] else "")
