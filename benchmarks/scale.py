"""Memory and CPU as a site grows."""

import json
import os
from pathlib import Path
from typing import Any

from benchmarks import idle
from benchmarks.measure import (
    ADDRESS,
    NO_LIMITS,
    OWN_SITE,
    Cost,
    free_ports,
    generated_site,
    heading,
    measure,
    row,
    serving,
    sitemapper,
)

COMMANDS = (
    "report",
    "report -o report.html",
    "report -o audit.xlsx",
    "export inventory",
    "why /p/99999",
    "diff",
    *(f"export {what}" for what in ("pages", "pages -o pages.csv", "links", "sitemap -o map.xml")),
)


def _crawl(folder: Path, port: int, *more: str) -> tuple[Cost, dict[str, Any]]:
    start = f"-astart=http://{ADDRESS}:{port}/p/0"
    cost = measure(
        sitemapper("crawl", "site", start, "-asite=s", *NO_LIMITS, *OWN_SITE, *more), folder
    )
    return cost, json.loads((folder / "crawls/s/summary.json").read_text())


def queue(folder: Path) -> None:
    (port,) = free_ports(1)
    with serving(generated_site("queue", 1002, folder / "server.log", port), port):
        cost, summary = _crawl(folder, port, "-sCLOSESPIDER_PAGECOUNT=3000")
    heading("URLs queued", "Peak memory", "CPU")
    row(f"{summary['left_in_queue']:,}", f"{cost.peak_mb:.0f} MB", f"{cost.cpu:.0f} s")


def postgres(folder: Path) -> None:
    if not (url := os.environ.get("BENCHMARK_STORE")):
        print("Not run: BENCHMARK_STORE must be the postgresql:// URL of an empty database.")
        return
    import psycopg

    def stored() -> int:
        with psycopg.connect(url) as db:
            return int(db.execute("SELECT pg_database_size(current_database())").fetchall()[0][0])

    (port,) = free_ports(1)
    size = 10_000
    before = stored()
    with serving(generated_site("shop", size, folder / "server.log", port), port):
        on_sqlite, _ = _crawl(folder, port)
        on_postgres, summary = _crawl(folder, port, f"-sSITEMAPPER_STORE={url}")
    assert summary["pages"] == size
    heading("Store", "Crawler's CPU a page", "Pages a second", "Against SQLite", "Store, a page")
    for name, cost, grown in (
        ("SQLite", on_sqlite, (folder / "crawls/s/store.sqlite").stat().st_size),
        ("PostgreSQL", on_postgres, stored() - before),
    ):
        speed = (f"{size / cost.wall:,.0f}", f"{on_sqlite.wall / cost.wall:.2f}")
        row(name, f"{cost.cpu / size * 1000:.2f} ms", *speed, f"{grown / size:,.0f} B")
    print()
    idle.run(folder, url)


def run(folder: Path) -> None:
    heading("Crawl", "CPU", "CPU a page", "Pages a second", "Peak memory", "Store, a page")
    for size in (10_000, 100_000):
        (port,), work, stored, costs = free_ports(1), folder / str(size), 0, []
        with serving(generated_site("shop", size, folder / "server.log", port), port):
            for name in (f"{size:,} pages", "again, 1% changed"):
                cost, summary = _crawl(work, port)
                assert summary["pages"] == size
                before, stored = stored, (work / "crawls/s/store.sqlite").stat().st_size
                per_page, grown = f"{cost.cpu / size * 1000:.2f} ms", (stored - before) / size
                figures = (f"{size / cost.wall:,.0f}", f"{cost.peak_mb:.0f} MB", f"{grown:,.0f} B")
                row(name, f"{cost.cpu:.1f} s", per_page, *figures)
                costs.append(cost)
    print()
    heading("Command, at 100,000 pages", "CPU", "Of the first crawl's", "Peak memory")
    for command in COMMANDS:
        cost = measure(sitemapper(*command.split()), work)
        share = f"{cost.cpu / costs[0].cpu:.1%}"
        row(f"`{command}`", f"{cost.cpu:.1f} s", share, f"{cost.peak_mb:.0f} MB")
