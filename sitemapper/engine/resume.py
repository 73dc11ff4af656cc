"""Choosing the run: a new one, one to resume, or the one that other workers are on."""

from dataclasses import dataclass
from enum import Enum, auto

from sitemapper.config.arguments import Arguments
from sitemapper.config.options import LIMITS, Options
from sitemapper.engine.workers import LEASE_SECONDS, Identity
from sitemapper.errors import SitemapperError
from sitemapper.store.database import Database
from sitemapper.store.hosts import Workers
from sitemapper.store.rows import Outcome, Review, Run
from sitemapper.store.runs import Runs, Terms, differing_settings
from sitemapper.store.sites import RunStore
from sitemapper.web.text import count
from sitemapper.web.timing import DAY, HOUR

# A rerun that comes later than this after a host was finished is the next job, and wants its news.
_FRESH_SECONDS = 600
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
    terms: Terms
    after_kill: bool = False


def open_run(
    db: Database,
    arguments: Arguments,
    options: Options,
    identity: Identity,
    login: list[str],
    *,
    delay_is_given: bool,
) -> ChosenRun:
    """`login` names the kinds of credentials that this process has."""
    terms = Terms(login, options.delay, options.per_host)

    def choose() -> ChosenRun:
        db.lock_site()
        workers = Workers(db)
        workers.declare_dead(identity.name)  # We hold the lock on its feeds, so it is gone.
        workers.bury_dead()
        has_company = bool(workers.alive().keys() - {identity.process})
        if db.shared:
            workers.beat(identity.process, identity.name, db.now() + LEASE_SECONDS)
        runs = Runs(db).all()
        choice = _Choice(db, arguments, options, terms, delay_is_given)
        if not runs:
            why = ", since there is none to resume" if arguments.resume else ""
            return choice.start(why)
        if has_company and runs[-1].outcome is None:
            return choice.join(runs[-1])
        return choice.resume_or_start(runs[-1])

    return db.transaction(choose)


