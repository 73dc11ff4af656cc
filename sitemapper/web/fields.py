"""The user's own fields (SITEMAPPER_FIELDS), taken with Scrapy's selectors."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from parsel import Selector

FieldValues = dict[str, str | list[str] | None]


@dataclass(frozen=True)
class Field:
    """One entry of SITEMAPPER_FIELDS. A CSS selector has been turned into XPath."""

    name: str
    xpath: str
    all: bool = False
    urls: re.Pattern[str] | None = None

    def value(self, page: Selector) -> str | list[str] | None:
        try:
            matches = list(page.xpath(self.xpath))
        except Exception as error:  # A fault in a predicate shows only on a page that reaches it.
            _warn_once(self.name, str(error))
            matches = []
        if self.all:
            return [match.get().strip() for match in matches]
        return matches[0].get().strip() if matches else None


@lru_cache(maxsize=100)
def _warn_once(name: str, cause: str) -> None:
    logging.getLogger(__name__).warning("The field %s is left empty: %s", name, cause)


def extract_fields(fields: Iterable[Field], url: str, html: bytes) -> FieldValues:
    """A value for each field that applies to this URL. parsel runs only if one does."""
    wanted = [field for field in fields if field.urls is None or field.urls.search(url)]
    if not wanted:
        return {}
    page = Selector(text=html.decode() or "<html/>", type="html")
    return {field.name: field.value(page) for field in wanted}
