"""Knowing a page that a visitor uses and nobody searches for: a login, a basket, a form."""

from sitemapper.heuristics.vocabulary import Guess, words
from sitemapper.web.urls import split_url

_FEW_WORDS = 80
# A manual may have a chapter on "search" or "add", so a name is not enough.
_NEED_A_FORM = ("form",)
_NEED_A_FORM_OR_FEW_WORDS = ("account", "basket", "search")


def utility_page(url: str, *, has_form: bool, main_words: int) -> Guess | None:
    """The rule is what the page is for, and the evidence is the part of its URL that says so."""
    uses = _NEED_A_FORM_OR_FEW_WORDS + (_NEED_A_FORM if has_form else ())
    parts = split_url(url)
    values = [
        value for name, value in parts.params if words("urls.parameter.command").fullmatch(name)
    ]
    last = [segment for segment in parts.segments if not segment.isdecimal()][-1:]
    for name in (*values, *last):
        word = name.rpartition(":")[2].partition(".")[0].replace("_", "-")
        for use in uses:
            is_results = use == "search" and bool(parts.query)
            is_bare = has_form or is_results or main_words < _FEW_WORDS
            if is_bare and words(f"utility.{use}").fullmatch(word):
                return Guess(use, word)
    return None
