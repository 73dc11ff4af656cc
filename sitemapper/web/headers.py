"""What a response's headers say about the page."""

import re
from collections.abc import Iterable, Mapping
from string import punctuation
from urllib.parse import quote

HTML_TYPES = ("text/html", "application/xhtml+xml")
UNKNOWN_TYPES = ("", "unknown/unknown", "application/unknown", "*/*")
REDIRECTS = (301, 302, 303, 307, 308)
GONE = (404, 410)

HeaderLines = Mapping[str, str]
"""Lowercase names; the lines of a repeated header are joined by a line break."""

_SECRET = ("set-cookie", "set-cookie2", "cookie", "authorization", "proxy-authorization")
_OF_THE_WIRE = ("content-encoding", "content-length", "transfer-encoding")
_USERINFO = re.compile(r"(?<=//)[^/\s]*@")
_LOOKS_LIKE_HTML = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?"
    rb"<(?:!--|(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body"
    rb"|br|p|meta)[\s>])",
    re.IGNORECASE,
)
_CHARSET = re.compile(r"""charset\s*=\s*["']?([^\s;"']+)""", re.IGNORECASE)
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_REL_CANONICAL = re.compile(r"""rel\s*=\s*["']?[^"';,]*\bcanonical\b""", re.IGNORECASE)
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


def media_type(content_type: str) -> str:
    last = content_type.rpartition("\n")[2]
    return last.partition(";")[0].partition(",")[0].strip().lower()


def charset(content_type: str) -> str | None:
    match = _CHARSET.search(content_type)
    return match[1] if match else None


def looks_like_html(head: bytes) -> bool:
    """Whether a body with no Content-Type starts as HTML does (WHATWG MIME Sniffing 7.1)."""
    return bool(_LOOKS_LIKE_HTML.match(head))


def without_secrets(headers: HeaderLines) -> dict[str, str]:
    return {
        name: _USERINFO.sub("", value) for name, value in headers.items() if name not in _SECRET
    }


def for_replay(headers: HeaderLines) -> dict[str, str]:
    """The headers that may go with a body that we have decompressed and joined."""
    return {n: value for n, value in without_secrets(headers).items() if n not in _OF_THE_WIRE}


def canonical_in(link_header: str) -> str | None:
    links = _LINK.findall(link_header)
    return next((url for url, params in links if _REL_CANONICAL.search(params)), None)


def robots_directives(lines: Iterable[str], token: str) -> set[str]:
    """The words of X-Robots-Tag headers or robots meta tags that are meant for us."""
    words: set[str] = set()
    for line in lines:
        addressee = "*"
        for rule in line.lower().split(","):
            name, colon, rest = rule.partition(":")
            name = name.strip()
            if colon and (name in _RULES_WITH_VALUES or " " in name):
                continue
            if colon:  # As in "otherbot: noindex, nofollow", a name holds for the rules after it.
                addressee = name
                rule = rest
            if addressee in (token, "robots", "*") and ":" not in rule:
                words.update(rule.replace(";", " ").split())
    if "none" in words:
        words.update(("noindex", "nofollow"))
    return words
