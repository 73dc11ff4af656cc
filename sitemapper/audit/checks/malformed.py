"""Hrefs that are meant as web addresses, and are none."""

from collections import defaultdict
from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, the_facts
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.view import RunView

_DETAIL = "no browser can follow this; correct its scheme or its host, as in https://example.com/"


def _find(view: RunView) -> Iterator[Finding]:
    by_href = defaultdict(list)
    for page in view.pages.values():
        for link in page.facts.malformed or ():
            by_href[link.href].append(Source(page.url, link.text, "a", link.in_content))
    for href, sources in by_href.items():
        yield Finding("malformed_link", href, None, _DETAIL, view.sources(sources))


MALFORMED_LINK = Check(
    kind="malformed_link",
    title="Links that are no address",
    advice="These are mistyped. Correct the href on each page named.",
    severity=Severity.ERROR,
    subject=Subject.LINK,
    find=_find,
    needs=(the_facts,),
)
