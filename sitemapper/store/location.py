"""Where the sites' stores and files are."""

import re
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

_LONGEST_NAME = 100
WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Location:
    """SITEMAPPER_DIR and SITEMAPPER_STORE."""

    directory: Path
    database: str = field(default="", repr=False)

    def folder(self, site: str) -> Path:
        return self.directory / site

    def sqlite_file(self, site: str) -> Path:
        return self.folder(site) / "store.sqlite"


def folder_name(text: str) -> str:
    """A name that is safe on any file system."""
    name = re.sub(r"[^\w.-]+", "_", text).strip("._") or "site"
    if len(name.encode()) > _LONGEST_NAME:
        head = name.encode()[: _LONGEST_NAME - 9].decode(errors="ignore")
        name = f"{head}-{sha256(name.encode()).hexdigest()[:8]}"
    return f"site_{name}" if WINDOWS_DEVICE.match(name) else name
