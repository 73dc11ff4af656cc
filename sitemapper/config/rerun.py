"""The command that continues a run, for the closing summary."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from sitemapper.config.arguments import Arguments
from sitemapper.web.text import without_passwords

# The password in these may hold a space.
_ONE_URL = re.compile(r"(SITEMAPPER_(?:PROXY|STORE)=(?:\w+://)?).*@")


def program_name() -> str:
    path = Path(sys.argv[0])
    return "sitemapper" if "sitemapper" in (path.stem, path.parent.name) else "scrapy"


def rerun_command(arguments: Arguments, settings: Sequence[str]) -> str:
    """The user's own command, with resume=yes and these NAME=VALUE settings."""
    replaced = ("resume=", "_job=", "LOG_FILE=", *(s.partition("=")[0] + "=" for s in settings))
    given = sys.argv[1:] if "site" in sys.argv else ["site", "-a", f"start={arguments.starts[0]}"]
    words: list[str] = []
    for word in given:
        if word.startswith(replaced) and words[-1:] in (["-a"], ["-s"], ["--set"]):
            words.pop()
        elif word != "crawl" or words:
            words.append(without_passwords(_ONE_URL.sub(r"\1***@", word)))
    words += ["-a", "resume=yes"]
    for setting in settings:
        words += ["-s", setting]
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    return f"{program_name()} crawl {join(words)}"
