"""The user's own fields (SITEMAPPER_FIELDS), taken with Scrapy's selectors or from JSON-LD."""

import logging
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from re import Pattern
from typing import Any

from parsel import Selector
from parsel.utils import extract_regex

from sitemapper.readers.jsonld import find_values, read_json_ld
from sitemapper.readers.page import Page
from sitemapper.web.markup import Markup


@dataclass(frozen=True)
class Field:
    """One entry of SITEMAPPER_FIELDS. It has a `json_ld` path or an `xpath`, which CSS becomes."""

    name: str
    xpath: str = ""
    all: bool = False
    urls: re.Pattern[str] | None = None
    json_ld: tuple[str, ...] = ()
    re: Pattern[str] | None = None


class _Source:
    """A page as fields see it. Each view is made only if a field needs it."""

    def __init__(self, markup: Markup) -> None:
        self._markup = markup

    @cached_property
    def _selector(self) -> Selector:
        return Selector(text=self._markup.source() or "<html/>", type="html")

    @cached_property
    def _json_ld(self) -> list[Any]:
        return read_json_ld(self._markup)

    def value(self, field: Field) -> str | list[str] | None:
        matches = self._matches(field)
        if field.re:
            matches = [part for match in matches for part in _parts(field.re, match)]
        if field.all:
            return [match.strip() for match in matches]
        return matches[0].strip() if matches else None

    def _matches(self, field: Field) -> list[str]:
        if field.json_ld:
            return find_values(self._json_ld, field.json_ld)
        try:
            matches = self._selector.xpath(field.xpath)
        except Exception as error:  # A fault in a predicate shows only on a page that reaches it.
            _warn_once(field.name, str(error))
            return []
        if not field.all and not field.re:
            matches = matches[:1]
        return matches.getall()


def _parts(pattern: re.Pattern[str], text: str) -> list[str]:
    """The first group of each match, as Scrapy's `re` gives it."""
    parts = extract_regex(pattern, text)
    if pattern.groups > 1 and "extract" not in pattern.groupindex:
        return parts[:: pattern.groups]
    return parts


@lru_cache(maxsize=100)
def _warn_once(name: str, cause: str) -> None:
    logging.getLogger(__name__).warning("The field %s is left empty: %s", name, cause)


def read_fields(page: Page) -> None:
    """Takes a value for each field that applies to the page's URL."""
    source = _Source(page.markup)
    for field in page.parser.fields:
        if field.urls is None or field.urls.search(page.url.canonical):
            page.document.fields[field.name] = source.value(field)
