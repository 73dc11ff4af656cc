"""Accepted findings (SITEMAPPER_IGNORE)."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from urllib.parse import unquote

from sitemapper.audit.checks import CHECKS
from sitemapper.errors import UsageError, suggestion
from sitemapper.store.findings import Finding, PageSet

_KEYS = ("kind", "url", "source", "reason")


@dataclass
class Rule:
    """One entry of the setting. It accepts what matches all the keys that it has."""

    position: int
    kind: str | None
    url: re.Pattern[str] | None
    source: re.Pattern[str] | None
    has_matched: bool = False

    def __str__(self) -> str:
        patterns = {"url": self.url, "source": self.source}
        parts = [f"{key} {pattern.pattern}" for key, pattern in patterns.items() if pattern]
        if self.kind:
            parts.insert(0, f"kind {self.kind}")
        return f"SITEMAPPER_IGNORE rule {self.position} ({', '.join(parts)})"

    def rest_of(self, finding: Finding) -> Finding | None:
        """Returns what the rule leaves of the finding: with `source`, the other pages' links."""
        if self.kind not in (None, finding.kind) or (self.url and not _fits(self.url, finding.url)):
            return finding
        left = []
        if self.source:
            left = [m._replace(pages=_not_fitting(self.source, m.pages)) for m in finding.mentions]
            if sum(mention.pages.size for mention in left) == len(finding.sources):
                return finding
        self.has_matched = True
        left = [mention for mention in left if mention.pages.size]
        return replace(finding, mentions=left) if left else None


@lru_cache(maxsize=1000)
def _not_fitting(pattern: re.Pattern[str], pages: PageSet) -> PageSet:
    return pages.without(lambda url: _fits(pattern, url))


def _fits(pattern: re.Pattern[str], url: str) -> bool:
    """A user may write /café as the HTML report shows it, or with its percent escapes."""
    return bool(pattern.search(url) or pattern.search(unquote(url)))


def read_rules(given: Iterable[object], own_kinds: Iterable[str] = ()) -> list[Rule]:
    """Raises UsageError for a bad one, with its position."""
    kinds = [*CHECKS, *own_kinds]
    return [_read_rule(position, rule, kinds) for position, rule in enumerate(given, 1)]


def not_ignored(finding: Finding, rules: list[Rule]) -> Finding | None:
    """Returns what the rules leave of a finding."""
    rest: Finding | None = finding
    for rule in rules:
        rule.rest_of(finding)  # A rule that another one overlaps still matches something.
        rest = rest and rule.rest_of(rest)
    return rest


def _read_rule(position: int, rule: object, kinds: Collection[str]) -> Rule:
    name = f"SITEMAPPER_IGNORE rule {position}"
    if not isinstance(rule, Mapping):
        raise UsageError(f'{name} must be a dict, such as {{"url": "/old/"}}; got {rule!r}.')
    for key, value in rule.items():
        if key not in _KEYS:
            raise UsageError(f"{name} has no key {key!r}. {suggestion(str(key), _KEYS)}")
        is_a_pattern = isinstance(value, re.Pattern) and key in ("url", "source")
        if not (isinstance(value, str) or is_a_pattern) or (value == "" and key != "reason"):
            raise UsageError(f"{name}: {key} must be a text that is not empty; got {value!r}.")
    if rule.keys() <= {"reason"}:
        raise UsageError(f"{name} needs a kind, a url or a source. It would accept every finding.")
    kind = rule.get("kind")
    if kind is not None and kind not in kinds:
        raise UsageError(f"{name}: there is no kind {kind!r}. {suggestion(kind, kinds)}")
    return Rule(position, kind, _pattern(name, rule.get("url")), _pattern(name, rule.get("source")))


def _pattern(name: str, given: str | None) -> re.Pattern[str] | None:
    try:
        return None if given is None else re.compile(given)
    except re.error as error:
        raise UsageError(f"{name}: {given!r} is no regular expression: {error}.") from None
