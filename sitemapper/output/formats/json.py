"""JSON, written as it is made."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from sitemapper.output.table import Table
from sitemapper.store.summary import Summary
from sitemapper.store.verdicts import Verdict
from sitemapper.watch.diff import LISTS, Diff

if TYPE_CHECKING:
    from sitemapper.audit.report import Report
    from sitemapper.audit.why import Why

encode = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


def report(report: "Report") -> Iterator[str]:
    run = report.summary | {"partial": bool(report.cautions), "warnings": report.alarms}
    listed: dict[str, Iterator[Any]]
    if report.choices.by_page:
        listed = {"fixes": (fix.as_json() for fix in report.fixes)}
    else:
        listed = {"findings": (finding.as_json() for finding in report.findings)}
    rest = {
        "ignored": report.ignored,
        "not_checked": list(report.not_checked),
        "fixed": (finding.as_json() for finding in report.fixed),
    }
    return _object({"run": run, **listed, **rest})


def diff(diff: Diff) -> Iterator[str]:
    head = {
        "old_run": diff.old_number,
        "new_run": diff.new.id,
        "partial": bool(diff.notices),
        "settings": diff.settings,
    }
    lists = {name: map(diff.entry, diff.rows_of(*verdicts)) for name, verdicts in LISTS.items()}
    rest = {"template": diff.counts[Verdict.TEMPLATE], "warnings": diff.warnings}
    return _object({**head, **lists, **rest})


def why(why: "Why") -> Iterator[str]:
    return _object(why.as_json())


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
        yield separator + encode(item)
        separator = ",\n"
    yield "\n]"
