"""Finding the URLs' column in a start file. A plain list is a table with one column."""

import csv
import re
from dataclasses import dataclass
from io import StringIO

from sitemapper.config.starturls import PADDING, has_web_scheme, looks_like_url
from sitemapper.errors import UsageError

# The headings of a column of URLs, the surest first.
_HEADINGS = [
    re.compile(rf"(?:start|page|full|web|top|landing|home)?[ _-]?(?:{words})", re.IGNORECASE)
    for words in ("ur[li]s?", "address(?:es)?|links?|loc", "(?:web)?sites?|pages?", "domains?")
]
# A comma or semicolon is part of the URL in "/7,11.html", "/?ids=1,2", "/p;v=1" and "/Paris,_TX".
_ONE_URL = re.compile(r"\S*(?:\.[a-z]{2,5}|/|=\S*|,_\S*)", re.IGNORECASE)
# Nothing more of a URL follows its host, or a slash, with a comma or semicolon.
_WHOLE_URL = re.compile(r"(?:https?://)?[^/]*|.*/", re.IGNORECASE)
_XML = re.compile(r"\s*<(?:[?!]|urlset|sitemapindex|html)", re.IGNORECASE)
_SAMPLE_CHARACTERS = 50_000
_MOST_TITLE_ROWS = 30
# A row that we add. An open quote swallows it, as it does all the rows before it.
_END = "the end"


@dataclass(frozen=True, slots=True)
class Row:
    """One row of cells, and the line of the file on which it begins."""

    line: int
    cells: list[str]

    @staticmethod
    def is_url(cell: str) -> bool:
        return looks_like_url(cell)

    @property
    def width(self) -> int:
        return len([cell for cell in self.cells if cell])

    @property
    def is_comment(self) -> bool:
        return self.cell(0).startswith("#")

    @property
    def has_url(self) -> bool:
        return any(map(self.is_url, self.cells))

    @property
    def names_urls(self) -> bool:
        """Whether it is a header with a heading such as "URL"."""
        has_heading = any(heading.fullmatch(cell) for heading in _HEADINGS for cell in self.cells)
        is_remark = self.is_comment and " " in self.cell(0)
        return has_heading and not self.has_url and not is_remark

    def cell(self, column: int) -> str:
        if column < len(self.cells):
            return self.cells[column]
        return ""


@dataclass(frozen=True)
class Table:
    """A file's header, if it has one, and the rows below it."""

    header: Row | None
    rows: list[Row]

    @property
    def columns(self) -> range:
        return range(max((len(row.cells) for row in self.rows), default=1))

    def name_of(self, column: int) -> str:
        if self.header and self.header.cell(column):
            return f"column {column + 1} ({self.header.cell(column)[:40]!r})"
        return f"column {column + 1}"

    def url_column(self) -> int:
        """Raises UsageError if two columns have as good a claim."""
        chosen = self._columns_by_heading() or self._columns_by_content()
        if len(chosen) > 1:
            names = " and ".join(map(self.name_of, chosen[:3]))
            raise UsageError(
                f"there are URLs in {names}. Give just the one to crawl the heading 'url', "
                "in a first row."
            )
        return chosen[0]

    def _columns_by_heading(self) -> list[int]:
        if self.header is None:
            return []
        for heading in _HEADINGS:
            named = [
                column for column in self.columns if heading.fullmatch(self.header.cell(column))
            ]
            # "URL" leaves no doubt, but an "Address" can be a street's.
            if heading is not _HEADINGS[0]:
                named = [column for column in named if 2 * self._urls(column) >= self._most_urls()]
            if named:
                return named
        return []

    def _columns_by_content(self) -> list[int]:
        """A name such as "J.Crew" looks like a host, so URLs with a scheme count first."""
        for is_url in (has_web_scheme, looks_like_url):
            counts = [sum(is_url(row.cell(n)) for row in self.rows) for n in self.columns]
            if max(counts) and 2 * max(counts) >= self._most_urls():
                return [column for column in self.columns if 2 * counts[column] > max(counts)]
        return [0]

    def _urls(self, column: int) -> int:
        return sum(looks_like_url(row.cell(column)) for row in self.rows)

    def _most_urls(self) -> int:
        return max(map(self._urls, self.columns))


