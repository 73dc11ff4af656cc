"""The checks of links and embedded files."""

import json
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import takewhile
from urllib.parse import unquote

from sitemapper.audit.check import Check, Fault, Page, Severity, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.readers.links import NAMED_ELEMENTS, PAGE_ELEMENTS
from sitemapper.store.destinations import describe
from sitemapper.store.findings import Finding, Source
from sitemapper.store.links import StoredLink
from sitemapper.store.redirects import Redirect
from sitemapper.store.rows import http_spelling_key
from sitemapper.web.failures import Owner
from sitemapper.web.routes import anchor_of, with_fragment
from sitemapper.web.urls import host_of

_MAY_BE_HTML = (*PAGE_ELEMENTS, "object", "embed")
_NOT_LOADED = ("a", "area", "meta", "next", "prev", *NAMED_ELEMENTS)
_PERMANENT = (300, 301, 308)
# A script keeps its state in a fragment such as #tab=2&sort=up or #code/AbC.
_SCRIPT_STATE = re.compile(r"[=&/?]")


class Broken(Check):
    """Links and start URLs whose target is dead."""

    kind = "broken"
    title = "Broken links"
    advice = "These lead nowhere. Mend or remove the link on each page named."
    severity = Severity.ERROR
    subject = Subject.TARGET
    owner = Owner.LINK

    def check_link(self, link: StoredLink) -> Fault | None:
        graph = self.site.graph
        if link.target in graph.rows and graph.fault(link.target):
            return self._fault(link.target, link.target)
        # An audit asks for the http spelling of a page by itself, since it may be dead alone.
        spelling = http_spelling_key(link.target)
        if spelling in graph.rows and link.url.startswith("http:"):
            return self._fault(spelling, link.target)
        return None

    def check_site(self) -> Iterator[Fault]:
        return filter(None, (self._fault(key, key) for key in self.site.start_keys))

    def _fault(self, requested: int, key: int) -> Fault | None:
        failure = self.site.graph.fault(requested)
        if failure is None or failure.owner != self.owner:
            return None
        return Fault(self.site.graph.rows[requested].url, failure.detail, failure.status, key)


class Blocked(Broken):
    """Links whose target would not let us see."""

    kind = "blocked"
    title = "Links that could not be checked"
    advice = "The crawler was refused. These may well work, so try them in a browser."
    severity = Severity.WARNING
    owner = Owner.UNKNOWN


class Soft404(Check):
    """Links to what answers, and is in truth missing. audit/missing.py decides which those are."""

    kind = "soft_404"
    title = "Missing pages that answer 200"
    advice = "These look alive and show nothing. Mend or remove each link, and answer 404 there."
    severity = Severity.ERROR
    subject = Subject.TARGET
    readers = ("main",)

    def check_link(self, link: StoredLink) -> Fault | None:
        why = self.site.missing.pages.get(link.target)
        if why is None and link.element not in _MAY_BE_HTML:
            why = self.site.missing.files.get(link.target)
        return self._fault(link.target, why) if why else None

    def check_site(self) -> Iterator[Fault]:
        missing = self.site.missing.pages
        return (self._fault(key, missing[key]) for key in self.site.start_keys & missing.keys())

    def _fault(self, key: int, why: str) -> Fault:
        known = self.site.page(key) or self.site.store.urls.find([key])[key]
        detail = f"{why}; mend or remove the link, and let the server answer 404"
        return Fault(known.url, detail, known.status, key)

    def may_be_fixed(self, earlier: Finding) -> bool:
        """Without its made-up URL, a run cannot see what an audit saw."""
        return self.site.is_audit or not earlier.by_audit


class MalformedLink(Check):
    """Hrefs that are meant as web addresses, and are none."""

    kind = "malformed_link"
    title = "Links that are no address"
    advice = "These are mistyped. Correct the href on each page named."
    severity = Severity.ERROR
    subject = Subject.LINK
    readers = ("links",)

    def check_page(self, page: Page) -> Iterator[Fault]:
        detail = (
            "no browser can follow this; correct its scheme or its host, as in https://example.com/"
        )
        for link in page.facts.malformed or ():
            yield Fault(
                link.href, detail, sources=[Source(page.url, link.text, "a", link.in_content)]
            )


