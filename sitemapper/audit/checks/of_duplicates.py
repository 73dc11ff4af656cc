"""The checks of pages that share their text or their title."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator
from itertools import islice, pairwise
from typing import NamedTuple

from sitemapper.audit.check import Check, Fault, Page
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.patterns import joined
from sitemapper.heuristics.spellings import folder_of, list_of
from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.store.findings import Source
from sitemapper.web.text import count, shorten

MOST_DUPLICATES_NAMED = 20

# With fewer words, two main contents may be alike by chance, as "Nothing here yet" is.
_ENOUGH_WORDS = 20


class Buckets:
    """Finds the pages that share a label, in 16 bytes for each label of each page."""

    def __init__(self) -> None:
        self._labels = array("q")
        self._keys = array("q")

    def add(self, key: int, *labels: Hashable) -> None:
        self._labels.extend(map(hash, labels))
        self._keys.extend([key] * len(labels))

    def shared(self) -> Iterable[list[int]]:
        """The keys of each label that several pages have."""
        repeated: set[int] = set()
        for part in range(16):  # Sorting them all at once would take three times their memory.
            labels = sorted(label for label in self._labels if label % 16 == part)
            repeated.update(one for one, other in pairwise(labels) if one == other)
        buckets = defaultdict(list)
        for label, key in zip(self._labels, self._keys, strict=True):
            if label in repeated:
                buckets[label].append(key)
        return buckets.values()


class Member(NamedTuple):
    """A page in a group of duplicates. Those of one `family` are no duplicates of each other."""

    url: str
    key: int
    family: Hashable


def _text_labels(page: Page) -> list[str | None]:
    """Two pages have one text if they have the same body, or the same main content."""
    if page.data.content_hash == EMPTY_TEXT_HASH:
        return []
    return [
        page.data.content_hash,
        *([page.facts.main_hash] if page.words >= _ENOUGH_WORDS else []),
    ]


class Duplicates(Check):
    """A check that gathers labels page by page, and reports each group at the end."""

    noun = "other page"

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self.buckets = Buckets()

    def pages(self, keys: Iterable[int]) -> Iterator[Page]:
        return filter(None, map(self.site.page, keys))

    def faults(self, members: list[Member], detail: str) -> Iterator[Fault]:
        """`detail` has a place for the number of other pages."""
        members.sort()
        sizes = Counter(member.family for member in members)
        others: dict[Hashable, list[Source]] = {}
        for url, key, family in members if len(sizes) > 1 else ():
            # Only the families of the first few members are named themselves.
            named = family if len(others) <= MOST_DUPLICATES_NAMED or family in others else None
            if named not in others:
                strangers = (Source(each.url) for each in members if each.family != family)
                others[named] = list(islice(strangers, MOST_DUPLICATES_NAMED))
            number = count(len(members) - sizes[family], self.noun)
            yield Fault(url, detail.replace("{}", number, 1), 200, key, others[named])


class Duplicate(Duplicates):
    """Pages with one text, of which none is a copy."""

    kind = "duplicate"
    title = "Pages with the same text"
    advice = "They compete in search results. Name one of each group in rel=canonical, or redirect."
    noun = "other URL"

    def check_page(self, page: Page) -> tuple[()]:
        if page.has_content and not (page.is_shell or page.is_copy or page.why_missing):
            self.buckets.add(page.key, *_text_labels(page))
        return ()

    def check_site(self) -> Iterator[Fault]:
        for keys in joined(self.buckets.shared()):
            members = [Member(page.url, page.key, page.key) for page in self.pages(keys)]
            yield from self.faults(members, "the same text as {}, and no canonical says so")


class DuplicateTitle(Duplicates):
    """Indexable pages with one title."""

    kind = "duplicate_title"
    title = "Pages with the same title"
    advice = "Visitors cannot tell these apart in search results. Give each a title of its own."
    readers = ("head", "links", "main")

    def check_page(self, page: Page) -> tuple[()]:
        if page.title and page.indexable and not page.is_shell:
            self.buckets.add(page.key, page.title)
        return ()

    def check_site(self) -> Iterator[Fault]:
        for keys in self.buckets.shared():
            title = shorten(next(self.pages(keys)).title, 100).replace("{}", "{ }")
            detail = f"the title {title!r} is also that of {{}}; give each its own"
            yield from self.faults(self.distinct(keys), detail)

    def distinct(self, keys: list[int]) -> list[Member]:
        """One page for each list and for each text: pages with one text are a `duplicate` already.

        A search result shows only one of a page's alternates, so they are a family.
        """
        urls = {page.key: page.url for page in self.pages(keys)}
        folders = set(map(folder_of, urls.values()))
        seen: set[int] = set()
        members = []
        for page in self.pages(sorted(urls, key=lambda key: (len(urls[key]), urls[key]))):
            is_numbered = bool(page.facts.next_page or page.facts.previous_page)
            labels = {hash(list_of(page.url, folders, is_numbered=is_numbered))}
            labels.update(hash((label, page.lang)) for label in _text_labels(page))
            if seen.isdisjoint(labels):
                members.append(Member(urls[page.key], page.key, page.family))
            seen |= labels
        return members
