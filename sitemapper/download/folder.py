"""A built site's folder, answering as a static host does."""

import mimetypes
import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from sitemapper.web.urls import origin_of

INDEX = "index.html"

# Python's own table, unlike the system's, is the same on every machine.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("application/xhtml+xml", ".xhtml")
_TYPES.add_type("image/webp", ".webp")


class Found(NamedTuple):
    """What a folder has for a URL."""

    status: int
    headers: dict[str, str]
    file: Path | None = None


_MISSING = Found(404, {})


class Folder:
    """No URL and no symbolic link leads outside it."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()

    def find(self, url: str) -> Found:
        """Raises OSError for a file that is there and cannot be looked at."""
        address, mark, query = url.partition("?")
        names = [_decode(name) for name in address.removeprefix(origin_of(url)).split("/")]
        if any(name == ".." or {"/", "\\", "\0"} & set(name) for name in names):
            return _MISSING
        path = self._inside(self._root.joinpath(*names))
        name = names[-1]
        if path and path.is_dir():
            if name:
                return Found(301, {"Location": f"{address}/{mark}{query}"})
            name = INDEX
            path = self._inside(path / INDEX)
        if path is None or not name or not path.is_file():
            return _MISSING
        headers = {"Content-Type": _media_type(name), "Content-Length": str(path.stat().st_size)}
        return Found(200, headers, path)

    def _inside(self, path: Path) -> Path | None:
        """Returns where the path really leads, if that exists and is in the folder."""
        try:
            real = Path(os.path.realpath(path, strict=True))
        except PermissionError:
            raise
        except OSError:
            return None
        return real if real.is_relative_to(self._root) else None


def _decode(name: str) -> str:
    return unquote_to_bytes(name).decode(errors="surrogateescape")


def _media_type(name: str) -> str:
    kind, packing = _TYPES.guess_type(f"/{name}", strict=False)
    if packing == "gzip" and not name.endswith(".svgz"):
        return "application/gzip"
    return kind or "application/octet-stream"
