"""For a terminal."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice
from operator import attrgetter
from typing import Any, TypeVar

from sitemapper.audit import wording
from sitemapper.audit.edits import Edit
from sitemapper.audit.patterns import Line, condense, names_a_section
from sitemapper.audit.report import Report
from sitemapper.audit.why import Why
from sitemapper.store.findings import Finding, Severity
from sitemapper.store.summary import Summary, statuses
from sitemapper.watch import wording as diff_wording
from sitemapper.watch.diff import Diff
from sitemapper.web.text import count, cut, printable, size

T = TypeVar("T")

_SCREEN_LINES = 36
_WIDTH = 200
_FEW = 3
_SEVERAL = 10
_FIRST_EDITS = 5
_MOST_DIFF_ENTRIES = 20
_MOST_LINKS_COUNTED = 1000
_MOST_HOSTS = 5


def _as_lines(function: Callable[[T], Iterable[str]]) -> Callable[[T], Iterator[str]]:
    """Ends each line, and keeps a site's text from acting on the terminal."""
    return lambda subject: (f"{printable(line)}\n" for line in function(subject))


@_as_lines
def report(report: Report) -> Iterator[str]:
    head = [
        *report.alarms,
        wording.headline(report),
        *filter(None, [report.caveat, wording.news(report)]),
    ]
    foot = list(_foot(report))
    yield from head
    if report.choices.by_page:
        yield from _edits(report)
    elif report.choices.whole:
        yield from _every_finding(report)
    else:
        yield from _one_screen(report, _SCREEN_LINES - len(head) - len(foot) - 1)
    yield from foot


def _heading(report: Report, kind: str) -> str:
    return f"{report.checks[kind].title} ({kind}): {report.totals[kind]:,}"


def _every_finding(report: Report) -> Iterator[str]:
    for kind in report.totals:
        yield _heading(report, kind)
        yield from (f"  {advice}" for advice in [report.checks[kind].advice] if advice)
        for finding in report.of_kind(kind):
            yield f"  {finding.url}{_age(report, finding)}"
            yield f"      {finding.detail}"
            yield from (f"      {wording.source_line(source)}" for source in finding.sources)


def _one_screen(report: Report, room: int) -> Iterator[str]:
    """The kinds of error take turns until the screen is full, then warnings. Advice is counted."""
    advice = [kind for kind in report.totals if report.checks[kind].severity == Severity.ADVICE]
    shown: dict[str, list[str]] = {kind: [] for kind in report.totals if kind not in advice}
    room -= len(shown) + bool(advice)
    for severity in (Severity.ERROR, Severity.WARNING):
        kinds = (kind for kind in shown if report.checks[kind].severity == severity)
        waiting = deque((kind, condense(report.of_kind(kind))) for kind in kinds)
        # However much else there is to say, each kind of error shows one finding.
        least = len(waiting) if severity == Severity.ERROR else 0
        while waiting and (room >= _FEW or least > 0):
            kind, lines = waiting.popleft()
            least -= 1
            for line in islice(lines, 1):
                texts = list(_in_short(report, line))
                shown[kind] += texts
                room -= len(texts)
                waiting.append((kind, lines))
    for kind, texts in shown.items():
        yield _heading(report, kind)
        yield from texts
    if advice:
        yield f"Advice: {', '.join(f'{kind} {report.totals[kind]:,}' for kind in advice)}"
    if report.findings:
        yield "For a list of edits: --by page. For every finding: --all or -o report.html"


def _in_short(report: Report, line: Line) -> Iterator[str]:
    first = line.first
    if line.pattern:
        yield cut(f"  {line.number:,} like {line.pattern}", _WIDTH)
        yield cut(f"      such as {first.url}: {first.detail}", _WIDTH)
    else:
        yield f"  {cut(first.url, _WIDTH)}{_age(report, first)}"
        yield f"      {cut(first.detail, _WIDTH)}"
    if first.mentions:
        yield f"      {cut(wording.sources_in_short(first), _WIDTH)}"


def _age(report: Report, finding: Finding) -> str:
    return f"  [{wording.age_of(finding)}]" if report.summary["run"] > 1 else ""


@_as_lines
def first_edits(report: Report) -> Iterator[str]:
    """Where to begin, on one screen."""
    yield from _numbered_edits(report, _FIRST_EDITS, _FEW - 1, whole=False)
    if len(report.edits) > _FIRST_EDITS:
        yield f"and {count(len(report.edits) - _FIRST_EDITS, 'more edit')}"


def _edits(report: Report) -> Iterator[str]:
    whole = report.choices.whole
    most = len(report.edits) if whole else 4 * _SEVERAL
    yield from _numbered_edits(report, most, _SEVERAL, whole=whole)
    if len(report.edits) > most:
        yield f"and {count(len(report.edits) - most, 'more edit')}: see --all"


def _numbered_edits(report: Report, most: int, most_errors: int, *, whole: bool) -> Iterator[str]:
    severity = None
    for edit in report.edits[:most]:
        if edit.severity != severity:
            severity = edit.severity
            yield wording.edits_heading(report, severity)
        yield f"{edit.number:>2}. {wording.title_of(edit)}: {count(len(edit.findings), 'finding')}"
        room = most_errors if severity == Severity.ERROR else min(most_errors, _FEW)
        left = len(edit.findings)
        for line in map(Line, edit.findings) if whole else _first_lines(edit, room):
            text = f"      {_what_to_mend(report, line, edit.title)}"
            yield text if whole else cut(text, _WIDTH)
            left -= line.number
        if left:
            yield f"      and {left:,} more"


