"""scrapy reparse"""

import argparse

from sitemapper.commands.shared.output import TABLE_FORMATS, format_of, tell, write_table
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.errors import SitemapperError


class Command(StoreCommand):
    def short_desc(self) -> str:
        return "A run's records again, from its archive and under today's settings"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--format", choices=TABLE_FORMATS, help="default: by -o, else jsonl")

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.config.arguments import apply_target, target_of
        from sitemapper.config.options import Options
        from sitemapper.crawl.reparse import Reparser
        from sitemapper.reports.exports import record_table
        from sitemapper.store.sites import RunStore

        assert self.settings is not None
        if target := target_of(self.site, self.settings):
            apply_target(target, self.settings)
        options, run = Options.read(self.settings), self.chosen_run(opts.run)
        if not run.settings["SITEMAPPER_ARCHIVE"]:
            raise SitemapperError(
                f"Run {run.id} has no archive. Crawl with -s SITEMAPPER_ARCHIVE=True to keep one."
            )
        if notice := self.notice(run):
            tell(notice)
        reparser = Reparser(options, self.location.folder(self.site))
        chosen = opts.format or format_of(opts.output, TABLE_FORMATS, "jsonl")
        records, fields = (
            reparser.records(RunStore(self.db, run.id)),
            [f.name for f in options.fields],
        )
        write_table(
            opts.output, chosen, record_table(records, options.extras, fields, flat=chosen == "csv")
        )
        if reparser.missing:
            raise SitemapperError(
                f"Pages with no readable copy in {self.location.folder(self.site) / 'archive'}, "
                f"whose records are as the crawl made them: {reparser.missing:,}"
            )
