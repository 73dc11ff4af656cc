"""A built folder's `_redirects` file, as Netlify and Cloudflare Pages read it."""

import logging
import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote, unquote

from sitemapper.web.urls import UrlParts, resolve, split_url, without_fragment

logger = logging.getLogger(__name__)

_LINE = re.compile(
    r"""(?P<source>(?:/|https?://)\S*)
        (?P<params>(?:\s+[^\s=/]+=\S*)*?)
        \s+(?P<target>[^\s=]+|(?:/|https?://)\S*)
        (?:\s+(?P<status>[2-5]\d\d)(?P<force>!)?)?
        (?P<conditions>(?:\s+\w+=\S+)*)""",
    re.VERBOSE,
)
_COMMENT = re.compile(r"(?:^|\s)#.*")
_PLACEHOLDER = re.compile(r":([A-Za-z]\w*)")
_WILDCARD = re.compile(r"(/\*$|\*|(?<=/):[A-Za-z]\w*)")
_SAFE = "/%:@!$&'()*+,;="


class Rule(NamedTuple):
    """One line of the file."""

    line: int
    origin: str
    """Empty unless the rule is for one scheme and host."""
    path: re.Pattern[str] | None
    """None for a plain path, which is looked up in a dict."""
    names: list[str]
    """The placeholders of the path, in order."""
    params: dict[str, str]
    target: str
    status: int
    is_forced: bool


class Match(NamedTuple):
    """What a rule makes of one URL."""

    target: str
    status: int
    is_forced: bool


class RedirectRules:
    """The rules of one file. The first that fits a URL decides."""

    def __init__(self, text: str) -> None:
        self._lines: dict[int, re.Match[str]] = {}
        for number, line in enumerate(text.splitlines(), 1):
            rule = _COMMENT.sub("", line).strip()
            parts = _LINE.fullmatch(rule)
            if rule and not parts:
                logger.warning("Line %d of _redirects is no rule, and is left out.", number)
            # A condition is about the visitor's country, language, role or cookies.
            if parts and not parts["conditions"]:
                self._lines[number] = parts
        self.move_below("")

    def move_below(self, prefix: str) -> None:
        """For a folder that is served at that path. A rule may have it already."""
        self._plain: dict[str, list[Rule]] = {}
        self._patterns: list[Rule] = []
        for number, parts in self._lines.items():
            self._add(number, parts, prefix)

    def _add(self, number: int, parts: re.Match[str], prefix: str) -> None:
        source, target, origin = parts["source"], parts["target"], ""
        if not source.startswith("/"):
            url = split_url(source)
            origin, source = f"{url.scheme}://{url.host}", url.path
        elif not f"{source}/".startswith(f"{prefix}/"):
            source = prefix + source
            target = prefix + target if target.startswith("/") else target
        source = _comparable(without_fragment(source))
        pieces = _WILDCARD.split(source)
        rule = Rule(
            line=number,
            origin=origin,
            path=_pattern(pieces) if len(pieces) > 1 else None,
            names=["splat" if "*" in piece else piece[1:] for piece in pieces[1::2]],
            params=dict(param.split("=", 1) for param in parts["params"].split()),
            target=target,
            status=int(parts["status"] or 301),
            is_forced=bool(parts["force"]),
        )
        rules = self._patterns if rule.path else self._plain.setdefault(source, [])
        rules.append(rule)

    def matches(self, url: str) -> Iterator[Match]:
        """Yields what each rule that fits makes of the URL, from the top of the file."""
        parts = split_url(url)
        plain = self._plain.get(_comparable(parts.path), [])
        for rule in sorted([*plain, *self._patterns], key=lambda rule: rule.line):
            values = _values(rule, parts)
            target = None if values is None else _filled(rule, values, url)
            # "/a /a/ 301" adds a slash, and is not meant for /a/.
            if target and (target != url or rule.status == 200):
                yield Match(target, rule.status, rule.is_forced)


def _comparable(path: str) -> str:
    """A rule fits with a trailing slash or without, and however a letter is escaped."""
    return unquote(path).rstrip("/")


def _pattern(pieces: list[str]) -> re.Pattern[str]:
    """Text and wildcards take turns in `pieces`. Only the first * is one, as on both hosts."""
    pattern = ""
    for position, piece in enumerate(pieces):
        is_a_splat = "*" in piece
        if position % 2 == 0:
            pattern += re.escape(piece)
        elif is_a_splat and "(.*)" in pattern:
            pattern += f"({re.escape(piece)})"
        elif is_a_splat:
            pattern += "(?:/(.*))?" if piece == "/*" else "(.*)"
        else:
            pattern += "([^/]+)"
    return re.compile(f"{pattern}/?", re.DOTALL)


def _values(rule: Rule, url: UrlParts) -> dict[str, str] | None:
    """Returns what the placeholders stand for, if the rule fits."""
    if rule.origin and rule.origin != f"{url.scheme}://{url.host}":
        return None
    values = {}
    if rule.path:
        found = rule.path.fullmatch(unquote(url.path))
        if found is None:
            return None
        taken = (quote(value, _SAFE) for value in found.groups(""))
        values = dict(zip(rule.names, taken, strict=True))
    given = dict(url.params)
    for name, wanted in rule.params.items():
        if name not in given or not (wanted.startswith(":") or wanted == given[name]):
            return None
        values[wanted[1:]] = given[name]
    return values


def _filled(rule: Rule, values: dict[str, str], url: str) -> str | None:
    """The query goes along, unless the rule has taken it apart or has one of its own."""
    target = _PLACEHOLDER.sub(lambda name: values.get(name[1], name[0]), rule.target)
    if rule.target.startswith("/") and not rule.target.startswith("//"):
        target = "/" + target.lstrip("/")  # A splat must not make a host of it.
    address, mark, fragment = target.partition("#")
    query = split_url(url).query
    if query and "?" not in address and not rule.params:
        address += f"?{query}"
    return resolve(address + mark + fragment, url)
