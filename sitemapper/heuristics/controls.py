"""Telling a link that acts by what its page says of it, and by where it has led before.

These rules are for a crawl with a login. actions.py has those that need only the URL.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from turbohtml import Element

from sitemapper.heuristics.actions import Address, Wording, is_id, plain_words, wording_of
from sitemapper.heuristics.vocabulary import Guess, words
from sitemapper.web.text import shorten
from sitemapper.web.urls import Url, split_url

_LONGEST_LABEL = 80
_HEADINGS = ("h1", "h2", "h3", "h4")
_OBJECT_FOLDER = re.compile(r"\w+s|blog|wiki|user|post|page|item|u|p", re.IGNORECASE)


class Control:
    """One `a` element, with all that may show it to be a button that changes something."""

    def __init__(self, anchor: Element, url: Url) -> None:
        self.url = url
        self.text = shorten(anchor.to_text(), _LONGEST_LABEL)
        self.has_words = any(map(str.isalpha, self.text))
        self.labels = list(filter(None, [self.text, *_tooltips(anchor)]))
        self.look = (self.text, *self.labels, anchor.attr("class"))
        """What the same button in each row of a table has in common."""
        self._anchor = anchor
        self._classes = plain_words(anchor.attr("class") or "")

    def other_method(self) -> Guess | None:
        """A script sends such a link by POST or DELETE, so GET was never meant for it."""
        for name in self._anchor.attrs:
            value = self._anchor.attr(name) or ""
            if words("actions.markup.method").fullmatch(name) and value.lower() != "get":
                return Guess("method", f"{name}={value[:10]}")
            if words("actions.markup.sends").fullmatch(name):
                return Guess("method", name)
            if name == "onclick" and ".submit(" in value:
                return Guess("method", name)
        return None

    def action(self, *, is_repeated: bool) -> Guess | None:
        """`is_repeated` says that links which look the same lead elsewhere."""
        return (
            self.other_method()
            or self._confirmation()
            or self._by_text(is_repeated)
            or self._by_style()
        )

    def _confirmation(self) -> Guess | None:
        confirm = words("actions.markup.confirm")
        for name in self._anchor.attrs:
            is_code = name in ("class", "onclick", "data-toggle", "data-action")
            if confirm.search(name) or (is_code and confirm.search(self._anchor.attr(name) or "")):
                return Guess("confirm", name)
        return None

    def _by_text(self, is_repeated: bool) -> Guess | None:
        label = max(self.labels, key=wording_of, default="")
        wording = wording_of(label)
        if wording == Wording.NONE:
            return None
        address = Address.of(self.url.canonical)
        is_control = is_repeated or self._is_button()
        if not is_control and self._is_a_title(label, address):
            return None
        if wording == Wording.COMMAND:
            acts = True
        elif wording == Wording.UNCLEAR_COMMAND:
            acts = _names_an_object(address)
        elif wording == Wording.UNCLEAR:
            acts = _names_an_object(address) and (is_control or _has_more_than_an_id(address))
        elif wording == Wording.CLEAR_START:
            is_specific = address.has_id or wording_of(address.parent) >= Wording.UNCLEAR
            acts = is_specific and (is_control or _has_a_verb(address))
        else:
            acts = address.has_id and is_control and _has_a_verb(address)
        return Guess("text", label) if acts else None

    def _by_style(self) -> Guess | None:
        """For an icon, and for a text in a language that the lists lack."""
        icons = [] if self.has_words else list(_icon_names(self._anchor))
        if not (icons or self._classes or self._looks_like_a_button()):
            return None
        address = Address.of(self.url.canonical)
        for name in [*(self._anchor.attr("class") or "").split(), *icons]:
            if _is_named_after_a_verb(name) and (icons or _names_an_object(address)):
                return Guess("style", name)
        if not _names_an_object(address):
            return None
        if _has_word("danger", self._classes) and address.has_id:
            return Guess("style", "a warning colour")
        for name in icons:
            if _has_word("icon", plain_words(name)) and _has_more_than_an_id(address):
                return Guess("style", name)
        if (icons or self._is_button()) and _has_a_verb(address):
            return Guess("style", "a button")
        if self._looks_like_a_button() and (word := _unknown_command(address)):
            return Guess("style", f"a button to {word}")
        return None

    def _is_button(self) -> bool:
        anchor = self._anchor
        if self._looks_like_a_button() or _has_word("control", self._classes):
            return True
        return any(map(words("actions.markup.in_place").fullmatch, anchor.attrs))

    def _looks_like_a_button(self) -> bool:
        if self._anchor.attr("role") == "button" or _has_word("button", self._classes):
            return True
        return self._anchor.select_one("button") is not None

    def _is_a_title(self, label: str, address: Address) -> bool:
        """Whether the text names the page, as "Remove old paint" does /12/remove-old-paint."""
        parent = self._anchor.parent
        is_a_command = wording_of(label) >= Wording.UNCLEAR_COMMAND
        if isinstance(parent, Element) and parent.tag in _HEADINGS and not is_a_command:
            return True
        if address.is_in_a_manual and not address.has_id:
            return True
        is_in_the_url = plain_words(label) in plain_words(address.name)
        is_long = wording_of(label) in (Wording.CLEAR_START, Wording.UNCLEAR_START)
        return is_in_the_url and (address.is_a_title or (is_long and label.count(" ") > 1))


def acting_links(
    anchors: Iterable[Element], resolve: Callable[[str], Url | None]
) -> dict[int, Guess]:
    """Returns, by their keys, the URLs that a page links to only in order to act.

    A URL that it also links to in plain words is a page: /posts/5 is both "Show" and "Delete".
    """
    controls = []
    targets: defaultdict[object, set[int]] = defaultdict(set)
    for anchor in anchors:
        href = anchor.attr("href") or "#"
        url = None if href.startswith("#") else resolve(href)
        if url:
            control = Control(anchor, url)
            controls.append(control)
            targets[control.look].add(url.key)

    acting: dict[int, Guess] = {}
    pages: set[int] = set()
    for control in controls:
        guess = control.action(is_repeated=len(targets[control.look]) > 1)
        if guess:
            acting.setdefault(control.url.key, guess)
        elif control.has_words:
            pages.add(control.url.key)
    return {key: guess for key, guess in acting.items() if key not in pages}


def _tooltips(anchor: Element) -> Iterator[str]:
    for element in (anchor, *anchor.select("[alt], [title], [aria-label]")[:2]):
        for name in ("title", "aria-label", "alt", "data-original-title", "data-tooltip"):
            yield shorten(element.attr(name) or "", _LONGEST_LABEL)


def _icon_names(anchor: Element) -> Iterator[str]:
    """Yields "fa-trash" for a class, and "trash" for /icons/trash.svg or #trash."""
    for element in (anchor, *anchor.select("i, span, svg, use, img")[:4]):
        if element.tag != "img":
            yield from (element.attr("class") or "").split()
        if element is not anchor:
            source = element.attr("src") or element.attr("href") or element.attr("xlink:href") or ""
            name = re.split("[/#]", source)[-1].partition(".")[0]
            # A longer name is that of a photo.
            if name and len(plain_words(name).split()) <= 2:
                yield name


