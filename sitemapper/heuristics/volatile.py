"""What differs from one load or deploy to the next although nobody edited it.

That is "2 days ago" and a clock in a text, and a token, a version or a build's hash in a URL.
"""

import re
from functools import cache, lru_cache

from sitemapper.heuristics.vocabulary import any_of, word_list, words

_LONGEST_DATELINE = 120
_IDS = ("urls.parameter.id", "urls.parameter.maybe_id")
_SHORT_PAGE = 2_000
"""One that names no language is searched in all. A longer one is taken for English."""
_NEAR = 40
_DIGIT = re.compile(r"\d")
_CLOCK = re.compile(
    r"\b\d\d?:\d\d:\d\d(?:\.\d+)?|\b\d+\.\d+ ?(?:s|secs?|seconds|ms)\b|\b\d+ ?(?:ms|queries)\b"
)

_STATIC_ENDINGS = (
    *(".css", ".js", ".mjs", ".png", ".jpg", ".jpeg", ".gif", ".webp", ".avif", ".svg", ".ico"),
    *(".woff", ".woff2", ".mp4", ".webm"),
)
_STATIC = rf"\.(?:{'|'.join(ending[1:] for ending in _STATIC_ENDINGS)})"
# A static file has nothing to choose by a number, where a forum's `?t=7` names a topic.
_FILE_VERSION = re.compile(r"(?i)(?:(?:t|v|ver|version|rev|hash|build)=)?[\da-fv._-]+")
_HEX = r"(?=[a-f]*\d)(?=\d*[a-f])[\da-f]"
# As in logo.3f9a8c1b.png. A file whose whole name is a hash is an upload, and another is another.
_HASH_IN_A_NAME = re.compile(rf"[._-](?<=[^\W_].){_HEX}{{7,64}}(?=(?:\.\w+)?{_STATIC}(?:$|[?&]))")
_BUILT_FOLDERS = r"(?:assets|static|_astro|_nuxt|_next|_app|build|dist|deploys?|releases?)"
_BUILT_FOLDER = re.compile(f"{_BUILT_FOLDERS}/")
# Vite's hashes, as in /assets/logo-BxK3_a9Z.png, have any letter.
_HASH_OF_A_BUILT_FILE = re.compile(
    rf"(\b{_BUILT_FOLDERS}/[^?]*?\w)[.-](?=[\w-]{{1,7}}[A-Z])(?![A-Z][a-z]{{3}})[\w-]{{8}}(?={_STATIC})"
)
_DEPLOY_FOLDER = re.compile(
    rf"(\b{_BUILT_FOLDERS})/(?:{_HEX}{{7,64}}|(?:version|v)?\d{{9,14}}|(?=[\w-]*[A-Z])[\w-]{{21}})"
    rf"(?=/[^?]*{_STATIC})"
)
_NUMBER_OR_HASH = re.compile(r"(?i)v?[\d._-]+|[\da-f]{6,}")
# Under any name but an id's, these values are a Unix time or a random token.
_TIME_OR_TOKEN = re.compile(r"(?i)1[5-9]\d{8}(?:\d{3}|\d{9}|\.\d+)?|(?=\d*[a-f])[\da-f]{16,}")
# A site may spread its images over numbered hosts, and pick one by chance on each load.
_NUMBERED_HOST = re.compile(r"//(|[is]|img|images?|cdn|static|media|assets?)-?\d\d?\.(?=[a-z])")


def has_relative_time(text: str, language: str) -> bool:
    """A look at a whole page's text. Only the surroundings of a few words are searched."""
    for sign in _signs(language[:2].lower() or ("en" if len(text) > _SHORT_PAGE else "")):
        at = text.find(sign)
        while at >= 0:
            if _relative_time(in_years=True).search(text[max(0, at - _NEAR) : at + _NEAR]):
                return True
            at = text.find(sign, at + 1)
    return False


def may_tell_a_time(text: str) -> bool:
    return _any_sign().search(text) is not None


