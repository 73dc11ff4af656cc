"""Telling by its URL a link that acts on GET, such as "log out", from an article about that.

Without a login little can be harmed, so only the plainest cases count. With one, a page that is
lost costs less than a link that acts. controls.py adds what a link's text and markup say.
"""

import re
import unicodedata
from enum import IntEnum
from functools import cache, lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from sitemapper.heuristics.tokens import token_in
from sitemapper.heuristics.vocabulary import Guess, any_of, words
from sitemapper.web.urls import split_url

_ID = re.compile(r"\d+|(?=.*\d)[0-9a-f-]{16,}|(?=.*\d[a-z])[0-9a-z]{6,}", re.IGNORECASE)
_ID_NAME = re.compile(r"\w*id|token|key|code|e?mail", re.IGNORECASE)
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0eff])+")  # Indic and Thai vowels are no letters to `re`.
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ACCENT = re.compile("[\u0300-\u036f]")
_NAME_IN_CODE = re.compile(r"_|[a-z][A-Z]|\.(?!html?$)[a-z]+$")
_MOST_WORDS = 8


class Wording(IntEnum):
    """How much some words sound like a command."""

    NONE = 0
    UNCLEAR_START = 1
    """As in "Watch the new film"."""
    CLEAR_START = 2
    """As in "Remove old paint"."""
    UNCLEAR = 3
    """As in "Watch"."""
    UNCLEAR_COMMAND = 4
    """As in "Close ticket", and in "Complete your profile"."""
    COMMAND = 5
    """As in "Remove" and "Adresse löschen"."""


def plain_words(text: str) -> str:
    """Returns "log out" for "Log out", "log-out" and "logOut"."""
    return " ".join(_WORD.findall(_without_accents(_CAMEL_HUMP.sub(" ", text)).lower()))


@lru_cache(maxsize=4096)
def wording_of(text: str) -> Wording:
    """Judges a link's text, or one name in its URL."""
    plain = plain_words(text)
    if plain.count(" ") >= _MOST_WORDS:
        return Wording.NONE
    found = (level for level, pattern in _wordings() if pattern.fullmatch(plain))
    return next(found, Wording.NONE)


@cache
def _wordings() -> list[tuple[Wording, re.Pattern[str]]]:
    clear = any_of("actions.verb.log_out", "actions.verb.add_to_cart", "actions.verb.clear")
    unclear = any_of("actions.verb.unclear")
    unspaced = any_of("actions.verb.unspaced")
    thing = any_of("actions.object.thing")
    filler = any_of("actions.object.filler")
    either = f"(?:{thing}|{filler})"
    patterns = [
        (Wording.COMMAND, f"(?:{either} ?){{0,3}}{clear}(?: ?{thing}| {filler}){{0,4}}"),
        (Wording.UNCLEAR_COMMAND, f"{unclear}(?: {filler})? ?{thing}(?: {either}){{0,2}}"),
        (Wording.COMMAND, f".{{0,6}}{unspaced}.{{0,4}}"),
        (Wording.UNCLEAR, f"(?:{either} )?{unclear}(?: {filler})?"),
        (Wording.CLEAR_START, f"{clear} .+|.+ {clear}|.*{unspaced}.*"),
        (Wording.UNCLEAR_START, f"{unclear} .+|.+ {unclear}"),
    ]
    return [(level, re.compile(_without_accents(pattern))) for level, pattern in patterns]


def _without_accents(text: str) -> str:
    if text.isascii():
        return text
    return unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", text)))


