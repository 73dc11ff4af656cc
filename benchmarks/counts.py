"""What one more page costs, also in figures that do not vary with the machine's speed.

Each is the difference between a large crawl and a small one, so start-up is left out.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from pstats import Stats
from typing import NamedTuple

from benchmarks.measure import (
    ADDRESS,
    HERE,
    NO_LIMITS,
    OWN_SITE,
    Command,
    free_ports,
    generated_site,
    heading,
    measure,
    row,
    serving,
    sitemapper,
)

SMALL, LARGE = 500, 4_500


class Counts(NamedTuple):
    cpu: float
    calls: int
    statements: int
    """One that is run for many rows counts once."""


def _ours(url: str) -> Command:
    return sitemapper("crawl", "site", f"-astart={url}", *NO_LIMITS, *OWN_SITE)


def _bare(url: str) -> Command:
    return [sys.executable, HERE / "peers/with_bare_scrapy.py", url]


def _count(command: Command, folder: Path) -> Counts:
    """The profiler slows a crawl down, so the CPU is that of another."""
    cpu = measure(command, folder / "timed").cpu
    profile = folder / "profile"
    measure([command[0], "-m", "cProfile", "-o", profile, *command[1:]], folder / "profiled")
    calls = {name: figures[1] for name, figures in Stats(str(profile)).stats.items()}  # type: ignore[attr-defined]
    statements = (n for (_, _, name), n in calls.items() if "execute" in name and "sqlite3" in name)
    return Counts(cpu, sum(calls.values()), sum(statements))


def _crawls(crawler: Callable[[str], Command], folder: Path, size: int, runs: int) -> list[Counts]:
    (port,) = free_ports(1)
    folder.mkdir()
    with serving(generated_site("shop", size, folder / "server.log", port), port):
        return [_count(crawler(f"http://{ADDRESS}:{port}/p/0"), folder) for _ in range(runs)]


def run(folder: Path) -> None:
    heading("Crawl", "CPU a page", "Function calls a page", "SQL statements a page")
    for crawler, names in (
        (_bare, ["Scrapy's bare engine"]),
        (_ours, ["sitemapper", "sitemapper, again"]),
    ):
        small, large = (
            _crawls(crawler, folder / f"{crawler.__name__}{size}", size, len(names))
            for size in (SMALL, LARGE)
        )
        for name, few, many in zip(names, small, large, strict=True):
            cpu, calls, sql = ((b - a) / (LARGE - SMALL) for a, b in zip(few, many, strict=True))
            row(name, f"{cpu * 1000:.2f} ms", f"{calls:,.0f}", f"{sql:.1f}")
