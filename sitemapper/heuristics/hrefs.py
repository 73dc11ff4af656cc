"""What an href is meant as: a web address with a mistake, a button, or a file of some type."""

import mimetypes
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from urllib.parse import unquote

from turbohtml import Element

from sitemapper.heuristics.vocabulary import Guess, any_of, words
from sitemapper.web.urls import split_url

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(.*)", re.DOTALL)
# "http" or "https" with a letter lost, doubled or moved.
_NEARLY_HTTP = re.compile(r"(?=.*t)(?=.*[hp])[htps]{3,7}")
_PORT = re.compile(r"\d{2,5}(?:[/?#]|$)")
# What a template has yet to fill in.
_UNFILLED = re.compile(r"\{\{|\{%|\$\{|<%|\{\w+\}|%7B%7B", re.IGNORECASE)
# A whole URL that was pasted after a scheme, or after a scheme and a host.
_TWO_SCHEMES = re.compile(r"\s*(?:https?:)?//[^/?#]*?h?ttps?:?//", re.IGNORECASE)
# A script that keeps its state in a fragment writes it as #tab=2&sort=up or #code/AbC.
_STATE = re.compile(r"[=&/?()]")
_STATIC_FILE = re.compile(rf"\.(?!(?:s?html?|{any_of('urls.path.script')})$)\w{{2,5}}$", re.I)
_MEDIA = re.compile(r"(?i)\.(?:avif|gif|jpe?g|mp[34]|ogg|pdf|png|svg|web[mp]|zip)(?:\?|$)")
# Python's own table, unlike the system's, is the same on every machine.
_TYPES = mimetypes.MimeTypes()
_FAMILIES = ("image/", "video/", "audio/", "font", "javascript", "css")


def is_static_file(url: str) -> bool:
    """Whether the URL has a file's ending, and not a page's or a script's."""
    return bool(_STATIC_FILE.search(split_url(url).path))


def is_media_file(url: str) -> bool:
    return bool(_MEDIA.search(url))


def may_be_of(url: str, types: Sequence[str]) -> bool:
    """Spares the request for an image, script or style when no such type is wanted."""
    guess = _TYPES.guess_type(split_url(url).path, strict=False)[0] or ""
    family = next((family for family in _FAMILIES if family in guess), "")
    return any(family in wanted or fnmatchcase(guess, wanted) for wanted in types)


def is_unfilled(href: str) -> bool:
    """Whether the href is still a template's placeholder."""
    return bool(_UNFILLED.search(href))


def is_malformed(href: str) -> bool:
    """Whether an href that gives no http(s) URL was meant to give one."""
    if is_unfilled(href):
        return False
    match = _SCHEME.match(href.strip())
    if match is None:
        return True
    scheme = match[1].lower()
    if _PORT.match(match[2]) and ("." in scheme or scheme == "localhost"):
        return True  # A browser takes the host of "example.com:8080/a" for a scheme.
    return bool(_NEARLY_HTTP.fullmatch(scheme))


def has_two_schemes(href: str) -> bool:
    """Whether the href is like https://https://a.test/, which leads to a host named "https"."""
    return bool(_TWO_SCHEMES.match(href))


def scripted_fragments(links: list[Element], missing: set[str]) -> list[str]:
    """Of the fragments that a page links to and has no place for, those on which a script acts."""
    found = set()
    for link in links if missing else ():
        fragment = (link.attr("href") or "").partition("#")[2].rstrip()
        if fragment in missing and _is_script_control(link, fragment):
            found.add(fragment)
    return sorted(found)


def _is_script_control(link: Element, fragment: str) -> Guess | None:
    if words("urls.link.control.fragment").fullmatch(fragment) or _STATE.search(unquote(fragment)):
        return Guess("placeholder", fragment)
    classes = link.attr("class") or ""
    if words("urls.link.skip_link").search(f"{classes} {link.text}"):
        return None  # It is meant to lead to a place, whatever its role.
    for name in link.attrs:
        if words("urls.link.control.attribute").fullmatch(name):
            return Guess("handler", name)
        if name.startswith("data-") and (link.attr(name) or "").lstrip("#") == fragment:
            return Guess("handler", name)
    for element in (link, link.parent):
        role = element.attr("role") if isinstance(element, Element) else None
        if role and words("urls.link.control.role").fullmatch(role.strip()):
            return Guess("role", role)
    word = words("urls.link.control.name").search(f"{classes} {link.attr('id') or ''} {fragment}")
    return Guess("name", word[0]) if word else None
