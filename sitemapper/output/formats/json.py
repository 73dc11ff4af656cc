"""JSON, written as it is made."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sitemapper.output.spreadsheet import Table
from sitemapper.store.diffs import DiffKind
from sitemapper.store.findings import Finding, Source
from sitemapper.store.summary import Summary
from sitemapper.watch.diff import LISTS, Diff

if TYPE_CHECKING:
    from sitemapper.audit.edits import Edit
    from sitemapper.audit.report import Report
    from sitemapper.audit.why import Why

_MOST_ON_A_LINE = 100

encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def report(report: "Report") -> Iterator[str]:
    run = report.summary | {"partial": bool(report.cautions), "warnings": report.alarms}
    listed: dict[str, Iterator[Any]]
    if report.choices.by_page:
        listed = {"fixes": map(_edit, report.edits)}
    else:
        listed = {"findings": map(_finding, report.findings)}
    rest = {
        "ignored": report.ignored,
        "not_checked": list(report.not_checked),
        "fixed": map(_finding, report.fixed),
    }
    return _object({"run": run, **listed, **rest})


def _edit(edit: "Edit") -> dict[str, Any]:
    return {
        "page": edit.page,
        "pages": edit.pages,
        "title": edit.title,
        "severity": edit.severity,
        "findings": map(_finding, edit.findings),
    }


def _finding(finding: Finding) -> dict[str, Any]:
    sources = map(_source, finding.sources)
    return {
        "kind": finding.kind,
        "url": finding.url,
        "status": finding.status,
        "detail": finding.detail,
        "sources": sources if len(finding.sources) > _MOST_ON_A_LINE else list(sources),
        "first_seen_run": finding.first_seen_run,
        "runs_in_a_row": finding.runs_in_a_row,
        "severity": finding.severity,
    }


def _source(source: Source) -> dict[str, str]:
    return {"url": source.url, "text": source.text, "element": source.element}


def diff(diff: Diff) -> Iterator[str]:
    head = {
        "old_run": diff.old_number,
        "new_run": diff.new.id,
        "partial": bool(diff.notices),
        "settings": diff.settings,
    }
    lists = {name: map(diff.entry, diff.rows_of(*kinds)) for name, kinds in LISTS.items()}
    rest = {"template": diff.counts[DiffKind.TEMPLATE], "warnings": diff.warnings}
    return _object({**head, **lists, **rest})


def why(why: "Why") -> Iterator[str]:
    plain = ("url", "state", "status", "reason", "detail", "indexable", "path")
    lists = {"sources": map(_source, why.sources), "findings": map(_finding, why.findings)}
    return _object({name: getattr(why, name) for name in plain} | lists)


def runs(summaries: list[Summary]) -> Iterator[str]:
    yield from _array(summaries)
    yield "\n"


def table(table: Table) -> Iterator[str]:
    yield from _array(table.rows)
    yield "\n"


def _object(members: dict[str, Any]) -> Iterator[str]:
    """An iterator among the values is written as an array, with a line for each item."""
    separator = "{"
    for name, value in members.items():
        yield f"{separator}{encode(name)}: "
        yield from _array(value) if isinstance(value, Iterator) else [encode(value)]
        separator = ",\n"
    yield "}\n"


def _array(items: Iterable[object]) -> Iterator[str]:
    yield "["
    separator = "\n"
    for item in items:
        if isinstance(item, dict) and any(type(each) is map for each in item.values()):
            yield separator
            yield from _object(item)
        else:
            yield separator + encode(item)
        separator = ",\n"
    yield "\n]"
