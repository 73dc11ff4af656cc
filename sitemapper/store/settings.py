"""Comparing the settings that two runs have stored, one of which may be of the first release."""

from collections.abc import Mapping
from typing import Any

# The first release had no such settings, and acted as these values say.
_AS_IN_THE_FIRST_RELEASE = {
    "REDIRECT_ENABLED": True,
    "SITEMAPPER_AUDIT": False,
    "SITEMAPPER_COOKIES": False,
    "SITEMAPPER_DOCUMENT_ROOT": False,
    "SITEMAPPER_FOLLOW_ACTIONS": False,
    "SITEMAPPER_FOLLOW_LINKS": True,
}


def completed(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A run's stored settings, with those that its release did not have yet."""
    return {**_AS_IN_THE_FIRST_RELEASE, **settings}


def differing_settings(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The names of the settings that two runs did not share."""
    before = completed(old)
    names = []
    for name, value in completed(new).items():
        if name == "SITEMAPPER_TRAP_LIMITS":
            same = all(before[name].get(limit, most) == most for limit, most in value.items())
        elif name == "SITEMAPPER_CONTENT" and "SITEMAPPER_AUDIT" not in old.keys() & new.keys():
            # The first release stored "body" both when it was set and when it was unset.
            same = (before[name] or "body") == (value or "body")
        else:
            same = before.get(name, value) == value
        if not same:
            names.append(name)
    return names
