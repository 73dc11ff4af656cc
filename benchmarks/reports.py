"""What `report` and `why` cost as a site grows, with 20 dead links in the menu of every page."""

import sqlite3
from concurrent.futures import ProcessPoolExecutor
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

CRAWLED = 4_000
MULTIPLIED = (100_000, 1_000_000)
"""A crawl of these would take up to an hour, so the rows of the small one are copied."""
ASKED = "/p/3999"
COMMANDS = {
    "The first `why`": f"why {ASKED}",
    "The first `report`": "report",
    "`report`": "report",
    "`report --by page`": "report --by page",
    "`report -o r.md`": "report -o r.md",
    "`why`": f"why {ASKED}",
    "`why`, of no page": f"why {ASKED}x",
}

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


def crawl(folder: Path) -> None:
    (port,) = free_ports(1)
    folder.mkdir(parents=True, exist_ok=True)
    with serving(generated_site("dead menu", CRAWLED, folder / "server.log", port), port):
        start = f"-astart=http://{ADDRESS}:{port}/p/0"
        measure(sitemapper("crawl", "site", start, "-asite=s", *NO_LIMITS, *OWN_SITE), folder)


def multiply(folder: Path, copies: range) -> None:
    """No copy links to the page that `why` is asked about, so it cannot stop its search early."""
    firsts = {
        "urls": "document <= :size AND via <> 'start'",
        "documents": "id <= :size",
        "shared_links": "id < (:size + 1) * 1048576 AND url NOT LIKE :asked",
        "link_lists": """document <= :size AND document NOT IN (
                             SELECT document FROM links WHERE url LIKE :asked)""",
    }
    with closing(sqlite3.connect(folder / "crawls/s/store.sqlite")) as db, db:
        db.execute("PRAGMA cache_size = -500000")
        for table, changed in _COPIES.items():
            names = [
                name for (name,) in db.execute("SELECT name FROM pragma_table_info(?)", [table])
            ]
            values = ", ".join(changed.get(name, name) for name in names)
            first = f"SELECT * FROM {table} WHERE {firsts.get(table, 'document <= :size')}"
            chosen = {"size": CRAWLED, "asked": f"%{ASKED}"}
            db.execute(f"CREATE TEMP TABLE first_{table} AS {first}", chosen)
            sql = f"INSERT INTO {table} SELECT {values} FROM first_{table}"
            db.executemany(sql, [{"n": n, "size": CRAWLED} for n in copies])
        db.execute("DELETE FROM checked_runs")


def ask(folder: Path, size: int) -> None:
    costs = [measure(sitemapper(*command.split()), folder) for command in COMMANDS.values()]
    row(f"{size:,}", *(f"{cost.cpu:.2f} s, {cost.peak_mb:.0f} MB" for cost in costs))


def run(folder: Path) -> None:
    heading("Pages", *COMMANDS)
    crawl(folder)
    ask(folder, CRAWLED)
    copies = 1
    for size in MULTIPLIED:
        # In a process of its own, since a command's peak memory starts from that of its parent.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(multiply, folder, range(copies, size // CRAWLED)).result()
        copies = size // CRAWLED
        ask(folder, size)
