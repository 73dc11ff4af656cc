"""The JSON in the HTML report, which page/data.js reads."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from sitemapper.audit.gaps import why_unread
from sitemapper.output.overview import Overview, for_owner, link_in_words
from sitemapper.output.structure import DEEPEST_LEVEL
from sitemapper.store.database import to_json
from sitemapper.store.diffs import DiffKind, DiffRow
from sitemapper.store.findings import Finding
from sitemapper.store.rows import Kind, Reason, State, UrlRow
from sitemapper.watch import wording as diff_wording
from sitemapper.watch.diff import Diff

TEMPLATE = "Template"

_GROUPS = {Kind.EXTERNAL: "outside", Kind.ASSET: "file", Kind.SITEMAP: "file"}
_CHANGES = {DiffKind.CHANGED: "Edited", DiffKind.UNLINKED: "No longer linked"}
_MOST_TEMPLATE_CHANGES = 5
_FOLDED = {DiffKind.ECHO: "Echo", DiffKind.ADDED_ECHO: "List page", DiffKind.ORDER: "New order"}
_COLUMNS = {
    "urls": [
        *("url", "group", "status", "depth", "source", "leadsTo", "note", "isChecked"),
        *("title", "indexable", "section", "linksIn", "score", "elapsed", "bytes", "isCopy"),
    ],
    "findings": ["kind", "url", "status", "detail", "since", "places", "needsAdvice"],
    "edits": ["title", "page", "pages", "severity", "lines"],
    "changes": ["type", "url", "title", "remark", "values", "removed", "added", "isFolded"],
}

_Name = int | str | None


class Change(NamedTuple):
    """What became of one page since the last run, for its owner."""

    type: str
    url: str
    title: str
    remark: str
    values: list[tuple[str, Any, Any]]
    removed: list[str]
    added: list[str]
    is_folded: bool = False
    """The page only shows what changed on others, or has a new order."""


def changes_in(diff: Diff | None) -> list[Change]:
    """What somebody edited comes first, and the echoes of it last."""
    if diff is None:
        return []
    kinds = dict.fromkeys([DiffKind.CHANGED, *diff_wording.TITLES])
    own = [_change(diff, row) for kind in kinds for row in diff.rows_of(kind)]
    examples = islice(diff.templates.values(), _MOST_TEMPLATE_CHANGES)
    shown = (_template_change(diff, rows[0]) for rows in examples)
    template = {(*each.removed, *each.added): each for each in shown if each.removed or each.added}
    return [*own, *template.values(), *(_change(diff, row) for row in diff.rows_of(*_FOLDED))]


def _template_change(diff: Diff, row: DiffRow) -> Change:
    """One example for all the pages that show it."""
    words = diff_wording.passages(diff.template_entry(row))
    remark = "This page is one of those that show it."
    return Change(
        TEMPLATE, row.url, "The site's template", remark, [], words["removed"], words["added"]
    )


def _change(diff: Diff, row: DiffRow) -> Change:
    entry = diff.entry(row)
    content = diff.content(row)
    title = content.title if content else ""
    words = diff_wording.passages(entry)
    remark = diff_wording.remark(entry)
    values = []
    for name, pair in entry.get("changes", {}).items():
        if name not in diff_wording.TEXT_SENTENCES:
            field = name.rpartition(".")[2].replace("_", " ").capitalize()
            values.append((field, pair["old"], pair["new"]))
        elif not any(words.values()):
            remark = f"{diff_wording.TEXT_SENTENCES[name].capitalize()}."
    kind = DiffKind(row.kind)
    folded = _FOLDED.get(kind)
    label = folded or _CHANGES.get(kind) or diff_wording.TITLES[kind]
    remark = "" if remark == title else remark
    remark = f"It answers {remark}." if remark.isdecimal() else remark
    passages = (words["removed"], words["added"])
    return Change(label, entry["url"], title, remark, values, *passages, is_folded=bool(folded))


class PageData:
    """Rows are lists, and name a URL by its number, so that 100,000 pages stay small."""

    def __init__(self, overview: Overview, changes: list[Change]) -> None:
        self._overview = overview
        self._report = overview.report
        self._site = overview.report.site
        self._changes = changes
        self._hex_numbers: dict[int, str] = {}
        self._by_url: dict[str, int] = {}
        self._finding_numbers: dict[int, int] = {}

    def as_json(self) -> Iterator[str]:
        kinds = {
            kind: {
                "title": check.title,
                "advice": for_owner(check.advice),
                "severity": check.severity,
                "isOfLink": check.is_of_a_link(),
            }
            for kind, check in self._report.checks.items()
        }
        about = {
            "origin": self._overview.origin,
            "hasHistory": self._overview.has_history,
            "deepestLevel": DEEPEST_LEVEL,
            "kinds": kinds,
            "columns": _COLUMNS,
        }
        yield to_json(about).removesuffix("}")
        # Each of these gives its rows their numbers, by which the later ones name them.
        yield from _member("urls", self._urls())
        yield from _member("links", self._links())
        yield from _member("findings", self._findings())
        yield from _member("edits", self._edits())
        yield from _member("changes", (*self._changes, *self._fixed()))
        yield "}"

    def _named(self, url: str | None) -> _Name:
        return None if url is None else self._by_url.get(url, url)

    def _number(self, key: int, url: str) -> str:
        """Gives the URL the next number, and returns it in short."""
        number = len(self._hex_numbers)
        self._hex_numbers[key] = f"{number:x}"
        self._by_url.setdefault(url, number)
        origin = self._overview.origin
        return url.removeprefix(origin) if url.startswith(f"{origin}/") else url

    def _leads_to(self, key: int) -> _Name:
        end = self._site.graph.end_key(key)
        return self._named(self._site.graph.rows[end].url) if end != key else None

    def _urls(self) -> Iterator[list[object]]:
        """The pages, and then every other URL that the run met."""
        for entry in self._overview.inventory:
            page = entry.row
            is_plain = page.why_not is None or page.why_not == f"it answers {page.status}"
            note = None if is_plain else f"Not open to search engines: {page.why_not}."
            yield [
                *(self._number(entry.key, page.url), "page", page.status, page.depth),
                *(self._named(entry.source), self._leads_to(entry.key), note, 1),
                *(page.title, int(page.indexable), page.section, page.links_in, page.link_score),
                *(page.elapsed_ms, page.bytes, int(page.url in self._site.originals)),
            ]
        for row in self._site.evidence.all_urls():
            if row.key not in self._hex_numbers:
                yield [
                    *(self._number(row.key, row.url), _group_of(row), row.status, row.depth),
                    *(self._named(row.source), self._leads_to(row.key), self._note_on(row)),
                    int(row.state == State.DONE),
                ]

    def _note_on(self, row: UrlRow) -> str | None:
        if row.state == State.DONE:
            return row.error
        if row.kind == Kind.EXTERNAL and row.reason == Reason.OFFSITE:
            return "It is on another site."
        return for_owner(f"It is a URL {why_unread(row, self._site.settings)}")

    def _links(self) -> Iterator[str]:
        """The holder's number, then those of its targets, in one text that is quick to search."""
        numbers = self._hex_numbers
        for holder, targets in self._site.store.links.converted(lambda k: numbers.get(k.target)):
            if holder.key in numbers:
                distinct = dict.fromkeys([numbers[holder.key], *targets])
                yield " ".join(filter(None, distinct)) + " "

    def _findings(self) -> Iterator[list[object]]:
        for number, finding in enumerate(self._report.findings):
            self._finding_numbers[finding.id] = number
            since = self._overview.since(finding)
            about = [finding.kind, finding.url, finding.status, finding.detail, since]
            yield [*about, self._places(finding), int(bool(self._overview.advice_on(finding)))]

    def _places(self, finding: Finding) -> list[list[object]]:
        places: dict[tuple[str, bool, bool], list[_Name]] = {}
        for mention in finding.mentions:
            place = (link_in_words([mention]), not mention.element, mention.in_template)
            places.setdefault(place, []).extend(self._named(page.url) for page in mention.pages)
        return [[*place, names] for place, names in places.items()]

    def _edits(self) -> Iterator[list[object]]:
        for edit in self._report.edits:
            lines = [
                [self._finding_numbers[finding.id] for finding in line]
                for line in self._overview.lines_of(edit)
            ]
            yield [self._overview.name_of(edit), edit.page, edit.pages, edit.severity, lines]

    def _fixed(self) -> Iterator[Change]:
        for finding in self._report.fixed:
            check = self._report.checks[finding.kind]
            yield Change("Fixed", finding.url, "", f"{check.title}: {finding.detail}", [], [], [])


def _group_of(row: UrlRow) -> str:
    if row.kind in _GROUPS:
        return _GROUPS[Kind(row.kind)]
    return "other" if row.state == State.DONE else "skipped"


def _member(name: str, rows: Iterable[object]) -> Iterator[str]:
    yield f',"{name}":['
    separator = ""
    for row in rows:
        yield separator + to_json(row)
        separator = ","
    yield "]"
