"""How much of the rate that politeness allows is reached, with slow hosts in the way."""

from collections import defaultdict
from itertools import pairwise, product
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
ADDRESSES = [f"127.0.{1 + n // 250}.{1 + n % 250}" for n in range(SLOW_HOSTS + HOSTS - 1)]
ADDRESSES.append(ADDRESS)
KINDS = {"Small, with 2 new URLs": "hosts of small pages", "6 kB, with 25 new URLs": "hosts"}


def run(folder: Path) -> None:
    (port,), log = free_ports(1), folder / "server.log"
    starts = [f"http://{host}:{port}/p/0" for host in ADDRESSES]
    stop = f"-sCLOSESPIDER_TIMEOUT={SECONDS + 2}"
    crawlers = {
        "sitemapper": sitemapper("crawl", "site", f"-astart={' '.join(starts)}", *NO_LIMITS, stop),
        "Stock Scrapy": peer("with_scrapy.py", str(DELAY), *starts),
    }
    heading("Pages", "Crawler", "Requests a second", "Of what the delay allows", "Early", "CPU")
    for (pages, kind), (name, command) in product(KINDS.items(), crawlers.items()):
        with serving(generated_site(kind, 1000, log, port, ADDRESSES), port):
            cost = measure(command, folder / kind, codes=(0, 3), hosts=ADDRESSES)
        rate, early = read_log(log)
        share = rate / (HOSTS / (DELAY + LATENCY))
        row(pages, name, f"{rate:.0f}", f"{share:.0%}", f"{early:,}", f"{cost.cpu / cost.wall:.0%}")


def read_log(log: Path) -> tuple[float, int]:
    """Returns the fast hosts' requests a second, and how many requests came before their time."""
    hits: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for host, began, ended, _ in map(str.split, log.read_text().splitlines()):
        hits[host].append((float(began), float(ended)))
    pairs = [pair for of_host in hits.values() for pair in pairwise(sorted(of_host))]
    early = sum(second[0] - first[1] < DELAY for first, second in pairs)
    times = [began for host in ADDRESSES[SLOW_HOSTS:] for began, _ in hits[host]]
    end = min(times) + SECONDS
    return sum(time < end for time in times) / SECONDS, early
