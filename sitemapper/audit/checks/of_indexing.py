"""The checks of what pages tell search engines: canonicals, alternates and noindex."""

import json
import re
from base64 import b64decode
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from sitemapper.audit.check import Check, Fault, Page, Severity, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.heuristics.similarity import similarity
from sitemapper.heuristics.spellings import folder_of
from sitemapper.heuristics.vocabulary import TITLE_SEPARATOR
from sitemapper.readers.facts import Alternate
from sitemapper.store.destinations import describe
from sitemapper.store.diffs import DiffKind
from sitemapper.store.findings import Finding, Source
from sitemapper.store.sites import RunStore
from sitemapper.watch.comparison import diff_rows, earlier_run
from sitemapper.web.languages import is_language_code
from sitemapper.web.urls import host_of, split_url

_UNRELATED = 0.2
_AS_NEWS = {"noindex": "is now noindex", "disallowed by robots.txt": "robots.txt now disallows it"}


class Problem(NamedTuple):
    """What is wrong with a URL that a page names."""

    detail: str
    status: int | None = None


def _dead_or_moved(site: CrawledSite, key: int, url: str, *, may_move: bool) -> Problem | None:
    fault = site.graph.fault(key)
    if fault and fault.is_dead:
        return Problem(f"it is dead ({fault.detail}); name a page that exists", fault.status)
    if key in site.missing.pages:
        return Problem(f"{site.missing.pages[key]}; name a page that exists", 200)
    if may_move:
        return None
    chain = site.graph.chain(key, url)
    if chain:
        return Problem(f"it redirects ({describe(chain)}); name where it ends", chain[0].status)
    page = site.page(key)
    if page and page.url.startswith("https:") and url.startswith("http:"):
        return Problem("it is the http address of an https page; write https://", page.status)
    if page and page.facts.refresh:
        return Problem(f"it refreshes to {page.facts.refresh.url}; name that page", page.status)
    return None


class BadCanonical(Check):
    """Canonicals that a search engine cannot follow, or should not."""

    kind = "bad_canonical"
    title = "Canonicals that lead astray"
    advice = "Search engines may drop the pages named. Let rel=canonical name an indexable page."
    severity = Severity.ERROR
    subject = Subject.LINK
    readers = ("head", "main")
    needs_audit = True

    def check_page(self, page: Page) -> Iterator[Fault]:
        key = page.data.canonical_key
        if key and page.canonical and page.canonical != page.url and page.has_content:
            problem = self._problem(page, key, page.canonical)
            if problem:
                source = Source(page.url, "canonical", "link", False)
                yield Fault(page.canonical, *problem, key, [source])

    def _problem(self, page: Page, key: int, url: str) -> Problem | None:
        if host_of(url) not in self.site.scope:
            return Problem("it is on another host; name the page's own URL, unless it is a copy")
        problem = _dead_or_moved(self.site, key, url, may_move=False)
        named = self.site.page(key)
        if problem or named is None:
            return problem
        if named.names_another:
            detail = f"it names yet another, {named.canonical}; name the last one everywhere"
            return Problem(detail, named.status)
        if named.noindex and not page.noindex:
            return Problem("it is noindex; remove that, or name another page", named.status)
        if _is_another_page(page, named):
            return Problem("it has other content; let each page name its own URL", named.status)
        return None


def _is_another_page(page: Page, named: Page) -> bool:
    """A filtered list, a list's later pages, a product's variants and a text's copies are not.

    The home page is often named by mistake. Any other must be seen to share no name and no text.
    """
    if page.noindex or page.is_shell or page.why_missing or page.facts.previous_page:
        return False
    folder, named_folder = folder_of(page.url), folder_of(named.url)
    if page.facts.main_hash == named.facts.main_hash or folder == named_folder:
        return False
    if not split_url(named.url).segments:
        return True
    if folder.startswith(f"{named_folder}/") or page.lang != named.lang or named.is_shell:
        return False
    if split_url(page.url).query or not (page.facts.own_words and named.facts.own_words):
        return False
    if not _words_of_name(page, named).isdisjoint(_words_of_name(named, page)):
        return False
    signatures = (b64decode(each.facts.signature or "") for each in (page, named))
    return similarity(*signatures) < _UNRELATED


