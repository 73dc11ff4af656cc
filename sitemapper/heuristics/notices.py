"""Knowing by its words a notice that a site is closed.

Words alone decide nothing, since a product may be "back soon" too. watch/standins.py weighs them.
"""

from sitemapper.heuristics.vocabulary import words

_LONGEST_NOTICE = 600
_LONGEST_LINE = 160


def says_closed(title: str, text: str) -> bool:
    """Whether a page with this title and main text tells of maintenance, and of little else."""
    if len(text) > _LONGEST_NOTICE:
        return False
    lines = (title, *text.split("\n", 3)[:3])
    return any(words("notices.maintenance").search(line[:_LONGEST_LINE]) for line in lines)
