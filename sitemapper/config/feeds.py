"""Which feeds a crawl writes, and whether it can."""

import codecs
import os
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from sitemapper.config.arguments import Arguments
from sitemapper.config.values import Values, one_of
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.store.location import folder_name

Feeds = dict[str, dict[str, Any]]

_DEFAULT = "pages.jsonl"


def choose_feeds(settings: BaseSettings, arguments: Arguments, folder: Path) -> Feeds:
    """The user's feeds; else pages.jsonl, named after the target or the scrapyd job."""
    feeds: Feeds = {}
    for uri, options in Values(settings).mapping("FEEDS").items():
        if not hasattr(options, "items"):
            raise UsageError(f'FEEDS: {uri!r} needs options, such as {{"format": "jsonlines"}}.')
        feeds[uri] = {"format": Path(uri).suffix.removeprefix("."), **options}
        one_of("The feed format", feeds[uri]["format"], settings.getwithbase("FEED_EXPORTERS"))
        _check_encoding(feeds[uri].get("encoding") or settings["FEED_EXPORT_ENCODING"] or "utf-8")
        if not path_of(uri):
            one_of("The feed storage", urlsplit(uri).scheme, settings.getwithbase("FEED_STORAGES"))
        elif arguments.job and arguments.job in uri:
            # A job's own file under scrapyd's items_dir has had nothing yet, so it gets it all.
            feeds[uri].setdefault("overwrite", True)
        if uri == "stdout:":
            feeds[uri].pop("overwrite", None)
    if list(feeds) != [_DEFAULT] or (settings.getpriority("FEEDS") or 0) > 20:
        return feeds
    if arguments.job:
        return {str(folder / "jobs" / f"{arguments.job}.jsonl"): feeds[_DEFAULT]}
    if arguments.target:
        return {f"{folder_name(arguments.target)}.jsonl": feeds[_DEFAULT]}
    return feeds


def _check_encoding(name: object) -> None:
    try:
        codecs.lookup(str(name))
    except LookupError:
        raise UsageError(f"The feed's encoding {name!r} is unknown. Use utf-8.") from None


def path_of(uri: str) -> Path | None:
    """None if the feed is not a local file."""
    if uri.startswith("file:"):
        return Path(file_uri_to_path(uri))
    remote = uri == "stdout:" or ("://" in uri and not PureWindowsPath(uri).drive)
    return None if remote else Path(uri)


def check_writable(feeds: Feeds) -> None:
    """Scrapy opens a feed at its first item, and only logs a failure."""
    for path in filter(None, map(path_of, feeds)):
        if "%(" in str(path) or path.is_fifo():
            continue
        try:
            existed = os.path.lexists(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
            if not existed:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise SitemapperError(f"Cannot write the feed {path}: {error.strerror}.") from None


def numbered(uri: str, number: int) -> str:
    """pages.jsonl for the first worker in a folder, pages.2.jsonl for the second."""
    path = path_of(uri)
    if path is None or number == 1:
        return uri
    return str(path.with_name(f"{path.stem}.{number}{path.suffix}"))
