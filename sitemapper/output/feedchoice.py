"""Which feeds a crawl writes, and how. Scrapy only logs what is wrong with one; we refuse it."""

import codecs
import csv
import glob
import re
from collections.abc import Mapping
from importlib.util import find_spec
from io import StringIO
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import urlsplit

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from w3lib.url import file_uri_to_path

from sitemapper import settings as defaults
from sitemapper.config.arguments import Arguments
from sitemapper.config.inputs import Inputs
from sitemapper.config.values import Values, as_whole, one_of
from sitemapper.errors import UsageError
from sitemapper.store.location import folder_name

FeedOptions = dict[str, Any]
Feeds = dict[str, FeedOptions]

STDOUT = "stdout:"
JSON_LINES = ("jsonlines", "jsonl", "jl")
DOCUMENT_FORMATS = ("json", "xml")
"""A file of these is one whole: it is invalid if it is cut short, or if a second one follows."""
_PLACEHOLDER = re.compile(r"%\((\w+)\)[-+ #0-9.]*[a-z]")
_BATCH_ID = re.compile(r"%\(batch_id\)[-+ #0-9.]*[a-z]")

_DEFAULT = "pages.jsonl"
_FILLED_BY_SCRAPY = ("time", "batch_time", "batch_id")
# For each storage: the module that it imports, and the package that has it.
_LIBRARIES = {"s3": ("boto3", "boto3"), "gs": ("google.cloud.storage", "google-cloud-storage")}
_NOT_A_DIALECT = ("include_headers_line", "join_multivalued", "errors", "export_empty_fields")


def choose_feeds(
    settings: BaseSettings, arguments: Arguments, spider: object, folder: Path
) -> Feeds:
    """The user's feeds; else pages.jsonl, named after the target or the scrapyd job."""
    given = Values(settings).mapping("FEEDS")
    priority = settings.getpriority("FEEDS") or 0
    is_default = list(given) == [_DEFAULT] and priority <= SETTINGS_PRIORITIES["project"]
    if is_default:
        given = {_default_name(arguments, folder): given[_DEFAULT]}
    if settings["FEED_URI"]:
        given.setdefault(str(settings["FEED_URI"]), {"format": settings["FEED_FORMAT"]})

    feeds = {}
    for uri, options in given.items():
        if not isinstance(options, Mapping):
            raise UsageError(f'FEEDS: {uri!r} needs options, such as {{"format": "jsonlines"}}.')
        if not options.get("uri_params", settings["FEED_URI_PARAMS"]):
            uri = _with_attributes(uri, spider)
        feeds[uri] = _checked(uri, dict(options), settings)
        if _is_the_jobs_own(uri, arguments):
            feeds[uri].setdefault("overwrite", True)

    inputs = Inputs(settings, arguments.given)
    inputs.add("log", settings["LOG_FILE"])
    for uri in feeds:
        for path in _files_at_risk(uri, has_workers=bool(settings["SITEMAPPER_STORE"])):
            inputs.protect_from("The feed", path)
    return feeds


def _files_at_risk(uri: str, *, has_workers: bool) -> list[Path]:
    """The feed's file, and those on disk that a later batch or another worker would write."""
    path = path_of(uri)
    if path is None:
        return []
    names = [str(path)]
    if has_workers:
        names.append(str(path.parent / f"{path.stem}.%(batch_id)d{path.suffix}"))
    patterns = [_BATCH_ID.sub("[0-9]*", glob.escape(name)) for name in names]
    return [path, *(Path(name) for pattern in patterns for name in glob.glob(pattern))]  # noqa: PTH207


def path_of(uri: str) -> Path | None:
    """None if the feed is not a local file."""
    if uri.startswith("file:"):
        return Path(file_uri_to_path(uri))
    if uri == STDOUT or ("://" in uri and not PureWindowsPath(uri).drive):
        return None
    return Path(uri)


def first_file(uri: str) -> Path | None:
    """The local file of the feed's first batch, or None if its name is not known in advance."""
    if any(name != "batch_id" for name in _PLACEHOLDER.findall(uri)):
        return None
    return path_of(_PLACEHOLDER.sub(lambda found: found[0] % {"batch_id": 1}, uri))


