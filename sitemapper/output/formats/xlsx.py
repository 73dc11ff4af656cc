"""A workbook for a site's owner: the summary, the edits, the findings and the inventory.

Rows go to disk as they are made. A site's text is always written as a string, never as a formula.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import wrap
from typing import Any, NamedTuple

from xlsxwriter import Workbook  # type: ignore[import-untyped]
from xlsxwriter.exceptions import FileCreateError  # type: ignore[import-untyped]

from sitemapper.audit.report import Report
from sitemapper.output.overview import Overview, day, for_owner, link_in_words
from sitemapper.output.structure import OTHER_SECTIONS
from sitemapper.store.findings import Finding, Severity
from sitemapper.web.text import count, cut, fit_for_xml, printable, readable

MOST_ROWS = 1_048_576
"""Excel's limit for a sheet."""

_LONGEST_CELL = 32_767
_TALLEST_ROW = 409
_LINES_OF_AN_EDIT = 5
_DOT = " \u00b7 "
_INK = "#13293F"
_TONES: dict[str, dict[str, Any]] = {
    Severity.ERROR: {"font_color": "#A8201A", "bg_color": "#FDEAE8"},
    Severity.WARNING: {"font_color": "#7A4B00", "bg_color": "#FFF2D4"},
    Severity.ADVICE: {"font_color": "#3B4D63", "bg_color": "#E8EDF4"},
}
_CELL = {"valign": "top", "align": "left", "indent": 1, "bottom": 1, "bottom_color": "#DDE2E9"}
_STYLES: dict[str, dict[str, Any]] = {
    "text": _CELL,
    "wrapped": _CELL | {"text_wrap": True},
    "number": _CELL | {"num_format": "#,##0", "align": "right"},
    "head": {
        "bold": True,
        "font_color": "#FFFFFF",
        "bg_color": _INK,
        "valign": "vcenter",
        "indent": 1,
    },
    "title": {"bold": True, "font_size": 20, "font_color": _INK},
    "verdict": {"bold": True, "font_size": 13},
    "note": {"text_wrap": True, "valign": "top"},
    "caution": {"text_wrap": True, "valign": "top", **_TONES[Severity.WARNING]},
    **{severity: _CELL | tone | {"bold": True} for severity, tone in _TONES.items()},
}


class _Column(NamedTuple):
    """A column's heading and look."""

    title: str
    width: int
    style: str = "text"
    """A name in _STYLES, or "severity" for that of the cell's own value."""


_EDIT_COLUMNS = (
    _Column("Edit", 7, "number"),
    _Column("Severity", 11, "severity"),
    _Column("Where", 40, "wrapped"),
    _Column("What is wrong", 70, "wrapped"),
    _Column("What to do", 55, "wrapped"),
    _Column("Page to open", 40, "wrapped"),
    _Column("Pages", 9, "number"),
    _Column("Findings", 11, "number"),
    _Column("Done", 9),
)
_FINDING_COLUMNS = (
    _Column("Edit", 7, "number"),
    _Column("Severity", 11, "severity"),
    _Column("Kind", 32),
    _Column("URL", 60),
    _Column("Status", 9, "number"),
    _Column("Detail", 50),
    _Column("Found on", 50),
    _Column("Link", 30),
    _Column("Pages", 9, "number"),
    _Column("First found", 19),
)
_INVENTORY_COLUMNS = (
    _Column("URL", 60),
    _Column("Status", 9, "number"),
    _Column("Indexable", 12),
    _Column("Why not", 28),
    _Column("Depth", 9, "number"),
    _Column("Section", 22),
    *(_Column(title, 12, "number") for title in ("Links in", "Links out", "Link score", "Words")),
    *(_Column(title, 40) for title in ("Title", "Description", "H1")),
    *(_Column(title, 12, "number") for title in ("Time (ms)", "Bytes", "Findings")),
)


def report(report: Report) -> Iterator[bytes]:
    overview = Overview(report)
    with TemporaryDirectory(prefix="sitemapper-") as folder:
        path = Path(folder, "report.xlsx")
        book = _Book(path)
        summary = book.sheet("Summary")
        book.add_list("Edits", _EDIT_COLUMNS, _edit_rows(overview))
        book.add_list("Findings", _FINDING_COLUMNS, _finding_rows(overview))
        book.add_list("Inventory", _INVENTORY_COLUMNS, (each.row for each in overview.inventory))
        _Summary(book, summary).write(overview)
        book.close()
        with path.open("rb") as file:
            yield from iter(lambda: file.read(2**20), b"")


