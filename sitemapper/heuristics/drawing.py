"""Whether a page in the browser got its content, and if not, whose doing that is.

A failure alone proves nothing: most pages have a tracker or a widget that fails. A page is half
drawn when something failed or was held back, and the page also shows that it needed it.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cache
from typing import NamedTuple
from urllib.parse import unquote

from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.web.headers import GONE
from sitemapper.web.routes import as_path
from sitemapper.web.urls import split_url

SHORT_WORDS = 60
"""A main content with more words than this is more than a notice that something is missing."""

_FEW_WORDS = 3
_SHORTEST_MESSAGE = 12


class Kind(StrEnum):
    """What a page asks for."""

    SCRIPT = "script"
    STYLE = "style"
    DATA = "data"
    STREAM = "stream"


@dataclass(frozen=True)
class Fault:
    """A request of the page's that got no good answer."""

    url: str
    kind: Kind
    detail: str
    status: int | None = None
    is_held: bool = False
    """The crawl did not send it, so the site is not to blame."""
    is_own: bool = True
    """It is for one of the site's hosts."""

    @property
    def is_an_answer(self) -> bool:
        """A 401 or a 404 for data is something that apps expect and deal with."""
        return self.kind == Kind.DATA and self.status is not None and self.status < 500


@dataclass(frozen=True)
class View:
    """The visible main content of a page in the browser."""

    text: str = ""
    words: int = 0
    """Those of headings, buttons and placeholders do not count."""
    link_words: int = 0
    headings: int = 0
    has_media: bool = False
    has_placeholder: bool = False
    has_alert: bool = False
    has_gap: bool = False
    """A list, or an element with an id, is empty."""
    lacks_awaited: bool = False
    """Nothing matches SITEMAPPER_RENDER_WAIT."""

    @property
    def is_short(self) -> bool:
        return self.words < SHORT_WORDS

    @property
    def is_bare(self) -> bool:
        return not self.words and not self.has_media

    @property
    def is_blank(self) -> bool:
        return self.is_bare and not self.headings

    @property
    def is_loading(self) -> bool:
        return self.has_placeholder or self.lacks_awaited or self.is_blank

    @property
    def may_be_waiting(self) -> bool:
        """A word or two may be a placeholder that no list knows."""
        return self.is_loading or self.words - self.link_words <= _FEW_WORDS


@dataclass
class Drawing:
    """What was seen of a page while its scripts drew it."""

    url: str
    faults: list[Fault]
    loaded: list[str]
    """The URLs that gave it data."""
    view: View = field(default_factory=View)
    errors: list[str] = field(default_factory=list)
    """What its scripts threw."""
    loaded_at_reaction: int | None = None
    """How many of those it had when its content last changed on learning of a failed request."""
    early_errors: int | None = None
    """How many of the errors came before it learnt of any."""
    early_faults: int | None = None
    """How many of the faults came before anything was scrolled or clicked."""

    @property
    def has_reacted(self) -> bool:
        """Whether a failure changed its content, and it got nothing more after that."""
        return self.loaded_at_reaction == len(self.loaded)

    @property
    def suspects(self) -> list[Fault]:
        """The faults that may cost a page its content, the likeliest first."""
        found = [
            fault
            for fault in self.faults
            if fault.kind != Kind.STYLE
            and (_names(fault.url, self.url) or not _is_named(fault, "tracker"))
        ]
        return sorted(found, key=lambda fault: (*_rank(fault), fault.url))

    @property
    def late_faults(self) -> list[Fault]:
        """Those of the page's own requests for more, after a scroll or a click."""
        late = self.faults[self.early_faults :] if self.early_faults is not None else []
        return [fault for fault in self.suspects if fault in late and _is_essential(fault)]

    def may_still_come(self) -> bool:
        """Whether content is missing, and nothing is known that would explain it."""
        view = self.view
        if view.lacks_awaited:
            return not any(map(_is_essential, self.suspects))
        return view.is_loading and view.is_short and not self.suspects and not self.errors


class Shortfall(NamedTuple):
    """Why a page is only half drawn."""

    rule: str
    detail: str
    is_ours: bool
    """If so it is `needs_rendering`, and otherwise a `script_error`."""


def shortfall_of(drawing: Drawing, *, says_not_found: bool = False) -> Shortfall | None:
    """Returns None for a page that is whole, as far as can be told."""
    for fault in drawing.suspects:
        if rule := _shows_need_of(drawing, fault):
            return Shortfall(rule, fault.detail, fault.is_held)
    view = drawing.view
    if says_not_found or (is_missing(drawing) and not _says_failure(view) and not view.is_loading):
        return None
    if rule := _shows_trouble(drawing):
        return _blame(drawing, rule)
    return None


def is_missing(drawing: Drawing) -> bool:
    """Whether the data that bears the page's name answers 404, as /api/posts/9 for /blog/9."""
    if not drawing.view.is_short or any(_names(url, drawing.url) for url in drawing.loaded):
        return False
    gone = (fault for fault in drawing.faults if fault.is_an_answer and fault.status in GONE)
    return any(_names(fault.url, drawing.url) for fault in gone)


