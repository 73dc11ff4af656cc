"""A typed view of one run, from which the checks read."""

from collections import ChainMap, defaultdict
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property

from sitemapper.audit.copies import find_originals
from sitemapper.audit.missing import Missing
from sitemapper.audit.model import Source
from sitemapper.audit.page import Page
from sitemapper.store.destinations import RedirectGraph
from sitemapper.store.evidence import Evidence
from sitemapper.store.figures import Figures
from sitemapper.store.links import Holder, StoredLink
from sitemapper.store.rows import Run
from sitemapper.store.settings import completed
from sitemapper.store.sites import RunStore
from sitemapper.web.headers import SEARCH_ROBOT
from sitemapper.web.robots import Robots
from sitemapper.web.scope import Scope
from sitemapper.web.urls import host_of, origin_of

Held = tuple[Holder, StoredLink]


class RunView:
    """Each part is read when it is first needed, and then shared. Use it inside a snapshot."""

    def __init__(self, store: RunStore, run: Run) -> None:
        self.store = store
        self.run = run
        self.settings = completed(run.settings)
        self.evidence = Evidence(store.db, store.run)
        self.figures = Figures(store.db, store.run)
        self._robots: dict[tuple[str, str], Robots | None] = {}

    @property
    def is_audit(self) -> bool:
        return bool(self.settings["SITEMAPPER_AUDIT"])

    @cached_property
    def pages(self) -> dict[int, Page]:
        """The HTML pages that have a record, by key."""
        return {row[0]: Page.of_row(row) for row in self.evidence.html_pages()}

    @cached_property
    def pages_and_probes(self) -> Mapping[int, Page]:
        probes = {row[0]: Page.of_row(row) for row in self.evidence.probed_pages()}
        return ChainMap(self.pages, probes) if probes else self.pages

    @cached_property
    def graph(self) -> RedirectGraph:
        return RedirectGraph(self.store)

    @cached_property
    def missing(self) -> Missing:
        return Missing(self.evidence, self.graph, self.pages_and_probes, self.run.starts)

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

    @cached_property
    def links_to_faults(self) -> dict[int, list[Held]]:
        """By target, the links to all that fails, redirects, refreshes or is missing."""
        keys = {*self.graph.rows, *self.missing.pages, *self.missing.files}
        keys = {key for key in keys if not self._is_only_an_end(key)}
        keys.update(hop.key for hop in self.graph.hops)
        keys.update(page.key for page in self.pages.values() if page.facts.refresh)
        return self.links_to(keys)

    def _is_only_an_end(self, key: int) -> bool:
        is_missing = key in self.missing.pages or key in self.missing.files
        return not is_missing and not self.graph.fault(key)

    def links_to(self, keys: Collection[int]) -> dict[int, list[Held]]:
        links = defaultdict(list)
        for held in self.store.links.pointing_at(keys):
            links[held[1].target].append(held)
        return dict(links)

    def why_not_indexable(self, page: Page) -> str | None:
        """The one definition of indexable. Returns None for a page that is."""
        why = page.opts_out(self.run.started_at)
        if why:
            return why
        if page.key in self.missing.pages:
            return f"a soft 404: {self.missing.pages[page.key]}"
        if self.is_hidden_from_search(page.url):
            return "disallowed by robots.txt"
        return None

    @cached_property
    def indexable(self) -> list[Page]:
        return [page for page in self.pages.values() if not self.why_not_indexable(page)]

    @cached_property
    def indexable_urls(self) -> set[str]:
        return {page.url for page in self.indexable}

    @cached_property
    def shell_urls(self) -> set[str]:
        return {page.url for page in self.pages.values() if page.is_shell}

    def is_hidden_from_search(self, url: str) -> bool:
        return self.is_disallowed(url, SEARCH_ROBOT)

    def is_disallowed(self, url: str, token: str | None = None) -> bool:
        """By the robots.txt that the run read, if it read one. `token` is by default our own."""
        origin = origin_of(url)
        token = token or self.settings.get("ROBOTSTXT_USER_AGENT", "sitemapper")
        if (origin, token) not in self._robots:
            stored = self.store.hosts.robots(origin)
            self._robots[origin, token] = Robots(stored[1], token) if stored else None
        robots = self._robots[origin, token]
        return robots is not None and not robots.allows(url)

    @cached_property
    def originals(self) -> dict[str, str]:
        """For the URL of each copy, that of the page which it is a copy of, if the run has it."""
        return find_originals(self.pages)

    def sources(self, sources: Iterable[Source]) -> list[Source]:
        """Names a page once for each element. A copy is left out if its original is named."""
        merged: dict[tuple[str, str], Source] = {}
        for source in sources:
            first = merged.get((source.url, source.element))
            if first:
                source = source._replace(
                    text=first.text or source.text,
                    in_content=first.in_content or source.in_content,
                    times=first.times + source.times,
                )
            merged[source.url, source.element] = source
        named = {url for url, _ in merged}
        kept = [source for source in merged.values() if self.originals.get(source.url) not in named]
        return kept or list(merged.values())  # Two pages may name each other.

    def holders(self, links: Iterable[Held]) -> list[Source]:
        return self.sources(map(self._source_of, links))

    def _source_of(self, held: Held) -> Source:
        holder, link = held
        page = self.pages.get(holder.key)
        is_known = link.in_content is not None and not (page and page.facts.has_main is False)
        in_content = bool(link.in_content) if is_known else None
        return Source(holder.url, link.text, link.element, in_content, link.times)
