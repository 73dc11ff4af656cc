"""What a page's HTML leaves to its scripts. It is judged from that page alone."""

import re
from functools import cache
from typing import TYPE_CHECKING, Literal

from turbohtml import Element

from sitemapper.heuristics.parts import name_of
from sitemapper.heuristics.vocabulary import Guess, any_of, words
from sitemapper.readers.links import PAGE_ELEMENTS, Link
from sitemapper.web.markup import Markup
from sitemapper.web.urls import Url

if TYPE_CHECKING:
    from sitemapper.readers.page import Document, Page

# In characters. A page with more text, or with more outside links and headings, has content.
_LONGEST_SHELL = 2000
_MOST_PROSE = 250

_ROOTS = """main, [role=main], app-root, router-outlet, router-view, ui-view, [ng-app], [ng-view],
    [ui-view], [data-reactroot], [data-page]"""
_BUSY = "[aria-busy=true], [role=progressbar]:not([aria-valuenow]), progress:not([value])"
_TEMPLATES = "[ng-app], [ng-repeat], [v-cloak], [v-for], [v-if]"
_MEDIA = "img, video, audio, canvas, iframe, frame, embed, object, input, textarea, select"
_SETS_LOCATION = re.compile(r"\blocation\s*(?:\.\s*(?:replace|assign)\s*\(|(?:\.href\s*)?=(?!=))")
_LEFT_TO_THE_CLIENT = "<!--$!-->"  # React marks so what its server has not drawn.
_ASKS = re.compile(r"\bfetch\(|XMLHttpRequest|\.(?:ajax|getJSON)\(|\baxios\b")
_NAMED_ROUTE = re.compile(r"!?/[^\W\d]")


@cache
def placeholder_text() -> str:
    """Returns the pattern of "Loading", "Loading…" and "Loading your orders…"."""
    start = any_of("scripts.placeholder.text")
    return rf"^(?:(?:\.\.\.|…)?{start}[.!]?|{start}(?:,? \S+){{0,4}} ?(?:\.\.\.|…|⋯)|\.\.\.\.*|…)$"


@cache
def placeholder_name() -> str:
    """Returns the pattern of a class or an id such as "page-spinner"."""
    return rf"(?:^|[^a-z]){any_of('scripts.placeholder.name')}(?:$|[^a-z])"


def scripts_of(markup: Markup) -> list[Element]:
    """The script elements that hold code, and not data."""
    return [script for script in markup.all("script") if "json" not in (script.attr("type") or "")]


def guess_shell(page: "Page") -> Guess | None:
    """Says why a page that has scripts is a frame for them to fill, if it is.

    Its main content, headings and links have been read, and its tree has lost its scripts.
    """
    document, text = page.document, page.main_text
    if page.facts.only_by_script == "routes" and _has_named_routes(page.markup, document.links):
        return Guess("routes")
    if len(text) > _LONGEST_SHELL:
        return None
    if "{{" in text and page.markup.tree.select_one(_TEMPLATES):
        return Guess("template")

    lines = [line.strip() for line in text.split("\n")]
    headings = document.h1 + document.h2 + document.h3
    links = [link for link in document.links if link.in_content and link.element in PAGE_ELEMENTS]
    labels = [link.text for link in links]
    notices = [line for line in lines if _is_notice(line) and line not in labels]
    prose = _length(lines) - _length(notices) - _length(headings) - _length(labels)
    if prose > _MOST_PROSE:
        return None
    # An article may be headed "Loading".
    if any(notice not in headings or prose <= 0 for notice in notices):
        return Guess("placeholder", notices[0])
    if page.facts.only_by_script == "redirect":
        return Guess("redirect")
    if any(link.element in ("frame", "iframe") for link in document.links):
        return None
    return _by_empty_elements(page, has_prose=prose > 0, has_links=bool(links))


