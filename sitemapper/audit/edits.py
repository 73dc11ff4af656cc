"""The findings as a short list of edits, one for each cause: `report --by page`.

Each finding first gets a place: the template, a sitemap, or a page with its versions in other
languages. Then a fault that many places have alike becomes one edit, since one setting of the CMS
has likely made it. What is left is an edit for each place.

Only so many findings are held in memory. Past that, the largest kinds are an edit each, whose
findings stay in the store.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial
from itertools import chain, islice
from typing import NamedTuple, TypeVar

from sitemapper.audit.check import Check, Subject
from sitemapper.audit.checks.of_links import BrokenFragment
from sitemapper.audit.crawled import CrawledSite
from sitemapper.audit.patterns import MANY, names_a_section, patterns_of
from sitemapper.audit.places import page_shown_by, split_by_place
from sitemapper.store.findings import Address, Finding, Severity, count_pages
from sitemapper.web.text import count
from sitemapper.web.urls import host_of, split_url

K = TypeVar("K")

_MOST_CANDIDATES = 50
"""The pages of an edit among which the one to name is chosen."""
_MOST_PATTERNS = 2
"""For each kind of warning or advice. Its other pages are one edit more."""
_SEVERAL = 3
_MOST_HELD = 30_000


@dataclass
class Edit:
    """The findings that are mended in one place. Each has only the sources that are there."""

    title: str
    """In an owner's words. For one page by itself, it is that page's URL."""
    page: str | None
    """The page, stylesheet or sitemap to open, or one of many. None stands for the template."""
    pages: int
    """The number of pages that show its faults."""
    findings: Collection[Finding]
    mended: Counter[str]
    """The faults that it mends, by severity."""
    pattern: str | None = None
    """That of its findings' URLs, if the title ends in an example of them."""
    is_remote: bool = False
    """Its faulty links are on a noindex page, where few visitors come."""
    number: int = 0

    @property
    def severity(self) -> str:
        return next(severity for severity in Severity if self.mended[severity])


@dataclass
class _Streamed:
    """Those of a kind's findings that are wanted, read anew each time."""

    findings: Iterable[Finding]
    is_wanted: Callable[[Finding], bool]
    number: int

    def __len__(self) -> int:
        return self.number

    def __iter__(self) -> Iterator[Finding]:
        return filter(self.is_wanted, self.findings)

    def __contains__(self, finding: object) -> bool:
        return any(each == finding for each in self)


class _Sort(Enum):
    """What a place is."""

    TEMPLATE = auto()
    SITEMAP = auto()
    CAUSE = auto()
    """A check has named it."""
    GENERATED = auto()
    """Histories, filtered lists and the like, which nobody edits."""
    PAGE = auto()


class _Placed(NamedTuple):
    """A finding, or a part of its sources, with where it is mended."""

    sort: _Sort
    place: Hashable
    address: Address | None
    finding: Finding


def list_edits(
    site: CrawledSite,
    checks: Mapping[str, type[Check]],
    totals: Counter[str],
    of_kind: Callable[[str], Iterable[Finding]],
) -> list[Edit]:
    """`of_kind` gives a kind's findings, which can be gone through again and again."""
    editor = _Editor(site, checks)
    in_bulk = _too_many_to_hold(totals)
    edits = editor.edits(each for kind in totals if kind not in in_bulk for each in of_kind(kind))
    for kind in in_bulk:
        edits += editor.edits_in_bulk(of_kind(kind))
    edits.sort(key=_rank)
    return [replace(edit, number=number) for number, edit in enumerate(edits, 1)]


def _too_many_to_hold(totals: Counter[str]) -> list[str]:
    kinds = []
    held = totals.total()
    for kind, number in totals.most_common():
        if held > _MOST_HELD:
            kinds.append(kind)
            held -= number
    return kinds


