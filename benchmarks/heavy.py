"""How long one heavy page holds up the crawl of another host."""

from itertools import pairwise
from pathlib import Path

from benchmarks.generated import HEAVY_PAGES
from benchmarks.measure import (
    ADDRESS,
    NO_LIMITS,
    free_ports,
    generated_site,
    heading,
    measure,
    row,
    serving,
    sitemapper,
)

OTHER_HOST = "127.0.0.3"
DELAY = 0.05


def run(folder: Path) -> None:
    heading("Page", "Longest pause of another host", "The same on a recrawl", "Peak memory")
    for number, name in enumerate(HEAVY_PAGES):
        (port,) = free_ports(1)
        hosts = [OTHER_HOST, ADDRESS]
        starts = f"-astart=http://{OTHER_HOST}:{port}/p/0 http://{ADDRESS}:{port}/heavy"
        seconds = 25 if "links" in name else 5
        settings = (f"-sDOWNLOAD_DELAY={DELAY}", f"-sCLOSESPIDER_TIMEOUT={seconds}")
        command = sitemapper("crawl", "site", starts, "-aresume=no", *NO_LIMITS, *settings)
        log = folder / "server.log"
        pauses = []
        peak = 0.0
        for _ in ("first crawl", "recrawl"):
            with serving(generated_site("heavy", number, log, port, hosts), port):
                cost = measure(command, folder / str(number), codes=(0, 3), hosts=hosts)
            pauses.append(f"{_longest_pause(log):.2f} s")
            peak = max(peak, cost.peak_mb)
        row(name, *pauses, f"{peak:.0f} MB")


def _longest_pause(log: Path) -> float:
    """The log's last request counts too, in case the other host never got another."""
    hits = [line.split() for line in log.read_text().splitlines()]
    times = [float(began) for host, began, _, _ in hits if host == OTHER_HOST]
    times.append(float(hits[-1][1]))
    return max(later - earlier for earlier, later in pairwise(times)) - DELAY
