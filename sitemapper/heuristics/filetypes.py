"""Guessing from a URL whether it may be a file that the user wants saved."""

import mimetypes
from collections.abc import Sequence
from fnmatch import fnmatchcase

# Python's own table, unlike the system's, is the same on every machine.
_TYPES = mimetypes.MimeTypes()
_FAMILIES = ("image/", "video/", "audio/", "font", "javascript", "css")


def may_be_of(url: str, types: Sequence[str]) -> bool:
    """Spares the request for an image, script or style when no such type is wanted."""
    guess = _TYPES.guess_type(url.partition("?")[0], strict=False)[0] or ""
    family = next((family for family in _FAMILIES if family in guess), "")
    return any(family in wanted or fnmatchcase(guess, wanted) for wanted in types)
