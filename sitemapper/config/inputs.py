"""The files that a command reads, and the rule that none of its outputs replaces one."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from sitemapper.config.arguments import apply_target
from sitemapper.config.values import as_path
from sitemapper.errors import UsageError
from sitemapper.web.text import decode_text

_FILE_ARGUMENTS = {"start_file": "start file", "redirect_map": "redirect map"}
_SQLITE_HEADER = b"SQLite format 3\0"
_STORE_FILES = ("store.sqlite", "store.sqlite-wal", "store.sqlite-shm", "lock", "archive")


@contextmanager
def reading(option: str, path: Path) -> Iterator[str]:
    """Gives the text of a user's file. Any error within the block names the option and the file."""
    try:
        yield decode_text(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read {option} {path}: {error.strerror}.") from None
    except UsageError as error:
        raise UsageError(f"{option} {path}: {error}") from None


class Inputs:
    """The user's files that the arguments, the target and the settings name, and the stores."""

    def __init__(self, settings: BaseSettings, arguments: Mapping[str, Any]) -> None:
        named = [arguments]
        with suppress(KeyError, UsageError):  # Whoever reads a wrong target says so.
            named.append(apply_target(arguments["target"], settings))
        self._folder = as_path(settings["SITEMAPPER_DIR"])
        self._files: list[tuple[str, Path]] = []
        self.add("cookies file", settings["SITEMAPPER_COOKIES"])
        for chosen in named:
            for argument, what in _FILE_ARGUMENTS.items():
                self.add(what, chosen.get(argument))

    def add(self, what: str, name: object) -> None:
        if name:
            self._files.append((what, as_path(name)))

    def protect_from(self, what: str, output: Path) -> None:
        """Raises UsageError if writing the output would change an input, by any name or link."""
        if self._is_in_a_store(output):
            raise UsageError(f"{what} {output} would replace a store's file. Name another file.")
        for kind, path in self._files:
            if _is_same_file(output, path):
                raise UsageError(f"{what} {output} would replace the {kind}. Name another file.")

    def _is_in_a_store(self, output: Path) -> bool:
        """Every site's store counts, and so does one that is yet to be made."""
        with suppress(ValueError, IndexError):
            inside = Path(os.path.realpath(output)).relative_to(os.path.realpath(self._folder))
            if inside.parts[1] in _STORE_FILES:
                return True
        with suppress(OSError):
            if output.is_file():
                with output.open("rb") as file:
                    return file.read(len(_SQLITE_HEADER)) == _SQLITE_HEADER
        return False


def _is_same_file(output: Path, given: Path) -> bool:
    """A terminal or a pipe may be both, since nothing in it is replaced."""
    with suppress(OSError):
        return output.is_file() and output.samefile(given)
    return False
