"""Reading one setting, whether it is a Python value or the text of -s NAME=VALUE."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scrapy.settings import BaseSettings

from sitemapper.errors import UsageError, suggestion

_JSON_LIST = re.compile(r"""\[\s*(?:\]$|["'\[{])""")
_FLAGS = {"true": True, "1": True, "yes": True, "false": False, "0": False, "no": False}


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


def one_of(name: str, value: object, choices: Iterable[str]) -> str:
    if value not in (choices := list(choices)):
        raise UsageError(f"{name} has no {value!r}. {suggestion(str(value), choices)}")
    return str(value)


class Values:
    """Scrapy's own getters split patterns and JSON at commas, and fail with a traceback."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings

    def flag(self, name: str) -> bool:
        return as_flag(name, self._settings[name])

    def number(self, name: str, least: float = 0) -> float:
        return as_number(name, self._settings[name], least)

    def whole(self, name: str, least: int = 0) -> int:
        return as_whole(name, self._settings[name], least)

    def text(self, name: str) -> str:
        value = self._settings[name]
        return "" if value is None else str(value).strip()

    def choice(self, name: str, choices: Iterable[str]) -> str:
        return one_of(name, self.text(name).lower(), choices)

    def items(self, name: str) -> Sequence[Any]:
        """A list, JSON for one, or a single item."""
        value = self._settings[name] or []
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
        return tuple(filter(None, (word.strip() for item in items for word in item.split(","))))

    def patterns(self, name: str) -> tuple[re.Pattern[str], ...]:
        return tuple(as_pattern(name, item) for item in self.items(name))

    def mapping(self, name: str) -> dict[str, Any]:
        value = self._settings[name] or {}
        if isinstance(value, str):
            value = _from_json(name, value)
        if not isinstance(value, Mapping):
            raise UsageError(f"{name} must be a dict (through -s, a JSON object).")
        return {str(key): item for key, item in value.items()}


def _from_json(name: str, text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError as error:
        raise UsageError(
            f"{name} is not valid JSON: {error}. Use double quotes, and double any backslash."
        ) from None
