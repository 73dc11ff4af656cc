"""Everything that is taken from a page's HTML, in one parse."""

from dataclasses import dataclass, field
from functools import cached_property

from sitemapper.web import visible
from sitemapper.web.facts import Facts
from sitemapper.web.fields import Field, FieldValues, extract_fields
from sitemapper.web.head import Head
from sitemapper.web.headers import HeaderLines, canonical_in
from sitemapper.web.links import Link, LinkCollector
from sitemapper.web.markup import Markup, decode
from sitemapper.web.text import collapse
from sitemapper.web.urls import Resolver, Url

MAX_TEXT = 10_000
EMPTY_TEXT_HASH = visible.text_hash(b"")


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
    text: str = ""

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
    keep_text: bool = False
    extras: tuple[str, ...] = ()

    def parse(self, body: bytes, url: str, headers: HeaderLines) -> Document:
        """Raises FetchError, and nothing else, if the page is past a limit."""
        markup = Markup(body, headers.get("content-type", ""))
        head = Head(markup, url, headers)
        document = Document(body, markup.encoding)
        document.title = _short(head.title())
        document.description = _short(head.description())
        document.canonical = self._canonical(markup, head, url, headers)
        self._read_links(document, markup, head)
        _read_outline(document, markup)
        self._read_text(document, markup)
        if self.fields:
            page = self.resolver.url(url)
            address = page.canonical if page else url
            document.fields = extract_fields(self.fields, address, document.html)
        return document

    def _canonical(self, markup: Markup, head: Head, url: str, headers: HeaderLines) -> Url | None:
        in_page = head.canonical()
        if in_page:
            return self.resolver.url(in_page, head.base, markup.query_codec)
        in_header = canonical_in(headers.get("link", ""))
        return self.resolver.url(in_header, url) if in_header else None

    def _read_links(self, document: Document, markup: Markup, head: Head) -> None:
        directives = head.directives(self.token)
        document.facts.noindex = "noindex" in directives
        resolve = self.resolver.for_page(head.base, markup.query_codec)
        collector = LinkCollector(resolve, nofollow="nofollow" in directives)
        collector.collect(markup, head.refreshes())
        document.links = list(collector.links)
        document.links_found = collector.anchors_found
        document.raw_links = collector.raw_links
        document.not_http = collector.not_http

    def _read_text(self, document: Document, markup: Markup) -> None:
        """Comes last, because it takes what is not visible out of the tree."""
        visible.remove_unseen(markup)
        body = markup.all("body")
        text = visible.squeezed(body)
        document.needs_rendering = visible.is_script_shell(markup, text, document.raw_links)
        # Where SITEMAPPER_CONTENT matches nothing, an empty hash would hide every change.
        if self.content and self.content != "body":
            text = visible.squeezed(markup.tree.select(self.content) or body)
        document.content_hash = visible.text_hash(text)
        if body and (self.keep_text or "text" in self.extras):
            document.text = visible.shown_text(body[0])


def _read_outline(document: Document, markup: Markup) -> None:
    document.h1 = [_short(heading.text) for heading in markup.all("h1")]
    document.h2 = [_short(heading.text) for heading in markup.all("h2")]
    document.h3 = [_short(heading.text) for heading in markup.all("h3")]
    names = [element.attr("id") for element in markup.tree.find_all(id=True)]
    names += [anchor.attr("name") for anchor in markup.all("a")]
    document.anchors = list(filter(None, names))


def _short(text: str) -> str:
    return collapse(text)[:MAX_TEXT]
