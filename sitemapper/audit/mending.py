"""Whether a run that lacks an earlier finding has seen it mended, or only did not look."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self

from sitemapper.audit.checks import CHECKS
from sitemapper.audit.checks.check import Subject
from sitemapper.audit.findings import Checked
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.view import RunView
from sitemapper.readers.mainhash import without_file_version
from sitemapper.store.rows import Kind, Outcome, State, UrlRow
from sitemapper.watch.alarms import alarms
from sitemapper.web.failures import BLOCKING_STATUSES
from sitemapper.web.headers import GONE, PERMANENT_REDIRECTS

_MOST_SOURCES_KEPT = 20
_STILL_FAILING = ("broken", "soft_404", "blocked")


class Past(NamedTuple):
    """What is kept of a finding for later runs."""

    first_seen_run: int
    runs_in_a_row: int
    sources: list[list[str]]
    """URL, text and element of the first few."""
    has_more_sources: bool = True
    status: int | None = None
    detail: str = ""
    by_audit: bool = False

    @classmethod
    def of(cls, finding: Finding, *, by_audit: bool) -> Self:
        sources = [[*source[:3]] for source in finding.sources[:_MOST_SOURCES_KEPT]]
        has_more = len(finding.sources) > len(sources)
        age = (finding.first_seen_run, finding.runs_in_a_row)
        return cls(*age, sources, has_more, finding.status, finding.detail, by_audit)

    @classmethod
    def load(cls, stored: list[Any]) -> Self:
        if len(stored) > 3:
            return cls(*stored)
        first, in_a_row, source = stored  # As the first release kept it.
        return cls(first, in_a_row, [[source, "", "a"]] if source else [])

    def as_finding(self, name: str) -> Finding:
        kind, _, url = name.partition(" ")
        sources = [Source(url, text, element) for url, text, element in self.sources]
        age = (self.first_seen_run, self.runs_in_a_row)
        return Finding(kind, url, self.status, self.detail, sources, *age)


class Mending:
    """Judges the earlier findings that a run does not have. Each goes by its name."""

    def __init__(self, view: RunView, checked: Checked, earlier: Mapping[str, Past]) -> None:
        self._view = view
        self._checked = checked
        now = {finding.name for finding in checked.findings} if earlier else set()
        self._absent = {name: past for name, past in earlier.items() if name not in now}
        targets = set(map(_address_in, self._absent))
        sources = {source[0] for past in self._absent.values() for source in past.sources}
        self._rows = self._rows_of(targets | sources)
        self._linked = self._still_linked(targets - self._rows.keys())
        self._empty = view.store.contents.empty_keys(view.run.id) if self._absent else set()
        self.mended = {name for name, past in self._absent.items() if self._is_mended(name, past)}
        # What a run saw when it was shown next to nothing of the site says nothing of the site.
        if self.mended and alarms(view.store, view.run):
            self.mended = set()

    def not_looked_at(self) -> dict[str, Past]:
        return {name: past for name, past in self._absent.items() if name not in self.mended}

    def fixed(self) -> list[Finding]:
        """Leaves out a fault that has given way to a worse one, or to its file's next version."""
        still_there = (each.url for each in self._checked.findings if each.kind in _STILL_FAILING)
        failing = set(map(without_file_version, still_there))
        names = [n for n in self.mended if without_file_version(_address_in(n)) not in failing]
        findings = [self._absent[name].as_finding(name) for name in sorted(names)]
        return sorted(findings, key=lambda finding: list(CHECKS).index(finding.kind))

    def _rows_of(self, urls: Collection[str]) -> dict[str, UrlRow]:
        addresses = self._view.evidence.addresses() if urls else ()
        rows = self._view.store.urls.find(key for key, url, _ in addresses if url in urls)
        return {row.url: row for row in rows.values()}

    def _still_linked(self, urls: Collection[str]) -> set[str]:
        """An embedded file that no setting asked to check has no row."""
        links = self._view.store.links.matching(lambda link: link.url in urls) if urls else ()
        return {link.url for _, link in links}

    def _is_mended(self, name: str, past: Past) -> bool:
        kind, _, url = name.partition(" ")
        check = CHECKS.get(kind)
        if check is None or kind in self._checked.not_checked:
            return False
        if check.may_be_mended and not check.may_be_mended(self._view, url, past.by_audit):
            return False
        row = self._rows.get(_address_in(name))
        if check.subject == Subject.TARGET and row and self._works(row):
            return True
        if check.subject == Subject.PAGE:
            twins = [source[0] for source in past.sources if not source[2]]
            return all(map(self._was_read, [url, *twins]))
        is_unchecked = not self._has_answered(row) if row else _address_in(name) in self._linked
        if is_unchecked:
            return False
        if past.has_more_sources and self._view.run.outcome != Outcome.COMPLETE:
            return False
        return bool(past.sources) and all(self._was_read(source[0]) for source in past.sources)

    def _end(self, row: UrlRow) -> UrlRow:
        return self._view.graph.rows.get(self._view.graph.end_key(row.key), row)

    def _has_answered(self, row: UrlRow) -> bool:
        end = self._end(row)
        has_failed = end.error or end.status in (None, *BLOCKING_STATUSES)
        return end.state == State.DONE and not has_failed and end.key not in self._empty

    def _works(self, row: UrlRow) -> bool:
        return self._has_answered(row) and (self._end(row).status or 0) < 400

    def _was_read(self, url: str) -> bool:
        """Whether the run knows all that is at this URL now, which may be nothing."""
        if url.endswith("/robots.txt"):
            return self._view.figures.read_all_sitemaps()
        row = self._rows.get(url)
        if row is None or not self._has_answered(row):
            return False
        has_moved = (
            row.target and self._end(row).kind == Kind.PAGE and row.status in PERMANENT_REDIRECTS
        )
        is_a_sitemap = row.kind == Kind.SITEMAP and self._works(row)
        return bool(row.document or has_moved or is_a_sitemap or row.status in GONE)


def _address_in(name: str) -> str:
    return name.partition(" ")[2].partition("#")[0]
