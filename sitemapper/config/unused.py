"""Warnings about settings that a user has set and that nothing of ours reads."""

from collections.abc import Iterator
from difflib import get_close_matches

from scrapy.settings import BaseSettings

from sitemapper import settings as defaults

_REPLACED = {
    "AUTOTHROTTLE_ENABLED": "the delay always grows when a host is under strain",
    "HTTPCACHE_ENABLED": "see SITEMAPPER_REVISIT and SITEMAPPER_ARCHIVE",
    "JOBDIR": "every run can be resumed from its store",
    "URLLENGTH_LIMIT": "see url_length in SITEMAPPER_TRAP_LIMITS",
}


def unused_settings(settings: BaseSettings) -> Iterator[str]:
    """These are only warnings, since a user's own component may read any name."""
    for name, instead in _REPLACED.items():
        if settings.getpriority(name) and settings[name]:
            yield f"{name} has no effect: {instead}."
    ours = [name for name in dir(defaults) if name.isupper()]
    for name in map(str, settings):
        if name not in ours and settings.getpriority(name):
            for near in get_close_matches(name.upper(), ours, n=1, cutoff=0.9):
                yield f"sitemapper has no setting {name}. Did you mean {near}?"
