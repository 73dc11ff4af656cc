"""Serves one site, audits it, and prints its row. It runs in a network namespace of its own."""

import json
import os
import re
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmarks.measure import HERE, NO_LIMITS, OWN_SITE, row, sitemapper
from benchmarks.truth import score
from benchmarks.truth.score import Site
from benchmarks.truth.sites import SITES

# A crawl that does not end by itself is stopped here, and its row says so.
MOST_PAGES = 5_000


@contextmanager
def serving(site: Site, copy: Path) -> Iterator[None]:
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    command = [site.script, "serve", copy]
    env = os.environ | site.env
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env, process_group=0) as server:
        try:
            if not any(line.strip() == b"ready" for line in server.stdout):
                sys.exit(f"{site.name} did not start")
            yield
        finally:
            os.killpg(server.pid, signal.SIGTERM)


def run_sitemapper(folder: Path, *words: str) -> str:
    """PYTHONPATH may name another checkout, to score that one."""
    env = {"PYTHONPATH": str(HERE.parent)} | os.environ
    with (folder / "log").open("a") as log:
        options = {"cwd": folder, "env": env, "stdout": subprocess.PIPE, "stderr": log}
        result = subprocess.run(sitemapper(*words), text=True, **options)
    if result.returncode not in (0, 3):
        sys.exit(f"{' '.join(words)} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return result.stdout


def ask(folder: Path, *words: str) -> Any:
    return json.loads(run_sitemapper(folder, *words, "--format", "json"))


def crawl(site: Site, folder: Path) -> None:
    settings = {"SITEMAPPER_AUDIT": True, "CLOSESPIDER_PAGECOUNT": MOST_PAGES, **site.settings}
    settings.setdefault("DOWNLOAD_TIMEOUT", 120)  # The server shares the crawler's machine.
    options = [f"-s{name}={value}" for name, value in settings.items()]
    run_sitemapper(
        folder, "crawl", "site", f"-astart={site.start}", *NO_LIMITS, *OWN_SITE, *options
    )


def count_edits(folder: Path) -> int:
    """Counts them as a person sees them: in the text, edits of one pattern are one."""
    text = run_sitemapper(folder, "report", "--run", "1", "--by", "page")
    shown = re.findall(r"^ ?\d+\. ", text, re.MULTILINE)
    more = re.search(r"([\d,]+) more edit", text)
    return len(shown) + (int(more[1].replace(",", "")) if more else 0)


def score_audit(site: Site, folder: Path, details: list[str]) -> list[object]:
    """Returns the cells of the first run, and adds what went wrong to `details`."""
    report = ask(folder, "report", "--run", "1")
    missed = score.missed_faults(site, report["findings"])
    false = score.false_findings(site, report["findings"])
    lost = score.lost_pages(site, ask(folder, "export", "pages", "--run", "1"))
    details += [f"missed: {fault.kinds} {fault.url}" for fault in missed]
    details += [f"false: {finding['kind']} {finding['url']}" for finding in false]
    details += [f"lost: {count} of {pattern}" for pattern, count in lost.items()]

    requests = sum(host["requests"] for host in report["run"]["hosts"].values())
    pages = sum(site.real_pages.values())
    outcome = report["run"]["outcome"]
    return [
        f"{len(site.faults) - len(missed)} of {len(site.faults)}",
        len(false),
        count_edits(folder),
        f"{sum(lost.values())} of {pages}",
        f"{requests:,}" + ("" if outcome == "complete" else f" ({outcome})"),
        f"{requests / pages:.1f}",
    ]


def score_changes(site: Site, folder: Path, details: list[str]) -> list[object]:
    missed: list[str] = []
    false: list[str] = []
    for change in site.changes:
        command, *arguments = change.command
        env = os.environ | site.env | change.env
        subprocess.run([site.script, command, folder / "site", *arguments], check=True, env=env)
        crawl(site, folder)
        news = score.news_of(ask(folder, "diff"))
        missed += [f"{change.name}: {pattern}" for pattern in score.missed_changes(change, news)]
        false += [f"{change.name}: {url}" for url in score.false_changes(change, news)]
    details += [f"change missed: {each}" for each in missed]
    details += [f"false change: {each}" for each in false]
    return [f"{len(missed)} of {sum(len(change.news) for change in site.changes)}", len(false)]


def main(name: str, folder: Path, with_changes: bool) -> None:
    site = SITES[name]
    details: list[str] = []
    with serving(site, folder / "site"):
        crawl(site, folder)
        cells = score_audit(site, folder, details)
        cells += score_changes(site, folder, details) if with_changes and site.changes else ["", ""]
    (folder / "details.txt").write_text("".join(f"{line}\n" for line in details))
    row(name, *cells)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), with_changes="--no-changes" not in sys.argv)
