"""A crawl's feeds: which they are, and making sure before any request that they can be written.

A feed is one entry of Scrapy's FEEDS. Scrapy only logs what is wrong with one; we refuse it.
extensions/feeds.py writes them.
"""

import codecs
import csv
import glob
import json
import os
import re
import socket
import sqlite3
import weakref
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from importlib.util import find_spec
from io import StringIO
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from w3lib.url import file_uri_to_path

from sitemapper import settings as defaults
from sitemapper.config.arguments import Arguments
from sitemapper.config.inputs import Inputs
from sitemapper.config.values import Values, as_whole, one_of
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.store.location import folder_name
from sitemapper.store.sqlite import take_lock
from sitemapper.wholefile import replacing

STDOUT = "stdout:"

_DEFAULT = "pages.jsonl"
_JSON_LINES = ("jsonlines", "jsonl", "jl")
_DOCUMENTS = ("json", "xml")
"""A file of these is one whole: it is invalid if it is cut short, or if a second one follows."""
_PLACEHOLDER = re.compile(r"%\((\w+)\)[-+ #0-9.]*[a-z]")
_FILLED_BY_SCRAPY = ("time", "batch_time", "batch_id")
# For each storage: the module that it imports, and the package that has it.
_LIBRARIES = {"s3": ("boto3", "boto3"), "gs": ("google.cloud.storage", "google-cloud-storage")}
_NOT_A_DIALECT = ("include_headers_line", "join_multivalued", "errors", "export_empty_fields")


@dataclass(frozen=True)
class Feed:
    """Where items go, and Scrapy's options for it."""

    uri: str
    options: dict[str, Any]

    @property
    def path(self) -> Path | None:
        """None if the feed is not a local file."""
        if self.uri.startswith("file:"):
            return Path(file_uri_to_path(self.uri))
        if self.uri == STDOUT or ("://" in self.uri and not PureWindowsPath(self.uri).drive):
            return None
        return Path(self.uri)

    @property
    def first_file(self) -> Path | None:
        """The file of its first batch. None if it is no file, or its name is not known yet."""
        if any(name != "batch_id" for name in _PLACEHOLDER.findall(self.uri)):
            return None
        uri = _PLACEHOLDER.sub(lambda found: found[0] % {"batch_id": 1}, self.uri)
        path = replace(self, uri=uri).path
        return None if path is None or path.is_fifo() or path.is_char_device() else path

    @property
    def is_overwritten(self) -> bool:
        """Whether each process begins it anew. S3 and GCS cannot append, and FTP only if told."""
        if self.uri == STDOUT or self.path:
            return bool(self.options.get("overwrite"))
        return urlsplit(self.uri).scheme in _LIBRARIES or bool(self.options.get("overwrite", True))

    @property
    def is_live(self) -> bool:
        """Whether each item arrives at once. Any other feed arrives whole, when it is closed."""
        if self.path is None:
            return self.uri == STDOUT
        if self.path.exists() and not self.path.is_file():
            return True  # A pipe or a device.
        is_lines = self.options["format"] in (*_JSON_LINES, "csv")
        return is_lines and "postprocessing" not in self.options

    def of_worker(self, number: int) -> "Feed":
        """pages.jsonl for the first worker in a folder, pages.2.jsonl for the second."""
        path = self.path
        if path is None or number == 1 or path.is_char_device():
            return self
        return replace(self, uri=str(path.with_name(f"{path.stem}.{number}{path.suffix}")))


class Bookmark(NamedTuple):
    """How much of a run an appended feed holds, if it is not live.

    Such a feed, say a gzip file, gets its items when a process ends, and none from one that is
    killed. The store says only that an item was exported, so a small file says the rest.
    """

    run: int
    records: int = 0
    cut_short: bool = True
    last_item: int = 0
    """The id of the last item of a callback."""


