"""The secrets that URLs carry: tokens against forged requests, and keys that log a client in."""

import re
from functools import cache

from sitemapper.heuristics.vocabulary import any_of

MASK = "***"
"""Stands for a secret of the user's own, which is put back when a request is sent."""

TRACKING = any_of("urls.parameter.tracking")
"""Matches the names of the parameters that are dropped from every URL."""

_LEFT_OUT = "-"
_NAMED_AS_SECRET = re.compile(r"(?i)token|secret|jwt|auth|sess|credential|password|key$|sid$")
_ONE_WORD = re.compile(r"[\w.~+/=%|:$-]{8,}", re.ASCII)
_RANDOM = re.compile(r"(?i)(?=.*\d)(?=.*[a-z])(?!\d{4}-\d\d-\d\dT).{20}")


def is_token(name: str, value: str) -> bool:
    """Whether a value that a browser keeps under this name may log a client in."""
    if not _ONE_WORD.fullmatch(value) or "://" in value or value.startswith("/"):
        return False
    if _NAMED_AS_SECRET.search(name):
        return not re.search(r"(?i)type|expir|provider|method|status|state|url|_at$", name)
    # The id of a user or a project is in the app's links, and opens nothing.
    return bool(_RANDOM.match(value)) and not re.search(r"(?i)id$|ids$|slug|sub$", name)


def token_in(url: str, *, has_login: bool) -> str | None:
    """Returns the name of the URL's token, if it has one."""
    found = _token(has_login).search(url) if "?" in url else None
    return found[1] if found else None


def token_params(url: str) -> list[str]:
    """Returns each NAME=VALUE of the URL that may be a secret."""
    return [found[0] for found in _token(True).finditer(url)] if "?" in url else []


def without_tokens(url: str, *, has_login: bool) -> str:
    """Leaves out the value of each token, so that the URL can be stored and shown."""
    return _token(has_login).sub(rf"\1={_LEFT_OUT}", url) if "?" in url else url


@cache
def _token(has_login: bool) -> re.Pattern[str]:
    """What a site shows to a stranger is no secret, so without a login a key does not count."""
    names = any_of("urls.parameter.token")
    if has_login:
        paging = any_of("urls.parameter.continuation")
        secret = any_of("urls.parameter.secret")
        # "key=name" sorts a table, and "key=9f86d081884c7d65" logs in.
        looks_random = (
            rf"(?:{_LEFT_OUT}(?![^&#;])|(?=[^&#;]*\d)(?=[^&#;]*[a-z])(?:[\w+/=-]|%2[bf]|%3d){{16}})"
        )
        maybe_secret = f"{any_of('urls.parameter.maybe_secret')}(?=={looks_random})"
        names = rf"{names}|(?!{paging}=)(?:{secret}|{maybe_secret})"
    return re.compile(rf"(?<=[?&;])({names})=(?!\*\*\*)[^&#;\s\"'<>)]+", re.IGNORECASE)
