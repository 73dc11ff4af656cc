"""What the checks of canonicals and alternates both ask of a URL that a page names."""

from typing import NamedTuple

from sitemapper.audit.view import RunView
from sitemapper.store.destinations import describe


class Problem(NamedTuple):
    """The status and the detail of a finding."""

    status: int | None
    detail: str


def dead_or_moved(view: RunView, key: int, url: str, *, may_move: bool = False) -> Problem | None:
    fault = view.graph.fault(key)
    if fault and fault.is_dead:
        return Problem(fault.status, f"it is dead ({fault.detail}); name a page that exists")
    if key in view.missing.pages:
        return Problem(200, f"{view.missing.pages[key]}; name a page that exists")
    if may_move:
        return None
    chain = view.graph.chain(key, url)
    if chain:
        return Problem(chain[0].status, f"it redirects ({describe(chain)}); name where it ends")
    page = view.pages_and_probes.get(key)
    if page and page.url.startswith("https:") and url.startswith("http:"):
        return Problem(page.status, "it is the http address of an https page; write https://")
    if page and page.facts.refresh:
        return Problem(page.status, f"it refreshes to {page.facts.refresh.url}; name that page")
    return None
