"""What `report` and `why` cost as a site grows, with 20 dead links in the menu of every page."""

import sqlite3
from contextlib import closing
from pathlib import Path

from benchmarks.measure import (
    ADDRESS,
    NO_LIMITS,
    OWN_SITE,
    free_ports,
    generated_site,
    heading,
    measure,
    row,
    serving,
    sitemapper,
)

CRAWLED = (4_000, 40_000)
MULTIPLIED = (120_000, 1_000_000)
"""A crawl of these would take up to an hour, so the rows of the last crawl are copied."""
COMMANDS = ("report", "report", "report --by page", "why /p/3999")

# What differs in copy number :n of each table's rows. Keys are hashes, so a small step is unique.
_DOCUMENT = "document + :n * :size"
_COPIES = {
    "urls": {"id": "NULL", "key": "key + :n", "url": "url || '/' || :n", "document": _DOCUMENT},
    "pages": {
        "id": "NULL",
        "key": "key + :n",
        "final_key": "final_key + :n",
        "url": "url || '/' || :n",
        "final_url": "final_url || '/' || :n",
        "document": _DOCUMENT,
    },
    "documents": {
        "id": "id + :n * :size",
        "title": "title || :n",
        "content_hash": "content_hash || :n",
        "facts": """REPLACE(facts, '"main_hash":"', '"main_hash":"' || :n || ' ')""",
    },
    "link_lists": {"document": _DOCUMENT},
    "shared_links": {"id": "id + :n * :size * 1048576", "target": "target + :n"},
}


def crawl(folder: Path, size: int) -> None:
    (port,) = free_ports(1)
    folder.mkdir(parents=True, exist_ok=True)
    with serving(generated_site("dead menu", size, folder / "server.log", port), port):
        start = f"-astart=http://{ADDRESS}:{port}/p/0"
        measure(sitemapper("crawl", "site", start, "-asite=s", *NO_LIMITS, *OWN_SITE), folder)


def multiply(folder: Path, copies: range) -> None:
    size = CRAWLED[-1]
    firsts = {
        "urls": "document <= :size AND via <> 'start'",
        "documents": "id <= :size",
        "shared_links": "id < (:size + 1) * 1048576",
    }
    with closing(sqlite3.connect(folder / "crawls/s/store.sqlite")) as db, db:
        for table, changed in _COPIES.items():
            names = [
                name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])
            ]
            values = ", ".join(changed.get(name, name) for name in names)
            first = f"SELECT * FROM {table} WHERE {firsts.get(table, 'document <= :size')}"
            db.execute(f"CREATE TEMP TABLE first_{table} AS {first}", {"size": size})
            sql = f"INSERT INTO {table} SELECT {values} FROM first_{table}"
            db.executemany(sql, [{"n": n, "size": size} for n in copies])
        db.execute("DELETE FROM checked_runs")


def ask(folder: Path, size: int) -> None:
    costs = [measure(sitemapper(*command.split()), folder) for command in COMMANDS]
    row(f"{size:,}", *(f"{cost.cpu:.2f} s, {cost.peak_mb:.0f} MB" for cost in costs))


def run(folder: Path) -> None:
    heading("Pages", "The first `report`", *(f"`{command}`" for command in COMMANDS[1:]))
    for size in CRAWLED:
        crawl(folder / str(size), size)
        ask(folder / str(size), size)
    work, copies = folder / str(CRAWLED[-1]), 1
    for size in MULTIPLIED:
        multiply(work, range(copies, size // CRAWLED[-1]))
        copies = size // CRAWLED[-1]
        ask(work, size)
