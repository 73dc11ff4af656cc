"""GitHub Flavored Markdown, for a job's summary or a pull request."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby, islice

from sitemapper.audit import wording
from sitemapper.audit.patterns import Line, condense
from sitemapper.audit.report import Report
from sitemapper.watch import wording as diff_wording
from sitemapper.watch.diff import Diff
from sitemapper.web.text import count, printable

# A comment on a pull request may have 65,536 characters, and a job's summary 1 MiB.
_MOST_LINES = 20
_MOST_EDITS = 40
_MOST_OF_ONE = 5
# A word of which no renderer makes a link, a mention, emphasis or markup.
_PLAIN_WORD = re.compile(r"""[("']*[^\W_]+(?:['/-][^\W_]+|(?<=\d)[,.]\d+)*[)"',.;:]*|""")


def _text(text: str) -> str:
    """Sets all but plain words as code, where a site's text can do nothing."""
    words = printable(" ".join(text.split())).split(" ")
    runs = groupby(words, lambda word: bool(_PLAIN_WORD.fullmatch(word)))
    return " ".join(" ".join(run) if is_plain else _quoted(" ".join(run)) for is_plain, run in runs)


def _quoted(text: str) -> str:
    """A mark that ends a clause stays outside, so that a URL before it can be copied whole."""
    if len(text) > 1 and text[-1] in ",;":
        return _code(text[:-1]) + text[-1]
    return _code(text)


def _code(text: str) -> str:
    text = printable(text)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " if "`" in text or not text.strip() else ""
    return f"{fence}{space}{text}{space}{fence}"


def report(report: Report) -> Iterator[str]:
    yield f"## {_text(report.site.run.starts[0])}\n\n"
    yield from (f"> **Mind:** {_text(caution)}\n\n" for caution in report.cautions)
    yield f"{report.verdict} This is run {report.summary['run']}.\n\n"
    notes = [wording.news(report), *report.acceptances()]
    yield from (f"{_text(line)}\n\n" for line in notes if line)
    yield from _edits(report) if report.choices.by_page else _findings(report)
    if report.fixed:
        yield f"### Fixed: {len(report.fixed):,}\n\n"
        items = [f"- {_code(each.kind)} {_code(each.url)}\n" for each in report.fixed]
        yield from _some(items, None if report.choices.whole else _MOST_LINES)
        yield "\n"
    if report.gaps:
        yield "### Not checked\n\n"
    for gap in report.gaps[:_MOST_LINES]:
        example = f" (such as {_code(gap.examples[0])})" if gap.examples else ""
        yield f"- {_text(gap.with_kinds())}{example}\n"
    if len(report.gaps) > _MOST_LINES:
        yield f"- and {len(report.gaps) - _MOST_LINES:,} more: see `export skipped`\n"


def _some(items: Iterable[str], most: int | None, indent: str = "") -> Iterator[str]:
    rest = iter(items)
    yield from islice(rest, most)
    if more := sum(1 for _ in rest):
        yield f"{indent}- and {count(more, 'more line')}: see `--all`\n"


def _findings(report: Report) -> Iterator[str]:
    whole = report.choices.whole
    for kind, total in report.totals.items():
        check = report.checks[kind]
        yield f"### {_text(check.title)} ({_code(kind)}): {total:,}\n\n"
        yield f"{_text(check.advice)}\n\n"
        lines = map(Line, report.of_kind(kind)) if whole else condense(report.of_kind(kind))
        items = (f"- {_fault(line)}\n{_sources(report, line)}" for line in lines)
        yield from _some(items, None if whole else _MOST_LINES)
        yield "\n"


def _fault(line: Line) -> str:
    fault = f"{_code(line.first.url)}: {_text(line.first.detail)}"
    if line.pattern:
        return f"{line.number:,} like {_code(line.pattern)}, such as {fault}"
    return fault


def _sources(report: Report, line: Line) -> str:
    if report.choices.whole:
        lines = list(map(wording.source_line, line.first.sources))
    else:
        lines = [wording.sources_in_short(line.first)]
    return "".join(f"  - {_text(line)}\n" for line in lines if line)


def _edits(report: Report) -> Iterator[str]:
    whole = report.choices.whole
    items = []
    for edit in report.edits:
        lines = map(Line, edit.findings) if whole else condense(edit.findings)
        faults = (f"  - {_code(line.first.kind)} {_fault(line)}\n" for line in lines)
        shown = "".join(_some(faults, None if whole else _MOST_OF_ONE, "  "))
        items.append(f"- [ ] {_text(wording.title_of(edit))} ({edit.severity})\n{shown}")
    yield from _some(items, None if whole else _MOST_EDITS)
    yield "\n"


def diff(diff: Diff) -> Iterator[str]:
    yield f"## {diff_wording.headline(diff)}\n\n"
    yield from (f"> {_text(note)}\n\n" for note in diff_wording.notes(diff))
    for kind, title in diff_wording.sections(diff).items():
        total = diff.counts[kind]
        most = total if diff.whole else _MOST_LINES
        if not total:
            continue
        yield f"### {title}: {total:,}\n\n"
        for entry in map(diff.entry, islice(diff.rows_of(kind), most)):
            yield f"- {_code(entry['url'])} {_text(diff_wording.remark(entry))}".rstrip() + "\n"
            items = [f"  - {_text(line)}\n" for line in diff_wording.change_lines(entry)]
            for side, passages in diff_wording.passages(entry).items():
                items += [f"  - {side}: {_code(passage)}\n" for passage in passages]
            yield from _some(items, None if diff.whole else 2 * _MOST_OF_ONE, "  ")
        if total > most:
            yield f"- and {total - most:,} more: see `--all`\n"
        yield "\n"