def _first_lines(edit: Edit, most: int) -> Iterator[Line]:
    """A few, and at least one of each kind. Advice has just that one."""
    if edit.severity == Severity.ADVICE:
        for _, group in groupby(edit.findings, attrgetter("kind")):
            yield Line(next(group), 1 + sum(1 for _ in group))  # noqa: B031
        return
    kinds = set()
    for number, line in enumerate(condense(edit.findings)):
        if number < most or line.first.kind not in kinds:
            kinds.add(line.first.kind)
            yield line


def _what_to_mend(report: Report, line: Line, place: str) -> str:
    first = line.first
    if line.pattern:
        is_news = names_a_section(line.pattern) and first.url not in place
        like = f" like {line.pattern}" if is_news else ""
        return f"{first.kind}: {line.number:,}{like}, such as {first.url}: {first.detail}"
    parts = [f"{first.kind}:", "" if first.url == place else first.url]
    if report.checks[first.kind].is_of_a_link():
        parts.append(wording.links_in(first.mentions))
    subject = " ".join(filter(None, parts))
    text = f"{subject} {first.detail}" if subject.endswith(":") else f"{subject}: {first.detail}"
    is_a_duplicate = first.mentions and not first.mentions[0].element
    return f"{text} ({wording.sources_in_short(first)})" if is_a_duplicate else text


def _foot(report: Report) -> Iterator[str]:
    whole = report.choices.whole
    if report.fixed:
        yield f"Fixed since earlier runs: {len(report.fixed):,}"
        for finding in report.fixed if whole else report.fixed[:_FEW]:
            yield f"  {finding.kind}: {finding.url}"
    yield from report.acceptances()
    if report.gaps:
        yield "Not checked:"
    of_urls = [gap for gap in report.gaps if gap.examples]
    shown = of_urls if whole else of_urls[:_FEW]
    for gap in shown:
        yield f"  {gap.text}"
        yield f"      such as {cut(gap.examples[0], _WIDTH)}"
    if len(shown) < len(of_urls):
        yield f"  and URLs for {count(len(of_urls) - len(shown), 'more reason')}: see --all"
    yield from (f"  {gap.with_kinds()}" for gap in report.gaps if not gap.examples)


@_as_lines
def diff(diff: Diff) -> Iterator[str]:
    yield diff_wording.headline(diff)
    yield from diff_wording.notes(diff)
    for kind, title in diff_wording.sections(diff).items():
        total = diff.counts[kind]
        most = total if diff.whole else _MOST_DIFF_ENTRIES
        if total:
            yield ""
            yield f"{title}: {total:,}"
        for entry in map(diff.entry, islice(diff.rows_of(kind), most)):
            yield f"  {entry['url']}"
            lines = [diff_wording.remark(entry), *diff_wording.change_lines(entry)]
            lines += _words(diff_wording.passages(entry), whole=diff.whole)
            yield from (f"      {line}" for line in lines if line)
        if total > most:
            yield f"  and {total - most:,} more: see --all or --format json"


def _words(words: dict[str, list[str]], *, whole: bool) -> Iterator[str]:
    for side, sign in (("removed", "-"), ("added", "+")):
        passages = words[side]
        shown = passages if whole else [cut(passage, _WIDTH) for passage in passages[:_FEW]]
        yield from (f"{sign} {passage}" for passage in shown)
        if len(shown) < len(passages):
            yield f"{sign} and {count(len(passages) - len(shown), 'more passage')}: see --all"


@_as_lines
def why(why: Why) -> Iterator[str]:
    yield why.url
    facts = [why.state, why.status, why.reason, "indexable" if why.indexable else None]
    yield f"  {', '.join(str(fact) for fact in facts if fact)}"
    yield from (f"  {note}" for note in (why.detail, *why.notes) if note)
    if why.path:
        yield f"Reached in {count(len(why.path) - 1, 'click')}:"
        yield from (f"  {url}" for url in why.path)
    elif why.state != "unknown":
        yield "No clicks lead to it from a start URL."
    sources = list(map(wording.source_line, islice(why.sources, _MOST_LINKS_COUNTED + 1)))
    if len(sources) > _MOST_LINKS_COUNTED:
        yield f"Links to it: more than {_MOST_LINKS_COUNTED:,}"
        yield from (f"  {line}" for line in sources[:_SEVERAL])
        yield "  and the others: see --format json"
    else:
        yield from _some("Links to it", sources)
    yield from _some("Findings", [f"{f.kind}: {f.url}: {f.detail}" for f in why.findings])


def _some(title: str, lines: list[str]) -> Iterator[str]:
    yield f"{title}: {len(lines):,}"
    yield from (f"  {line}" for line in lines[:_SEVERAL])
    if len(lines) > _SEVERAL:
        yield f"  and {len(lines) - _SEVERAL:,} more: see --format json"


@_as_lines
def urls(urls: Iterable[str]) -> Iterable[str]:
    return urls


@_as_lines
def runs(summaries: list[Summary]) -> Iterator[str]:
    yield f"Runs of {summaries[0]['site']}"
    for summary in summaries:
        started = summary["started_at"][:16].replace("T", " ")
        pages = count(summary["pages"], "page")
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
