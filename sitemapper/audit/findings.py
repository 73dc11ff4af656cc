"""Running the checks on a run."""

from typing import NamedTuple

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.model import Finding
from sitemapper.audit.view import RunView


class Checked(NamedTuple):
    """What the checks came to."""

    findings: list[Finding]
    """Worst kind first, and within a kind what most pages link to."""
    not_checked: dict[str, str]
    """The kinds that the run could not be checked for, each with the reason."""


def run_checks(view: RunView) -> Checked:
    checked = Checked([], {})
    for kind, check in CHECKS.items():
        obstacle = check.obstacle(view)
        if obstacle:
            checked.not_checked[kind] = obstacle
        else:
            found = sorted(check.find(view), key=lambda each: (-len(each.sources), each.url))
            checked.findings.extend(found)
    return checked
