"""Builds each site once, and scores a fresh copy of it where nothing can reach the internet."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import HERE, heading
from benchmarks.truth.score import Site
from benchmarks.truth.sites import SITES

COLUMNS = (
    *("Site", "Faults found", "False findings", "Edits", "Real pages lost", "Requests"),
    *("For each real page", "Changes missed", "False changes"),
)


def add_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("truth")
    group.add_argument("--site", action="append", choices=SITES, help="default: all")
    group.add_argument("--built", type=Path, default=HERE / ".sites", help="where sites are built")
    group.add_argument("--keep", type=Path, help="a folder for each site's store and details.txt")
    group.add_argument("--no-changes", action="store_true", help="crawl each site only once")


def run(scratch: Path, options: argparse.Namespace) -> None:
    heading(*COLUMNS)
    for name in options.site or SITES:
        site = SITES[name]
        if not site.script.exists():
            print(f"{name} is left out: there is no {site.script}", file=sys.stderr)
            continue
        folder = (options.keep or scratch).resolve() / name
        if folder.exists():
            sys.exit(f"{folder} exists already. Delete it, or name another folder.")
        folder.mkdir(parents=True)
        built = _build(site, options.built.resolve())
        _copy(built, folder / "site")
        command = ["unshare", "-n", sys.executable, "-m", "benchmarks.truth", name, folder]
        subprocess.run(command + ["--no-changes"] * options.no_changes, cwd=HERE.parent, check=True)
        shutil.rmtree(folder / "site", ignore_errors=True)


def _copy(built: Path, copy: Path) -> None:
    """A site's Python packages never change, and are most of its files."""
    copy.mkdir()
    for path in built.iterdir():
        if path.name == "venv":
            (copy / path.name).symlink_to(path)
        else:
            subprocess.run(["cp", "-a", path, copy], check=True)


def _build(site: Site, built: Path) -> Path:
    folder = built / site.script.name
    if not folder.exists() and subprocess.run([site.script, "build", folder]).returncode:
        shutil.rmtree(folder, ignore_errors=True)
        sys.exit(f"{site.name} could not be built")
    return folder
