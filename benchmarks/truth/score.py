"""What is known to be true of a site, and how a crawl's answers compare with it."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]


class Fault(NamedTuple):
    """A finding of one of these kinds, at a URL in which this pattern is found."""

    kinds: str
    """Separated by spaces."""
    url: str = ""

    def matches(self, finding: Json) -> bool:
        return finding["kind"] in self.kinds.split() and bool(re.search(self.url, finding["url"]))


class Change(NamedTuple):
    """Something that happens to the site between two crawls."""

    name: str
    command: Sequence[str]
    """The script's command, and its arguments after DIR."""
    news: Sequence[str] = ()
    """Patterns of the URLs that the diff must name. Each must match at least one."""
    may_name: Sequence[str] = ()
    """Patterns of other URLs that truly changed with them."""
    env: Mapping[str, str] = {}


@dataclass(frozen=True)
class Site:
    """A site to score."""

    name: str
    script: Path
    """Takes `build DIR` and `serve DIR`, and prints "ready" when it serves."""
    start: str
    real_pages: Mapping[str, int]
    """For a pattern of URL, how many pages of it the site has."""
    faults: Sequence[Fault] = ()
    also_true: Sequence[Fault] = ()
    """Findings that are right though nobody planted them. Any other finding counts as false."""
    changes: Sequence[Change] = ()
    settings: Mapping[str, str] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)


def missed_faults(site: Site, findings: list[Json]) -> list[Fault]:
    return [fault for fault in site.faults if not any(map(fault.matches, findings))]


def false_findings(site: Site, findings: list[Json]) -> list[Json]:
    true = [*site.faults, *site.also_true]
    return [finding for finding in findings if not any(fault.matches(finding) for fault in true)]


def lost_pages(site: Site, records: list[Json]) -> dict[str, int]:
    """For each pattern of which pages are missing, how many."""
    read = {record["final_url"] for record in records if record["status"] == 200}
    lost = {}
    for pattern, count in site.real_pages.items():
        found = sum(bool(re.search(pattern, url)) for url in read)
        if found < count:
            lost[pattern] = count - found
    return lost


def news_of(diff: Json) -> list[str]:
    """The URLs that a diff puts before its reader: echoes and new orders are folded away."""
    entries = [
        entry for name in ("added", "gone", "moved", "changed") for entry in diff.get(name, ())
    ]
    return [entry["url"] for entry in entries if entry.get("cause", "own") == "own"]


def missed_changes(change: Change, news: list[str]) -> list[str]:
    return [pattern for pattern in change.news if not any(re.search(pattern, url) for url in news)]


def false_changes(change: Change, news: list[str]) -> list[str]:
    true = [*change.news, *change.may_name]
    return [url for url in news if not any(re.search(pattern, url) for pattern in true)]