class BrokenFragment(Check):
    """Links to a place that their page does not have."""

    kind = "broken_fragment"
    title = "Links to a missing #anchor"
    advice = "The page opens, but not at the place named. Correct the link, or add the id there."
    severity = Severity.ERROR
    subject = Subject.LINK

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self._anchors = lru_cache(maxsize=500)(self._read_anchors)
        self._spellings: dict[tuple[int, str], str] = {}

    def _read_anchors(self, key: int) -> Collection[str] | None:
        """Returns None for a page whose anchors are unknown."""
        page = self.site.page(key)
        if page is None or page.is_shell or not page.has_content or page.why_missing:
            return None
        return set(json.loads(self.site.store.documents.anchors(page.data.document)))

    def check_link(self, link: StoredLink) -> Fault | None:
        if not link.fragment or link.element == "meta":
            return None
        fragment = anchor_of(link.fragment)
        key = self.site.graph.end_key(link.target)
        anchors = self._anchors(key)
        if anchors is None or not _is_missing(fragment, anchors):
            return None
        page = self.site.page(key)
        if page is None or (page.facts.has_scripts and _SCRIPT_STATE.search(fragment)):
            return None
        # A browser takes a redirect's own fragment in place of the link's.
        if any(hop.fragment is not None for hop in self.site.graph.chain(link.target, link.url)):
            return None
        if self._is_inherited(page, link):
            return None
        name = unquote(fragment)
        url = self._spellings.setdefault(
            (link.target, name), with_fragment(link.url, link.fragment)
        )
        return Fault(url, f"the page has no id or name {name!r}", 200, link.target)

    def _is_inherited(self, page: Page, link: StoredLink) -> bool:
        """Whether the page is a copy, and its original has this dead link to a part of itself."""
        original = self.site.original_of(page)
        if original is None or link.fragment in (self._anchors(original.key) or ()):
            return False
        own = (original.key, link.fragment)
        return any((each.target, each.fragment) == own for each in original.links)

    def may_be_fixed(self, earlier: Finding) -> bool:
        page = self.site.page(earlier.key)
        return not (page and page.is_shell)


def _is_missing(fragment: str, anchors: Collection[str]) -> bool:
    """By the HTML standard's "indicated part". `#/` and `#!` are a script's routes."""
    if fragment in anchors:
        return False
    name = fragment.partition(":~:")[0]
    if name.lower() in ("", "top") or name.startswith(("/", "!")):
        return False
    return name not in anchors and unquote(name) not in anchors


class Insecure(Check):
    """What https pages load, or link to on their own site, by plain http."""

    kind = "insecure"
    title = "Plain http on https pages"
    advice = "Browsers block or warn of these. Change http:// to https:// on each page named."
    subject = Subject.LINK
    readers = ("links",)

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self._has_https = site.survey.has_https

    def check_link(self, link: StoredLink) -> Fault | None:
        if not self._has_https or not link.url.startswith("http:"):
            return None
        if link.element not in _NOT_LOADED:
            detail = "an https page loads it by http, which browsers block or warn of; use https"
        elif host_of(link.url) in self.site.scope:
            detail = "an https page links to its own site by http; use https"
        else:
            return None
        return Fault(link.url, detail, None, link.target, on_https=True)


class Redirected(Check):
    """Links that work, by a detour."""

    kind = "redirect"
    title = "Links that redirect"
    advice = "These work, at the cost of a detour. Where a move is for good, link to where it ends."
    subject = Subject.TARGET

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self._moved = {hop.key for hop in site.graph.hops} | site.survey.refreshing

    def check_link(self, link: StoredLink) -> Fault | None:
        site, key = self.site, link.target
        if key not in self._moved:
            return None
        if site.graph.fault(key) or key in site.missing.pages or key in site.missing.files:
            return None
        chain = site.graph.chain(key, link.url)  # http://a/ may redirect where https://a/ does not.
        if not chain:
            page = site.page(key)
            return next(self.check_page(page), None) if page else None
        fault = Fault(link.url, f"{describe(chain)}; {_advice(chain)}", chain[0].status, key)
        # On an https page, the `insecure` finding for this link says all that there is to say.
        only_adds_https = chain[-1].location == link.url.replace("http:", "https:", 1)
        if only_adds_https and host_of(link.url) in site.scope and link.in_content is not None:
            return fault._replace(on_https=False)
        return fault

    def check_page(self, page: Page) -> Iterator[Fault]:
        if page.facts.refresh:
            detail = f"a refresh to {page.facts.refresh.url}; link to it instead, or answer 301"
            yield Fault(page.url, detail, page.status, page.key)


def _advice(chain: list[Redirect]) -> str:
    if chain[0].by_script:
        return "if every visitor is led on, link to where it ends, and let the server answer 301"
    lasting = list(takewhile(lambda hop: hop.status in _PERMANENT, chain))
    if len(lasting) == len(chain):
        return "link to it instead" if len(chain) == 1 else "link to the last instead"
    if lasting:
        return f"link to {lasting[-1].location}, since the rest is temporary"
    return "it is temporary, so keep the link, unless the move is for good: then make it a 301"
