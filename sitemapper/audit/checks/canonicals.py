"""Canonicals that a search engine cannot follow."""

from collections import defaultdict
from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, an_audit, the_facts
from sitemapper.audit.checks.targets import Problem, dead_or_moved
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView
from sitemapper.heuristics.spellings import folder_of
from sitemapper.web.urls import host_of, split_url


def _find(view: RunView) -> Iterator[Finding]:
    problems: dict[str, Problem] = {}
    sources = defaultdict(list)
    for page in view.pages.values():
        if page.canonical and page.canonical != page.url and page.has_content:
            problem = _problem(view, page.canonical_key or 0, page.canonical, page)
            if problem:
                problems.setdefault(page.canonical, problem)
                sources[page.canonical].append(Source(page.url, "canonical", "link", False))
    for url, problem in problems.items():
        yield Finding("bad_canonical", url, *problem, view.sources(sources[url]))


def _problem(view: RunView, key: int, url: str, page: Page) -> Problem | None:
    if host_of(url) not in view.scope:
        return Problem(None, "it is on another host; name the page's own URL, unless it is a copy")
    problem = dead_or_moved(view, key, url)
    original = view.pages_and_probes.get(key)
    if problem or original is None:
        return problem
    if original.names_another:
        detail = f"it names yet another, {original.canonical}; name the last one everywhere"
        return Problem(original.status, detail)
    if original.noindex and not page.noindex:
        return Problem(original.status, "it is noindex; remove that, or name another page")
    if not split_url(original.url).segments and _is_another_page(view, page, original):
        return Problem(original.status, "it has other content; let each page name its own URL")
    return None


def _is_another_page(view: RunView, page: Page, original: Page) -> bool:
    """A filtered list, a list's later pages and a product's variants rightly name the first."""
    if page.noindex or page.is_shell or page.key in view.missing.pages:
        return False
    if page.facts.main_hash == original.facts.main_hash or page.facts.previous_page:
        return False
    return folder_of(page.url) != folder_of(original.url)


BAD_CANONICAL = Check(
    kind="bad_canonical",
    title="Canonicals that lead astray",
    advice="Search engines may drop the pages named. Let rel=canonical name an indexable page.",
    severity=Severity.ERROR,
    subject=Subject.LINK,
    find=_find,
    needs=(an_audit, the_facts),
)
