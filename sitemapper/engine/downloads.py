"""Saving files under the hash of their content (SITEMAPPER_DOWNLOAD_TYPES)."""

import mimetypes
import os
import re
from hashlib import sha256
from pathlib import Path

from sitemapper.errors import SitemapperError
from sitemapper.store.files import SavedFile

# Python's own table, unlike the system's, gives the same names on every machine.
_TYPES = mimetypes.MimeTypes()
_EXTENSIONS = {
    "application/gzip": ".gz",
    "application/javascript": ".js",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/xml": ".xml",
    "image/jpg": ".jpg",
    "image/webp": ".webp",
    "image/x-icon": ".ico",
    "text/javascript": ".js",
}
_OWN_EXTENSION = re.compile(r"\.[a-z0-9]{1,5}$")


def save_file(folder: Path, url: str, media_type: str, body: bytes) -> SavedFile:
    name = sha256(body).hexdigest() + _extension(url, media_type)
    path = folder / "files" / name
    try:
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            # Outside files/, so that a kill leaves no half a file there.
            partial = folder / f"partial-{os.getpid()}"
            partial.write_bytes(body)
            partial.replace(path)
    except OSError as error:
        raise SitemapperError(f"Cannot save {path}: {error.strerror}.") from None
    return SavedFile(url, f"files/{name}", media_type, len(body))


def _extension(url: str, media_type: str) -> str:
    known = _EXTENSIONS.get(media_type) or _TYPES.guess_extension(media_type, strict=False)
    if known and media_type != "application/octet-stream":
        return known
    own = _OWN_EXTENSION.search(url.partition("?")[0].lower())
    return own[0] if own else ".bin"
