"""Pages that share their text, or their title."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sitemapper.audit.checks.check import Check, Severity, Subject, the_facts
from sitemapper.audit.model import Finding, Source
from sitemapper.audit.page import Page
from sitemapper.audit.view import RunView
from sitemapper.heuristics.traps import POSITION_PARAM
from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.web.text import count, shorten

MOST_TWINS_NAMED = 20

# With fewer words, two main contents may be alike by chance, as "Nothing here yet" is.
_ENOUGH_WORDS = 20
_PAGE_NUMBER = re.compile(r"[/_-](?:page|seite|pagina|p|index)[/_-]?\d+(?:\.\w+)?$", re.IGNORECASE)
_BARE_NUMBER = re.compile(r"/\d+(?:\.\w+)?$")
_INDEX = re.compile(r"(?:/index)?\.\w+$")


def _same_text(view: RunView) -> Iterator[Finding]:
    by_text: dict[str | None, list[str]] = defaultdict(list)
    texts = _Texts()
    for page in view.pages.values():
        is_content = page.has_content and not page.is_shell and page.key not in view.missing.pages
        if is_content and not page.is_copy and page.content_hash != EMPTY_TEXT_HASH:
            by_text[texts.of(page)].append(page.url)
    for urls in by_text.values():
        if len(urls) > 1:
            others = count(len(urls) - 1, "other URL")
            yield from _twins(
                "duplicate", urls, f"the same text as {others}, and no canonical says so"
            )


class _Texts:
    """Names a page's text, so that pages with the same body or main content get the same name."""

    def __init__(self) -> None:
        self._by_body: dict[str | None, str | None] = {}
        self._by_main_content: dict[str | None, str | None] = {}

    def of(self, page: Page) -> str | None:
        name = self._by_body.get(page.content_hash, page.content_hash)
        if (page.facts.main_words or 0) >= _ENOUGH_WORDS:
            first = self._by_main_content.setdefault(page.facts.main_hash, name)
            name = self._by_body.setdefault(page.content_hash, first)
        return name


def _same_title(view: RunView) -> Iterator[Finding]:
    by_title: dict[str, list[Page]] = defaultdict(list)
    for page in view.indexable:
        if page.title and not page.is_shell:
            by_title[page.title].append(page)
    for title, pages in by_title.items():
        urls = _distinct(pages) if len(pages) > 1 else []
        if len(urls) > 1:
            others = count(len(urls) - 1, "other page")
            detail = (
                f"the title {shorten(title, 100)!r} is also that of {others}; give each its own"
            )
            yield from _twins("duplicate_title", urls, detail)


def _distinct(pages: list[Page]) -> list[str]:
    """One URL for each list, and for each text: pages with one text are a `duplicate` already."""
    addresses = {_without_ending(page.url) for page in pages}
    by_list: dict[str, Page] = {}
    for page in sorted(pages, key=lambda page: (len(page.url), page.url)):
        by_list.setdefault(_list_of(page, addresses), page)
    texts = _Texts()
    by_text: dict[str | None, str] = {}
    for page in _one_for_all_languages(by_list.values()):
        has_text = page.content_hash != EMPTY_TEXT_HASH
        by_text.setdefault(texts.of(page) if has_text else page.url, page.url)
    return list(by_text.values())


def _one_for_all_languages(pages: Iterable[Page]) -> Iterator[Page]:
    """A search result shows only one of a page's alternates, so they may share a title."""
    alternates: set[int] = set()
    for page in pages:
        if page.key not in alternates:
            alternates.update(alternate.key for alternate in page.facts.hreflang or ())
            yield page


def _list_of(page: Page, addresses: set[str]) -> str:
    """The page's URL without its page number."""
    path, _, query = page.url.partition("?")
    path = _PAGE_NUMBER.sub("", path.rstrip("/"))
    # /blog/2 is a page of a list if it says so, or if /blog is one. /product/2 is none.
    shorter = _BARE_NUMBER.sub("", path)
    if shorter in addresses or page.facts.next_page or page.facts.previous_page:
        path = shorter
    kept = [param for param in query.split("&") if param and not _is_page_number(param)]
    return f"{_without_ending(path)}?{'&'.join(kept)}"


def _is_page_number(param: str) -> bool:
    name, _, value = param.partition("=")
    is_an_id = name.lower().endswith("id")
    return bool(POSITION_PARAM.fullmatch(name)) and value.isdecimal() and not is_an_id


def _without_ending(url: str) -> str:
    return _INDEX.sub("", url) if url.count("/") > 2 and not url.endswith("/") else url.rstrip("/")


def _twins(kind: str, urls: list[str], detail: str) -> Iterator[Finding]:
    urls.sort()
    first = [Source(url) for url in urls[: MOST_TWINS_NAMED + 1]]
    for url in urls:
        others = [source for source in first if source.url != url]
        yield Finding(kind, url, 200, detail, others[:MOST_TWINS_NAMED])


DUPLICATE = Check(
    kind="duplicate",
    title="Pages with the same text",
    advice="Name one of each group in rel=canonical, or redirect to it.",
    severity=Severity.NOTICE,
    subject=Subject.PAGE,
    find=_same_text,
)
DUPLICATE_TITLE = Check(
    kind="duplicate_title",
    title="Pages with the same title",
    advice="Visitors cannot tell these apart in search results. Give each a title of its own.",
    severity=Severity.NOTICE,
    subject=Subject.PAGE,
    find=_same_title,
    needs=(the_facts,),
)
