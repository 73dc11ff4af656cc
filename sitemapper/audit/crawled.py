"""A site as one run saw it, for checks and reports. It keeps no page in memory."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import starmap
from typing import NamedTuple

from sitemapper.audit.missing import Missing
from sitemapper.heuristics.utility import utility_page
from sitemapper.heuristics.views import Referral, shape_of
from sitemapper.readers.facts import Alternate, Facts
from sitemapper.store.destinations import RedirectGraph
from sitemapper.store.evidence import PageData
from sitemapper.store.findings import Address
from sitemapper.store.links import StoredLink
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.web.headers import SEARCH_ROBOT
from sitemapper.web.robots import Robots
from sitemapper.web.scope import Scope
from sitemapper.web.urls import host_of, origin_of, split_url

_NO_CONTENT = (204, 205)


class Page:
    """An HTML page that a run read. docs/checks.md lists what a user's check may rely on."""

    def __init__(self, site: "CrawledSite", data: PageData) -> None:
        self._site = site
        self.data = data = site.as_seen(data)
        self.key = data.key
        self.url = data.url
        self.status = data.status
        self.depth = data.depth
        self.bytes = data.bytes
        self.elapsed_ms = data.elapsed_ms
        self.title = data.title
        self.description = data.description
        self.canonical = data.canonical
        self.facts = Facts.unpack(data.facts)
        self.is_half_drawn = bool(self.facts.script_error or self.facts.held_back)
        self.is_shell = bool(data.is_shell) or self.is_half_drawn
        """It is a frame that no script has filled."""
        self.lang = self.facts.lang or ""
        self.words = self.facts.words or self.facts.main_words or 0
        """Of its main content."""
        self.noindex = bool(data.noindex or self.facts.search_noindex)
        """To search engines, which is more than the record's `noindex`."""

    @cached_property
    def h1(self) -> list[str]:
        return list(json.loads(self.data.h1))

    @cached_property
    def fields(self) -> dict[str, str | list[str] | None]:
        return dict(json.loads(self.data.fields))

    @cached_property
    def links(self) -> list[StoredLink]:
        return [StoredLink(*row) for row in self._site.store.documents.links.of(self.data.document)]

    @cached_property
    def alternates(self) -> list[Alternate]:
        """Its hreflang alternates, whether it names them or a sitemap does."""
        listed = json.loads(self.data.alternates) if self.data.sitemap else ()
        return list(dict.fromkeys([*(self.facts.hreflang or ()), *starmap(Alternate, listed)]))

    @cached_property
    def versions(self) -> set[int]:
        """The keys of this page in all its languages.

        A theme may name the home pages as every page's alternates. So a list that lacks the page
        itself counts only as far as the others link back.
        """
        named = {each.key for each in self.alternates if each.code != "x-default"}
        if self.key in named:
            return named
        others = filter(None, map(self._site.page, named))
        back = (page for page in others if any(each.key == self.key for each in page.alternates))
        return {self.key, *(page.key for page in back)}

    @cached_property
    def utility(self) -> str | None:
        """Says what it is for, if it is a login, a basket or the like that no sitemap lists."""
        if self.data.sitemap or self.is_shell:
            return None
        guess = utility_page(self.url, has_form=bool(self.facts.has_form), main_words=self.words)
        return guess.rule if guess else None

    @property
    def names_another(self) -> bool:
        """Whether its canonical is another page."""
        return self.data.canonical_key not in (None, self.key)

    @property
    def is_copy(self) -> bool:
        """Whether it says that it is not the page to index, by noindex or by its canonical."""
        return self.names_another or bool(self.facts.search_noindex)

    @property
    def has_content(self) -> bool:
        """Whether a visitor stays on it. A refresh stub is a redirect, and no page of content."""
        return not (self.facts.refresh or self.is_half_drawn or self.status in _NO_CONTENT)

    @cached_property
    def why_missing(self) -> str | None:
        """Says how it is known for a soft 404, if it is one."""
        return self._site.missing.why(self)

    @property
    def indexable(self) -> bool:
        return self.why_not is None

    @cached_property
    def why_not(self) -> str | None:
        """The one definition of indexable: says why the page is not."""
        if self.status != 200:
            return f"it answers {self.status}"
        if self.facts.refresh:
            return f"it refreshes at once to {self.facts.refresh.url}"
        if self.is_half_drawn:
            return "its scripts did not draw it"
        if self.noindex:
            return "noindex"
        expiry = self.facts.unavailable_after
        if expiry is not None and expiry < self._site.run.started_at:
            return "its unavailable_after date has passed"
        if self.names_another:
            return f"its canonical is {self.canonical}"
        if self.why_missing:
            return f"a soft 404: {self.why_missing}"
        return "disallowed by robots.txt" if self._site.is_disallowed(self.url) else None


class _Copy(NamedTuple):
    """A page that is noindex or names another as canonical, and the clues to its original."""

    url: str
    source: str | None
    canonical_key: int | None


