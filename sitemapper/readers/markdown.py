"""The `markdown` extra: a page's main content as GitHub Flavored Markdown."""

import re
from collections.abc import Callable
from copy import deepcopy

from turbohtml import Element, Markdown

from sitemapper.readers.embeds import image_href
from sitemapper.readers.page import Page
from sitemapper.web.urls import resolve
from sitemapper.web.visible import flatten

_OPTIONS = Markdown(tables=Markdown.Tables(cell_blocks="text"))
# The converter would run the text of these together.
_OTHER_BLOCKS = "button center dialog fieldset form hgroup legend option search".split()  # noqa: SIM905
_PERMALINK_SIGNS = ("¶", "#", "§", "🔗", "")
_OTHER_SCHEMES = re.compile(r"\s*(?:mailto|tel|sms|ftp|news|irc):", re.IGNORECASE)
_LANGUAGE = re.compile(r"\b(?:language|lang|highlight)-([\w+#-]+)")


def read_markdown(page: Page) -> None:
    """Takes the main content's headings, lists, tables, code and absolute links."""

    def absolute(href: str) -> str | None:
        url = resolve(href, page.head.base, page.markup.query_codec)
        return url and page.parser.resolver.without_secrets(url)

    page.main.remove_boilerplate()
    roots = page.main.roots
    content = Element("div", children=[Element("div", children=[deepcopy(r)]) for r in roots])
    flatten(list(content.iter_elements(_OTHER_BLOCKS)))
    for link in content.select("a"):
        _prepare_link(link, absolute)
    for image in content.select("img"):
        _prepare_image(image, absolute)
    for code in content.select("code:has(> a):not(pre *)"):
        _lift_link(code)
    for block in content.select("pre"):
        _name_language(block)
    for table in content.select("table"):
        _prepare_table(table)
    page.document.extras["markdown"] = content.to_markdown(_OPTIONS)


def _prepare_link(link: Element, absolute: Callable[[str], str | None]) -> None:
    href = link.attr("href")
    if href is None or _OTHER_SCHEMES.match(href):
        return
    url = absolute(href)
    if href.startswith("#") and link.text.strip() in _PERMALINK_SIGNS and not link.select("img"):
        link.extract()
    elif url is None:
        link.tag = "span"  # A script must not come along as a link.
    elif link.select_one("h1, h2, h3, h4, h5, h6"):
        _link_heading(link, url)
    else:
        link.attrs["href"] = url


def _link_heading(card: Element, url: str) -> None:
    """A link in Markdown cannot hold blocks, so the link of a whole card goes to its heading."""
    card.tag = "div"
    heading = card.select("h1, h2, h3, h4, h5, h6")[0]
    heading.wrap_children(Element("a", {"href": url}))


def _prepare_image(image: Element, absolute: Callable[[str], str | None]) -> None:
    src = image_href(image)
    url = absolute(src) if src else None
    if url:
        image.attrs["src"] = url
    else:
        image.extract()


def _lift_link(code: Element) -> None:
    """Code in Markdown cannot hold a link, so a link that is all of it goes around it."""
    link = code.select("a")[0]
    if link.attr("href") and link.text == code.text:
        code.wrap(Element("a", {"href": link.attr("href")}))


def _name_language(block: Element) -> None:
    """Highlighters name the language on the block or around it. The converter looks on `code`."""
    holder = block.select_one("code[class*=lang]") or block.closest(
        "[class*=language-], [class*=highlight-]"
    )
    match = _LANGUAGE.search(holder.attr("class") or "") if holder else None
    if match and match[1] not in ("default", "none", "text"):
        code = Element("code", {"class": f"language-{match[1]}"})
        block.strip_tags("code").wrap_children(code)


def _prepare_table(table: Element) -> None:
    """A table in Markdown has one line for a row. One that needs more becomes plain blocks."""
    caption = table.select_one(":scope > caption")
    if caption:
        caption.tag = "p"
        table.insert_before(caption.extract())
    if table.attr("role") == "presentation" or table.select_one("table, h1, h2, h3"):
        own_parts = ":scope > * > tr > *, :scope > * > tr, :scope > *"
        flatten([*table.select(own_parts), table])
        return
    for block in table.select("pre"):
        block.tag = "p"
        block.strip_tags("code").wrap_children(Element("code"))
