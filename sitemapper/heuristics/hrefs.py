"""Telling a mistyped web address from an href that was never meant as one."""

import re

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):(.*)", re.DOTALL)
# "http" or "https" with a letter lost, doubled or moved.
_NEARLY_HTTP = re.compile(r"(?=.*t)(?=.*[hp])[htps]{3,7}")
_PORT = re.compile(r"\d{2,5}(?:[/?#]|$)")
# What a template has yet to fill in.
_UNFILLED = re.compile(r"\{\{|\{%|\$\{|<%|\{\w+\}|%7B%7B", re.IGNORECASE)
# What a manual asks its reader to fill in: <server>, [your-site], $HOST, ..., or :port.
_EXAMPLE_HOST = re.compile(r"<.+>|\[[^:\]]+\]|\$\w|%s|\.\.\.|…|:(?:\w*port\w*|x+|n+)$", re.I)


def is_unfilled(href: str) -> bool:
    """Whether the href is still a template's placeholder."""
    return bool(_UNFILLED.search(href))


def is_malformed(href: str) -> bool:
    """Whether an href that gives no http(s) URL was meant to give one."""
    if is_unfilled(href):
        return False
    rest = href.strip()
    match = _SCHEME.match(rest)
    if match:
        scheme = match[1].lower()
        rest = match[2]
        if _PORT.match(rest) and ("." in scheme or scheme == "localhost"):
            return True  # A browser takes the host of "example.com:8080/a" for a scheme.
        if not _NEARLY_HTTP.fullmatch(scheme):
            return False
    host = rest.lstrip("/").partition("/")[0]
    return not _EXAMPLE_HOST.search(host)