class _Book:
    """The workbook, and the one way in which a value gets into a cell."""

    def __init__(self, path: Path) -> None:
        options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
        self._book = Workbook(str(path), options)
        self.styles = {name: self._book.add_format(style) for name, style in _STYLES.items()}
        self.overflows: list[str] = []

    def sheet(self, name: str) -> Any:
        sheet = self._book.add_worksheet(name)
        sheet.hide_gridlines(2)
        sheet.fit_to_pages(1, 0)
        sheet.ignore_errors({"number_stored_as_text": f"A1:Z{MOST_ROWS}"})
        return sheet

    def put(self, sheet: Any, row: int, column: int, value: object, style: str) -> None:
        if style == "severity":
            style, value = str(value), str(value).capitalize()
        if isinstance(value, bool):
            value = "Yes" if value else "No"
        if isinstance(value, int):
            sheet.write_number(row, column, value, self.styles[style])
        elif value:
            sheet.write_string(row, column, _as_text(str(value)), self.styles[style])
        else:
            sheet.write_blank(row, column, None, self.styles[style])

    def put_row(
        self, sheet: Any, row: int, values: Sequence[object], columns: Sequence[_Column]
    ) -> None:
        cells = list(zip(values, columns, strict=True))
        wrapped = [(value, column) for value, column in cells if column.style == "wrapped"]
        if wrapped:
            sheet.set_row(row, max(_height(str(value), column.width) for value, column in wrapped))
        for index, (value, column) in enumerate(cells):
            self.put(sheet, row, index, value, column.style)

    def add_list(
        self, name: str, columns: Sequence[_Column], rows: Iterable[Sequence[object]]
    ) -> None:
        sheet = self.sheet(name)
        sheet.set_landscape()
        sheet.repeat_rows(0)
        sheet.freeze_panes(1, 1)
        sheet.set_row(0, 24)
        for index, column in enumerate(columns):
            sheet.set_column(index, index, column.width)
            self.put(sheet, 0, index, column.title, "head")
        remaining = iter(rows)
        last = 0
        for last, row in enumerate(islice(remaining, MOST_ROWS - 2), 1):
            self.put_row(sheet, last, row, columns)
        sheet.autofilter(0, 0, last, len(columns) - 1)
        if left_out := sum(1 for _ in remaining):
            note = f"The sheet {name} lacks {count(left_out, 'row')}, past Excel's limit."
            self.overflows.append(f"{note} A CSV file can hold them all.")
            self.put(sheet, last + 1, 0, self.overflows[-1], "verdict")

    def close(self) -> None:
        try:
            self._book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # The OSError, which the command explains.


def _height(text: str, width: int) -> int:
    """In points. Not every program fits a row to its text, and none does for merged cells."""
    lines = sum(len(wrap(line, width - 2)) or 1 for line in text[:_LONGEST_CELL].split("\n"))
    return min(_TALLEST_ROW, 15 * lines + 4)


def _as_text(text: str) -> str:
    text = fit_for_xml("\n".join(map(printable, text.split("\n"))))
    # XlsxWriter would pass such a string on as the markup of rich text.
    if text.startswith("<r>") and text.endswith("</r>"):
        text += " "
    return cut(text, _LONGEST_CELL)


def _edit_rows(overview: Overview) -> Iterator[list[object]]:
    for edit in overview.report.edits:
        lines = overview.lines_of(edit)
        faults = [_fault(overview, line, edit.page) for line in lines[:_LINES_OF_AN_EDIT]]
        if rest := sum(map(len, lines[_LINES_OF_AN_EDIT:])):
            faults.append(f"And {rest:,} more, on the sheet Findings.")
        advice = dict.fromkeys(overview.advice_on(first) or _cure_in(first) for first, *_ in lines)
        what = [overview.shown(overview.name_of(edit)), "\n".join(faults), "\n".join(advice)]
        yield [edit.number, edit.severity, *what, edit.page, edit.pages, len(edit.findings), None]


def _cure_in(finding: Finding) -> str:
    cure = finding.detail.rpartition("; ")[2]
    return f"{cure[:1].upper()}{cure[1:]}."


