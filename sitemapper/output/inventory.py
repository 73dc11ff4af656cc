"""`export inventory`: a row for each page, with its place in the site."""

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import compress
from typing import NamedTuple

from sitemapper.audit.report import Report
from sitemapper.items import PageState
from sitemapper.output.linkgraph import Link, Linker, LinkGraph
from sitemapper.output.sections import Sections
from sitemapper.output.spreadsheet import Table
from sitemapper.readers.links import PAGE_ELEMENTS
from sitemapper.store.findings import Finding, Severity
from sitemapper.store.links import StoredLink
from sitemapper.store.rows import PageRow
from sitemapper.web.urls import host_of, without_fragment


class InventoryRow(NamedTuple):
    """One page. docs/reference.md explains the columns."""

    url: str
    status: int | None
    indexable: bool
    why_not: str | None
    depth: int | None
    section: str
    links_in: int
    links_out: int
    link_score: int
    words: int | None
    title: str
    description: str
    h1: str
    elapsed_ms: int
    bytes: int
    findings: int


class Entry(NamedTuple):
    """A row, and what a report needs to know of its page besides."""

    row: InventoryRow
    key: int
    source: str | None
    is_html: bool
    is_listed: bool
    """In a sitemap."""
    has_error: bool
    links_from_originals: int
    """Links in, without those from pages that are noindex or name another as canonical."""


class _Target(NamedTuple):
    """Where a link on the site leads: its URL's key, and each page that it counts for."""

    key: int
    links: tuple[Link, ...]


class Inventory:
    """Rows are made as they are asked for. Memory holds a few numbers for each page."""

    def __init__(self, report: Report) -> None:
        self._site = site = report.site
        self._numbers: dict[int, int] = {}
        """The number of the page for each key that has a record, or ended in one."""
        self._pages = 0
        hosts: Counter[str] = Counter()
        for record in site.store.pages.rows():
            hosts[host_of(_url_of(record))] += 1
            if _key_of(record) not in self._numbers:
                self._numbers[_key_of(record)] = self._pages
                self._pages += 1
        self._copies = bytearray(self._pages)
        counts = bytearray(self._pages)
        for page in site.pages():
            number = self._numbers.get(page.key)
            if number is not None:
                self._copies[number] = page.is_copy
                # A page's other spellings, such as /about/?print=1, do not make it a section.
                counts[number] = page.url not in site.originals
        home = max(hosts, key=hosts.__getitem__, default="")
        self._sections = Sections(lambda: map(_url_of, compress(self._records(), counts)), home)
        self._links_out = array("I", [0]) * self._pages
        self._graph = LinkGraph(self._pages, self._linkers())
        self._findings: Counter[int] = Counter()
        self._with_errors: set[int] = set()
        for finding in report.findings:
            pages = _pages_with(finding, is_of_a_link=report.checks[finding.kind].is_of_a_link())
            self._findings.update(pages)
            if finding.severity == Severity.ERROR:
                self._with_errors |= pages

    def __len__(self) -> int:
        return self._pages

    def __iter__(self) -> Iterator[Entry]:
        for number, record in enumerate(self._records()):
            url = _url_of(record)
            key = _key_of(record)
            page = self._site.page(key) if record.document else None
            why_not = page.why_not if page else _why_no_page(record)
            name = hash(url if page else record.url)
            row = InventoryRow(
                url=url,
                status=record.status,
                indexable=why_not is None,
                why_not=why_not,
                depth=record.depth,
                section=self._sections.of(url),
                links_in=self._graph.links_in[number],
                links_out=self._links_out[number],
                link_score=self._graph.scores[number],
                words=page.facts.words if page else None,
                title=page.title if page else "",
                description=page.description if page else "",
                h1=page.h1[0] if page and page.h1 else "",
                elapsed_ms=record.elapsed_ms,
                bytes=record.bytes or record.length or 0,
                findings=self._findings[name],
            )
            originals = self._graph.links_from_originals[number]
            is_listed = bool(page and page.data.sitemap)
            has_error = name in self._with_errors
            yield Entry(row, key, record.source, page is not None, is_listed, has_error, originals)

    def table(self) -> Table:
        return Table(InventoryRow._fields, (entry.row._asdict() for entry in self))

    def _records(self) -> Iterator[PageRow]:
        """One for each page, in the order of their numbers."""
        expected = 0
        for record in self._site.store.pages.rows():
            if self._numbers[_key_of(record)] == expected:
                expected += 1
                yield record

    def _linkers(self) -> Iterator[Linker]:
        done = bytearray(self._pages)
        for holder, targets in self._site.store.links.converted(self._target_of):
            number = self._numbers.get(holder.key)
            if holder.is_page and number is not None and not done[number]:
                done[number] = True
                on_site = [target for target in targets if target]
                self._links_out[number] = len({target.key for target in on_site} - {holder.key})
                links = [link for target in on_site for link in target.links]
                yield Linker(number, links, is_original=not self._copies[number])

    def _target_of(self, link: StoredLink) -> _Target | None:
        """None for a file or another site. A link that redirects counts for its end too."""
        if link.element not in PAGE_ELEMENTS or host_of(link.url) not in self._site.scope:
            return None
        keys = {link.target, self._site.graph.end_key(link.target)}
        pages = (self._numbers[key] for key in keys if key in self._numbers)
        in_content = link.in_content != 0
        return _Target(link.target, tuple(Link(n, in_content, bool(link.nofollow)) for n in pages))


def _url_of(record: PageRow) -> str:
    """A record that stands for a redirect is listed under the URL that was linked."""
    return record.final_url if record.state == PageState.FETCHED else record.url


def _key_of(record: PageRow) -> int:
    return record.final_key if record.state == PageState.FETCHED else record.key


def _why_no_page(record: PageRow) -> str:
    if record.state == PageState.REDIRECTED:
        return "it redirects"
    if record.status != 200:
        return f"it answers {record.status}" if record.status else f"no answer ({record.error})"
    return record.error or "it is not HTML"


def _pages_with(finding: Finding, *, is_of_a_link: bool) -> set[int]:
    """The hashes of a finding's URL and of the pages that hold its link, unless in the template."""
    own = (mention for mention in finding.mentions if is_of_a_link and not mention.in_template)
    urls = {page.url for mention in own for page in mention.pages}
    return set(map(hash, urls | {without_fragment(finding.url)}))
