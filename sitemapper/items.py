"""The record: one for each page requested. docs/reference.md explains the keys."""

from enum import StrEnum
from typing import Any, NotRequired, TypedDict

EXTRAS = ("links", "images", "headers", "text", "html", "markdown", "metadata", "product")


class PageState(StrEnum):
    """What became of the request for a page. A 404 is fetched too."""

    FETCHED = "fetched"
    REDIRECTED = "redirected"
    FAILED = "failed"


class Record(TypedDict):
    """The item of one page. It is a plain dict, so a pipeline may add keys of its own."""

    url: str
    final_url: str
    depth: int | None
    status: int | None
    title: str
    links_found: int
    state: str
    error: str | None
    source: str | None
    redirects: list[dict[str, Any]]
    content_type: str | None
    bytes: int
    elapsed_ms: int
    fetched_at: str
    description: str
    canonical: str | None
    noindex: bool
    h1: list[str]
    h2: list[str]
    h3: list[str]
    content_hash: str | None
    not_modified: bool
    changed: bool
    fields: dict[str, str | list[str] | None]
    links: NotRequired[list[dict[str, Any]]]
    images: NotRequired[list[dict[str, Any]]]
    headers: NotRequired[dict[str, str]]
    text: NotRequired[str]
    html: NotRequired[str]
    markdown: NotRequired[str]
    metadata: NotRequired[dict[str, Any]]
    product: NotRequired[dict[str, str | None] | None]
