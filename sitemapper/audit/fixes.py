"""The findings as a list of edits: `report --by page`."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Any

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.checks.check import Severity, Subject
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.view import RunView

_MANY_PAGES = 3
# Where the pages' main content is not known, a link that nearly all have is the template's.
_NEARLY_ALL = 0.8
_MANY_WITHOUT_MAIN = 10


@dataclass
class Fix:
    """The findings that are mended in one place. Each has only the sources that are there."""

    page: str | None
    """A page, a stylesheet or a sitemap. None stands for the site's template."""
    findings: list[Finding]

    @property
    def pages(self) -> int:
        """The number of pages that show its faults."""
        if self.page is not None:
            return 1
        return len({source.url for finding in self.findings for source in finding.sources})

    @property
    def is_of_links(self) -> bool:
        return all(CHECKS[finding.kind].is_of_a_link for finding in self.findings)

    @property
    def rank(self) -> tuple[list[int], str]:
        """The more errors it mends the sooner it comes, then warnings, then notices."""
        mended = [0] * len(Severity)
        for finding in self.findings:
            weight = len(finding.sources) if self.page is None else 1
            mended[CHECKS[finding.kind].severity] -= weight
        return mended, self.page or ""

    def as_json(self) -> dict[str, Any]:
        findings = [finding.as_json() for finding in self.findings]
        return {"page": self.page, "pages": self.pages, "findings": findings}


def list_fixes(view: RunView, findings: list[Finding]) -> list[Fix]:
    sitemaps = [file.url for file in view.figures.sitemaps() if file.is_whole]
    by_place: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        check = CHECKS[finding.kind]
        if check.subject == Subject.SITEMAP:
            listed_in = [source.url for source in finding.sources if source.element == "loc"]
            by_place[(listed_in or sitemaps or [finding.url])[0]].append(finding)
        elif check.is_of_a_link and finding.sources:
            for place, sources in _places_of(view, finding).items():
                by_place[place].append(replace(finding, sources=sources))
        else:
            by_place[finding.url].append(finding)
    fixes = [Fix(place, found) for place, found in by_place.items()]
    # Nobody edits a history or a filtered list, so what only such views hold comes last.
    views = {page.url for page in view.pages.values() if page.noindex and "?" in page.url}
    return sorted(fixes, key=lambda fix: (fix.page in views and fix.is_of_links, fix.rank))


def template_sources(view: RunView, finding: Finding) -> list[Source]:
    """Returns the sources that have the link from the site's template, if any have."""
    if len(finding.sources) < 2 or not CHECKS[finding.kind].is_of_a_link:
        return []
    outside = [source for source in finding.sources if not source.in_content]
    pages = len({source.url for source in outside})
    enough: float = min(_MANY_PAGES, max(2, len(view.pages)))
    if sum(source.in_content is False for source in outside) < enough:
        enough = max(_MANY_WITHOUT_MAIN, _NEARLY_ALL * len(view.pages))
    return outside if pages >= enough else []


def _places_of(view: RunView, finding: Finding) -> dict[str | None, list[Source]]:
    in_template = template_sources(view, finding)
    places: dict[str | None, list[Source]] = {None: in_template} if in_template else {}
    for source in finding.sources:
        if source.in_content or not in_template:
            places.setdefault(source.url, []).append(source)
    return places
