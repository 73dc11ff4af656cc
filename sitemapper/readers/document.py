"""The list of all readers, and the parser that runs them over one parse of a page."""

from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sitemapper.heuristics import newtext, shells, soft404
from sitemapper.heuristics.controls import acting_links
from sitemapper.heuristics.hrefs import scripted_fragments
from sitemapper.heuristics.logins import Visitor, visitor_of
from sitemapper.readers import quality
from sitemapper.readers.embeds import Embed, css_hrefs, embeds
from sitemapper.readers.facts import Target, main_hash
from sitemapper.readers.fields import Field, read_fields
from sitemapper.readers.jsonld import read_json_ld, short_name, top_types
from sitemapper.readers.links import LinkCollector
from sitemapper.readers.outline import read_blocks
from sitemapper.readers.page import Document as Document
from sitemapper.readers.page import Page, Reader, Stage, When
from sitemapper.readers.routes import with_routes
from sitemapper.web import usage, visible
from sitemapper.web.headers import SEARCH_ROBOT, HeaderLines
from sitemapper.web.text import decode_text, shorten
from sitemapper.web.urls import Resolver, Url

MAX_TEXT = 10_000
EMPTY_TEXT_HASH = visible.text_hash(b"")

_MOST_WORDS_COUNTED = 200
# GitHub's Markdown puts this before each id, and a script finds the place without it.
_ID_PREFIX = "user-content-"


def _read_head(page: Page) -> None:
    head, facts = page.head, page.facts
    page.document.title = shorten(head.title(), MAX_TEXT)
    page.document.description = shorten(head.description(), MAX_TEXT)
    page.document.canonical = head.canonical()
    facts.noindex = "noindex" in head.directives(page.parser.token)
    facts.search_noindex = facts.noindex or "noindex" in head.directives(SEARCH_ROBOT)
    facts.noindex_lines = head.noindex_lines() if facts.search_noindex else None
    facts.unavailable_after = head.unavailable_after()
    facts.canonical_in_markup = bool(head.canonical_links())
    facts.lang = shorten(head.lang(), 100)
    facts.hreflang = tuple(head.alternates())
    facts.refresh = _other_page(page, head.instant_refresh())


def _read_actions(page: Page) -> None:
    found = acting_links(page.markup.all("a"), page.head.resolve)
    page.document.actions = {key: f"{rule}: {seen}" for key, (rule, seen) in found.items()}


def _read_visitor(page: Page) -> None:
    page.facts.for_member = visitor_of(page.markup) == Visitor.MEMBER


def _read_html(page: Page) -> None:
    page.document.extras["html"] = page.markup.source()


def _read_metadata(page: Page) -> None:
    metadata = page.document.extras["metadata"] = {
        "lang": page.facts.lang or None,
        "open_graph": page.head.open_graph(),
        "json_ld": read_json_ld(page.markup),
        "hreflang": {code: url for code, url, _ in page.facts.hreflang or []},
    }
    declared = {name: page.head.contents(name) for name in usage.DECLARATIONS}
    for name in declared.keys() & page.headers.keys():
        declared[name] += page.headers[name].split("\n")
    reserved = usage.reservations(page.head.directives(page.parser.token), declared)
    if reserved:
        metadata["usage"] = reserved


def _read_types(page: Page) -> None:
    """The types of a page's structured data, and the offer that the `product` extra has found."""
    facts = page.facts
    types = top_types(read_json_ld(page.markup))
    items = page.markup.tree.select("[itemtype]:not([itemprop])")
    types.update(short_name(item.attr("itemtype") or "") for item in items)
    facts.types = shorten(" ".join(sorted(filter(str.isalnum, types))), MAX_TEXT) or None
    product = page.document.extras.get("product") or {}
    facts.price = product.get("price")
    facts.currency = product.get("currency")
    facts.availability = product.get("availability")


def _read_content_hash(page: Page) -> None:
    markup = page.markup
    text = visible.squeezed(markup, markup.all("body"))
    page.facts.rearranged = markup.is_rearranged or None
    page.facts.has_scripts = bool(shells.scripts_of(markup))
    if page.parser.content:
        # Where SITEMAPPER_CONTENT matches nothing, an empty hash would hide every change.
        parts = markup.tree.select(page.parser.content) or markup.all("body")
        text = visible.squeezed(markup, parts)
    page.document.content_hash = visible.text_hash(text)