class Address(NamedTuple):
    """A URL as the rules on actions see it, with its escapes undone."""

    folders: list[str]
    name: str
    """The last segment that is no id."""
    ends_in_id: bool
    params: list[tuple[str, str]]

    @classmethod
    def of(cls, url: str) -> "Address":
        parts = split_url(url)
        # Some forums put ";" between parameters.
        pairs = (param.partition("=") for param in re.split("[&;]", parts.query) if param)
        params = [(unquote(name), unquote(value)) for name, _, value in pairs]
        return cls.of_path(unquote(parts.path), params)

    @classmethod
    def of_path(cls, path: str, params: list[tuple[str, str]]) -> "Address":
        # A method may follow a script's name after "!", and parameters after ";".
        segments = [re.split("[;!]", segment)[0] for segment in path.strip("/").split("/")]
        ends_in_id = len(segments) > 1 and is_id(segments[-1])
        if ends_in_id:
            segments.pop()
        return cls(segments[:-1], segments[-1], ends_in_id, params)

    @property
    def stem(self) -> str:
        """The name without an ending such as .php."""
        return _stem(self.name)

    @property
    def parent(self) -> str:
        return self.folders[-1] if self.folders else ""

    @property
    def follows_an_id(self) -> bool:
        """In /posts/16/delete the number is an id, in /docs/16/delete a version."""
        above = self.folders[-2] if len(self.folders) > 1 else ""
        is_a_date = re.fullmatch(r"(?:19|20)\d\d", above)
        return is_id(self.parent) and not is_a_date and not _is_in("manual", above)

    @property
    def has_id_param(self) -> bool:
        return any(_ID_NAME.fullmatch(name) or is_id(value) for name, value in self.params)

    @property
    def has_id(self) -> bool:
        return self.ends_in_id or self.follows_an_id or self.has_id_param

    @property
    def is_in_a_manual(self) -> bool:
        return any(_is_in("manual", folder) for folder in self.folders)

    @property
    def is_a_title(self) -> bool:
        """Whether the name is that of an article, a tag or a product, as in /wiki/Logout."""
        return not self.has_id and (self.is_in_a_manual or _is_in("of_names", self.parent))


def is_id(text: str) -> bool:
    return bool(_ID.fullmatch(text))


def action_in_url(url: str, *, has_login: bool) -> Guess | None:
    """Says why a request for the URL may change something."""
    if not has_login and not _any_plain_sign().search(split_url(url).target):
        return None
    token = token_in(url, has_login=has_login)
    if token:
        return Guess("token", token)
    address = Address.of(url)
    word = _plain_in_query(address) or _plain_in_path(address)
    if has_login:
        word = word or _suspect_in_query(address) or _suspect_in_path(address)
    return Guess("url", word) if word else None


def is_admin_area(url: str) -> bool:
    pattern = rf"/{any_of('actions.folder.admin')}(?:/|\.php|$)"
    return bool(re.match(pattern, split_url(url).path, re.IGNORECASE))


@cache
def _any_plain_sign() -> re.Pattern[str]:
    """A quick test that nearly every URL of a crawl without a login fails."""
    signs = any_of("actions.verb.destroy", "actions.verb.log_out").replace(" ", ".")
    return re.compile(f"(?i){signs}|cart|basket|bag|wish|=edit|nonce|[cx]srf|token|key|sectok")


@cache
def _plain_command() -> re.Pattern[str]:
    """Matches "delete", "delete account" and "trashcomment", but not "sql delete"."""
    verb = any_of("actions.verb.log_out", "actions.verb.destroy", "actions.verb.add_to_cart")
    thing = any_of("actions.object.thing")
    return re.compile(_without_accents(f"(?:{thing} ?)?{verb}(?: ?{thing})?"))


def _is_plain_command(name: str) -> bool:
    return bool(_plain_command().fullmatch(plain_words(name)))


def _plain_in_query(address: Address) -> str | None:
    for name, value in address.params:
        if _is_plain_command(name):
            return name
        # A wiki locks a page against its authors while an editor is open on it.
        if _is_a_command_param(name) and (value.lower() == "edit" or _is_plain_command(value)):
            return f"{name}={value}"
    return None


def _plain_in_path(address: Address) -> str | None:
    name = address.stem
    fills_a_cart = words("actions.verb.add_to_cart").fullmatch(f"{address.parent} {name}")
    if fills_a_cart and address.has_id:
        return f"{address.parent}/{name}"
    if not _is_plain_command(name):
        return None
    if address.has_id:
        return name
    is_at_the_top = not address.folders or _is_in("account", address.parent)
    is_static = address.name.endswith((".html", ".htm"))
    is_a_farewell = is_log_out(name) or "unsubscribe" in name.lower()
    is_an_article = address.is_in_a_manual or any(_is_in("of_names", f) for f in address.folders)
    if is_at_the_top and is_a_farewell and not is_static and not is_an_article:
        return name
    return None


