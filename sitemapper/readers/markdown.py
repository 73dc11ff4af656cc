"""The `markdown` extra: a page's content as GitHub Flavored Markdown."""

import re
from collections.abc import Callable
from copy import deepcopy

from turbohtml import Element, Markdown

from sitemapper.heuristics import prices
from sitemapper.heuristics.passages import Layout, copy_of, cut_into_passages
from sitemapper.heuristics.relevance import Model, content_of
from sitemapper.heuristics.vocabulary import words
from sitemapper.readers.embeds import image_href
from sitemapper.readers.mdblocks import prepare_blocks
from sitemapper.readers.page import Page
from sitemapper.web.urls import resolve

_OPTIONS = Markdown(tables=Markdown.Tables(cell_blocks="text"))
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_PERMALINK_SIGNS = "¶#§🔗⚓︎\u200b\u00a0\uf0c1 \t\r\n"
_OTHER_SCHEMES = re.compile(r"\s*(?:mailto|tel|sms|ftp|news|irc):", re.IGNORECASE)
_CODE_OR_ESCAPE = re.compile(r"(`+).*?\1|(?<=\d)\\(?P<decimals>\.\d)|\\.", re.DOTALL)
_SHORTEST_FALLBACK = 500


def markdown_of(page: Page, model: Model | None = None) -> str:
    """The content's headings, lists, tables, code and absolute links. The tree stays as it is."""

    def absolute(href: str) -> str | None:
        url = resolve(href, page.head.base, page.markup.query_codec)
        return url and page.parser.resolver.without_secrets(url)

    parts = [Element("div", children=[part]) for part in _copy_of_content(page, model)]
    content = Element("div", children=parts)
    prices.mark_struck_parts(content)
    prices.spell_out_numbers(content)
    prepare_blocks(content)
    for link in content.select("a[href]"):
        _prepare_link(link, absolute)
    for image in content.select("img"):
        _prepare_image(image, absolute)
    for code in content.select("code:has(> a):not(pre *)"):
        _lift_link(code)
    return _without_escaped_points(content.to_markdown(_OPTIONS))


def _without_escaped_points(markdown: str) -> str:
    """The converter escapes the point of 11.99 at the start of a line, as if it began a list."""
    if "\\." not in markdown:
        return markdown
    return _CODE_OR_ESCAPE.sub(lambda match: match["decimals"] or match[0], markdown)


def _copy_of_content(page: Page, model: Model | None) -> list[Element]:
    """What SITEMAPPER_CONTENT matches is taken whole. So is a page that has only images."""
    layout = None if page.parser.content else layout_of(page)
    if layout is None or not layout.passages:
        return list(map(deepcopy, page.main.roots))
    return [copy_of(layout, content_of(layout, model))]


def layout_of(page: Page) -> Layout:
    """The passages of all that a visitor sees."""
    og_type = "".join(page.head.contents("og:type")[:1]).lower()
    layout = Layout(page.head.title(), og_type)
    for body in page.markup.all("body")[:1]:
        cut_into_passages(_fallback(page, body) or body, page.main, layout)
    return layout


def _fallback(page: Page, body: Element) -> Element | None:
    """A forum that a script draws may have all of its text in a noscript, for crawlers."""
    for noscript in page.markup.all("noscript"):
        if len(noscript.text) > _SHORTEST_FALLBACK:
            copy = deepcopy(noscript).remove("script, style, iframe")
            if page.parser.ignore:
                copy.remove(page.parser.ignore)
            copy.tag = "div"
            if len(copy.to_text()) > max(_SHORTEST_FALLBACK, 3 * len(body.to_text())):
                return copy
    return None


def _prepare_link(link: Element, absolute: Callable[[str], str | None]) -> None:
    href = link.attr("href") or ""
    if _OTHER_SCHEMES.match(href):
        return
    if "#" in href and _is_a_permalink(link, href):
        heading = link.closest(_HEADINGS)
        if heading and heading.text.strip() == link.text.strip():
            link.tag = "span"
        else:
            link.extract()
        return
    url = absolute(href)
    heading = link.select_one(_HEADINGS)
    if url is None:
        link.tag = "span"  # A script must not come along as a link.
    elif heading:
        # A link in Markdown cannot hold blocks, so the link of a whole card goes to its heading.
        link.tag = "div"
        heading.wrap_children(Element("a", {"href": url}))
    else:
        link.attrs["href"] = url
        link.attrs.pop("title", None)


def _is_a_permalink(link: Element, href: str) -> bool:
    """Whether the link only gives the address of the heading or the entry that it stands by."""
    if not link.text.strip(_PERMALINK_SIGNS):
        return link.select_one("img") is None or link.closest(_HEADINGS) is not None
    heading = link.closest(_HEADINGS)
    if heading and heading.text.strip() == link.text.strip():
        return href.startswith("#")
    return href.startswith("#") and bool(words("content.permalink").match(link.text.strip()))


def _prepare_image(image: Element, absolute: Callable[[str], str | None]) -> None:
    src = image_href(image)
    url = absolute(src) if src else None
    if url:
        image.attrs["src"] = url
        image.attrs.pop("title", None)
    else:
        image.extract()


def _lift_link(code: Element) -> None:
    """Code in Markdown cannot hold a link, so a link that is all of it goes around it."""
    link = code.select("a")[0]
    if link.attr("href") and link.text == code.text:
        code.wrap(Element("a", {"href": link.attr("href")}))
