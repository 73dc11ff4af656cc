"""CPU for three of Debian's manuals, beside the peers, and for crawling them again."""

import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.measure import (
    ADDRESS,
    NO_LIMITS,
    OWN_SITE,
    Command,
    free_ports,
    heading,
    measure,
    node_peer,
    peer,
    row,
    serving,
    sitemapper,
)

ROUNDS = 3
MANUALS = {
    "python3.11-doc": "/usr/share/doc/python3.11/html",
    "python-django-doc": "/usr/share/doc/python-django-doc/html",
    "postgresql-doc-15": "/usr/share/doc/postgresql-doc-15/html",
}
WGET2 = ("wget2", "-rql0", "--delete-after", "--max-threads=8", "--reject=png,js,css")
AGAIN = "sitemapper, second run"
CRAWLERS: dict[str, Callable[[str], Command]] = {
    "sitemapper": lambda url: sitemapper("crawl", "site", f"-astart={url}", *NO_LIMITS, *OWN_SITE),
    AGAIN: lambda url: CRAWLERS["sitemapper"](url),
    "Stock Scrapy": lambda url: peer("with_scrapy.py", "0", url),
    "Crawlee": lambda url: peer("with_crawlee.py", url),
    "advertools": lambda url: peer("with_advertools.py", url),
    "spider-rs": lambda url: node_peer("with_spider_rs.cjs", url),
    "wget2": lambda url: [*WGET2, url],
}
NGINX = """daemon off; pid {0}/pid; events {{}}
http {{
    types {{ text/html html; }}
    default_type application/octet-stream;
    keepalive_requests 100000;
    log_not_found off;
    log_format short '$status $body_bytes_sent $uri';
    access_log {0}/access.log short;
    client_body_temp_path {0}; proxy_temp_path {0}; fastcgi_temp_path {0};
    uwsgi_temp_path {0}; scgi_temp_path {0};
    {1}
}}"""


class Crawl(NamedTuple):
    cpu: float
    pages: set[str]
    sent: int


def run(folder: Path) -> None:
    nginx = shutil.which("nginx") or shutil.which("/usr/sbin/nginx")
    has_programs = shutil.which("wget2") and shutil.which("npm")
    if not (nginx and has_programs and all(Path(path).is_dir() for path in MANUALS.values())):
        sys.exit(f"First: apt install nginx-light npm wget2 {' '.join(MANUALS)}")
    ports = dict(zip(MANUALS, free_ports(len(MANUALS)), strict=True))
    servers = (f"server {{ listen {ADDRESS}:{ports[m]}; root {MANUALS[m]}; }}" for m in MANUALS)
    (folder / "nginx.conf").write_text(NGINX.format(folder / "nginx", "\n".join(servers)))
    (folder / "nginx").mkdir()

    crawls: dict[tuple[str, str], list[Crawl]] = {(c, m): [] for c in CRAWLERS for m in MANUALS}
    with serving([nginx, "-e", "stderr", "-c", folder / "nginx.conf"], max(ports.values())):
        # They take turns, so that a slow spell of the machine meets them all.
        for manual in [*MANUALS] * ROUNDS:
            for crawler in CRAWLERS:
                crawls[crawler, manual].append(_crawl(crawler, ports[manual], folder))
    _print(crawls)


def _crawl(crawler: str, port: int, folder: Path) -> Crawl:
    log = folder / "nginx/access.log"
    log.write_text("")
    if crawler != AGAIN:
        shutil.rmtree(folder / "work", ignore_errors=True)
    command = CRAWLERS[crawler](f"http://{ADDRESS}:{port}/index.html")
    cost = measure(command, folder / "work", codes=(0, 8))  # 8 is wget2's "met a 404".
    hits = [line.split(" ", 2) for line in log.read_text().splitlines()]
    pages = {
        path for status, _, path in hits if status in ("200", "304") and path.endswith(".html")
    }
    return Crawl(cost.cpu, pages, sum(int(size) for _, size, _ in hits))


def _print(crawls: dict[tuple[str, str], list[Crawl]]) -> None:
    cpu = {key: median(crawl.cpu for crawl in rounds) for key, rounds in crawls.items()}
    totals = {crawler: sum(cpu[crawler, manual] for manual in MANUALS) for crawler in CRAWLERS}
    every = {m: set().union(*(crawls[c, m][0].pages for c in CRAWLERS)) for m in MANUALS}
    heading("Crawler", *MANUALS, "Together", "Against sitemapper", "HTML pages", "Bodies sent")
    for crawler, total in totals.items():
        found = {m: min(len(crawl.pages) for crawl in crawls[crawler, m]) for m in MANUALS}
        row(
            crawler,
            *(_cell(cpu[crawler, m], found[m], len(every[m])) for m in MANUALS),
            f"{total:.2f} s",
            f"{total / totals['sitemapper']:.2f}",
            f"{sum(found.values()):,} of {sum(map(len, every.values())):,}",
            f"{sum(crawls[crawler, manual][0].sent for manual in MANUALS) / 1e6:.2f} MB",
        )


def _cell(cpu: float, found: int, pages: int) -> str:
    """The time of a crawl that missed much of its manual must not pass for the whole's."""
    if found < 0.99 * pages:
        return f"{cpu:.2f} s, for {found:,} of {pages:,} pages"
    return f"{cpu:.2f} s"
