"""Knowing a page that answers 200 and is in truth missing, or closed for maintenance.

A missing page says so, in a language of words/notices.toml. Or, in any language, it is nearly the
same as the page that its site shows for a made-up URL.
"""

import re
from base64 import b64decode, b64encode
from functools import cache
from urllib.parse import unquote
from zlib import crc32

from sitemapper.heuristics import vocabulary
from sitemapper.heuristics.vocabulary import any_of
from sitemapper.readers.facts import Facts
from sitemapper.readers.links import Link
from sitemapper.web.urls import split_url

# A missing page has a few sentences at most, besides its links. An article about errors has more.
_LONGEST_MISSING_PAGE = 3000
_MOST_PROSE = 600
_MOST_PROSE_BY_NUMBER = 250
_LONGEST_LINE = 200
_LONGEST_NOTICE = 600
_LONGEST_NOTICE_LINE = 160

_ERROR = any_of("notices.missing.error")
_NUMBER = rf"(?:(?:http|{_ERROR}) )*404(?: (?:{_ERROR}|错误|エラー))?"
_APOLOGY = any_of("notices.missing.apology")
_SEPARATOR = re.compile(r"[|–—·•»]|::| - ")
_SENTENCE_END = re.compile(r"(?<=[.!。])\s")
_MARKS = re.compile(r"\W+")

_NO_PAGES = ("file ", "resource ")
_FEWEST_WORDS_OF_AN_ARTICLE = 6
_ERROR_ADDRESS = re.compile(
    r"(?:/(?:[a-z]{2}(?:[-_][a-z]{2})?|errors?|pages|static))*"
    r"/(?:(?:error|page)?[-_]?404(?:[-_]?(?:error|page))?|(?:404[-_]?)?(?:page[-_]?)?not[-_]?found)"
    r"(?:\.\w+|/)?",
    re.IGNORECASE,
)

_SKETCH_BYTES = 48
_LONGEST_SKETCHED = 1000
# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_IDEOGRAPH = re.compile(r"[\u3040-\u9fff]")
# A URL that the page repeats, a time or a request's number.
_ECHO = re.compile(r"[/\d]")


def says_not_found(title: str, text: str, links: list[Link]) -> bool:
    """Whether the title or the first lines of a short main text say that the page is missing."""
    if len(text) > _LONGEST_MISSING_PAGE:
        return False
    prose = len(text) - sum(len(link.text) for link in links if link.in_content)
    if prose > _MOST_PROSE:
        return False
    lines = [line for line in (title, *text.split("\n", 2)[:2]) if len(line) <= _LONGEST_LINE]
    for line in lines:
        for part in _SEPARATOR.split(line.lower()):
            words = _MARKS.sub(" ", part).strip()
            if words and _is_statement(words, prose):
                return True
            first_sentence = _MARKS.sub(" ", _SENTENCE_END.split(part)[0]).strip()
            if _statement().fullmatch(first_sentence):
                return True
    return False


def says_closed(title: str, text: str) -> bool:
    """Whether a page with this title and main text tells of maintenance, and of little else.

    Words alone decide nothing, since a product may be "back soon". watch/standins.py weighs them.
    """
    if len(text) > _LONGEST_NOTICE:
        return False
    lines = (title, *text.split("\n", 3)[:3])
    maintenance = vocabulary.words("notices.maintenance")
    return any(maintenance.search(line[:_LONGEST_NOTICE_LINE]) for line in lines)


def is_error_address(url: str) -> bool:
    """Whether this is where a site keeps its page for missing URLs, as /404.html is."""
    return bool(_ERROR_ADDRESS.fullmatch(split_url(url).path))


def explains_the_error(url: str, title: str, main_words: int) -> bool:
    """Whether a page that says "not found" in its title is an article about that message.

    /help/file-not-found is named for it. A site that has lost a page does not call it a file.
    """
    if is_error_address(url) or main_words < _FEWEST_WORDS_OF_AN_ARTICLE:
        return False
    path = _MARKS.sub(" ", unquote(split_url(url).path).replace("_", " ").lower())
    for part in _SEPARATOR.split(title.lower()):
        words = _MARKS.sub(" ", part).strip()
        if _statement().fullmatch(words):
            return words in path or words.startswith(_NO_PAGES)
    return False


def _is_statement(words: str, prose: int) -> bool:
    if "404" in words and re.fullmatch(rf"(?:(?:{_APOLOGY}) )?{_NUMBER}", words):
        return prose <= _MOST_PROSE_BY_NUMBER
    return bool(_statement().fullmatch(words))


@cache
def _statement() -> re.Pattern[str]:
    extra = f"(?:{_APOLOGY}|{_NUMBER}|{_ERROR})"
    sentence = any_of("notices.missing.sentence").replace("THING", any_of("notices.missing.thing"))
    return re.compile(f"(?:{extra} )*{sentence}(?: {extra})*")


def sketch(text: str) -> str:
    """A bit for each distinct word of a short text, chosen by the word's hash."""
    if len(text) > _LONGEST_SKETCHED:
        return ""
    bits = 0
    for word in set(_IDEOGRAPH.sub(r" \g<0> ", text.lower()).split()):
        if word.isalpha() or not _ECHO.search(word):
            bits |= 1 << crc32(word.encode()) % (8 * _SKETCH_BYTES)
    return b64encode(bits.to_bytes(_SKETCH_BYTES)).decode() if bits else ""


def nearly_same(one: Facts, other: Facts) -> bool:
    """Whether two pages have the same main content, or short ones that differ in a word or two."""
    if not one.main_words or not other.main_words:
        return False
    if one.main_hash == other.main_hash:
        return True
    if not one.sketch or not other.sketch:
        return False
    first = int.from_bytes(b64decode(one.sketch))
    second = int.from_bytes(b64decode(other.sketch))
    differing = (first ^ second).bit_count()
    shared = (first & second).bit_count()
    return differing <= min(4, shared // 3)
