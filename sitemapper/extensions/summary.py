"""Saying how a run went: summary.json, and a few lines for a person."""

import json
import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitemapper.config.arguments import Arguments
from sitemapper.config.values import as_path
from sitemapper.engine.session import Component
from sitemapper.errors import SitemapperError, UsageError
from sitemapper.extensions.ending import RunEnding
from sitemapper.output.closing import closing_lines, findings_line, warnings
from sitemapper.output.feeds import STDOUT
from sitemapper.output.rerun import is_audit_command, report_command, rerun_command
from sitemapper.store.location import folder_name
from sitemapper.store.rows import Outcome
from sitemapper.store.summary import summarize
from sitemapper.web.text import without_passwords
from sitemapper.web.timing import iso
from sitemapper.wholefile import replacing

logger = logging.getLogger(__name__)

_FILE = "summary.json"


class Summary(Component):
    """Writes summary.json, and logs the closing lines, when the run's outcome is stored."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._paths = [self.session.folder / _FILE]
        if self.session.arguments.job:
            self._paths.append(_job_file(self.session.folder, self.session.arguments.job))
        crawler.signals.connect(self.engine_stopped, signals.engine_stopped)

    def engine_stopped(self) -> None:
        store = self.store
        site = self.session.arguments.site
        summary: dict[str, Any] = {"site": site, "run": store.run, "warnings": []}
        try:
            with store.db.snapshot():
                summary = summarize(store, site) | {"warnings": warnings(store)} | self._ending()
                lines = closing_lines(store, summary, self._output(), self._rerun)
        except SitemapperError as error:
            RunEnding.of(self.crawler).fail(error)
            lines = ["The store is out of reach. To continue:", f"  {self._rerun()}"]
            if self.control.error:
                lines = []  # The error says it all.
        for path in self._paths:
            try:
                _replace(path, summary | self._ending())
            except OSError as error:
                RunEnding.of(self.crawler).fail(
                    SitemapperError(f"Cannot write {path}: {error.strerror}.")
                )
        for warning in summary["warnings"]:
            logger.warning(warning)
        for line in lines:
            logger.info(line)
        if self.options.audit and lines and not self.control.error:
            for line in self._audit_lines():
                logger.info("  %s", line)

    def _audit_lines(self) -> Iterator[str]:
        """How many faults there are, and what to type next. Ctrl-C does not wait for the count."""
        from sitemapper.output.reports import open_report

        session = self.session
        outcome = session.lifecycle.outcome
        if outcome == Outcome.FAILED:
            return
        if outcome != Outcome.INTERRUPTED:
            db, site = session.store.db, session.arguments.site
            try:
                with open_report(db, self.crawler.settings, site, session.store.run) as report:
                    yield findings_line(report)
            except SitemapperError as error:
                yield f"The findings cannot be counted: {error}"
        if outcome == Outcome.INTERRUPTED or not is_audit_command(session.arguments):
            yield f"What to mend first: {report_command(session.arguments, '--by', 'page')}"
            yield f"A file to pass on: {report_command(session.arguments, '-o', 'report.html')}"

    def _ending(self) -> dict[str, Any]:
        """This process's, which other workers or a full disk may keep from being the run's."""
        error = self.control.error
        return {
            "outcome": str(self.session.lifecycle.outcome),
            "error": error and without_passwords(str(error)),
            "finished_at": iso(self.session.clock.date()),
        }

    def _output(self) -> list[str]:
        feeds = [uri.replace(STDOUT, "standard output") for uri in self.session.feeds.by_uri]
        return [without_passwords(", ".join(feeds)), str(self._paths[-1])]

    def _rerun(self, *changes: str) -> str:
        return rerun_command(self.crawler.spidercls.name, self.session.arguments, changes)


def write_failed_start(
    given: Mapping[str, Any], settings: BaseSettings, error: SitemapperError
) -> None:
    """For a crawl that ended before its first request.

    The last run's summary must not pass for this one's, unless the command was only mistyped.
    scrapyd shows no exit code, so a job always leaves a summary.
    """
    is_mistyped = isinstance(error, UsageError)
    if is_mistyped and not given.get("_job"):
        return
    site = None
    with suppress(SitemapperError):
        site = Arguments.read(given, settings).site
    folder = as_path(settings["SITEMAPPER_DIR"]) / (site or "")
    summary = {
        "site": site,
        "run": None,
        "outcome": str(Outcome.FAILED),
        "error": without_passwords(str(error)),
        "finished_at": iso(time.time()),
    }
    with suppress(OSError):
        if given.get("_job"):
            _replace(_job_file(folder, folder_name(given["_job"])), summary)
        if not is_mistyped and (folder / _FILE).exists():
            _replace(folder / _FILE, summary)


def _job_file(folder: Path, job: str) -> Path:
    return folder / "jobs" / f"{job}.json"


def _replace(path: Path, summary: dict[str, Any]) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False) + "\n"
    with replacing(path) as partial:
        partial.write_text(text, "utf-8", "replace")
