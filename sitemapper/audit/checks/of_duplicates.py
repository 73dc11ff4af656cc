"""The checks of pages that share their text, title or description."""

# ruff: noqa: RUF012  (nothing changes a check's `limits`)

from array import array
from base64 import b64decode
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from sitemapper.audit.check import Check, Fault, Page, Severity, as_utility
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.patterns import joined
from sitemapper.heuristics.similarity import BINS, bands, similarity
from sitemapper.heuristics.spellings import folder_of, list_of
from sitemapper.readers.document import EMPTY_TEXT_HASH
from sitemapper.store.findings import Source
from sitemapper.web.text import count, shorten

MOST_DUPLICATES_NAMED = 20

# With fewer words, two main contents may be alike by chance, as "Nothing here yet" is.
_ENOUGH_WORDS = 20
_ENOUGH_TO_COMPARE = 50
_MOST_COMPARISONS = 4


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
    family: int
    utility: str | None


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

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self.buckets = Buckets()

    def pages(self, keys: Iterable[int]) -> Iterator[Page]:
        return filter(None, map(self.site.page, keys))

    def members(self, keys: Iterable[int]) -> dict[int, Member]:
        """A search result shows only one of a page's languages, so they are a family."""
        members = {}
        versions = []
        for page in self.pages(keys):
            members[page.key] = Member(page.url, page.key, page.key, page.utility)
            if len(page.versions) > 1:
                versions.append(page.versions)
        for family in joined(versions):
            for key in members.keys() & family:
                members[key] = members[key]._replace(family=family[0])
        return members

    def distinct(self, keys: list[int]) -> list[Member]:
        """One page for each list, and for each text, whose pages are a `duplicate` already."""
        members = self.members(keys)
        folders = {folder_of(member.url) for member in members.values()}
        families: dict[int, int] = {}
        kept = []
        for member in sorted(members.values(), key=lambda each: (len(each.url), each.url)):
            (page,) = self.pages([member.key])
            is_numbered = bool(page.facts.next_page or page.facts.previous_page)
            labels = [list_of(page.url, folders, is_numbered=is_numbered), *_text_labels(page)]
            known = {families.setdefault(hash(label), member.family) for label in labels}
            if known == {member.family}:
                kept.append(member)
        return kept

    def faults(self, members: list[Member], detail: Callable[[int], str]) -> Iterator[Fault]:
        """`detail` is given the number of other pages.

        A form that repeats a real page is the form's fault, and is mended by noindex.
        """
        members.sort()
        real = [member for member in members if not member.utility]
        yield from self._faults(real, detail)
        for member, fault in zip(members, self._faults(members, detail), strict=False):
            if member.utility:
                yield as_utility(fault, member.utility)

    def _faults(self, members: list[Member], detail: Callable[[int], str]) -> Iterator[Fault]:
        sizes = Counter(member.family for member in members)
        first = members[: 3 * MOST_DUPLICATES_NAMED]
        for url, key, family, _ in members if len(sizes) > 1 else ():
            others = [Source(each.url) for each in first if each.family != family]
            number = len(members) - sizes[family]
            yield Fault(url, detail(number), 200, key, others[:MOST_DUPLICATES_NAMED], first[0].url)


class Duplicate(Duplicates):
    """Pages with one text, of which none is a copy."""

    kind = "duplicate"
    title = "Pages with the same text"
    advice = "They compete in search results. Name one of each group in rel=canonical, or redirect."

    def check_page(self, page: Page) -> tuple[()]:
        if page.has_content and not (page.is_shell or page.is_copy or page.why_missing):
            self.buckets.add(page.key, *_text_labels(page))
        return ()

    def check_site(self) -> Iterator[Fault]:
        for keys in joined(self.buckets.shared()):
            yield from self.faults(
                list(self.members(keys).values()),
                lambda n: f"the same text as {count(n, 'other URL')}, and no canonical says so",
            )


class DuplicateTitle(Duplicates):
    """Indexable pages with one title."""

    kind = "duplicate_title"
    title = "Pages with the same title"
    advice = "Visitors cannot tell these apart in search results. Give each a title of its own."
    readers = ("head", "links", "main")

    label = "title"

    def text(self, page: Page) -> str:
        return page.title

    def check_page(self, page: Page) -> tuple[()]:
        if self.text(page) and page.indexable and not page.is_shell:
            self.buckets.add(page.key, self.text(page))
        return ()

    def check_site(self) -> Iterator[Fault]:
        for keys in self.buckets.shared():
            text = shorten(self.text(next(self.pages(keys))), 100)
            yield from self.faults(self.distinct(keys), partial(self._detail, text))

    def _detail(self, text: str, others: int) -> str:
        pages = count(others, "other page")
        return f"the {self.label} {text!r} is also that of {pages}; give each its own"


class DuplicateDescription(DuplicateTitle):
    """Indexable pages with one description."""

    kind = "duplicate_description"
    title = "Pages with the same description"
    advice = "Their search results read alike. Say in each description what only that page has."
    severity = Severity.ADVICE
    label = "description"

    def text(self, page: Page) -> str:
        return "" if page.utility else page.description


class NearDuplicate(Duplicates):
    """Pages whose main content is nearly the same. heuristics/similarity.py has the method."""

    kind = "near_duplicate"
    title = "Pages with nearly the same text"
    advice = (
        "Search engines show only one of each group. Make them differ, or name one as canonical."
    )
    severity = Severity.ADVICE
    readers = ("prose",)
    limits = {"similarity_percent": 70}

    def __init__(self, site: CrawledSite) -> None:
        super().__init__(site)
        self._keys = array("q")
        self._signatures = bytearray()

    def check_page(self, page: Page) -> tuple[()]:
        if (page.facts.own_words or 0) >= _ENOUGH_TO_COMPARE and not page.utility:
            signature = b64decode(page.facts.signature or "")
            self.buckets.add(len(self._keys), *bands(signature))
            self._keys.append(page.key)
            self._signatures += signature
        return ()

    def check_site(self) -> Iterator[Fault]:
        for numbers in joined(self._alike()):
            members = self.distinct([self._keys[number] for number in numbers])
            yield from self.faults(
                members, lambda n: f"nearly the text of {count(n, 'other page')}"
            )

    def _alike(self) -> Iterator[tuple[int, int]]:
        """Compares each page of a bucket with the first few, which keeps the work linear."""
        least = self.limits["similarity_percent"] / 100
        for numbers in self.buckets.shared():
            for position, number in enumerate(numbers):
                for other in numbers[: min(position, _MOST_COMPARISONS)]:
                    if similarity(self._signature(number), self._signature(other)) >= least:
                        yield other, number
                        break

    def _signature(self, number: int) -> bytes:
        return bytes(self._signatures[number * BINS : (number + 1) * BINS])
