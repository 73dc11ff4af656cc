"""The findings as a list of edits: `report --by page`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from sitemapper.audit.check import Check, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.patterns import condense
from sitemapper.store.findings import Finding, Mention, PageSet, Severity, count_pages
from sitemapper.web.text import count

_MANY_PAGES = 3
# Where the pages' main content is not known, a link that nearly all have is the template's.
_NEARLY_ALL = 0.8
_MANY_WITHOUT_MAIN = 10


@dataclass
class Edit:
    """The findings that are mended in one place. Each has only the sources that are there."""

    title: str
    page: str | None
    """The page, stylesheet or sitemap to open. None stands for the site's template."""
    pages: int
    """The number of pages that show its faults."""
    findings: list[Finding]
    number: int = 0

    @property
    def severity(self) -> str:
        found = {finding.severity for finding in self.findings}
        return next(severity for severity in Severity if severity in found)

    @property
    def rank(self) -> tuple[list[int], str]:
        """The more errors it mends the sooner it comes, then warnings, then advice."""
        mended: Counter[str] = Counter()
        for finding in self.findings:
            mended[finding.severity] += len(finding.sources) if self.page is None else 1
        return [-mended[severity] for severity in Severity], self.page or ""


def with_template_marked(finding: Finding, site_pages: int) -> Finding:
    """Marks the sources that have a link from the site's template, if any have."""
    outside = [mention for mention in finding.mentions if not mention.in_content]
    enough: float = min(_MANY_PAGES, max(2, site_pages))
    if sum(mention.pages.size for mention in outside if mention.in_content is False) < enough:
        enough = max(_MANY_WITHOUT_MAIN, _NEARLY_ALL * site_pages)
    if sum(mention.pages.size for mention in outside) >= enough:
        finding.mentions = [m._replace(in_template=not m.in_content) for m in finding.mentions]
    return finding


def list_edits(
    site: CrawledSite, checks: Mapping[str, type[Check]], findings: Iterable[Finding]
) -> list[Edit]:
    sitemaps = [file.url for file in site.figures.sitemaps() if file.is_whole]
    by_place: dict[str | None, list[Finding]] = defaultdict(list)
    for finding in findings:
        check = checks[finding.kind]
        if check.subject == Subject.SITEMAP:
            listed_in = [source.url for source in finding.sources if source.element == "loc"]
            by_place[(listed_in or sitemaps or [finding.url])[0]].append(finding)
        elif check.is_of_a_link() and finding.mentions:
            for place, mentions in _places_of(finding).items():
                by_place[place].append(replace(finding, mentions=mentions))
        else:
            by_place[finding.url].append(finding)
    edits = []
    for place, found in by_place.items():
        pages = 1 if place else count_pages(m for finding in found for m in finding.mentions)
        title = place or f"The site's template, on {count(pages, 'page')}"
        edits.append(Edit(title, place, pages, found))
    edits = sorted(_joined(edits), key=lambda edit: edit.rank)
    return [replace(edit, number=number) for number, edit in enumerate(edits, 1)]


def _places_of(finding: Finding) -> dict[str | None, list[Mention]]:
    places: dict[str | None, list[Mention]] = defaultdict(list)
    for mention in finding.mentions:
        if mention.in_template:
            places[None].append(mention)
        for page in () if mention.in_template else mention.pages:
            places[page.url].append(mention._replace(pages=PageSet.of([page])))
    return places


def _joined(edits: list[Edit]) -> list[Edit]:
    """Joins the edits that each mend a lone fault of one pattern, which the CMS has likely made."""
    lone = [edit for edit in edits if _is_lone(edit)]
    by_kind = defaultdict(list)
    for edit in lone:
        by_kind[edit.findings[0].kind].append(edit)
    joined = [edit for edit in edits if not _is_lone(edit)]
    for alike in by_kind.values():
        found = [edit.findings[0] for edit in alike]
        line = next(condense(found))
        title = f"{line.number:,} pages that each name a URL like {line.pattern}"
        is_one = line.pattern and line.number == len(found)
        joined += [Edit(title, alike[0].page, len(found), found)] if is_one else alike
    return joined


def _is_lone(edit: Edit) -> bool:
    """Whether its one fault is of the page itself, or outside its content, as a canonical is."""
    finding, *others = edit.findings
    is_outside = bool(finding.mentions) and all(m.in_content is False for m in finding.mentions)
    return bool(edit.page) and not others and (edit.page == finding.url or is_outside)
