"""A finding: one for each kind and URL."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Source(NamedTuple):
    """A page, stylesheet or sitemap that holds a link. With no element, it is a page's twin."""

    url: str
    text: str = ""
    element: str = ""
    in_content: bool | None = None
    """Whether the link lies in the page's main content, if that is known."""
    times: int = 1

    def as_json(self) -> dict[str, str]:
        return {"url": self.url, "text": self.text, "element": self.element}


@dataclass(slots=True)
class Finding:
    """A fault in a link, whose target is `url`, or in the page at `url`."""

    kind: str
    url: str
    status: int | None
    detail: str
    sources: list[Source] = field(default_factory=list)
    first_seen_run: int = 0
    runs_in_a_row: int = 1

    @property
    def name(self) -> str:
        """What it is known by from run to run."""
        return f"{self.kind} {self.url}"

    def as_json(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "url": self.url,
            "status": self.status,
            "detail": self.detail,
            "sources": [source.as_json() for source in self.sources],
            "first_seen_run": self.first_seen_run,
            "runs_in_a_row": self.runs_in_a_row,
        }
