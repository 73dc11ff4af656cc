"""Many findings of one pattern as one line, in the forms for people."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.checks.check import Severity
from sitemapper.audit.fixes import Fix
from sitemapper.audit.model import Finding

# Each error needs an edit of its own, so it takes more of them to make a pattern.
_MANY = {Severity.ERROR: 10, Severity.WARNING: 5, Severity.NOTICE: 3}
_ORIGIN = re.compile(r"https?://[^/]+/")


class Line(NamedTuple):
    """One finding, or several of a kind whose URLs fit `pattern`: {n} is a number, * anything."""

    findings: list[Finding]
    pattern: str | None = None


def condense(findings: Iterable[Finding]) -> list[Line]:
    """The lines come in the order of their first findings."""
    left = list(findings)
    order = {id(finding): number for number, finding in enumerate(left)}
    lines = []
    for pattern_of in (_without_numbers, _section):
        groups = _groups(left, pattern_of)
        left = []
        for (kind, _, pattern), group in groups.items():
            if pattern and len(group) >= _MANY[CHECKS[kind].severity]:
                lines.append(Line(sorted(group, key=lambda each: order[id(each)]), pattern))
            else:
                left += group
    left.sort(key=lambda finding: order[id(finding)])
    lines += [Line([finding]) for finding in left]
    return sorted(lines, key=lambda line: order[id(line.findings[0])])


def condense_fixes(fixes: list[Fix]) -> list[tuple[Fix, str | None]]:
    """Joins the edits of one pattern that each mend a lone fault, which the CMS has likely made."""
    lone = {id(fix.findings[0]): fix for fix in fixes if _is_lone(fix)}
    lines = {id(line.findings[0]): line for line in condense(f.findings[0] for f in lone.values())}
    joined: list[tuple[Fix, str | None]] = []
    for fix in fixes:
        first = id(fix.findings[0])
        if lone.get(first) is not fix:
            joined.append((fix, None))
        elif first in lines:
            joined.append((Fix(fix.page, lines[first].findings), lines[first].pattern))
    return joined


def _is_lone(fix: Fix) -> bool:
    """Whether its one fault is of the page itself, or outside its content, as a canonical is."""
    if fix.page is None or len(fix.findings) > 1:
        return False
    finding = fix.findings[0]
    is_outside = bool(finding.sources) and all(s.in_content is False for s in finding.sources)
    return fix.page == finding.url or is_outside


def _groups(
    findings: list[Finding], pattern_of: Callable[[str], str]
) -> dict[tuple[str, int | None, str], list[Finding]]:
    groups = defaultdict(list)
    for finding in findings:
        origin = _ORIGIN.match(finding.url)
        pattern = origin[0] + pattern_of(finding.url[origin.end() :]) if origin else ""
        groups[finding.kind, finding.status, pattern].append(finding)
    return groups


def _without_numbers(path: str) -> str:
    without_values = re.sub(r"(?<==)[^&]+", "*", path)
    return re.sub(r"(?<!%)(?<!%\w)\d+", "{n}", without_values)


def _section(path: str) -> str:
    first, slash, _ = path.partition("/")
    return f"{_without_numbers(first)}/*" if slash else "*"
