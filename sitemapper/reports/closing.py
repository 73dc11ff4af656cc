"""The few lines that end a crawl: how it went, what was cut, and what to do next."""

from collections.abc import Callable, Iterator
from datetime import datetime, timedelta

from sitemapper.reports.summary import Summary, run_of
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Outcome, Reason, State, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.text import count, size

_MOST_OF_A_KIND = 3
_SITEMAP_HINTS: dict[str | None, str] = {Reason.OFFSITE: "its host is not in SITEMAPPER_HOSTS"}
_LIFTS = {Reason.CEILING: "CLOSESPIDER_PAGECOUNT", Reason.TOO_DEEP: "DEPTH_LIMIT"}


def closing_lines(
    store: RunStore, summary: Summary, output: list[str], rerun: Callable[..., str]
) -> list[str]:
    """`rerun` makes the command that continues the run with the settings given."""
    figures = Figures(store.db, store.run)
    details = [
        *(why_failed(figures) if summary["outcome"] == Outcome.FAILED else _unread(figures)),
        *_recrawl(summary),
        *_cuts(figures, summary),
        *_sitemaps(figures),
        *_data(figures, summary),
        *_what_is_left(store, figures, summary, rerun),
    ]
    if summary["pages"] and output[0]:
        details.append(f"Records: {output[0]}")
    details.append(f"Summary: {output[1]}")
    return [_headline(summary), *(f"  {line}" for line in details)]


def statuses(by_status: dict[str, int]) -> str:
    return ", ".join(f"{name}: {n:,}" for name, n in by_status.items()).replace("null", "no answer")


def _headline(summary: Summary) -> str:
    began, ended = (datetime.fromisoformat(summary[key]) for key in ("started_at", "finished_at"))
    took = timedelta(seconds=round((ended - began).total_seconds()))
    figures = f" ({statuses(summary['by_status'])})" if summary["pages"] else ""
    pages = count(summary["pages"], "page")
    return f"Run {summary['run']} {summary['outcome']}: {pages} in {took}{figures}."


def why_failed(figures: Figures) -> Iterator[str]:
    for url, status, error, reason, detail in (
        [] if figures.reached_a_start() else figures.start_failures()
    ):
        if reason == Reason.OFFSITE:
            yield f"The start URL redirects to another site. To map that one: -a start={url}"
        elif reason == Reason.ROBOTS and detail:
            yield f"{url} was not requested, since its robots.txt cannot be read: {detail}."
        elif reason == Reason.ROBOTS:
            yield f"robots.txt disallows {url}"
        elif reason:
            yield f"{url} was not requested: {reason} ({detail})."
        elif error or status:
            yield f"{url} failed: {error}." if error else f"{url} answered {status}."


def _unread(figures: Figures) -> Iterator[str]:
    unread = [cut for cut in figures.cuts(Reason.ROBOTS) if cut[0]]
    for error, number, example in unread[:_MOST_OF_A_KIND]:
        yield f"robots.txt cannot be read ({error}), so {count(number, 'URL')} went unvisited,"
        yield f"  such as {example}"


def _recrawl(summary: Summary) -> Iterator[str]:
    recrawl, pages = summary["recrawl"], summary["pages"]
    if summary["run"] > 1 and pages:
        asked = recrawl["not_modified"] - recrawl["not_due"]
        not_due = f", {recrawl['not_due']:,} were not due" if recrawl["not_due"] else ""
        yield (
            f"{recrawl['changed']:,} new or changed; {asked:,} answered 304 ({asked / pages:.0%})"
            f"{not_due}, which saved {size(recrawl['bytes_saved'])}."
        )


def _cuts(figures: Figures, summary: Summary) -> Iterator[str]:
    if skipped := summary["skipped"]:
        reasons = ", ".join(f"{number:,} {reason}" for reason, number in skipped.items())
        yield f"Not requested: {reasons}. `export skipped` lists them."
    for limit, number, example in figures.cuts(Reason.TRAP) if Reason.TRAP in skipped else ():
        yield f"The trap limit {limit} cut {count(number, 'URL')}, such as {example[:200]}"
        if limit != "sitemap_nesting":
            yield f"  To lift it: -s SITEMAPPER_TRAP_LIMITS='{{\"{limit}\": 0}}'"


def _sitemaps(figures: Figures) -> Iterator[str]:
    files = figures.sitemaps()
    problems = [
        f"Sitemap {file.url}: {_SITEMAP_HINTS.get(file.problem, file.problem) or file.status}."
        for file in files
        if not (
            file.is_whole
            or file.state == State.QUEUED
            or (file.is_absent and file.via == Via.GUESS)
        )
    ]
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
        yield f"{count(shells, 'page')} may be empty without JavaScript. See SITEMAPPER_RENDER."


def _what_is_left(
    store: RunStore, figures: Figures, summary: Summary, rerun: Callable[..., str]
) -> Iterator[str]:
    outcome, left, skipped = summary["outcome"], summary["left_in_queue"], summary["skipped"]
    stopped = list(figures.stopped_hosts().items())
    for host, why in stopped[:_MOST_OF_A_KIND]:
        yield f"{host} was stopped: {why}."
    if len(stopped) > _MOST_OF_A_KIND:
        yield f"{len(stopped) - _MOST_OF_A_KIND:,} more hosts were stopped."
    if outcome == Outcome.LIMITED:
        reasons, settings = figures.reasons(), run_of(store).settings
        met = [setting for reason, setting in _LIFTS.items() if reasons[reason]]
        limits = " and ".join(f"{setting}={settings[setting]}" for setting in met)
        yield f"{limits} left {count(left + skipped.get(Reason.TOO_DEEP, 0), 'URL')}. To continue:"
        yield f"  {rerun(*(f'{setting}=0' for setting in _LIFTS.values() if settings[setting]))}"
    elif outcome in (Outcome.STOPPED, Outcome.INTERRUPTED) or summary["error"]:
        yield f"{count(left, 'URL')} left in the queue. To continue:"
        yield f"  {rerun()}"
