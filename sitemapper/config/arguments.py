"""The spider's arguments (-a), and the target that they may name."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote

from scrapy.settings import BaseSettings

from sitemapper import settings as defaults
from sitemapper.config.secrets import UrlKeys, refuse_masks
from sitemapper.config.starturls import looks_like_url, parse_start_url
from sitemapper.config.values import Values, as_flag, as_path
from sitemapper.errors import UsageError, suggestion
from sitemapper.store.location import folder_name
from sitemapper.web.urls import bare, host_of, with_route_only

if TYPE_CHECKING:
    from sitemapper.config.redirectmap import RedirectMap

ARGUMENTS = ("start", "start_file", "redirect_map", "target", "site", "resume")

_PATH = re.compile(r"\.{1,2}(?:[/\\]|$)|~|/(?!/)|\\|[a-z]:[/\\](?!/)|file:", re.IGNORECASE)
_FILE_NAME = re.compile(r".*\.(?:html?|txt|csv|xml|jsonl?)", re.IGNORECASE)

# Names that people try as arguments, and the option that does what they mean.
_MEANT = {
    r"(max_?)?depth": "-s DEPTH_LIMIT",
    r"(max_?)?pages?|limit|ceiling|max|count": "-s CLOSESPIDER_PAGECOUNT",
    r"delay": "-s DOWNLOAD_DELAY",
    r"concurrency": "-s CONCURRENT_REQUESTS_PER_DOMAIN",
    r"timeout": "-s DOWNLOAD_TIMEOUT",
    r"(start_)?urls?|domain": "-a start",
}


@dataclass(frozen=True)
class Login:
    """The user and password of a start URL, for HTTP Basic."""

    user: str
    password: str = field(repr=False)
    https_only: bool


@dataclass(frozen=True)
class Arguments:
    """What the user gave with -a, checked, on top of the target's own arguments."""

    starts: tuple[str, ...]
    """Resolved, and without userinfo."""
    logins: dict[str, Login]
    """By host."""
    keys: UrlKeys
    site: str
    target: str | None
    resume: bool | None
    job: str | None
    """scrapyd's id for this process, fit for a file's name."""
    warnings: tuple[str, ...]
    given: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The arguments as they were typed, passwords and all."""
    redirect_map: "RedirectMap | None" = None
    """With one, its old URLs are requested, and `starts` only name the hosts."""

    @classmethod
    def read(
        cls, given: Mapping[str, Any], settings: BaseSettings, start_urls: Sequence[str] = ()
    ) -> Self:
        """A subclass's `start_urls` count when no argument says where to start."""
        chosen = _with_target(given, settings)
        refuse_masks(settings, str(chosen.get("start", "")))
        urls = _typed_urls(chosen.get("start", ""))
        warnings: list[str] = []
        if chosen.get("start_file"):
            from sitemapper.config.startfile import read_start_file

            listed, warnings = read_start_file(as_path(chosen["start_file"]))
            urls += listed
        urls = urls or _typed_urls(start_urls)
        redirect_map = _read_map(chosen, urls, settings) if chosen.get("redirect_map") else None
        if redirect_map:
            urls += redirect_map.origins()
            warnings += redirect_map.warnings
        if not urls:
            raise UsageError(
                "Say where to start: -a start=URL, -a start_file=FILE or -a target=NAME."
            )
        old_urls = (url for url, _ in redirect_map.rows) if redirect_map else ()
        keys = UrlKeys(chain(map(bare, urls), old_urls))
        starts = tuple(dict.fromkeys(keys.hide(with_route_only(url)) for url in urls))
        site = _site(chosen.get("site") or chosen.get("target"), starts[0])
        if given.get("redirect_map") and "site" not in given:
            site += "-redirects"  # Its runs are no crawls of the site, to be compared with those.
        return cls(
            starts=starts,
            logins={host_of(bare(url)): _login(url) for url in urls if "@" in host_of(url)},
            keys=keys,
            site=site,
            target=chosen.get("target"),
            resume=as_flag("resume", chosen["resume"]) if "resume" in chosen else None,
            job=folder_name(str(chosen["_job"])) if chosen.get("_job") else None,
            warnings=tuple(warnings),
            given=given,
            redirect_map=redirect_map,
        )

    def is_scrapyds_feed(self, uri: str) -> bool:
        """Whether it is the file that scrapyd names for this job, under its items_dir."""
        return bool(self.job) and unquote(uri).endswith(f"/{self.given['_job']}.jl")


def _read_map(chosen: Mapping[str, Any], urls: list[str], settings: BaseSettings) -> "RedirectMap":
    """Reads the sheet, and puts the settings in force by which it is checked whole, and alone."""
    from sitemapper.config.redirectmap import read_redirect_map

    path = as_path(chosen["redirect_map"])
    redirect_map = read_redirect_map(path, bare(urls[0]) if urls else None)
    settings.set("redirect_map", redirect_map.digest(), "cmdline")
    settings.set("CLOSESPIDER_PAGECOUNT", 0, "spider")
    for name in ("SITEMAPPER_FOLLOW_LINKS", "SITEMAPPER_SITEMAPS", "SITEMAPPER_CHECK_ASSETS"):
        settings.set(name, False, "cmdline")
    return redirect_map


