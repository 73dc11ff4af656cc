"""The text that a reader of the page sees, as a browser's innerText gives it."""

from collections.abc import Iterable
from copy import deepcopy
from hashlib import sha256

from turbohtml import Element, Namespace

from sitemapper.web.markup import BLOCK_TAGS, Markup, ancestors_of, within
from sitemapper.web.text import collapse

_UNSEEN_TAGS = ("script", "style", "noscript", "iframe", "noframes")


def remove_unseen(markup: Markup) -> None:
    """Takes out of the tree what `content_hash` does not cover."""
    for tag in _UNSEEN_TAGS:
        for element in markup.all(tag):
            element.extract()
    for element in markup.hidden:
        element.extract()


def remove_ignored(markup: Markup, css: str) -> None:
    """Hides what the user calls no content. Its links are still followed and checked."""
    ignored = [each for each in markup.tree.select(css) if each.tag not in ("html", "body")]
    markup.hidden += [each.extract() for each in ignored]


def squeezed(markup: Markup, elements: list[Element]) -> bytes:
    """The text for `content_hash`. It has no white space, so layout and markup do not change it."""
    if markup.all("template"):
        elements = [deepcopy(element).remove("template") for element in elements]
    return "".join(element.text for element in elements).encode().translate(None, b" \t\n\r\f")


def text_hash(text: bytes) -> str:
    return sha256(text).hexdigest()[:32]


def show_as_a_browser(markup: Markup) -> set[Element]:
    """Opens shadow roots, and takes out what a style hides and the tooltips of drawings.

    It returns the elements that can hold a link and are hidden, by a style or otherwise.
    """
    for shadow_root in markup.all("template"):
        if shadow_root.parent is not None:
            shadow_root.unwrap()
    for title in markup.all("title"):
        if title.namespace is not Namespace.HTML:
            _move_to_link(title)
    hidden = markup.hidden + markup.all("noscript")
    closed = [dialog for dialog in markup.all("dialog") if dialog.attr("open") is None]
    hiding = markup.hidden_by_style + closed
    if hiding:
        # A page that hides all of itself does so only until its script has run.
        whole_page = ancestors_of(markup.all("h1") + markup.all("main"))
        whole_page.update(markup.all("main"), markup.all("body"), ancestors_of(markup.all("body")))
        hidden += [box.extract() for box in hiding if box not in whole_page]
    return within(hidden, markup.linking_tags)


def _move_to_link(title: Element) -> None:
    """A drawing's title is not shown, but is all the name that a link around an icon has."""
    link = title.closest("a")
    if link is not None and not link.attr("title"):
        link.attrs["title"] = title.text
    title.extract()


def flatten(blocks: Iterable[Element]) -> None:
    """Makes plain blocks of `BLOCK_TAGS`, so that `to_text` adds no bullet and joins no words."""
    for block in blocks:
        block.tag = "div"


def as_one_line(element: Element) -> str:
    """The element's text. The element itself is left as it is."""
    if next(element.iter_elements(BLOCK_TAGS), None) is not None:
        element = deepcopy(element)
        flatten(list(element.iter_elements(BLOCK_TAGS)))
    return collapse(element.to_text())


def as_lines(elements: list[Element]) -> str:
    """The text of flattened elements: a line for each block, and code with its indentation."""
    text = "\n".join(element.to_text() for element in elements).replace("\xa0", " ")
    return "\n".join(filter(None, text.split("\n")))
