"""What a run has put into an appended feed that is not written line by line.

Such a feed, say a gzip file, gets its records when a process ends, and none from one that is
killed. The store says only that a record was exported, so a small file in the site's folder says
how many of the run's records the feed really holds.
"""

import json
from dataclasses import asdict, dataclass
from hashlib import sha256
from pathlib import Path

from sitemapper.errors import SitemapperError, UsageError
from sitemapper.output.feedchoice import (
    DOCUMENT_FORMATS,
    FeedOptions,
    Feeds,
    first_file,
    is_live,
    is_overwritten,
    path_of,
)
from sitemapper.wholefile import replacing


@dataclass(frozen=True)
class FeedNote:
    """The last run that wrote a feed, and how far it came."""

    run: int
    records: int
    cut_short: bool
    last_item: int = 0
    """The id of the last item of a callback that it holds."""


class FeedNotes:
    """The notes on this crawl's feeds. Most crawls have no feed that needs one."""

    def __init__(self, feeds: Feeds, folder: Path) -> None:
        self._feeds = feeds
        self._folder = folder / "feeds"
        self.uris = [
            uri
            for uri, options in feeds.items()
            if not is_live(uri, options) and not is_overwritten(uri, options)
        ]

    def settle_appending(self, *, resume: bool | None) -> None:
        """JSON, XML and batches cannot be appended to. They may be new, or this run's own."""
        for uri in self.uris:
            options = self._feeds[uri]
            path = first_file(uri)
            has_content = path is not None and path.is_file() and path.stat().st_size > 0
            if _can_append(options):
                if has_content and options["format"] == "csv":
                    kwargs = options.get("item_export_kwargs", {})
                    options["item_export_kwargs"] = {**kwargs, "include_headers_line": False}
                continue
            note = self.read(uri)
            if has_content and not (note and (note.cut_short or resume)):
                raise UsageError(
                    f"{path} has content, and a second {options['format']} feed cannot be added "
                    'to it. Replace it with -O or "overwrite": true, or append to a .jsonl feed.'
                )
            if path_of(uri):
                options["overwrite"] = True

    def read(self, uri: str) -> FeedNote | None:
        try:
            return FeedNote(**json.loads(self._file(uri).read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def write(self, uri: str, note: FeedNote) -> None:
        try:
            with replacing(self._file(uri)) as partial:
                partial.write_text(json.dumps(asdict(note)), "utf-8")
        except OSError as error:
            raise SitemapperError(f"Cannot write in {self._folder}: {error.strerror}.") from None

    def _file(self, uri: str) -> Path:
        path = path_of(uri)
        name = str(path.absolute()) if path else uri.rpartition("@")[2]
        return self._folder / f"{sha256(name.encode(errors='replace')).hexdigest()[:16]}.json"


def _can_append(options: FeedOptions) -> bool:
    return options["format"] not in DOCUMENT_FORMATS and not options["batch_item_count"]
