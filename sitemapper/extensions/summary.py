"""Ends the run, and says how it went: summary.json, and a few lines for a person."""

import json
import logging
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.settings import BaseSettings

from sitemapper.config.arguments import Arguments
from sitemapper.config.rerun import rerun_command
from sitemapper.crawl.session import Session
from sitemapper.errors import SitemapperError
from sitemapper.reports.closing import closing_lines
from sitemapper.reports.summary import summarize
from sitemapper.store.location import folder_name
from sitemapper.store.rows import Outcome
from sitemapper.web.text import without_passwords
from sitemapper.web.timing import iso
from sitemapper.wholefile import replacing

logger = logging.getLogger(__name__)


class Summary:
    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        self._session = Session.of(crawler)
        self._by_itself = False

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        summary = cls(crawler)
        crawler.signals.connect(summary.spider_closed, signals.spider_closed)
        crawler.signals.connect(summary.engine_stopped, signals.engine_stopped)
        return summary

    def spider_closed(self, reason: str) -> None:
        self._by_itself = reason == "finished"

    def engine_stopped(self) -> None:
        """By now the feeds are closed, so a failure to write them is known."""
        session = self._session
        session.lifecycle.finish(by_itself=self._by_itself)
        summary = {"site": session.arguments.site, "run": session.store.run}
        lines: list[str] = []
        try:
            with session.store.db.snapshot():
                summary = summarize(session.store, session.arguments.site) | self._ending()
                lines = closing_lines(session.store, summary, self._output(), self._rerun)
        except SitemapperError as error:
            session.lifecycle.fail(error)
        self._write(summary | self._ending())
        for line in lines:
            logger.info(line)
        session.store.db.close()

    def _ending(self) -> dict[str, Any]:
        """This process's, which other workers or a full disk may keep from being the run's."""
        session = self._session
        return {
            "outcome": str(session.lifecycle.outcome),
            "error": session.control.error and str(session.control.error),
            "finished_at": iso(session.frontier.clock.now()),
        }

    def _output(self) -> list[str]:
        feeds = [uri.replace("stdout:", "standard output") for uri in self._session.feeds]
        return [without_passwords(", ".join(feeds)), str(self._paths()[-1])]

    def _rerun(self, *changes: str) -> str:
        return rerun_command(self._session.arguments, changes)

    def _paths(self) -> list[Path]:
        folder, job = self._session.folder, self._session.arguments.job
        return [folder / "summary.json", *([_job_file(folder, job)] if job else [])]

    def _write(self, summary: dict[str, Any]) -> None:
        session = self._session
        for path in self._paths():
            try:
                _replace(path, summary)
            except OSError as error:
                failure = SitemapperError(f"Cannot write {path}: {error.strerror}.")
                session.lifecycle.fail(failure)


def write_failed_start(given: dict[str, str], settings: BaseSettings, error: Exception) -> None:
    """scrapyd shows no exit code, so a job that never opened a run leaves a summary too."""
    if not given.get("_job"):
        return
    site = None
    with suppress(SitemapperError):
        site = Arguments.read(given, settings).site
    folder = Path(str(settings["SITEMAPPER_DIR"])).expanduser() / (site or "")
    path = _job_file(folder, folder_name(given["_job"]))
    summary = {"site": site, "run": None, "outcome": str(Outcome.FAILED)}
    with suppress(OSError):
        if not path.exists():
            _replace(path, summary | {"error": without_passwords(str(error))})


def _job_file(folder: Path, job: str) -> Path:
    return folder / "jobs" / f"{job}.json"


def _replace(path: Path, summary: dict[str, Any]) -> None:
    text = json.dumps(summary, indent=2, ensure_ascii=False) + "\n"
    with replacing(path) as partial:
        partial.write_text(text, "utf-8")
