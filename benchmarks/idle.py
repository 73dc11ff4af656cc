"""What a PostgreSQL worker costs while all of its 5,000 hosts rest. It needs Linux's /proc."""

import os
import subprocess
import time
from pathlib import Path

from benchmarks.measure import (
    ADDRESS,
    NO_LIMITS,
    free_ports,
    generated_site,
    heading,
    row,
    serving,
    sitemapper,
)

HOSTS, SECONDS = 5_000, 40
_BACKEND = """SELECT pid FROM pg_stat_activity
              WHERE datname = current_database() AND backend_type = 'client backend'
                AND pid <> pg_backend_pid()"""


def run(folder: Path, store: str) -> None:
    """The generated site acts as a proxy, and each host rests after its robots.txt."""
    import psycopg

    (port,), log = free_ports(1), folder / "server.log"
    (folder / "hosts.txt").write_text("".join(f"http://h{n}.test/\n" for n in range(HOSTS)))
    settings = (f"-sSITEMAPPER_STORE={store}", f"-sSITEMAPPER_PROXY=http://{ADDRESS}:{port}")
    command = sitemapper(
        "crawl", "site", "-astart_file=hosts.txt", "-sDOWNLOAD_DELAY=500", *NO_LIMITS, *settings
    )
    with (
        serving(generated_site("shop", 1, log, port), port),
        subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as worker,
    ):
        while worker.poll() is None and len(log.read_text().splitlines()) < HOSTS:
            time.sleep(1)
        time.sleep(5)
        with psycopg.connect(store) as db:
            processes = [worker.pid, db.execute(_BACKEND).fetchall()[0][0]]
        before = list(map(_cpu_so_far, processes))
        time.sleep(SECONDS)
        after = list(map(_cpu_so_far, processes))
        worker.kill()
    heading(f"Idle, with {HOSTS:,} hosts", "Share of a core")
    for name, began, ended in zip(("The worker", "The database"), before, after, strict=True):
        row(name, f"{(ended - began) / SECONDS:.1%}")


def _cpu_so_far(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
