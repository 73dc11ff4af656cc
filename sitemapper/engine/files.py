"""What is written beside the store for an answer: a saved file, and a copy in the archive."""

import mimetypes
import os
import re
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

from sitemapper.config.options import Options
from sitemapper.engine.pruning import prune
from sitemapper.engine.tasks import NOT_DUE, SITEMAP, UNREAD, Answer, Task
from sitemapper.errors import SitemapperError
from sitemapper.store.files import SavedFile
from sitemapper.store.sites import RunStore
from sitemapper.web.urls import as_requested, split_url

# Python's own table, unlike the system's, gives the same names on every machine.
_TYPES = mimetypes.MimeTypes()
_EXTENSIONS = {
    "application/gzip": ".gz",
    "application/javascript": ".js",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/xml": ".xml",
    "image/jpg": ".jpg",
    "image/webp": ".webp",
    "image/x-icon": ".ico",
    "text/javascript": ".js",
}
_OWN_EXTENSION = re.compile(r"\.[a-z0-9]{1,5}$")


class Keeper:
    """Writes the files of a batch of answers before its transaction. They count only after it."""

    def __init__(self, options: Options, folder: Path, store: RunStore, writer: str) -> None:
        self._options = options
        self._folder = folder
        self._store = store
        self.archive = None
        if options.archive:
            from sitemapper.engine.archive import Archive

            self.archive = Archive(folder, store, writer)

    def write(self, answers: Sequence[tuple[Task, Answer]]) -> None:
        """Gives each answer its `file` and its `copy`."""
        if self.archive:
            self.archive.begin()
        for task, answer in answers if self.archive or self._options.download_types else ():
            self._write(task, answer)

    def _write(self, task: Task, answer: Answer) -> None:
        url = task.url.canonical
        previous = task.previous if task.carries_over(answer) else None
        has_body = answer.ok and UNREAD not in answer.flags and SITEMAP not in answer.flags
        if previous and previous.file:
            answer.file = SavedFile(url, previous.file, previous.content_type or "", previous.bytes)
        elif has_body and self._options.downloads(answer.media_type):
            answer.file = _save_file(self._folder, url, answer.media_type, answer.body)
        earlier_copy = previous.archive if previous else None
        if NOT_DUE in answer.flags:
            answer.copy = earlier_copy
        elif self.archive and task.is_page and _can_be_replayed(answer, earlier_copy):
            spelling = as_requested(url, task.url.request)
            answer.copy = self.archive.write(spelling, answer, earlier_copy)

    def store_size(self) -> None:
        """Inside the batch's transaction."""
        if self.archive:
            self.archive.store_size()

    def committed(self) -> None:
        if self.archive:
            self.archive.commit()

    def prune(self) -> None:
        prune(self._store, self._folder, self._options)

    def repair(self, still_writing: set[str]) -> None:
        """Cuts off what a killed writer left in the archive after its last stored page."""
        if (self._folder / "archive").is_dir():
            from sitemapper.engine.archive import repair_archives

            repair_archives(self._folder, self._store, still_writing)


def _can_be_replayed(answer: Answer, earlier_copy: str | None) -> bool:
    """A capture of a file whose body was not read would be replayed as an empty file."""
    if answer.status == 304:
        return earlier_copy is not None
    lacks_its_body = (answer.status or 0) < 300 and (UNREAD in answer.flags or answer.error)
    return bool(answer.status and answer.headers and not lacks_its_body)


def _save_file(folder: Path, url: str, media_type: str, body: bytes) -> SavedFile:
    """Saves a file under the hash of its content (SITEMAPPER_DOWNLOAD_TYPES)."""
    name = sha256(body).hexdigest() + _extension(url, media_type)
    path = folder / "files" / name
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Outside files/, so that a kill leaves no half a file there.
            partial = folder / f"partial-{os.getpid()}"
            partial.write_bytes(body)
            partial.replace(path)
    except OSError as error:
        raise SitemapperError(f"Cannot save {path}: {error.strerror}.") from None
    return SavedFile(url, f"files/{name}", media_type, len(body))


def _extension(url: str, media_type: str) -> str:
    known = _EXTENSIONS.get(media_type) or _TYPES.guess_extension(media_type, strict=False)
    if known and media_type != "application/octet-stream":
        return known
    own = _OWN_EXTENSION.search(split_url(url).path.lower())
    return own[0] if own else ".bin"
