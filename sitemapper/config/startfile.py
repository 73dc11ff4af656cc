"""Reading -a start_file: a list, a table or JSON, as people and their programs save it."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from sitemapper.config.inputs import reading
from sitemapper.config.starttable import Row, Table, read_table
from sitemapper.config.starturls import PADDING, has_web_scheme, looks_like_url, parse_start_url
from sitemapper.errors import UsageError

logger = logging.getLogger(__name__)

_JSON = re.compile(r"""\s*(?:\{|\[\s*["'\[{\]])""")
_COMMENT_LINE = re.compile(r"^[ \t]*(?:#|//|```).*", re.MULTILINE)
_COMMENT = re.compile(r"\s+#.*")
_BEFORE_A_URL = re.compile(r"""[\s,;]+["<]?(?=https?://)""", re.IGNORECASE)
# Words after a URL are a note, unless they go on like a path: "/my file.pdf".
_URL_AND_NOTE = re.compile(r"(\S+?)(?:[,;]\s+(.*)|\s+([^#/.=\s][^#/.=]*))", re.DOTALL)


def read_start_file(path: Path) -> tuple[list[str], list[str]]:
    """The URLs, and a warning for each row that was not read as just a URL."""
    with reading("start_file", path) as text:
        table = _table_in(text)
        column = table.url_column()

    urls: list[str] = []
    warnings: list[str] = []
    for row in table.rows:
        found, notes = _urls_in(row.cell(column))
        urls += found
        where = f"{path}, line {row.line}"
        if not found:
            warnings.append(f"{where}: no URL in {', '.join(row.cells)[:100]!r}; skipped.")
        elif notes:
            warnings.append(f"{where}: took {' '.join(notes)[:100]!r} for a note.")
    if not urls:
        raise UsageError(" ".join([f"start_file {path} has no URL.", *warnings[:3]]))
    if table.header or len(table.columns) > 1:
        first = table.rows[0].line
        logger.info("Reading %s of %s, from line %d.", table.name_of(column), path, first)
    return urls, warnings


def _table_in(text: str) -> Table:
    uncommented = _COMMENT_LINE.sub("", text)
    if _JSON.match(uncommented):
        return _json_table(uncommented)
    table = read_table(text)
    if table.header is None and len(table.rows) == 1 and _is_all_urls(table.rows[0]):
        (row,) = table.rows  # A list on one line.
        return Table(None, [Row(row.line, [cell]) for cell in row.cells if cell])
    return table


def _is_all_urls(row: Row) -> bool:
    cells = [cell for cell in row.cells if cell]
    spelled_alike = len(set(map(has_web_scheme, cells))) == 1
    return spelled_alike and all(map(looks_like_url, cells))


def _json_table(text: str) -> Table:
    """A JSON list, or JSON Lines such as our own feed. An entry's number stands for its line."""
    entries: list[Any]
    try:
        if text.lstrip().startswith("["):
            entries = json.loads(text)
        else:
            entries = [json.loads(line) for line in text.split("\n") if line.strip()]
    except (ValueError, RecursionError):
        entries = []
    if entries and all(isinstance(entry, str) for entry in entries):
        entries = [{"url": entry} for entry in entries]
    if not entries or not all(isinstance(entry, dict) and "url" in entry for entry in entries):
        raise UsageError('JSON must be a list such as ["https://..."] or [{"url": "https://..."}].')
    return Table(None, [Row(n, [str(entry["url"])]) for n, entry in enumerate(entries, 1)])


def _urls_in(cell: str) -> tuple[list[str], list[str]]:
    """The URLs in a cell, and the words beside them."""
    urls = []
    notes = []
    for part in _parts(cell):
        noted = _URL_AND_NOTE.fullmatch(part)
        if noted and looks_like_url(noted[1]):
            part = noted[1]
            notes.append(noted[2] or noted[3])
        url = parse_start_url(part)
        if url and looks_like_url(part):
            urls.append(url)
        elif re.search(r"[^\W\d]", part):  # A bullet or a number needs no warning.
            notes.append(part)
    return urls, notes


def _parts(cell: str) -> list[str]:
    """Splits a cell before each of its URLs."""
    cell = _COMMENT.sub("", cell)
    words = [word.strip(PADDING + ",;") for word in cell.split()]
    if all(map(looks_like_url, words)) and len(set(map(has_web_scheme, words))) == 1:
        parts = [part for word in words for part in _BEFORE_A_URL.split(word)]
    else:
        # A long URL may be wrapped in its cell.
        parts = [re.sub(r"\n(?=\S+$)", "", part) for part in _BEFORE_A_URL.split(cell)]
    return [part.strip(PADDING).rstrip(",;") for part in parts]