def _words_of_name(page: Page, other: Page) -> set[str]:
    """Those of its own heading, or of its title without the site's name."""
    parts = [*page.h1[:1], *TITLE_SEPARATOR.split(page.title)]
    shared = TITLE_SEPARATOR.split(other.title) if page.title != other.title else []
    name = next((part for part in parts if part not in shared), page.title)
    return set(re.findall(r"\w{3,}", name.lower())) or {name}


class BadHreflang(Check):
    """Alternates in other languages, in a page or a sitemap, that a search engine would ignore."""

    kind = "bad_hreflang"
    title = "Faulty alternates in other languages"
    advice = "Each hreflang needs a valid code, and a page that answers and links back."
    subject = Subject.LINK
    readers = ("head",)
    needs_audit = True

    def check_page(self, page: Page) -> Iterator[Fault]:
        # A copy repeats its original's alternates, which rightly lead back only to that.
        if page.is_copy or not page.has_content or page.utility:
            return
        for alternate in page.alternates:
            problem = self._problem(page, alternate)
            if problem:
                source = Source(page.url, f"hreflang={alternate.code}", "link", False)
                if alternate not in (page.facts.hreflang or ()):
                    source = source._replace(url=page.data.sitemap or "", element="xhtml:link")
                yield Fault(alternate.url, *problem, alternate.key, [source])

    def _problem(self, page: Page, alternate: Alternate) -> Problem | None:
        if not is_language_code(alternate.code):
            return Problem(f"{alternate.code!r} is no language code; write it as de or en-GB")
        if alternate.url == page.url:
            return None
        # The default is often a URL that sends each visitor on to their own language.
        is_default = alternate.code.lower() == "x-default"
        problem = _dead_or_moved(self.site, alternate.key, alternate.url, may_move=is_default)
        other = self.site.page(alternate.key)
        if problem or other is None or not other.has_content:
            return problem
        if all(back.key != page.key for back in other.alternates):
            detail = "it does not link back; give it an hreflang to each page named"
            return Problem(detail, other.status)
        return None


class LostIndexing(Check):
    """Pages that search engines could index when they were last read, and cannot now."""

    kind = "lost_indexing"
    title = "Pages that can no longer be indexed"
    advice = "These will leave search results. Undo the noindex, canonical or robots.txt rule."
    severity = Severity.ERROR
    readers = ("head", "main")

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self._runs = {run.id: run for run in site.store.runs.all()}
        self._previous = earlier_run(list(self._runs.values()), site.run.id)
        self._earlier_site = cache(self._site_in)
        self._kept_out: dict[int, str] = {}

    def check_page(self, page: Page) -> tuple[()]:
        """A page that has not changed can be lost too: by robots.txt, or when its date comes."""
        is_there = page.status == 200 and page.has_content and not page.why_missing
        if self._previous and is_there and page.why_not:
            self._kept_out[page.key] = page.why_not
        return ()

    def check_site(self) -> Iterator[Fault]:
        if self._previous is None:
            return
        last_read: dict[int, int | None] = dict.fromkeys(self._kept_out, self._previous.id)
        moved_from: dict[int, int] = {}
        for row in diff_rows(self.site.store.db, self.site.run):
            if row.kind == DiffKind.MOVED:
                moved_from[json.loads(row.entry)["_new"]] = row.key
            was_kept_from_it = row.carried and row.kind != DiffKind.STILL_UNLINKED
            if was_kept_from_it and self.site.is_disallowed(row.url):
                self._kept_out.setdefault(row.key, "disallowed by robots.txt")
            if row.key in self._kept_out:
                last_read[row.key] = row.read_in
        for key, run in last_read.items():
            earlier = self._earlier_site(run) if run else None
            before = earlier and (earlier.page(key) or earlier.page(moved_from.get(key)))
            if before and before.data.is_record and before.indexable:
                now = self.site.page(key)
                how = _AS_NEWS.get(self._kept_out[key], f"now {self._kept_out[key]}")
                detail = f"it was indexable in run {run}, and {how}; undo that if it is a slip"
                yield Fault((now or before).url, detail, now.status if now else None, key)

    def _site_in(self, run: int) -> CrawledSite:
        """A pruned run still has the pages that later runs are compared with."""
        about = self._runs.get(run) or self._previous or self.site.run
        return CrawledSite(RunStore(self.site.store.db, run), about)

    def may_be_fixed(self, earlier: Finding) -> bool:
        page = self.site.page(earlier.key)
        return page is not None and page.indexable
