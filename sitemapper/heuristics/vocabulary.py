"""What all guesses share: the word lists in words/, and a result that names its rule.

A list is named FILE.TABLE.KEY, as "urls.parameter.paging" is. Its entries are regular expressions,
and letter case never counts.
"""

import re
import tomllib
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

TITLE_SEPARATOR = re.compile(r"\s[|–—·•»:/-]+\s")
"""What stands between a page's name and its site's, as in "Sencha | Tea shop"."""


class Guess(NamedTuple):
    """A guess that something is so. A function that finds no sign of it returns None."""

    rule: str
    """The name of the rule that decided, such as "repeated_segments"."""
    evidence: str = ""
    """What the rule saw, such as a word or a pattern of URL."""


def word_list(name: str) -> list[str]:
    """Returns the entries of a list as they are written."""
    file, *keys = name.split(".")
    found = _read(file)
    for key in keys:
        found = found[key]
    return list(found)


def any_of(*names: str) -> str:
    """Returns a group that matches any entry of these lists, to build a larger pattern from."""
    entries = [entry for name in names for entry in word_list(name)]
    return f"(?:{'|'.join(entries)})"


@cache
def words(*names: str) -> re.Pattern[str]:
    """Returns the compiled `any_of`. Use `fullmatch` for a name, and `search` for a text."""
    return re.compile(any_of(*names), re.IGNORECASE)


@cache
def _read(file: str) -> Any:
    path = files("sitemapper.heuristics") / "words" / f"{file}.toml"
    return tomllib.loads(path.read_text(encoding="utf-8"))
