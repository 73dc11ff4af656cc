"""scrapy runs"""

import argparse

from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.store.summary import summarize


class Command(StoreCommand):
    """Lists a site's runs."""

    writes = "runs"

    def short_desc(self) -> str:
        return "A site's stored runs, with their outcomes and figures for each host"

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        runs = self.runs if opts.run is None else [self.chosen_run(opts.run)]
        with self.db.snapshot():
            summaries = [summarize(self.store_of(run), self.site) for run in runs]
        self.write(opts, summaries)
