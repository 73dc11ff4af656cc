"""Canonicals that a search engine cannot follow."""

from collections import defaultdict
from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, an_audit, the_facts
from sitemapper.audit.checks.targets import Problem, dead_or_moved
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView
from sitemapper.web.urls import host_of


def _find(view: RunView) -> Iterator[Finding]:
    by_canonical: dict[int, list[Page]] = defaultdict(list)
    for page in view.pages.values():
        if page.names_another and page.canonical_key and page.has_content:
            by_canonical[page.canonical_key].append(page)
    for key, pages in by_canonical.items():
        url = pages[0].canonical or ""
        problem = _problem(view, key, url, pages)
        if problem:
            sources = view.sources(Source(page.url, "canonical", "link", False) for page in pages)
            yield Finding("bad_canonical", url, problem.status, problem.detail, sources)


def _problem(view: RunView, key: int, url: str, copies: list[Page]) -> Problem | None:
    if host_of(url) not in view.scope:
        return Problem(None, "it is on another host; name the page's own URL, unless it is a copy")
    problem = dead_or_moved(view, key, url)
    original = view.pages_and_probes.get(key)
    if problem or original is None:
        return problem
    if original.names_another:
        detail = f"it names yet another, {original.canonical}; name the last one everywhere"
        return Problem(original.status, detail)
    if original.noindex and not all(copy.noindex for copy in copies):
        return Problem(original.status, "it is noindex; remove that, or name another page")
    return None


BAD_CANONICAL = Check(
    kind="bad_canonical",
    title="Canonicals that lead astray",
    advice="Search engines may drop the pages named. Let rel=canonical name an indexable page.",
    severity=Severity.ERROR,
    subject=Subject.LINK,
    find=_find,
    needs=(an_audit, the_facts),
)
