"""CSV, for spreadsheets."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from sitemapper.output.spreadsheet import BOM, Lines, Table, flatten
from sitemapper.readers.facts import Facts
from sitemapper.store.findings import Finding, Source
from sitemapper.watch.diff import LISTS, Diff, Entry

if TYPE_CHECKING:
    from sitemapper.audit.report import Report

_Cells = Sequence[object]
_FINDING_COLUMNS = (
    *("kind", "url", "status", "detail", "source", "text", "element"),
    *("first_seen_run", "runs_in_a_row", "severity"),
)


def report(report: "Report") -> Iterator[str]:
    """A row for each source of each finding."""
    if not report.choices.by_page:
        return _sheet(_FINDING_COLUMNS, _finding_rows(report.findings))
    return _sheet(("page", "pages", *_FINDING_COLUMNS, "edit"), _edit_rows(report))


def _edit_rows(report: "Report") -> Iterator[_Cells]:
    for edit in report.edits:
        place = (edit.page, edit.pages)
        for cells in _finding_rows(edit.findings):
            yield (*place, *cells, edit.number)


def _finding_rows(findings: Iterable[Finding]) -> Iterator[_Cells]:
    for finding in findings:
        fault = (finding.kind, finding.url, finding.status, finding.detail)
        age = (finding.first_seen_run, finding.runs_in_a_row, finding.severity)
        for source in finding.sources or [Source("")]:
            yield (*fault, source.url, source.text, source.element, *age)


def diff(diff: Diff) -> Iterator[str]:
    return _sheet(("change", "url", "title", "field", "old", "new", "cause"), _diff_rows(diff))


def _diff_rows(diff: Diff) -> Iterator[_Cells]:
    for name, kinds in LISTS.items():
        for row in diff.rows_of(*kinds):
            content = diff.content(row)
            entry = diff.entry(row)
            is_new = name == "added" or _is_back(entry)
            fields = json.loads(content.fields) if content and is_new else {}
            fields = {f"fields.{field}": value for field, value in fields.items()}
            price = Facts.unpack(content.facts).price if content and is_new else None
            fields |= {"product.price": price} if price else {}
            old_status = content.status if content and name == "gone" else None
            for values in _values_in(entry, fields, old_status):
                yield (name, row.url, content.title if content else "", *values, entry.get("cause"))


def _is_back(entry: Entry) -> bool:
    """Whether the page answers again after it was gone, as a product that is back in stock."""
    return bool(entry.get("changes", {}).get("status", {}).get("new") == 200)


def _values_in(entry: Entry, fields: dict[str, object], old_status: int | None) -> Iterator[_Cells]:
    """Yields the field, its old value and its new one."""
    if "to" in entry:
        yield "to", None, entry["to"]
    for field, values in entry.get("changes", {}).items():
        yield field, values["old"], values["new"]
    for name in ("words", "links"):
        if any(entry.get(name, {}).values()):
            yield name, entry[name]["removed"], entry[name]["added"]
    for field, value in fields.items():
        yield field, None, value
    if "changes" in entry or "to" in entry or fields:
        return
    if "detail" in entry:
        yield "detail", None, entry["detail"]
    else:
        yield "status", old_status, entry["status"]


def table(table: Table) -> Iterator[str]:
    columns = list(flatten({name: {} for name in table.columns}, table.fields))
    flat = (flatten(row, table.fields) for row in table.rows)
    return _sheet(columns, ([row.get(name) for name in columns] for row in flat))


def _sheet(columns: Sequence[str], rows: Iterable[_Cells]) -> Iterator[str]:
    lines = Lines()
    yield BOM + lines.line(columns)
    yield from map(lines.line, rows)
