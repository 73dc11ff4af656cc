"""Everything that is taken from a page's HTML, in one parse."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from turbohtml import Element

from sitemapper.heuristics import shells as scripts
from sitemapper.heuristics import soft404 as missing
from sitemapper.heuristics.content import MainContent
from sitemapper.heuristics.hrefs import is_script_control
from sitemapper.readers.embeds import Embed, css_hrefs, embeds
from sitemapper.readers.facts import Facts, Target
from sitemapper.readers.fields import Field, FieldValues, extract_fields
from sitemapper.readers.head import Head
from sitemapper.readers.jsonld import read_json_ld
from sitemapper.readers.links import Link, LinkCollector
from sitemapper.readers.mainhash import main_hash
from sitemapper.readers.markdown import as_markdown
from sitemapper.web import visible
from sitemapper.web.headers import SEARCH_ROBOT, HeaderLines
from sitemapper.web.markup import Markup, decode
from sitemapper.web.text import shorten
from sitemapper.web.textfile import decode_text
from sitemapper.web.urls import Resolver, Url

MAX_TEXT = 10_000
EMPTY_TEXT_HASH = visible.text_hash(b"")

_MOST_WORDS_COUNTED = 200
_ID_PREFIX = "user-content-"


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
    anchors: list[str] = field(default_factory=list)
    """The names that a link's fragment can lead to."""
    needs_rendering: bool = False
    fields: FieldValues = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)
    extras: dict[str, Any] = field(default_factory=dict)
    """The extras that are read from the page, and `main_text` if the diff is to show words."""

    @cached_property
    def html(self) -> bytes:
        """The page in UTF-8."""
        return decode(self.body, self.encoding).encode()


@dataclass(frozen=True)
class Parser:
    """Reads pages under a run's settings. `token` is our name in robots directives."""

    resolver: Resolver
    token: str = "sitemapper"
    content: str | None = None
    fields: tuple[Field, ...] = ()
    extras: tuple[str, ...] = ()

    def parse(self, body: bytes, url: str, headers: HeaderLines) -> Document:
        """Raises FetchError, and nothing else, if the page is past a limit."""
        return _PageReader(self, body, url, headers).read()

    def parse_stylesheet(self, body: bytes, url: str, headers: HeaderLines) -> Document:
        """A document that has only links: the files that the stylesheet names."""
        hrefs = css_hrefs(decode_text(body))
        collector = LinkCollector(self.resolver.for_page(url, "utf-8"))
        collector.add_files(Embed(href, "style", None) for href in hrefs)
        return Document(links=collector.links())


