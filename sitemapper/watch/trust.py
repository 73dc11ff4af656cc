"""How far a run, a host and a page can be trusted. Exports, diffs, gates and pruning all ask here.

A page is not observed if it failed, was refused or is a stand-in, and its last copy then stays.
A host is in doubt if that befell most of its pages. A run is as good as its hosts.
"""

import json
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from sitemapper.readers.facts import Facts
from sitemapper.store.diffs import DiffKind, DiffRow, Doubt
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Outcome, Reason, Run
from sitemapper.store.sites import RunStore
from sitemapper.store.summary import partial_notice
from sitemapper.watch.comparison import diff_rows, doubts_of
from sitemapper.watch.sides import NO_WAY
from sitemapper.watch.standins import is_most
from sitemapper.web.text import count
from sitemapper.web.urls import host_of

_FEW_WORDS = 50
_SEVERAL = 3
_NOTABLE_SHARE = 0.1
_MOST_NAMED = 3
_ENDED_BY_ITSELF = (Outcome.COMPLETE, Outcome.LIMITED, Outcome.STOPPED)


class Trust:
    """What may be concluded from one run."""

    def __init__(self, store: RunStore, run: Run) -> None:
        self._store = store
        self._run = run
        self._figures = store.figures

    @cached_property
    def alarms(self) -> list[str]:
        """Why little or nothing was checked, and the cure. No gate passes while there is one."""
        return self._run_alarms + _at_most([doubt.why for doubt in self._doubts.values()], "host")

    def believes(self, host: str) -> bool:
        """Whether what the run read on this host is the site, and not what stood in for it."""
        return host not in self._doubts or not self._doubts[host].is_misleading

    def why_misleading(self) -> str | None:
        """Says why no page of the run may be passed on. One host that is believed is enough."""
        if any(map(self.believes, self._read)):
            return None
        if self.alarms:
            return self.alarms[0]
        return f"Run {self._run.id} has read no page." if self._run.outcome else None

    def why_incomplete(self, host: str) -> str | None:
        """Says why a list of the host's pages would lack some that the user's limits admit."""
        if host in self._doubts:
            return self._doubts[host].why
        if self._run_alarms and len(self._read) <= 1:
            return self._run_alarms[0]
        if not self._has_finished(host):
            return partial_notice(self._store, self._run)
        missing = [row.url for row in self._unobserved if host_of(row.url) == host]
        if len(missing) >= max(_SEVERAL, _NOTABLE_SHARE * self._read.get(host, 0)):
            return f"{len(missing):,} known pages could not be read, such as {min(missing)}."
        return None

    @cached_property
    def _unobserved(self) -> list[DiffRow]:
        """The known pages that failed or lie behind a failure, and not behind a limit."""
        limits = {*Reason, NO_WAY} if self._run.outcome == Outcome.LIMITED else set(Reason)
        return [
            row
            for row in diff_rows(self._store.db, self._run)
            if row.kind in (DiffKind.FAILING, DiffKind.NOT_OBSERVED)
            and json.loads(row.entry).get("detail") not in limits
        ]

    @property
    def replaces_older_runs(self) -> bool:
        """Whether it saw some host as it is. Only such a run prunes, or counts as one to keep."""
        return any(self._has_finished(host) and host not in self._doubts for host in self._read)

    def _has_finished(self, host: str) -> bool:
        if self._run.outcome == Outcome.STOPPED:
            return host not in self._unfinished_hosts
        return self._run.outcome in _ENDED_BY_ITSELF

    @cached_property
    def _unfinished_hosts(self) -> set[str]:
        return self._figures.unfinished_hosts()

    @cached_property
    def _read(self) -> dict[str, int]:
        return self._figures.pages_read_by_host()

    @cached_property
    def _doubts(self) -> dict[str, Doubt]:
        doubts = doubts_of(self._store.db, self._run)
        if doubts is None:
            doubts = list(self._closed_from_the_start())
        return {doubt.host: doubt for doubt in doubts}

    def _closed_from_the_start(self) -> Iterator[Doubt]:
        """A first run has no earlier copies, so only a page's words can give it away."""
        keys = self._store.contents.saying_closed(self._run.id)
        notices = [page.url for page in self._store.contents.of(self._run.id, keys).values()]
        hosts = [host_of(url) for url in notices]
        for host, url in dict(zip(hosts, notices, strict=True)).items():
            if (
                self._run.settings["SITEMAPPER_FOLLOW_LINKS"]
                and hosts.count(host) == self._read[host]
            ):
                why = f"Nearly nothing was checked: {url} shows a maintenance page."
                yield Doubt(host, f"{why} Crawl again when the site is back.", is_misleading=True)

    @cached_property
    def _run_alarms(self) -> list[str]:
        figures = self._figures
        if self._run.outcome == Outcome.FAILED and not figures.reached_a_start():
            return [f"Nothing was checked. {why}" for why in _why_failed(figures)]
        settings = self._run.settings
        found = [*_kept_out(figures), *_only_by_script(figures, settings)]
        if settings["SITEMAPPER_FOLLOW_LINKS"] and not found and not self._doubts:
            found += _no_html(self._store, self._run, figures)
        return found


