"""How alike two long texts are, from a few bytes of each (MinHash with one permutation).

A text is the set of its phrases of three words. Each phrase's hash falls in one of 96 bins, and the
signature has a byte of the least hash in each. Two texts agree in as many bins as they share
phrases. Those that agree in a whole *band* of bins are worth comparing, and no others are.
"""

import re
from collections.abc import Iterator
from zlib import crc32

BINS = 96
_BAND = 6
_MOST_WORDS = 20_000
# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\s\u0e00-\u0e7f\u3040-\u9fff]+")


def split_words(text: str) -> list[str]:
    return text.split() if text.isascii() else _WORD.findall(text)


def signature(words: list[str]) -> bytes:
    """A bin that no phrase falls in is 0."""
    words = words[:_MOST_WORDS]
    phrases = map(" ".join, zip(words, words[1:], words[2:], strict=False))
    hashes = sorted(map(crc32, map(str.encode, phrases)), reverse=True)
    least = {number % BINS: number for number in hashes}
    return bytes(least[n] // BINS % 255 + 1 if n in least else 0 for n in range(BINS))


def bands(signature: bytes) -> Iterator[tuple[int, bytes]]:
    for start in range(0, BINS, _BAND):
        band = signature[start : start + _BAND]
        if band.count(0) <= _BAND // 2:
            yield start, band


def similarity(one: bytes, other: bytes) -> float:
    """The share of phrases that both texts have, of those that either has."""
    agreements = [a == b for a, b in zip(one, other, strict=True) if a or b]
    return sum(agreements) / len(agreements) if agreements else 0
