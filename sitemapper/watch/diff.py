"""What changed between two runs, before it has a format."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from typing import Any, NamedTuple

from sitemapper.readers.facts import Facts
from sitemapper.store.contents import Content
from sitemapper.store.database import Database, to_json
from sitemapper.store.diffs import DiffKind, DiffRow
from sitemapper.store.documents import DocumentRow
from sitemapper.store.figures import Figures
from sitemapper.store.links import StoredLink
from sitemapper.store.records import extra
from sitemapper.store.rows import Run
from sitemapper.store.runs import Runs, differing_settings
from sitemapper.store.sites import RunStore
from sitemapper.store.summary import partial_notice
from sitemapper.watch.comparison import Comparison, diff_rows, earlier_run
from sitemapper.watch.definition import NAMES, TEXT_CHANGES, Comparable
from sitemapper.watch.trust import Trust
from sitemapper.watch.words import changed_targets, changed_words
from sitemapper.web.urls import host_of, split_url

Entry = dict[str, Any]

LISTS = {
    "added": [DiffKind.ADDED, DiffKind.ADDED_ECHO],
    "changed": [DiffKind.CHANGED, DiffKind.ECHO, DiffKind.ORDER],
    "moved": [DiffKind.MOVED],
    "gone": [DiffKind.GONE],
    "unlinked": [DiffKind.UNLINKED],
    "not_observed": [DiffKind.FAILING, DiffKind.NOT_OBSERVED],
}
"""The lists that programs get, and the kinds in each."""
CAUSES: dict[str, str] = {
    DiffKind.ADDED_ECHO: "echo",
    DiffKind.CHANGED: "own",
    DiffKind.ECHO: "echo",
    DiffKind.ORDER: "order",
}

KNOWN_NAMES = (*LISTS, "template", *NAMES)
MANY_PAGES = 3
"""One element that is all that differs on so many may be a counter."""

_LISTED = list(chain(*LISTS.values()))
_FOLDED = (DiffKind.ADDED_ECHO, DiffKind.ECHO, DiffKind.ORDER)
_MOST_TEMPLATE_CHANGES = 1_000


class Earlier(NamedTuple):
    """The run that a diff starts from."""

    db: Database
    number: int
    site: str | None = None
    """Set if it is a run of another site."""


class Diff:
    """What became of a run's pages. Entries are made as they are asked for, in a snapshot."""

    def __init__(self, store: RunStore, old: Earlier, new: Run, rows: Iterable[DiffRow]) -> None:
        self.old_number = old.number
        self.old_site = old.site
        self.new = new
        self.whole = False
        """Whether the forms for people show every page."""
        self.counts: Counter[str] = Counter()
        self.rows: list[DiffRow] = []
        self.remarks: list[str] = []
        """What holds for all pages alike, and is said once."""
        self.templates: dict[tuple[str, ...], list[DiffRow]] = {}
        """By the places in which the template differs, the first two pages that show it."""
        self.elements: Counter[str] = Counter()
        """By CSS, the pages on which that element is all that differs."""
        self.is_narrowed = False
        self._store = store
        self._old_store = RunStore(old.db, old.number)
        # The old run may have been pruned, and only the copies of its pages kept.
        self._old = next((run for run in Runs(old.db).all() if run.id == old.number), None)
        for row in rows:
            self._add(row)
        self.rows.sort(key=self._importance)

    def _add(self, row: DiffRow) -> None:
        self.counts[row.kind] += 1
        if row.kind in _LISTED:
            self.rows.append(row)
        stored = json.loads(row.entry)
        if "_element" in stored:
            self.elements[stored["_element"]] += 1
        if "_places" in stored and len(self.templates) < _MOST_TEMPLATE_CHANGES:
            examples = self.templates.setdefault(tuple(stored["_places"]), [])
            examples += [row][: 2 - len(examples)]

    def _importance(self, row: DiffRow) -> tuple[int, bool, str]:
        """A noindex page, and one on which only a counter has moved, come after the edits."""
        stored = json.loads(row.entry)
        pages = self.elements[stored.get("_element")]
        return pages if pages >= MANY_PAGES else 0, "_noindex" in stored, row.url

    def keep_only(self, names: Collection[str]) -> None:
        """Leaves out the pages and the changes that have none of these names."""
        self.warnings  # noqa: B018  They are made from all the rows.
        self.rows = list(filter(None, (_narrowed(row, names) for row in self.rows)))
        template = self.counts[DiffKind.TEMPLATE] if "template" in names else 0
        self.counts = Counter(row.kind for row in self.rows) + Counter(
            {DiffKind.TEMPLATE: template}
        )
        self.is_narrowed = True
        self.templates = self.templates if "template" in names else {}
        self.elements.clear()

    def news(self, names: Collection[str] | None = None) -> int:
        """Counts the entries with one of these names that a person would want to hear of."""
        rows = (row for row in self.rows if row.kind not in _FOLDED)
        if names is not None:
            template = len(self.templates) if "template" in names else 0
            return template + sum(_narrowed(row, names) is not None for row in rows)
        # A page that was not observed yesterday either is no news, and nor is a footer's clock.
        edits = sum(map(_show_one_edit, self.templates.values()))
        return edits + sum(row.kind != DiffKind.NOT_OBSERVED for row in rows)

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """Those that differ."""
        if self._old is None:
            return {}
        old = {"start": sorted(self._old.starts), **self._old.settings}
        new = {"start": sorted(self.new.starts), **self.new.settings}
        names = differing_settings(self._old.settings, self.new.settings)
        if old["start"] != new["start"] and self.old_site is None:
            names.insert(0, "start")
        return {name: {"old": old[name], "new": new[name]} for name in names}

    @cached_property
    def notices(self) -> list[str]:
        """A sentence for each of the two runs that is partial."""
        old = partial_notice(self._old_store, self._old, "that run") if self._old else None
        if old and self.old_site:
            old = f"{self.old_site}: {old}"
        return list(filter(None, (old, partial_notice(self._store, self.new))))

    @cached_property
    def warnings(self) -> list[str]:
        """Why this diff may lack changes that there are. No gate passes while there is one."""
        found = list(Trust(self._store, self.new).alarms)
        if self._old and not Comparable.between(self._old, self.new).has_same_text_rules:
            found.append("The text of the pages was not compared: the runs read it differently.")
        if self.old_site is None:
            return found + lost_field_warnings(self._store, self.new, self.rows)
        if self._old:
            found += [f"{self.old_site}: {a}" for a in Trust(self._old_store, self._old).alarms]
        return found

    def unwatched(self, names: Iterable[str]) -> Iterator[str]:
        """Says of each name that cannot come up in this diff, why not."""
        for run in filter(None, (self._old, self.new)):
            for name in names:
                kind, _, field = name.partition(".")
                if kind == "product" and kind not in run.settings["SITEMAPPER_EXTRAS"]:
                    yield f"{name} was not watched: run {run.id} lacks SITEMAPPER_EXTRAS=product."
                elif kind == "fields" and field not in run.settings["SITEMAPPER_FIELDS"]:
                    yield f"{name} was not watched: run {run.id} has no such SITEMAPPER_FIELDS."

    @cached_property
    def lacks_words(self) -> bool:
        """Whether some text changed whose words one of the runs did not keep."""
        runs = filter(None, (self._old, self.new))
        if all({"text", "markdown"}.intersection(r.settings["SITEMAPPER_EXTRAS"]) for r in runs):
            return False
        return bool(self.templates) or any('"content_hash":' in row.entry for row in self.rows)

    def rows_of(self, *kinds: DiffKind) -> Iterator[DiffRow]:
        return (row for row in self.rows if row.kind in kinds)

    def entry(self, row: DiffRow) -> Entry:
        stored = json.loads(row.entry)
        entry: Entry = {"url": row.url}
        entry |= {name: value for name, value in stored.items() if not name.startswith("_")}
        if row.kind in CAUSES:
            entry["cause"] = CAUSES[row.kind]
        changes = entry.get("changes", {})
        if changes.keys() & TEXT_CHANGES:
            others = {*stored.get("_template", ()), *stored.get("_echoes", ())}
            entry |= self._passages(row, lambda hashed: hashed not in others, "content" in changes)
        return entry

    def template_entry(self, row: DiffRow) -> Entry:
        """The words and links of the template that differ on this page."""
        hashes = set(json.loads(row.entry)["_template"])
        return self._passages(row, hashes.__contains__, with_links=row.kind == DiffKind.TEMPLATE)

    def content(self, row: DiffRow) -> Content | None:
        """Returns the page as the new run has it or, if that has none, as it last was."""
        old, new = self._copies(row)
        return new if new and new.document and not new.is_empty else old or new

    def _copies(self, row: DiffRow) -> tuple[Content | None, Content | None]:
        stored = json.loads(row.entry)
        old_key, new_key = stored.get("_old", row.key), stored.get("_new", row.key)
        old = self._old_store.contents.of(row.read_in or 0, [old_key])
        return old.get(old_key), self._store.contents.of(self.new.id, [new_key]).get(new_key)

    def _passages(self, row: DiffRow, counts: Callable[[int], bool], with_links: bool) -> Entry:
        """The `words` of the blocks that count, if both runs kept them, and the `links`."""
        old, new = self._copies(row)
        if old is None or new is None or old.document is None:
            return {}
        stores = ((self._old_store, old), (self._store, new))
        found: Entry = {}
        documents = [store.documents.get(copy.document) for store, copy in stores]
        texts = _texts(documents, counts)
        if texts:
            found["words"] = changed_words(*texts)
        if with_links:
            before, now = (
                list(map(StoredLink._make, store.documents.links.of(copy.document)))
                for store, copy in stores
            )
            locate = partial(without_origin, hosts={host_of(old.url), host_of(new.url)})
            # The template's links differ too, perhaps, and are said elsewhere.
            of_content = changed_targets(_in_content(before), _in_content(now), locate)
            is_enough = any(of_content.values()) and row.kind != DiffKind.TEMPLATE
            found["links"] = of_content if is_enough else changed_targets(before, now, locate)
        return found


