"""A run's report, before it has a format."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from sitemapper.audit.baseline import Baseline
from sitemapper.audit.edits import Edit, list_edits
from sitemapper.audit.gaps import Gap, gaps, unchecked_kinds
from sitemapper.audit.history import judge_absent
from sitemapper.audit.ignoring import Rule, not_ignored
from sitemapper.audit.moves import gaps_of_a_map, has_map
from sitemapper.audit.places import with_template_marked
from sitemapper.audit.recording import RAISED, Auditor
from sitemapper.store.findings import Finding, Findings, Severity, Standing
from sitemapper.store.summary import partial_notice, summarize
from sitemapper.watch.trust import alarms
from sitemapper.web.text import count

_RUNS_IN_A_TREND = 10


@dataclass
class Choices:
    """What the user has asked of a report."""

    rules: list[Rule] = field(default_factory=list)
    baseline: Baseline | None = None
    only_new: bool = False
    by_page: bool = False
    whole: bool = False
    """The forms for people show every finding and source."""


class RunTotals(NamedTuple):
    """One run's findings in figures, less those that SITEMAPPER_IGNORE accepts."""

    run: int
    started_at: float
    error: int
    warning: int
    advice: int
    new: int
    fixed: int


@dataclass
class Shown:
    """Findings of a report, which are read from the store each time that they are gone through."""

    report: "Report"
    kind: str | None = None

    def __len__(self) -> int:
        return self.report.totals[self.kind] if self.kind else self.report.totals.total()

    def __iter__(self) -> Iterator[Finding]:
        return self.report.stream(self.kind, Counter())


