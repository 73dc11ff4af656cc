"""Running the checks on a run, once, and keeping what they find as rows."""

import traceback
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from sitemapper import __version__
from sitemapper.audit.check import Check, Fault, Page, Severity, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.history import carry_over
from sitemapper.audit.selection import Checks
from sitemapper.errors import StoreError
from sitemapper.store.database import Database
from sitemapper.store.findings import Address, Finding, Findings, FindingsWriter, Source, Stamp
from sitemapper.store.links import StoredLink
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore
from sitemapper.store.sqlite import TemporarySqlite

T = TypeVar("T")

RAISED = "its check raised"
"""How the reason begins for a kind whose check has failed."""


class Auditor:
    """Gives the findings of any run, and checks a run only if the store lacks them."""

    def __init__(self, db: Database, checks: Checks, scratch: Database) -> None:
        self.checks = checks
        self.runs = {run.id: run for run in Runs(db).all()}
        self._db = db
        self._scratch = scratch
        self._made: dict[int, Findings] = {}
        criteria = (f"{kind}({check.criteria})" for kind, check in checks.items())
        self._signature = " ".join([__version__, *criteria])

    def site(self, run: int) -> CrawledSite:
        return CrawledSite(RunStore(self._db, run), self.runs[run])

    def stored(self, run: int) -> Findings | None:
        """Returns the run's findings, if these same checks have already made them."""
        findings = self._recorded(run)
        stamp = findings and findings.stamp()
        is_current = stamp and (stamp.checks == self._signature or run in self._made)
        return findings if is_current else None

    def findings(self, site: CrawledSite) -> Findings:
        if stored := self.stored(site.run.id):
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
            # A check that has failed is tried again by the next report.
            signature = "" if recording.has_failed else self._signature
            writer.finish(Stamp(site.run.active_at, signature, recording.not_checked))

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


def record_findings(db: Database, run: int, checks: Checks) -> None:
    """Makes sure that the store has the findings of a run that has ended."""
    with auditing(db, checks) as auditor:
        auditor.findings(auditor.site(run))


class _Held(NamedTuple):
    """A finding, and how one page holds its link."""

    finding: int
    text: str
    element: str
    in_content: bool | None
    times: int


class _Holder(NamedTuple):
    """All that decides which of a page's links count against it. Most pages are alike in this."""

    on_https: bool
    has_main: bool = True
    takes_advice: bool = True
    faulty_key: int | None = None
    """Its own key, if links to it are faulty."""

    def is_at_fault(self, check: Check, fault: Fault, link: StoredLink) -> bool:
        if link.target == self.faulty_key and check.subject == Subject.TARGET:
            return False  # A missing page's link to itself misleads nobody.
        is_wanted = self.takes_advice or check.severity != Severity.ADVICE
        return is_wanted and fault.on_https in (None, self.on_https)


