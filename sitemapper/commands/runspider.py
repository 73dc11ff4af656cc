"""scrapy runspider: `crawl` for a spider in a file, with the same log, Ctrl-C and exit codes."""

import argparse
import sys
from importlib import import_module
from pathlib import Path

from scrapy.utils.spider import iter_spider_classes

from sitemapper.commands import crawl
from sitemapper.commands.shared.output import exit_on_error
from sitemapper.errors import UsageError


class Command(crawl.Command):
    """Makes the file the project's only module of spiders, and crawls with its last one."""

    def syntax(self) -> str:
        return "FILE.py [options]"

    def short_desc(self) -> str:
        return "Run the spider in a file"

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        with exit_on_error():
            if len(args) != 1 or not Path(args[0]).is_file():
                raise UsageError("Name the spider's file: runspider FILE.py")
            path = Path(args[0]).resolve()
            sys.path.insert(0, str(path.parent))
            try:
                spiders = list(iter_spider_classes(import_module(path.stem)))
            except ImportError as error:
                raise UsageError(f"Cannot load {args[0]}: {error}") from None
            if not spiders:
                raise UsageError(f"{args[0]} has no spider.")
        self.settings.set("SPIDER_MODULES", [path.stem], "cmdline")
        super().run([spiders[-1].name], opts)
