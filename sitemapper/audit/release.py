"""`report --against`: a site's findings as they would be if it were released in another's place."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from functools import cached_property
from itertools import islice

from sitemapper.audit.baseline import Baseline
from sitemapper.audit.check import Fault, Page
from sitemapper.audit.checks.of_indexing import LostIndexing
from sitemapper.audit.checks.of_links import Broken
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.recording import Auditor
from sitemapper.audit.report import Choices, Report
from sitemapper.audit.selection import Checks
from sitemapper.heuristics.vocabulary import words
from sitemapper.readers.facts import Alternate, Facts
from sitemapper.store.database import Database
from sitemapper.store.evidence import PageData
from sitemapper.store.findings import Finding, Findings, Source, Standing
from sitemapper.store.rows import Outcome
from sitemapper.store.sqlite import TemporarySqlite
from sitemapper.store.summary import partial_notice, summarize
from sitemapper.watch.against import Deployment, SiteRun, TwoSites
from sitemapper.watch.trust import alarms
from sitemapper.web.headers import SEARCH_ROBOT
from sitemapper.web.urls import host_of, is_web_url, origin_of

_FEW_SOURCES = 20
_LEAK = "Links from production to staging"
_OF_SITEMAPS = ("bad_sitemap_entry", "not_in_sitemap", "orphan")


class ReleasedSite(CrawledSite):
    """A site without what only keeps it out of search, and under the other's name as its own."""

    def __init__(self, own: Deployment, other: Deployment, sites: TwoSites) -> None:
        super().__init__(own.store, own.run)
        self.own = own
        self.other = other
        self.sites = sites
        self.other_hosts = set(other.hosts).difference(own.hosts)

    @cached_property
    def twin(self) -> "ReleasedSite":
        return ReleasedSite(self.other, self.own, self.sites)

    @cached_property
    def by_name(self) -> dict[str, tuple[str, int]]:
        """The URL and the key of each of its own URLs, by the name that it has on both sites."""
        own = (each for each in self.evidence.addresses() if host_of(each[1]) in self.own.hosts)
        return {self.sites.locate(url): (url, key) for key, url in own}

    def _here(self, url: str, key: int) -> tuple[str, int]:
        if host_of(url) not in self.other_hosts:
            return url, key
        return self.by_name.get(self.sites.locate(url), (url, key))

    def there(self, url: str) -> str:
        """The same path and query on the other site."""
        return origin_of(self.other.run.starts[0]) + url.removeprefix(origin_of(url))

    def as_seen(self, data: PageData) -> PageData:
        noindex, packed = self.own.unblanketed(data.noindex, data.facts)
        facts = Facts.unpack(packed)
        if facts.hreflang:
            facts.hreflang = tuple(
                Alternate(each.code, *self._here(each.url, each.key)) for each in facts.hreflang
            )
        data = data._replace(noindex=noindex, facts=facts.pack())
        if data.canonical and data.canonical_key:
            url, key = self._here(data.canonical, data.canonical_key)
            data = data._replace(canonical=url, canonical_key=key)
        return data

    def is_disallowed(self, url: str, robot: str = SEARCH_ROBOT) -> bool:
        """A robots.txt that shuts out all gives way to the other site's."""
        if self.own.disallows_all and not self.other.disallows_all:
            return self.twin.is_disallowed(self.there(url), robot)
        return super().is_disallowed(url, robot)

    @property
    def seems_private(self) -> bool:
        is_named_so = words("urls.host.staging").search(self.own.hosts[0])
        return bool(is_named_so or self.own.blanket or self.own.disallows_all)


class _LostOnRelease(LostIndexing):
    """Compares with the other site, and not with this one's last run."""

    site: ReleasedSite

    def check_page(self, page: Page) -> tuple[()]:
        return ()

    def check_site(self) -> Iterator[Fault]:
        site = self.site
        for before in site.twin.pages():
            url, key = site.by_name.get(site.sites.locate(before.url), ("", 0))
            now = site.page(site.graph.end_key(key))
            if now and now.status == 200 and now.has_content and not now.why_missing:
                why = now.why_not
            else:
                why = "disallowed by robots.txt" if url and site.is_disallowed(url) else None
            if why and before.indexable:
                detail = f"it is indexable on {site.other.name}, and not here ({why})"
                yield Fault(
                    url, f"{detail}; undo that if it is a slip", now.status if now else None, key
                )


