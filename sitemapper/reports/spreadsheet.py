"""CSV that a spreadsheet opens as it was meant: UTF-8 with a BOM, and no formulas."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from typing import Any

from sitemapper.store.database import to_json

BOM = "\ufeff"

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@\uff1d\uff0b\uff0d\uff20-]")
_NUMBER = re.compile(r"-\d[\d.,]*")


class Lines:
    def __init__(self, **dialect: Any) -> None:
        self._buffer = StringIO()
        self._writer = csv.writer(self._buffer, **dialect)

    def line(self, values: Iterable[object]) -> str:
        self._buffer.seek(0)
        self._buffer.truncate()
        self._writer.writerow(map(_cell, values))
        return self._buffer.getvalue()


def flatten(record: Mapping[str, Any], field_names: Sequence[str]) -> dict[str, Any]:
    """A column for each of the user's fields, in place of `fields`."""
    flat = dict(record)
    if isinstance(fields := flat.get("fields"), Mapping):
        del flat["fields"]
        for name in (*field_names, *fields):
            flat[f"fields.{name}" if name in record else name] = fields.get(name)
    return flat


def _cell(value: object) -> object:
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        value = " | ".join(value)
    if isinstance(value, str):
        text = value.replace("\0", "\ufffd")
        return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text
    return to_json(value) if isinstance(value, bool | list | tuple | dict) else value
