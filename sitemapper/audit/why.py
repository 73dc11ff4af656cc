"""Why a URL is in a run, or is not: `why URL`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from heapq import nlargest

from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.gaps import why_unread
from sitemapper.audit.ignoring import Rule, not_ignored
from sitemapper.store.database import batches
from sitemapper.store.destinations import describe
from sitemapper.store.findings import Address, Finding, Findings, PageSet, Source
from sitemapper.store.rows import Kind, Stage, State, UrlRow, Via
from sitemapper.web.urls import identity

_MOST_NEAREST = 3
_MOST_COMPARED = 200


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
    """Explains the URLs of one run, by looking each up."""

    def __init__(self, site: CrawledSite, findings: Findings, rules: list[Rule]) -> None:
        self._site = site
        self._findings = findings
        self._rules = rules

    def explain(self, url: str, objection: str | None) -> Why:
        """`url` is canonical, and `objection` is why the run's settings would not admit it."""
        row = self._row_of(url)
        key = row.key if row else self._site.store.links.key_of(url)
        why = self._known(row) if row else self._unknown(url, objection, is_embedded=bool(key))
        if key:
            why.sources = self._links_to(key)
            found = (self._part_at(Address(why.url, key), f) for f in self._findings.about(key))
            why.findings = list(filter(None, (not_ignored(each, self._rules) for each in found)))
        return why

    def _part_at(self, page: Address, finding: Finding) -> Finding:
        """Of a faulty link on the page, leaves out the other pages that have it."""
        if finding.key == page.key:
            return finding
        here = PageSet.of([page])
        return replace(finding, mentions=[m._replace(pages=here) for m in finding.mentions])

    def _row_of(self, url: str) -> UrlRow | None:
        rows = self._site.evidence.rows_at(url)
        if not rows:  # Its escapes may be written another way.
            wanted = identity(url)
            addresses = self._site.evidence.addresses()
            keys = [key for key, found in addresses if identity(found) == wanted]
            rows = list(self._site.store.urls.find(keys).values())
        # A sitemap or an http spelling has a row of its own beside the page's.
        return min(rows, key=lambda row: (row.stage == Stage.SITEMAP, row.stage), default=None)

    def _links_to(self, key: int) -> Iterator[Source]:
        """A page that names another as canonical is left out if that one is here too."""
        links = (each for each in self._site.store.links.pointing_at({key}) if each[0].key != key)
        holders: set[int] = set()
        for batch in batches(links, 1000):
            holders.update(holder.key for holder, _ in batch)
            sources: dict[tuple[str, str, str], Source] = {}
            for holder, link in batch:
                if holder.canonical_key == holder.key or holder.canonical_key not in holders:
                    source = Source(holder.url, link.text, link.element, None, link.times)
                    sources.setdefault(source[:3], source)
            yield from sources.values()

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
        chain = site.graph.chain(row.key, row.url) if row.target else []
        record = site.store.pages.of_link(row.key)
        why.detail = row.error or describe(chain) or None
        if record:
            why.state = record.state
            why.status = record.status
            why.detail = record.error or why.detail
        elif row.error:
            why.state = "failed"
        else:
            why.state = "redirected" if chain else "fetched"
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
            before = evidence.row_before(row.key, source) if source else None
            if before is None or before.key in steps:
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

        urls = (found for _, found in self._site.evidence.addresses())
        candidates = set(nlargest(_MOST_COMPARED, urls, key=likeness))
        return get_close_matches(url, candidates, _MOST_NEAREST, cutoff=0.3)


def _words(url: str) -> list[str]:
    return re.split(r"\W+", url.lower())
