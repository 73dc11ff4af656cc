"""scrapy export"""

import argparse
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sitemapper.commands.shared.output import TABLE_FORMATS, format_of, tell, write, write_table
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.errors import SitemapperError, UsageError, suggestion

if TYPE_CHECKING:
    from sitemapper.reports.exports import SitemapPages


_WHAT = ("pages", "links", "skipped", "images", "files", "urls", "sitemap")


class Command(StoreCommand):
    def syntax(self) -> str:
        return f"{'|'.join(_WHAT)} [options]"

    def short_desc(self) -> str:
        return "Write out a run's pages, links, skipped URLs, images, files, URLs or sitemap"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument("--format", choices=TABLE_FORMATS, help="default: by -o, else jsonl")

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args or args[0] not in _WHAT:
            raise UsageError(f"Say what to export. {suggestion(''.join(args[:1]), _WHAT)}")
        super().check(args[1:], opts)

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.reports import exports
        from sitemapper.store.sites import RunStore

        run = self.chosen_run(opts.run)
        store = RunStore(self.db, run.id)
        if notice := self.notice(run):
            tell(notice)
        with self.db.snapshot():
            if args[0] == "urls":
                write(opts.output, exports.url_list(store))
            elif args[0] == "sitemap":
                _write_sitemap(opts.output, exports.SitemapPages(store, run))
            else:
                chosen = opts.format or format_of(opts.output, TABLE_FORMATS, "jsonl")
                write_table(
                    opts.output, chosen, exports.table(args[0], store, run, flat=chosen == "csv")
                )


def _write_sitemap(output: str | None, pages: "SitemapPages") -> None:
    from sitemapper.reports.formats import sitemap

    files = sitemap.urlsets(pages)
    first, second = next(files, None), next(files, None)
    if first is None:
        raise SitemapperError("The run has no indexable page, and a sitemap may not be empty.")
    if second is None:
        write(output, first)
    elif output in (None, "-"):
        raise UsageError("The sitemap needs several files. Name its index: -o sitemap.xml")
    else:
        path, urls = Path(str(output)), []
        for number, lines in enumerate(chain([first, second], files), 1):
            part = path.with_name(f"{path.stem}-{number}.xml")
            write(str(part), lines)
            urls.append(f"{pages.origin}/{quote(part.name)}")
        write(output, sitemap.index(urls))
        tell(f"{output} is an index of {len(urls)} files. Serve them all at {pages.origin}/")
    if pages.left_out:
        tell(f"Left out, for being too long or not on {pages.host}: {pages.left_out:,}")
