"""The log of a crawl: our own lines and everyone's warnings, or with -L all that Scrapy says."""

import logging
import sys
from pathlib import Path

from scrapy.settings import BaseSettings

from sitemapper.errors import SitemapperError, UsageError
from sitemapper.web.text import printable, without_passwords

_LIBRARIES = ("scrapy", "scrapy-playwright", "twisted", "asyncio", "py.warnings", "filelock")


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).split("\n")
        return "\n".join(printable(without_passwords(line)) for line in lines)


class _Stderr(logging.Handler):
    """Looks for sys.stderr each time, since the progress bar puts itself there."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except OSError:
            self.handleError(record)


class Log:
    def __init__(self, settings: BaseSettings) -> None:
        from sitemapper.config.values import Values

        settings.set("LOG_ENABLED", Values(settings).flag("LOG_ENABLED"), "cmdline")
        self._verbose = bool(settings.getpriority("LOG_LEVEL"))
        given = settings["LOG_LEVEL"] if self._verbose else "INFO"
        level = given if isinstance(given, int) else logging.getLevelName(str(given).upper())
        if not isinstance(level, int):
            raise UsageError(f"The log level must be DEBUG, INFO, WARNING or ERROR, not {given!r}.")
        self.to_file = bool(settings["LOG_FILE"])
        handler = _file_handler(settings) if self.to_file else _Stderr()
        if not self.to_file and not settings.getbool("LOG_ENABLED"):
            level = logging.CRITICAL + 1
        stamped = self.to_file or self._verbose
        layout = settings["LOG_FORMAT"] if stamped else "%(message)s"
        handler.setFormatter(_Formatter(layout, settings["LOG_DATEFORMAT"]))
        handler.setLevel(level)
        handler.addFilter(self._is_wanted)
        logging.root.addHandler(handler)
        logging.root.setLevel(level)
        self._level = level
        settings.set("LOG_INSTALL_ROOT_HANDLER", False, "cmdline")
        if not self._verbose:
            settings.set("LOG_VERSIONS", [], "cmdline")

    def quieten_libraries(self) -> None:
        """Scrapy sets its own level at start-up, and would build a line for every page."""
        level = self._level if self._verbose else max(self._level, logging.WARNING)
        for name in _LIBRARIES:
            logging.getLogger(name).setLevel(level)
        logging.getLogger("aiohttp").setLevel(logging.ERROR)  # It warns of each odd cookie.
        logging.getLogger("protego").setLevel(logging.ERROR)

    def _is_wanted(self, record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(record.exc_info[1], SitemapperError):
            return False  # The command prints it, without a traceback.
        from_library = record.name.startswith(_LIBRARIES)
        return self._verbose or record.levelno >= logging.WARNING or not from_library


def _file_handler(settings: BaseSettings) -> logging.Handler:
    path, mode = Path(settings["LOG_FILE"]), "a" if settings.getbool("LOG_FILE_APPEND") else "w"
    try:
        # Not a FileHandler, which Scrapy's own set-up of logging would close.
        return logging.StreamHandler(path.open(mode, encoding=settings["LOG_ENCODING"]))
    except OSError as error:
        raise UsageError(f"Cannot write the log {path}: {error.strerror}.") from None
