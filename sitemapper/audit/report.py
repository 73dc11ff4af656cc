"""A run's report, before it has a format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sitemapper.audit.baseline import Baseline
from sitemapper.audit.checks import CHECKS
from sitemapper.audit.checks.check import Severity
from sitemapper.audit.findings import run_checks
from sitemapper.audit.fixes import Fix, list_fixes
from sitemapper.audit.gaps import Gap, gaps, missing_sitemap, outside_anchors
from sitemapper.audit.history import History, date_findings
from sitemapper.audit.ignoring import Rule, without_ignored
from sitemapper.audit.mending import Mending
from sitemapper.audit.model import Finding
from sitemapper.audit.patterns import condense_fixes
from sitemapper.audit.view import RunView
from sitemapper.store.summary import partial_notice, summarize
from sitemapper.watch.alarms import alarms
from sitemapper.web.text import count

_SWITCHES = {
    "SITEMAPPER_CHECK_ASSETS": "Images, scripts and styles",
    "SITEMAPPER_CHECK_EXTERNAL": "Links to other sites",
}


@dataclass
class Choices:
    """What the user has asked of a report."""

    rules: list[Rule] = field(default_factory=list)
    baseline: Baseline | None = None
    only_new: bool = False
    by_page: bool = False
    whole: bool = False
    """The forms for people show every finding and source."""


class Report:
    """The findings of a run that the user has not accepted, and all that qualifies them."""

    def __init__(self, view: RunView, site: str, history: History, choices: Choices) -> None:
        self.view = view
        self.choices = choices
        self.summary = summarize(view.store, site)
        self._history = history
        self._checked = run_checks(view)
        self.not_checked = self._checked.not_checked

        findings = self._checked.findings
        date_findings(findings, history, view.run.id)
        findings = without_ignored(findings, choices.rules)
        self.ignored = len(self._checked.findings) - len(findings)
        unaccepted = len(findings)
        if choices.baseline:
            choices.baseline.align_with(self.summary)
            findings = choices.baseline.leave_out(view, findings)
        self.in_baseline = unaccepted - len(findings)
        if choices.only_new:
            findings = [each for each in findings if each.first_seen_run == view.run.id]
        self.findings: list[Finding] = findings

    @cached_property
    def fixes(self) -> list[Fix]:
        return list_fixes(self.view, self.findings)

    @cached_property
    def edits(self) -> list[tuple[Fix, str | None]]:
        """The fixes as people see them: those of one pattern are joined, and have that pattern."""
        if self.choices.whole:
            return [(fix, None) for fix in self.fixes]
        return condense_fixes(self.fixes)

    @cached_property
    def fixed(self) -> list[Finding]:
        """The findings of earlier runs, and of the baseline, that this run saw mended."""
        baseline = self.choices.baseline
        earlier = (baseline.as_history(self.view) if baseline else {}) | self._history
        return Mending(self.view, self._checked, earlier).fixed()

    @cached_property
    def alarms(self) -> list[str]:
        return alarms(self.view.store, self.view.run)

    @cached_property
    def caveat(self) -> str | None:
        return partial_notice(self.view.store, self.view.run)

    @property
    def cautions(self) -> list[str]:
        """What a reader must know before any finding."""
        return [*self.alarms, *filter(None, [self.caveat])]

    @cached_property
    def gaps(self) -> list[Gap]:
        """The URLs that were not read, then what was not looked for."""
        found = gaps(self.view.store, self.view.run)
        for name, what in _SWITCHES.items():
            if not self.view.settings[name]:
                found.append(Gap(f"{what}. To check them: -s {name}=True", is_cut=False))
        if self.view.settings["SITEMAPPER_CHECK_EXTERNAL"]:
            found += outside_anchors(self.view.store)
        found += missing_sitemap(self.view.store)
        for why in dict.fromkeys(self.not_checked.values()):
            kinds = [kind for kind, obstacle in self.not_checked.items() if obstacle == why]
            titles = "; ".join(CHECKS[kind].title for kind in kinds).capitalize()
            found.append(Gap(f"{titles}: {why}", is_cut=False, kinds=tuple(kinds)))
        return found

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
        if not self.view.figures.pages_read():
            return "No page could be read, so nothing is known of the site."
        pages = count(self.summary["pages"], "page")
        crawl = f"This partial crawl of {pages}" if self.cautions else f"The crawl of {pages}"
        is_filtered = self.choices.only_new or self.choices.baseline
        noun = "new finding" if is_filtered else "finding"
        if not self.findings:
            return f"{crawl} has no {noun}s."
        errors = sum(CHECKS[each.kind].severity == Severity.ERROR for each in self.findings)
        found = f"{count(len(self.findings), noun)} ({errors:,} serious)"
        return f"{crawl} has {found}, to be mended in {count(len(self.edits), 'edit')}."