def without_origin(url: str, hosts: Collection[str]) -> str:
    """The path and the query of a URL on one of these hosts. Any other stays as it is."""
    parts = split_url(url)
    return parts.target if parts.host in hosts else url


def _in_content(links: list[StoredLink]) -> list[StoredLink]:
    return [link for link in links if link.in_content]


def _texts(documents: list[DocumentRow], counts: Callable[[int], bool]) -> list[str]:
    """Returns the text of each in the best form that both have, or nothing."""
    lines = [extra(document, "lines") for document in documents]
    if None not in lines:
        return ["\n".join(text for hashed, text in each if counts(hashed)) for each in lines]
    for name in ("main_text", "markdown", "text"):
        texts = [extra(document, name) for document in documents]
        if None not in texts:
            return texts
    return []


def _show_one_edit(rows: list[DiffRow]) -> bool:
    return len({tuple(json.loads(row.entry)["_template"]) for row in rows}) == 1


def _narrowed(row: DiffRow, names: Collection[str]) -> DiffRow | None:
    """Returns the row with what it has of these names: all, if its list is one of them."""
    if any(row.kind in LISTS.get(name, ()) for name in names):
        return row
    stored = json.loads(row.entry)
    changes = {name: pair for name, pair in stored.get("changes", {}).items() if name in names}
    return row._replace(entry=to_json(stored | {"changes": changes})) if changes else None


