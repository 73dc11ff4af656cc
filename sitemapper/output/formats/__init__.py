"""The formats. A new one is a file here and a line in `FORMATS`.

Its file has a function for each thing that it writes, under that thing's name, which yields text
or bytes.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from typing import Any, NamedTuple


class Format(NamedTuple):
    """The extensions that choose a format, and what it writes."""

    extensions: tuple[str, ...]
    writes: tuple[str, ...]


FORMATS = {
    "text": Format((".txt",), ("report", "diff", "why", "runs", "urls")),
    "jsonl": Format((".jsonl", ".ndjson", ".jl"), ("table",)),
    "json": Format((".json",), ("report", "diff", "why", "runs", "table")),
    "csv": Format((".csv",), ("report", "diff", "table")),
    "html": Format((".html", ".htm"), ("report",)),
    "markdown": Format((".md", ".markdown"), ("report", "diff")),
    "xlsx": Format((".xlsx",), ("report",)),
    "junit": Format((".xml",), ("report",)),
    "sitemap": Format((".xml",), ("sitemap",)),
}
"""The first that writes a thing is its default."""


def formats_of(what: str) -> list[str]:
    return [name for name, format_ in FORMATS.items() if what in format_.writes]


def writer(what: str, format_: str) -> Callable[[Any], Iterable[str | bytes]]:
    module = import_module(f"{__name__}.{format_}")
    function: Callable[[Any], Iterable[str | bytes]] = getattr(module, what)
    return function
