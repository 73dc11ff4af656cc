"""How much of the rate that politeness allows is reached, with slow hosts in the way."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from benchmarks.generated import LATENCY, SLOW_HOSTS
from benchmarks.measure import (
    ADDRESS,
    NO_LIMITS,
    free_ports,
    generated_site,
    heading,
    measure,
    peer,
    row,
    serving,
    sitemapper,
)

HOSTS, DELAY, SECONDS = 500, 1, 60


def run(folder: Path) -> None:
    (port,), log = free_ports(1), folder / "server.log"
    hosts = [f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(SLOW_HOSTS + HOSTS - 1)]
    hosts.append(ADDRESS)
    starts = [f"http://{host}:{port}/p/0" for host in hosts]
    stop = f"-sCLOSESPIDER_TIMEOUT={SECONDS + 2}"
    crawlers = {
        "sitemapper": sitemapper("crawl", "site", f"-astart={' '.join(starts)}", *NO_LIMITS, stop),
        "Stock Scrapy": peer("with_scrapy.py", str(DELAY), *starts),
    }
    heading("Crawler", "Requests a second", "Of what the delay allows", "Early requests")
    for name, command in crawlers.items():
        with serving(generated_site("hosts", 1000, log, port, hosts), port):
            measure(command, folder, codes=(0, 3), hosts=hosts)
        hits: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for host, began, ended, _ in map(str.split, log.read_text().splitlines()):
            hits[host].append((float(began), float(ended)))
        pairs = [pair for of_host in hits.values() for pair in pairwise(sorted(of_host))]
        early = sum(second[0] - first[1] < DELAY for first, second in pairs)
        times = [began for host in hosts[SLOW_HOSTS:] for began, _ in hits[host]]
        end = min(times) + SECONDS
        rate = sum(time < end for time in times) / SECONDS
        row(name, f"{rate:.0f}", f"{rate / (HOSTS / (DELAY + LATENCY)):.0%}", f"{early:,}")
