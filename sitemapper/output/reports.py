"""Opening a run's report under the user's settings. Importing this loads every check."""

from collections.abc import Iterator
from contextlib import contextmanager

from scrapy.settings import BaseSettings

from sitemapper.audit.ignoring import Rule, read_rules
from sitemapper.audit.recording import auditing
from sitemapper.audit.report import Choices, Report
from sitemapper.audit.selection import Checks, select_checks
from sitemapper.config.parsers import read_ignore
from sitemapper.config.values import Values
from sitemapper.store.database import Database


def read_checks(settings: BaseSettings) -> tuple[Checks, list[Rule]]:
    """The checks to run, and the rules for the findings that the user accepts."""
    values = Values(settings)
    limits = values.mapping("SITEMAPPER_AUDIT_LIMITS")
    checks = select_checks(values.mapping("SITEMAPPER_CHECKS"), limits)
    return checks, read_rules(read_ignore(values, "SITEMAPPER_IGNORE"), checks)


@contextmanager
def open_report(db: Database, settings: BaseSettings, site: str, run: int) -> Iterator[Report]:
    """The run's findings are stored at the end, for the next report to use."""
    checks, rules = read_checks(settings)
    with auditing(db, checks) as auditor:
        yield Report(auditor, run, site, Choices(rules))