class _Editor:
    """Makes the list of edits for one report."""

    def __init__(self, site: CrawledSite, checks: Mapping[str, type[Check]]) -> None:
        self._site = site
        self._checks = checks
        self._site_pages = site.figures.pages_read()
        self._sitemaps = [file.url for file in site.figures.sitemaps() if file.is_whole]

    def edits(self, findings: Iterable[Finding]) -> list[Edit]:
        placed = list(chain.from_iterable(map(self._place, findings)))
        on_pages = _grouped((each for each in placed if each.sort is _Sort.PAGE), _kind_of)
        edits: list[Edit] = []
        alone: set[int] = set()
        for of_kind in on_pages.values():
            joined, rest = self._join_alike(of_kind)
            edits += joined
            alone.update(map(id, rest))
        left = (each for each in placed if each.sort is not _Sort.PAGE or id(each) in alone)
        places = _grouped(left, lambda each: (each.sort, each.place))
        return [*edits, *map(self._edit_at, places.values())]

    def edits_in_bulk(self, findings: Iterable[Finding]) -> Iterator[Edit]:
        """One for the template, one for each cause that the check names, and one for the rest."""
        for place, number in Counter(map(_bulk_place, findings)).items():
            streamed = _Streamed(findings, partial(_has_bulk_place, place), number)
            sample = list(islice(streamed, _MOST_CANDIDATES))
            edit = self._edit([next(self._place(each)) for each in sample])
            edit.findings, edit.mended = streamed, Counter({sample[0].severity: number})
            edit.pages = number
            if self._is_link(sample[0]):
                edit.pages = count_pages(mention for each in streamed for mention in each.mentions)
            name = place or f"{self._checks[sample[0].kind].title}, across the site"
            edit.title = f"{name}: {count(edit.pages, 'page')}"
            yield edit

    def _place(self, finding: Finding) -> Iterator[_Placed]:
        check = self._checks[finding.kind]
        own = Address(finding.url, finding.key)
        if "://" in finding.cause:
            yield _Placed(_Sort.PAGE, finding.cause, own, finding)
        elif finding.cause:
            yield _Placed(_Sort.CAUSE, finding.cause, own, finding)
        elif check.subject == Subject.SITEMAP:
            listed_in = [source.url for source in finding.sources if source.element == "loc"]
            sitemap = (listed_in or self._sitemaps or [finding.url])[0]
            yield _Placed(_Sort.SITEMAP, host_of(sitemap), Address(sitemap), finding)
        elif check.is_of_a_link() and finding.mentions:
            for address, part in split_by_place(self._site, finding):
                yield (
                    self._on_page(address, part)
                    if address
                    else _Placed(_Sort.TEMPLATE, None, None, part)
                )
        else:
            yield self._on_page(own, finding)

    def _on_page(self, address: Address, finding: Finding) -> _Placed:
        page = self._site.page(address.key)
        if page and page.utility and (shown := page_shown_by(self._site, page, finding)):
            page, address = shown, Address(shown.url, shown.key)
        is_generated = page and page.noindex and split_url(page.url).query
        if is_generated and self._is_link(finding):
            return _Placed(_Sort.GENERATED, None, address, finding)
        return _Placed(_Sort.PAGE, min(page.versions) if page else address.url, address, finding)

    def _join_alike(self, rest: list[_Placed]) -> tuple[list[Edit], list[_Placed]]:
        """Returns the edits that join many places with one kind of fault, and what is left."""
        severity = rest[0].finding.severity
        is_error = severity == Severity.ERROR
        many = MANY[severity]
        is_everywhere = not is_error and len(rest) >= max(many, self._site_pages / 2)
        edits, rest = self._join_by_fragment(rest)
        # Advice goes by shape alone. An error or a warning may have a narrower cause.
        levels = (1,) if severity == Severity.ADVICE else (0, 1)
        for level in () if is_everywhere else levels:
            groups = _grouped(rest, partial(_pattern_of, level))
            rest = []
            for pattern, group in sorted(groups.items(), key=lambda item: -len(item[1])):
                has_room = is_error or len(edits) < _MOST_PATTERNS
                is_many = _places_in(group) >= many or (level == 0 and _is_generated_link(group))
                if has_room and is_many and self._is_telling(pattern, group):
                    edits.append(self._edit_of_many(group, pattern))
                else:
                    rest += group
        if not is_error and _places_in(rest) > (1 if edits or is_everywhere else many):
            return [*edits, self._edit_of_many(rest, None)], []
        return edits, rest

    def _join_by_fragment(self, placed: list[_Placed]) -> tuple[list[Edit], list[_Placed]]:
        """Where several pages lack one place that is linked, as #comments, a template lacks it."""
        edits = []
        rest = []
        for fragment, group in _grouped(placed, _missing_fragment).items():
            urls = {each.finding.url for each in group}
            if fragment and min(len(urls), _places_in(group)) >= _SEVERAL:
                edits.append(edit := self._edit(group))
                title = self._checks[group[0].finding.kind].title
                edit.title = f"{title}: {count(edit.pages, 'page')} with a link to #{fragment}"
            else:
                rest += group
        return edits, rest

    def _is_telling(self, pattern: str, group: list[_Placed]) -> bool:
        """/* says nothing, and dead links that people wrote into one section share no cause."""
        if not pattern or not pattern.endswith(("/*", "?*")):
            return bool(pattern)
        findings = [each.finding for each in group]
        if findings[0].severity != Severity.ERROR:
            return names_a_section(pattern)
        return not any(mention.in_content for each in findings for mention in each.mentions)

    def _edit_of_many(self, group: list[_Placed], pattern: str | None) -> Edit:
        edit = self._edit(group)
        pages = count(edit.pages, "page")
        first = next(iter(edit.findings))
        if pattern is None:
            edit.title = f"{pages} across the site"
        elif len({each.finding.url for each in group}) == 1:
            edit.title = f"{pages} that each name {first.url}"
        elif self._is_link(first):
            edit.title, edit.pattern = f"{pages} that each name a URL like {first.url}", pattern
        else:
            edit.title, edit.pattern = f"{pages} like {first.url}", pattern
        edit.title = f"{self._checks[first.kind].title}: {edit.title}"
        return edit

    def _edit_at(self, group: list[_Placed]) -> Edit:
        edit = self._edit(group)
        sort, place = group[0][:2]
        pages = count(edit.pages, "page")
        if sort is _Sort.TEMPLATE:
            edit.title = f"The site's template, on {pages}"
        elif sort is _Sort.CAUSE:
            edit.title = f"{place}: {pages}" if edit.pages > 1 else str(place)
        elif sort is _Sort.GENERATED:
            edit.title = f"{pages} that the software makes, such as histories and filtered lists"
        elif sort is _Sort.SITEMAP:
            edit.pages = 1
            others = len({each.address for each in group}) - 1
            edit.title += f" and {count(others, 'other sitemap')}" if others else ""
        elif edit.pages > 1:
            edit.title += f" and {count(edit.pages - 1, 'related page')}"
        return edit

    def _edit(self, group: list[_Placed]) -> Edit:
        findings = _whole_again(each.finding for each in group)
        of_links = filter(self._is_link, findings)
        mentions = [mention for finding in of_links for mention in finding.mentions]
        own = (
            Address(each.url) for each in findings if not each.mentions or not self._is_link(each)
        )
        pages = count_pages(mentions, own)
        sample = group[:: len(group) // _MOST_CANDIDATES + 1]
        addresses = list(dict.fromkeys(each.address for each in sample if each.address))
        if not addresses:
            mended: Counter[str] = Counter()
            for each in findings:
                mended[each.severity] += len(each.sources)
            return Edit("", None, pages, findings, mended)
        best = min(addresses, key=self._preference)
        # Of each kind, the named page's own finding comes first, and is the example.
        kinds = list(dict.fromkeys(each.kind for each in findings))
        findings.sort(key=lambda each: (kinds.index(each.kind), each.url != best.url))
        page = self._site.page(best.key)
        is_remote = bool(page and page.noindex and mentions)
        mended = Counter(each.severity for each in findings)
        return Edit(best.url, best.url, pages, findings, mended, is_remote=is_remote)

    def _is_link(self, finding: Finding) -> bool:
        return self._checks[finding.kind].is_of_a_link()

    def _preference(self, address: Address) -> tuple[object, ...]:
        page = self._site.page(address.key)
        return (0, *self._site.preference(page)) if page else (1,)


def _grouped(placed: Iterable[_Placed], key: Callable[[_Placed], K]) -> dict[K, list[_Placed]]:
    groups = defaultdict(list)
    for each in placed:
        groups[key(each)].append(each)
    return groups


def _bulk_place(finding: Finding) -> str:
    if any(mention.in_template for mention in finding.mentions):
        return "The site's template"
    return "" if "://" in finding.cause else finding.cause


def _has_bulk_place(place: str, finding: Finding) -> bool:
    return _bulk_place(finding) == place


def _pattern_of(level: int, placed: _Placed) -> str:
    """A group of duplicates goes by its first page, so that it stays whole."""
    return patterns_of(placed.finding.cause or placed.finding.url)[level]


def _missing_fragment(placed: _Placed) -> str:
    finding = placed.finding
    return finding.url.rpartition("#")[2] if finding.kind == BrokenFragment.kind else ""


def _kind_of(placed: _Placed) -> str:
    return placed.finding.kind


def _is_generated_link(group: list[_Placed]) -> bool:
    """Whether several pages have one link with their own query, as a template writes it."""
    texts = {mention.text for each in group for mention in each.finding.mentions}
    urls = {each.finding.url for each in group if "?" in each.finding.url}
    return len(texts) == 1 and all(texts) and min(len(urls), _places_in(group)) >= _SEVERAL


def _places_in(group: list[_Placed]) -> int:
    return len({each.place for each in group})


def _whole_again(parts: Iterable[Finding]) -> list[Finding]:
    """Joins the parts of one finding that have come to one edit from several pages."""
    findings: dict[tuple[str, str], Finding] = {}
    for part in parts:
        first = findings.setdefault((part.kind, part.url), part)
        if first is not part:
            first.mentions = [*first.mentions, *part.mentions]
    return list(findings.values())


def _rank(edit: Edit) -> tuple[object, ...]:
    """The more errors it mends the sooner it comes, then warnings, then advice."""
    counts = [-edit.mended[severity] for severity in Severity]
    return [*Severity].index(Severity(edit.severity)), edit.is_remote, counts, edit.page or ""