class _PageReader:
    """Fills one page's `Document`. Its steps take more and more out of the tree."""

    def __init__(self, parser: Parser, body: bytes, url: str, headers: HeaderLines) -> None:
        self._parser = parser
        self._page = parser.resolver.url(url) or Url(url, url, "", 0)
        self._markup = Markup(body, headers.get("content-type", ""))
        self._head = Head(self._markup, url, headers, parser.resolver)
        self._main = MainContent(self._markup, parser.content)
        self._document = Document(body, self._markup.encoding)
        self._facts = self._document.facts

    def read(self) -> Document:
        self._read_head()
        self._read_anchors()
        self._read_data()

        visible.remove_unseen(self._markup)
        self._read_content_hash()

        hidden = visible.show_as_a_browser(self._markup)
        self._read_text_extra()

        self._main.remove_furniture()
        self._read_markdown_extra()

        visible.flatten(self._markup.blocks)
        main_text = visible.as_lines(self._main.roots)

        for element in self._markup.overnested:
            element.extract()
        self._read_headings()
        shown_targets = self._read_links(hidden)
        self._read_main_content(main_text, shown_targets)
        return self._document

    def _read_head(self) -> None:
        head = self._head
        token = self._parser.token
        self._document.title = shorten(head.title(), MAX_TEXT)
        self._document.description = shorten(head.description(), MAX_TEXT)
        self._document.canonical = head.canonical()
        facts = self._facts
        facts.noindex = "noindex" in head.directives(token)
        facts.search_noindex = facts.noindex or "noindex" in head.directives(SEARCH_ROBOT)
        facts.unavailable_after = head.unavailable_after()
        facts.canonical_in_markup = bool(head.canonical_links())
        facts.lang = shorten(head.lang(), 100)
        facts.hreflang = tuple(head.alternates())
        facts.has_scripts = bool(scripts.scripts_of(self._markup))

    def _read_anchors(self) -> None:
        names = [element.attr("id") for element in self._markup.with_id]
        names += [anchor.attr("name") for anchor in self._markup.tree.select("a[name]")]
        anchors = list(filter(None, names))
        # GitHub's Markdown puts this before each id, and a script finds the place without it.
        prefixed = [name for name in anchors if name.startswith(_ID_PREFIX)]
        self._document.anchors = anchors + [name.removeprefix(_ID_PREFIX) for name in prefixed]

    def _scripted_fragments(self) -> list[str]:
        """The fragments of links within the page that name no place, since a script acts."""
        key = self._page.key
        links = self._document.links
        missing = {link.fragment for link in links if link.fragment and link.url.key == key}
        missing.difference_update(self._document.anchors)
        if not missing:
            return []
        found: dict[str, None] = {}
        for anchor in self._markup.all("a"):
            fragment = (anchor.attr("href") or "").partition("#")[2].rstrip()
            if fragment in missing and is_script_control(anchor, fragment):
                found[fragment] = None
        return list(found)

    def _read_data(self) -> None:
        """The user's fields, and the extras that need the whole tree."""
        parser = self._parser
        if parser.fields:
            address = self._page.canonical
            self._document.fields = extract_fields(parser.fields, address, self._markup)
        if "html" in parser.extras:
            self._document.extras["html"] = self._markup.source()
        if "metadata" in parser.extras:
            self._document.extras["metadata"] = {
                "lang": self._facts.lang or None,
                "open_graph": self._head.open_graph(),
                "json_ld": read_json_ld(self._markup),
                "hreflang": {code: url for code, url, _ in self._facts.hreflang or []},
            }

    def _read_content_hash(self) -> None:
        markup = self._markup
        text = visible.squeezed(markup, markup.all("body"))
        if not self._head.refreshes:
            self._document.needs_rendering = scripts.is_shell(markup, text)
        if self._parser.content:
            # Where SITEMAPPER_CONTENT matches nothing, an empty hash would hide every change.
            parts = markup.tree.select(self._parser.content) or markup.all("body")
            text = visible.squeezed(markup, parts)
        self._document.content_hash = visible.text_hash(text)

    def _read_text_extra(self) -> None:
        bodies = self._markup.all("body")
        if "text" in self._parser.extras and bodies:
            self._document.extras["text"] = visible.as_one_line(bodies[0])

    def _read_markdown_extra(self) -> None:
        if "markdown" in self._parser.extras:
            markdown = as_markdown(self._main.roots, self._head.base, self._markup.query_codec)
            self._document.extras["markdown"] = markdown

    def _read_headings(self) -> None:
        self._document.h1 = self._headings("h1")
        self._document.h2 = self._headings("h2")
        self._document.h3 = self._headings("h3")

    def _headings(self, tag: str) -> list[str]:
        return [shorten(heading.to_text(), MAX_TEXT) for heading in self._markup.all(tag)]

    def _read_links(self, hidden: set[Element]) -> list[str]:
        """Returns where the visible links and images of the main content lead."""
        markup = self._markup
        head = self._head
        nofollow = "nofollow" in head.directives(self._parser.token)
        content = self._main.linking_elements
        collector = LinkCollector(head.resolve, content, hidden, nofollow=nofollow)
        collector.add_anchors(markup.all("a"), "a")
        collector.add_anchors(markup.all("area"), "area")
        for refresh in head.refreshes:
            collector.add_page(refresh.href, "meta")
        collector.add_frames(markup.all("frame") + markup.all("iframe"))
        collector.add_neighbour("next", head.links("next"))
        collector.add_neighbour("prev", head.links("prev"))
        collector.add_files(embeds(markup, head))

        document = self._document
        document.links = collector.links()
        document.links_found = collector.anchors_found
        document.raw_links = collector.anchors_found + collector.others_found
        document.not_http = collector.not_http
        document.anchors += self._scripted_fragments()
        facts = self._facts
        facts.malformed = tuple(collector.malformed)
        facts.refresh = self._other_page(head.instant_refresh())
        facts.next_page = self._other_page(collector.neighbours.get("next"))
        facts.previous_page = self._other_page(collector.neighbours.get("prev"))
        facts.only_by_script = scripts.only_by_script(markup, self._page, document.links)
        return collector.shown_targets

    def _other_page(self, url: Url | None) -> Target | Literal[False]:
        if url is None or url.key == self._page.key:
            return False
        return Target(url.canonical, url.key)

    def _read_main_content(self, text: str, shown_targets: list[str]) -> None:
        document = self._document
        facts = self._facts
        facts.main_hash = main_hash(text, shown_targets)
        facts.has_main = self._main.is_told_apart
        facts.main_words = len(text.split(maxsplit=_MOST_WORDS_COUNTED - 1))
        facts.sketch = missing.sketch(text)
        facts.says_not_found = missing.says_not_found(document.title, text, document.links)
        if "text" in self._parser.extras or "markdown" in self._parser.extras:
            document.extras["main_text"] = text
