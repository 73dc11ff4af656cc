"""Rows, and CSV of them that a spreadsheet opens as meant and that is harmless on a terminal."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from typing import Any, NamedTuple

from sitemapper.store.database import to_json

BOM = "\ufeff"

_PRODUCT_KEYS = ("name", "price", "currency", "availability", "sku")
_FORMULA = re.compile(r"[\t\r\n]|\s*[=+@\uff1d\uff0b\uff0d\uff20-]")
_NUMBER = re.compile(r"-\d[\d.,]*")
# Every control character but the tab and the line breaks, which CSV can quote.
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Table(NamedTuple):
    """Its rows are made as they are written out."""

    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]
    fields: Sequence[str] = ()
    """The names of the user's fields, which a spreadsheet gives a column each."""


class Lines:
    """Makes one line of CSV at a time. `dialect` has the options of `csv.writer`."""

    def __init__(self, join_multivalued: str = " | ", **dialect: Any) -> None:
        self._separator = join_multivalued
        self._buffer = StringIO()
        self._writer = csv.writer(self._buffer, **dialect)

    def line(self, values: Iterable[object]) -> str:
        self._buffer.seek(0)
        self._buffer.truncate()
        self._writer.writerow(map(self._cell, values))
        return self._buffer.getvalue()

    def _cell(self, value: object) -> object:
        if isinstance(value, str):
            return _as_text(value)
        if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
            return _as_text(self._separator.join(value))
        if isinstance(value, bool | list | tuple | dict):
            return _as_text(to_json(value))
        return value


def _as_text(text: str) -> str:
    """A spreadsheet takes a cell that starts with an apostrophe for text, never for a formula."""
    text = _CONTROLS.sub("\ufffd", text)
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def flatten(record: Mapping[str, Any], field_names: Sequence[str]) -> dict[str, Any]:
    """The record with a column for each of the user's fields, and of the product's values."""
    flat = dict(record)
    fields = flat.get("fields")
    if isinstance(fields, Mapping):
        del flat["fields"]
        for name in (*field_names, *fields):
            column = f"fields.{name}" if name in record else name
            flat[column] = fields.get(name)
        if isinstance(record.get("product", ""), Mapping | None):
            product = flat.pop("product") or {}
            flat |= {f"product.{name}": product.get(name) for name in _PRODUCT_KEYS}
    return flat