def _suspect_in_query(address: Address) -> str | None:
    """Finds ?mylogout, ?del=5, ?action=bulk-delete and ?r=post/delete&id=5."""
    for name, value in address.params:
        if is_log_out(name) or _is_a_switch(name, value):
            return name
        is_a_verb = wording_of(value) >= Wording.CLEAR_START or _is_command(address.stem, value)
        if _is_a_command_param(name) and is_a_verb:
            return f"{name}={value}"
        if _is_a_route(name, value):
            word = _suspect_in_path(Address.of_path(value, address.params))
            if word:
                return word
    return None


def _suspect_in_path(address: Address) -> str | None:
    """Finds /api/auth/logout, /tags/tea/delete, /delete/my-post and /delete_order.php?id=4."""
    name = address.stem
    if ":" in name and is_log_out(name):
        return name  # A wiki's commands are pages in a namespace of their own.
    if address.is_in_a_manual and not address.has_id:
        return None
    for folder in map(_stem, address.folders):
        if _is_a_command_folder(folder, address):
            return folder
    if address.is_a_title and (address.parent != "api" or name != address.name):
        return None
    wording = wording_of(name)
    if wording == Wording.COMMAND or is_log_out(name) or _is_command(address.parent, name):
        return name
    if _adds_to_a_list(address):
        return name
    if wording == Wording.UNCLEAR_COMMAND and address.has_id:
        return name
    if wording == Wording.UNCLEAR and address.follows_an_id:
        return name
    # A title in a URL has hyphens, as in /questions/12/delete-a-branch.
    is_code = _NAME_IN_CODE.search(address.name) and not _is_in("of_names", address.parent)
    if wording == Wording.CLEAR_START and is_code and address.has_id:
        return name
    return None


def _adds_to_a_list(address: Address) -> bool:
    """Finds /wishlists/add/27 and /groups/3/add/27. /tickets/3/comments/add is a form."""
    if not words("actions.verb.add").fullmatch(address.stem):
        return False
    is_a_list = any(_is_in("of_choices", folder) for folder in address.folders)
    has_an_item = address.ends_in_id or address.has_id_param
    return has_an_item and (is_a_list or address.follows_an_id)


def _is_command(first: str, second: str) -> bool:
    """Whether two names are one together, as in /mark/read and cart.php?action=add."""
    is_a_phrase = wording_of(f"{first} {second}") >= Wording.UNCLEAR_COMMAND
    return is_a_phrase and wording_of(first) < Wording.UNCLEAR_COMMAND and not is_id(first)


def _is_a_command_folder(folder: str, address: Address) -> bool:
    """In /tag/delete/page/2 it is the name of a list."""
    is_paged = words("urls.path.paging").fullmatch(address.name) or address.name == "feed"
    return wording_of(folder) >= Wording.UNCLEAR_COMMAND and not is_paged


def _is_a_switch(name: str, value: str) -> bool:
    """Whether the parameter's name is the command, as in ?approve=5."""
    wording = wording_of(name)
    if wording == Wording.UNCLEAR:
        return is_id(value) and not words("urls.parameter.paging").fullmatch(name)
    return wording >= Wording.UNCLEAR_COMMAND


def _is_a_route(name: str, value: str) -> bool:
    if name == "q":  # A path to Drupal, and a search elsewhere.
        return "/" in value
    if name == "title":
        return ":" in value
    return _is_a_command_param(name) or bool(words("actions.parameter.route").fullmatch(name))


def _is_a_command_param(name: str) -> bool:
    return bool(words("urls.parameter.command").fullmatch(name.lstrip("@_")))


@lru_cache(maxsize=4096)
def is_log_out(name: str) -> bool:
    """Also "j_spring_security_logout" and "Special:UserLogout", but not "how-to-log-out"."""
    last = re.split("[:_](?!out|off)", name)[-1]
    return bool(_log_out().fullmatch(plain_words(last)))


@cache
def _log_out() -> re.Pattern[str]:
    return re.compile(_without_accents(f"(?:(?:user|do|my) ?)?{any_of('actions.verb.log_out')}"))


def _is_in(kind: str, folder: str) -> bool:
    return bool(words(f"actions.folder.{kind}").fullmatch(folder))


def _stem(name: str) -> str:
    stem, dot, ending = name.rpartition(".")
    is_a_page = ending in ("html", "htm", "jspa") or words("urls.path.script").fullmatch(ending)
    return stem if dot and is_a_page else name