def read_table(text: str, row_type: type[Row] = Row) -> Table:
    """Leaves out empty rows, comments, a title above the header, and repeats of the header."""
    if "\0" in text:
        raise UsageError("it is a workbook, or no plain text. Save it as CSV or text, in UTF-8.")
    if _XML.match(text):
        raise UsageError("it is XML or HTML. To crawl a sitemap, give its URL as -a start.")
    delimiter = _delimiter(text[:_SAMPLE_CHARACTERS], row_type)
    *rows, last = _split(f"{text}\n{_END}", delimiter, row_type)
    if last.cells != [_END]:
        raise UsageError(f"line {last.line} has a quote that is not closed.")
    header = _header(rows)
    if header is None:
        return Table(None, [row for row in rows if not row.is_comment])
    below = [row for row in rows if row.line > header.line and row.cells != header.cells]
    # Under the heading "#", a cell such as "#1" is a row's number.
    if header.is_comment:
        return Table(header, [row for row in below if not re.match(r"#(?!\d)", row.cell(0))])
    return Table(header, [row for row in below if not row.is_comment])


def _split(text: str, delimiter: str, row_type: type[Row]) -> list[Row]:
    reader = csv.reader(StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
    rows = []
    line = 1
    try:
        for cells in reader:
            rows.append(row_type(line, [cell.strip(PADDING) for cell in cells]))
            line = reader.line_num + 1
    except csv.Error:
        raise UsageError(f"line {line} is too long, or has a quote that is not closed.") from None
    return [row for row in rows if "".join(row.cells).strip(",;") and row.cell(0)[:4] != "sep="]


def _delimiter(sample: str, row_type: type[Row]) -> str:
    """A plain list gets the tab, which no URL holds."""
    fits = {mark: _fit(_split(sample, mark, row_type), mark) for mark in "\t,;|"}
    return max(fits, key=lambda delimiter: fits[delimiter])


def _fit(rows: list[Row], delimiter: str) -> tuple[int, ...]:
    """How well the rows look like a table's. The empty tuple, the least, says that they do not."""
    header = _header(rows)
    data = [row for row in rows if row.has_url and not row.is_comment]
    split = [row for row in data if len(row.cells) > 1]
    widths = {len(row.cells) for row in split}
    score = (len(split), -len(widths))
    if header and header.names_urls and len(header.cells) > 1:
        return (1, *score)
    if 2 * len(split) <= len(data):
        return ()
    if delimiter == "\t" or (header and len(header.cells) in widths):
        return (0, *score)
    if header and header.names_urls:
        return ()
    if any(map(_cannot_be_one_url, split)):
        return (0, *score)
    is_even = len(split) == len(data) > 1 and len(widths) == 1
    if is_even and not all(_ONE_URL.fullmatch(delimiter.join(row.cells)) for row in split):
        return (0, *score)
    return ()


def _cannot_be_one_url(row: Row) -> bool:
    first, *others = row.cells
    if not looks_like_url(first) or _WHOLE_URL.fullmatch(first):
        return True
    return any(" " in cell or has_web_scheme(cell) or _is_path(cell, row) for cell in others)


def _is_path(cell: str, row: Row) -> bool:
    return cell.startswith("/") and row.is_url(cell)


def _header(rows: list[Row]) -> Row | None:
    """A row that names the URLs' column, or else the last row of headings before the URLs."""
    header = None
    above: list[Row] = []
    for row in rows[:_MOST_TITLE_ROWS]:
        if row.has_url and not row.is_comment:
            above.append(row)
        elif not _are_titles(above, row):
            continue
        elif row.names_urls:
            if not (header and header.names_urls and header.width > row.width):
                header = row
        elif row.width > 1 and not row.is_comment and not (header and header.names_urls):
            header = row
    return header


def _are_titles(rows_with_urls: list[Row], header: Row) -> bool:
    """A title may hold the site's URL. It is narrower than the header, or has "Label:" first."""
    if len(rows_with_urls) > 2:
        return False
    return all(
        row.width < header.width or (header.names_urls and not looks_like_url(row.cell(0)))
        for row in rows_with_urls
    )