def alarms(store: RunStore, run: Run) -> list[str]:
    return Trust(store, run).alarms


def _at_most(sentences: list[str], noun: str) -> list[str]:
    more = len(sentences) - _MOST_NAMED
    rest = [f"The same holds for {count(more, f'more {noun}')}."] if more > 0 else []
    return sentences[:_MOST_NAMED] + rest


def _why_failed(figures: Figures) -> Iterator[str]:
    for url, status, error, reason, detail in figures.start_failures():
        if reason == Reason.OFFSITE:
            yield f"The start URL redirects to another site. To map that one: -a start={url}"
        elif reason == Reason.ROBOTS and detail:
            yield f"{url} was not requested, since its robots.txt cannot be read: {detail}."
        elif reason == Reason.ROBOTS:
            yield f"robots.txt disallows {url} (for a site of your own: -s ROBOTSTXT_OBEY=False)."
        elif reason:
            yield f"{url} was not requested: {reason} ({detail})."
        elif error:
            yield f"{url} failed: {error}."
        elif status:
            yield f"{url} answered {status}."


def _kept_out(figures: Figures) -> Iterator[str]:
    disallowed, refused = figures.pages_refused()
    unread = disallowed + refused
    read = figures.pages_read() if unread else 0
    if not is_most(unread, read):
        return
    share = f"Nearly nothing was checked: {read:,} of {read + unread:,} pages."
    if disallowed >= refused:
        yield (
            f"{share} robots.txt disallows {disallowed:,}. "
            "If the site is yours, crawl it with -s ROBOTSTXT_OBEY=False"
        )
    else:
        yield (
            f"{share} The server refused {refused:,}. Log in with -s SITEMAPPER_COOKIES=FILE, "
            "or have its owner let the crawler in."
        )


def _no_html(store: RunStore, run: Run, figures: Figures) -> list[str]:
    if not 0 < figures.pages_read() <= len(run.starts):
        return []
    answers = store.contents.working(run.id)
    if any(content.document and not content.is_empty for content in answers):
        return []
    first = answers[0]
    what = "an empty body" if first.is_empty else f"{first.content_type or 'no type'}, not HTML"
    return [
        f"No link was checked, since {first.url} answered with {what}. "
        "Open it in a browser, and give the address of a page: -a start=URL"
    ]


def _only_by_script(figures: Figures, settings: dict[str, Any]) -> Iterator[str]:
    lone = figures.lone_start_pages() if settings["SITEMAPPER_FOLLOW_LINKS"] else []
    found = [(url, _script_cure(packed, is_shell)) for url, packed, is_shell in lone]
    opening = "Only one page of its host was checked, since"
    sentences = [f"{opening} {url} leads on only by script. {cure}" for url, cure in found if cure]
    yield from _at_most(sentences, "start page")


def _script_cure(packed: str, is_shell: int) -> str | None:
    facts = Facts.unpack(packed)
    is_a_stub = facts.only_by_script == "redirect" and (facts.main_words or 0) < _FEW_WORDS
    if not facts.rendered and (is_shell or is_a_stub or facts.only_by_script == "routes"):
        return "Load it in a browser with -s SITEMAPPER_RENDER=."
    return None
