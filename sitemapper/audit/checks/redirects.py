"""Links that work, by a detour."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from sitemapper.audit.checks.check import Check, Severity, Subject
from sitemapper.audit.model import Finding
from sitemapper.audit.view import Held, RunView
from sitemapper.store.destinations import describe
from sitemapper.store.evidence import Redirect
from sitemapper.web.urls import origin_of

_PERMANENT = (300, 301, 308)


def _find(view: RunView) -> Iterator[Finding]:
    found = {finding.url: finding for finding in (*_refreshes(view), *_redirects(view))}
    return iter(found.values())


def _redirects(view: RunView) -> Iterator[Finding]:
    for key, links in view.links_to_faults.items():
        if view.graph.fault(key) or key in view.missing.pages or key in view.missing.files:
            continue
        # http://a/ may redirect where https://a/ does not.
        by_spelling: dict[str, list[Held]] = defaultdict(list)
        for held in links:
            by_spelling[held[1].url].append(held)
        for url, found in by_spelling.items():
            chain = view.graph.chain(key, url)
            if chain and not _is_only_insecure(chain, found):
                detail = f"{describe(chain)}; {_advice(chain)}"
                yield Finding("redirect", url, chain[0].status, detail, view.holders(found))


def _is_only_insecure(chain: list[Redirect], links: list[Held]) -> bool:
    """Whether the `insecure` finding for these links says all that there is to say."""
    end = chain[-1].location
    if end != chain[0].url.replace("http:", "https:", 1):
        return False
    return all(
        origin_of(holder.url) == origin_of(end) and link.in_content is not None
        for holder, link in links
    )


def _advice(chain: list[Redirect]) -> str:
    lasting = list(takewhile(lambda hop: hop.status in _PERMANENT, chain))
    if len(lasting) == len(chain):
        return "link to it instead" if len(chain) == 1 else "link to the last instead"
    if lasting:
        return f"link to {lasting[-1].location}, since the rest is temporary"
    return "it is temporary, so keep the link, unless the move is for good: then make it a 301"


def _refreshes(view: RunView) -> Iterator[Finding]:
    for page in view.pages.values():
        if page.facts.refresh:
            detail = f"a refresh to {page.facts.refresh.url}; link to it instead, or answer 301"
            sources = view.holders(view.links_to_faults.get(page.key, ()))
            yield Finding("redirect", page.url, page.status, detail, sources)


REDIRECT = Check(
    kind="redirect",
    title="Links that redirect",
    advice="These work, at the cost of a detour. Where a move is for good, link to where it ends.",
    severity=Severity.WARNING,
    subject=Subject.TARGET,
    find=_find,
)