class _BrokenForVisitors(Broken):
    """Also the links of production that lead to staging, which only the team can follow."""

    site: ReleasedSite

    def check_site(self) -> Iterator[Fault]:
        yield from super().check_site()
        staging, production = self.site, self.site.twin
        if production.seems_private and not staging.seems_private:
            staging, production = production, staging
        hosts = production.other_hosts
        sources = defaultdict(list)
        for holder, link in production.store.links.matching(lambda to: host_of(to.url) in hosts):
            in_content = None if link.in_content is None else bool(link.in_content)
            source = Source(holder.url, link.text, link.element, in_content, link.times)
            sources[link.url].append(source)
        detail = f"{production.own.name} links to this page of {staging.own.name}; link to its own"
        yield from (Fault(url, detail, sources=each, cause=_LEAK) for url, each in sources.items())


class _Afresh(Auditor):
    """Checks a released site anew, whatever findings the store has. It is never saved."""

    def __init__(self, released: ReleasedSite, checks: Checks, scratch: Database) -> None:
        super().__init__(released.store.db, checks, scratch)
        self._released = released

    def site(self, run: int) -> CrawledSite:
        return self._released if run == self._released.run.id else super().site(run)

    def findings(self, site: CrawledSite) -> Findings:
        if site is not self._released:
            return super().findings(site)
        return self._made.get(site.run.id) or self._record(site)


class _OtherSite(Baseline):
    """What the other site has too is no regression, and nor is what only its name here causes."""

    def __init__(self, site: ReleasedSite, findings: list[Finding]) -> None:
        super().__init__(summarize(site.twin.store, site.other.name), findings)
        self._site = site
        listed = (host_of(entry.url) for entry in site.evidence.listings())
        self._lists_the_other = bool(site.other_hosts.intersection(listed))

    def rest_of(self, finding: Finding, *, is_of_a_link: bool) -> Finding | None:
        if finding.cause == _LEAK:
            return finding
        if finding.kind in _OF_SITEMAPS and self._lists_the_other:
            return None
        pages = [source.url for source in islice(finding.sources, _FEW_SOURCES)]
        if self._was_kept_from(finding.url) or (pages and all(map(self._was_kept_from, pages))):
            return None
        return super().rest_of(finding, is_of_a_link=is_of_a_link)

    def _was_kept_from(self, url: str) -> bool:
        """Staging is crawled without its robots.txt, and so shows faults that production hides."""
        site = self._site
        if not is_web_url(url) or host_of(url) not in site.own.hosts:
            return False
        robot = site.twin.settings.get("ROBOTSTXT_USER_AGENT", "sitemapper")
        is_obeyed = site.twin.settings["ROBOTSTXT_OBEY"]
        return is_obeyed and site.twin.is_disallowed(site.there(url), robot)


class _ReleaseReport(Report):
    """A report that also says what holds for either site as a whole."""

    site: ReleasedSite

    @cached_property
    def alarms(self) -> list[str]:
        site, other = self.site, self.site.other
        found = alarms(site.store, site.run)
        found += [f"{other.name}: {alarm}" for alarm in alarms(other.store, other.run)]
        if other.run.outcome not in (Outcome.COMPLETE, Outcome.LIMITED):
            found.append(f"{other.name}: {partial_notice(other.store, other.run)}")
        if site.by_name.keys().isdisjoint(site.twin.by_name):
            found.append(f"No page of {site.own.name} has a path that {other.name} has too.")
        return found

    def acceptances(self) -> Iterator[str]:
        yield f"The baseline is run {self.site.other.run.id} of {self.site.other.name}."
        yield from self.site.sites.remarks()
        yield from super().acceptances()


@contextmanager
def report_against(
    this: SiteRun, other: SiteRun, checks: Checks, choices: Choices
) -> Iterator[Report]:
    """Use it inside a snapshot of both stores."""
    sites = TwoSites(this, other)
    site = ReleasedSite(sites.this, sites.other, sites)
    replaced = {LostIndexing.kind: _LostOnRelease, Broken.kind: _BrokenForVisitors}
    our_checks = {kind: replaced.get(kind, check) for kind, check in checks.items()}
    their_checks = {kind: check for kind, check in checks.items() if kind != LostIndexing.kind}
    with closing(TemporarySqlite()) as ours, closing(TemporarySqlite()) as theirs:
        known = _Afresh(site.twin, their_checks, theirs).findings(site.twin)
        baseline = _OtherSite(site, list(known.of_standing(Standing.FOUND)))
        auditor = _Afresh(site, our_checks, ours)
        yield _ReleaseReport(auditor, this.run.id, this.name, replace(choices, baseline=baseline))
