"""Reading -a redirect_map: a sheet of old URLs and, optionally, where each should lead."""

import logging
import os
import re
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from sitemapper.config.inputs import reading
from sitemapper.config.starttable import Row, Table, read_table
from sitemapper.config.starturls import PADDING, has_web_scheme, looks_like_url, parse_start_url
from sitemapper.errors import UsageError
from sitemapper.web.urls import bare, host_of, origin_of, resolve

logger = logging.getLogger(__name__)

MOST_BYTES = 100 * 2**20
_MOST_WARNINGS = 10


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![^\W_])(?:{pattern})(?:ur[li]s?|path|page|link)?(?![^\W_])", re.I)


# A heading counts for the first of these that it matches, so "Redirect from" is an old URL's.
_HEADINGS = (
    ("old", _words("old|from|source|src|origin(?:al)?|legacy|previous|current|existing|before")),
    ("old", _words("request|alte?|von|quelle|ancienne?|origine|antigua|origen|vecchio|oude?")),
    ("new", _words("new|to|target|destination|dest|expected|final|after|redirects?|location")),
    ("new", _words("neue?|nach|ziel|nouvel(?:le)?|cible|nueva|destino|nuovo|nieuwe?")),
    ("plain", re.compile(r"^(?:ur[li]s?|address|pages?|paths?|links?)$", re.I)),
)
_PATH = re.compile(r"/(?!/).*|[\w%~-]+(?:/\S*|\.(?:html?|php|aspx?|jsp|pdf)(?:\?\S*)?)", re.I)
_DATE = re.compile(r"\d+/\d+(?:/\d+)?|n/a", re.I)
_RULE = re.compile(r"^\^|\*|\(\.[+?]|\$\d*$|/:[a-z]+(?:/|$)")
_GONE = re.compile(r"(404|410)\b.*|gone|removed?|deleted?", re.I)
_BETWEEN = re.compile(r"\s+(?:[-=]*>|→)\s*|\s+(?=/|https?://)|\s+30\d!?$|;$")


class _MapRow(Row):
    """A row in which a path counts as a URL."""

    __slots__ = ()

    @staticmethod
    def is_url(cell: str) -> bool:
        return looks_like_url(cell) or _is_path(cell)

    @property
    def names_urls(self) -> bool:
        is_remark = self.is_comment and " " in self.cell(0)
        is_short = (cell for cell in self.cells if len(cell.split()) <= 4)
        return not self.has_url and not is_remark and any(map(_role_of, is_short))


@dataclass(repr=False)
class RedirectMap:
    """The rows of a sheet: each an old URL, and what is expected of it, if the sheet says.

    That is a URL; "//host/path" or "/path" if the sheet leaves the scheme or the host open; or the
    status of a page that is meant to be gone.
    """

    rows: list[tuple[str, str | None]] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def digest(self) -> str:
        digest = sha256()
        for row in self.rows:
            digest.update(repr(row).encode())
        return digest.hexdigest()[:16]

    def origins(self) -> list[str]:
        """The home page of each host that the sheet names, the old ones first."""
        old = (origin_of(url) for url, _ in self.rows)
        new = (parse_start_url(to) for _, to in self.rows if to and looks_like_url(to))
        return [f"{origin}/" for origin in dict.fromkeys([*old, *(origin_of(u) for u in new if u)])]


def read_redirect_map(path: Path, base: str | None) -> RedirectMap:
    """`base` is the first start URL, on which the sheet's paths lie."""
    if os.path.isfile(path) and path.stat().st_size > MOST_BYTES:  # noqa: PTH113
        raise UsageError(f"redirect_map {path}: it is over {MOST_BYTES // 2**20} MiB. Split it.")
    with reading("redirect_map", path) as text:
        table = _table_in(text)
        old, new = _columns(table)
        found = _read_rows(table, old, new, base, path)
    leads_to = "no targets" if new is None else f"their targets in {table.name_of(new)}"
    logger.info("%s has old URLs in %s, and %s.", path, table.name_of(old), leads_to)
    return found


def _table_in(text: str) -> Table:
    if text.lstrip().startswith(("{", "[")):
        raise UsageError("it is JSON. Save it as CSV, with the headings 'old' and 'new'.")
    table = read_table(text, _MapRow)
    if len(table.columns) > 1:
        return table
    # A list can have "/old /new" or "/old -> /new" on each line.
    rows: list[Row] = [
        _MapRow(row.line, [part.strip(PADDING) for part in _BETWEEN.split(row.cell(0)) if part])
        for row in table.rows
    ]
    return Table(table.header if all(row.width < 2 for row in rows) else None, rows)


