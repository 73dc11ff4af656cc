import argparse
import compileall
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import counts, heavy, hosts, manuals, rendering, reports, scale
from benchmarks.truth import run as truth

BENCHMARKS = {
    "manuals": manuals.run,
    "counts": counts.run,
    "hosts": hosts.run,
    "heavy": heavy.run,
    "rendering": lambda folder: rendering.run(folder, options.built),
    "queue": scale.queue,
    "scale": scale.run,
    "reports": reports.run,
    "postgres": scale.postgres,
    "truth": lambda folder: truth.run(folder, options),
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of: {', '.join(BENCHMARKS)}")
truth.add_options(parser)
options = parser.parse_args()
names = options.names or list(BENCHMARKS)
if unknown := set(names).difference(BENCHMARKS):
    parser.error(f"no such benchmark: {', '.join(unknown)}")

# The peers are installed packages, which come compiled.
compileall.compile_dir(Path(__file__).parents[1] / "sitemapper", quiet=1)
print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
for name in names:
    print(f"\n## {name}\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        BENCHMARKS[name](Path(folder))
