"""What https pages load, or link to on their own site, by plain http."""

from collections import defaultdict
from collections.abc import Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, the_facts
from sitemapper.audit.model import Finding
from sitemapper.audit.view import Held, RunView
from sitemapper.readers.links import NAMED_ELEMENTS
from sitemapper.store.links import StoredLink
from sitemapper.web.urls import host_of

_NOT_LOADED = ("a", "area", "meta", "next", "prev", *NAMED_ELEMENTS)
_EMBEDDED = "an https page loads it by http, which browsers block or warn of; use https"
_LINKED = "an https page links to its own site by http; use https"


def _find(view: RunView) -> Iterator[Finding]:
    if not any(page.url.startswith("https:") for page in view.pages.values()):
        return

    def matters(link: StoredLink) -> bool:
        return link.element not in _NOT_LOADED or host_of(link.url) in view.scope

    by_url: dict[str, list[Held]] = defaultdict(list)
    for holder, link in view.store.links.matching(matters, "SUBSTR(url, 1, 5) = 'http:'"):
        if holder.url.startswith("https:"):
            by_url[link.url].append((holder, link))
    for url, links in by_url.items():
        is_loaded = any(link.element not in _NOT_LOADED for _, link in links)
        detail = _EMBEDDED if is_loaded else _LINKED
        yield Finding("insecure", url, None, detail, view.holders(links))


INSECURE = Check(
    kind="insecure",
    title="Plain http on https pages",
    advice="Change http:// to https:// on each page named.",
    severity=Severity.WARNING,
    subject=Subject.LINK,
    find=_find,
    needs=(the_facts,),
)
