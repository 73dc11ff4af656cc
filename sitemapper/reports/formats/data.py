"""For programs and spreadsheets: JSON, JSON Lines and CSV, written as they are made."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from sitemapper.reports.diff import Diff
from sitemapper.reports.model import Source
from sitemapper.reports.report import Report
from sitemapper.reports.spreadsheet import BOM, Lines

Rows = Iterable[Mapping[str, Any]]

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def json_lines(rows: Rows) -> Iterator[str]:
    return (f"{_encode(row)}\n" for row in rows)


def json_array(rows: Rows) -> Iterator[str]:
    yield "["
    for number, row in enumerate(rows):
        yield f"{',' if number else ''}\n{_encode(row)}"
    yield "\n]\n"


def csv_table(rows: Rows, columns: Sequence[str]) -> Iterator[str]:
    lines = Lines()
    yield BOM + lines.line(columns)
    for row in rows:
        yield lines.line(map(row.get, columns))


def report_json(report: Report) -> Iterator[str]:
    run = report.summary | {"partial": report.caveat is not None}
    yield f'{{"run": {_encode(run)},\n"findings": '
    yield from json_array(finding.as_json() for finding in report.findings)
    yield "}\n"


def report_csv(report: Report) -> Iterator[str]:
    """A row for each source of each finding."""
    lines = Lines()
    columns = "kind url status detail source text element first_seen_run runs_in_a_row"
    yield BOM + lines.line(columns.split())
    for f in report.findings:
        for source in f.sources or [Source("")]:
            yield lines.line(
                (f.kind, f.url, f.status, f.detail, *source, f.first_seen_run, f.runs_in_a_row)
            )


def diff_json(diff: Diff, notices: Sequence[str]) -> Iterator[str]:
    runs = {"old_run": diff.old.id, "new_run": diff.new.id, "partial": bool(notices)}
    yield _encode(runs | {"settings": diff.settings}).removesuffix("}")
    for name, entries in diff.lists.items():
        yield f',\n"{name}": '
        yield from (part.rstrip("\n") for part in json_array(entries))
    yield "}\n"