class Feeds:
    """The feeds of this process. It holds a lock beside each local one, until `release`.

    The workers on one site in a shared store each get a number, and so feeds of their own.
    """

    def __init__(
        self, settings: BaseSettings, arguments: Arguments, spider: object, folder: Path
    ) -> None:
        self.all = choose_feeds(settings, arguments, spider, folder)
        self.writer = ""
        """A name for whoever writes these feeds, which the next worker to write them has too."""
        self._folder = folder
        self._locks: dict[Path, sqlite3.Connection] = {}
        self.release = weakref.finalize(self, _release, self._locks)
        try:
            if settings["SITEMAPPER_STORE"]:
                self._take_a_number()
            inputs = Inputs(settings, arguments.given)
            inputs.add("log", settings["LOG_FILE"])
            self.bookmarked = [
                feed for feed in self.all if not feed.is_live and not feed.is_overwritten
            ]
            for feed in self.all:
                for path in _files_at_risk(feed):
                    inputs.protect_from("The feed", path)
                if feed.first_file:
                    self._claim(feed.first_file)
                if feed in self.bookmarked:
                    self._settle_appending(feed, resume=arguments.resume)
        except BaseException:
            self.release()
            raise

    @property
    def by_uri(self) -> dict[str, dict[str, Any]]:
        """As Scrapy's FEEDS has them."""
        return {feed.uri: feed.options for feed in self.all}

    def _take_a_number(self) -> None:
        for number in count(1):
            own = [feed.of_worker(number) for feed in self.all]
            files = [feed.first_file for feed in own if feed.first_file]
            first = (files[0] if files else self._folder / f"worker{number}").absolute()
            try:
                is_free = self._lock(first.with_name(f".{first.name}.{self._folder.name}.lock"))
            except (OSError, sqlite3.Error) as error:
                raise SitemapperError(f"Cannot write beside {first}: {error}.") from None
            if is_free:
                name = f"{socket.gethostname()}:{first.with_name(f'.{first.name}.lock')}"
                self.writer = sha256(name.encode(errors="replace")).hexdigest()[:12]
                self.all = own
                return

    def _claim(self, path: Path) -> None:
        target = Path(os.path.realpath(path))
        # A feed in a folder that takes no new file is written without a lock.
        with suppress(OSError, sqlite3.Error):
            if not self._lock(target.with_name(f".{target.name}.in-use")):
                raise SitemapperError(
                    f"Another process is already crawling into {path}. "
                    "For a second site meanwhile, use another folder, or `crawl -O NAME.jsonl`."
                )
        try:  # Scrapy would open the feed at its first item, and only log a failure.
            existed = os.path.lexists(path)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.open("ab").close()
            if not existed:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise SitemapperError(f"Cannot write the feed {path}: {error.strerror}.") from None

    def _lock(self, path: Path) -> bool:
        path.parent.mkdir(parents=True, exist_ok=True)
        if path not in self._locks and (lock := take_lock(path)):
            self._locks[path] = lock
        return path in self._locks

    def _settle_appending(self, feed: Feed, *, resume: bool | None) -> None:
        """JSON, XML and batches cannot be appended to. They may be new, or this run's own."""
        options = feed.options
        path = feed.first_file
        has_content = path is not None and path.is_file() and path.stat().st_size > 0
        if options["format"] in _DOCUMENTS or options["batch_item_count"]:
            mark = self.bookmark(feed)
            if has_content and not (mark and (mark.cut_short or resume)):
                raise UsageError(
                    f"{path} has content, and a second {options['format']} feed cannot be added "
                    'to it. Replace it with -O or "overwrite": true, or append to a .jsonl feed.'
                )
            if feed.path:
                options["overwrite"] = True
        elif has_content and options["format"] == "csv":
            kwargs = options.get("item_export_kwargs", {})
            options["item_export_kwargs"] = {**kwargs, "include_headers_line": False}

    def bookmark(self, feed: Feed) -> Bookmark | None:
        with suppress(OSError, ValueError, TypeError):
            return Bookmark(**json.loads(self._bookmark_file(feed).read_bytes()))
        return None

    def set_bookmark(self, feed: Feed, mark: Bookmark) -> None:
        try:
            with replacing(self._bookmark_file(feed)) as partial:
                partial.write_text(json.dumps(mark._asdict()), "utf-8")
        except OSError as error:
            raise SitemapperError(f"Cannot write in {self._folder}: {error.strerror}.") from None

    def _bookmark_file(self, feed: Feed) -> Path:
        name = str(feed.path.absolute()) if feed.path else feed.uri.rpartition("@")[2]
        digest = sha256(name.encode(errors="replace")).hexdigest()
        return self._folder / "feeds" / f"{digest[:16]}.json"


def _release(locks: dict[Path, sqlite3.Connection]) -> None:
    for path, lock in locks.items():
        with suppress(OSError, sqlite3.Error):
            lock.close()
            path.unlink()


def _files_at_risk(feed: Feed) -> list[Path]:
    """The feed's file, and those on disk that one of its batches would replace."""
    if feed.path is None:
        return []
    pattern = re.sub(r"%\(batch_id\)\d*[a-z]", "[0-9]*", glob.escape(str(feed.path)))
    return [feed.path, *map(Path, glob.glob(pattern))]  # noqa: PTH207