def _is_named_after_a_verb(name: str) -> bool:
    """Whether it is like "icon-del" or "btn-delete". To a stylesheet, "clear" is no verb."""
    plain = re.sub(
        r"\b(?:fa|bi|mdi|glyphicon|icon|btn|button|js|link|action)\b", "", plain_words(name)
    )
    is_layout = re.search("clear|toggle|reset", plain)
    return not is_layout and ("trash" in plain or wording_of(plain) == Wording.COMMAND)


def _has_word(kind: str, plain: str) -> bool:
    return bool(plain and re.search(rf"\b{words(f'actions.markup.{kind}').pattern}\b", plain))


def _names_an_object(address: Address) -> bool:
    """Whether there is something to act on: /posts/tea/star has it, and /products/watch has not."""
    if address.has_id or address.params:
        return True
    if _is_goods(address):
        return False
    is_a_list = _OBJECT_FOLDER.fullmatch
    folders = address.folders
    if folders and wording_of(address.parent) == Wording.UNCLEAR:
        return True
    return len(folders) > 1 and bool(is_a_list(folders[-2])) and not is_a_list(folders[-1])


def _is_goods(address: Address) -> bool:
    return any(map(words("actions.folder.of_goods").fullmatch, address.folders))


def _has_more_than_an_id(address: Address) -> bool:
    """/products/5 and ?id=5 are an item's own page, whatever the item is called."""
    return address.follows_an_id or len(address.params) > 1 or _has_a_verb(address)


def _has_a_verb(address: Address) -> bool:
    names = [address.stem, address.parent]
    for name, value in address.params:
        if not words("urls.parameter.paging").fullmatch(name):
            names += (name, value)
    return any(wording_of(name) >= Wording.CLEAR_START for name in names)


def _unknown_command(address: Address) -> str | None:
    """Finds what a button does to an item, in any language: /tickets/3/zap and /tickets/3?zap."""
    if not address.has_id:
        return None
    names = [name for name, value in address.params[-1:] if not value and len(address.params) < 3]
    commands = words("urls.parameter.command").fullmatch
    names += [value for name, value in address.params if commands(name)]
    # A title has hyphens or a capital, and a file has an ending.
    is_a_word = not re.search("[-.]|^[A-Z]", address.stem) and not _is_goods(address)
    if address.follows_an_id and is_a_word and not address.ends_in_id:
        names.append(address.stem)
    for name in names:
        parts = plain_words(name).split()
        if parts and not is_id(name) and not any(map(words("actions.view.name").fullmatch, parts)):
            return name
    return None


def form_of(url: str) -> str:
    """What the links of one button share: example.com/address/{id}/default for each address."""
    parts = split_url(url)
    path = "/".join(map(_without_id, parts.path.split("/")))
    query = "&".join(f"{name}={_without_id(value)}" for name, value in parts.params)
    return f"{parts.host}{path}?{query}" if query else parts.host + path


def _without_id(text: str) -> str:
    return "{id}" if is_id(text) else text


def leads_back(url: str, target: str, source: str) -> bool:
    """Whether a redirect returns to the page with the link, as an action does when it is done.

    We send no Referer, so a site may fall back on a page above that one or above the link.
    """
    to = split_url(target)
    for page in map(split_url, (source, url)):
        new_params = (name for name, value in to.params if (name, value) not in page.params)
        if to.host != page.host or not all(
            map(words("actions.parameter.notice").fullmatch, new_params)
        ):
            continue
        is_above = to.segments == page.segments[: len(to.segments)]
        is_itself = to.segments == split_url(url).segments and to.params == split_url(url).params
        if is_above and not is_itself:
            return True
    return False
