"""Running the checks on a run, once, and keeping what they find as rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from typing import NamedTuple

from sitemapper import __version__
from sitemapper.audit.check import Check, Fault, Page, Severity, Subject
from sitemapper.audit.checks import CHECKS
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.history import carry_over
from sitemapper.errors import StoreError
from sitemapper.store.database import Database
from sitemapper.store.findings import Address, Finding, Findings, FindingsWriter, Source, Stamp
from sitemapper.store.links import StoredLink
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore
from sitemapper.store.sqlite import TemporarySqlite

Checks = Mapping[str, type[Check]]


class Auditor:
    """Gives the findings of any run, and checks a run only if the store lacks them."""

    def __init__(self, db: Database, checks: Checks, scratch: Database) -> None:
        self.checks = checks
        self.runs = {run.id: run for run in Runs(db).all()}
        self._db = db
        self._scratch = scratch
        self._made: dict[int, Findings] = {}
        criteria = (f"{kind}{_criteria(check)}" for kind, check in checks.items())
        self._signature = " ".join([__version__, *criteria])

    def site(self, run: int) -> CrawledSite:
        return CrawledSite(RunStore(self._db, run), self.runs[run])

    def findings(self, site: CrawledSite) -> Findings:
        stored = self._recorded(site.run.id)
        stamp = stored and stored.stamp()
        if stored and stamp and stamp.checks == self._signature:
            return stored
        # A finding's age is counted from run to run, so the earlier runs come first.
        earlier = site.run.id - 1
        while earlier in self.runs and not self._recorded(earlier):
            earlier -= 1
        for number in range(earlier + 1, site.run.id):
            self._record(self.site(number))
        return self._record(site)

    def _recorded(self, number: int) -> Findings | None:
        """Pruning keeps the findings of the last run that it deletes."""
        findings = self._made.get(number) or Findings(self._db, number)
        stamp, run = findings.stamp(), self.runs.get(number)
        return findings if stamp and (run is None or run.active_at == stamp.active_at) else None

    def _record(self, site: CrawledSite) -> Findings:
        writer = FindingsWriter(self._scratch, site.run.id)
        findings = Findings(self._scratch, site.run.id)
        previous = self._recorded(site.run.id - 1)

        def record() -> None:
            recording = _Recording(site, self.checks, writer)
            recording.run()
            if previous:
                carry_over(previous, findings, writer, site, recording.checks, recording.criteria)
            writer.finish(Stamp(site.run.active_at, self._signature, recording.not_checked))

        self._scratch.transaction(record)
        self._made[site.run.id] = findings
        return findings

    def save(self) -> None:
        """A run that may still go on is checked anew each time."""
        for number, findings in self._made.items():
            if self.runs[number].outcome or number + 1 in self.runs:
                self._db.transaction(partial(findings.copy_to, self._db))


@contextmanager
def auditing(db: Database, checks: Checks) -> Iterator[Auditor]:
    """Holds one snapshot of the store. New findings are kept aside, and saved at the end."""
    with closing(TemporarySqlite()) as scratch:
        with db.snapshot():
            auditor = Auditor(db, checks, scratch)
            yield auditor
        with suppress(StoreError):  # A reader need not have the right to write.
            auditor.save()


def record_findings(db: Database, run: int, checks: Checks = CHECKS) -> None:
    """Makes sure that the store has the findings of a run that has ended."""
    with auditing(db, checks) as auditor:
        auditor.findings(auditor.site(run))


def _criteria(check: type[Check]) -> str:
    return "".join(f",{name}={value}" for name, value in check.limits.items())


class _Held(NamedTuple):
    """A finding, and how one page holds its link."""

    finding: int
    text: str
    element: str
    in_content: bool | None
    times: int


class _Recording:
    """Shows each link and each page of a run to every check, and writes what they find."""

    def __init__(self, site: CrawledSite, checks: Checks, writer: FindingsWriter) -> None:
        self._site = site
        self._writer = writer
        self._ranks = {kind: rank for rank, kind in enumerate(checks)}
        self.criteria = {kind: _criteria(check) for kind, check in checks.items()}
        self.not_checked: dict[str, str] = {}
        self.checks: dict[str, Check] = {}
        """Those that can judge this run."""
        for kind, check_type in checks.items():
            check = check_type(site)
            if obstacle := check.obstacle():
                self.not_checked[kind] = obstacle
            else:
                self.checks[kind] = check
        self._faulty_links: dict[int, tuple[StoredLink, list[tuple[Check, Fault]]]] = {}
        self._held_by_links = lru_cache(maxsize=1000)(self._held_by_links_once)
        self._page_sets = lru_cache(maxsize=1000)(self._page_sets_once)
        self._page_set = lru_cache(maxsize=10_000)(self._new_page_set)
        self._listed_set = lru_cache(maxsize=1000)(writer.new_page_set)

    def run(self) -> None:
        self._check_links()
        self._write_sources(self._holders())
        for check in self._overriding("check_site"):
            for fault in check.check_site():
                self._add_sources(self._add(check, fault), fault.sources)

    def _overriding(self, method: str) -> list[Check]:
        unchanged = getattr(Check, method)
        return [
            each for each in self.checks.values() if getattr(type(each), method) is not unchanged
        ]

    def _add(self, check: Check, fault: Fault) -> int:
        finding = Finding(check.kind, fault.url, fault.status, fault.detail, str(check.severity))
        finding.key, finding.cause = fault.key, fault.cause
        finding.criteria = self.criteria[check.kind]
        finding.by_audit = self._site.is_audit
        finding.first_seen_run = self._site.run.id
        self._writer.add(finding, self._ranks[check.kind])
        return finding.id

    def _add_sources(self, finding: int, sources: Iterable[Source]) -> None:
        """Sources that a check names, such as a sitemap or the other pages with one title."""
        alike = defaultdict(list)
        for source in sources:
            alike[source[1:5]].append(Address(source.url))
        for how, pages in alike.items():
            self._writer.mention(finding, self._listed_set(tuple(pages)), *how)

    def _check_links(self) -> None:
        checks = self._overriding("check_link")
        for number, link in self._site.store.links.distinct():
            faults = [(check, fault) for check in checks if (fault := check.check_link(link))]
            if faults:
                self._faulty_links[number] = (link, faults)

    def _holders(self) -> Iterator[tuple[Address, tuple[_Held, ...]]]:
        """Checks each page, and yields each page and stylesheet with the faulty links in it."""
        checks = self._overriding("check_page")
        is_faulty = self._faulty_links.__contains__
        targets = {link.target for link, _ in self._faulty_links.values()}
        for data, ids in self._site.evidence.html_pages_with_links():
            page = Page(self._site, data)
            held = self._held_by_links(
                tuple(filter(is_faulty, ids)),
                page.url.startswith("https:"),
                page.facts.has_main is not False,
                page.key if page.key in targets else None,
            )
            for check in checks:
                if check.severity != Severity.ADVICE or page.indexable:
                    held += tuple(self._check_page(check, page))
            yield Address(page.url, page.key), held
        for sheet, ids in self._site.store.links.of_stylesheets():
            faulty = tuple(filter(is_faulty, ids))
            held = self._held_by_links(faulty, sheet.url.startswith("https:"), True, None)
            yield Address(sheet.url, sheet.key), held

    def _held_by_links_once(
        self, ids: tuple[int, ...], on_https: bool, has_main: bool, own_key: int | None
    ) -> tuple[_Held, ...]:
        held = []
        for link, faults in map(self._faulty_links.__getitem__, ids):
            in_content = bool(link.in_content) if has_main and link.in_content is not None else None
            for check, fault in faults:
                # A missing page's link to itself misleads nobody.
                is_to_itself = link.target == own_key and check.subject == Subject.TARGET
                if fault.on_https in (None, on_https) and not is_to_itself:
                    finding = self._add(check, fault)
                    held.append(_Held(finding, link.text, link.element, in_content, link.times))
        return tuple(held)

    def _check_page(self, check: Check, page: Page) -> Iterator[_Held]:
        found = list(check.check_page(page))
        sentences = [each for each in found if isinstance(each, str)]
        if sentences:
            self._add(check, Fault(page.url, "; ".join(sentences), page.status, page.key))
        for fault in (each for each in found if isinstance(each, Fault)):
            finding = self._add(check, fault)
            own = [each for each in fault.sources if each.url == page.url and check.is_of_a_link()]
            yield from (_Held(finding, *source[1:5]) for source in own)
            self._add_sources(finding, (each for each in fault.sources if each not in own))

    def _write_sources(self, holders: Iterable[tuple[Address, tuple[_Held, ...]]]) -> None:
        """A copy is no source of a fault that its original has too, so the copies come last."""
        originals = {url: original.url for url, original in self._site.originals.items()}
        of_originals: dict[str, tuple[_Held, ...]] = dict.fromkeys(originals.values(), ())
        copies = []
        for holder, held in holders:
            if holder.url in of_originals:
                of_originals[holder.url] = held
            if holder.url in originals:
                copies.append((holder, held))
            else:
                self._write_holder(holder, held)
        for holder, held in copies:
            original = originals[holder.url]
            names_back = original in originals and originals[original] in originals
            known = set() if names_back else {each.finding for each in of_originals[original]}
            self._write_holder(holder, tuple(each for each in held if each.finding not in known))

    def _write_holder(self, holder: Address, held: tuple[_Held, ...]) -> None:
        for page_set in self._page_sets(held):
            self._writer.add_page(page_set, holder)

    def _page_sets_once(self, held: tuple[_Held, ...]) -> list[int]:
        """A page's menu links make one set with all the other pages, whatever else it holds."""
        parts = defaultdict(list)
        for each in _merged(held):
            parts[each.element, each.in_content].append(each)
        return [self._page_set(tuple(part)) for part in parts.values()]

    def _new_page_set(self, held: tuple[_Held, ...]) -> int:
        page_set = self._writer.new_page_set()
        for finding, *how in held:
            self._writer.mention(finding, page_set, *how)  # type: ignore[arg-type]
        return page_set


def _merged(held: Iterable[_Held]) -> Iterator[_Held]:
    """Names a page once for each element and text. A link in its content counts before a menu's."""
    groups = defaultdict(list)
    for each in held:
        groups[each.finding, each.element].append(each)
    for group in groups.values():
        links = [each for each in group if each.in_content] or group
        first_text = next((each.text for each in links if each.text), "")
        times: dict[str, int] = defaultdict(int)
        for each in links:
            times[each.text or first_text] += each.times
        yield from (links[0]._replace(text=text, times=number) for text, number in times.items())
