"""Errors that reach the user as one message and an exit code, without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches


class SitemapperError(Exception):
    """The work could not be done."""

    exit_code = 1


class UsageError(SitemapperError):
    """An argument or a setting is wrong."""

    exit_code = 2


class UntrustedRun(SitemapperError):
    """What was asked for would mislead, since the run has not seen the site as it is."""

    exit_code = 3


class StoreError(SitemapperError):
    """The store cannot be opened, read or written."""


def suggestion(wrong: str, known: Iterable[str]) -> str:
    """A sentence with the nearest right spelling, or with all of them if none is near."""
    names = {name.lower(): name for name in known}
    if near := get_close_matches(wrong.lower(), names, n=1):
        return f"Did you mean {names[near[0]]}?"
    return f"Choose from: {', '.join(names.values())}." if names else "There are none."
