"""Telling when two URLs are spellings of one page, or pages of one list."""

import re
from collections.abc import Container

from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.web.routes import as_path
from sitemapper.web.urls import split_url

_FILE_NAME = re.compile(rf"(?:/{any_of('urls.path.index')})?(?:\.[a-z]\w+)?/?$", re.IGNORECASE)
# /p/7 is as often a product as the page of a list, so it counts as a bare number.
_PAGE_NUMBER = re.compile(
    rf"[/_-](?!p[/_-]?\d){any_of('urls.path.paging')}[/_-]?\d+$", re.IGNORECASE
)
_BARE_NUMBER = re.compile(r"/(?:p[/_-]?)?\d+$")
HOME_PATH = re.compile(
    r"(?:/[a-z]{2}(?:[-_][a-z]{2})?)?(?:/(?:(?:index|default)\.\w+|home/?)?)?", re.I
)


def folder_of(url: str) -> str:
    """Returns "a.test/guide" for /guide/, /Guide/index.html, /guide?x=1 and /guide/page/2."""
    parts = split_url(as_path(url))
    return parts.host + _PAGE_NUMBER.sub("", _FILE_NAME.sub("", parts.path.lower(), count=1))


def list_of(url: str, folders: Container[str], *, is_numbered: bool) -> str:
    """Returns what all pages of one list share: the URL without its page number.

    /blog/2 is a page of a list if it says so, or if /blog is among `folders`. /product/2 is none.
    """
    folder = folder_of(url)
    shorter = _BARE_NUMBER.sub("", folder)
    if is_numbered or shorter in folders:
        folder = shorter
    kept = (param for param in split_url(as_path(url)).params if not _is_page_number(*param))
    return f"{folder}?{'&'.join(map('='.join, kept))}"


def has_page_number(url: str) -> bool:
    """True for /blog/page/2/ and /shop?page=2."""
    parts = split_url(as_path(url))
    in_path = _PAGE_NUMBER.search(parts.path.rstrip("/"))
    return bool(in_path) or any(_is_page_number(*param) for param in parts.params)


def _is_page_number(name: str, value: str) -> bool:
    is_paging = bool(words("urls.parameter.paging").fullmatch(name))
    return is_paging and value.isdecimal() and not name.lower().endswith("id")
