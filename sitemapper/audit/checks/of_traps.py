"""The check for URLs that a site makes without end."""

from collections.abc import Iterator
from datetime import UTC, datetime
from functools import cached_property

from sitemapper.audit.check import Check, Fault, Severity, Subject
from sitemapper.heuristics.traps import Trap, TrapKind, find_traps
from sitemapper.heuristics.views import Referral
from sitemapper.store.findings import Finding, Source
from sitemapper.store.rows import Reason
from sitemapper.web.text import count
from sitemapper.web.urls import host_of

_MOST_NAMES = 3
# For each kind: the edit's title, what the site does, and the cure.
_WORDING = {
    TrapKind.FILTERS: (
        "Filters that combine without end",
        "each filtered page links to more combinations of {names}",
        "put a line such as Disallow: /*?*{first}= in robots.txt",
    ),
    TrapKind.FILTERS_IN_THE_PATH: (
        "Filters that combine without end",
        "each filtered page links to addresses with one more filter",
        "disallow the combinations in robots.txt",
    ),
    TrapKind.CALENDAR: (
        "A calendar without end",
        "each date links to another, whether or not anything happens then",
        "end the links at the first and last entry, or disallow the dates in robots.txt",
    ),
    TrapKind.GROWING_URL: (
        "Links that grow longer on each page",
        "each page links to a longer form of its own address",
        "mend the link (often a relative one that lacks its first slash)",
    ),
    TrapKind.CHAIN: (
        "A series of pages without end",
        "each page links to a next one, and they lead to nothing else",
        "end the series at its last page with content",
    ),
}


class EndlessUrls(Check):
    """One finding for each cause, from the URLs that the crawl has cut."""

    kind = "trap"
    title = "Addresses without end"
    advice = (
        "Search engines spend their visits on these instead of your real pages, and load the"
        " server. Stop linking to them, or disallow them in robots.txt."
    )
    severity = Severity.WARNING
    subject = Subject.PAGE
    url_is_an_example = True

    def check_site(self) -> Iterator[Fault]:
        today = datetime.fromtimestamp(self.site.run.started_at, UTC).date()
        for trap in find_traps(self._cut_urls(), lambda url: url in self._known_urls, today):
            yield _fault_of(trap)

    def may_be_fixed(self, earlier: Finding) -> bool:
        """A run that the user has kept out of some URLs may not have seen the trap go."""
        return not self.site.figures.reasons().get(Reason.DENIED)

    def _cut_urls(self) -> Iterator[tuple[Referral, str]]:
        for row in self.site.evidence.cut_as_traps():
            is_own = row.source and host_of(row.url) in self.site.scope
            if row.source and is_own and not self.site.is_disallowed(row.url):
                yield Referral(row.url, row.source, row.distance), row.detail or ""

    @cached_property
    def _known_urls(self) -> set[str]:
        return {url for _, url in self.site.evidence.addresses()}


def _fault_of(trap: Trap) -> Fault:
    title, problem, cure = _WORDING[trap.kind]
    names = [name for name, _ in trap.added.most_common(_MOST_NAMES)] or [""]
    detail = f"{cure}, since {problem}".format(names=", ".join(names), first=names[0])
    left = f"{count(trap.urls, 'such link')} not followed"
    sources = [Source(trap.example.source, element="a")]
    return Fault(trap.example.url, f"{detail} ({left})", sources=sources, cause=title)