def _read_product(page: Page) -> None:
    from sitemapper.readers.product import read_product  # A plain crawl does not import an extra.

    read_product(page)


def _read_markdown(page: Page) -> None:
    from sitemapper.readers.markdown import markdown_of

    page.document.extras["markdown"] = markdown_of(page)


def _read_text(page: Page) -> None:
    from sitemapper.heuristics import prices

    for body in page.markup.all("body")[:1]:
        copy = deepcopy(body)
        prices.spell_out_numbers(copy)
        page.document.extras["text"] = visible.as_one_line(copy)


def _read_headings(page: Page) -> None:
    def texts(tag: str) -> list[str]:
        return [shorten(heading.to_text(), MAX_TEXT) for heading in page.markup.all(tag)]

    page.document.h1 = texts("h1")
    page.document.h2 = texts("h2")
    page.document.h3 = texts("h3")


def _read_links(page: Page) -> None:
    markup, head = page.markup, page.head
    nofollow = "nofollow" in head.directives(page.parser.token)
    content = page.main.linking_elements
    collector = LinkCollector(head.resolve, content, page.hidden, nofollow=nofollow)
    collector.add_anchors(markup.all("a"), "a")
    collector.add_anchors(markup.all("area"), "area")
    for refresh in head.refreshes:
        collector.add_page(refresh.href, "meta")
    collector.add_frames(markup.all("frame") + markup.all("iframe"))
    collector.add_neighbour("next", head.links("next"))
    collector.add_neighbour("prev", head.links("prev"))
    collector.add_files(embeds(markup, head))

    document, facts = page.document, page.facts
    document.links = collector.links()
    if facts.rendered:
        document.links = with_routes(document.links, page.url, markup, page.parser.resolver)
    document.links_found = collector.anchors_found
    document.raw_links = collector.anchors_found + collector.others_found
    document.not_http = collector.not_http
    facts.malformed = tuple(collector.malformed)
    facts.next_page = _other_page(page, collector.neighbours.get("next"))
    facts.previous_page = _other_page(page, collector.neighbours.get("prev"))
    facts.only_by_script = shells.only_by_script(markup, page.url, document.links)
    page.shown_targets = collector.shown_targets


def _other_page(page: Page, url: Url | None) -> Target | Literal[False]:
    if url is None or url.key == page.url.key:
        return False
    return Target(url.canonical, url.key)


def _read_anchors(page: Page) -> None:
    markup = page.markup
    names = [element.attr("id") for element in markup.with_id]
    names += [anchor.attr("name") for anchor in markup.named_anchors]
    anchors = list(filter(None, names))
    anchors += [name.removeprefix(_ID_PREFIX) for name in anchors if name.startswith(_ID_PREFIX)]
    key = page.url.key
    linked = {link.fragment for link in page.document.links if link.url.key == key}
    missing = linked.difference(anchors, [""])
    page.document.anchors = anchors + scripted_fragments(markup.all("a"), missing)


def _read_main_content(page: Page) -> None:
    document, facts, text = page.document, page.facts, page.main_text
    facts.main_hash = main_hash(text, page.shown_targets)
    facts.has_main = page.main.is_told_apart
    facts.main_words = len(text.split(maxsplit=_MOST_WORDS_COUNTED - 1))
    # Counting the gaps is several times cheaper than splitting a long text.
    facts.words = text.count(" ") + text.count("\n") + 1 if text else 0
    facts.sketch = soft404.sketch(text)
    facts.says_not_found = soft404.says_not_found(document.title, text, document.links)
    facts.says_closed = soft404.says_closed(document.title, text) or None


def _read_shell(page: Page) -> None:
    if page.facts.has_scripts and not page.facts.rendered and not page.head.refreshes:
        page.document.needs_rendering = shells.guess_shell(page) is not None


def _read_own_lines(page: Page) -> None:
    url = page.url.canonical
    page.facts.own_lines = newtext.own_lines_of(url, page.main_text, page.document.links)


