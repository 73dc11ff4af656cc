"""A finding: one for each kind and URL."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple


class FindingKind(StrEnum):
    """Worst first."""

    BROKEN = "broken"
    BROKEN_FRAGMENT = "broken_fragment"
    BAD_SITEMAP_ENTRY = "bad_sitemap_entry"
    BLOCKED = "blocked"
    NEEDS_RENDERING = "needs_rendering"
    REDIRECT = "redirect"
    ORPHAN = "orphan"
    NOT_IN_SITEMAP = "not_in_sitemap"
    DUPLICATE = "duplicate"
    MISSING_TITLE = "missing_title"


SITEMAP_KINDS = (FindingKind.BAD_SITEMAP_ENTRY, FindingKind.ORPHAN, FindingKind.NOT_IN_SITEMAP)

TITLES = {
    FindingKind.BROKEN: "Broken links",
    FindingKind.BROKEN_FRAGMENT: "Links to a missing #anchor",
    FindingKind.BAD_SITEMAP_ENTRY: "Bad sitemap entries",
    FindingKind.BLOCKED: "Links that could not be checked",
    FindingKind.NEEDS_RENDERING: "Pages that are empty without JavaScript",
    FindingKind.REDIRECT: "Links that redirect",
    FindingKind.ORPHAN: "In a sitemap, but not linked",
    FindingKind.NOT_IN_SITEMAP: "Missing from the sitemaps",
    FindingKind.DUPLICATE: "Pages with the same text",
    FindingKind.MISSING_TITLE: "Pages without a title",
}


class Source(NamedTuple):
    url: str
    text: str = ""
    element: str = ""


@dataclass(slots=True)
class Finding:
    kind: FindingKind
    url: str
    status: int | None
    detail: str
    sources: list[Source] = field(default_factory=list)
    first_seen_run: int = 0
    runs_in_a_row: int = 1

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": str(self.kind),
            "url": self.url,
            "status": self.status,
            "detail": self.detail,
            "sources": [source._asdict() for source in self.sources],
            "first_seen_run": self.first_seen_run,
            "runs_in_a_row": self.runs_in_a_row,
        }
