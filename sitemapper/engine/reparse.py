"""Records from the archive instead of the network."""

from collections.abc import Iterator
from pathlib import Path

from sitemapper.config.options import Options
from sitemapper.engine.archive import read_copy
from sitemapper.engine.pages import link_rows, stored_headers
from sitemapper.items import Record
from sitemapper.store.pagerow import PageRow
from sitemapper.store.records import build_record, document_row
from sitemapper.store.sites import RunStore
from sitemapper.web.failures import FetchError
from sitemapper.web.urls import Resolver


class Reparser:
    """Makes a run's records again under today's settings. `missing` counts pages with no copy."""

    def __init__(self, options: Options, folder: Path) -> None:
        self._options = options
        self._folder = folder
        # A record shows no keys, so any identity will do.
        resolver = Resolver(options.canonicalizer(), hash)
        resolver.mask = options.without_tokens
        resolver.has_routes = options.may_render
        self._parser = options.parser(resolver)
        self.missing = 0

    def records(self, store: RunStore) -> Iterator[Record]:
        for page, document, _ in store.pages.whole():
            record = self._again(page)
            if record is None and page.document is not None:
                self.missing += 1
            if record is None:
                yield store.pages.record(page, document, self._options.extras)
            else:
                yield store.pages.with_signals(record)

    def _again(self, page: PageRow) -> Record | None:
        copy = read_copy(self._folder, page.archive)
        if copy is None:
            return None
        page.headers = page.headers or stored_headers(copy.headers)
        if page.document is None:
            return None
        try:
            document = self._parser.parse(
                copy.body, copy.url, copy.headers, rendered=copy.is_rendered
            )
        except FetchError:
            return None
        page.noindex = int(bool(document.facts.noindex))
        extras = self._options.extras
        links = link_rows(document.links, {})
        return build_record(page, document_row(document), extras, links)
