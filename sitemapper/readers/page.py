"""What a reader is: a function that takes one thing from a parsed page into its document."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from turbohtml import Element

from sitemapper.heuristics.content import MainContent, open_closed_panels
from sitemapper.readers.facts import Facts
from sitemapper.readers.head import Head
from sitemapper.readers.links import Link
from sitemapper.web import visible
from sitemapper.web.headers import HeaderLines
from sitemapper.web.markup import Markup, decode
from sitemapper.web.urls import Url

if TYPE_CHECKING:
    from sitemapper.readers.document import Parser


@dataclass
class Document:
    """What was read from one page. The record's keys have the same names."""

    body: bytes = b""
    encoding: str = "utf-8"
    title: str = ""
    description: str = ""
    canonical: Url | None = None
    h1: list[str] = field(default_factory=list)
    h2: list[str] = field(default_factory=list)
    h3: list[str] = field(default_factory=list)
    content_hash: str = ""
    links: list[Link] = field(default_factory=list)
    links_found: int = 0
    raw_links: int = 0
    not_http: int = 0
    actions: dict[int, str] = field(default_factory=dict)
    """By their keys, the URLs that it links to only in order to act, with the evidence."""
    anchors: list[str] = field(default_factory=list)
    """The names that a link's fragment can lead to."""
    needs_rendering: bool = False
    fields: dict[str, str | list[str] | None] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    blocks: bytes | None = None
    """What the diff compares, as readers/blocks.py packs it."""
    extras: dict[str, Any] = field(default_factory=dict)
    """The extras that are read from the page, and its `lines` if the diff is to show words."""

    @cached_property
    def html(self) -> bytes:
        """The page in UTF-8."""
        return decode(self.body, self.encoding).encode()


class Stage(IntEnum):
    """How much is left of the page's one tree when a reader sees it. No reader changes the tree."""

    WHOLE = 0
    TEXT = 1
    """Scripts, styles and elements with the attribute `hidden` are gone, and so is all that
    SITEMAPPER_CONTENT_IGNORE matches."""
    SHOWN = 2
    """So is what a style hides. This is what a visitor sees."""
    MAIN = 3
    """So is the boilerplate, and lists and tables are plain blocks."""


class When(Enum):
    """Which crawls run a reader."""

    ALWAYS = auto()
    """The record, the crawl or the diff needs it."""
    AUDIT = auto()
    LOGIN = auto()
    EXTRA = auto()
    """SITEMAPPER_EXTRAS has the reader's name."""


class Reader(NamedTuple):
    """One thing that is read from a page.

    Raise `version` when the same page would be read differently. The crawls that run this reader
    then fetch their pages whole once, and the diff knows not to compare the two readings.
    """

    name: str
    version: int
    when: When
    stage: Stage
    read: Callable[["Page"], None]


class Page:
    """One page while it is being read. Readers fill in its `document` and `facts`."""

    def __init__(self, parser: "Parser", body: bytes, url: str, headers: HeaderLines) -> None:
        self.parser = parser
        self.url = parser.resolver.url(url) or Url(url, url, "", 0)
        self.headers = headers
        self.markup = Markup(body, headers.get("content-type", ""))
        open_closed_panels(self.markup)
        self.head = Head(self.markup, url, headers, parser.resolver)
        self.main = MainContent(self.markup, parser.content)
        self.document = Document(body, self.markup.encoding)
        self.facts = self.document.facts
        self.hidden: set[Element] = set()
        """From SHOWN on, the elements that can hold a link and that a visitor does not see."""
        self.main_text = ""
        """From MAIN on, the main content with a line for each block."""
        self.shown_targets: list[str] = []
        """Once the links are read, where the visible ones of the main content lead."""

    def enter(self, stage: Stage) -> None:
        """Takes out of the tree what this stage no longer has."""
        if stage is Stage.TEXT:
            visible.remove_unseen(self.markup)
            if self.parser.ignore:
                visible.remove_ignored(self.markup, self.parser.ignore)
        elif stage is Stage.SHOWN:
            self.hidden = visible.show_as_a_browser(self.markup)
        elif stage is Stage.MAIN:
            self.main.remove_boilerplate()
            visible.flatten(self.markup.blocks)
            self.main_text = visible.as_lines(self.main.roots)
            for element in self.markup.overnested:
                element.extract()
