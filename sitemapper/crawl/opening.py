"""Starting a run, resuming one, or joining the workers on one."""

import socket
import sqlite3
from dataclasses import dataclass
from enum import Enum, auto
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from sitemapper.config.arguments import Arguments
from sitemapper.config.feeds import Feeds, numbered, path_of
from sitemapper.config.options import Options
from sitemapper.errors import SitemapperError
from sitemapper.frontier.workers import LEASE_SECONDS
from sitemapper.store.database import Database
from sitemapper.store.hosts import Workers
from sitemapper.store.rows import Outcome, Review, Run
from sitemapper.store.runs import Runs
from sitemapper.store.sites import RunStore
from sitemapper.store.sqlite import take_lock
from sitemapper.web.scope import Scope
from sitemapper.web.timing import DAY
from sitemapper.web.urls import host_of

_LIMITS = ("DEPTH_LIMIT", "CLOSESPIDER_PAGECOUNT")
_ASSETS = ("SITEMAPPER_CHECK_ASSETS", "SITEMAPPER_CHECK_EXTERNAL", "SITEMAPPER_DOWNLOAD_TYPES")


class Entry(Enum):
    STARTED = auto()
    RESUMED = auto()
    JOINED = auto()


@dataclass(frozen=True)
class Opening:
    run: int
    starts: list[str]
    entry: Entry
    message: str
    after_kill: bool = False


def claim_feeds(feeds: Feeds, folder: Path) -> tuple[Feeds, str, sqlite3.Connection]:
    """Feeds that no other worker on this machine writes, a name for them, and their lock."""
    for number in count(1):
        own = {numbered(uri, number): options for uri, options in feeds.items()}
        paths = (path for path in map(path_of, own) if path and "%(" not in str(path))
        first = next(
            (p for p in paths if p.is_file() or not p.exists()), folder / f"worker{number}"
        )
        path = first.absolute().with_name(f".{first.name}.lock")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            lock = take_lock(path)
        except (OSError, sqlite3.Error) as error:
            raise SitemapperError(f"Cannot write {path}: {error}.") from None
        if lock:
            name = f"{socket.gethostname()}:{path}".encode(errors="replace")
            return own, sha256(name).hexdigest()[:12], lock
    raise AssertionError


def scope_of(starts: list[str], options: Options, store: RunStore) -> Scope:
    hosts = (*map(host_of, starts), *options.hosts, *store.hosts.adopted())
    return Scope(hosts, options.allow, options.deny)


def open_run(
    db: Database, arguments: Arguments, options: Options, worker: str, feed: str
) -> Opening:
    def choose() -> Opening:
        db.lock_site()
        workers = Workers(db)
        workers.declare_dead(feed)  # We hold the feed's lock, so its last writer is gone.
        workers.bury_dead()
        opening = _choose(db, arguments, options, others=bool(workers.alive().keys() - {worker}))
        if db.shared:
            workers.beat(worker, feed, db.now() + LEASE_SECONDS)
        return opening

    return db.transaction(choose)


def _choose(db: Database, arguments: Arguments, options: Options, *, others: bool) -> Opening:
    runs, now, starts = Runs(db), db.now(), list(arguments.starts)
    last = next(reversed(runs.all()), None)
    if last and others and last.outcome is None:
        differing = _differences(last, starts, options.stored(), may_raise=False)
        if differing or arguments.resume is False:
            raise SitemapperError(
                f"Other workers are on run {last.id} of {arguments.site}. To join them, give the "
                f"same {', '.join(differing) or 'resume'}; else use another -a site=NAME."
            )
        return Opening(last.id, starts, Entry.JOINED, f"Joining run {last.id} of {arguments.site}.")

    after_kill = last is not None and last.outcome is None
    differing = _differences(last, starts, options.stored(), may_raise=True) if last else []
    why_not = _why_not_resume(last, arguments.resume, differing, now)
    if last is None or why_not is not None:
        run = runs.create(starts, options.stored(), now)
        message = f"Starting run {run} of {arguments.site}{why_not or ''}."
        return Opening(run, starts, Entry.STARTED, message, after_kill)

    starts = list(dict.fromkeys([*last.starts, *starts]))
    _resume(RunStore(db, last.id), last, starts, options)
    message = f"Resuming run {last.id} of {arguments.site}"
    if changed := [name for name in differing if name not in _LIMITS]:
        message += f", whose earlier records were made with another {', '.join(changed)}"
    return Opening(last.id, starts, Entry.RESUMED, f"{message}.", after_kill)


def _why_not_resume(
    last: Run | None, resume: bool | None, differing: list[str], now: float
) -> str | None:
    if last is None:
        return ", since there is none to resume" if resume else ""
    if resume is not None or not last.cut_short:
        return None if resume else ""
    if now - last.active_at >= DAY:
        return f", since run {last.id} was cut short over a day ago"
    if differing:
        return f", since run {last.id} was cut short with another {', '.join(differing)}"
    return None


def _differences(
    run: Run, starts: list[str], settings: dict[str, Any], *, may_raise: bool
) -> list[str]:
    names = [] if set(starts) == set(run.starts) else ["start"]
    for name, value in settings.items():
        before = run.settings.get(name, value)
        raised = may_raise and name in _LIMITS and (value == 0 or 0 < before < value)
        if value != before and not raised:
            names.append(name)
    return names


def _resume(store: RunStore, last: Run, starts: list[str], options: Options) -> None:
    settings = options.stored()
    if last.outcome == Outcome.FAILED and not last.cut_short:
        store.urls.requeue_starts()
    if not last.cut_short:
        store.hosts.forget_robots()
    if any(settings[name] != last.settings.get(name) for name in _ASSETS):
        store.runs.ask_for_review(last.id, Review.EMBEDDED)
    elif settings != last.settings or starts != last.starts or not last.cut_short:
        store.runs.ask_for_review(last.id, Review.URLS)
    store.runs.reopen(last.id, starts, settings, store.db.now())
