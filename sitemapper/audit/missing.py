"""The URLs that answer, and are in truth missing: soft 404s."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from sitemapper.heuristics.hrefs import is_static_file
from sitemapper.heuristics.soft404 import explains_the_error, is_error_address, nearly_same
from sitemapper.heuristics.spellings import folder_of
from sitemapper.heuristics.vocabulary import any_of, words
from sitemapper.store.rows import Kind, UrlRow
from sitemapper.web.headers import HTML_TYPES
from sitemapper.web.languages import is_language_code
from sitemapper.web.routes import as_path
from sitemapper.web.urls import host_of, route_of, split_url, without_fragment

if TYPE_CHECKING:
    from sitemapper.audit.crawled import CrawledSite, Page

_SETS_A_PREFERENCE = re.compile(rf"\b{any_of('urls.path.preference')}\b", re.IGNORECASE)
_ANY_ENDING = re.compile(r"\.\w{2,5}$")


def _is_outside_error_page(row: UrlRow) -> bool:
    """Another site's pages are not read, so only the address can tell."""
    return row.kind == Kind.EXTERNAL and row.status == 200 and is_error_address(row.url)


def _is_a_login(page: "Page") -> bool:
    return bool(
        words("urls.path.login").search(f"{split_url(as_path(page.url)).path} {page.title}")
    )


def _area_of(url: str) -> str:
    """Returns what has one page for all that is missing: the host or, for a route, its app."""
    return without_fragment(url) if route_of(url) else host_of(url)


class Missing:
    """Finds the soft 404s of a run. `pages` and `files` say, by key, how each is known."""

    def __init__(self, site: "CrawledSite") -> None:
        self._site = site

    @cached_property
    def _samples(self) -> "dict[str, tuple[Page, bool]]":
        """For each area that has no 404: the page that a made-up URL gets, and if by a redirect."""
        samples = {}
        for row in self._site.evidence.made_up_urls() if self._site.is_audit else ():
            page = self._site.page(self._site.graph.end_key(row.key) if row.target else row.key)
            # A login page is shown for what exists, too.
            if page and not page.is_half_drawn and not _is_a_login(page):
                samples[_area_of(row.url)] = (page, page.key != row.key)
        return samples

    def is_suspect(self, page: "Page") -> bool:
        if page.status != 200 or page.is_shell:
            return False
        return bool(page.facts.says_not_found or page.facts.lacks_data) or self._is_like_the_sample(
            page
        )

    def why(self, page: "Page") -> str | None:
        if not self.is_suspect(page):
            return None
        if page.facts.lacks_data:
            return "it answers 200, but the request for its data answers 404"
        if not page.facts.says_not_found:
            return "it answers 200 with the page that a made-up URL gets"
        return (
            None if self._is_an_article(page) else "it answers 200, and says that it was not found"
        )

    def _is_an_article(self, page: "Page") -> bool:
        """A site that answers 200 for a made-up URL may show any page for a missing one."""
        is_possible = explains_the_error(page.url, page.title, page.words)
        if not is_possible or _area_of(page.url) in self._samples:
            return False
        return self._suspect_texts[page.facts.main_hash] <= 1

    @cached_property
    def _suspect_texts(self) -> Counter[str | None]:
        suspects = filter(None, map(self._site.page, self._site.survey.maybe_missing))
        return Counter(page.facts.main_hash for page in suspects if not page.is_copy)

    def _is_like_the_sample(self, page: "Page") -> bool:
        if not self._samples or _area_of(page.url) not in self._samples:
            return False
        sample, is_a_landing = self._samples[_area_of(page.url)]
        # Where a script fills each page, all are alike. Only the title can then tell them apart.
        may_be_filled = page.facts.has_scripts and not page.facts.rendered
        is_filled_later = may_be_filled and page.title != sample.title
        if is_a_landing or is_filled_later:
            return False
        return nearly_same(page.facts, sample.facts) and not self._is_home(page.url)

    @cached_property
    def pages(self) -> dict[int, str]:
        keys = [*self._site.survey.maybe_missing, *self._site.evidence.probed_keys()]
        suspects = filter(None, map(self._site.page, keys))
        found = {page.key: page.why_missing for page in suspects if page.why_missing}
        return found | dict(self._behind_redirects(found))

    def _behind_redirects(self, missing: dict[int, str]) -> Iterator[tuple[int, str]]:
        graph = self._site.graph
        landings = {page.key for page, is_a_landing in self._samples.values() if is_a_landing}
        for row in graph.rows.values():
            end = graph.rows[graph.end_key(row.key)]
            if end is row:
                continue
            if end.key in missing:
                yield row.key, f"it redirects to {end.url}, where {missing[end.key]}"
            elif end.key in landings and not self._leads_home(row.url, end.url):
                yield row.key, f"it redirects to {end.url}, as a made-up URL does"
            elif _is_outside_error_page(end) and not is_error_address(row.url):
                yield row.key, f"it redirects to {end.url}, a page for what is missing"

    @cached_property
    def files(self) -> dict[int, str]:
        graph = self._site.graph
        found = {}
        for row in self._site.evidence.embedded_pages():
            end = graph.rows.get(graph.end_key(row.key), row)
            if end.status != 200 or end.content_type not in HTML_TYPES:
                continue
            # A script that makes an image or a style often leaves its type at text/html.
            path = split_url(row.url).path
            has_no_404 = host_of(row.url) in self._samples and not _ANY_ENDING.search(path)
            if is_static_file(row.url) or has_no_404 or end.key in self.pages:
                found[row.key] = "it is answered with an HTML page in place of the file"
        return found

    def _leads_home(self, url: str, end: str) -> bool:
        is_respelled = split_url(as_path(url)).segments == split_url(as_path(end)).segments
        return (
            is_respelled
            or self._is_home(url)
            or bool(_SETS_A_PREFERENCE.search(split_url(url).target))
        )

    def _is_home(self, url: str) -> bool:
        """Whether it is a spelling of the home page, which a catch-all may well show."""
        folder = folder_of(url)
        name = folder.partition("/")[2]
        is_a_language = len(name.partition("-")[0]) == 2 and is_language_code(name)
        return not name or is_a_language or folder in self._start_folders

    @cached_property
    def _start_folders(self) -> set[str]:
        return set(map(folder_of, self._site.run.starts))
