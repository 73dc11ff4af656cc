"""The JSON in the HTML report. page/data.js names the parts of each row."""

from collections.abc import Iterable, Iterator

from sitemapper.audit import wording
from sitemapper.audit.edits import Edit
from sitemapper.audit.gaps import why_unread
from sitemapper.audit.report import Report
from sitemapper.store.database import to_json
from sitemapper.store.rows import Kind, Reason, State, UrlRow
from sitemapper.watch import wording as diff_wording
from sitemapper.watch.diff import Diff

_GROUPS = {Kind.EXTERNAL: "outside", Kind.ASSET: "file", Kind.SITEMAP: "file"}


class PageData:
    """Rows are lists, and name a URL by its number, so that 100,000 pages stay small."""

    def __init__(self, report: Report, origin: str, edits: list[Edit], diff: Diff | None) -> None:
        self._report = report
        self._site = report.site
        self._origin = origin
        self._edits = edits
        self._diff = diff
        self._hex_numbers: dict[int, str] = {}
        self._by_url: dict[str, int] = {}

    def as_json(self) -> Iterator[str]:
        kinds = {
            kind: [check.title, check.advice, check.severity, check.is_of_a_link()]
            for kind, check in self._report.checks.items()
        }
        about = {"origin": self._origin, "run": self._site.run.id, "kinds": kinds}
        yield to_json(about | {"changeNotes": self._change_notes()}).removesuffix("}")
        # The URLs come first, since that gives them their numbers.
        yield from _member("urls", self._urls())
        yield from _member("links", self._links())
        yield from _member("findings", self._findings())
        yield from _member("edits", self._edit_rows())
        yield from _member("changes", self._changes())
        yield "}"

    def _named(self, url: str | None) -> int | str | None:
        return None if url is None else self._by_url.get(url, url)

    def _urls(self) -> Iterator[list[object]]:
        records = self._site.evidence.record_keys()
        for number, row in enumerate(self._site.evidence.all_urls()):
            page = self._site.page(row.key)
            url = page.url if page else row.url
            self._hex_numbers[row.key] = f"{number:x}"
            if row.kind == Kind.PAGE or url not in self._by_url:
                self._by_url[url] = number
            chain = self._site.graph.chain(row.key, row.url) if row.target else []
            yield [
                url.removeprefix(self._origin) if url.startswith(f"{self._origin}/") else url,
                "page" if row.key in records else _group_of(row),
                row.status,
                row.depth,
                page.title if page else "",
                self._named(row.source),
                chain[0].location if chain else "",
                self._site.originals.get(url, [""])[0],
                self._note_on(row),
            ]

    def _note_on(self, row: UrlRow) -> str:
        if (
            row.kind == Kind.EXTERNAL
            and row.state == State.SKIPPED
            and row.reason == Reason.OFFSITE
        ):
            return "Not requested, since it is on another site."
        if row.state != State.DONE:
            return f"Not requested: a URL {why_unread(row, self._site.settings)}"
        page = self._site.page(row.key)
        obstacle = page.why_not if page else None
        return f"Not indexable: {obstacle}." if obstacle else row.error or ""

    def _links(self) -> Iterator[str]:
        """The holder's number, then those of its targets, in one text that is quick to search."""
        numbers = self._hex_numbers
        for holder, targets in self._site.store.links.targets(numbers):
            if holder.key in numbers:
                distinct = dict.fromkeys([numbers[holder.key], *targets])
                yield " ".join(filter(None, distinct)) + " "

    def _findings(self) -> Iterator[list[object]]:
        for finding in self._report.findings:
            sources = [
                [self._named(each.url), wording.link_in(each), each.element, each.in_template]
                for each in finding.sources
            ]
            yield [finding.kind, finding.url, finding.detail, finding.first_seen_run, sources]

    def _edit_rows(self) -> Iterator[list[object]]:
        numbers = {finding.id: number for number, finding in enumerate(self._report.findings)}
        for edit in self._edits:
            lines = [[None, [numbers[finding.id]]] for finding in edit.findings]
            yield [edit.page, None, edit.pages, lines]

    def _change_notes(self) -> list[str]:
        if self._diff is None:
            return ["This is the site's first run, so there is nothing to compare it with."]
        return [diff_wording.headline(self._diff), *diff_wording.notes(self._diff)]

    def _changes(self) -> Iterator[list[object]]:
        for finding in self._report.fixed:
            yield [
                "Fixed",
                finding.url,
                f"{self._report.checks[finding.kind].title}: {finding.detail}",
                [],
                {},
            ]
        diff = self._diff
        if diff is None:
            return
        for kind, title in diff_wording.TITLES.items():
            for entry in map(diff.entry, diff.rows_of(kind)):
                words = diff_wording.passages(entry)
                remark = diff_wording.remark(entry)
                values = []
                for name, pair in entry.get("changes", {}).items():
                    if name not in diff_wording.TEXT_SENTENCES:
                        values.append([name.removeprefix("fields."), pair["old"], pair["new"]])
                    elif not any(words.values()):
                        remark = diff_wording.TEXT_SENTENCES[name].capitalize()
                yield [title, entry["url"], remark, values, words]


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
