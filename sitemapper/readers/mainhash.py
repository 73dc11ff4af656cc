"""The hash that says whether a page's main content has changed."""

from hashlib import sha256

from sitemapper.heuristics.volatile import lasting_form

_TEXT_DIGITS = 14
_TARGET_DIGITS = 10


def main_hash(text: str, targets: list[str]) -> str:
    """A hash of the main content's text, then one of the targets of its links and images."""
    of_text = sha256(text.encode()).hexdigest()[:_TEXT_DIGITS]
    of_targets = sha256(lasting_form(targets).encode()).hexdigest()[:_TARGET_DIGITS]
    return of_text + of_targets


def has_same_text(one_hash: str, other_hash: str) -> bool:
    return one_hash[:_TEXT_DIGITS] == other_hash[:_TEXT_DIGITS]
