"""The words and the links that differ between two copies of a page, at a bounded cost."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher

from sitemapper.heuristics.volatile import lasting_form
from sitemapper.store.links import StoredLink

MOST_PASSAGES = 50
MOST_WORDS_A_PASSAGE = 200
MOST_TARGETS = 50

_NOT_SHOWN = ("script", "link", "meta", "next", "prev", "feed", "og:image")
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
    stretches = [list(words) for words in dict.fromkeys(map(tuple, stretches)) if words]
    passages = []
    for words in stretches[:MOST_PASSAGES]:
        passage = " ".join(words[:MOST_WORDS_A_PASSAGE])
        if len(words) > MOST_WORDS_A_PASSAGE:
            passage += f" [{len(words) - MOST_WORDS_A_PASSAGE:,} more words]"
        passages.append(passage)
    if len(stretches) > MOST_PASSAGES:
        passages.append(f"[{len(stretches) - MOST_PASSAGES:,} more passages]")
    return passages


def changed_targets(
    old: list[StoredLink], new: list[StoredLink], locate: Callable[[str], str] = str
) -> dict[str, list[str]]:
    """Returns the URLs of the links and images that were "removed" and "added"."""
    before = _targets(old, locate)
    now = _targets(new, locate)
    removed = [url for form, url in before.items() if form not in now]
    added = [url for form, url in now.items() if form not in before]
    return {"removed": _bounded(removed), "added": _bounded(added)}


def _targets(links: list[StoredLink], locate: Callable[[str], str]) -> dict[str, str]:
    """By their lasting form."""
    return {
        lasting_form([locate(link.url), link.fragment]): f"{link.url}#{link.fragment}".rstrip("#")
        for link in links
        if link.element not in _NOT_SHOWN
    }


def _bounded(urls: list[str]) -> list[str]:
    if len(urls) <= MOST_TARGETS:
        return urls
    return [*urls[:MOST_TARGETS], f"[{len(urls) - MOST_TARGETS:,} more links]"]
