"""Local feed files that a kill leaves valid."""

import json
import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions import feedexport

from sitemapper.output.feedchoice import is_live

_RECORD_START = b'{"url": '
_LONGEST_LINE = 2**27


class FileFeedStorage(feedexport.FileFeedStorage):
    """Writes lines straight to their file, and any other feed only once it is whole.

    JSON, XML or gzip that is cut short is invalid, so it waits in a file that has no name.
    """

    def __init__(self, uri: str, *, feed_options: dict[str, Any] | None = None) -> None:
        super().__init__(uri, feed_options=feed_options)
        self._is_live = not feed_options or is_live(uri, feed_options)

    def open(self, spider: Spider) -> IO[bytes]:
        path = Path(self.path)
        if not self._is_live:
            path.parent.mkdir(parents=True, exist_ok=True)
            return TemporaryFile(dir=spider.settings["FEED_TEMPDIR"] or path.parent)
        if self.write_mode == "ab":
            with suppress(OSError):
                _end_last_line(path)
        return super().open(spider)

    def store(self, file: IO[bytes]) -> None:
        with file:
            if not self._is_live:
                file.seek(0)
                self._copy(file)

    def _copy(self, whole: IO[bytes]) -> None:
        """A full disk leaves no half of the feed behind."""
        path = Path(self.path)
        size = 0
        try:
            with path.open(self.write_mode) as target:
                size = target.tell()
                shutil.copyfileobj(whole, target)
        except OSError:
            with suppress(OSError), path.open("r+b") as target:
                target.truncate(size)
            raise


def _end_last_line(path: Path) -> None:
    """Removes half a record of ours. Anything else just gets its line break."""
    if not path.is_file():
        return
    size = path.stat().st_size
    with path.open("r+b") as file:
        file.seek(max(0, size - 2))
        ending = file.read()
        if not ending or ending.endswith((b"\n", b"\n\0", b"\r")):
            return
        file.seek(max(0, size - _LONGEST_LINE))
        tail = file.read().rpartition(b"\n")[2]
        if _RECORD_START.startswith(tail[: len(_RECORD_START)]) and not _is_json(tail):
            file.truncate(size - len(tail))
        else:
            file.write(b"\n")


def _is_json(line: bytes) -> bool:
    with suppress(ValueError):
        return bool(json.loads(line))
    return False
