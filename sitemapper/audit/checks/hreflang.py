"""Alternates in other languages that a search engine would ignore."""

import json
from collections import defaultdict
from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, an_audit, the_facts
from sitemapper.audit.checks.targets import Problem, dead_or_moved
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView
from sitemapper.readers.facts import Alternate
from sitemapper.web.languages import is_language_code


def _find(view: RunView) -> Iterator[Finding]:
    problems: dict[str, Problem] = {}
    sources = defaultdict(list)
    listed = {
        key: (sitemap, [Alternate(*each) for each in json.loads(alternates)])
        for key, sitemap, alternates in view.evidence.listed_alternates()
    }
    for page in view.pages.values():
        # A copy repeats its original's alternates, which rightly lead back only to that.
        if page.is_copy or not page.has_content:
            continue
        sitemap, in_sitemap = listed.get(page.key, ("", []))
        declared = [(page.url, "link", alternate) for alternate in page.facts.hreflang or ()]
        declared += [(sitemap, "xhtml:link", alternate) for alternate in in_sitemap]
        for holder, element, alternate in declared:
            problem = _problem(view, page, alternate, listed.get(alternate.key, ("", []))[1])
            if problem:
                problems.setdefault(alternate.url, problem)
                text = f"hreflang={alternate.code}"
                sources[alternate.url].append(Source(holder, text, element, False))
    for url, problem in problems.items():
        yield Finding("bad_hreflang", url, *problem, view.sources(sources[url]))


def _problem(
    view: RunView, page: Page, alternate: Alternate, listed_back: list[Alternate]
) -> Problem | None:
    if not is_language_code(alternate.code):
        return Problem(None, f"{alternate.code!r} is no language code; write it as de or en-GB")
    if alternate.url == page.url:
        return None
    # The default is often a URL that sends each visitor on to their own language.
    is_default = alternate.code.lower() == "x-default"
    problem = dead_or_moved(view, alternate.key, alternate.url, may_move=is_default)
    other = view.pages_and_probes.get(alternate.key)
    if problem or other is None or other is page or not other.has_content:
        return problem
    if all(back.key != page.key for back in (*(other.facts.hreflang or ()), *listed_back)):
        return Problem(
            other.status, "it does not link back; give it an hreflang to each page named"
        )
    return None


BAD_HREFLANG = Check(
    kind="bad_hreflang",
    title="Faulty alternates in other languages",
    advice="Each hreflang needs a valid code, and a page that answers and links back.",
    severity=Severity.WARNING,
    subject=Subject.LINK,
    find=_find,
    needs=(an_audit, the_facts),
)
