"""Everything that is taken from a page's HTML, in one Lexbor parse."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import sha256

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from sitemapper.web.encoding import to_utf8
from sitemapper.web.fields import Field, FieldValues, extract_fields
from sitemapper.web.headers import HeaderLines, canonical_in, robots_directives
from sitemapper.web.links import Link, LinkCollector
from sitemapper.web.markup import check_size
from sitemapper.web.text import collapse
from sitemapper.web.urls import Resolver, Url, bare, resolve

MAX_TEXT = 10_000
EMPTY_TEXT_HASH = sha256().hexdigest()[:32]

_EMBEDDED = "frame iframe img source script link video audio track embed object".split()  # noqa: SIM905
_UNSEEN = ("script", "style", "noscript", "iframe", "noframes")
_NAMES = ",".join({*_EMBEDDED, *_UNSEEN, "area", "title", "base", "meta", "h1", "h2", "h3"})
# Ruling out the commonest elements first halves the time of the search.
_WANTED = f":not(span,a,p,code,li,div,td,em):is({_NAMES})"
_BLOCKS = (
    "address,article,aside,blockquote,br,button,caption,dd,div,dt,figcaption,footer,form,h1,h2,h3,"
    "h4,h5,h6,header,hr,li,main,nav,option,p,pre,section,td,th"
)
_APP_ROOTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
_PLACEHOLDER = re.compile(rb"(?i).{0,60}(loading|javascript).{0,60}")
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe|a|h[1-3])(\s[^<>]*)?/>")
_SPACE = b" \t\n\r\f"


@dataclass
class Facts:
    """What is stored of a page's content. The defaults are those of a page that is not parsed."""

    title: str = ""
    description: str = ""
    canonical: str | None = None
    noindex: bool = False
    h1: list[str] = field(default_factory=list)
    h2: list[str] = field(default_factory=list)
    h3: list[str] = field(default_factory=list)
    content_hash: str | None = None
    links_found: int = 0
    fields: FieldValues = field(default_factory=dict)


@dataclass
class Document:
    facts: Facts
    links: list[Link] = field(default_factory=list)
    canonical: Url | None = None
    anchors: list[str] = field(default_factory=list)
    raw_links: int = 0
    not_http: int = 0
    needs_rendering: bool = False
    html: bytes = b""
    """In UTF-8."""
    text: str = ""


