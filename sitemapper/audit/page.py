"""An HTML page, as the checks see it."""

import sys
from dataclasses import dataclass
from typing import Self

from sitemapper.readers.facts import Facts
from sitemapper.store.contents import Content
from sitemapper.store.database import Row

_NO_CONTENT = (204, 205)


@dataclass(slots=True)
class Page:
    """What a run read at one URL. A fact that its release did not collect is None."""

    key: int
    url: str
    status: int | None
    noindex: bool
    """To search engines, which is more than the record's `noindex`."""
    source: str | None
    document: int
    title: str
    content_hash: str | None
    canonical: str | None
    canonical_key: int | None
    is_shell: bool
    """It is an empty frame for a script to fill."""
    facts: Facts

    @classmethod
    def of_row(cls, row: Row) -> Self:
        page = cls(*row[:-1], Facts.unpack(row[-1]))  # type: ignore[call-arg]
        page.noindex = bool(page.noindex or page.facts.search_noindex)
        if page.canonical == page.url:
            page.canonical = page.url  # One string for both saves memory.
        if page.source:
            page.source = sys.intern(page.source)
        return page

    @classmethod
    def of_content(cls, content: Content) -> Self:
        address = (content.key, content.url, content.status, content.noindex, None)
        text = (content.document, content.title, content.content_hash)
        canonical = (content.canonical, content.canonical_key)
        return cls.of_row((*address, *text, *canonical, content.needs_rendering, content.facts))

    @property
    def names_another(self) -> bool:
        """Whether its canonical is another URL."""
        return self.canonical_key not in (None, self.key)

    @property
    def is_copy(self) -> bool:
        return self.names_another or bool(self.facts.search_noindex)

    @property
    def has_content(self) -> bool:
        """Whether a visitor stays on it. A refresh stub is a redirect, and no page of content."""
        return not self.facts.refresh and self.status not in _NO_CONTENT

    def has_expired(self, when: float) -> bool:
        return self.facts.unavailable_after is not None and self.facts.unavailable_after < when

    def opts_out(self, when: float) -> str | None:
        """Says how the page itself keeps search engines from indexing it at that time."""
        if self.status != 200:
            return f"it answers {self.status}"
        if self.facts.refresh:
            return f"it refreshes at once to {self.facts.refresh.url}"
        if self.noindex:
            return "noindex"
        if self.has_expired(when):
            return "its unavailable_after date has passed"
        if self.names_another:
            return f"its canonical is {self.canonical}"
        return None
