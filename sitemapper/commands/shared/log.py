"""The log of a crawl: our own lines and everyone's warnings, or with -L all that Scrapy says."""

import logging
import sys
from pathlib import Path

from scrapy.settings import BaseSettings
from scrapy.utils.log import TopLevelFormatter

from sitemapper.config.secrets import secrets_in
from sitemapper.config.values import Values
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.heuristics.tokens import MASK
from sitemapper.web.text import printable, without_passwords

_LIBRARIES = ("scrapy", "twisted", "asyncio", "py.warnings", "filelock")
_STATS = "scrapy.statscollectors"


class _Formatter(logging.Formatter):
    """Takes secrets and terminal escapes out of each line, whoever logged it."""

    secrets: list[str]

    def format(self, record: logging.LogRecord) -> str:
        text = super().format(record)
        for secret in self.secrets:
            text = text.replace(secret, MASK)
        return "\n".join(printable(without_passwords(line)) for line in text.split("\n"))


class _Stderr(logging.Handler):
    """Looks for sys.stderr each time, since the progress bar puts itself there."""

    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(self.format(record), file=sys.stderr, flush=True)
        except OSError:
            self.handleError(record)


class Log:
    """Installs our handler in place of Scrapy's. Settings: Scrapy's LOG_ ones."""

    def __init__(self, settings: BaseSettings) -> None:
        values = Values(settings)
        self.to_file = bool(settings["LOG_FILE"])
        self._verbose = values.is_set("LOG_LEVEL")
        self._level = _level_of(settings["LOG_LEVEL"]) if self._verbose else logging.INFO
        is_enabled = values.flag("LOG_ENABLED")
        # Scrapy takes fewer spellings of these than we do.
        settings.set("LOG_ENABLED", is_enabled, "cmdline")
        settings.set("LOG_LEVEL", self._level, "cmdline")
        settings.set("LOG_INSTALL_ROOT_HANDLER", False, "cmdline")
        if not self._verbose:
            settings.set("LOG_VERSIONS", [], "cmdline")

        layout = "%(message)s"
        if self.to_file or self._verbose or values.is_set("LOG_FORMAT"):
            layout = settings["LOG_FORMAT"]
        self._formatter = _Formatter(layout, settings["LOG_DATEFORMAT"])
        self._formatter.secrets = secrets_in(settings)
        handler: logging.Handler = logging.NullHandler()
        if self.to_file:
            handler = _file_handler(settings)
        elif is_enabled:
            handler = _Stderr()
        handler.setFormatter(self._formatter)
        handler.setLevel(self._level)
        handler.addFilter(self._is_wanted)
        if values.flag("LOG_SHORT_NAMES"):
            handler.addFilter(TopLevelFormatter(["scrapy"]))
        logging.root.addHandler(handler)
        logging.root.setLevel(self._level)

    def adapt_to(self, settings: BaseSettings) -> None:
        """Takes in the crawler's settings, to which a spider may have added secrets.

        By now Scrapy has set its own level, at which it would build a line for every page.
        """
        self._formatter.secrets = secrets_in(settings)
        level = self._level if self._verbose else logging.WARNING
        for name in _LIBRARIES:
            logging.getLogger(name).setLevel(level)
        if self.to_file:
            logging.getLogger(_STATS).setLevel(self._level)  # scrapyd's dashboards read them there.
        logging.getLogger("aiohttp").setLevel(logging.ERROR)  # It warns of each odd cookie.
        logging.getLogger("protego").setLevel(logging.ERROR)

    def _is_wanted(self, record: logging.LogRecord) -> bool:
        if record.exc_info and isinstance(record.exc_info[1], SitemapperError):
            return False  # The command prints it, without a traceback.
        if self._verbose or record.levelno >= logging.WARNING or record.name == _STATS:
            return True
        return not record.name.startswith(_LIBRARIES)


def _level_of(given: object) -> int:
    if isinstance(given, int):
        return given
    level = logging.getLevelNamesMapping().get(str(given).upper())
    if level is None:
        raise UsageError(f"The log level must be DEBUG, INFO, WARNING or ERROR, not {given!r}.")
    return level


def _file_handler(settings: BaseSettings) -> logging.Handler:
    path = Path(settings["LOG_FILE"])
    mode = "a" if settings.getbool("LOG_FILE_APPEND") else "w"
    try:
        # Not a FileHandler, which Scrapy's own set-up of logging would close.
        return logging.StreamHandler(path.open(mode, encoding=settings["LOG_ENCODING"]))
    except OSError as error:
        raise UsageError(f"Cannot write the log {path}: {error.strerror}.") from None
