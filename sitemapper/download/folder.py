"""A built site's folder, answering as a static host does. docs/folders.md compares the hosts."""

import mimetypes
import os
import unicodedata
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from sitemapper.download.folderrules import Match, RedirectRules
from sitemapper.web.headers import REDIRECTS
from sitemapper.web.text import decode_text
from sitemapper.web.urls import host_of, split_url

INDEX = "index.html"
NOT_FOUND = "404.html"
RULES = "_redirects"

_FOR_THE_HOST = (f"/{RULES}", "/_headers")
# Python's own table, unlike the system's, is the same on every machine.
_TYPES = mimetypes.MimeTypes()
_TYPES.add_type("application/xhtml+xml", ".xhtml")
_TYPES.add_type("image/webp", ".webp")


class Found(NamedTuple):
    """What a folder has for a URL."""

    status: int
    headers: dict[str, str]
    file: Path | None = None
    by_clean_url: bool = False
    """It is found only because /about stands for about.html."""


class NotInFolder(Exception):
    """The host answers the URL from somewhere else, so the folder cannot tell how."""


class Folder:
    """No URL and no symbolic link leads outside it.

    Its methods raise OSError for a file that is there and cannot be looked at.
    """

    def __init__(self, root: Path, start: str, *, clean_urls: bool = True) -> None:
        self._root = root.resolve()
        self._clean_urls = clean_urls
        self._names_in = lru_cache(maxsize=1024)(_names_in)
        rules = self._inside([RULES])
        text = decode_text(rules.read_bytes()) if rules and rules.is_file() else ""
        self._rules = RedirectRules(text)
        self.prefix = self._prefix_for(start)
        """The path that the folder stands for, as "/docs", or "" for the host's root."""
        self._rules.move_below(self.prefix)

    def find(self, url: str) -> Found:
        """Raises NotInFolder for a URL that another part of the host answers."""
        found = self._static(url)
        for match in self._rules.matches(url):
            if match.is_forced or found is None:  # Otherwise the file shadows the rule.
                return self._by_rule(url, match)
        return found or self._missing(url)

    def _prefix_for(self, start: str) -> str:
        """For a start at /docs/intro, it is "/docs" if the folder has intro and no docs/intro."""
        path = split_url(start).path
        if any(match.status in REDIRECTS for match in self._rules.matches(start)):
            return ""
        for end in (index for index, letter in enumerate(f"{path}/") if letter == "/"):
            prefix, rest = path[:end], path[end:]
            names_a_file = not rest and _TYPES.guess_type(prefix)[0] == "text/html"
            if not names_a_file and self._look_up(rest or "/", "/"):
                return prefix
        return ""

    def _static(self, url: str) -> Found | None:
        parts = split_url(url)
        query = f"?{parts.query}" if parts.query else ""
        if self.prefix and parts.path == self.prefix:
            return Found(301, {"Location": f"{parts.without_query}/{query}"})
        if not parts.path.startswith(f"{self.prefix}/"):
            return None
        return self._look_up(parts.path.removeprefix(self.prefix), parts.without_query, query)

    def _look_up(self, path: str, address: str, query: str = "") -> Found | None:
        """`path` begins at the folder, and `address` is the whole URL without its query."""
        *folders, name = map(_decode, path.split("/")[1:])
        if path in _FOR_THE_HOST:
            return None
        if found := self._file([*folders, name or INDEX]):
            return found
        if self._clean_urls and name and (found := self._file([*folders, f"{name}.html"])):
            return found._replace(by_clean_url=True)
        if name and self._file([*folders, name, INDEX]):
            return Found(301, {"Location": f"{address}/{query}"})
        has_a_stray_slash = self._clean_urls and folders and not name
        if has_a_stray_slash and self._file([*folders[:-1], f"{folders[-1]}.html"]):
            return Found(301, {"Location": address[:-1] + query}, by_clean_url=True)
        return None

    def _by_rule(self, url: str, match: Match) -> Found:
        if match.status in REDIRECTS:
            return Found(match.status, {"Location": match.target})
        target = split_url(match.target)
        is_served_elsewhere = target.host != host_of(url) or "/.netlify/" in target.path
        if is_served_elsewhere and match.status == 200:
            raise NotInFolder(f"a proxy rule in {RULES}")
        found = self._static(match.target)
        if found and found.file is None:
            found = self._static(found.headers["Location"])
        if found is None:
            return self._missing(url) if match.status == 200 else Found(match.status, {})
        return found._replace(status=match.status, by_clean_url=False)

    def _missing(self, url: str) -> Found:
        """Gives the nearest 404.html, from the URL's own folder upwards."""
        path = split_url(url).path
        if not path.startswith(f"{self.prefix}/"):
            # A path that the folder has is a link that has forgotten the prefix.
            if path == "/" or not self._look_up(path, "/"):
                raise NotInFolder(f"SITEMAPPER_DOCUMENT_ROOT, which stands for {self.prefix}/")
            return Found(404, {})
        folders = [_decode(name) for name in path.removeprefix(self.prefix).split("/")[1:-1]]
        for depth in range(len(folders), -1, -1):
            if page := self._file([*folders[:depth], NOT_FOUND]):
                return page._replace(status=404)
        return Found(404, {})

    def _file(self, names: list[str]) -> Found | None:
        path = self._inside(names)
        if path is None or not path.is_file():
            return None
        length = str(path.stat().st_size)
        return Found(200, {"Content-Type": _media_type(names[-1]), "Content-Length": length}, path)

    def _inside(self, names: list[str]) -> Path | None:
        """Returns where the names really lead, if that exists and is in the folder.

        Each must be in its folder's listing, so that its case counts on any disk.
        """
        path = self._root
        for name in filter(None, names):
            on_disk = self._names_in(path).get(unicodedata.normalize("NFC", name))
            if on_disk is None:
                return None
            path = Path(os.path.realpath(path / on_disk))
            if not path.is_relative_to(self._root):
                return None
        return path


def _names_in(folder: Path) -> dict[str, str]:
    """macOS keeps an accent apart from its letter, and git joins them on the way to the host."""
    try:
        return {unicodedata.normalize("NFC", path.name): path.name for path in folder.iterdir()}
    except PermissionError:
        raise
    except OSError:
        return {}


def _decode(name: str) -> str:
    return unquote_to_bytes(name).decode(errors="surrogateescape")


def _media_type(name: str) -> str:
    kind, packing = _TYPES.guess_type(f"/{name}", strict=False)
    if packing == "gzip" and not name.endswith(".svgz"):
        return "application/gzip"
    return kind or "application/octet-stream"