def _by_empty_elements(page: "Page", *, has_prose: bool, has_links: bool) -> Guess | None:
    def in_content(css: str) -> list[Element]:
        return [element for root in page.main.roots for element in root.select(css)]

    boxes = in_content(":is(div, section, ul, ol, tbody)[id]")
    roots = [box for box in boxes if words("scripts.page.root").fullmatch(box.attr("id") or "")]
    if any(map(_is_empty, roots + in_content(_ROOTS) + page.main.roots)):
        return Guess("empty_root")
    if in_content(_BUSY):
        return Guess("placeholder", "a progress bar")
    if box := _box_for_data(page.markup, boxes):
        return Guess("box_for_data", box)
    if has_prose:
        return None
    if any(map(_is_spinner, in_content("[class], [id]"))):
        return Guess("placeholder", "a spinner")
    if has_links or in_content(_MEDIA):
        return None
    has_place = any(map(_is_empty, boxes)) or _LEFT_TO_THE_CLIENT in page.markup.source()
    return Guess("only_headings") if has_place else None


def _box_for_data(markup: Markup, boxes: list[Element]) -> str | None:
    """Returns the id of an empty box that a script in the page names while it asks for data."""
    asking = [script.text for script in scripts_of(markup) if _ASKS.search(script.text)]
    for box in boxes if asking else ():
        name = box.attr("id") or ""
        is_named = re.compile(rf"[\"'#]{re.escape(name)}[\"']").search
        if _is_empty(box) and any(map(is_named, asking)) and not _is_for_something_else(box):
            return name
    return None


def _is_for_something_else(box: Element) -> bool:
    """A menu that drops down or a notice is named so, or lies above the content that is there."""
    name = box.attr("id") or ""
    if _is_beside_the_content(name) or words("scripts.placeholder.for_later").search(name):
        return True
    siblings = [each for each in box.parent or () if isinstance(each, Element)]
    return any(map(_holds_the_content, siblings[siblings.index(box) + 1 :]))


def _holds_the_content(element: Element) -> bool:
    name = name_of(element.tag, element.attr("class"), element.attr("id"), element.attr("role"))
    return name.landmark == "main" and not _is_empty(element)


def has_match(document: "Document", css: str) -> bool:
    """Whether the page's HTML has such an element. It takes a parse of its own."""
    return Markup(document.html, "text/html; charset=utf-8").tree.select_one(css) is not None


def _length(texts: list[str]) -> int:
    return sum(len(word) for text in texts for word in text.split())


def _is_empty(element: Element) -> bool:
    return not element.text.strip() and not element.select_one(f"[href], {_MEDIA}")


def _is_spinner(element: Element) -> bool:
    names = f"{element.attr('id')} {element.attr('class')}"
    return bool(re.search(placeholder_name(), names, re.IGNORECASE)) and _is_empty(element)


def _is_notice(line: str) -> bool:
    """Whether the line stands in for the content. "Loading comments…" stands in for less."""
    if len(line) > _MOST_PROSE:
        return False
    if re.match(placeholder_text(), line, re.IGNORECASE) and any(map(str.isalpha, line)):
        return not _is_beside_the_content(line)
    return "javascript" in line.lower() and bool(words("scripts.page.needs_scripts").search(line))


def _is_beside_the_content(name: str) -> bool:
    return any(map(words("scripts.placeholder.side").fullmatch, re.findall(r"[^\W_]+", name)))


def _has_named_routes(markup: Markup, links: list[Link]) -> bool:
    """A deck of slides links to #/2 or #/intro too, but has them all in its HTML."""
    ids = {element.attr("id") for element in markup.with_id}
    routes = [link.fragment for link in links if _NAMED_ROUTE.match(link.fragment)]
    return any(route.lstrip("!/") not in ids for route in routes)


def only_by_script(
    markup: Markup, page: Url, links: list[Link]
) -> Literal["", "redirect", "routes"]:
    """How the page leads on, if none of its links leads to another page of its host."""
    has_routes = False
    for link in links:
        if link.element not in PAGE_ELEMENTS or link.url.host != page.host:
            continue
        if link.fragment.startswith(("/", "!")):
            has_routes = True
        elif link.url.key != page.key:
            return ""
    if has_routes:
        return "routes"
    code = [script.text for script in scripts_of(markup)]
    code += [body.attr("onload") or "" for body in markup.all("body")]
    return "redirect" if any(map(_SETS_LOCATION.search, code)) else ""