def own_arguments(
    given: Mapping[str, Any], settings: BaseSettings, *, takes_any: bool
) -> dict[str, Any]:
    """The arguments for the spider's __init__. Only a subclass may have some of its own."""
    chosen = _with_target(given, settings)
    # scrapyd and our commands pass arguments whose names start with an underscore.
    own = {k: v for k, v in chosen.items() if k not in ARGUMENTS and not k.startswith("_")}
    if takes_any:
        return own
    for name, value in own.items():
        if name in given:
            raise UsageError(f"Unknown argument {name!r}. {_meant(name, value)}")
        hint = re.sub(r"-[as] |=(?=\?)", "", _meant(name, ""))
        raise UsageError(f"The target {chosen['target']!r} has an unknown key {name!r}. {hint}")
    return {}


def is_a_trial(given: Mapping[str, Any]) -> bool:
    """Whether `scrapy check` or `scrapy parse` only tries a callback, which needs no run."""
    return bool(given.get("_without_run") or os.environ.get("SCRAPY_CHECK"))


def _with_target(given: Mapping[str, Any], settings: BaseSettings) -> dict[str, Any]:
    """Adds the target's arguments to those given, and puts its settings in force."""
    chosen = {name: value for name, value in given.items() if value is not None}
    if "target" not in chosen:
        return chosen
    inherited = apply_target(chosen["target"], settings)
    if "start" in chosen or "start_file" in chosen:
        inherited.pop("start", None)
        inherited.pop("start_file", None)
    return inherited | chosen


def apply_target(name: str, settings: BaseSettings) -> dict[str, Any]:
    """Sets the target's settings, below -s and above settings.py, and returns its arguments."""
    targets = Values(settings).mapping("SITEMAPPER_TARGETS")
    if name not in targets:
        raise UsageError(f"SITEMAPPER_TARGETS has no {name!r}. {suggestion(name, targets)}")
    if not isinstance(targets[name], Mapping) or "target" in targets[name]:
        raise UsageError(f'The target {name!r} must be a dict, such as {{"start": "https://..."}}.')
    arguments = {}
    for key, value in targets[name].items():
        if str(key).isupper():
            settings.set(key, value, priority="spider")
        else:
            arguments[str(key)] = value
    return arguments


def site_of(name: str, settings: BaseSettings) -> str:
    """The name under which a target's runs are stored. Any other name is a site's already."""
    target = Values(settings).mapping("SITEMAPPER_TARGETS").get(name)
    return folder_name(str(target.get("site") or name)) if isinstance(target, Mapping) else name


def target_of(site: str, settings: BaseSettings) -> str | None:
    """The target whose runs are stored under this name."""
    targets = Values(settings).mapping("SITEMAPPER_TARGETS")
    return next((name for name in targets if site_of(name, settings) == site), None)


def _meant(name: str, value: object) -> str:
    for pattern, option in _MEANT.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return f"Did you mean {option}={value}?"
    for setting in (name.upper(), f"SITEMAPPER_{name.upper()}"):
        if hasattr(defaults, setting) or setting == "USER_AGENT":
            return f"Did you mean -s {setting}={value}?"
    return suggestion(name, ARGUMENTS)


def _typed_urls(start: object) -> list[str]:
    if isinstance(start, list | tuple):
        start = " ".join(str(url).strip().replace(" ", "%20") for url in start)
    urls = []
    for word in str(start).split():
        url = parse_start_url(word)
        if _is_on_disk(word):
            raise UsageError(
                f"start: {word!r} is on disk. To check a built site, give its address and its "
                "folder: -a start=https://example.com/ -s SITEMAPPER_DOCUMENT_ROOT=FOLDER. "
                "A list of URLs goes in -a start_file."
            )
        if url is None and "@" in str(start):
            raise UsageError(
                "start has something that is not an http or https URL. "
                "In a password, percent-encode any space and any / ? # %."
            )
        if url is None:
            raise UsageError(f"start: {word!r} is not an http or https URL.")
        urls.append(url)
    return urls


def _is_on_disk(word: str) -> bool:
    """Whether it is a path. A folder may well be named after its site, so example.com is none."""
    if _PATH.match(word):
        return True
    if looks_like_url(word):
        return bool(_FILE_NAME.fullmatch(word)) and os.path.isfile(word)  # noqa: PTH113
    return os.path.exists(word)  # noqa: PTH110


def _login(url: str) -> Login:
    userinfo = host_of(url).rpartition("@")[0]
    user, _, password = userinfo.partition(":")
    return Login(unquote(user), unquote(password), https_only=url.startswith("https:"))


def _site(name: object, first_url: str) -> str:
    if name is None:
        return folder_name(first_url.partition("://")[2].partition("?")[0])
    if re.search(r"[/\\]", str(name)) or not re.search(r"\w", str(name)):
        raise UsageError(f"site must be a plain name, since it becomes a folder; got {name!r}.")
    return folder_name(str(name))
