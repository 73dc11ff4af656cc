"""Links whose targets are dead, or would not let us see."""

from collections.abc import Iterator
from functools import partial

from sitemapper.audit.checks.check import Check, Severity, Subject
from sitemapper.audit.model import Finding
from sitemapper.audit.view import Held, RunView
from sitemapper.store.rows import Via, http_spelling_key
from sitemapper.web.failures import Owner


def _find(kind: str, owner: Owner, view: RunView) -> Iterator[Finding]:
    links = view.links_to_faults | _links_to_http_spellings(view)
    for key in links.keys() | view.start_keys:
        fault = view.graph.fault(key)
        if fault and fault.owner == owner:
            sources = view.holders(links.get(key, ()))
            yield Finding(kind, view.graph.rows[key].url, fault.status, fault.detail, sources)


def _links_to_http_spellings(view: RunView) -> dict[int, list[Held]]:
    """An audit asks for the http spelling of a page by itself, since it may be dead alone."""
    graph = view.graph
    probes = [key for key, row in graph.rows.items() if row.via == Via.PLAIN_HTTP]
    pages = {http_spelling_key(key) for key in probes if graph.fault(key)}
    return {
        http_spelling_key(key): [held for held in links if held[1].url.startswith("http:")]
        for key, links in view.links_to({key for key in pages if not graph.fault(key)}).items()
    }


BROKEN = Check(
    kind="broken",
    title="Broken links",
    advice="These lead nowhere. Mend or remove the link on each page named.",
    severity=Severity.ERROR,
    subject=Subject.TARGET,
    find=partial(_find, "broken", Owner.LINK),
)
BLOCKED = Check(
    kind="blocked",
    title="Links that could not be checked",
    advice="The crawler was refused. These may well work, so try them in a browser.",
    severity=Severity.NOTICE,
    subject=Subject.TARGET,
    find=partial(_find, "blocked", Owner.UNKNOWN),
)
