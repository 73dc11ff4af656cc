"""Accepted findings (SITEMAPPER_IGNORE)."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from urllib.parse import unquote

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.model import Finding
from sitemapper.errors import UsageError, suggestion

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
            left = [source for source in finding.sources if not _fits(self.source, source.url)]
            if len(left) == len(finding.sources):
                return finding
        self.has_matched = True
        return replace(finding, sources=left) if left else None


def _fits(pattern: re.Pattern[str], url: str) -> bool:
    """A user may write /café as the HTML report shows it, or with its percent escapes."""
    return bool(pattern.search(url) or pattern.search(unquote(url)))


def read_rules(given: Iterable[object]) -> list[Rule]:
    """Raises UsageError for a bad one, with its position."""
    return [_read_rule(position, rule) for position, rule in enumerate(given, 1)]


def without_ignored(findings: list[Finding], rules: list[Rule]) -> list[Finding]:
    kept = []
    for finding in findings:
        rest: Finding | None = finding
        for rule in rules:
            rule.rest_of(finding)  # A rule that another one overlaps still matches something.
            rest = rest and rule.rest_of(rest)
        if rest:
            kept.append(rest)
    return kept


def _read_rule(position: int, rule: object) -> Rule:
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
    if kind is not None and kind not in CHECKS:
        raise UsageError(f"{name}: there is no kind {kind!r}. {suggestion(kind, CHECKS)}")
    return Rule(position, kind, _pattern(name, rule.get("url")), _pattern(name, rule.get("source")))


def _pattern(name: str, given: str | None) -> re.Pattern[str] | None:
    try:
        return None if given is None else re.compile(given)
    except re.error as error:
        raise UsageError(f"{name}: {given!r} is no regular expression: {error}.") from None
