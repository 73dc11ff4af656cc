"""Reading one setting, whether it is a Python value or the text of -s NAME=VALUE."""

import json
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings

from sitemapper.errors import UsageError, suggestion

ABOVE_THE_COMMAND_LINE = 50

_JSON_LIST = re.compile(r"""\[\s*(?:\]$|["'\[{])""")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


def override(settings: BaseSettings, name: str, value: object) -> None:
    """Replaces a setting, where `set` would merge a dict into the old one."""
    del settings[name]
    settings.set(name, value, ABOVE_THE_COMMAND_LINE)


def as_flag(name: str, value: object) -> bool:
    flag = _FLAGS.get(str(value).strip().lower())
    if flag is None:
        raise UsageError(f"{name} must be true or false (yes or no), not {value!r}.")
    return flag


def as_number(name: str, value: object, least: float = 0) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not least <= number < 2**62:
        raise UsageError(f"{name} must be a number, {least:g} or more, not {value!r}.")
    return number


def as_whole(name: str, value: object, least: int = 0) -> int:
    number = as_number(name, value, least)
    if not number.is_integer():
        raise UsageError(f"{name} must be a whole number, not {value!r}.")
    return int(number)


def as_pattern(name: str, value: object) -> re.Pattern[str]:
    if isinstance(value, re.Pattern):
        return value
    if not isinstance(value, str):
        raise UsageError(f"{name}: {value!r} is not a regular expression.")
    try:
        return re.compile(value)
    except (re.error, OverflowError) as error:
        raise UsageError(f"{name}: {value!r} is not a regular expression: {error}.") from None


def as_path(value: object) -> Path:
    """A "~" that names no user stays as it is, as in a shell. `Path.expanduser` would raise."""
    return Path(os.path.expanduser(str(value)))  # noqa: PTH111


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    choices = list(choices)
    if value not in choices:
        raise UsageError(f"{name} has no {value!r}. {suggestion(str(value), choices)}")
    return str(value)


class Values:
    """Reads settings by name, and raises UsageError for a bad value.

    Scrapy's own getters split patterns and JSON at commas, and fail with a traceback.
    """

    def __init__(self, settings: BaseSettings) -> None:
        self.settings = settings

    def is_set(self, name: str) -> bool:
        """Whether the value is another than Scrapy's own default."""
        return bool(self.settings.getpriority(name))

    def flag(self, name: str) -> bool:
        return as_flag(name, self.settings[name])

    def number(self, name: str, least: float = 0) -> float:
        return as_number(name, self.settings[name], least)

    def whole(self, name: str, least: int = 0) -> int:
        return as_whole(name, self.settings[name], least)

    def text(self, name: str) -> str:
        value = self.settings[name]
        return "" if value is None else str(value).strip()

    def path(self, name: str) -> Path | None:
        return as_path(self.text(name)).absolute() if self.text(name) else None

    def class_name(self, name: str) -> str:
        return _as_name(self.settings[name])

    def choice(self, name: str, choices: Iterable[str]) -> str:
        return one_of(name, self.text(name).lower(), choices)

    def items(self, name: str) -> Sequence[Any]:
        """A list, JSON for one, or a single item."""
        value = self.settings[name] or []
        if isinstance(value, str) and _JSON_LIST.match(value.strip()):
            value = _from_json(name, value)
        if isinstance(value, str | re.Pattern):
            return [value]
        if not isinstance(value, list | tuple | set):
            raise UsageError(f"{name} must be a list, not {value!r}.")
        return list(value)

    def names(self, name: str) -> tuple[str, ...]:
        items = self.items(name)
        if not all(isinstance(item, str) and not item.startswith(("{", "[")) for item in items):
            raise UsageError(f"{name} must be a list of names, not {items!r}.")
        words = ",".join(items).split(",")
        return tuple(word.strip() for word in words if word.strip())

    def pattern(self, name: str) -> re.Pattern[str] | None:
        if not self.text(name):
            return None
        return as_pattern(name, self.settings[name])

    def patterns(self, name: str) -> tuple[re.Pattern[str], ...]:
        return tuple(as_pattern(name, item) for item in self.items(name))

    def mapping(self, name: str) -> dict[str, Any]:
        value = self.settings[name] or {}
        if isinstance(value, str):
            value = _from_json(name, value)
        if not isinstance(value, Mapping):
            raise UsageError(f"{name} must be a dict (through -s, a JSON object).")
        return {_as_name(key): item for key, item in value.items()}


def _as_name(key: object) -> str:
    """Scrapy lets a class stand for its import path."""
    return f"{key.__module__}.{key.__qualname__}" if isinstance(key, type) else str(key)


def _from_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UsageError(
            f"{name} is not valid JSON: {error}. Use double quotes, and double any backslash."
        ) from None
