"""What is known of a page beyond its record. A new fact is a field here and a line that sets it."""

import json
import sys
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from itertools import starmap
from operator import attrgetter
from typing import Literal, NamedTuple, Self

from sitemapper.heuristics.volatile import lasting_form

_TEXT_DIGITS = 14
_TARGET_DIGITS = 10


class Target(NamedTuple):
    """Another page that a page names: its canonical URL and its key."""

    url: str
    key: int


class Alternate(NamedTuple):
    """The page in another language, with the hreflang code as it is written."""

    code: str
    url: str
    key: int


class Malformed(NamedTuple):
    """A link whose href, given as it is written, is meant as a web address and is none."""

    href: str
    text: str
    in_content: bool


class Image(NamedTuple):
    """An image that a page shows."""

    url: str
    key: int
    in_content: bool


@dataclass(slots=True)
class Facts:
    """The facts of one page, stored as one value. A fact that was not collected is None."""

    readers: str | None = None
    """The names and versions of the readers that read the page, as "head:2 links:1"."""
    main_hash: str | None = None
    """A hash of the main content's text as it is shown, its link targets and its images."""
    has_main: bool | None = None
    """Whether the main content could be told from the rest. If not, it is the whole body."""
    main_words: int | None = None
    """The words of the main content, counted up to 200."""
    sketch: str | None = None
    """The words of a short main content, for `missing.nearly_same`. A long one has none."""
    own_lines: list[tuple[int, int]] | None = None
    """A sample of its own text, if it may be a filter's or a calendar's page: see newtext.py."""
    says_not_found: bool | None = None
    says_closed: bool | None = None
    """It has the words of a maintenance page. False is not stored."""
    noindex: bool | None = None
    """A meta tag or a header says noindex, to all robots or to ours."""
    search_noindex: bool | None = None
    """The page is noindex, or says so to Googlebot."""
    noindex_lines: int | None = None
    """The meta tags and header lines that say so, if any. A staging site adds one to each page."""
    unavailable_after: float | None = None
    """The Unix time after which the page asks search engines to drop it, if it names one."""
    canonical_in_markup: bool | None = None
    """If so, no Link header can replace it."""
    for_member: bool | None = None
    """With a login: the page offers to log out, and not to log in."""
    lang: str | None = None
    rearranged: bool | None = None
    """The page has streamed parts, closed tabs or the like, which `hash` misread in version 1."""
    types: str | None = None
    """The types of its structured data, as "BreadcrumbList Product"."""
    price: str | None = None
    currency: str | None = None
    availability: str | None = None
    has_scripts: bool | None = None
    rendered: bool | None = None
    """True if a browser has drawn the page."""
    script_error: str | None = None
    """What failed, if that has left a rendered page without its content."""
    held_back: str | None = None
    """What the crawl did not do for the page, if that has, and the cure."""
    render_cut: str | None = None
    """Why a rendered page may have more than was read."""
    lacks_data: bool | None = None
    """True if the data that a rendered page is named after answers 404."""
    only_by_script: Literal["", "redirect", "routes"] | None = None
    """How a page with no link to another page of its host leads on all the same."""
    malformed: tuple[Malformed, ...] | None = None
    hreflang: tuple[Alternate, ...] | None = None
    refresh: Target | Literal[False] | None = None
    """Where the page sends a browser at once, by a refresh."""
    next_page: Target | Literal[False] | None = None
    previous_page: Target | Literal[False] | None = None
    words: int | None = None
    """All the words of the main content. Only an audit collects the next five facts."""
    own_words: int | None = None
    """Those in its running text, which leaves out labels, cells and short headings."""
    signature: str | None = None
    """Of that text, in Base64. See heuristics/similarity.py."""
    has_form: bool | None = None
    """The main content has a field for a text or a password."""
    structured_faults: list[str] | None = None
    without_alt: tuple[Image, ...] | None = None

    def version(self, reader: str) -> int:
        """The version of this reader that read the page, or 0 if it did not."""
        return _versions(self.readers or "").get(reader, 0)

    def has(self, *readers: str) -> bool:
        """Whether all of these readers read the page. If not, their facts were not collected."""
        return all(map(self.version, readers))

    def is_read_like(self, other: Self, reader: str) -> bool:
        """Whether what this reader took from the two pages can be compared."""
        return self.version(reader) == other.version(reader)

    def pack(self) -> str:
        values = zip(self.__dataclass_fields__, _values_of(self), strict=True)
        return _to_json({name: value for name, value in values if value is not None})

    @classmethod
    def unpack(cls, packed: str) -> Self:
        stored = json.loads(packed or "{}")
        facts = cls(*map(stored.get, cls.__dataclass_fields__))
        # JSON has turned each named tuple into a list. A report holds the facts of every page, so
        # what most pages have alike, an empty tuple or a language, is one object.
        if facts.malformed is not None:
            facts.malformed = tuple(starmap(Malformed, facts.malformed))
        if facts.without_alt is not None:
            facts.without_alt = tuple(starmap(Image, facts.without_alt))
        if facts.hreflang is not None:
            facts.hreflang = tuple(starmap(Alternate, facts.hreflang))
        facts.lang = facts.lang and sys.intern(facts.lang)
        facts.readers = facts.readers and sys.intern(facts.readers)
        for name in ("refresh", "next_page", "previous_page"):
            if stored.get(name):
                setattr(facts, name, Target(*stored[name]))
        return facts


_values_of = attrgetter(*Facts.__dataclass_fields__)
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


@lru_cache(maxsize=64)
def _versions(readers: str) -> dict[str, int]:
    pairs = (reader.split(":") for reader in readers.split())
    return {name: int(version) for name, version in pairs}


def main_hash(text: str, targets: list[str]) -> str:
    """A hash of the main content's text, then one of the targets of its links and images."""
    of_text = sha256(text.encode()).hexdigest()[:_TEXT_DIGITS]
    of_targets = sha256(lasting_form(targets).encode()).hexdigest()[:_TARGET_DIGITS]
    return of_text + of_targets


def text_part(of_main_hash: str) -> str:
    return of_main_hash[:_TEXT_DIGITS]


def has_same_text(one_hash: str, other_hash: str) -> bool:
    return text_part(one_hash) == text_part(other_hash)
