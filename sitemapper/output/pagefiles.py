"""`export markdown`: a file for each page, under a name that is safe on every system."""

import json
import re
import unicodedata
from collections.abc import Iterator
from hashlib import sha256
from pathlib import PurePosixPath
from urllib.parse import unquote

from sitemapper.store.location import WINDOWS_DEVICE
from sitemapper.store.sites import RunStore
from sitemapper.web.routes import as_path
from sitemapper.web.text import printable
from sitemapper.web.urls import split_url

_UNSAFE = re.compile(r"[^\w.-]+")
_PAGE_ENDING = re.compile(r"\.(?:x?html?|php|aspx?|jsp)$", re.IGNORECASE)
_MOST_NAME_BYTES = 80
_MOST_PATH_BYTES = 180


def page_files(store: RunStore) -> Iterator[tuple[PurePosixPath, str]]:
    """The path and the text of the file of each HTML page that answered with success."""
    names = FileNames()
    written = set()
    for page, document, _ in store.pages.whole():
        is_read = page.document and not page.error and 200 <= (page.status or 0) < 300
        if is_read and page.final_key not in written:
            written.add(page.final_key)
            markdown = store.pages.record(page, document, ["markdown"])["markdown"]
            front = f"url: {_quoted(page.final_url)}\ntitle: {_quoted(document.title)}"
            yield names.of(page.final_url), f"---\n{front}\n---\n\n{markdown}\n"


def _quoted(text: str) -> str:
    """A string of JSON is one of YAML too."""
    return json.dumps(printable(text), ensure_ascii=False)


class FileNames:
    """Names files after URLs, as a.test/guide/index.md for https://a.test/guide/.

    A hash of the URL is added for a query, and where two names would be one on a file system that
    ignores case.
    """

    def __init__(self) -> None:
        self._taken: set[str] = set()

    def of(self, url: str) -> PurePosixPath:
        parts = split_url(as_path(url))
        *folders, last = (parts.host + parts.path).split("/")
        name = _safe(_PAGE_ENDING.sub("", last) or "index")
        folders = [_safe(folder) for folder in folders]
        while len(folders) > 1 and len("/".join([*folders, name]).encode()) > _MOST_PATH_BYTES:
            folders.pop()
        path = "/".join([*folders, name])
        if parts.query or path.casefold() in self._taken:
            path += f"-{sha256(url.encode()).hexdigest()[:12]}"
        self._taken.add(path.casefold())
        return PurePosixPath(f"{path}.md")


def _safe(segment: str) -> str:
    name = _UNSAFE.sub("_", unicodedata.normalize("NFC", unquote(segment)))
    name = name.encode()[:_MOST_NAME_BYTES].decode(errors="ignore").strip(".-") or "_"
    if WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    # A folder must not take the name of a page's file.
    return f"{name}_" if name.lower().endswith(".md") else name
