"""A run in figures: the content of summary.json."""

import json
from collections import Counter, defaultdict
from typing import Any

from sitemapper.store.diffs import NEW_OR_CHANGED
from sitemapper.store.figures import Figures
from sitemapper.store.rows import Kind, Outcome, Reason, Run, State, Via
from sitemapper.store.sites import RunStore
from sitemapper.web.timing import iso

Summary = dict[str, Any]

COUNTERS = (
    *("raw_links", "not_http", "duplicate", "offsite", "too_deep", "queued", "fetched"),
    *("redirected", "redirect_skipped", "retried", "failed", "robots_disallowed"),
    *("skipped_stopped_host", "not_html", "html_bytes"),
)
_PAGE_SUMS = (
    *("pages", "not_modified", "changed", "bytes_saved", "html_bytes", "not_html", "raw_links"),
    *("not_http", "needs_rendering"),
)
_PARTIAL = {
    Outcome.RUNNING: "is still running",
    Outcome.LIMITED: "was cut by a limit",
    Outcome.STOPPED: "had to stop",
    Outcome.INTERRUPTED: "was interrupted",
    Outcome.FAILED: "failed",
}
_BY_A_LINK = (Via.LINK, Via.NOFOLLOW, Via.NO_RULE)


def run_of(store: RunStore) -> Run:
    return next(run for run in store.runs.all() if run.id == store.run)


def outcome_of(store: RunStore, run: Run) -> Outcome:
    if run.outcome:
        return Outcome(run.outcome)
    is_running = run.id == store.runs.all()[-1].id and store.db.in_use()
    return Outcome.RUNNING if is_running else Outcome.INTERRUPTED


def partial_notice(store: RunStore, run: Run, subject: str = "this") -> str | None:
    why = _PARTIAL.get(outcome_of(store, run))
    return why and f"Run {run.id} {why}, so {subject} is a partial view of the site."


def summarize(store: RunStore, site: str) -> Summary:
    run = run_of(store)
    figures = store.figures
    totals: Counter[str] = Counter()
    hosts: dict[str, dict[str, Any]] = defaultdict(_new_host)
    by_depth, by_status = _count_pages(figures, totals, hosts)
    skipped = _count_urls(figures, totals, hosts)
    _count_attempts(figures, totals, hosts)
    for name, why in store.hosts.stopped().items():
        hosts[name]["stopped"] = why

    totals["duplicate"] = max(0, totals["raw_links"] - totals["not_http"] - totals["first_found"])
    totals["redirect_skipped"] = figures.redirects_not_followed()
    totals["too_deep"] = skipped[Reason.TOO_DEEP]
    totals["robots_disallowed"] = skipped[Reason.ROBOTS]
    totals["skipped_stopped_host"] = skipped[Reason.STOPPED_HOST]
    if run.compared_with is not None:
        kinds = store.diffs.counts()
        totals["changed"] = sum(kinds[kind] for kind in NEW_OR_CHANGED)
    return {
        "site": site,
        "run": run.id,
        "outcome": str(outcome_of(store, run)),
        "started_at": iso(run.started_at),
        "finished_at": iso(run.finished_at) if run.finished_at else None,
        "start": run.starts,
        "pages": totals["pages"],
        "by_depth": _ordered(by_depth),
        "by_status": _ordered(by_status),
        "left_in_queue": totals["left"],
        "hosts": dict(sorted(hosts.items())),
        "counters": {name: totals[name] for name in COUNTERS},
        "skipped": dict(sorted(skipped.items())),
        "recrawl": {n: totals[n] for n in ("not_modified", "not_due", "bytes_saved", "changed")},
        "needs_rendering": totals["needs_rendering"],
        "fields": _field_matches(figures, run),
    }


def _new_host() -> dict[str, Any]:
    return {
        "pages": 0,
        "requests": 0,
        "statuses": {},
        "mean_ms": 0,
        "max_ms": 0,
        "bytes": 0,
        "urls_found": 0,
        "urls_dropped": 0,
        "stopped": None,
    }


def _count_pages(
    figures: Figures, totals: Counter[str], hosts: dict[str, dict[str, Any]]
) -> tuple[Counter[int | None], Counter[int | None]]:
    by_depth: Counter[int | None] = Counter()
    by_status: Counter[int | None] = Counter()
    for host, depth, status, state, *sums in figures.pages():
        totals.update(dict(zip(_PAGE_SUMS, sums, strict=True)))
        totals[state] += sums[0]
        by_depth[depth] += sums[0]
        by_status[status] += sums[0]
        hosts[host]["pages"] += sums[0]
    return by_depth, by_status


def _count_urls(
    figures: Figures, totals: Counter[str], hosts: dict[str, dict[str, Any]]
) -> Counter[str]:
    skipped: Counter[str] = Counter()
    for host, kind, state, reason, via, count in figures.urls():
        is_skipped = state != State.DONE and reason is not None
        is_left = state == State.QUEUED or reason == Reason.CEILING
        totals["left"] += count if is_left and kind != Kind.EXTERNAL else 0
        totals["first_found"] += count if via in _BY_A_LINK else 0
        totals["offsite"] += count if kind == Kind.EXTERNAL and via != Via.EMBED else 0
        totals["queued"] += count if kind == Kind.PAGE and is_left else 0
        if is_skipped and via not in (Via.GUESS, Via.MADE_UP):
            skipped[Reason.OFFSITE if kind == Kind.EXTERNAL else reason] += count
        if kind == Kind.PAGE:
            hosts[host]["urls_found"] += count
            hosts[host]["urls_dropped"] += count if is_skipped else 0
    totals["queued"] += totals["pages"]
    return skipped


def _count_attempts(
    figures: Figures, totals: Counter[str], hosts: dict[str, dict[str, Any]]
) -> None:
    time: Counter[str] = Counter()
    for name, status, count, retries, total_ms, max_ms, size in figures.attempts():
        host = hosts[name]
        time[name] += total_ms
        totals["retried"] += retries
        totals["answered_304"] += count if status == 304 else 0
        host["requests"] += count
        host["statuses"][json.dumps(status)] = count
        host["mean_ms"] = round(time[name] / host["requests"])
        host["max_ms"] = max(host["max_ms"], max_ms)
        host["bytes"] += size
    totals["not_due"] = max(0, totals["not_modified"] - totals["answered_304"])


def _ordered(counts: Counter[int | None]) -> dict[str, int]:
    return {json.dumps(n): counts[n] for n in sorted(counts, key=lambda n: (n is None, n))}


def _field_matches(figures: Figures, run: Run) -> dict[str, int]:
    names = run.settings["SITEMAPPER_FIELDS"]
    by_host = figures.field_matches().values() if names else ()
    return {name: sum(matches[name] for matches in by_host) for name in names}


def statuses(by_status: dict[str, int]) -> str:
    return ", ".join(f"{name}: {n:,}" for name, n in by_status.items()).replace("null", "no answer")
