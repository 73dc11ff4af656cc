"""Telling when two URLs are spellings of one page, or pages of one list."""

import re

from sitemapper.heuristics.vocabulary import any_of
from sitemapper.web.urls import split_url

_FILE_NAME = re.compile(rf"(?:/{any_of('urls.path.index')})?(?:\.[a-z]\w+)?/?$", re.IGNORECASE)
_PAGE_NUMBER = re.compile(rf"[/_-]{any_of('urls.path.paging')}[/_-]?\d+$", re.IGNORECASE)


def folder_of(url: str) -> str:
    """Returns "a.test/guide" for /guide/, /Guide/index.html, /guide?x=1 and /guide/page/2."""
    parts = split_url(url)
    return parts.host + _PAGE_NUMBER.sub("", _FILE_NAME.sub("", parts.path.lower(), count=1))
