"""scrapy runs"""

import argparse

from sitemapper.commands.shared.output import format_of, write
from sitemapper.commands.shared.storecommand import StoreCommand

_FORMATS = ("text", "json")


class Command(StoreCommand):
    def short_desc(self) -> str:
        return "A site's stored runs, with their outcomes and figures for each host"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--format", choices=_FORMATS, help="default: text")

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.reports.formats import data, text
        from sitemapper.reports.summary import summarize
        from sitemapper.store.sites import RunStore

        runs = self.runs if opts.run is None else [self.chosen_run(opts.run)]
        with self.db.snapshot():
            summaries = [summarize(RunStore(self.db, run.id), self.site) for run in runs]
        as_json = (opts.format or format_of(opts.output, _FORMATS, "text")) == "json"
        write(opts.output, data.json_array(summaries) if as_json else text.runs_text(summaries))
