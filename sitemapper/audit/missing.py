"""The URLs that answer, and are in truth missing: soft 404s."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping

from sitemapper.audit.page import Page
from sitemapper.heuristics.soft404 import explains_the_error, is_error_address, nearly_same
from sitemapper.store.destinations import RedirectGraph
from sitemapper.store.evidence import Evidence
from sitemapper.store.rows import Kind, UrlRow
from sitemapper.web.headers import HTML_TYPES
from sitemapper.web.languages import is_language_code
from sitemapper.web.urls import host_of

_INDEX = re.compile(r"(?:index|default|home)(?:\.\w+)?/?$", re.IGNORECASE)
# A link that sets a preference rightly ends on the home page.
_SWITCH = re.compile(r"(?i)\b(?:(?:set|switch|change)_?)?(?:lang(?:uage)?|locale|currency)\b")
_GATE = re.compile(r"log[-_ ]?[io]n|sign[-_ ]?in|auth|sso|anmeld|connexion|consent", re.IGNORECASE)
_STATIC_FILE = re.compile(r"\.(?!(?:s?html?|php\d?|aspx?|ashx|jsp|cgi|pl|cfm)$)\w{2,5}$", re.I)
_ANY_ENDING = re.compile(r"\.\w{2,5}$")


class Missing:
    """Finds the soft 404s of a run. `pages` and `files` say, by key, how each is known."""

    def __init__(
        self,
        evidence: Evidence,
        graph: RedirectGraph,
        pages: Mapping[int, Page],
        starts: list[str],
    ) -> None:
        self._graph = graph
        self._pages = pages
        self._homes = {_folder(start) for start in starts}
        # For each host that has no 404: the page that it shows for a made-up URL.
        self._samples: dict[str, Page] = {}
        self._landings: set[int] = set()
        for made_up in evidence.made_up_urls():
            self._learn(made_up)
        suspects = (page for page in pages.values() if page.facts.says_not_found)
        self._texts = Counter(page.facts.main_hash for page in suspects if not page.is_copy)
        self.pages = dict(self._missing_pages())
        self.pages |= dict(self._missing_elsewhere())
        self.pages |= dict(self._missing_behind_redirects())
        self.files = dict(self._missing_files(evidence))

    def _learn(self, made_up: UrlRow) -> None:
        sample = self._pages.get(self._graph.end_key(made_up.key))
        if sample is None or _GATE.search(f"{_path(sample.url)} {sample.title}"):
            return  # A login page is shown for what exists, too.
        if sample.key != made_up.key:
            self._landings.add(sample.key)
        self._samples[host_of(made_up.url)] = sample

    def _missing_pages(self) -> Iterator[tuple[int, str]]:
        for page in self._pages.values():
            if page.status != 200 or page.is_shell:
                continue
            if page.facts.says_not_found and not self._is_an_article(page):
                yield page.key, "it answers 200, and says that it was not found"
            elif self._samples and self._is_like_the_sample(page):
                yield page.key, "it answers 200 with the page that a made-up URL gets"

    def _is_an_article(self, page: Page) -> bool:
        """A site that answers 200 for a made-up URL may show any page for a missing one."""
        if host_of(page.url) in self._samples or self._texts[page.facts.main_hash] > 1:
            return False
        return explains_the_error(page.url, page.title, page.facts.main_words or 0)

    def _is_like_the_sample(self, page: Page) -> bool:
        sample = self._samples.get(host_of(page.url))
        if sample is None or sample.key in self._landings or self._is_home(page.url):
            return False
        # Where a script fills each page, all are alike. Only the title can then tell them apart.
        is_filled_later = page.facts.has_scripts and page.title != sample.title
        return not is_filled_later and nearly_same(page.facts, sample.facts)

    def _missing_behind_redirects(self) -> Iterator[tuple[int, str]]:
        for row in self._graph.rows.values():
            end = self._pages.get(self._graph.end_key(row.key)) if row.target else None
            if end is None:
                continue
            is_respelled = _path(row.url).rstrip("/") == _path(end.url).rstrip("/")
            if end.key in self.pages:
                yield row.key, f"it redirects to {end.url}, where {self.pages[end.key]}"
            elif end.key in self._landings and not is_respelled and not self._leads_home(row.url):
                yield row.key, f"it redirects to {end.url}, as a made-up URL does"

    def _missing_elsewhere(self) -> Iterator[tuple[int, str]]:
        """Another site's pages are not read, so only the address where a link ends can tell."""
        for row in self._graph.rows.values():
            end = self._graph.rows[self._graph.end_key(row.key)]
            is_unread = end.kind == Kind.EXTERNAL and end.status == 200
            if is_unread and is_error_address(end.url) and not is_error_address(row.url):
                yield row.key, f"it redirects to {end.url}, a page for what is missing"

    def _missing_files(self, evidence: Evidence) -> Iterator[tuple[int, str]]:
        for row in evidence.embedded_pages():
            end = self._graph.rows.get(self._graph.end_key(row.key), row)
            if end.status != 200 or end.content_type not in HTML_TYPES:
                continue
            # A script that makes an image or a style often leaves its type at text/html.
            path = _path(row.url)
            has_no_404 = host_of(row.url) in self._samples and not _ANY_ENDING.search(path)
            if _STATIC_FILE.search(path) or has_no_404 or end.key in self.pages:
                yield row.key, "it is answered with an HTML page in place of the file"

    def _leads_home(self, url: str) -> bool:
        return self._is_home(url) or bool(_SWITCH.search(url.split("/", 3)[3]))

    def _is_home(self, url: str) -> bool:
        """Whether it is a spelling of the home page, which a catch-all may well show."""
        folder = _INDEX.sub("", _path(url))
        is_a_start = _folder(url) in self._homes
        name = folder.strip("/")
        is_a_language = len(name.partition("-")[0]) == 2 and is_language_code(name)
        return folder == "/" or is_a_start or is_a_language


def _path(url: str) -> str:
    return "/" + url.split("/", 3)[3].partition("?")[0]


def _folder(url: str) -> str:
    return host_of(url) + _INDEX.sub("", _path(url)).rstrip("/")
