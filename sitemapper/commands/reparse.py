"""scrapy reparse"""

import argparse

from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.config.options import Options
from sitemapper.errors import SitemapperError


class Command(StoreCommand):
    """Makes a run's records again, with no request."""

    writes = "table"

    def short_desc(self) -> str:
        return "A run's records again, from its archive and under today's settings"

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.engine.archive import Reparser
        from sitemapper.output.exports import record_table

        options = Options.read(self.settings)
        run = self.chosen_run(opts.run)
        if not run.settings["SITEMAPPER_ARCHIVE"]:
            raise SitemapperError(
                f"Run {run.id} has no archive. Crawl with -s SITEMAPPER_ARCHIVE=True to keep one."
            )
        self.tell_if_partial(run)
        folder = self.location.folder(self.site)
        reparser = Reparser(options, folder)
        records = reparser.records(self.store_of(run))
        fields = [field.name for field in options.fields]
        self.write(opts, record_table(records, options.extras, fields))
        if reparser.missing:
            raise SitemapperError(
                f"Pages with no readable copy in {folder / 'archive'}, "
                f"whose records are as the crawl made them: {reparser.missing:,}"
            )
