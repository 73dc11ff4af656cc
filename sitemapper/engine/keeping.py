"""What is written beside the store for an answer: a saved file, and a copy in the archive."""

from dataclasses import dataclass
from pathlib import Path

from sitemapper.config.options import Options
from sitemapper.engine.downloads import save_file
from sitemapper.engine.pruning import prune
from sitemapper.engine.tasks import NOT_DUE, SITEMAP, UNREAD, Answer, Task
from sitemapper.store.files import SavedFile
from sitemapper.store.sites import RunStore
from sitemapper.web.urls import as_requested


@dataclass
class Kept:
    """The files that hold an answer's body."""

    file: SavedFile | None = None
    copy: str | None = None
    is_newly_archived: bool = False


class Keeper:
    """Writes an answer's files before its transaction. They count only after it."""

    def __init__(self, options: Options, folder: Path, store: RunStore, writer: str) -> None:
        self._options = options
        self._folder = folder
        self._store = store
        self.archive = None
        if options.archive:
            from sitemapper.engine.archive import Archive

            self.archive = Archive(folder, store, writer)

    def write(self, task: Task, answer: Answer) -> Kept:
        kept = Kept()
        url = task.url.canonical
        previous = task.previous if task.carries_over(answer) else None
        has_body = answer.ok and UNREAD not in answer.flags and SITEMAP not in answer.flags
        if previous and previous.file:
            kept.file = SavedFile(url, previous.file, previous.content_type or "", previous.bytes)
        elif has_body and self._options.downloads(answer.media_type):
            kept.file = save_file(self._folder, url, answer.media_type, answer.body)
        earlier_copy = previous.archive if previous else None
        if NOT_DUE in answer.flags:
            kept.copy = earlier_copy
        elif self.archive and task.is_page and _can_be_replayed(answer, earlier_copy):
            spelling = as_requested(url, task.url.request)
            kept.copy = self.archive.write(spelling, answer, earlier_copy)
            kept.is_newly_archived = True
        return kept

    def store(self, kept: Kept) -> None:
        """Inside the answer's transaction."""
        if self.archive and kept.is_newly_archived:
            self.archive.store_size()

    def committed(self, kept: Kept) -> None:
        if self.archive and kept.is_newly_archived:
            self.archive.commit()

    def prune(self) -> None:
        prune(self._store, self._folder, self._options.keep_runs)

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