def _fault(overview: Overview, line: list[Finding], page: str | None) -> str:
    first = line[0]
    more = f" and {len(line) - 1:,} more like it" if len(line) > 1 else ""
    where = "" if first.url == page and not more else first.url + more
    parts = (where, "" if more else link_in_words(first.mentions), first.detail)
    title = overview.report.checks[first.kind].title
    return overview.shown(f"{title}: {_DOT.join(filter(None, parts))}")


def _finding_rows(overview: Overview) -> Iterator[list[object]]:
    """A row for each page that holds a fault, and one for all those that show the template's."""
    report = overview.report
    for edit in report.edits:
        for finding in edit.findings:
            check = report.checks[finding.kind]
            what = [edit.number, finding.severity, check.title, finding.url, finding.status]
            what.append(finding.detail)
            since = "New" if overview.is_new(finding) else overview.since(finding)
            since = since or day(overview.run.started_at)
            for place in _places(finding, is_of_a_link=check.is_of_a_link()):
                yield [*what, *place, since]


def _places(finding: Finding, *, is_of_a_link: bool) -> Iterator[tuple[str | None, str, int]]:
    """Where the fault is, how to know its link there, and the pages that this stands for."""
    shared = [mention for mention in finding.mentions if mention.in_template]
    if shared:
        yield "The site's template", link_in_words(shared), finding.pages
    elif not is_of_a_link or not finding.mentions:
        twin = next((each.url for each in finding.sources if not each.element), None)
        yield twin and f"Same as {twin}", "", 1
    for mention in finding.mentions if is_of_a_link else ():
        for page in () if mention.in_template else mention.pages:
            yield page.url, link_in_words([mention]), 1


class _Summary:
    """The first sheet, written from top to bottom."""

    _WIDTHS = (44, 13, 13, 70)

    def __init__(self, book: _Book, sheet: Any) -> None:
        self._book = book
        self._sheet = sheet
        self._row = 0
        for index, width in enumerate(self._WIDTHS):
            sheet.set_column(index, index, width)

    def write(self, overview: Overview) -> None:
        report = overview.report
        pages = count(report.summary["pages"], "page")
        self._line(f"Site audit: {readable(overview.address)}", "title")
        self._line(f"{pages} checked on {day(overview.run.started_at)}")
        self._row += 1
        self._line(overview.verdict, "verdict")
        self._line(overview.news)
        for caution in (*map(for_owner, report.cautions), *self._book.overflows):
            self._line(caution, "caution")
        for line in report.acceptances():
            self._line(for_owner(line))

        kinds = [(report.checks[kind], number) for kind, number in report.totals.items() if number]
        self._table(
            {"Severity": "severity", "Findings": "number", "Edits": "number"},
            [
                (each, report.total_of(each), overview.edits[each])
                if each in overview.checked
                else (each, "Not checked", None)
                for each in Severity
            ],
        )
        self._table(
            {"Kind": "text", "Severity": "severity", "Findings": "number", "What to do": "wrapped"},
            [(check.title, check.severity, n, for_owner(check.advice)) for check, n in kinds],
        )
        names = {OTHER_SECTIONS: "All others", "/": "Top level"}
        sections = overview.structure.sections.items()
        self._table(
            {"Section": "text", "Pages": "number", "With errors": "number"},
            [(names.get(name, readable(name)), of.pages, of.with_errors) for name, of in sections],
        )
        self._row += 1
        self._line("What was not checked" if report.gaps else "", "verdict")
        for gap in report.gaps:
            self._line(for_owner(gap.text))

    def _line(self, text: str, style: str = "note") -> None:
        if not text:
            return
        if style in ("note", "caution"):
            self._sheet.set_row(self._row, _height(text, sum(self._WIDTHS)))
        last = len(self._WIDTHS) - 1
        self._sheet.merge_range(self._row, 0, self._row, last, "", self._book.styles[style])
        self._book.put(self._sheet, self._row, 0, text, style)
        self._row += 1

    def _table(self, styles: dict[str, str], rows: Sequence[Sequence[object]]) -> None:
        if not rows:
            return
        self._row += 1
        columns = list(map(_Column, styles, self._WIDTHS, styles.values()))
        for index, title in enumerate(styles):
            self._book.put(self._sheet, self._row, index, title, "head")
        for row in rows:
            self._row += 1
            self._book.put_row(self._sheet, self._row, row, columns)
        self._row += 1