class Report:
    """The findings of a run that the user has not accepted, and all that qualifies them."""

    def __init__(self, auditor: Auditor, run: int, site_name: str, choices: Choices) -> None:
        self._auditor = auditor
        self.site = auditor.site(run)
        self.checks = auditor.checks
        self.choices = choices
        self.summary = summarize(self.site.store, site_name)
        self._stored = auditor.findings(self.site)
        stamp = self._stored.stamp()
        self.not_checked = stamp.not_checked if stamp else {}
        self._site_pages = self.site.figures.pages_read()
        if choices.baseline:
            choices.baseline.align_with(self.summary)

        self.findings = Shown(self)
        self.totals: Counter[str] = Counter()
        """By kind, worst first."""
        self.new = 0
        left_out: Counter[str] = Counter()
        for finding in self.stream(None, left_out):
            self.totals[finding.kind] += 1
            self.new += finding.first_seen_run == run
        self.ignored = left_out["ignored"]
        self.in_baseline = left_out["in_baseline"]

    def stream(self, kind: str | None, left_out: Counter[str]) -> Iterator[Finding]:
        baseline = self.choices.baseline
        for found in self._stored.of_standing(Standing.FOUND, kind):
            is_of_a_link = self.checks[found.kind].is_of_a_link()
            marked = with_template_marked(found, self._site_pages) if is_of_a_link else found
            finding = not_ignored(marked, self.choices.rules)
            left_out["ignored"] += finding is None
            if finding and baseline:
                finding = baseline.rest_of(finding, is_of_a_link=is_of_a_link)
                left_out["in_baseline"] += finding is None
            is_new = found.first_seen_run == self.site.run.id
            if finding and (is_new or not self.choices.only_new):
                yield finding

    def of_kind(self, kind: str) -> Shown:
        return Shown(self, kind)

    def total_of(self, severity: Severity) -> int:
        return sum(n for kind, n in self.totals.items() if self.checks[kind].severity == severity)

    @cached_property
    def edits(self) -> list[Edit]:
        return list_edits(self.site, self.checks, self.totals, self.of_kind)

    @cached_property
    def fixed(self) -> list[Finding]:
        """The findings of earlier runs, and of the baseline, that this run saw mended."""
        fixed = {each.id: each for each in self._unaccepted(self._stored, Standing.FIXED)}
        if self.choices.baseline:
            checks = {k: c(self.site) for k, c in self.checks.items() if k not in self.not_checked}
            earlier = {each.id: each for each in self.choices.baseline.as_earlier(self.site)}
            known = fixed.keys() | self._stored.ages(earlier).keys()
            absent = [
                f for number, f in earlier.items() if number not in known and f.kind in checks
            ]
            for finding, standing in judge_absent(self.site, checks, absent, self._stored):
                if standing == Standing.FIXED:
                    finding.severity = checks[finding.kind].severity
                    fixed[finding.id] = finding
        return sorted(
            fixed.values(), key=lambda each: (list(self.checks).index(each.kind), each.url)
        )

    @cached_property
    def first_checked(self) -> set[str]:
        """The kinds that the run before was not checked for, so that all their findings are new."""
        before = self.site.run.id - 1
        if before not in self._auditor.runs:
            return set()
        stamp = self._auditor.findings(self._auditor.site(before)).stamp()
        return set(stamp.not_checked if stamp else ())

    def trend(self) -> list[RunTotals]:
        """The last runs up to this one, oldest first."""
        runs = [run for run in self._auditor.runs.values() if run.id <= self.site.run.id]
        trend = []
        for run in runs[-_RUNS_IN_A_TREND:]:
            stored = self._auditor.findings(self._auditor.site(run.id))
            found: Counter[str] = Counter()
            for finding in self._unaccepted(stored, Standing.FOUND):
                found[finding.severity] += 1
                found["new"] += finding.first_seen_run == run.id
            fixed = sum(1 for _ in self._unaccepted(stored, Standing.FIXED))
            counts = (found[name] for name in (*Severity, "new"))
            trend.append(RunTotals._make((run.id, run.started_at, *counts, fixed)))
        return trend

    def _unaccepted(self, stored: Findings, standing: Standing) -> Iterator[Finding]:
        rules = [replace(rule) for rule in self.choices.rules]  # Only this run's matches count.
        return filter(None, (not_ignored(each, rules) for each in stored.of_standing(standing)))

    @property
    def failures(self) -> dict[str, str]:
        """For each kind whose check raised an exception, a sentence that says so."""
        failed = {kind: why for kind, why in self.not_checked.items() if why.startswith(RAISED)}
        return {kind: f"{kind} was not checked: {why}." for kind, why in failed.items()}

    @cached_property
    def alarms(self) -> list[str]:
        return alarms(self.site.store, self.site.run)

    @cached_property
    def caveat(self) -> str | None:
        return partial_notice(self.site.store, self.site.run)

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before any finding."""
        return [*self.alarms, *filter(None, [self.caveat])]

    @cached_property
    def gaps(self) -> list[Gap]:
        """The URLs that were not read, then what was not looked for."""
        if has_map(self.site):
            return gaps_of_a_map(self.site)
        of_urls = gaps(self.site.store, self.site.run)
        return [*of_urls, *unchecked_kinds(self.not_checked, self.checks)]

    def acceptances(self) -> Iterator[str]:
        """Says what the user's own lists have left out."""
        if self.ignored:
            yield f"Ignored by SITEMAPPER_IGNORE: {count(self.ignored, 'finding')}."
        if self.in_baseline:
            yield f"Left out as in the baseline: {count(self.in_baseline, 'finding')}."
        yield from self.unused_rules()

    def unused_rules(self) -> list[str]:
        rules = [rule for rule in self.choices.rules if rule.kind not in self.not_checked]
        return [f"{rule} matches nothing." for rule in rules if not rule.has_matched]

    @property
    def verdict(self) -> str:
        """How the site stands, in one sentence that claims no more than the run saw."""
        if not self.site.figures.pages_read():
            return "No page could be read, so nothing is known of the site."
        pages = count(self.summary["pages"], "page")
        crawl = f"This partial crawl of {pages}" if self.cautions else f"The crawl of {pages}"
        is_filtered = self.choices.only_new or self.choices.baseline
        noun = "new finding" if is_filtered else "finding"
        if not self.findings:
            return f"{crawl} has no {noun}s."
        errors = self.total_of(Severity.ERROR)
        found = f"{count(len(self.findings), noun)} ({errors:,} serious)"
        return f"{crawl} has {found}, to be mended in {count(len(self.edits), 'edit')}."