@dataclass
class _Choice:
    """The three ways into a run, for one command. Each works inside a transaction."""

    db: Database
    arguments: Arguments
    options: Options
    terms: Terms
    delay_is_given: bool
    """Whether the command itself sets DOWNLOAD_DELAY."""

    def start(self, why: str = "", last: Run | None = None) -> ChosenRun:
        runs = Runs(self.db)
        starts = list(self.arguments.starts)
        number = runs.create(starts, self.options.stored(), self.db.now())
        runs.set_terms(number, self.terms)
        message = f"Starting run {number} of {self.arguments.site}{why}."
        after_kill = last is not None and last.outcome is None
        return ChosenRun(number, starts, Arrival.STARTED, message, self.terms, after_kill)

    def join(self, run: Run) -> ChosenRun:
        theirs = Runs(self.db).terms(run.id)
        differing = self._differences(run, may_rise=False)
        if unshared := sorted(set(theirs.login) ^ set(self.terms.login)):
            differing.append(f"login ({', '.join(unshared)})")
        if self.terms.delay < theirs.delay:
            differing.append(f"DOWNLOAD_DELAY ({theirs.delay:g})")
        if theirs.per_host and not self.terms.delay and self.options.per_host > theirs.per_host:
            differing.append(f"CONCURRENT_REQUESTS_PER_DOMAIN ({theirs.per_host})")
        site = self.arguments.site
        if differing or self.arguments.resume is False:
            raise SitemapperError(
                f"Other workers are on run {run.id} of {site}. To join them, give the "
                f"same {', '.join(differing) or 'resume'}; else use another -a site=NAME."
            )
        terms = theirs._replace(delay=self.terms.delay)
        message = f"Joining run {run.id} of {site}."
        return ChosenRun(run.id, run.starts, Arrival.JOINED, message, terms)

    def resume_or_start(self, last: Run) -> ChosenRun:
        if self.arguments.resume:
            return self._resume(last)
        if self.arguments.resume is False or not last.cut_short:
            return self.start(last=last)
        store = RunStore(self.db, last.id)
        progress = store.hosts.last_progress()
        obstacle = self._obstacle(last, progress)
        if obstacle:
            return self.start(f", since run {last.id} was cut short {obstacle}", last)
        self._refuse_without_login(last)

        stopped = store.figures.stopped_hosts()
        finished_at = [moment for host, moment in progress.items() if host not in stopped]
        is_stale = bool(finished_at) and max(finished_at) < self.db.now() - _FRESH_SECONDS
        if last.outcome != Outcome.STOPPED or not stopped or not is_stale:
            return self._resume(last)
        # A host that got no further than its carried-over pages starts afresh, or they would stay.
        continued = [host for host in stopped if progress.get(host, 0) >= last.started_at]
        self.terms = self.terms._replace(continued_hosts=continued)
        why = f", since run {last.id} has finished all hosts but {', '.join(list(stopped)[:3])}"
        return self.start(why, last)

    def _obstacle(self, last: Run, progress: dict[str, float]) -> str | None:
        """Says what keeps a run that was cut short from being resumed by itself."""
        hours = self.options.resume_hours
        worked_at = last.active_at
        if last.outcome == Outcome.STOPPED:  # Resumes that are turned away keep no run alive.
            worked_at = min(worked_at, max([last.started_at, *progress.values()]))
        age = self.db.now() - worked_at
        if age >= hours * HOUR or not hours:
            when = "a day" if age >= DAY else f"{hours:g} h"
            return f"over {when} ago (SITEMAPPER_RESUME_HOURS is {hours:g})"
        differing = self._differences(last, may_rise=True)
        if differing == ["SITEMAPPER_COOKIES"]:
            self._refuse_without_login(last)
        if differing:
            return f"with another {', '.join(differing)}"
        if self.terms.login and self._was_anonymous(last):
            return "without a login"
        return None

    def _was_anonymous(self, run: Run) -> bool:
        """A run from before store format 3 has no terms, and may have had a login."""
        terms = Runs(self.db).terms(run.id)
        return terms != Terms() and not terms.login

    def _refuse_without_login(self, run: Run) -> None:
        missing = [
            kind for kind in Runs(self.db).terms(run.id).login if kind not in self.terms.login
        ]
        if missing:
            raise SitemapperError(
                f"Run {run.id} of {self.arguments.site} was made with a login, and this command "
                f"lacks {', '.join(missing)}. Give it again, or start afresh with -a resume=no."
            )

    def _resume(self, last: Run) -> ChosenRun:
        self._refuse_without_login(last)
        store = RunStore(self.db, last.id)
        theirs = store.runs.terms(last.id)
        terms = self.terms._replace(continued_hosts=theirs.continued_hosts)
        age = _in_words(self.db.now() - last.started_at)
        site = self.arguments.site
        message = f"Resuming run {last.id} of {site}, whose records are up to {age} old"
        changed = [name for name in self._differences(last, may_rise=True) if name not in LIMITS]
        if changed:
            message += f" and were made with another {', '.join(changed)}"
        is_meant = self.arguments.resume and self.delay_is_given
        if terms.delay < theirs.delay and not is_meant:
            terms = terms._replace(delay=theirs.delay)
            message += (
                f". It keeps its DOWNLOAD_DELAY of {terms.delay:g} s, unless you give "
                "-a resume=yes with -s DOWNLOAD_DELAY"
            )
        starts = list(dict.fromkeys([*last.starts, *self.arguments.starts]))
        _reopen(store, last, starts, self.options)
        store.runs.set_terms(last.id, terms)
        was_killed = last.outcome is None
        return ChosenRun(last.id, starts, Arrival.RESUMED, f"{message}.", terms, was_killed)

    def _differences(self, run: Run, *, may_rise: bool) -> list[str]:
        names = self.options.differences(run.settings, may_rise=may_rise)
        if set(self.arguments.starts) != set(run.starts):
            names.insert(0, "start")
        return names


def _in_words(seconds: float) -> str:
    for unit, length in (("day", DAY), ("hour", HOUR), ("minute", 60)):
        if seconds >= 2 * length:
            return count(round(seconds / length), unit)
    return count(max(1, round(seconds)), "second")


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
