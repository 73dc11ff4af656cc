"""Choosing the run: a new one, one to resume, or the one that other workers are on."""

from dataclasses import dataclass
from enum import Enum, auto

from sitemapper.config.arguments import Arguments
from sitemapper.config.options import LIMITS, Options
from sitemapper.engine.workers import LEASE_SECONDS, Writer
from sitemapper.errors import SitemapperError
from sitemapper.store.database import Database
from sitemapper.store.hosts import Workers
from sitemapper.store.rows import Outcome, Review, Run
from sitemapper.store.runs import Runs
from sitemapper.store.settings import differing_settings
from sitemapper.store.sites import RunStore
from sitemapper.web.text import count
from sitemapper.web.timing import DAY, HOUR

_ASSETS = {
    "SITEMAPPER_CHECK_ASSETS",
    "SITEMAPPER_CHECK_EXTERNAL",
    "SITEMAPPER_DOWNLOAD_TYPES",
    "SITEMAPPER_AUDIT",
}


class Arrival(Enum):
    """How a process came to its run."""

    STARTED = auto()
    RESUMED = auto()
    JOINED = auto()


@dataclass(frozen=True)
class ChosenRun:
    """The run that this process works on."""

    number: int
    starts: list[str]
    arrival: Arrival
    message: str
    after_kill: bool = False


def open_run(db: Database, arguments: Arguments, options: Options, writer: Writer) -> ChosenRun:
    def choose() -> ChosenRun:
        db.lock_site()
        workers = Workers(db)
        workers.declare_dead(writer.name)  # We hold the lock on its feeds, so it is gone.
        workers.bury_dead()
        has_company = bool(workers.alive().keys() - {writer.process})
        if db.shared:
            workers.beat(writer.process, writer.name, db.now() + LEASE_SECONDS)
        runs = Runs(db).all()
        if not runs:
            why = ", since there is none to resume" if arguments.resume else ""
            return _start(db, arguments, options, why, after_kill=False)
        if has_company and runs[-1].outcome is None:
            return _join(runs[-1], arguments, options)
        return _resume_or_start(db, runs[-1], arguments, options)

    return db.transaction(choose)


def _start(
    db: Database, arguments: Arguments, options: Options, why: str, *, after_kill: bool
) -> ChosenRun:
    starts = list(arguments.starts)
    number = Runs(db).create(starts, options.stored(), db.now())
    message = f"Starting run {number} of {arguments.site}{why}."
    return ChosenRun(number, starts, Arrival.STARTED, message, after_kill)


def _join(run: Run, arguments: Arguments, options: Options) -> ChosenRun:
    differing = _differences(run, arguments, options, may_rise=False)
    if differing or arguments.resume is False:
        raise SitemapperError(
            f"Other workers are on run {run.id} of {arguments.site}. To join them, give the "
            f"same {', '.join(differing) or 'resume'}; else use another -a site=NAME."
        )
    message = f"Joining run {run.id} of {arguments.site}."
    return ChosenRun(run.id, run.starts, Arrival.JOINED, message)


def _resume_or_start(db: Database, last: Run, arguments: Arguments, options: Options) -> ChosenRun:
    was_killed = last.outcome is None
    differing = _differences(last, arguments, options, may_rise=True)
    if not arguments.resume:
        if arguments.resume is False or not last.cut_short:
            return _start(db, arguments, options, "", after_kill=was_killed)
        obstacle = _obstacle(last, differing, db.now(), options.resume_hours)
        if obstacle:
            why = f", since run {last.id} was cut short {obstacle}"
            return _start(db, arguments, options, why, after_kill=was_killed)

    starts = list(dict.fromkeys([*last.starts, *arguments.starts]))
    _reopen(RunStore(db, last.id), last, starts, options)
    age = _in_words(db.now() - last.started_at)
    message = f"Resuming run {last.id} of {arguments.site}, whose records are up to {age} old"
    changed = [name for name in differing if name not in LIMITS]
    if changed:
        message += f" and were made with another {', '.join(changed)}"
    return ChosenRun(last.id, starts, Arrival.RESUMED, f"{message}.", was_killed)


def _in_words(seconds: float) -> str:
    for unit, length in (("day", DAY), ("hour", HOUR), ("minute", 60)):
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return count(max(1, round(seconds)), "second")


def _obstacle(last: Run, differing: list[str], now: float, hours: float) -> str | None:
    """Says what keeps a run that was cut short from being resumed by itself."""
    age = now - last.active_at
    if age >= hours * HOUR or not hours:
        when = "a day" if age >= DAY else f"{hours:g} h"
        return f"over {when} ago (SITEMAPPER_RESUME_HOURS is {hours:g})"
    if differing:
        return f"with another {', '.join(differing)}"
    return None


def _differences(run: Run, arguments: Arguments, options: Options, *, may_rise: bool) -> list[str]:
    names = options.differences(run.settings, may_rise=may_rise)
    if set(arguments.starts) != set(run.starts):
        names.insert(0, "start")
    return names


def _reopen(store: RunStore, last: Run, starts: list[str], options: Options) -> None:
    settings = options.stored()
    differing = differing_settings(last.settings, settings)
    if not last.cut_short:
        store.hosts.forget_robots()
        if last.outcome == Outcome.FAILED:
            store.urls.requeue_starts()
    if _ASSETS.intersection(differing):
        store.runs.ask_for_review(last.id, Review.EMBEDDED)
    elif differing or starts != last.starts or not last.cut_short:
        store.runs.ask_for_review(last.id, Review.URLS)
    store.runs.reopen(last.id, starts, settings, store.db.now())