def _role_of(heading: str) -> str | None:
    return next((role for role, words in _HEADINGS if words.search(heading)), None)


def _columns(table: Table) -> tuple[int, int | None]:
    """Returns the column of the old URLs, and that of their targets."""
    filled = [n for n in table.columns if _holds_urls(table, n)]
    if not filled:
        raise UsageError("it has no column of URLs or paths.")
    roles = {n: _role_of(table.header.cell(n)) if table.header else None for n in filled}
    old = [n for n in filled if roles[n] == "old"] or [n for n in filled if roles[n] == "plain"]
    new = [n for n in filled if roles[n] == "new"]
    rest = [n for n in filled if n not in old and n not in new]
    if not old and len(rest) == 1:
        old, rest = rest, []
    if table.header is None and len(filled) == 2:
        return filled[0], filled[1]
    if len(old) == 1 and (len(new) == 1 or not (new or rest)):
        return old[0], new[0] if new else None
    names = " and ".join(map(table.name_of, filled[:4]))
    raise UsageError(
        f"it is not clear which URLs are the old ones and which their targets: there are some in "
        f"{names}. Give one column the heading 'old', and at most one the heading 'new'."
    )


def _holds_urls(table: Table, column: int) -> bool:
    """A column of notes may have a URL here and there."""
    cells = [cell for row in table.rows if (cell := row.cell(column))]
    urls = sum(map(_MapRow.is_url, cells))
    is_named = table.header is not None and _role_of(table.header.cell(column)) is not None
    return urls > 0 and (is_named or 2 * urls >= len(cells))


def _read_rows(
    table: Table, old: int, new: int | None, base: str | None, path: Path
) -> RedirectMap:
    rows: dict[tuple[str, str | None], None] = {}
    problems = []
    for row in table.rows:
        cell = row.cell(old)
        if _is_path(cell) and base is None:
            raise UsageError(
                f"line {row.line} has the path {cell[:60]!r}. Say which site it is on: -a start=URL"
            )
        url = _old_url(cell, base)
        if url is None:
            what = "a pattern, which cannot be requested" if _RULE.search(cell) else "no old URL"
            problems.append(f"line {row.line}: {', '.join(row.cells)[:100]!r} has {what}; skipped.")
            continue
        target = "" if new is None else row.cell(new)
        expected = _expected(target, base)
        if expected is None and re.search(r"\w", target):
            problems.append(f"line {row.line}: {target[:60]!r} is no URL, so any target will do.")
        rows[url, expected] = None
    if not rows:
        raise UsageError(" ".join(["it has no old URL.", *problems[:3]]))
    warnings = [f"{path}, {problem}" for problem in problems[:_MOST_WARNINGS]]
    if len(problems) > _MOST_WARNINGS:
        warnings.append(f"{path} has {len(problems) - _MOST_WARNINGS:,} more such lines.")
    return RedirectMap(list(rows), warnings)


def _is_path(cell: str) -> bool:
    is_on_a_host = cell.startswith("localhost/")
    return bool(_PATH.fullmatch(cell)) and not is_on_a_host and not _DATE.fullmatch(cell)


def _old_url(cell: str, base: str | None) -> str | None:
    if _RULE.search(cell.partition("?")[0]) or not _MapRow.is_url(cell):
        return None
    url = resolve(f"/{cell.lstrip('/')}", base) if _is_path(cell) else parse_start_url(cell)
    if url and base and not has_web_scheme(cell) and host_of(url) == host_of(base):
        url = resolve(url.partition(":")[2], base)
    return url and bare(url)


def _expected(cell: str, base: str | None) -> str | None:
    if gone := _GONE.fullmatch(cell):
        return gone[1] or "410"
    if not _MapRow.is_url(cell):
        return None
    if _is_path(cell):
        url = resolve(f"/{cell.lstrip('/')}", base or "https://any.invalid/")
        return url and (bare(url) if base else bare(url).removeprefix(origin_of(url)))
    url = parse_start_url(cell)
    return url and (bare(url) if has_web_scheme(cell) else bare(url).removeprefix("https:"))
