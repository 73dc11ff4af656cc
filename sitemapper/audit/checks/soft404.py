"""Links to what answers, and is in truth missing. audit/missing.py decides which those are."""

from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, the_facts
from sitemapper.audit.model import Finding
from sitemapper.audit.view import RunView
from sitemapper.readers.links import PAGE_ELEMENTS

_MAY_BE_HTML = (*PAGE_ELEMENTS, "object", "embed")
_ADVICE = "mend or remove the link, and let the server answer 404"


def _find(view: RunView) -> Iterator[Finding]:
    for key, why in (view.missing.files | view.missing.pages).items():
        links = [held for held in view.links_to_faults.get(key, ()) if held[0].key != key]
        if key not in view.missing.pages:
            links = [held for held in links if held[1].element not in _MAY_BE_HTML]
        known = view.graph.rows.get(key) or view.pages.get(key)
        if links or (known and key in view.start_keys):
            url = known.url if known else links[0][1].url
            status = known.status if known else 200
            yield Finding("soft_404", url, status, f"{why}; {_ADVICE}", view.holders(links))


SOFT_404 = Check(
    kind="soft_404",
    title="Missing pages that answer 200",
    advice="These look alive and show nothing. Mend or remove each link, and answer 404 there.",
    severity=Severity.ERROR,
    subject=Subject.TARGET,
    find=_find,
    needs=(the_facts,),
    # Without its made-up URL, a run cannot see what an audit saw.
    may_be_mended=lambda view, url, by_audit: view.is_audit or not by_audit,
)
