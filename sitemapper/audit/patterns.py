"""Many findings of one pattern of URL as one line, in the forms for people."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from sitemapper.store.findings import Finding, Severity
from sitemapper.web.urls import split_url

T = TypeVar("T", bound=Hashable)

# Each error needs an edit of its own, so it takes more of them to make a pattern.
MANY: dict[str, int] = {Severity.ERROR: 10, Severity.WARNING: 3, Severity.ADVICE: 3}
_ORIGIN = re.compile(r"https?://[^/]+/")
_NO_SECTION = re.compile(r"(?:[a-z]{2}(?:[-_][A-Za-z]{2})?|\w+\.php)/")
_VALUE = re.compile(r"(?<==)[^&]+")
_NUMBER = re.compile(r"(?<!%)(?<!%\w)\d+")


class Line(NamedTuple):
    """One finding, or several of a kind whose URLs fit `pattern`: {n} is a number, * anything."""

    first: Finding
    number: int = 1
    pattern: str | None = None


def condense(findings: Iterable[Finding]) -> Iterator[Line]:
    """The lines come in the order of their first findings. It reads `findings` twice."""
    counts: Counter[int] = Counter()
    for finding in findings:
        narrow, wide = (_name(finding, pattern) for pattern in patterns_of(finding.url))
        counts[narrow] += 1
        many = MANY[finding.severity]
        # A section has only the findings that no narrower pattern takes.
        if narrow != wide and counts[narrow] <= many:
            counts[wide] += 1 if counts[narrow] < many else 1 - many
    shown = set()
    for finding in findings:
        for pattern in patterns_of(finding.url):
            name = _name(finding, pattern)
            if pattern and counts[name] >= MANY[finding.severity]:
                if name not in shown:
                    yield Line(finding, counts[name], pattern)
                shown.add(name)
                break
        else:
            yield Line(finding)


def _name(finding: Finding, pattern: str) -> int:
    return hash((finding.kind, finding.status, pattern))


def patterns_of(url: str) -> tuple[str, str]:
    """Returns the URL without its numbers and values, and then its shape.

    The shape of /shop/tea is /shop/*, that of /shop/green/sencha is /shop/*/*, and that of
    /shop/?page=2 is /shop/?*. A language or index.php before them is a * too.
    """
    origin = _ORIGIN.match(url)
    if origin is None:
        return "", ""
    target = _NUMBER.sub("{n}", _VALUE.sub("*", url[origin.end() :]))
    prefix = _NO_SECTION.match(target)
    start = origin[0] + ("*/" if prefix else "")
    target = target[prefix.end() :] if prefix else target
    path, _, query = target.partition("?")
    section, *rest = path.rstrip("/").split("/")
    if rest:
        return start + target, f"{start}{section}/{'*/*' if len(rest) > 1 else '*'}"
    return start + target, f"{start}{path}?*" if query else f"{start}*"


def names_a_section(pattern: str) -> bool:
    """/shop/* does, and /*/* says nothing."""
    return bool(split_url(pattern).target.replace("{n}", "").strip("/*?"))


def joined(groups: Iterable[Iterable[T]]) -> list[list[T]]:
    """Joins the groups that share a member, directly or through others."""
    leaders: dict[T, T] = {}

    def leader_of(member: T) -> T:
        while leaders.setdefault(member, member) != member:
            leaders[member] = leaders[leaders[member]]
            member = leaders[member]
        return member

    for first, *rest in groups:
        leader = leader_of(first)
        for member in rest:
            leaders[leader_of(member)] = leader
    members = defaultdict(list)
    for member in leaders:
        members[leader_of(member)].append(member)
    return list(members.values())