@dataclass(frozen=True)
class Parser:
    resolver: Resolver
    token: str = "sitemapper"
    content: str = "body"
    fields: tuple[Field, ...] = ()
    keep_text: bool = False

    def parse(self, body: bytes, url: str, headers: HeaderLines) -> Document:
        """Raises FetchError, and nothing else, if the page is past a limit."""
        content_type = headers.get("content-type", "")
        html, encoding = to_utf8(body, content_type)
        check_size(html)
        markup = _SELF_CLOSED.sub(rb"<\1\2></\1>", html) if "xhtml" in content_type else html
        tree = LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)
        nodes: dict[str | None, list[LexborNode]] = defaultdict(list)
        for node in tree.css(_WANTED):
            nodes[node.tag].append(node)

        document = Document(Facts(), html=html)
        self._read_links(document, tree, nodes, url, encoding, headers)
        _read_outline(document, tree, nodes)
        self._read_text(document, tree, nodes)
        if self.fields:
            page = self.resolver.url(url)
            document.facts.fields = extract_fields(
                self.fields, page.canonical if page else url, html
            )
        return document

    def _read_links(
        self,
        document: Document,
        tree: LexborHTMLParser,
        nodes: dict[str | None, list[LexborNode]],
        url: str,
        encoding: str,
        headers: HeaderLines,
    ) -> None:
        robots = headers.get("x-robots-tag", "").split("\n")
        refreshes = [headers["refresh"]] if "refresh" in headers else []
        for meta in (node.attributes for node in nodes["meta"]):
            name, content = (meta.get("name") or "").strip().lower(), meta.get("content") or ""
            if name in ("robots", self.token):
                robots.append(content)
            elif name == "description" and not document.facts.description:
                document.facts.description = collapse(content)[:MAX_TEXT]
            elif (meta.get("http-equiv") or "").strip().lower() == "refresh":
                refreshes.append(content)
        directives = robots_directives(robots, self.token)
        document.facts.noindex = "noindex" in directives

        base = _base(nodes["base"], url, encoding)
        found = LinkCollector(
            self.resolver.for_page(base, encoding), nofollow="nofollow" in directives
        )
        found.add_anchors(tree.tags("a") + nodes["area"])
        for content in refreshes:
            found.add_refresh(content)
        for tag in _EMBEDDED:
            for node in nodes[tag]:
                found.add_embedded(node)
        document.links = list(found.links)
        document.facts.links_found = found.anchors_found
        document.raw_links, document.not_http = found.raw_links, found.not_http

        if declared := _canonical(nodes["link"]):
            document.canonical = self.resolver.url(declared, base, encoding)
        elif declared := canonical_in(headers.get("link", "")):
            document.canonical = self.resolver.url(declared, url)
        document.facts.canonical = document.canonical.canonical if document.canonical else None

    def _read_text(
        self, document: Document, tree: LexborHTMLParser, nodes: dict[str | None, list[LexborNode]]
    ) -> None:
        """Comes last, because it takes what is not visible out of the tree."""
        scripted = any("json" not in (n.attributes.get("type") or "") for n in nodes["script"])
        for node in [node for tag in _UNSEEN for node in nodes[tag]] + tree.css("body [hidden]"):
            node.decompose(recursive=False)
        whole = [tree.body] if tree.body else []
        # Where SITEMAPPER_CONTENT matches nothing, an empty hash would hide every change.
        parts = whole if self.content == "body" else tree.css(self.content) or whole
        text = _squeezed(parts)
        document.facts.content_hash = sha256(text).hexdigest()[:32]
        if scripted and len(text) < 200:
            document.needs_rendering = _is_shell(tree, _squeezed(whole), document.raw_links)
        if self.keep_text and tree.body:
            for block in tree.body.css(_BLOCKS):
                block.insert_before(" ")
                block.insert_after(" ")
            document.text = collapse(tree.body.text())


def _base(bases: list[LexborNode], url: str, encoding: str) -> str:
    for attributes in (base.attributes for base in bases):
        if "href" in attributes:
            return bare(resolve(attributes["href"] or "", url, encoding) or url)
    return url


def _canonical(links: list[LexborNode]) -> str | None:
    for attributes in (link.attributes for link in links):
        if "canonical" in (attributes.get("rel") or "").lower().split():
            return attributes.get("href")
    return None


def _read_outline(
    document: Document, tree: LexborHTMLParser, nodes: dict[str | None, list[LexborNode]]
) -> None:
    facts = document.facts
    facts.title = next((_text(node) for node in nodes["title"] if not _is_foreign(node)), "")
    facts.h1, facts.h2, facts.h3 = ([_text(n) for n in nodes[tag]] for tag in ("h1", "h2", "h3"))
    for node in tree.css("[id],a[name]"):
        if anchor := node.id:
            document.anchors.append(anchor)
        if node.tag == "a" and (anchor := node.attrs.get("name")):
            document.anchors.append(anchor)


def _text(node: LexborNode) -> str:
    return collapse(node.text())[:MAX_TEXT]


def _is_foreign(node: LexborNode) -> bool:
    parent = node.parent
    while parent is not None and parent.tag not in ("svg", "math"):
        parent = parent.parent
    return parent is not None


def _squeezed(nodes: list[LexborNode]) -> bytes:
    """The text without white space, so that neither layout nor markup changes the hash."""
    return "".join(node.text() for node in nodes).encode().translate(None, _SPACE)


def _is_shell(tree: LexborHTMLParser, text: bytes, links: int) -> bool:
    if len(text) < 200 and any(not _squeezed([root]) for root in tree.css(_APP_ROOTS)):
        return True
    return not links and (not text or bool(_PLACEHOLDER.fullmatch(text)))
