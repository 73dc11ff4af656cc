"""The words that differ between two texts, at a bounded cost."""

from collections.abc import Iterator
from difflib import SequenceMatcher

MOST_PASSAGES = 50
MOST_WORDS_A_PASSAGE = 200

# The matcher takes quadratic time. A longer stretch is shown whole, as removed and added.
_MOST_COMPARED = 2_000


def changed_words(old: str, new: str) -> dict[str, list[str]]:
    """Returns the passages that were "removed" and "added". The texts have a line for a block."""
    removed = []
    added = []
    for old_lines, new_lines in _differing(old.split("\n"), new.split("\n")):
        old_words = " ".join(old_lines).split()
        new_words = " ".join(new_lines).split()
        for gone, come in _differing(old_words, new_words):
            removed.append(gone)
            added.append(come)
    return {"removed": _passages(removed), "added": _passages(added)}


def _differing(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    start = _shared_start(old, new)
    end = _shared_start(old[start:][::-1], new[start:][::-1])
    old = old[start : len(old) - end]
    new = new[start : len(new) - end]
    if len(old) * len(new) > _MOST_COMPARED**2:
        yield old, new
        return
    matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MOST_COMPARED // 4)
    for step, old_from, old_to, new_from, new_to in matcher.get_opcodes():
        if step != "equal":
            yield old[old_from:old_to], new[new_from:new_to]


def _shared_start(old: list[str], new: list[str]) -> int:
    for number, (one, other) in enumerate(zip(old, new, strict=False)):
        if one != other:
            return number
    return min(len(old), len(new))


def _passages(stretches: list[list[str]]) -> list[str]:
    stretches = [words for words in stretches if words]
    passages = []
    for words in stretches[:MOST_PASSAGES]:
        passage = " ".join(words[:MOST_WORDS_A_PASSAGE])
        if len(words) > MOST_WORDS_A_PASSAGE:
            passage += f" [{len(words) - MOST_WORDS_A_PASSAGE:,} more words]"
        passages.append(passage)
    if len(stretches) > MOST_PASSAGES:
        passages.append(f"[{len(stretches) - MOST_PASSAGES:,} more passages]")
    return passages