READERS = (
    Reader("head", 2, When.ALWAYS, Stage.WHOLE, _read_head),
    Reader("actions", 1, When.LOGIN, Stage.WHOLE, _read_actions),
    Reader("visitor", 1, When.LOGIN, Stage.WHOLE, _read_visitor),
    Reader("fields", 2, When.ALWAYS, Stage.WHOLE, read_fields),
    Reader("html", 1, When.EXTRA, Stage.WHOLE, _read_html),
    Reader("metadata", 2, When.EXTRA, Stage.WHOLE, _read_metadata),
    Reader("product", 1, When.EXTRA, Stage.WHOLE, _read_product),
    Reader("json_ld", 1, When.AUDIT, Stage.WHOLE, quality.read_structured_data),
    Reader("types", 1, When.ALWAYS, Stage.WHOLE, _read_types),
    Reader("hash", 2, When.ALWAYS, Stage.TEXT, _read_content_hash),
    Reader("text", 2, When.EXTRA, Stage.SHOWN, _read_text),
    Reader("alt", 1, When.AUDIT, Stage.SHOWN, quality.read_images_without_alt),
    Reader("blocks", 1, When.ALWAYS, Stage.SHOWN, read_blocks),
    Reader("markdown", 2, When.EXTRA, Stage.SHOWN, _read_markdown),
    Reader("headings", 1, When.ALWAYS, Stage.MAIN, _read_headings),
    Reader("links", 2, When.ALWAYS, Stage.MAIN, _read_links),
    Reader("anchors", 2, When.ALWAYS, Stage.MAIN, _read_anchors),
    Reader("main", 2, When.ALWAYS, Stage.MAIN, _read_main_content),
    Reader("prose", 1, When.AUDIT, Stage.MAIN, quality.read_prose),
    Reader("own_lines", 1, When.ALWAYS, Stage.MAIN, _read_own_lines),
    Reader("shell", 1, When.ALWAYS, Stage.MAIN, _read_shell),
)
"""Within a stage they run in this order, so a reader may use what an earlier one has found."""


def readers_for(extras: tuple[str, ...], *, audit: bool, has_login: bool) -> list[Reader]:
    wanted = {When.ALWAYS: True, When.AUDIT: audit, When.LOGIN: has_login}
    return [reader for reader in READERS if wanted.get(reader.when) or reader.name in extras]


def versions(readers: list[Reader]) -> str:
    """The form in which a document names its readers, as "head:2 links:1"."""
    return " ".join(f"{reader.name}:{reader.version}" for reader in readers)


@dataclass(frozen=True)
class Parser:
    """Reads pages under a run's settings. `token` is our name in robots directives."""

    resolver: Resolver
    token: str = "sitemapper"
    content: str | None = None
    fields: tuple[Field, ...] = ()
    extras: tuple[str, ...] = ()
    audit: bool = False
    has_login: bool = False
    ignore: str | None = None
    """CSS for the parts of a page that are no content."""

    @cached_property
    def _readers(self) -> dict[Stage, list[Reader]]:
        readers = readers_for(self.extras, audit=self.audit, has_login=self.has_login)
        return {stage: [each for each in readers if each.stage is stage] for stage in Stage}

    @cached_property
    def _versions(self) -> str:
        return versions(readers_for(self.extras, audit=self.audit, has_login=self.has_login))

    def parse(
        self, body: bytes, url: str, headers: HeaderLines, *, rendered: bool = False
    ) -> Document:
        """Raises FetchError, and nothing else, if the page is past a limit."""
        page = Page(self, body, url, headers)
        page.facts.rendered = rendered or None
        for stage, readers in self._readers.items():
            page.enter(stage)
            for reader in readers:
                reader.read(page)
        page.facts.readers = self._versions
        return page.document

    def parse_stylesheet(self, body: bytes, url: str) -> Document:
        """A document that has only links: the files that the stylesheet names."""
        hrefs = css_hrefs(decode_text(body))
        collector = LinkCollector(self.resolver.for_page(url, "utf-8"))
        collector.add_files(Embed(href, "style", None) for href in hrefs)
        return Document(links=collector.links())
