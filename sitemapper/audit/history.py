"""What became of the findings of earlier runs: still there, fixed, or not looked at."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice

from sitemapper.audit.check import Check, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.heuristics.volatile import without_file_version
from sitemapper.store.database import batches
from sitemapper.store.diffs import DiffKind
from sitemapper.store.findings import Finding, Findings, FindingsWriter, Mention, Standing
from sitemapper.store.rows import Kind, Outcome, State, UrlRow
from sitemapper.watch.comparison import diff_rows
from sitemapper.watch.trust import alarms
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.headers import GONE, PERMANENT_REDIRECTS
from sitemapper.web.urls import host_of, without_fragment

_MOST_SOURCES_KEPT = 20
_STILL_FAILING = ("broken", "soft_404", "blocked")


def carry_over(
    previous: Findings,
    current: Findings,
    writer: FindingsWriter,
    site: CrawledSite,
    checks: Mapping[str, Check],
    criteria: Mapping[str, str],
) -> None:
    """Dates the findings that the previous run had too, and keeps those that this one lacks."""
    ranks = {kind: rank for rank, kind in enumerate(criteria)}

    def keep(finding: Finding, standing: Standing) -> None:
        writer.add_whole(finding, ranks.get(finding.kind, len(ranks)), standing)

    moves = _moves(site)
    absent = []
    for ids in batches(previous.open_ids()):
        again = current.ages(ids)
        writer.inherit_ages(previous.ages(again))
        for finding in previous.with_ids(set(ids).difference(again)):
            follower = _after_the_move(finding, moves)
            if finding.kind in checks and checks[finding.kind].url_is_an_example:
                follower = _with_the_same_cause(finding, current)
            if follower and current.ages([follower.id]):
                writer.inherit_ages({follower.id: (finding.first_seen_run, finding.runs_in_a_row)})
                continue
            first_sources = islice(finding.sources, _MOST_SOURCES_KEPT)
            kept = replace(finding, mentions=list(map(Mention.of, first_sources)))
            if finding.kind not in checks:
                keep(kept, Standing.UNCHECKED)
            elif finding.criteria == criteria[finding.kind]:
                absent.append(kept)
    for finding, standing in judge_absent(site, checks, absent, current):
        keep(finding, standing)


def _moves(site: CrawledSite) -> dict[str, str]:
    """Where each page that has moved in this run is now."""
    rows = diff_rows(site.store.db, site.run)
    return {row.url: json.loads(row.entry)["to"] for row in rows if row.kind == DiffKind.MOVED}


def _after_the_move(finding: Finding, moves: Mapping[str, str]) -> Finding | None:
    """A finding follows its page, and so does the dead target of a relative link on that page."""
    pages = chain([without_fragment(finding.url)], (source.url for source in finding.sources))
    for old in islice(pages, _MOST_SOURCES_KEPT) if moves else ():
        if old not in moves:
            continue
        if without_fragment(finding.url) == old:
            return replace(finding, url=moves[old] + finding.url.removeprefix(old))
        folder, new_folder = (url[: url.rfind("/") + 1] for url in (old, moves[old]))
        if finding.url.startswith(folder):
            return replace(finding, url=new_folder + finding.url.removeprefix(folder))
    return None


def _with_the_same_cause(earlier: Finding, current: Findings) -> Finding | None:
    for finding in current.of_standing(Standing.FOUND, earlier.kind):
        if finding.cause == earlier.cause and host_of(finding.url) == host_of(earlier.url):
            return finding
    return None


def judge_absent(
    site: CrawledSite, checks: Mapping[str, Check], absent: list[Finding], current: Findings
) -> Iterator[tuple[Finding, Standing]]:
    """Leaves out a fault that has given way to a worse one, or to its file's next version."""
    if not absent:
        return
    # What a run saw when it was shown next to nothing of the site says nothing of the site.
    is_trusted = not alarms(site.store, site.run)
    proof = _Proof(site, absent)
    found = current.of_standing(Standing.FOUND)
    failing = {without_file_version(each.url) for each in found if each.kind in _STILL_FAILING}
    for finding in absent:
        if not is_trusted or not proof.is_fixed(finding, checks[finding.kind]):
            yield finding, Standing.UNCHECKED
        elif without_file_version(without_fragment(finding.url)) not in failing:
            yield finding, Standing.FIXED


class _Proof:
    """Tells whether a run that lacks a finding has seen it mended, or only did not look."""

    def __init__(self, site: CrawledSite, absent: Iterable[Finding]) -> None:
        self._site = site
        targets = {without_fragment(finding.url) for finding in absent}
        sources = {source.url for finding in absent for source in finding.sources}
        self._rows = self._rows_of(targets | sources)
        self._linked = self._still_linked(targets - self._rows.keys())
        self._empty = site.store.contents.empty_keys(site.run.id)

    def _rows_of(self, urls: Collection[str]) -> dict[str, UrlRow]:
        addresses = self._site.evidence.addresses()
        rows = self._site.store.urls.find(key for key, url in addresses if url in urls)
        return {row.url: row for row in rows.values()}

    def _still_linked(self, urls: Collection[str]) -> set[str]:
        """An embedded file that no setting asked to check has no row."""
        links = self._site.store.links.matching(lambda link: link.url in urls) if urls else ()
        return {link.url for _, link in links}

    def is_fixed(self, finding: Finding, check: Check) -> bool:
        address = without_fragment(finding.url)
        row = self._rows.get(address)
        if not check.may_be_fixed(replace(finding, key=row.key) if row else finding):
            return False
        if check.url_is_an_example:
            return self._site.run.outcome == Outcome.COMPLETE
        if check.subject == Subject.TARGET and row and self._works(row):
            return True
        if check.subject == Subject.PAGE:
            duplicates = [source.url for source in finding.sources if not source.element]
            return all(map(self._was_read, [finding.url, *duplicates]))
        is_unchecked = not self._has_answered(row) if row else address in self._linked
        has_more_sources = finding.all_sources > len(finding.sources)
        if is_unchecked or (has_more_sources and self._site.run.outcome != Outcome.COMPLETE):
            return False
        return bool(finding.sources) and all(self._was_read(each.url) for each in finding.sources)

    def _end(self, row: UrlRow) -> UrlRow:
        return self._site.graph.rows.get(self._site.graph.end_key(row.key), row)

    def _has_answered(self, row: UrlRow) -> bool:
        end = self._end(row)
        has_failed = end.error or end.status in (None, *BLOCKING_STATUSES)
        return end.state == State.DONE and not has_failed and end.key not in self._empty

    def _works(self, row: UrlRow) -> bool:
        return self._has_answered(row) and (self._end(row).status or 0) < 400

    def _was_read(self, url: str) -> bool:
        """Whether the run knows all that is at this URL now, which may be nothing."""
        if url.endswith("/robots.txt"):
            return self._site.figures.read_all_sitemaps()
        row = self._rows.get(url)
        if row is None or not self._has_answered(row):
            return False
        has_moved = (
            row.target and self._end(row).kind == Kind.PAGE and row.status in PERMANENT_REDIRECTS
        )
        is_a_sitemap = row.kind == Kind.SITEMAP and self._works(row)
        return bool(row.document or has_moved or is_a_sitemap or row.status in GONE)
