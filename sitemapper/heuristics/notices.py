"""Knowing by its words a notice that a site is closed, and by its URL a page to log in on.

Words alone decide nothing, since a product may be "back soon" too. watch/standins.py weighs them.
"""

import re

from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.web.urls import split_url

_LONGEST_NOTICE = 600
_LONGEST_LINE = 160


def says_closed(title: str, text: str) -> bool:
    """Whether a page with this title and main text tells of maintenance, and of little else."""
    if len(text) > _LONGEST_NOTICE:
        return False
    lines = (title, *text.split("\n", 3)[:3])
    return any(words("notices.maintenance").search(line[:_LONGEST_LINE]) for line in lines)


def is_login_url(url: str) -> bool:
    login = rf"(?<![a-z]){any_of('notices.login')}(?![a-z])"
    return re.search(login, split_url(url).without_query, re.IGNORECASE) is not None
