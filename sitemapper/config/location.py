"""Where the runs are stored. Every command reads this first, so it also refuses unknown names."""

from difflib import get_close_matches
from pathlib import Path

from scrapy.settings import BaseSettings

from sitemapper import settings as defaults
from sitemapper.config.values import Values
from sitemapper.errors import UsageError, suggestion
from sitemapper.store.location import Location

_PREFIX = "SITEMAPPER_"


def read_location(settings: BaseSettings) -> Location:
    """Settings: SITEMAPPER_DIR, SITEMAPPER_STORE."""
    _refuse_unknown_settings(settings)
    values = Values(settings)
    database = values.text("SITEMAPPER_STORE")
    if database and not database.startswith(("postgresql://", "postgres://")):
        raise UsageError("SITEMAPPER_STORE must be a URL: postgresql://USER:PASSWORD@HOST/DATABASE")
    directory = values.text("SITEMAPPER_DIR")
    if not directory:
        raise UsageError("SITEMAPPER_DIR must name a folder.")
    return Location(Path(directory).expanduser(), database)


def _refuse_unknown_settings(settings: BaseSettings) -> None:
    known = [name for name in dir(defaults) if name.startswith(_PREFIX)]
    for name in map(str, settings):
        if name.upper().startswith("SITEMAP") and name not in known:
            raise UsageError(f"Unknown setting {name}. {_nearest(name) or suggestion('', known)}")


def _nearest(name: str) -> str | None:
    # The shared prefix would make every name look near.
    names = {full.removeprefix(_PREFIX): full for full in dir(defaults) if full.isupper()}
    for near in get_close_matches(name.upper().partition("_")[2], names, n=1, cutoff=0.5):
        return f"Did you mean {names[near]}?"
    return None
