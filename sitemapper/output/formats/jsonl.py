"""JSON Lines."""

from collections.abc import Iterator

from sitemapper.output.formats.json import encode
from sitemapper.output.spreadsheet import Table


def table(table: Table) -> Iterator[str]:
    return (f"{encode(row)}\n" for row in table.rows)
