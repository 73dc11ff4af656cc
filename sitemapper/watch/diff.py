"""What changed between two runs, before it has a format."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from typing import Any

from sitemapper.store.contents import Content
from sitemapper.store.diffs import DiffKind, DiffRow
from sitemapper.store.figures import Figures
from sitemapper.store.links import Links
from sitemapper.store.records import main_text
from sitemapper.store.rows import Run
from sitemapper.store.runs import differing_settings
from sitemapper.store.sites import RunStore
from sitemapper.store.summary import partial_notice
from sitemapper.watch.comparison import Comparison, diff_rows, earlier_run
from sitemapper.watch.definition import TEXT_CHANGES
from sitemapper.watch.trust import Trust
from sitemapper.watch.words import changed_targets, changed_words
from sitemapper.web.urls import host_of

Entry = dict[str, Any]

LISTS = {
    "added": [DiffKind.ADDED],
    "changed": [DiffKind.CHANGED],
    "gone": [DiffKind.GONE],
    "unlinked": [DiffKind.UNLINKED],
    "not_observed": [DiffKind.FAILING, DiffKind.NOT_OBSERVED],
}
"""The lists that programs get, and the kinds in each."""

_LISTED = list(chain(*LISTS.values()))


class Diff:
    """What became of a run's pages. Entries are made as they are asked for, in a snapshot."""

    def __init__(self, store: RunStore, old: int, new: Run, rows: Iterable[DiffRow]) -> None:
        self.old_number = old
        self.new = new
        self.whole = False
        """Whether the forms for people show every page."""
        self.counts: Counter[str] = Counter()
        self._store = store
        # The old run may have been pruned, and only the copies of its pages kept.
        self._old = next((run for run in store.runs.all() if run.id == old), None)
        self.rows: list[DiffRow] = []
        for row in rows:
            self.counts[row.kind] += 1
            if row.kind in _LISTED:
                self.rows.append(row)
        self.rows.sort(key=lambda row: row.url)

    @cached_property
    def settings(self) -> dict[str, dict[str, Any]]:
        """Those that differ."""
        if self._old is None:
            return {}
        old = {"start": sorted(self._old.starts), **self._old.settings}
        new = {"start": sorted(self.new.starts), **self.new.settings}
        names = differing_settings(self._old.settings, self.new.settings)
        if old["start"] != new["start"]:
            names.insert(0, "start")
        return {name: {"old": old[name], "new": new[name]} for name in names}

    @cached_property
    def notices(self) -> list[str]:
        """A sentence for each of the two runs that is partial."""
        runs = filter(None, (self._old, self.new))
        return list(filter(None, (partial_notice(self._store, run) for run in runs)))

    @cached_property
    def warnings(self) -> list[str]:
        lost_fields = lost_field_warnings(self._store, self.new, self.rows)
        return [*Trust(self._store, self.new).alarms, *lost_fields]

    @cached_property
    def lacks_words(self) -> bool:
        """Whether some text changed whose words one of the runs did not keep."""
        runs = filter(None, (self._old, self.new))
        if all({"text", "markdown"}.intersection(r.settings["SITEMAPPER_EXTRAS"]) for r in runs):
            return False
        return any('"content_hash":' in row.entry for row in self.rows)

    def rows_of(self, *kinds: DiffKind) -> Iterator[DiffRow]:
        return (row for row in self.rows if row.kind in kinds)

    def entry(self, row: DiffRow) -> Entry:
        entry: Entry = {"url": row.url, **json.loads(row.entry)}
        changes = entry.get("changes", {})
        if not changes.keys() & TEXT_CHANGES:
            return entry
        old = self._content(row.read_in, row.key)
        new = self._content(self.new.id, row.key)
        if old is None or new is None:
            return entry
        words = self._words(old, new)
        if words is not None:
            entry["words"] = words
        if "content" in changes:
            entry["links"] = changed_targets(Links(self._store.db), old.document, new.document)
        return entry

    def content(self, row: DiffRow) -> Content | None:
        """Returns the page as the new run has it or, if that has none, as it last was."""
        new = self._content(self.new.id, row.key)
        if new and new.document and not new.is_empty:
            return new
        return self._content(row.read_in, row.key) or new

    def _content(self, run: int | None, key: int) -> Content | None:
        return None if run is None else self._store.contents.of(run, [key]).get(key)

    def _words(self, old: Content, new: Content) -> dict[str, list[str]] | None:
        """Returns None unless both copies have their text."""
        if not {"text", "markdown"}.intersection(self.new.settings["SITEMAPPER_EXTRAS"]):
            return None
        before = main_text(self._store.documents.get(old.document))
        now = main_text(self._store.documents.get(new.document))
        return None if before is None or now is None else changed_words(before, now)


def since_last_read(store: RunStore, run: Run) -> Diff | None:
    """Compares each page with its last copy. Returns None for a site's first run."""
    earlier = earlier_run(store.runs.all(), run.id)
    old = run.compared_with or (earlier and earlier.id)
    return Diff(store, old, run, diff_rows(store.db, run)) if old else None


def between(store: RunStore, old: Run, new: Run) -> Diff:
    """Compares just these two runs."""
    return Diff(store, old.id, new, Comparison(store.db, old, new, ()).rows())


def lost_field_warnings(store: RunStore, run: Run, rows: Iterable[DiffRow]) -> list[str]:
    """Fields that a host's pages no longer match. A host that was not read has lost none."""
    names = set(run.settings["SITEMAPPER_FIELDS"])
    if not names:
        return []
    matches = Figures(store.db, store.run).field_matches()
    unmatched = {host: names - set(matched) for host, matched in matches.items()}
    lost = []
    for row in rows:
        host = host_of(row.url)
        if row.carried or row.read_in is None or not unmatched.get(host):
            continue
        for old in store.contents.of(row.read_in, [row.key]).values():
            values = json.loads(old.fields)
            for name in [name for name in unmatched[host] if values.get(name)]:
                unmatched[host].remove(name)
                lost.append((host, name, old.url))
    return [
        f"The field {name} no longer matches anywhere on {host}, as it did on {url}. "
        "The site may have changed its layout."
        for host, name, url in sorted(lost)
    ]
