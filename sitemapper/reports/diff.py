"""What changed between two runs, and what one of them could not tell."""

import json
from dataclasses import dataclass, field
from typing import Any

from sitemapper.reports.coverage import hidden, may_miss_links
from sitemapper.store.database import Database
from sitemapper.store.evidence import Evidence, Seen
from sitemapper.store.rows import Kind, Run, Stage, State
from sitemapper.web.headers import GONE

LISTS = ("added", "changed", "gone", "unlinked", "not_observed")

Entry = dict[str, Any]

_SHAPES_THE_TEXT = ("SITEMAPPER_CONTENT", "SITEMAPPER_RENDER")


@dataclass
class Diff:
    old: Run
    new: Run
    lists: dict[str, list[Entry]] = field(default_factory=lambda: {name: [] for name in LISTS})
    first_seen: int = 0
    """Pages that the old run could not see, so that they may or may not be new."""

    @property
    def settings(self) -> dict[str, dict[str, Any]]:
        """Those that differ."""
        old, new = ({"start": sorted(run.starts), **run.settings} for run in (self.old, self.new))
        differing = (name for name in new if old.get(name, new[name]) != new[name])
        return {name: {"old": old[name], "new": new[name]} for name in differing}


def compare(db: Database, old: Run, new: Run) -> Diff:
    diff = Diff(old, new)
    before, after = Evidence(db, old.id).seen(new.id), Evidence(db, new.id).seen(old.id)
    comparison = _Comparison(
        diff, before, after, hidden(db, old.id, new.id), may_miss_links(db, old.id, new.id)
    )
    for page in filter(_is_page, before.values()):
        if verdict := comparison.judge(page):
            diff.lists[verdict[0]].append({"url": page.url, **verdict[1]})

    unknown = [p for p in after.values() if _is_page(p) and not _is_page(before.get(p.key))]
    behind = hidden(db, new.id, old.id) if unknown else set()
    for page in unknown:
        end = _end(page, after)
        if _failed(end) or (end.status or 0) >= 400:
            continue
        earlier = before.get(page.key)
        if page.key in behind or (earlier and earlier.status and earlier.status < 400):
            diff.first_seen += 1
        else:
            diff.lists["added"].append(
                {"url": page.url, "status": page.status, "title": page.title}
            )
    for entries in diff.lists.values():
        entries.sort(key=lambda entry: entry["url"])
    return diff


@dataclass
class _Comparison:
    diff: Diff
    before: dict[int, Seen]
    after: dict[int, Seen]
    hidden: set[int]
    may_miss_links: bool

    def __post_init__(self) -> None:
        old, new = (run.settings["SITEMAPPER_FIELDS"] for run in (self.diff.old, self.diff.new))
        self._fields = [name for name in new if old.get(name) == new[name]]
        self._same_text_rules = self.diff.settings.keys().isdisjoint(_SHAPES_THE_TEXT)

    def judge(self, old: Seen) -> tuple[str, Entry] | None:
        new = self.after.get(old.key)
        old_end, new_end = _end(old, self.before), new and _end(new, self.after)
        was_there = not _failed(old_end) and old_end.status not in GONE
        if new is None or new_end is None or new.state != State.DONE or _failed(new_end):
            cause = new_end and (new_end.error or new_end.reason or "still queued")
            is_lost = was_there and (new is not None or (old.status or 0) < 400)
            return ("not_observed", {"detail": cause or "no way led to it"}) if is_lost else None
        if new_end.status in GONE and old_end.status not in GONE:
            return "gone", {"status": new_end.status}
        if new.kind != Kind.PAGE:
            return self._judge_check(new) if was_there else None
        if new.status in GONE:
            return None
        if _failed(old):
            changes = {"status": {"old": old.status, "new": new.status}}
            differs = old.status and old.status != new.status
            return ("changed", {"changes": changes}) if differs else None
        if old.stage < Stage.UNLINKED <= new.stage and not (
            old.key in self.hidden or self.may_miss_links
        ):
            return "unlinked", {"status": new.status, "detail": "only a sitemap leads to it"}
        changes = self._changes(old, new)
        return ("changed", {"changes": changes}) if changes else None

    def _judge_check(self, new: Seen) -> tuple[str, Entry]:
        if new.key in self.hidden:
            return "not_observed", {"detail": new.reason or "no way led to it"}
        if self.may_miss_links:
            return "not_observed", {"detail": "it answers, and may be linked from an unread page"}
        return "unlinked", {"status": new.status, "detail": "nothing links to it"}

    def _changes(self, old: Seen, new: Seen) -> Entry:
        pairs: dict[str, tuple[Any, Any]] = {"status": (old.status, new.status)}
        if old.target != new.target:
            pairs["redirect"] = (_url(old.target, self.before), _url(new.target, self.after))
        if old.status == new.status and not old.target:
            pairs["title"] = (old.title, new.title)
            pairs["canonical"] = (old.canonical, new.canonical)
            pairs["noindex"] = (bool(old.noindex), bool(new.noindex))
            if old.file and new.file:
                pairs["file"] = (old.file, new.file)
            if old.fields != new.fields:
                fields = [json.loads(page.fields or "{}") for page in (old, new)]
                pairs |= {f"fields.{n}": (fields[0].get(n), fields[1].get(n)) for n in self._fields}
            if self._same_text_rules:
                pairs["content_hash"] = (old.content_hash, new.content_hash)
        return {name: {"old": was, "new": now} for name, (was, now) in pairs.items() if was != now}


def _is_page(seen: Seen | None) -> bool:
    return seen is not None and seen.kind == Kind.PAGE and seen.state == State.DONE


def _failed(seen: Seen) -> bool:
    return seen.state == State.DONE and (seen.error is not None or seen.status is None)


def _end(seen: Seen, run: dict[int, Seen]) -> Seen:
    passed = {seen.key}
    while seen.target in run and seen.target not in passed:
        passed.add(seen.target)
        seen = run[seen.target]
    return seen


def _url(key: int | None, run: dict[int, Seen]) -> str | None:
    return run[key].url if key is not None and key in run else None
