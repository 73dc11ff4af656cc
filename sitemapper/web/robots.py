"""robots.txt by RFC 9309, with the misspellings that real files have."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from string import punctuation
from urllib.parse import quote, unquote_to_bytes, urlsplit

MAX_BYTES = 500 * 1024

_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")
_HTML = re.compile(rb"\s*<(?:!doctype\s+html|html|head|body)\b", re.IGNORECASE)
_RECORD = re.compile(
    rb"\s*(?:(?P<agent>user[- ]?agent)|(?P<allow>allow)|(?P<disallow>di[a-z]{4,7}w)"
    rb"|(?P<delay>crawl[- ]delay)|(?P<sitemap>site-?maps?))(?:\s*:|\s)",
    re.IGNORECASE,
)
_TOKEN = re.compile(r"[A-Za-z_-]+|\*(?!\S)|")
# These divide a URL, so "%3F" and "?" differ. Any other character equals its escape.
_DELIMITERS = re.compile(r"([/?&=;+])")
_PLAIN = re.compile(r"[\w.~/?&=;+-]*", re.ASCII)


def product_token(user_agent: str) -> str:
    """The leading letters, "_" and "-" (section 2.2.1), of our own name and the file's alike."""
    match = _TOKEN.match(user_agent.strip())
    return match[0].lower() if match else ""


class _Rule:
    """An Allow or Disallow line. Of those that match, the longest as written wins, then Allow."""

    def __init__(self, pattern: str, *, allows: bool) -> None:
        self.allows = allows
        self.rank = (len(pattern), allows)
        self._is_anchored = pattern.endswith("$")
        self.start, *self._rest = map(_comparable, pattern.removesuffix("$").split("*"))

    def matches(self, path: str) -> bool:
        """A regular expression could take for ever on a pattern with many stars."""
        if not path.startswith(self.start):
            return False
        position = len(self.start)
        for part in self._rest:
            found = path.find(part, position)
            if found < 0:
                return False
            position = found + len(part)
        if not self._is_anchored:
            return True
        return path.endswith(self._rest[-1]) if self._rest else path == self.start


@dataclass
class _Section:
    """All that a file says to one name. Several groups for that name count as one."""

    is_named: bool = False
    rules: list[_Rule] = field(default_factory=list)
    crawl_delay: float = 0.0


class Robots:
    """The rules that one robots.txt has for one product token."""

    def __init__(self, body: bytes, token: str) -> None:
        records = list(_records(body))
        section = _section(records, token)
        if not section.is_named:
            section = _section(records, "*")
        self._rules = sorted(section.rules, key=lambda rule: rule.rank, reverse=True)
        self._starts = tuple({rule.start for rule in self._rules})
        self.crawl_delay = section.crawl_delay
        self.sitemaps = [value for kind, value in records if kind == "sitemap" and value]

    def allows(self, url: str) -> bool:
        if not self._rules:
            return True
        url = url.partition("#")[0]
        parts = urlsplit(url)
        if parts.path == "/robots.txt":
            return True
        path = parts.path or "/"
        if "?" in url:
            path += f"?{parts.query}"
        path = _comparable(path)
        if not path.startswith(self._starts):
            return True
        return next((rule.allows for rule in self._rules if rule.matches(path)), True)


def _section(records: list[tuple[str, str]], name: str) -> _Section:
    """Only a rule ends the list of a group's names (section 2.2.4), so a Crawl-delay does not.

    A delay is still meant for the names just above it, and not for the whole of such a group.
    """
    section = _Section()
    in_group = False
    just_named = False
    previous = ""
    has_rules = False
    for kind, value in records:
        if kind == "agent":
            if has_rules:
                in_group = has_rules = False
            if previous != "agent":
                just_named = False
            if name and product_token(value) == name:
                section.is_named = in_group = just_named = True
        elif kind == "delay" and (just_named or (in_group and has_rules)):
            section.crawl_delay = _seconds(value) or section.crawl_delay
        elif kind in ("allow", "disallow"):
            has_rules = True
            if in_group and value:
                section.rules += _rules(value, allows=kind == "allow")
        if kind != "sitemap":
            previous = kind
    return section


def _rules(pattern: str, *, allows: bool) -> Iterator[_Rule]:
    yield _Rule(pattern, allows=allows)
    if allows and pattern.endswith("/index.html"):  # As Google does, this allows the folder too.
        yield _Rule(pattern.removesuffix("index.html") + "$", allows=True)


def _seconds(value: str) -> float:
    try:
        seconds = float(value)
    except ValueError:
        return 0.0
    return seconds if math.isfinite(seconds) and seconds > 0 else 0.0


def _comparable(path: str) -> str:
    """One spelling for all the ways to escape a path or a part of a pattern (section 2.2.2)."""
    if _PLAIN.fullmatch(path):
        return path
    pieces = _DELIMITERS.split(path)
    pieces[::2] = [quote(unquote_to_bytes(piece), safe="") for piece in pieces[::2]]
    return "".join(pieces)


def _records(body: bytes) -> Iterator[tuple[str, str]]:
    """The kind and the value of each line that is understood, with bytes beyond ASCII escaped."""
    for line in _lines(body):
        record = _RECORD.match(line)
        if record and record.lastgroup:
            value = line[record.end() :].partition(b"#")[0].strip()
            yield record.lastgroup, quote(value, safe=punctuation + " \t")


def _lines(body: bytes) -> list[bytes]:
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        body = body.decode("utf-16", "replace").encode()
    body = _BOM.sub(b"", body)
    if _HTML.match(body):
        return []
    lines = body[:MAX_BYTES].splitlines()
    if len(body) > MAX_BYTES and body[MAX_BYTES - 1] not in b"\r\n":
        lines.pop()  # Half a rule is another rule.
    return lines
