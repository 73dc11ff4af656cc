"""Decoding and shortening text, and keeping a site's text from acting as anything but text."""

import re
from urllib.parse import unquote

from turbohtml.detect import detect

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# A password as people type it may hold "@" or "/", so this takes all up to the last "@".
_LOGIN = re.compile(r"(://|^|[\s='\"])[^\s:/='\"]*:(?!//|\d+/|[\"'])\S*@")
_ESCAPED_LETTERS = re.compile(r"(?:%[89A-Fa-f][0-9A-Fa-f])+")
_USERINFO = re.compile(r"(?<=://)[^\s/?#]*@")
_PASSWORD_PARAM = re.compile(r"(password=)[^\s&]+", re.IGNORECASE)


def decode_text(data: bytes) -> str:
    """The text of a file in whichever encoding."""
    return data.decode(detect(data).codec or "utf-8").removeprefix("\ufeff")


def collapse(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, most: int) -> str:
    """The start of the text, with white space collapsed. A huge text costs no more than that."""
    return " ".join(text.split(None, most))[:most]


def printable(text: str) -> str:
    """One line with no terminal escapes, NULs or changes of writing direction."""
    return _CONTROLS.sub("\ufffd", text)


def fit_for_xml(text: str) -> str:
    """The text without the characters that XML 1.0 forbids, even when they are escaped."""
    return _NOT_IN_XML.sub("\ufffd", text)


def readable(text: str) -> str:
    """The text with the letters in its URLs unescaped, as a browser's address bar shows them."""

    def letters(escapes: re.Match[str]) -> str:
        decoded = unquote(escapes[0])
        return decoded if decoded.isprintable() and "\ufffd" not in decoded else escapes[0]

    return _ESCAPED_LETTERS.sub(letters, text)


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 3]}..."


def without_passwords(text: str) -> str:
    text = _USERINFO.sub("***@", _LOGIN.sub(r"\1***@", text))
    return _PASSWORD_PARAM.sub(r"\1***", text)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def size(number: float) -> str:
    for unit in ("B", "kB", "MB"):
        if number < 1000:
            return f"{number:.0f} B" if unit == "B" else f"{number:.1f} {unit}"
        number /= 1000
    return f"{number:,.1f} GB"
