"""Why a URL is in a run, or is not: `why URL`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from heapq import nlargest
from itertools import chain, islice

from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.gaps import why_unread
from sitemapper.audit.ignoring import Rule, not_ignored
from sitemapper.audit.nearby import MOST_NEIGHBOURS, findings_about
from sitemapper.audit.recording import Auditor
from sitemapper.store.database import batches
from sitemapper.store.destinations import describe
from sitemapper.store.findings import Address, Finding, PageSet, Source
from sitemapper.store.links import Holder, StoredLink
from sitemapper.store.rows import Kind, Stage, State, UrlRow, Via
from sitemapper.web.urls import Resolver, identity

_MOST_NEAREST = 3
_MOST_COMPARED = 200
_MOST_SEARCHED = 10_000


@dataclass
class Why:
    """All that a run knows of one URL."""

    url: str
    state: str = "unknown"
    status: int | None = None
    reason: str | None = None
    detail: str | None = None
    indexable: bool = False
    path: list[str] = field(default_factory=list)
    sources: Iterable[Source] = ()
    """They are read as they are gone through, once, since a whole site may link to it."""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Sentences for a person."""


class Explainer:
    """Explains the URLs of one run, by looking each up.

    `resolver` gives a URL's key by the default fingerprinter. A run that had another is searched.
    """

    def __init__(
        self, auditor: Auditor, site: CrawledSite, rules: list[Rule], resolver: Resolver
    ) -> None:
        self._auditor = auditor
        self._site = site
        self._rules = rules
        self._resolver = resolver

    def explain(self, url: str, objection: str | None, *, with_all_sources: bool) -> Why:
        """`url` is canonical, and `objection` is why the run's settings would not admit it."""
        row = self._row_of(url)
        key = row.key if row else self._site.store.links.key_of(url)
        why = self._known(row) if row else self._unknown(url, objection, is_embedded=bool(key))
        if key:
            links = (
                each for each in self._site.store.links.pointing_at({key}) if each[0].key != key
            )
            first = list(islice(links, MOST_NEIGHBOURS + 1))
            why.sources = _sources(chain(first, links))
            # A rule may accept a finding on some pages and not on others.
            needs_more = len(first) > MOST_NEIGHBOURS and (with_all_sources or bool(self._rules))
            about = self._findings_about(key, None if needs_more else [h.key for h, _ in first])
            found = (_part_at(Address(why.url, key), each) for each in about)
            why.findings = list(filter(None, (not_ignored(each, self._rules) for each in found)))
        return why

    def _findings_about(self, key: int, holders: list[int] | None) -> Iterable[Finding]:
        if holders is not None and not self._auditor.stored(self._site.run.id):
            nearby = findings_about(self._site, self._auditor.checks, key, holders)
            if nearby is not None:
                return nearby
        return self._auditor.findings(self._site).about(key)

    def _row_of(self, url: str) -> UrlRow | None:
        row = self._looked_up(url)
        if row and row.stage != Stage.SITEMAP:
            return row
        evidence = self._site.evidence
        wanted = identity(url)
        rows = evidence.rows_at(url)
        if not rows and "%" in url:  # Its escapes may be written another way.
            rows = evidence.rows_at(f"http://{wanted}")
        if not rows:
            keys = [key for key, found in evidence.escaped_addresses() if identity(found) == wanted]
            rows = list(self._site.store.urls.find(keys).values())
        # A sitemap or an http spelling has a row of its own beside the page's.
        return min(rows, key=lambda row: (row.stage == Stage.SITEMAP, row.stage), default=None)

    def _looked_up(self, url: str) -> UrlRow | None:
        resolved = self._resolver.url(url)
        row = self._site.store.urls.get(resolved.key) if resolved else None
        return row if row and identity(row.url) == identity(url) else None

    def _known(self, row: UrlRow) -> Why:
        site = self._site
        why = Why(row.url, row.state, row.status)
        if row.state == State.DONE:
            self._add_answer(why, row)
        else:
            why.reason = row.reason
            why.detail = row.detail or row.error
            if row.kind != Kind.EXTERNAL:
                why.notes.append(f"It is a URL {why_unread(row, site.settings)}")
        why.path = self._path_to(row)
        if sitemap := site.evidence.sitemap_of(row.key):
            why.notes.append(f"The sitemap {sitemap} lists it.")
        if row.via == Via.RECHECK:
            why.notes.append("An earlier run had it as a page, and nothing links to it now.")
        why.notes += [f"{url} redirects to it." for url in site.evidence.redirecting_to(row.key)]
        return why

    def _add_answer(self, why: Why, row: UrlRow) -> None:
        site = self._site
        hops = site.graph.chain(row.key, row.url) if row.target else []
        record = site.store.pages.of_link(row.key)
        why.detail = row.error or describe(hops) or None
        if record:
            why.state = record.state
            why.status = record.status
            why.detail = record.error or why.detail
        elif row.error:
            why.state = "failed"
        else:
            why.state = "redirected" if hops else "fetched"
        page = site.page(row.key)
        if page and page.data.is_record:
            why.indexable = page.indexable
            why.notes += [f"It is not indexable: {page.why_not}."] if page.why_not else []

    def _path_to(self, row: UrlRow) -> list[str]:
        """Returns the URLs clicked. It is empty if no clicks lead there from a start URL."""
        evidence = self._site.evidence
        steps = {row.key: row}
        while row.via != Via.START:
            # The page that a start URL redirects to has no source.
            source = row.source or next(iter(evidence.redirecting_to(row.key)), None)
            before = source and (self._looked_up(source) or evidence.row_before(row.key, source))
            if not before or before.key in steps:
                return []
            row = steps[before.key] = before
        last, *earlier = steps.values()
        # A redirect is no click, so of the URLs on its way only the last is named.
        clicked = [step.url for step in reversed(earlier) if step.target is None]
        return [] if row.kind == Kind.SITEMAP else [*clicked, last.url]

    def _unknown(self, url: str, objection: str | None, *, is_embedded: bool) -> Why:
        site = self._site
        robot = site.settings.get("ROBOTSTXT_USER_AGENT", "sitemapper")
        if is_embedded:
            note = "Pages embed it, and only SITEMAPPER_CHECK_ASSETS requests such files."
        elif objection:
            note = f"The settings would not admit it: {objection}."
        elif site.settings["ROBOTSTXT_OBEY"] and site.is_disallowed(url, robot):
            note = "The settings would admit it, but robots.txt disallows it."
        else:
            note = "The settings would admit it, but nothing that the run read links to it."
        why = Why(url, notes=[note])
        nearest = self._nearest(url)
        if nearest:
            why.notes.append(f"Nearest in this run: {', '.join(nearest)}")
        return why

    def _nearest(self, url: str) -> list[str]:
        words = set(_words(url))

        def likeness(other: str) -> tuple[int, int]:
            return len(words.intersection(_words(other))), -abs(len(url) - len(other))

        urls = self._site.evidence.urls_around(url, _MOST_SEARCHED)
        candidates = set(nlargest(_MOST_COMPARED, urls, key=likeness))
        return get_close_matches(url, candidates, _MOST_NEAREST, cutoff=0.3)


def _words(url: str) -> list[str]:
    return re.split(r"\W+", url.lower())


def _part_at(page: Address, finding: Finding) -> Finding:
    """Of a faulty link on the page, leaves out the other pages that have it."""
    if finding.key == page.key:
        return finding
    here = PageSet.of([page])
    return replace(finding, mentions=[m._replace(pages=here) for m in finding.mentions])


def _sources(links: Iterable[tuple[Holder, StoredLink]]) -> Iterator[Source]:
    """A page that names another as canonical is left out if that one is here too."""
    holders: set[int] = set()
    for batch in batches(links, 1000):
        holders.update(holder.key for holder, _ in batch)
        sources: dict[tuple[str, str, str], Source] = {}
        for holder, link in batch:
            if holder.canonical_key == holder.key or holder.canonical_key not in holders:
                source = Source(holder.url, link.text, link.element, None, link.times)
                sources.setdefault(source[:3], source)
        yield from sources.values()