class _Recording:
    """Shows each link and each page of a run to every check, and writes what they find."""

    def __init__(self, site: CrawledSite, checks: Checks, writer: FindingsWriter) -> None:
        self._site = site
        self._writer = writer
        self._ranks = {kind: rank for rank, kind in enumerate(checks)}
        self.criteria = {kind: check.criteria for kind, check in checks.items()}
        self._names = {kind: f"{c.__module__}.{c.__name__}" for kind, c in checks.items()}
        self.not_checked: dict[str, str] = {}
        self.checks: dict[str, Check] = {}
        """Those that can judge this run."""
        self.has_failed = False
        for kind, check_type in checks.items():
            self._guarded(kind, "at its start", partial(self._start, check_type))
        self._faulty_links: dict[int, tuple[StoredLink, list[tuple[Check, Fault]]]] = {}
        # Most pages repeat the links of the others, so each step remembers its last results.
        self._add_link_fault = lru_cache(maxsize=10_000)(self._add)
        self._mention = lru_cache(maxsize=1000)(writer.mention)
        self._held_by_links = lru_cache(maxsize=1000)(self._held_by_links_once)
        self._page_sets = lru_cache(maxsize=1000)(self._page_sets_once)
        self._page_set = lru_cache(maxsize=10_000)(self._new_page_set)
        self._listed_set = lru_cache(maxsize=1000)(writer.new_page_set)

    def _start(self, check_type: type[Check]) -> None:
        check = check_type(self._site)
        if obstacle := check.obstacle():
            self.not_checked[check.kind] = obstacle
        else:
            self.checks[check.kind] = check

    def _guarded(self, kind: str, where: str, work: Callable[[], T]) -> T | None:
        """A check that raises is asked no more, and the others go on."""
        try:
            return None if kind in self.not_checked else work()
        except StoreError:
            raise
        except (Exception, SystemExit) as error:
            self._fail(kind, where, error)
            return None

    def _fail(self, kind: str, where: str, error: BaseException) -> None:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        code = f"{Path(frame.filename).name}, line {frame.lineno}"
        self.not_checked[kind] = f"{RAISED} {error!r} {where} ({self._names[kind]}; {code})"
        self.checks.pop(kind, None)
        self.has_failed = True

    def run(self) -> None:
        self._check_links()
        self._write_sources(self._holders())
        for check in self._overriding("check_site"):
            self._guarded(check.kind, "on the whole site", partial(self._check_site, check))

    def _overriding(self, method: str) -> list[Check]:
        return [check for check in self.checks.values() if check.overrides(method)]

    def _check_site(self, check: Check) -> None:
        for fault in check.check_site():
            self._add_sources(self._add(check, fault), fault.sources)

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
            self._mention(finding, self._listed_set(tuple(pages)), *how)

    def _check_links(self) -> None:
        checks = self._overriding("check_link")
        for number, link in self._site.store.links.distinct():
            for check in checks:
                try:  # A call of `_guarded` for each would double the time.
                    fault = check.check_link(link)
                except StoreError:
                    raise
                except Exception as error:
                    self._fail(check.kind, f"on {link.url}", error)
                    checks = self._overriding("check_link")
                    continue
                if fault:
                    self._faulty_links.setdefault(number, (link, []))[1].append((check, fault))

    def _holders(self) -> Iterator[tuple[Address, tuple[_Held, ...]]]:
        """Checks each page, and yields each page and stylesheet with the faulty links in it."""
        checks = self._overriding("check_page")
        is_faulty = self._faulty_links.__contains__
        targets = {link.target for link, _ in self._faulty_links.values()}
        for data, ids in self._site.evidence.html_pages_with_links():
            page = Page(self._site, data)
            takes_advice = self._site.is_audit and page.indexable
            holder = _Holder(
                on_https=page.url.startswith("https:"),
                has_main=page.facts.has_main is not False,
                takes_advice=takes_advice,
                faulty_key=page.key if page.key in targets else None,
            )
            held = self._held_by_links(tuple(filter(is_faulty, ids)), holder)
            for check in checks:
                if takes_advice or check.severity != Severity.ADVICE:
                    work = partial(self._check_page, check, page)
                    held += self._guarded(check.kind, f"on {page.url}", work) or ()
            yield Address(page.url, page.key), held
        for sheet, ids in self._site.store.links.of_stylesheets():
            holder = _Holder(on_https=sheet.url.startswith("https:"))
            held = self._held_by_links(tuple(filter(is_faulty, ids)), holder)
            yield Address(sheet.url, sheet.key), held

    def _held_by_links_once(self, ids: tuple[int, ...], holder: _Holder) -> tuple[_Held, ...]:
        held = []
        for link, faults in map(self._faulty_links.__getitem__, ids):
            is_known = holder.has_main and link.in_content is not None
            in_content = bool(link.in_content) if is_known else None
            for check, fault in faults:
                if holder.is_at_fault(check, fault, link):
                    finding = self._add_link_fault(check, fault)
                    held.append(_Held(finding, link.text, link.element, in_content, link.times))
        return tuple(held)

    def _check_page(self, check: Check, page: Page) -> tuple[_Held, ...]:
        result = check.check_page(page) or ()
        sentences = []
        held = []
        for fault in [result] if isinstance(result, str) else result:
            if isinstance(fault, str):
                sentences.append(fault.encode(errors="replace").decode())
                continue
            if not isinstance(fault, Fault):
                raise TypeError(f"check_page must yield sentences, and gave {fault!r}")
            finding = self._add(check, fault)
            own = [each for each in fault.sources if each.url == page.url and check.is_of_a_link()]
            held += [_Held(finding, *source[1:5]) for source in own]
            self._add_sources(finding, (each for each in fault.sources if each not in own))
        if sentences:
            self._add(check, Fault(page.url, "; ".join(sentences), page.status, page.key))
        return tuple(held)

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
