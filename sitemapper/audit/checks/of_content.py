"""The checks of what a page says and loads. Nearly all of them are advice."""

# ruff: noqa: RUF012  (nothing changes a check's `limits`)

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from operator import itemgetter

from sitemapper.audit.check import Check, Fault, Page, Severity, Subject
from sitemapper.audit.crawled import CrawledSite
from sitemapper.readers.links import NAMED_ELEMENTS, PAGE_ELEMENTS
from sitemapper.store.findings import Address, Source
from sitemapper.store.links import StoredLink
from sitemapper.web.text import count, size
from sitemapper.web.urls import host_of

# A page with this many links in its content is there to lead on, and needs no text of its own.
_LINKS_OF_A_LIST = 8
_CROWD = 3


class BadStructuredData(Check):
    """JSON-LD that gives no rich result. heuristics/structured.py has the rules."""

    kind = "bad_structured_data"
    title = "Faulty structured data"
    advice = "Search results show no price, stars or trail for these. Correct their JSON-LD."
    readers = ("json_ld",)
    needs_audit = True

    def check_page(self, page: Page) -> list[str]:
        if not page.facts.structured_faults or page.utility or page.url in self.site.originals:
            return []
        return page.facts.structured_faults if page.has_content and not page.why_missing else []


class PageAdvice(Check):
    """Advice for a page that people should find by searching."""

    severity = Severity.ADVICE
    readers: tuple[str, ...] = ("head", "prose")

    def check_page(self, page: Page) -> Iterator[str]:
        fault = None if page.is_shell or page.utility else self.fault(page)
        if fault:
            yield fault

    def fault(self, page: Page) -> str | None:
        raise NotImplementedError


class MissingDescription(PageAdvice):
    """Pages with no meta description."""

    kind = "missing_description"
    title = "Pages without a description"
    advice = "A search result then shows any text from the page. Write a sentence that invites."

    def fault(self, page: Page) -> str | None:
        return None if page.description else "no meta description, or an empty one"


class LongTitle(PageAdvice):
    """Titles that a search result cuts short."""

    kind = "long_title"
    title = "Titles that are too long"
    advice = "Search results cut these short. Shorten each, with its main words first."
    limits = {"title_length": 65}

    def fault(self, page: Page) -> str | None:
        most = self.limits["title_length"]
        if len(page.title) > most:
            return f"its title has {len(page.title):,} characters; about {most:,.0f} are shown"
        return None


class BadH1(PageAdvice):
    """Pages with no main heading, or several."""

    kind = "bad_h1"
    title = "Pages without one main heading"
    advice = "Screen readers and search engines take the <h1> for a page's subject. Give each one."

    def fault(self, page: Page) -> str | None:
        if len(page.h1) == 1:
            return None
        return f"{len(page.h1):,} <h1> headings; keep one" if page.h1 else "no <h1> heading"


class ThinContent(PageAdvice):
    """Pages with next to no text of their own."""

    kind = "thin_content"
    title = "Pages with little text"
    advice = (
        "Search engines seldom show these. Write more, join them to others, or mark them noindex."
    )
    limits = {"content_words": 50}

    def fault(self, page: Page) -> str | None:
        words = page.facts.own_words or 0
        if words >= self.limits["content_words"]:
            return None
        onward = {each.target for each in page.links if each.in_content and each.element == "a"}
        if len(onward) >= _LINKS_OF_A_LIST:
            return None
        amount = f"only {count(words, 'word')} of" if words else "no"
        return f"its main content has {amount} running text"


class SlowPage(PageAdvice):
    """Pages that took long to arrive.

    With several requests at once, a small server keeps each waiting for the others. That is one
    finding about the server, and none about the pages that happened to be in the queue.
    """

    kind = "slow_page"
    title = "Slow pages"
    advice = "Visitors leave while they wait. Cache these, or find what the server is waiting for."
    limits = {"page_ms": 2000}

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self._in_a_crowd: dict[str, list[Address]] = defaultdict(list)
        """The slow pages whose time is in doubt, by their host."""

    def fault(self, page: Page) -> str | None:
        if page.elapsed_ms <= self.limits["page_ms"]:
            return None
        if page.url in self._crowded:
            self._in_a_crowd[host_of(page.url)].append(Address(page.url, page.key))
            return None
        return f"it took {page.elapsed_ms / 1000:.1f} s to arrive"

    def check_site(self) -> Iterator[Fault]:
        for pages in self._in_a_crowd.values():
            detail = (
                f"{count(len(pages), 'page')} took over {self.limits['page_ms'] / 1000:g} s, such "
                "as this one, while several were asked for at once; check one page at a time, to "
                "learn whether they are slow or only waited for each other"
            )
            url, key = min(pages)
            yield Fault(url, detail, 200, key, cause="The server is slow under load")

    @cached_property
    def _crowded(self) -> set[str]:
        """The URLs that were under way together with several that took at least half as long."""
        company: Counter[str] = Counter()
        slow = self.site.evidence.requests_slower_than(self.limits["page_ms"] / 2)
        for _, of_host in groupby(slow, itemgetter(0)):
            under_way: list[tuple[str, float, float]] = []
            for _, url, began, ended in of_host:
                under_way = [each for each in under_way if each[2] > began]
                for other, its_start, its_end in under_way:
                    company[url] += 2 * (its_end - its_start) >= ended - began
                    company[other] += 2 * (ended - began) >= its_end - its_start
                under_way.append((url, began, ended))
        return {url for url, others in company.items() if others >= _CROWD}


class MissingAlt(Check):
    """Images with no alt attribute. An empty one marks an ornament, and is fine."""

    kind = "missing_alt"
    title = "Images without a text"
    advice = 'Blind visitors get nothing from these. Say in alt what each shows, or write alt="".'
    severity = Severity.ADVICE
    subject = Subject.LINK
    readers = ("alt",)

    def check_page(self, page: Page) -> Iterator[Fault]:
        for url, key, in_content in page.facts.without_alt or ():
            source = Source(page.url, "", "img", in_content if page.facts.has_main else None)
            yield Fault(url, "it has no alt attribute", None, key, [source])


class HeavyFile(Check):
    """Files that a page loads, with more bytes than their type should have."""

    kind = "heavy_file"
    title = "Heavy files"
    advice = (
        "They slow a page down, most of all on a phone. Scale images down, and compress the rest."
    )
    severity = Severity.ADVICE
    subject = Subject.TARGET
    limits = {
        "image_bytes": 500_000,
        "script_bytes": 500_000,
        "style_bytes": 300_000,
        "font_bytes": 300_000,
    }

    @cached_property
    def _heavy(self) -> dict[int, str]:
        heavy = {}
        for key, content_type, length in self.site.evidence.files_over(min(self.limits.values())):
            name = _name_of_type(content_type or "")
            most = self.limits.get(f"{name}_bytes")
            if most is not None and length > most:
                heavy[key] = f"this {name} has {size(length)}; aim for {size(most)} or less"
        return heavy

    def check_link(self, link: StoredLink) -> Fault | None:
        if not self._heavy or link.element in PAGE_ELEMENTS or link.element in NAMED_ELEMENTS:
            return None
        detail = self._heavy.get(self.site.graph.end_key(link.target))
        return Fault(link.url, detail, 200, link.target) if detail else None


def _name_of_type(content_type: str) -> str | None:
    for word, name in (
        ("image/", "image"),
        ("script", "script"),
        ("css", "style"),
        ("font", "font"),
    ):
        if word in content_type:
            return name
    return None
