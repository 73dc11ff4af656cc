"""What a response's headers say about the page."""

import re
from collections.abc import Iterable, Iterator, Mapping
from string import punctuation
from urllib.parse import quote

from sitemapper.web.timing import parse_date

HTML_TYPES = ("text/html", "application/xhtml+xml")
UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
REDIRECTS = (301, 302, 303, 307, 308)
PERMANENT_REDIRECTS = (301, 308)
TEMPORARY_REDIRECTS = (302, 303, 307)
GONE = (404, 410)
SEARCH_ROBOT = "googlebot"

HeaderLines = Mapping[str, str]
"""Lowercase names; the lines of a repeated header are joined by a line break."""

_SECRET = re.compile(
    r"(?:set-)?cookie2?|.*(?:authorization|authentication-info|api-?key)"
    r"|.*(?:[cx]srf|(?:auth|access|refresh|session)-?token).*"
)
_OF_THE_WIRE = ("content-encoding", "content-length", "transfer-encoding")
_USERINFO = re.compile(r"(?<=//)[^/\s]*@")
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!--|(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body"
    rb"|br|p|meta)[\s>])",
    re.IGNORECASE,
)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s;"']+)""", re.IGNORECASE)
_PARAMETER = r""";\s*+([^\s;,=]*+)\s*+(?:=\s*+(?:"((?:[^"\\]|\\.)*+)"|([^;,\n]*+)))?\s*+"""
_LINK_PARAMETER = re.compile(_PARAMETER)
_LINK = re.compile(rf"<([^<>]*+)>\s*+((?:{_PARAMETER})*+)")
_MEDIA_TYPE = re.compile(r"\s*([^\s;,]*)")
# The comma after a date's weekday does not end the rule.
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,")
_RULES_WITH_VALUES = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def header_lines(pairs: Iterable[tuple[bytes, bytes]]) -> dict[str, str]:
    """A response's raw headers as `HeaderLines`."""
    lines: dict[str, str] = {}
    for raw_name, raw in pairs:
        name = raw_name.decode("latin-1").lower()
        try:
            value = raw.decode()
        except UnicodeDecodeError:
            # A browser sends the bytes of such a Location back as they came.
            value = quote(raw, punctuation) if name == "location" else raw.decode("latin-1")
        if name in lines:
            value = f"{lines[name]}\n{value}"
        lines[name] = value
    return lines


def first_line(headers: HeaderLines, name: str) -> str:
    """The value of a header that should not be repeated. It is empty if the header is absent."""
    return headers.get(name, "").partition("\n")[0]


def location_in(headers: HeaderLines) -> str:
    return first_line(headers, "location").strip()


def media_type(content_type: str) -> str:
    """The type without its parameters, which some servers set off by a space alone."""
    match = _MEDIA_TYPE.match(content_type.rpartition("\n")[2])
    return match[1].lower() if match else ""


def charset(content_type: str) -> str | None:
    match = _CHARSET.search(content_type)
    return match[1] if match else None


def looks_like_html(head: bytes) -> bool:
    """Whether a body with no Content-Type starts as HTML does (WHATWG MIME Sniffing 7.1)."""
    return bool(_LOOKS_LIKE_HTML.match(head))


def without_secrets(headers: HeaderLines) -> dict[str, str]:
    return {
        name: _USERINFO.sub("", value)
        for name, value in headers.items()
        if not _SECRET.fullmatch(name)
    }


def for_replay(headers: HeaderLines) -> dict[str, str]:
    """The headers that may go with a body that we have decompressed and joined."""
    return {n: value for n, value in without_secrets(headers).items() if n not in _OF_THE_WIRE}


def header_links(link_header: str, rel: str) -> Iterator[tuple[str, dict[str, str]]]:
    """The href and parameters of each link of this relation that is about the page (RFC 8288)."""
    for link in _LINK.finditer(link_header):
        parameters: dict[str, str] = {}
        for name, quoted, plain in _LINK_PARAMETER.findall(link[2]):
            parameters.setdefault(name.lower(), quoted or plain.strip().strip("'"))
        # An anchor makes it a link from another resource.
        if rel in parameters.get("rel", "").lower().split() and not parameters.get("anchor"):
            yield link[1].strip(), parameters


def canonical_in(link_header: str) -> str | None:
    return next((href for href, _ in header_links(link_header, "canonical")), None)


def is_noindex(headers: HeaderLines, token: str) -> bool:
    """Whether X-Robots-Tag says noindex, to all robots or to the one with this product token."""
    lines = headers.get("x-robots-tag")
    return lines is not None and "noindex" in robots_directives(lines.split("\n"), token)


def is_search_noindex(headers: HeaderLines, token: str) -> bool:
    return is_noindex(headers, token) or is_noindex(headers, SEARCH_ROBOT)


def robots_directives(lines: Iterable[str], token: str) -> set[str]:
    """The words of X-Robots-Tag headers or robots meta tags that are meant for us."""
    words: set[str] = set()
    for rule in _robots_rules(lines, token):
        if ":" not in rule:
            words.update(rule.replace(";", " ").split())
    if "none" in words:
        words.update(("noindex", "nofollow"))
    return words


def unavailable_after(lines: Iterable[str], token: str) -> float | None:
    """The earliest time after which these lines ask this robot to drop the page."""
    rules = [rule.partition(":") for rule in _robots_rules(lines, token)]
    times = [parse_date(date.strip()) for name, _, date in rules if name == "unavailable_after"]
    return min((time for time in times if time is not None), default=None)


def _robots_rules(lines: Iterable[str], token: str) -> Iterator[str]:
    """The rules for all robots and for this one, such as "noindex" and "max-snippet: 20"."""
    for line in lines:
        addressee = "*"
        for rule in _WEEKDAY.sub("", line.lower()).split(","):
            name, colon, rest = rule.partition(":")
            name = name.strip()
            # As in "otherbot: noindex, nofollow", a name holds for the rules after it.
            if colon and name not in _RULES_WITH_VALUES and " " not in name:
                addressee = name
                rule = rest
            if addressee in (token, "robots", "*"):
                yield rule.strip()
