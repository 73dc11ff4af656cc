"""Start URLs as people type and paste them."""

import re

from sitemapper.web.urls import resolve

# What a copy from a mail, a chat or a spreadsheet leaves around a URL: white space, quotes, and
# marks that are not shown, such as those for the direction of writing.
PADDING = (
    " \t\r\n\xa0\u202f\u3000\x1a'\"<>\u201c\u201d\u2018\u2019\ufeff\u2060\u061c"
    "\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
)

# In "localhost:8000/" and "user:password@host" the colon follows no scheme.
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))(?![^/]*@)", re.IGNORECASE)
_NOT_WEB = re.compile(r"(?:mailto|tel|javascript):|[/.\\~](?!/)|[.~]/|https?//", re.IGNORECASE)
_WEB_SCHEME = re.compile(r"https?://", re.IGNORECASE)
_HOST_AND_PATH = re.compile(
    r"""(?://)?
        (?:[^\s/@:]+:[^\s/@]+@)?                                         # user:password@
        (?:(?:[\w-]+\.)+[^\W\d_][\w-]+|localhost|\d+(?:\.\d+){3}|\[[\da-f:]+\])
        (?::\d+)?(?:[/?\#].*)?""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)


def parse_start_url(text: str) -> str | None:
    """The URL that the text stands for, which is https if it has no scheme."""
    text = text.strip(PADDING)
    if not text or _NOT_WEB.match(text):
        return None
    if _HAS_SCHEME.match(text):
        return resolve(text)
    return resolve("https://" + text.removeprefix("//"))


def has_web_scheme(text: str) -> bool:
    return bool(_WEB_SCHEME.match(text))


def looks_like_url(text: str) -> bool:
    """Stricter than `parse_start_url`, which takes any word for a host's name."""
    return has_web_scheme(text) or bool(_HOST_AND_PATH.fullmatch(text))
