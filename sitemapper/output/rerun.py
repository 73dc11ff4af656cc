"""The command that continues a run, in the terms in which the run was started."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from sitemapper.config.arguments import Arguments
from sitemapper.config.secrets import masked
from sitemapper.web.text import without_passwords

_MOST_STARTS = 3
_PLACE = ("SITEMAPPER_DIR", "SITEMAPPER_STORE")


@dataclass(frozen=True, repr=False)
class CommandLine:
    """What the user typed besides the spider's arguments."""

    settings: Mapping[str, str] = field(default_factory=dict)
    options: Sequence[str] = ()
    """The other words, such as -O and its file."""
    command: str = "crawl"
    """Or "audit"."""


def program_name() -> str:
    path = Path(sys.argv[0])
    if "sitemapper" in (path.stem, path.parent.name):
        return "sitemapper"
    return "scrapy"


def rerun_command(spider: str, arguments: Arguments, changes: Sequence[str]) -> str:
    """The user's own command with resume=yes and these NAME=VALUE settings, and no secret."""
    given = _arguments_to_resume(arguments)
    line = arguments.given.get("_command_line")
    if not isinstance(line, CommandLine):
        return _in_a_script(spider, given, changes)
    changed = {change.partition("=")[0] for change in changes}
    settings = {name: value for name, value in line.settings.items() if name not in changed}
    if arguments.job:
        return _under_scrapyd(spider, given, settings, changes, arguments)
    words = [program_name(), line.command]
    words += given.pop("start", "").split() if line.command == "audit" else [spider]
    for name, value in given.items():
        words += ["-a", f"{name}={value}"]
    words += map(without_passwords, line.options)
    for setting in (*_pairs(settings), *changes):
        words += ["-s", setting]
    return _join(words)


def is_audit_command(arguments: Arguments) -> bool:
    return _line_of(arguments).command == "audit"


def report_command(arguments: Arguments, *options: str) -> str:
    """The command for a report of this site, wherever the user has put its store."""
    given = _line_of(arguments).settings
    words = [program_name(), "report", *options, "--site", arguments.site]
    for setting in _pairs({name: given[name] for name in _PLACE if name in given}):
        words += ["-s", setting]
    return _join(words)


def _line_of(arguments: Arguments) -> CommandLine:
    line = arguments.given.get("_command_line")
    return line if isinstance(line, CommandLine) else CommandLine()


def _arguments_to_resume(arguments: Arguments) -> dict[str, str]:
    given = {}
    for name, value in arguments.given.items():
        if isinstance(value, list | tuple):
            value = " ".join(map(str, value))
        if value is not None and not name.startswith("_") and name != "resume":
            given[name] = str(value)
    first, *others = given.get("start", "").split() or [""]
    if len(others) >= _MOST_STARTS:
        # The run has stored its start URLs, but none of their passwords.
        given["start"] = " ".join([first, *(url for url in others if "@" in url)])
    return {name: masked(name, value) for name, value in given.items()} | {"resume": "yes"}


def _pairs(settings: Mapping[str, str]) -> list[str]:
    return [f"{name}={masked(name, value)}" for name, value in settings.items()]


def _in_a_script(spider: str, given: dict[str, str], changes: Sequence[str]) -> str:
    keywords = ", ".join(f"{name}={value!r}" for name, value in given.items())
    call = f"process.crawl({spider!r}, {keywords})"
    if changes:
        call += f", with the settings {' and '.join(changes)}"
    return call


def _under_scrapyd(
    spider: str,
    given: dict[str, str],
    settings: dict[str, str],
    changes: Sequence[str],
    arguments: Arguments,
) -> str:
    # scrapyd sets these anew for each job.
    settings.pop("LOG_FILE", None)
    settings.pop("JOBDIR", None)
    if any(map(arguments.is_scrapyds_feed, settings.get("FEEDS", "").split('"'))):
        del settings["FEEDS"]
    form = [f"project={os.environ.get('SCRAPY_PROJECT', 'sitemapper')}", f"spider={spider}"]
    form += [f"{name}={value}" for name, value in given.items()]
    form += [f"setting={setting}" for setting in (*_pairs(settings), *changes)]
    words = ["curl", f"{_scrapyd_url()}schedule.json"]
    for entry in form:
        needs_escapes = any(mark in entry for mark in "&+%; ")
        words += ["--data-urlencode" if needs_escapes else "-d", entry]
    return _join(words)


def _scrapyd_url() -> str:
    """A job runs in scrapyd's folder, so it finds the same scrapyd.conf."""
    try:
        from scrapyd.config import Config  # type: ignore[import-untyped]
    except ImportError:
        return "http://localhost:6800/"
    config = Config()
    host = config.get("bind_address", "")
    if host in ("", "0.0.0.0") or ":" in host:
        host = "localhost"
    return f"http://{host}:{config.get('http_port', '6800')}/"


def _join(words: list[str]) -> str:
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    return shlex.join(words)
