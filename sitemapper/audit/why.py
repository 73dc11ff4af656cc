"""Why a URL is in a run, or is not: `why URL`."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches
from heapq import nlargest
from typing import Any

from sitemapper.audit.gaps import why_unread
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.view import RunView
from sitemapper.store.destinations import describe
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
    sources: list[Source] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """Sentences for a person."""

    def as_json(self) -> dict[str, Any]:
        plain = ("url", "state", "status", "reason", "detail", "indexable", "path")
        return {name: getattr(self, name) for name in plain} | {
            "sources": [source.as_json() for source in self.sources],
            "findings": [finding.as_json() for finding in self.findings],
        }


class Explainer:
    """Explains the URLs of one run."""

    def __init__(self, view: RunView, findings: list[Finding]) -> None:
        self._view = view
        self._findings = findings

    def explain(self, url: str, objection: str | None) -> Why:
        """`url` is canonical, and `objection` is why the run's settings would not admit it."""
        row = self._row_of(url)
        why = self._known(row) if row else self._unknown(url, objection)
        own = identity(why.url)
        for finding in self._findings:
            holders = (source.url for source in finding.sources if source.element)
            is_held = finding.kind != "not_in_sitemap" and why.url in holders
            if is_held or identity(finding.url.partition("#")[0]) == own:
                why.findings.append(finding)
        return why

    def _row_of(self, url: str) -> UrlRow | None:
        wanted = identity(url)
        keys = [
            key for key, found, _ in self._view.evidence.addresses() if identity(found) == wanted
        ]
        rows = self._view.store.urls.find(keys).values()
        # A sitemap or an http spelling has a row of its own beside the page's.
        return min(rows, key=lambda row: (row.stage == Stage.SITEMAP, row.stage), default=None)

    def _known(self, row: UrlRow) -> Why:
        view = self._view
        why = Why(row.url, row.state, row.status)
        if row.state == State.DONE:
            self._add_answer(why, row)
        else:
            why.reason = row.reason
            why.detail = row.detail or row.error
            if row.kind != Kind.EXTERNAL:
                why.notes.append(f"It is a URL {why_unread(row, view.settings)}")
        why.path = self._path_to(row)
        links = view.links_to({row.key}).get(row.key, ())
        why.sources = view.holders(held for held in links if held[0].key != row.key)
        for entry in view.evidence.listings() if row.listed else ():
            if entry.key == row.key:
                why.notes.append(f"The sitemap {entry.sitemap} lists it.")
        if row.via == Via.RECHECK:
            why.notes.append("An earlier run had it as a page, and nothing links to it now.")
        for hop in view.graph.hops:
            if hop.target == row.key != hop.key:
                why.notes.append(f"{hop.url} redirects to it.")
        return why

    def _add_answer(self, why: Why, row: UrlRow) -> None:
        view = self._view
        chain = view.graph.chain(row.key, row.url) if row.target else []
        record = view.store.pages.of_link(row.key)
        why.detail = row.error or describe(chain) or None
        if record:
            why.state = record.state
            why.status = record.status
            why.detail = record.error or why.detail
        elif row.error:
            why.state = "failed"
        else:
            why.state = "redirected" if chain else "fetched"
        page = view.pages.get(row.key)
        obstacle = view.why_not_indexable(page) if page else None
        why.indexable = page is not None and obstacle is None
        if obstacle:
            why.notes.append(f"It is not indexable: {obstacle}.")

    def _path_to(self, row: UrlRow) -> list[str]:
        """Returns the URLs clicked. It is empty if no clicks lead there from a start URL."""
        view = self._view
        sources = {url: source for _, url, source in view.evidence.addresses() if source}
        for start in view.evidence.start_urls():
            sources.pop(start.url, None)
        for hop in view.graph.hops:
            # The start URL was given, and the page that it redirects to has no source.
            if hop.location not in sources and hop.location not in view.run.starts:
                sources[hop.location] = hop.url
        path = [row.url]
        source = row.source or sources.get(row.url)
        passed = {row.url}
        while source and source not in passed:
            path.append(source)
            passed.add(source)
            source = sources.get(source)
        starts = {start.url for start in view.evidence.start_urls() if start.kind != Kind.SITEMAP}
        if path[-1] not in starts:
            return []
        # A redirect is no click, so of the URLs on its way only the last is named.
        on_the_way = {hop.url for hop in view.graph.hops if hop.target != hop.key} - {row.url}
        return [url for url in reversed(path) if url not in on_the_way]

    def _unknown(self, url: str, objection: str | None) -> Why:
        view = self._view
        why = Why(url)
        why.sources = view.holders(view.store.links.matching(lambda link: link.url == url))
        if why.sources:
            why.notes.append(
                "Pages embed it, and only SITEMAPPER_CHECK_ASSETS requests such files."
            )
        elif objection:
            why.notes.append(f"The settings would not admit it: {objection}.")
        elif view.settings["ROBOTSTXT_OBEY"] and view.is_disallowed(url):
            why.notes.append("The settings would admit it, but robots.txt disallows it.")
        else:
            why.notes.append(
                "The settings would admit it, but nothing that the run read links to it."
            )
        nearest = self._nearest(url)
        if nearest:
            why.notes.append(f"Nearest in this run: {', '.join(nearest)}")
        return why

    def _nearest(self, url: str) -> list[str]:
        words = set(_words(url))

        def likeness(other: str) -> tuple[int, int]:
            return len(words.intersection(_words(other))), -abs(len(url) - len(other))

        urls = (found for _, found, _ in self._view.evidence.addresses())
        candidates = set(nlargest(_MOST_COMPARED, urls, key=likeness))
        return get_close_matches(url, candidates, _MOST_NEAREST, cutoff=0.3)


def _words(url: str) -> list[str]:
    return re.split(r"\W+", url.lower())
