"""The user's own fields (SITEMAPPER_FIELDS), taken with Scrapy's selectors."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from parsel import Selector

FieldValues = dict[str, str | list[str] | None]


@dataclass(frozen=True)
class Field:
    name: str
    xpath: str
    all: bool = False
    urls: re.Pattern[str] | None = None

    def value(self, page: Selector) -> str | list[str] | None:
        matches = page.xpath(self.xpath)
        if self.all:
            return [match.get().strip() for match in matches]
        return matches[0].get().strip() if matches else None


def extract_fields(fields: Iterable[Field], url: str, html: bytes) -> FieldValues:
    """A value for each field that applies to this URL. parsel runs only if one does."""
    wanted = [field for field in fields if field.urls is None or field.urls.search(url)]
    if not wanted:
        return {}
    page = Selector(text=html.decode() or "<html/>", type="html")
    return {field.name: field.value(page) for field in wanted}
