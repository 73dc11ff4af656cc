"""What the store knows of the files beside it: downloads and archives."""

from collections.abc import Iterator
from typing import NamedTuple

from sitemapper.store.database import Database


class SavedFile(NamedTuple):
    """A body that SITEMAPPER_DOWNLOAD_TYPES has saved, and the URL that it came from."""

    url: str
    path: str
    """From the site's folder."""
    content_type: str
    bytes: int


class Files:
    """The saved files of one run."""

    def __init__(self, db: Database, run: int) -> None:
        self._db = db
        self._run = run

    def add(self, key: int, file: SavedFile) -> None:
        self._db.execute(
            """INSERT INTO files (run, key, url, path, content_type, bytes)
               VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            *(self._run, key, *file),
        )

    def all(self) -> Iterator[SavedFile]:
        sql = "SELECT url, path, content_type, bytes FROM files WHERE run = ? ORDER BY url"
        return (SavedFile(*row) for row in self._db.stream(sql, self._run))

    def set_archive_size(self, name: str, feed: str, size: int) -> None:
        self._db.execute(
            """INSERT INTO archives (name, run, feed, size) VALUES (?, ?, ?, ?)
               ON CONFLICT (name) DO UPDATE SET size = excluded.size""",
            *(name, self._run, feed, size),
        )

    def archives(self) -> list[tuple[str, str, int]]:
        """The name, the writer's feed and the size of each, in every run."""
        return self._db.all("SELECT name, feed, size FROM archives")

    def forget_unused_archives(self) -> list[str]:
        """Of pruned runs, those that hold no copy that a kept page points to."""
        used = {
            copy.partition(":")[0]
            for copy in self._db.column("SELECT DISTINCT archive FROM pages WHERE archive <> ''")
        }
        old = self._db.column("SELECT name FROM archives WHERE run NOT IN (SELECT id FROM runs)")
        unused = [name for name in old if name not in used]
        self._db.execute_many("DELETE FROM archives WHERE name = ?", [(name,) for name in unused])
        return unused