def choose_feeds(
    settings: BaseSettings, arguments: Arguments, spider: object, folder: Path
) -> list[Feed]:
    """The user's feeds; else pages.jsonl, named after the target or the scrapyd job."""
    if settings["FEED_URI"]:
        raise UsageError("FEED_URI is not read. Name the feed with -o, -O or FEEDS.")
    given = Values(settings).mapping("FEEDS")
    priority = settings.getpriority("FEEDS") or 0
    if list(given) == [_DEFAULT] and priority <= SETTINGS_PRIORITIES["project"]:
        if arguments.job:
            given = {str(folder / "jobs" / f"{arguments.job}.jsonl"): given[_DEFAULT]}
        elif arguments.target:
            given = {f"{folder_name(arguments.target)}.jsonl": given[_DEFAULT]}

    feeds = []
    for uri, options in given.items():
        if not isinstance(options, Mapping):
            raise UsageError(f'FEEDS: {uri!r} needs options, such as {{"format": "jsonlines"}}.')
        if not options.get("uri_params", settings["FEED_URI_PARAMS"]):
            uri = _with_attributes(uri, spider)
        feed = Feed(uri, dict(options))
        _complete_options(feed, settings)
        if _is_the_jobs_own(feed, arguments):
            feed.options.setdefault("overwrite", True)
        feeds.append(feed)
    return feeds


def _is_the_jobs_own(feed: Feed, arguments: Arguments) -> bool:
    """A file for this job alone has had nothing yet, so a resumed run gives it every record."""
    is_new = feed.path is not None and not feed.path.exists()
    is_named_for_it = bool(arguments.job) and str(arguments.job) in folder_name(feed.uri)
    return arguments.is_scrapyds_feed(feed.uri) or (is_new and is_named_for_it)


def _with_attributes(uri: str, spider: object) -> str:
    """Fills in %(name)s and its like early, so that the feed can be checked and claimed."""

    def fill(placeholder: re.Match[str]) -> str:
        name = placeholder[1]
        if name in _FILLED_BY_SCRAPY:
            return placeholder[0]
        value = getattr(spider, name, None)
        if value is None or callable(value):
            raise UsageError(
                f"The feed {uri} has {placeholder[0]}, but the spider has no such value. "
                "Give it with -a, or use %(site)s."
            )
        try:
            return placeholder[0] % {name: value}
        except (TypeError, ValueError) as error:
            raise UsageError(f"The feed {uri} cannot take {name}={value!r}: {error}.") from None

    return _PLACEHOLDER.sub(fill, uri)


def _complete_options(feed: Feed, settings: BaseSettings) -> None:
    """Fills in the defaults that we act on, and refuses what Scrapy could not write."""
    uri, options = feed.uri, feed.options
    options.setdefault("format", Path(uri).suffix.removeprefix("."))
    exporters = settings.getwithbase("FEED_EXPORTERS")
    one_of("The feed format", options["format"], exporters)
    encoding = options.get("encoding", settings["FEED_EXPORT_ENCODING"])
    if encoding:
        options["encoding"] = _encoding_for(options["format"], str(encoding))
    if feed.path is None:
        _check_storage(urlsplit(uri).scheme, settings)
    if uri == STDOUT:
        options.pop("overwrite", None)
    if exporters[options["format"]] == defaults.FEED_EXPORTERS["csv"]:
        given = options.get("item_export_kwargs", {})
        try:
            csv.writer(
                StringIO(), **{key: given[key] for key in given if key not in _NOT_A_DIALECT}
            )
        except (TypeError, ValueError, csv.Error) as error:
            raise UsageError(f"The feed {uri} has wrong item_export_kwargs: {error}.") from None

    batch = options.get("batch_item_count", settings["FEED_EXPORT_BATCH_ITEM_COUNT"])
    options["batch_item_count"] = as_whole("The feed's batch size", batch or 0)
    if options["batch_item_count"] and not re.search(r"%\(batch_time\)s|%\(batch_id\)", uri):
        raise UsageError(f"The feed {uri} is written in batches, so put %(batch_id)d in its name.")


def _encoding_for(feed_format: str, name: str) -> str:
    try:
        canonical = codecs.lookup(name).name
        mark = "".encode(name)
    except LookupError:
        raise UsageError(f"The feed's encoding {name!r} is unknown. Use utf-8.") from None
    # FEED_EXPORT_ENCODING=utf-8-sig is meant for CSV. JSON forbids the mark, and XML that name.
    if canonical == "utf-8-sig" and feed_format in (*_JSON_LINES, *_DOCUMENTS):
        return "utf-8"
    if feed_format == "json" and mark + "[".encode(name) != b"[":
        raise UsageError(f"Scrapy cannot write a JSON feed in {name}. Use utf-8.")
    return name


def _check_storage(scheme: str, settings: BaseSettings) -> None:
    storages = settings.getwithbase("FEED_STORAGES")
    one_of("The feed storage", scheme, filter(None, storages))
    if scheme in _LIBRARIES and str(storages[scheme]).startswith("scrapy."):
        module, package = _LIBRARIES[scheme]
        with suppress(ImportError):
            if find_spec(module):
                return
        raise UsageError(f"A feed at {scheme}:// needs a library: pip install {package}")
