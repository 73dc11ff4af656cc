"""scrapy report"""

import argparse

from sitemapper.commands.shared.output import format_of, tell, write
from sitemapper.commands.shared.storecommand import StoreCommand
from sitemapper.errors import UsageError, suggestion
from sitemapper.reports.model import SITEMAP_KINDS, FindingKind

_FORMATS = ("text", "json", "csv", "html")


class Command(StoreCommand):
    def short_desc(self) -> str:
        return "What is wrong with a site: broken links, redirects, sitemap gaps"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("--format", choices=_FORMATS, help="default: by the extension of -o, else text")
        add(
            "--fail-on",
            metavar="KIND,...",
            action="append",
            help=f"exit 4 if there is a finding of: {', '.join(FindingKind)}",
        )
        add("--new", action="store_true", help="only the findings that are new in this run")
        add("--allow-partial", action="store_true", help="let --fail-on pass a partial run")
        add("--all", action="store_true", help="as text, every finding and source")

    def check(self, args: list[str], opts: argparse.Namespace) -> None:
        super().check(args, opts)
        self._fatal = {kind.strip() for kinds in opts.fail_on or () for kind in kinds.split(",")}
        for kind in self._fatal.difference(FindingKind):
            raise UsageError(f"--fail-on has no {kind!r}. {suggestion(kind, FindingKind)}")

    def answer(self, args: list[str], opts: argparse.Namespace) -> None:
        from sitemapper.reports.formats import data, text
        from sitemapper.reports.history import remember_ages
        from sitemapper.reports.report import make_report
        from sitemapper.store.sites import RunStore

        store = RunStore(self.db, self.chosen_run(opts.run).id)
        ages = remember_ages(self.db, store.run)
        chosen = opts.format or format_of(opts.output, _FORMATS, "text")
        with self.db.snapshot():
            report = make_report(store, self.site, ages, only_new=opts.new)
            if chosen == "text":
                write(opts.output, text.report_text(report, whole=opts.all or bool(opts.output)))
            elif chosen == "html":
                from sitemapper.reports.formats import html  # It loads Jinja.

                write(opts.output, html.report_html(report, store))
            else:
                write(
                    opts.output, (data.report_json if chosen == "json" else data.report_csv)(report)
                )
        if report.caveat and (chosen != "text" or opts.output):
            tell(report.caveat)
        if "SITEMAPPER_SITEMAPS" in report.unchecked and self._fatal.intersection(SITEMAP_KINDS):
            tell("The run read no sitemaps to compare the site with. See SITEMAPPER_SITEMAPS.")
        if self._fatal:
            found = sum(finding.kind in self._fatal for finding in report.findings)
            self.exitcode = _gate(found, report.summary["outcome"], opts.allow_partial)


def _gate(found: int, outcome: str, allow_partial: bool) -> int:
    if found:
        tell(f"--fail-on found {found:,}.")
        return 4
    if outcome == "failed":
        return 1
    if outcome == "complete" or allow_partial:
        return 0
    tell(f"--fail-on found nothing, but the run is {outcome}. --allow-partial accepts that.")
    return 3
