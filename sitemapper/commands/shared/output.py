"""Errors without tracebacks, and writing to a file or a pipe."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

from sitemapper.errors import SitemapperError, UsageError
from sitemapper.output.formats import FORMATS, formats_of
from sitemapper.web.text import printable, without_passwords
from sitemapper.wholefile import replacing

# Whoever names a file so expects a format that no command writes.
_FOREIGN_EXTENSIONS = (
    *(".xls", ".ods", ".tsv", ".parquet", ".arrow", ".feather", ".avro", ".pickle"),
    *(".pdf", ".docx", ".yaml", ".yml", ".toml", ".sarif", ".sql", ".sqlite", ".db"),
    *(".zip", ".bz2", ".xz", ".zst", ".png", ".svg"),
)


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


def choose_format(what: str, asked: str | None, output: str | None) -> str:
    """By --format, else by the extension of -o. `what` is a name from the table of formats."""
    formats = formats_of(what)
    if asked == "xlsx" and output is None:
        raise UsageError("A workbook needs a file: -o audit.xlsx")
    if asked in formats:
        return str(asked)
    extension = Path((output or "").lower().removesuffix(".gz")).suffix
    named = [name for name, format_ in FORMATS.items() if extension in format_.extensions]
    for name in named:
        if name in formats:
            return name
    # Any text may go into a .txt file.
    if (named and named != ["text"]) or extension in _FOREIGN_EXTENSIONS:
        extensions = ", ".join(FORMATS[name].extensions[0] for name in formats)
        raise UsageError(f"-o {output}: this cannot be written as {extension}. Use {extensions}.")
    return formats[0]


def write(output: str | None, parts: Iterable[str | bytes]) -> None:
    """A file is replaced only by a whole new one, and .gz is gzip. A closed pipe is no error."""
    to_stdout = output in (None, "-")
    try:
        with ExitStack() as stack:
            file = _open(stack, None if to_stdout else Path(str(output)))
            for part in parts:
                file.write(part.encode(errors="replace") if isinstance(part, str) else part)
    except BrokenPipeError:
        pass
    except OSError as error:
        where = "to standard output" if to_stdout else output
        raise SitemapperError(f"Cannot write {where}: {error.strerror}.") from None


def _open(stack: ExitStack, path: Path | None) -> BinaryIO | gzip.GzipFile:
    if path is None:
        return stack.enter_context(open(sys.stdout.fileno(), "wb", closefd=False))
    target = path
    if path.is_file() or not path.exists():  # A device or a pipe cannot be replaced.
        target = stack.enter_context(replacing(path.resolve()))
    file = stack.enter_context(target.open("wb"))
    if path.suffix.lower() == ".gz":
        return stack.enter_context(gzip.GzipFile(path.name, "wb", fileobj=file))
    return file
