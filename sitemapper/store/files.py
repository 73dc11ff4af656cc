"""What the store knows of the files beside it: downloads and archives."""

from collections.abc import Iterator
from typing import NamedTuple

from sitemapper.store.database import RunTables


class SavedFile(NamedTuple):
    """A body that SITEMAPPER_DOWNLOAD_TYPES has saved, and the URL that it came from."""

    url: str
    path: str
    """From the site's folder."""
    content_type: str
    bytes: int


class Files(RunTables):
    """The saved files of one run."""

    def add(self, key: int, file: SavedFile) -> None:
        self._db.execute(
            """INSERT INTO files (run, key, url, path, content_type, bytes)
               VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING""",
            *(self._run, key, *file),
        )

    def all(self) -> Iterator[SavedFile]:
        sql = "SELECT url, path, content_type, bytes FROM files WHERE run = ? ORDER BY url"
        return (SavedFile(*row) for row in self._db.stream(sql, self._run))

    def set_archive_size(self, name: str, writer: str, size: int) -> None:
        self._db.execute(
            """INSERT INTO archives (name, run, writer, size) VALUES (?, ?, ?, ?)
               ON CONFLICT (name) DO UPDATE SET size = excluded.size""",
            *(name, self._run, writer, size),
        )

    def archives(self) -> list[tuple[str, str, int]]:
        """The name, the writer and the size of each, in every run."""
        return self._db.all("SELECT name, writer, size FROM archives")

    def archives_of_pruned_runs(self) -> list[str]:
        sql = "SELECT name FROM archives WHERE run NOT IN (SELECT id FROM runs) ORDER BY name"
        return self._db.column(sql)

    def copies_in(self, name: str) -> list[tuple[int, str]]:
        """The id and the copy, as FILE:OFFSET, of each page whose body is in this archive."""
        return self._db.all("SELECT id, archive FROM pages WHERE archive LIKE ?", f"{name}:%")

    def begin_kept_archive(self, name: str) -> None:
        """Notes an archive of no run. While its size is 0, the next crawl would delete the file."""
        self._db.execute(
            "INSERT INTO archives (name, run, writer, size) VALUES (?, 0, '', 0)", name
        )

    def move_copies(self, moves: list[tuple[str, int]]) -> None:
        """Each is a page's new copy, and its id."""
        self._db.execute_many("UPDATE pages SET archive = ? WHERE id = ?", moves)

    def forget_archive(self, name: str) -> None:
        self._db.execute("DELETE FROM archives WHERE name = ?", name)