def is_a_name(name: str) -> bool:
    """Whether --only and --fail-on can take it."""
    return name in KNOWN_NAMES or (name.startswith("fields.") and name != "fields.")


def since_last_read(store: RunStore, run: Run) -> Diff | None:
    """Compares each page with its last copy. Returns None for a site's first run."""
    earlier = earlier_run(store.runs.all(), run.id)
    old = run.compared_with or (earlier and earlier.id)
    return Diff(store, Earlier(store.db, old), run, diff_rows(store.db, run)) if old else None


def between(store: RunStore, old: Run, new: Run) -> Diff:
    """Compares just these two runs."""
    return Diff(store, Earlier(store.db, old.id), new, Comparison(store.db, old, new, ()).rows())


def lost_field_warnings(store: RunStore, run: Run, rows: Iterable[DiffRow]) -> list[str]:
    """Fields and prices that a host's pages no longer give. One that was not read has lost none."""
    names = {f"fields.{name}" for name in run.settings["SITEMAPPER_FIELDS"]}
    matches = Figures(store.db, store.run).field_matches() if names else {}
    found = {(host, f"fields.{name}") for host, matched in matches.items() for name in matched}
    if "product" in run.settings["SITEMAPPER_EXTRAS"]:
        names.add("product.price")
        found |= {(host, "product.price") for host in store.contents.hosts_with_prices(run.id)}
    lost: dict[tuple[str, str], str] = {}
    for row in rows if names else ():
        host = host_of(row.url)
        missing = [name for name in names if (host, name) not in found and (host, name) not in lost]
        if missing and row.read_in and not row.carried:
            for old in store.contents.of(row.read_in, [row.key]).values():
                values = {f"fields.{name}": value for name, value in json.loads(old.fields).items()}
                values["product.price"] = Facts.unpack(old.facts).price
                lost |= {(host, name): old.url for name in missing if values.get(name)}
    return [
        f"The field {name.removeprefix('fields.')} no longer matches anywhere on {host}, "
        f"as it did on {url}. The site may have changed its layout."
        for (host, name), url in sorted(lost.items())
    ]
