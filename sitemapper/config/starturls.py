"""Start URLs as people type them, and lists of them as people save them."""

import csv
import re
from pathlib import Path

from sitemapper.errors import UsageError
from sitemapper.web.textfile import decode_text
from sitemapper.web.urls import resolve

_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))(?![^/]*@)", re.IGNORECASE)
_NOT_WEB = re.compile(r"(?:mailto|tel|javascript):|[/.\\](?!/)|https?//", re.IGNORECASE)
_EXPLICIT = re.compile(r"https?://", re.IGNORECASE)
_BARE_HOST = re.compile(
    r"(?://)?(?:[^\s/@:]+:[^\s/@]+@)?"
    r"(?:(?:[\w-]+\.)+[^\W\d_][\w-]+|localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\])(?::\d+)?(?:[/?#].*)?",
    re.IGNORECASE,
)
_URL_HEADINGS = [
    re.compile(rf"(?:start|page|full)?[ _-]?(?:{words})", re.IGNORECASE)
    for words in ("urls?", "address(?:es)?|links?|loc", "websites?|domains?", "sites?")
]
_LABELLED = re.compile(r"(https?://\S+) +([^#/.=\s][^#/.=]*)", re.IGNORECASE)
_URL_WITH_VALUES = re.compile(r"[^\s,;|]+[?;][^\s,;|]*=\S*")
_PADDING = " \t\xa0\u200b\ufeff\x1a'\"<>\u201c\u201d\u2018\u2019"


def parse_start_url(text: str) -> str | None:
    if not text or _NOT_WEB.match(text):
        return None
    return resolve(text if _HAS_SCHEME.match(text) else "https://" + text.removeprefix("//"))


def read_start_file(path: Path) -> tuple[list[str], list[str]]:
    """The URLs, and a warning for each line that has none."""
    lines = [
        (number, line.strip("\ufeff\x1a\xa0 "))
        for number, line in enumerate(re.split(r"\r\n|\r|\n", _decode(path)), 1)
        if line.strip(_PADDING + ",;") and not line.lstrip(_PADDING).startswith("#")
    ]
    delimiter = _delimiter([line for _, line in lines])
    urls: list[str] = []
    warnings: list[str] = []
    column: int | None = None
    for number, line in lines:
        cells = _cells(line, delimiter)
        if len(cells) == 1 and (labelled := _LABELLED.fullmatch(cells[0])):
            cells = [labelled[1]]
            warnings.append(f"{path}, line {number}: took {labelled[2][:100]!r} for a note.")
        found = _urls_in(cells[column : column + 1] if column is not None else cells)
        headings = [i for h in _URL_HEADINGS for i, cell in enumerate(cells) if h.fullmatch(cell)]
        if found:
            urls += found
        elif headings and not urls:
            column, warnings = headings[0], []  # What stands above the header is a title.
        elif not line.lower().startswith("sep="):
            warnings.append(f"{path}, line {number}: no URL in {line[:100]!r}; skipped.")
    if not urls:
        raise UsageError(" ".join([f"start_file {path} has no URL.", *warnings[:3]]))
    return urls, warnings


def _decode(path: Path) -> str:
    try:
        data = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read start_file {path}: {error.strerror}.") from None
    text = decode_text(data)
    if "\0" in text:
        raise UsageError(f"start_file {path} is no plain text. Save it as CSV or text, in UTF-8.")
    return text


def _delimiter(lines: list[str]) -> str | None:
    """None for tabs, and for a plain list, in which a comma or semicolon is part of its URL."""
    outside_quotes = [re.sub(r'"[^"]*"|,_', "", line).strip() for line in lines]

    def evidence(mark: str) -> tuple[int, int]:
        counts = [line.count(mark) for line in outside_quotes if mark in line]
        return len(counts), -len(set(counts))

    mark = max("\t,;|", key=evidence)
    marked = [line for line in outside_quotes if mark in line]
    if mark == "\t" or 2 * len(marked) <= len(lines):
        return None
    is_table = len(lines) > 1 and len({line.count(mark) for line in outside_quotes}) == 1
    return mark if is_table or not all(map(_URL_WITH_VALUES.fullmatch, marked)) else None


def _cells(line: str, delimiter: str | None) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter or "\t", skipinitialspace=True))
    except csv.Error:
        cells = [line]
    return [cell.strip(_PADDING) for cell in cells]


def _urls_in(cells: list[str]) -> list[str]:
    """The URLs with a scheme or, with none, a row of hosts or the first host among other cells."""
    words = [
        word.strip(_PADDING).rstrip(",;")
        for cell in cells
        for word in re.split(r"[\s,;]+(?=https?://)", re.sub(r"\s+#.*|,\s.*?(?=http|$)", " ", cell))
    ]
    words = [word.strip() for word in words]
    explicit = [word for word in words if _EXPLICIT.match(word)]
    hosts = [word for word in words if _BARE_HOST.fullmatch(word)]
    chosen = explicit or (hosts if hosts == words else hosts[:1])
    return [url for word in chosen if (url := parse_start_url(word))]
