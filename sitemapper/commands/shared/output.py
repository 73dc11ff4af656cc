"""Errors without tracebacks, and writing to a file or a pipe."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sitemapper.errors import SitemapperError
from sitemapper.web.text import printable, without_passwords
from sitemapper.wholefile import replacing

if TYPE_CHECKING:
    from sitemapper.reports.exports import Table

TABLE_FORMATS = ("jsonl", "json", "csv")


@contextmanager
def exit_on_error() -> Iterator[None]:
    try:
        yield
    except SitemapperError as error:
        tell(f"Error: {error}")
        sys.exit(error.exit_code)
    except KeyboardInterrupt:
        sys.exit(3)


def tell(message: str) -> None:
    print(printable(without_passwords(message)), file=sys.stderr)


def format_of(output: str | None, formats: Iterable[str], default: str) -> str:
    extension = Path(output or "").suffix.lower().removeprefix(".")
    return extension if extension in formats else default


def write(output: str | None, parts: Iterable[str]) -> None:
    """A file is replaced only by a whole new one. A closed pipe is no error."""
    to_stdout = output in (None, "-")
    try:
        if to_stdout:
            _write_to(sys.stdout.fileno(), parts)
        else:
            _write_file(Path(str(output)), parts)
    except BrokenPipeError:
        pass
    except OSError as error:
        where = "to standard output" if to_stdout else output
        raise SitemapperError(f"Cannot write {where}: {error.strerror}.") from None


def _write_file(path: Path, parts: Iterable[str]) -> None:
    if path.exists() and not path.is_file():
        _write_to(path, parts)
        return
    with replacing(path.resolve()) as partial:
        _write_to(partial, parts)


def _write_to(target: Path | int, parts: Iterable[str]) -> None:
    is_path = isinstance(target, Path)
    with open(target, "w", encoding="utf-8", errors="replace", newline="", closefd=is_path) as file:
        file.writelines(parts)


def write_table(output: str | None, chosen: str, table: "Table") -> None:
    from sitemapper.reports.formats import data

    if chosen == "csv":
        write(output, data.csv_table(table.rows, table.columns))
    else:
        write(output, (data.json_array if chosen == "json" else data.json_lines)(table.rows))
