"""scrapy export"""

import argparse
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from sitemapper.commands.shared.output import tell, write
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.config.inputs import Inputs
from sitemapper.errors import SitemapperError, UntrustedRun, UsageError, suggestion
from sitemapper.store.rows import Run
from sitemapper.store.sites import RunStore
from sitemapper.watch.trust import Trust
from sitemapper.web.text import count
from sitemapper.web.urls import host_of

if TYPE_CHECKING:
    from sitemapper.output.formats.sitemap import SitemapPages

_WHAT = (
    "pages",
    "inventory",
    "changes",
    "links",
    "skipped",
    "redirects",
    "images",
    "files",
    "urls",
    "sitemap",
    "markdown",
)
_FEED_OTHER_SYSTEMS = ("changes", "urls", "sitemap", "markdown")


class Command(StoreCommand):
    """Writes out what a run has stored."""

    writes = "table"

    def syntax(self) -> str:
        return f"{'|'.join(_WHAT)} [options]"

    def short_desc(self) -> str:
        return "Write out a run's pages, inventory, changes, links, images, sitemap and more"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.add_argument(
            "--allow-partial",
            action="store_true",
            help="write a sitemap or list of URLs although the run has missed much of the site",
        )

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        if not args or args[0] not in _WHAT:
            raise UsageError(f"Say what to export. {suggestion(''.join(args[:1]), _WHAT)}")
        super().check(args[1:], opts)
        if args[0] in ("urls", "sitemap"):
            self.writes = args[0]
        is_a_folder = opts.output not in (None, "-") and not opts.output.endswith(".md")
        if args[0] == "markdown" and (opts.format or not is_a_folder):
            raise UsageError("This writes a file for each page. Name only a folder: -o pages")

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.audit.crawled import CrawledSite
        from sitemapper.output import exports
        from sitemapper.output.formats.sitemap import SitemapPages

        run = self.chosen_run(opts.run)
        store = self.store_of(run)
        self.tell_if_partial(run)
        if args[0] == "inventory":
            self._write_inventory(run.id, opts)
            return
        with self.db.snapshot():
            trust = Trust(store, run)
            if args[0] in _FEED_OTHER_SYSTEMS:
                _refuse_if(trust.why_misleading(), opts)
            if args[0] == "urls":
                self.write(opts, store.evidence.working_urls())
            elif args[0] == "markdown":
                _write_markdown(Path(opts.output), store, run, self.inputs)
            elif args[0] == "sitemap":
                pages = SitemapPages(CrawledSite(store, run))
                # Without its first host, a run's sitemap would be that of its second.
                for url in filter(None, (run.starts[0], pages.origin)):
                    _refuse_if(trust.why_incomplete(host_of(f"{url}/")), opts)
                _write_sitemap(opts.output, pages, self.inputs)
            else:
                self.write(opts, exports.TABLES[args[0]](store, run))
            for alarm in trust.alarms:
                tell(alarm)

    def _write_inventory(self, run: int, opts: argparse.Namespace) -> None:
        from sitemapper.output.inventory import Inventory
        from sitemapper.output.reports import open_report

        with open_report(self.db, self.settings, self.site, run) as report:
            self.write(opts, Inventory(report).table())
            for alarm in report.alarms:
                tell(alarm)


def _refuse_if(why: str | None, opts: argparse.Namespace) -> None:
    if why and not opts.allow_partial:
        raise UntrustedRun(f"{why} So nothing was written. --allow-partial accepts the run.")


def _write_markdown(folder: Path, store: RunStore, run: Run, inputs: Inputs) -> None:
    from sitemapper.output.pagefiles import page_files

    if "markdown" not in run.settings["SITEMAPPER_EXTRAS"]:
        raise UsageError(f"Run {run.id} has no Markdown. Crawl with -s SITEMAPPER_EXTRAS=markdown")
    if folder.is_file():
        raise UsageError(f"-o {folder} is a file. Name a folder.")
    written = 0
    for name, text in page_files(store):
        inputs.protect_from("The page's file", folder / name)
        write(str(folder / name), [text])
        written += 1
    tell(f"Wrote {count(written, 'file')} to {folder}.")
    others = sum(1 for _ in folder.rglob("*.md")) - written
    if others > 0:
        tell(f"Left as they were, and of no page of this run: {count(others, 'other .md file')}.")


def _write_sitemap(output: str | None, pages: "SitemapPages", inputs: Inputs) -> None:
    from sitemapper.output.formats import sitemap

    files = sitemap.urlsets(pages)
    first = next(files, None)
    second = next(files, None)
    if first is None:
        raise SitemapperError("The run has no indexable page, and a sitemap may not be empty.")
    if second is None:
        write(output, first)
    elif output is None or output == "-":
        raise UsageError("The sitemap needs several files. Name its index: -o sitemap.xml")
    else:
        plain = Path(output.removesuffix(".gz"))
        ending = ".xml.gz" if output.endswith(".gz") else ".xml"
        urls = []
        for number, lines in enumerate(chain([first, second], files), 1):
            part = plain.with_name(f"{plain.stem}-{number}{ending}")
            inputs.protect_from("The sitemap's part", part)
            write(str(part), lines)
            urls.append(f"{pages.origin}/{quote(part.name)}")
        write(output, sitemap.index(urls))
        tell(f"{output} is an index of {len(urls)} files. Serve them all at {pages.origin}/")
    if pages.left_out:
        tell(f"Left out, for being too long or not on {pages.origin}: {pages.left_out:,}")