@dataclass
class _Survey:
    """What must be known of all pages before any one is judged."""

    readings: dict[str | None, Facts] = field(default_factory=dict)
    """One page's facts for each combination of readers."""
    copies: list[_Copy] = field(default_factory=list)
    refreshing: set[int] = field(default_factory=set)
    maybe_missing: list[int] = field(default_factory=list)
    has_https: bool = False


class CrawledSite:
    """Each part is read when it is first needed, and then shared. Use it inside a snapshot."""

    def __init__(self, store: RunStore, run: Run) -> None:
        self.store = store
        self.run = run
        self.settings = run.settings
        self.is_audit = bool(self.settings["SITEMAPPER_AUDIT"])
        self.evidence = store.evidence
        self.figures = store.figures
        self.missing = Missing(self)
        self.page = lru_cache(maxsize=256)(self._page)
        self._robots = lru_cache(maxsize=256)(self._read_robots)

    def as_seen(self, data: PageData) -> PageData:
        """Lets a subclass show its pages otherwise than they were stored."""
        return data

    def pages(self) -> Iterator[Page]:
        """The HTML pages that have a record, in the order crawled."""
        return (Page(self, data) for data in self.evidence.html_pages())

    def _page(self, key: int | None) -> Page | None:
        """Also finds a page that only the audit read, such as the target of a canonical."""
        data = self.evidence.html_page(key) if key else None
        return Page(self, data) if data else None

    @cached_property
    def graph(self) -> RedirectGraph:
        """A redirect map's run checks no link, and has too many redirects to hold in memory."""
        return RedirectGraph(self.store, is_empty=bool(self.settings.get("redirect_map")))

    @cached_property
    def hosts(self) -> list[str]:
        starts = map(host_of, self.run.starts)
        return [*starts, *self.store.hosts.adopted(), *self.settings["SITEMAPPER_HOSTS"]]

    @cached_property
    def scope(self) -> Scope:
        return Scope(self.hosts)

    @cached_property
    def start_keys(self) -> set[int]:
        return {row.key for row in self.evidence.start_urls()}

    def preference(self, page: Page) -> tuple[object, ...]:
        """Of pages that show one text, the least is the one that its editor would open."""
        is_foreign = page.lang != self._language
        return (bool(page.utility), is_foreign, not page.data.sitemap, len(page.url), page.url)

    @cached_property
    def _language(self) -> str:
        homes = (self.page(self.graph.end_key(key)) for key in sorted(self.start_keys))
        return next((home.lang for home in homes if home), "")

    def is_disallowed(self, url: str, robot: str = SEARCH_ROBOT) -> bool:
        """By the robots.txt that the run read, if it read one."""
        robots = self._robots(origin_of(url), robot)
        return robots is not None and not robots.allows(url)

    def _read_robots(self, origin: str, robot: str) -> Robots | None:
        stored = self.store.hosts.robots(origin)
        return Robots(stored[1], robot) if stored else None

    @cached_property
    def survey(self) -> _Survey:
        survey = _Survey()
        for page in self.pages():
            survey.readings[page.facts.readers] = page.facts
            survey.has_https |= page.url.startswith("https:")
            if page.is_copy and page.facts.main_hash:
                named = page.data.canonical_key if page.names_another else None
                survey.copies.append(_Copy(page.url, page.data.source, named))
            if page.facts.refresh:
                survey.refreshing.add(page.key)
            if self.missing.is_suspect(page):
                survey.maybe_missing.append(page.key)
        return survey

    def was_read_by(self, readers: tuple[str, ...]) -> bool:
        return all(facts.has(*readers) for facts in self.survey.readings.values())

    def original_of(self, page: Page) -> Page | None:
        return self.page(self.originals[page.url].key) if page.url in self.originals else None

    @cached_property
    def originals(self) -> dict[str, Address]:
        """For the URL of each copy, the page which it shows, if the run has that page."""
        copies = {copy.url: list(_possible_originals(copy)) for copy in self.survey.copies}
        wanted = {clue for clues in copies.values() for clue in clues}
        known: dict[int | str, Address] = {}
        for key, url in self.evidence.html_addresses() if wanted else ():
            clues = (key, url) if url in copies else (key, url, shape_of(url).own_name)
            known.update(dict.fromkeys(wanted.intersection(clues), Address(url, key)))
        found = ((url, filter(None, map(known.get, clues))) for url, clues in copies.items())
        return {url: original for url, pages in found if (original := next(pages, None))}


def _possible_originals(copy: _Copy) -> Iterator[int | str]:
    """Yields the key, name or URL of each page that this may be a copy of, likeliest first.

    A print view or an old revision is its page's URL with a query, or names the page in it.
    """
    if copy.canonical_key:
        yield copy.canonical_key
    if split_url(copy.url).query:
        values = (value for _, value in shape_of(copy.url).params)
        yield from (value for value in values if value and not value.isdecimal())
        if copy.source and Referral(copy.url, copy.source).is_view:
            yield copy.source
        yield split_url(copy.url).without_query
