"""The spider's arguments (-a), and the target that they may name."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import unquote

from scrapy.settings import BaseSettings

from sitemapper import settings as defaults
from sitemapper.config.startfile import read_start_file
from sitemapper.config.starturls import parse_start_url
from sitemapper.config.values import Values, as_flag
from sitemapper.errors import UsageError, suggestion
from sitemapper.store.location import folder_name
from sitemapper.web.urls import bare, host_of

ARGUMENTS = ("start", "start_file", "target", "site", "resume")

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
    site: str
    target: str | None
    resume: bool | None
    job: str | None
    """scrapyd's id for this process."""
    warnings: tuple[str, ...]

    @classmethod
    def read(cls, given: Mapping[str, Any], settings: BaseSettings) -> Self:
        """Also puts the target's settings in force."""
        for name, value in given.items():
            if name not in ARGUMENTS and not name.startswith("_"):
                raise UsageError(f"Unknown argument {name!r}. {_meant(name, value)}")
        given = {name: value for name, value in given.items() if value is not None}
        target = given.get("target")
        if target is not None:
            own = apply_target(target, settings)
            if "start" in given or "start_file" in given:
                own = {name: value for name, value in own.items() if "start" not in name}
            given = own | given

        urls, warnings = _start_urls(given.get("start", ""), given.get("start_file"))
        starts = tuple(dict.fromkeys(map(bare, urls)))
        return cls(
            starts=starts,
            logins={host_of(bare(url)): _login(url) for url in urls if "@" in host_of(url)},
            site=_site(given.get("site") or target, starts[0]),
            target=target,
            resume=as_flag("resume", given["resume"]) if "resume" in given else None,
            job=folder_name(str(given["_job"])) if given.get("_job") else None,
            warnings=tuple(warnings),
        )


def apply_target(name: str, settings: BaseSettings) -> dict[str, Any]:
    """Sets the target's settings, below -s and above settings.py, and returns its arguments."""
    targets = Values(settings).mapping("SITEMAPPER_TARGETS")
    if name not in targets:
        raise UsageError(f"SITEMAPPER_TARGETS has no {name!r}. {suggestion(name, targets)}")
    if not isinstance(targets[name], Mapping):
        raise UsageError(f'The target {name!r} must be a dict, such as {{"start": "https://..."}}.')
    arguments = {}
    for key, value in targets[name].items():
        if key in ARGUMENTS and key != "target":
            arguments[key] = value
        elif str(key).isupper():
            settings.set(key, value, priority="spider")
        else:
            hint = re.sub(r"-[as] |=(?=\?)", "", _meant(str(key), ""))
            raise UsageError(f"The target {name!r} has an unknown key {key!r}. {hint}")
    return arguments


def target_of(site: str, settings: BaseSettings) -> str | None:
    """The target whose runs are stored under this name."""
    for name, target in Values(settings).mapping("SITEMAPPER_TARGETS").items():
        if isinstance(target, Mapping) and folder_name(str(target.get("site") or name)) == site:
            return name
    return None


def _meant(name: str, value: object) -> str:
    for pattern, option in _MEANT.items():
        if re.fullmatch(pattern, name, re.IGNORECASE):
            return f"Did you mean {option}={value}?"
    for setting in (name.upper(), f"SITEMAPPER_{name.upper()}"):
        if hasattr(defaults, setting) or setting == "USER_AGENT":
            return f"Did you mean -s {setting}={value}?"
    return suggestion(name, ARGUMENTS)


def _start_urls(start: object, start_file: object) -> tuple[list[str], list[str]]:
    words = start if isinstance(start, list | tuple) else str(start).split()
    urls: list[str] = []
    warnings: list[str] = []
    for word in map(str, words):
        url = parse_start_url(word)
        if url is None and "@" in str(start):
            raise UsageError(
                "start has something that is not an http or https URL. "
                "In a password, percent-encode any space and any / ? # %."
            )
        if url is None:
            raise UsageError(f"start: {word!r} is not an http or https URL.")
        urls.append(url)
    if start_file:
        listed, warnings = read_start_file(Path(str(start_file)).expanduser())
        urls += listed
    if not urls:
        raise UsageError("Say where to start: -a start=URL, -a start_file=FILE or -a target=NAME.")
    return urls, warnings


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
