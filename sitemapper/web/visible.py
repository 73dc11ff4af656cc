"""The text that a reader of the page sees."""

import re
from hashlib import sha256

from turbohtml import Element, Text

from sitemapper.web.markup import Markup
from sitemapper.web.text import collapse

_UNSEEN_TAGS = ("script", "style", "noscript", "iframe", "noframes")
_BLOCKS = (
    "address,article,aside,blockquote,br,button,caption,dd,div,dt,figcaption,footer,form,h1,h2,h3,"
    "h4,h5,h6,header,hr,li,main,nav,option,p,pre,section,td,th"
)
_APP_ROOTS = "#root,#app,#__next,#__nuxt,#___gatsby,#svelte,app-root,[ng-app],[data-reactroot]"
_PLACEHOLDER = re.compile(rb"(?i).{0,60}(loading|javascript).{0,60}")
_MOST_SHELL_BYTES = 200


def remove_unseen(markup: Markup) -> None:
    for tag in _UNSEEN_TAGS:
        for element in markup.all(tag):
            element.extract()
    for body in markup.all("body"):
        body.remove("[hidden]")


def squeezed(elements: list[Element]) -> bytes:
    """The text without white space, so that neither layout nor markup changes its hash."""
    return "".join(element.text for element in elements).encode().translate(None, b" \t\n\r\f")


def text_hash(text: bytes) -> str:
    return sha256(text).hexdigest()[:32]


def shown_text(element: Element) -> str:
    for block in element.select(_BLOCKS):
        block.insert_before(Text(" "))
        block.insert_after(Text(" "))
    return collapse(element.text)


def is_script_shell(markup: Markup, text: bytes, links: int) -> bool:
    """Whether a page with this squeezed text is an empty frame for a script to fill."""
    if len(text) >= _MOST_SHELL_BYTES:
        return False
    if all("json" in (script.attr("type") or "") for script in markup.all("script")):
        return False
    if any(not squeezed([root]) for root in markup.tree.select(_APP_ROOTS)):
        return True
    return not links and (not text or bool(_PLACEHOLDER.fullmatch(text)))
