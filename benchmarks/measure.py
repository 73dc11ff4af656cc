"""Running a crawler and measuring it from outside."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
# Not 127.0.0.1: Django's manual links to a port there, and the peers go by host name alone.
ADDRESS = "127.0.0.2"
NO_LIMITS = ("-sDEPTH_LIMIT=0", "-sCLOSESPIDER_PAGECOUNT=0")
OWN_SITE = ("-sDOWNLOAD_DELAY=0", "-sCONCURRENT_REQUESTS_PER_DOMAIN=8")
SPIDER_RS = "@spider-rs/spider-rs@0.0.157"
"""The last version with a binary for Linux."""

Command = Sequence[str | Path]


class Cost(NamedTuple):
    cpu: float
    """User and system seconds, start-up and child processes included."""
    wall: float
    peak_mb: float


def sitemapper(*words: str | Path) -> Command:
    return [sys.executable, "-m", "sitemapper", *words]


def peer(script: str, *words: str) -> Command:
    """The peers get an environment of their own at first use."""
    python = HERE / ".peers/bin/python"
    if not (done := HERE / ".peers/installed").exists():
        subprocess.run([sys.executable, "-m", "venv", HERE / ".peers"], check=True)
        install = [python, "-m", "pip", "install", "-qr", HERE / "peers/requirements.txt"]
        subprocess.run(install, check=True)
        done.touch()
    return [python, HERE / "peers" / script, *words]


def node_peer(script: str, *words: str) -> Command:
    """PyPI has spider-rs only as Rust source, and npm has it built."""
    if not (HERE / ".peers/node_modules").exists():
        install = ["npm", "install", "--silent", "--ignore-scripts", SPIDER_RS]
        subprocess.run([*install, "--prefix", HERE / ".peers"], check=True)
    return ["node", HERE / "peers" / script, *words]


def measure(
    command: Command, folder: Path, codes: Sequence[int] = (0,), hosts: Sequence[str] = (ADDRESS,)
) -> Cost:
    """Any other host is behind a proxy of ours, and a call on that fails the benchmark."""
    folder.mkdir(exist_ok=True)
    with socket.create_server(("127.0.0.1", 0)) as trap, (folder / "log").open("w") as log:
        proxy = f"http://127.0.0.1:{trap.getsockname()[1]}"
        env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        if Path(command[0]).name != "wget2":  # It stays on its host unless told otherwise.
            env |= {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ",".join(hosts)}
        if Path(command[0]).is_absolute():  # advertools starts the `scrapy` beside its Python.
            env["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{env['PATH']}"
        began = time.monotonic()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        wall = time.monotonic() - began
        trap.setblocking(False)
        with suppress(BlockingIOError):
            sys.exit(f"{command} tried another host: {trap.accept()[0].recv(200)!r}")
    if process.returncode not in codes:
        sys.exit(f"{command} failed:\n{(folder / 'log').read_text()[-2000:]}")
    return Cost(usage.ru_utime + usage.ru_stime, wall, usage.ru_maxrss * 1024 / 1e6)


def free_ports(count: int) -> list[int]:
    servers = [socket.create_server((ADDRESS, 0)) for _ in range(count)]
    ports = [server.getsockname()[1] for server in servers]
    for server in servers:
        server.close()
    return ports


@contextmanager
def serving(command: Command, last_port: int) -> Iterator[None]:
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None:
                with suppress(OSError), socket.create_connection((ADDRESS, last_port)):
                    break
                time.sleep(0.05)
            yield
        finally:
            server.terminate()


def generated_site(
    kind: str, size: int, log: Path, port: int, hosts: Sequence[str] = (ADDRESS,)
) -> Command:
    return [sys.executable, HERE / "generated.py", kind, str(size), log, str(port), *hosts]


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def heading(*cells: str) -> None:
    row(*cells)
    print("|---" * len(cells) + "|")
