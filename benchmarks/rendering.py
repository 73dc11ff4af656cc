"""The CPU that rendering a React app takes in all processes, beside Playwright's and Crawlee's."""

import ctypes
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import (
    HERE,
    NO_LIMITS,
    OWN_SITE,
    Command,
    heading,
    measure,
    peer,
    row,
    sitemapper,
)
from benchmarks.truth.sites import SHARED
from sitemapper.config.browser import find_browser

ADDRESS = "127.0.0.24"
ROUNDS = 3

_PR_SET_CHILD_SUBREAPER = 36


def run(folder: Path, built: Path) -> None:
    script = SHARED / "apps"
    if not script.exists():
        print(f"It is left out: there is no {script}", file=sys.stderr)
        return
    apps = built.resolve() / "apps"
    if not apps.exists():
        subprocess.run([script, "build", apps], check=True)
    with subprocess.Popen([script, "serve", apps], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            _compare(folder, find_browser(os.environ.get("SITEMAPPER_BROWSER", "")))
        finally:
            server.terminate()


def _compare(folder: Path, browser: str) -> None:
    start = f"-astart=http://{ADDRESS}:8084/"
    feed = folder / "sitemapper/pages.jsonl"
    commands = {
        "sitemapper": sitemapper(
            "crawl", "site", start, *NO_LIMITS, *OWN_SITE, f"-sSITEMAPPER_BROWSER={browser}"
        ),
        "Playwright": [sys.executable, HERE / "peers/with_playwright.py", browser, feed],
        "Crawlee": peer("with_crawlee_adaptive.py", browser, f"http://{ADDRESS}:8084/"),
    }
    seconds = {name: [] for name in commands}
    for _ in range(ROUNDS):
        shutil.rmtree(feed.parent, ignore_errors=True)
        for name, command in commands.items():
            seconds[name].append(_cpu_of_all_processes(command, folder / name))
    pages = len(feed.read_bytes().splitlines())
    found = {"Crawlee": len(json.loads((folder / "Crawlee/pages.json").read_bytes()))}
    heading(f"In {Path(browser).name}", "URLs", "CPU, median", "Range", "Times Playwright's")
    floor = statistics.median(seconds["Playwright"])
    for name, each in seconds.items():
        median = statistics.median(each)
        spread = f"{min(each):.1f} to {max(each):.1f}"
        row(name, found.get(name, pages), f"{median:.1f} s", spread, f"{median / floor:.2f}")


def _cpu_of_all_processes(command: Command, folder: Path) -> float:
    """Chromium leaves orphans, whose CPU counts only for a process that adopts them."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    if not (adopter := os.fork()):
        code = 1
        try:
            ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
            measure(command, folder, hosts=[ADDRESS])
            with suppress(ChildProcessError):
                while True:
                    os.wait()
            code = 0
        finally:
            os._exit(code)
    if os.waitpid(adopter, 0)[1]:
        sys.exit(f"{command} failed:\n{(folder / 'log').read_text()[-2000:]}")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
