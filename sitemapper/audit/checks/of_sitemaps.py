"""The checks of sitemaps against the crawl, both ways."""

import re
from collections.abc import Iterator
from functools import cached_property

from sitemapper.audit.check import Check, Fault, Page, Subject, as_utility
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.store.destinations import describe
from sitemapper.store.evidence import Listing
from sitemapper.store.findings import Source
from sitemapper.store.rows import Kind, Reason, State, Via
from sitemapper.web.sitemaps import LISTS_NOTHING, NOT_A_SITEMAP
from sitemapper.web.text import count
from sitemapper.web.urls import host_of, split_url

_FILE_ENDING = re.compile(r"(?:/index\.html|\.html|/)?(?:\?.*)?$")


class SitemapCheck(Check):
    """A check that needs the sitemaps."""

    subject = Subject.SITEMAP

    def obstacle(self) -> str | None:
        files = self.site.figures.sitemaps()
        if not files and not self.site.settings["SITEMAPPER_SITEMAPS"]:
            return "crawl with -s SITEMAPPER_SITEMAPS=True"
        for file in files:
            is_named = file.via != Via.GUESS and file.state == State.DONE
            if is_named or file.is_whole or file.is_absent:
                return None
        return "no sitemap could be read"

    @cached_property
    def _has_entries(self) -> bool:
        return bool(self.site.figures.listed())

    def _lack_of_entries(self) -> str | None:
        files = self.site.figures.sitemaps()
        has_none = all(file.is_absent and file.via == Via.GUESS for file in files)
        return None if has_none or self._has_entries else "the sitemaps gave no URL"


def _listed_in(sitemap: str | None) -> list[Source]:
    return [Source(sitemap, "", "loc")] if sitemap else []


class BadSitemapEntry(SitemapCheck):
    """Entries that are no indexable page, and sitemaps that give nothing."""

    kind = "bad_sitemap_entry"
    title = "Bad sitemap entries"
    advice = "A sitemap should list only indexable pages. Mend each page, or take it off the list."

    def check_page(self, page: Page) -> Iterator[Fault]:
        url = page.data.listed_as
        if url and page.why_not and not self.site.graph.chain(page.key, url):
            yield Fault(url, page.why_not, page.status, page.key, _listed_in(page.data.sitemap))

    def check_site(self) -> Iterator[Fault]:
        site = self.site
        noindex_files = site.evidence.noindex_files()
        for entry in site.evidence.listings():
            problem = self._problem(entry)
            if problem is None and entry.key in noindex_files:
                problem = ("noindex", 200)
            if problem:
                yield Fault(entry.url, *problem, entry.key, _listed_in(entry.sitemap))
        for row in site.graph.rows.values():
            fault = site.graph.fault(row.key) if row.kind == Kind.SITEMAP else None
            if fault and fault.is_dead and row.via == Via.SITEMAP:
                detail = f"dead: {fault.detail}"
                yield Fault(row.url, detail, fault.status, row.key, _listed_in(row.source))
        for file in site.figures.sitemaps():
            if file.via != Via.GUESS and file.problem in (LISTS_NOTHING, NOT_A_SITEMAP):
                yield Fault(
                    file.url, file.problem or "", file.status, None, _listed_in(file.source)
                )

    def _problem(self, entry: Listing) -> tuple[str, int | None] | None:
        site = self.site
        if host_of(entry.url) not in site.scope:
            return "on another host; correct it, or add the host to SITEMAPPER_HOSTS", None
        fault = site.graph.fault(entry.key)
        if fault and fault.is_dead:
            return f"dead: {fault.detail}", fault.status
        chain = site.graph.chain(entry.key, entry.url)
        if chain:
            return f"redirected: {describe(chain)}", chain[0].status
        row = site.graph.rows.get(entry.key)
        if row and row.reason == Reason.ROBOTS and site.is_disallowed(entry.url):
            return "disallowed by robots.txt", None
        return None


class NotInSitemap(SitemapCheck):
    """Indexable pages that no sitemap lists."""

    kind = "not_in_sitemap"
    title = "Missing from the sitemaps"
    advice = (
        "Search engines find listed pages sooner. Add these to a sitemap, or mark them noindex."
    )

    def obstacle(self) -> str | None:
        obstacle = super().obstacle() or self._lack_of_entries()
        if obstacle or self.site.figures.read_all_sitemaps():
            return obstacle
        return "some sitemaps could not be read whole"

    def check_page(self, page: Page) -> Iterator[Fault]:
        if not page.data.sitemap and self._has_entries and page.indexable:
            found_on = [Source(page.data.source, "", "a")] if page.data.source else []
            fault = Fault(page.url, "indexable, and not listed", 200, page.key, found_on)
            yield as_utility(fault, page.utility) if page.utility else fault


class Orphan(SitemapCheck):
    """Listed pages that no link leads to."""

    kind = "orphan"
    title = "In a sitemap, but not linked"
    advice = "No visitor can click through to these. Link to each, or take it down."
    subject = Subject.PAGE

    def obstacle(self) -> str | None:
        obstacle = super().obstacle() or self._lack_of_entries()
        if obstacle:
            return obstacle
        if self.site.figures.hosts_with_unread_links():
            return "a limit or an early end left linked pages unread"
        return (
            None if self.site.evidence.read_a_linked_page() else "no start URL is a page with links"
        )

    def check_site(self) -> Iterator[Fault]:
        """A large site always has a page that cannot be read, and that must not hide every orphan.
        So it hides only those below it, which it is likely to link to."""
        unreadable = self.site.evidence.unreadable_pages()
        detail = "no link leads to it"
        if unreadable:
            detail += f", unless from the {count(len(unreadable), 'page')} that could not be read"
        # A query on the home page, such as a search, would have the whole site below it.
        folders = {_FILE_ENDING.sub("", url) for url in unreadable if split_url(url).segments}
        for entry in self._never_linked():
            above = (entry.url[: end.start()] for end in re.finditer(r"[/?]", entry.url))
            page = self.site.page(entry.key)
            is_content = page is None or (page.has_content and not page.why_missing)
            if is_content and folders.isdisjoint(above):
                yield Fault(entry.url, detail, 200, entry.key, _listed_in(entry.sitemap))

    def _never_linked(self) -> list[Listing]:
        """A link that the crawl did not follow still leads a visitor there."""
        entries = {entry.key: entry for entry in self.site.evidence.listed_and_unlinked()}
        unlinked = self.site.evidence.unlinked_pages() if entries else set()
        for holder, link in self.site.store.links.pointing_at(set(entries)):
            if holder.key not in unlinked and link.element in PAGE_ELEMENTS:
                entries.pop(link.target, None)
        return list(entries.values())