def is_prefetch(headers: Mapping[str, str]) -> bool:
    """Whether a request is for a page that the visitor may go to next."""
    return any(
        "prefetch" in (value if name.endswith("purpose") else name)
        for name, value in headers.items()
    )


def _shows_need_of(drawing: Drawing, fault: Fault) -> str | None:
    """Returns the rule by which the page is known to lack what this request was for."""
    view = drawing.view
    if fault.kind != Kind.DATA or fault.is_an_answer:
        return None
    if fault.is_own and not fault.is_held and _names(fault.url, drawing.url):
        return "its_own_data"
    if _is_named(fault, "incidental"):
        return None
    if view.is_short and drawing.has_reacted:
        return "reacted"
    if not fault.is_own:
        return None
    if view.is_short and view.has_gap:
        return "gap"
    if view.is_short and view.words == view.link_words and not drawing.loaded:
        return None if fault.is_held else "only_links"
    paths = {_without_numbers(url) for url in drawing.loaded}
    if fault in drawing.late_faults and not fault.is_held and _without_numbers(fault.url) in paths:
        return "rest_of_list"
    return None


def _shows_trouble(drawing: Drawing) -> str | None:
    """Returns the rule by which the page looks unfinished, whatever the cause."""
    view = drawing.view
    messages = [error.partition(": ")[2] for error in drawing.errors]
    if view.lacks_awaited:
        return "awaited"
    if any(len(message) >= _SHORTEST_MESSAGE and message in view.text for message in messages):
        return "shows_error"
    if view.has_placeholder and view.is_bare:
        return "placeholder"
    if not view.is_short or not (drawing.suspects or drawing.errors):
        return None
    if view.is_loading:
        return "placeholder" if view.has_placeholder else "blank"
    if _says_failure(view):
        return "says_failure"
    has_broken = drawing.errors or any(map(_is_essential, drawing.suspects))
    if has_broken and (view.is_bare or view.has_alert):
        return "bare" if view.is_bare else "alert"
    has_lost_script = any(f.kind == Kind.SCRIPT and _is_essential(f) for f in drawing.suspects)
    if has_lost_script and drawing.errors and (view.has_gap or not view.headings):
        return "lost_script"
    has_only_links = view.words == view.link_words and not view.headings and not view.has_media
    if (has_lost_script or drawing.errors) and has_only_links and not drawing.loaded:
        return "only_menu"
    return None


def _blame(drawing: Drawing, rule: str) -> Shortfall:
    """A script that throws for want of an answer is not the cause, but one that threw before is."""
    fault = next(iter(drawing.suspects), None)
    errors = drawing.errors
    if fault and errors:
        threw_first = drawing.early_errors and not drawing.has_reacted
        is_lost_script = fault.kind == Kind.SCRIPT
        is_harmless = fault.is_an_answer and _is_named(fault, "incidental")
        if (threw_first or is_harmless) and not is_lost_script:
            fault = None
    if fault:
        return Shortfall(rule, fault.detail, fault.is_held)
    if errors:
        return Shortfall(rule, f"a script threw {errors[0]}", is_ours=False)
    if rule == "awaited":
        return Shortfall(rule, "it never shows what SITEMAPPER_RENDER_WAIT names", is_ours=True)
    detail = "it shows only a placeholder. If it waits for a click, set SITEMAPPER_RENDER_CLICK"
    return Shortfall(rule, detail, is_ours=True)


def _is_aside(fault: Fault) -> bool:
    return fault.kind == Kind.STREAM or _is_named(fault, "incidental")


def _rank(fault: Fault) -> tuple[bool, ...]:
    return _is_aside(fault), fault.is_an_answer, not fault.is_own, fault.is_held


def _is_essential(fault: Fault) -> bool:
    return fault.is_own and not fault.is_an_answer and not _is_aside(fault)


def _says_failure(view: View) -> bool:
    return any(map(words("scripts.page.failure").search, view.text.splitlines()))


def _is_named(fault: Fault, purpose: str) -> bool:
    url = split_url(fault.url)
    return bool(_as_word(purpose).search(url.path if fault.is_own else url.without_query))


@cache
def _as_word(purpose: str) -> re.Pattern[str]:
    return re.compile(rf"(?i)(?<![a-z]){any_of(f'scripts.request.{purpose}')}(?![a-z])")


def _names(data_url: str, page_url: str) -> bool:
    """Whether a request's last segment or one of its values is the page's last segment."""
    data = split_url(data_url)
    names = [*data.segments[-1:], *(value for _, value in data.params if not value.isdigit())]
    names += [value for name, value in data.params if name.lower().endswith("id")]
    own = split_url(as_path(page_url)).segments[-1:]
    return bool(own) and _stem(own[0]) in map(_stem, names)


def _stem(name: str) -> str:
    return re.sub(r"\.[a-z]{2,4}$", "", unquote(name))


def _without_numbers(url: str) -> str:
    return re.sub(r"\d+", "", split_url(url).without_query)