def without_relative_times(nodes: list[str]) -> str:
    """Joins the texts of some nodes. A time may span two, as in "<abbr>2 days</abbr> ago"."""
    kept = [""]
    for text in map(_without_relative_time, nodes):
        pair = kept[-1] + text
        rest = _without_relative_time(pair)
        if rest == pair:
            kept.append(text)
        else:
            kept[-1] = rest
    return "".join(kept)


def _without_relative_time(text: str) -> str:
    """For a short text. In a paragraph, such words are the author's."""
    line = text.strip()
    if len(line) > _LONGEST_DATELINE or not may_tell_a_time(line):
        return text
    if _relative_time(in_years=True).fullmatch(line):
        return ""
    return _relative_time(in_years=False).sub("", text)


def without_clock(text: str) -> str:
    """For a header or a footer, which may tell when the page was made and how long that took."""
    return _CLOCK.sub("", text) if _DIGIT.search(text) else text


@lru_cache(maxsize=64)
def _signs(language: str) -> list[str]:
    """Those of English and of the page's language, or all if the page names none."""
    signs = (entry.partition(":") for entry in word_list("blocks.time.signs"))
    return [sign for code, _, sign in signs if code in ("en", language) or not language]


@cache
def _any_sign() -> re.Pattern[str]:
    return re.compile("|".join(map(re.escape, _signs(""))))


@cache
def _relative_time(*, in_years: bool) -> re.Pattern[str]:
    """With years it minds no word's edges, since a page's whole text runs its blocks together."""
    about, amount, after, before, whole = (
        any_of(f"blocks.time.{name}") for name in ("about", "amount", "after", "before", "whole")
    )
    units = ["blocks.time.unit", "blocks.time.years"] if in_years else ["blocks.time.unit"]
    part = rf"{amount}\s*{any_of(*units)}"
    span = rf"(?:{about}\s)?{part}(?:,?\s{part})?"
    phrase = rf"(?:{span}\s{after}|{before}\s{span}|{whole})"
    return re.compile(phrase if in_years else rf"\b{phrase}(?![a-z])", re.IGNORECASE)


def lasting_form(targets: list[str]) -> str:
    """The URLs as one text, without what may differ on every load."""
    lasting = [
        _lasting_part(url) if "?" in url or url.endswith(_STATIC_ENDINGS) else url
        for url in targets
    ]
    joined = "\0".join(lasting)
    if "//" not in joined:
        return joined
    # http and https are one page.
    return _NUMBERED_HOST.sub(r"//\1.", joined.replace("https://", "http://"))


def without_file_version(url: str) -> str:
    """/site.css for /site.css?v=7 and for /site.3f9a8c1b.css, which each build may name anew."""
    address, _, query = url.partition("?")
    if address.lower().endswith(_STATIC_ENDINGS):
        if query:
            query = "" if _FILE_VERSION.fullmatch(query) else _without_builds(query)
        if _BUILT_FOLDER.search(address):
            address = _DEPLOY_FOLDER.sub(r"\1", _HASH_OF_A_BUILT_FILE.sub(r"\1", address))
    # An image service has the file's name in its query.
    return _HASH_IN_A_NAME.sub("", f"{address}?{query}" if query else address)


def _without_builds(query: str) -> str:
    is_a_build = words("urls.parameter.build").fullmatch
    return "&".join([each for each in query.split("&") if not is_a_build(each.partition("=")[0])])


@lru_cache(maxsize=4096)
def _lasting_part(url: str) -> str:
    address, _, query = without_file_version(url).partition("?")
    if not query:
        return address
    kept = [parameter for parameter in query.split("&") if not _is_volatile(parameter)]
    return f"{address}?{'&'.join(kept)}".removesuffix("?")


@lru_cache(maxsize=1024)
def _is_volatile(parameter: str) -> bool:
    name, _, value = parameter.rpartition("=")
    if words("urls.parameter.volatile").fullmatch(name.partition("=")[0]):
        return True
    if words("urls.parameter.version").fullmatch(name):
        return bool(_NUMBER_OR_HASH.fullmatch(value))
    return bool(_TIME_OR_TOKEN.fullmatch(value)) and not words(*_IDS).fullmatch(name)
