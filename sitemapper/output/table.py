"""Rows for `export` and `reparse`, before they have a format."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple


class Table(NamedTuple):
    """Its rows are made as they are written out."""

    columns: Sequence[str]
    rows: Iterable[Mapping[str, Any]]
    fields: Sequence[str] = ()
    """The names of the user's fields, which a spreadsheet gives a column each."""
