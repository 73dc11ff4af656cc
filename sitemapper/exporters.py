"""Item exporters for the feeds. A pipeline may hand them any item that itemadapter can read."""

import codecs
import csv
import logging
import re
import shutil
from collections.abc import Mapping
from contextlib import suppress
from io import RawIOBase
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exporters import BaseItemExporter, JsonLinesItemExporter, XmlItemExporter

from sitemapper.config.values import Values
from sitemapper.output.spreadsheet import Lines, flatten
from sitemapper.web.text import fit_for_xml

logger = logging.getLogger(__name__)

_NOT_IN_AN_XML_NAME = re.compile(
    "^(?=[0-9.-]|$)|[^A-Za-z0-9_.\xc0-\xd6\xd8-\xf6\xf8-\u02ff\u0388-\u1fff\u3041-\ud7a3-]"
)


class LinesExporter(JsonLinesItemExporter):
    """Scrapy's JSON Lines, without its look at each field of a plain dict."""

    def __init__(self, file: Any, **options: Any) -> None:
        super().__init__(file, **options)
        self._output = _Output(file, self.encoding or "utf-8", "backslashreplace")

    def export_item(self, item: Any) -> None:
        if type(item) is not dict or self.fields_to_export is not None:
            item = dict(self.get_serialized_fields(item))
        self._output.write(f"{self.encoder.encode(item)}\n")


class SpreadsheetExporter(BaseItemExporter):
    """CSV with a column for each of SITEMAPPER_FIELDS. An appended file keeps its own columns.

    A new file gains a column for each key that a later item brings. It takes the options of
    Scrapy's CsvItemExporter, and so all those of `csv.writer`.
    """

    def __init__(self, file: IO[bytes], field_names: list[str], **options: Any) -> None:
        wants_header = options.pop("include_headers_line", True)
        errors = options.pop("errors", None) or "replace"
        super().__init__(dont_fail=True, **options)
        self._lines = Lines(**self._kwargs)
        self._field_names = field_names
        self._columns: list[str] = []
        self._known: set[str] = set()

        encoding = self.encoding or "utf-8"
        if encoding == "utf-8" and wants_header:
            encoding = "utf-8-sig"  # Without a byte order mark, Excel reads another encoding.
        self._output = _Output(file, encoding, errors)
        self._needs_header = wants_header and not self._output.is_appended
        self._file = file
        self._encoding = encoding
        self._errors = errors
        name = getattr(file, "name", None)
        self._may_grow = self._needs_header and isinstance(name, str) and Path(name).is_file()
        self._has_grown = False
        self._earlier_header: list[str] = []
        if wants_header and self._output.is_appended and hasattr(file, "name"):
            self._earlier_header = _first_row(Path(file.name), encoding, self._kwargs)

    @classmethod
    def from_crawler(cls, crawler: Crawler, file: IO[bytes], **options: Any) -> Self:
        return cls(file, list(Values(crawler.settings).mapping("SITEMAPPER_FIELDS")), **options)

    def export_item(self, item: Any) -> None:
        if type(item) is not dict:
            item = self._as_dict(item)
        row = flatten(item, self._field_names)
        if not self._columns:
            self._begin(row)
        if not self.fields_to_export and not self._known.issuperset(row):
            self._add_columns([name for name in row if name not in self._known])
        self._output.write(self._lines.line(map(row.get, self._columns)))

    def _as_dict(self, item: Any) -> dict[str, Any]:
        """Each declared field, also an empty one, as its serializer gives it."""
        adapter = ItemAdapter(item)
        values = dict.fromkeys(adapter.field_names() or ())
        for name, value in adapter.asdict().items():
            values[name] = self.serialize_field(adapter.get_field_meta(name), name, value)
        return values

    def _begin(self, first_row: dict[str, Any]) -> None:
        self._columns = list(self.fields_to_export or first_row)
        if not self.fields_to_export and first_row.keys() & self._earlier_header:
            self._columns = self._earlier_header
        self._known.update(self._columns)
        titles = self._columns
        if isinstance(self.fields_to_export, Mapping):
            titles = list(self.fields_to_export.values())
        if self._needs_header:
            self._output.write(self._lines.line(titles))

    def finish_exporting(self) -> None:
        """Writes the file again if its header, and the earlier rows, lack some columns."""
        if not self._has_grown:
            return
        self._file.flush()
        with TemporaryFile("w+", encoding="utf-8", newline="") as copy:
            with Path(self._file.name).open(encoding=self._encoding, newline="") as written:
                shutil.copyfileobj(written, copy)
            copy.seek(0)
            csv.field_size_limit(2**31 - 1)
            rows = csv.reader(copy, **_dialect(self._kwargs))
            next(rows)
            self._file.seek(0)
            self._file.truncate()
            output = _Output(self._file, self._encoding, self._errors)
            output.write(self._lines.line(self._columns))
            writer = csv.writer(output, **_dialect(self._kwargs))
            writer.writerows(row + [""] * (len(self._columns) - len(row)) for row in rows)

    def _add_columns(self, names: list[str]) -> None:
        self._known.update(names)
        if self._may_grow:
            self._columns += names
            self._has_grown = True
            return
        logger.warning(
            "The CSV feed leaves out %s, since its columns are those of its first row. "
            "List all columns in FEED_EXPORT_FIELDS, or write JSON Lines.",
            ", ".join(map(repr, names)),
        )


def _dialect(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name != "join_multivalued"}


def _first_row(path: Path, encoding: str, options: dict[str, Any]) -> list[str]:
    with (
        suppress(OSError, csv.Error),
        path.open(encoding=encoding, errors="replace", newline="") as file,
    ):
        return next(csv.reader(file, **_dialect(options)), [])
    return []


class WellFormedXmlExporter(XmlItemExporter):
    """Scrapy's XML, which stays well-formed whatever a site puts in a text or in a key."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        return _well_formed(super().serialize_field(field, name, value))


def _well_formed(value: Any) -> Any:
    if isinstance(value, str):
        return fit_for_xml(value)
    if isinstance(value, Mapping):
        return {_NOT_IN_AN_XML_NAME.sub("_", str(key)): _well_formed(value[key]) for key in value}
    if isinstance(value, list | tuple):
        return [_well_formed(item) for item in value]
    return value


class _Output:
    """Writes text to a feed's file, with a byte order mark at the file's very start at most."""

    def __init__(self, file: IO[bytes], encoding: str, errors: str) -> None:
        self._file = file
        self._is_raw = isinstance(file, RawIOBase)
        self._encode = codecs.getincrementalencoder(encoding)(errors).encode
        self.is_appended = file.seekable() and file.tell() > 0
        if self.is_appended:
            self._encode("")  # This uses up the mark.

    def write(self, text: str) -> None:
        data = self._encode(text)
        written = self._file.write(data)
        # An unbuffered pipe takes only a part when a signal arrives.
        while self._is_raw and written != len(data):
            data = data[written or 0 :]
            written = self._file.write(data)
