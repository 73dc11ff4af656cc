"""Item exporters for the feeds."""

from collections.abc import Mapping
from io import RawIOBase
from typing import IO, Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter, JsonLinesItemExporter

from sitemapper.config.values import Values
from sitemapper.reports.spreadsheet import BOM, Lines, flatten


class LinesExporter(JsonLinesItemExporter):
    """Scrapy's JSON Lines, without its look at each field of a plain dict."""

    def export_item(self, item: Any) -> None:
        if type(item) is dict and self.fields_to_export is None:
            _write(self.file, f"{self.encoder.encode(item)}\n".encode(self.encoding or "utf-8"))
        else:
            super().export_item(item)


class SpreadsheetExporter(BaseItemExporter):
    """CSV with a column for each of SITEMAPPER_FIELDS. An appended file gets no second header."""

    def __init__(self, file: IO[bytes], field_names: list[str], **options: Any) -> None:
        self._header = options.pop("include_headers_line", True)
        dialect = {name: options.pop(name) for name in ("delimiter", "quoting") if name in options}
        super().__init__(dont_fail=True, **options)
        self._file = file
        self._field_names = field_names
        self._lines = Lines(**dialect)
        self._columns: list[str] | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **options: Any) -> Self:
        return cls(file, list(Values(crawler.settings).mapping("SITEMAPPER_FIELDS")), **options)

    def export_item(self, item: Any) -> None:
        row = flatten(ItemAdapter(item), self._field_names)
        text, encoding = "", self.encoding or "utf-8"
        if self._columns is None:
            chosen = self.fields_to_export or row
            self._columns = list(chosen)
            if self._header and not (self._file.seekable() and self._file.tell()):
                titles = (
                    chosen.values() if chosen is not row and isinstance(chosen, Mapping) else chosen
                )
                text = (BOM if encoding == "utf-8" else "") + self._lines.line(titles)
        text += self._lines.line(row.get(column) for column in self._columns)
        _write(self._file, text.encode(encoding, "replace"))


def _write(file: IO[bytes], data: bytes) -> None:
    """An unbuffered pipe takes only a part when a signal arrives."""
    written = file.write(data)
    while isinstance(file, RawIOBase) and (data := data[written or 0 :]):
        written = file.write(data)
