"""The few lines that end a crawl: how it went, what was cut, and what to do next."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from sitemapper.heuristics.views import LIMIT_NAME as VIEWS
from sitemapper.store.figures import Figures, Unread
from sitemapper.store.findings import Severity
from sitemapper.store.rows import Outcome, Reason, State, Via
from sitemapper.store.sites import RunStore
from sitemapper.store.summary import Summary, run_of, statuses
from sitemapper.watch.diff import lost_field_warnings
from sitemapper.watch.trust import alarms
from sitemapper.watch.wording import totals
from sitemapper.web.failures import Cause
from sitemapper.web.sitemaps import LISTS_NOTHING
from sitemapper.web.text import count, cut, size

if TYPE_CHECKING:
    from sitemapper.audit.report import Report

_MOST_OF_A_KIND = 3
_LONGEST_EXAMPLE = 200
_LIFTS = {Reason.CEILING: "CLOSESPIDER_PAGECOUNT", Reason.TOO_DEEP: "DEPTH_LIMIT"}


def warnings(store: RunStore) -> list[str]:
    """What must be said before all else: little was checked, or a field has stopped matching."""
    run = run_of(store)
    rows = store.diffs.all() if run.compared_with else ()
    return [*alarms(store, run), *lost_field_warnings(store, run, rows)]


def closing_lines(
    store: RunStore, summary: Summary, output: list[str], rerun: Callable[..., str]
) -> list[str]:
    """`rerun` makes the command that continues the run with the settings given."""
    figures = store.figures
    details = [
        *_recrawl(store, summary),
        *_cuts(figures, summary),
        *_sitemaps(figures),
        *_data(figures, summary),
        *_what_is_left(store, summary, rerun),
    ]
    if summary["pages"] and output[0]:
        details.append(f"Records: {output[0]}")
    details.append(f"Summary: {output[1]}")
    return [_headline(summary), *(f"  {line}" for line in details)]


def findings_line(report: "Report") -> str:
    """How many faults an audit has found."""
    errors, warnings, advice = map(report.total_of, Severity)
    found = f"Found {count(errors, 'error')} and {count(warnings, 'warning')}"
    if advice:
        found += f", with {count(advice, 'piece')} of advice"
    if report.alarms or report.summary["outcome"] != Outcome.COMPLETE:
        found += ", in the part that was checked"
    return f"{found}."


def _headline(summary: Summary) -> str:
    began, ended = (datetime.fromisoformat(summary[key]) for key in ("started_at", "finished_at"))
    took = timedelta(seconds=round((ended - began).total_seconds()))
    figures = f" ({statuses(summary['by_status'])})" if summary["pages"] else ""
    pages = count(summary["pages"], "page")
    return f"Run {summary['run']} {summary['outcome']}: {pages} in {took}{figures}."


def _recrawl(store: RunStore, summary: Summary) -> Iterator[str]:
    recrawl = summary["recrawl"]
    pages = summary["pages"]
    if summary["run"] == 1 or not pages:
        return
    asked = recrawl["not_modified"] - recrawl["not_due"]
    not_due = f", {recrawl['not_due']:,} were not due" if recrawl["not_due"] else ""
    yield (
        f"{recrawl['changed']:,} new or changed; {asked:,} answered 304 ({asked / pages:.0%})"
        f"{not_due}, which saved {size(recrawl['bytes_saved'])}."
    )
    earlier = run_of(store).compared_with
    counts = store.diffs.counts() if earlier else None
    if counts:
        yield f"Since run {earlier}: {totals(counts)}. `diff` has the details."


def _cuts(figures: Figures, summary: Summary) -> Iterator[str]:
    unread = figures.unread()
    unreachable = [each for each in unread if each.reason == Reason.ROBOTS and each.detail]
    skipped = dict(summary["skipped"])
    if Reason.OFFSITE in skipped:
        skipped[Reason.OFFSITE] -= figures.unchecked_outside_links()[0]  # Those are still queued.
    if unreachable:
        number = sum(each.number for each in unreachable)
        skipped[Reason.ROBOTS] -= number
        skipped["with no readable robots.txt"] = number
    reasons = [f"{number:,} {reason}" for reason, number in skipped.items() if number > 0]
    if reasons:
        yield f"Not requested: {', '.join(reasons)}. `export skipped` lists them."
    for each in unreachable[:_MOST_OF_A_KIND] if summary["outcome"] != Outcome.FAILED else ():
        urls = count(each.number, "URL")
        yield f"robots.txt cannot be read ({each.detail}), so {urls} went unvisited,"
        yield f"  such as {each.first}"
    for each in unread:
        yield from _cut_by_a_limit(each)


def _cut_by_a_limit(unread: Unread) -> Iterator[str]:
    urls = f"{count(unread.number, 'URL')}, such as {cut(unread.first, _LONGEST_EXAMPLE)}"
    if unread.reason == Reason.TRAP:
        yield f"The trap limit {unread.detail} cut {urls}"
        if unread.detail == VIEWS:
            yield "  Others of their form gave no new content."
        elif unread.detail != "sitemap_nesting":
            yield f"  If they are real: -s SITEMAPPER_TRAP_LIMITS='{{\"{unread.detail}\": 0}}'"
    elif unread.reason == Reason.ACTION:
        yield f"Left alone, since a request may change something: {urls}"
    elif unread.cause in (Cause.SCRIPT, Cause.HELD_BACK):
        yield f"Half drawn, so not observed: {urls}. `report` says why."
    elif unread.state == State.DONE and unread.cause in (Cause.TOO_LARGE, Cause.RENDER):
        yield f"Not read: {urls} ({unread.error})"
    elif unread.state == State.QUEUED and unread.cause:
        yield f"Put off by a fault on our side: {urls} ({unread.error})"


def _sitemaps(figures: Figures) -> Iterator[str]:
    files = figures.sitemaps()
    problems = []
    for file in files:
        is_no_news = file.state == State.QUEUED or (file.is_absent and file.via == Via.GUESS)
        if file.problem == LISTS_NOTHING or not (file.is_whole or is_no_news):
            problems.append(f"Sitemap {file.url}: {file.problem or file.status}.")
    if files:
        listed = figures.listed()
        found = listed or any(file.is_whole for file in files)
        yield f"The sitemaps list {count(listed, 'URL')}." if found else "No sitemap was found."
    yield from problems[:_MOST_OF_A_KIND]
    if len(problems) > _MOST_OF_A_KIND:
        yield f"{len(problems) - _MOST_OF_A_KIND:,} more sitemaps could not be read whole."


def _data(figures: Figures, summary: Summary) -> Iterator[str]:
    if summary["fields"]:
        matches = (f"{name} on {count(n, 'page')}" for name, n in summary["fields"].items())
        yield f"Fields matched: {', '.join(matches)}."
    urls, files = figures.files()
    if urls:
        yield f"Saved {count(files, 'file')} from {count(urls, 'URL')}. `export files` maps them."
    if shells := summary["needs_rendering"]:
        yield f"{count(shells, 'page')} may be empty without a browser. See SITEMAPPER_RENDER."


def _what_is_left(store: RunStore, summary: Summary, rerun: Callable[..., str]) -> Iterator[str]:
    figures = store.figures
    outcome = summary["outcome"]
    left = summary["left_in_queue"]
    stopped = list(figures.stopped_hosts().items())
    for host, why in stopped[:_MOST_OF_A_KIND]:
        yield f"{host} was stopped: {why}."
    if len(stopped) > _MOST_OF_A_KIND:
        yield f"{len(stopped) - _MOST_OF_A_KIND:,} more hosts were stopped."
    if outcome == Outcome.LIMITED:
        yield from _lifting(store, left, rerun)
    elif outcome in (Outcome.STOPPED, Outcome.INTERRUPTED) or summary["error"]:
        left += figures.unchecked_outside_links()[0]
        yield f"{count(left, 'URL')} left in the queue. To continue:" if left else "To continue:"
        yield f"  {rerun()}"


def _lifting(store: RunStore, left: int, rerun: Callable[..., str]) -> Iterator[str]:
    """How to go past the depth limit and the ceiling. Other limits have had their lines."""
    settings = run_of(store).settings
    reasons = store.figures.reasons()
    met = [f"{name}={settings[name]}" for reason, name in _LIFTS.items() if reasons[reason]]
    if met:
        urls = count(left + reasons[Reason.TOO_DEEP], "URL")
        yield f"{' and '.join(met)} left {urls}. To continue:"
        yield f"  {rerun(*(f'{name}=0' for name in _LIFTS.values() if settings[name]))}"