def is_overwritten(uri: str, options: FeedOptions) -> bool:
    """Whether each process begins the feed anew. S3 and GCS cannot append, and FTP only if told."""
    if uri == STDOUT or path_of(uri):
        return bool(options.get("overwrite"))
    return urlsplit(uri).scheme in _LIBRARIES or bool(options.get("overwrite", True))


def is_live(uri: str, options: FeedOptions) -> bool:
    """Whether each record arrives at once. Any other feed arrives whole, when it is closed."""
    path = path_of(uri)
    if path is None:
        return uri == STDOUT
    if path.exists() and not path.is_file():
        return True  # A pipe or a device.
    return options["format"] in (*JSON_LINES, "csv") and "postprocessing" not in options


def _default_name(arguments: Arguments, folder: Path) -> str:
    if arguments.job:
        return str(folder / "jobs" / f"{arguments.job}.jsonl")
    if arguments.target:
        return f"{folder_name(arguments.target)}.jsonl"
    return _DEFAULT


def _is_the_jobs_own(uri: str, arguments: Arguments) -> bool:
    """A file for this job alone has had nothing yet, so a resumed run gives it every record."""
    if arguments.is_scrapyds_feed(uri):
        return True
    path = path_of(uri)
    return bool(path and arguments.job and arguments.job in folder_name(uri) and not path.exists())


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


def _checked(uri: str, options: FeedOptions, settings: BaseSettings) -> FeedOptions:
    options.setdefault("format", Path(uri).suffix.removeprefix("."))
    exporters = settings.getwithbase("FEED_EXPORTERS")
    one_of("The feed format", options["format"], exporters)
    encoding = options.get("encoding", settings["FEED_EXPORT_ENCODING"])
    if encoding:
        options["encoding"] = _encoding_for(options["format"], str(encoding))
    if path_of(uri) is None:
        _check_storage(urlsplit(uri).scheme, settings)
    if uri == STDOUT:
        options.pop("overwrite", None)
    if exporters[options["format"]] == defaults.FEED_EXPORTERS["csv"]:
        _check_dialect(uri, options.get("item_export_kwargs", {}))

    batch = options.get("batch_item_count", settings["FEED_EXPORT_BATCH_ITEM_COUNT"])
    options["batch_item_count"] = as_whole("The feed's batch size", batch or 0)
    if options["batch_item_count"] and not re.search(r"%\(batch_time\)s|%\(batch_id\)", uri):
        raise UsageError(f"The feed {uri} is written in batches, so put %(batch_id)d in its name.")
    return options


def _encoding_for(feed_format: str, name: str) -> str:
    try:
        canonical = codecs.lookup(name).name
        mark = "".encode(name)
    except LookupError:
        raise UsageError(f"The feed's encoding {name!r} is unknown. Use utf-8.") from None
    # FEED_EXPORT_ENCODING=utf-8-sig is meant for CSV. JSON forbids the mark, and XML that name.
    if canonical == "utf-8-sig" and feed_format in (*JSON_LINES, *DOCUMENT_FORMATS):
        return "utf-8"
    if feed_format == "json" and mark + "[".encode(name) != b"[":
        raise UsageError(f"Scrapy cannot write a JSON feed in {name}. Use utf-8.")
    return name


def _check_storage(scheme: str, settings: BaseSettings) -> None:
    storages = settings.getwithbase("FEED_STORAGES")
    one_of("The feed storage", scheme, filter(None, storages))
    if scheme in _LIBRARIES and str(storages[scheme]).startswith("scrapy."):
        module, package = _LIBRARIES[scheme]
        try:
            is_installed = find_spec(module) is not None
        except ImportError:
            is_installed = False
        if not is_installed:
            raise UsageError(f"A feed at {scheme}:// needs a library: pip install {package}")


def _check_dialect(uri: str, given: Mapping[str, Any]) -> None:
    try:
        csv.writer(StringIO(), **{key: given[key] for key in given if key not in _NOT_A_DIALECT})
    except (TypeError, ValueError, csv.Error) as error:
        raise UsageError(f"The feed {uri} has wrong item_export_kwargs: {error}.") from None
