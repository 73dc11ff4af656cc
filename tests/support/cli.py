"""The real command line, run in a folder of its own."""

import json
import os
import re
import shutil
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import pytest

from support import warm

ROOT = Path(__file__).parents[2]
BIN = Path(sys.executable).parent
UNLIMITED = {"DEPTH_LIMIT": 0, "CLOSESPIDER_PAGECOUNT": 0, "DOWNLOAD_DELAY": 0}
VARYING = ("elapsed_ms", "fetched_at")


def need(program, package=None):
    path = shutil.which(program, path=f"{BIN}{os.pathsep}{os.environ['PATH']}")
    return path or pytest.skip(f"{program} is not installed (Debian: {package or program})")


def cap(process, limit, most):
    resource = pytest.importorskip("resource")
    if not hasattr(resource, "prlimit"):
        pytest.skip("a cap on another process needs Linux")
    resource.prlimit(process.pid, getattr(resource, limit), (most, most))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def short(url):
    """A URL on loopback, without its origin."""
    return url and re.sub(r"^https?://127\.0\.0\.1:\d+", "", url)


def read_lines(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def by_path(records):
    pages = {short(record["url"]): record for record in records}
    assert len(pages) == len(records), "a URL has two records"
    return pages


def stable(records, *also):
    """The records in order of URL, without what differs from one crawl to the next."""
    kept = [{k: v for k, v in r.items() if k not in (*VARYING, *also)} for r in records]
    return sorted(kept, key=lambda record: record["url"])


def _crawl_options(start, named):
    return {"start": getattr(start, "url", start)} | UNLIMITED | named


def _with_options(words, named):
    words = list(map(str, words))
    for name, value in named.items():
        text = json.dumps(value) if isinstance(value, list | dict) else value
        if value is not None:
            words += ["-s" if name.isupper() else "-a", f"{name}={text}"]
    return words


@dataclass
class Result:
    code: int
    out: str
    err: str

    def checked(self, code, traceback=False):
        assert code is None or self.code == code, self.err
        assert traceback or "Traceback" not in self.err, self.err
        return self

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


class Process(subprocess.Popen):
    def finish(self, code=0, traceback=False):
        out, err = self.communicate(timeout=150)
        return Result(self.returncode, out, err).checked(code, traceback)


class Project:
    """Keyword arguments in capitals are settings, and the others are the spider's arguments."""

    def __init__(self, folder):
        self.folder = folder
        self.program = [sys.executable, "-m", "scrapy"]
        self.settings = {}
        self.env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
        self.env["PYTHONPATH"] = os.pathsep.join([str(ROOT), str(folder)])
        self.env.pop("PYTHONDONTWRITEBYTECODE", None)  # Each command would compile all it imports.
        self.env["PATH"] = f"{BIN}{os.pathsep}{self.env['PATH']}"
        self._processes = []
        folder.mkdir(exist_ok=True)
        shutil.copy(ROOT / "scrapy.cfg", folder)

    def spawn(self, *words, program=None, **named):
        command = [*(program or self.program), *_with_options(words, self.settings | named)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
        self._processes.append(Process(command, cwd=self.folder, env=self.env, **pipes))
        return self._processes[-1]

    def run(self, *words, code=0, program=None, **named):
        *python, module = program or self.program
        has_start_hook = (self.folder / "sitecustomize.py").exists()
        if has_start_hook or python != [sys.executable, "-m"]:
            return self.spawn(*words, program=program, **named).finish(code)
        words = _with_options(words, self.settings | named)
        return Result(*warm.run(module, words, self.folder, self.env)).checked(code)

    def begin(self, start, *words, spider="site", **named):
        """With no limits and no delay, unless they are given. None stands for the default."""
        return self.spawn("crawl", spider, *words, **_crawl_options(start, named))

    def crawl(self, start, *words, code=0, spider="site", **named):
        return self.run("crawl", spider, *words, code=code, **_crawl_options(start, named))

    def write(self, name, text):
        (self.folder / name).write_text(text, "utf-8")

    def own_settings(self, text):
        self.write("own_settings.py", f"from sitemapper.settings import *\n{text}")
        self.env["SCRAPY_SETTINGS_MODULE"] = "own_settings"

    @property
    def records(self):
        return read_lines(self.folder / "pages.jsonl")

    @property
    def pages(self):
        return by_path(self.records)

    @property
    def site_folder(self):
        (folder,) = (self.folder / "crawls").iterdir()
        return folder

    @property
    def summary(self):
        return json.loads((self.site_folder / "summary.json").read_text("utf-8"))

    def ask(self, *words):
        """Runs a command as `sitemapper`."""
        return self.run(*words, program=[*self.program[:-1], "sitemapper"])

    def skipped(self):
        return {short(row["url"]): row["reason"] for row in self.ask("export", "skipped").lines}

    def findings(self, *words, advice=False):
        """By kind, then by URL. Most pages of a test are too bare to escape advice."""
        found = {}
        for finding in self.ask("report", "--format", "json", *words).json["findings"]:
            if advice or finding["severity"] != "advice":
                found.setdefault(finding["kind"], {})[short(finding["url"])] = finding
        return found

    def diff(self, *words):
        """The lists that are not empty, each by URL."""
        diff = self.ask("diff", "--format", "json", *words).json
        names = ("added", "changed", "moved", "gone", "unlinked", "not_observed")
        return {name: by_path(diff[name]) for name in names if diff[name]}

    def causes(self):
        """Of the URLs that failed, or whose robots.txt did."""
        return dict(self.sql("SELECT url, cause FROM urls WHERE cause IS NOT NULL"))

    def sql(self, query):
        with closing(sqlite3.connect(self.site_folder / "store.sqlite")) as db, db:
            return db.execute(query).fetchall()

    def copy_page(self, times, path):
        """Makes a large run of one with a single page. `path` is SQL, from the copy's number n."""
        same = """run, host, status, state, redirects, bytes, elapsed_ms, fetched_at, not_modified,
                  changed, noindex, document, revisit_after, writer"""
        many = f"WITH RECURSIVE many (n) AS (SELECT 1 UNION SELECT n + 1 FROM many LIMIT {times})"
        self.sql(
            f"""{many} INSERT INTO pages (key, final_key, url, final_url, {same})
                SELECT n, n, url || {path}, url || {path}, {same} FROM pages, many"""
        )
        same = "run, host, kind, state, status, document"
        self.sql(
            f"""{many} INSERT INTO urls (key, url, via, {same})
                SELECT n, url || {path}, 'link', {same} FROM urls, many WHERE via = 'start'"""
        )

    def everything_written(self):
        return b"".join(path.read_bytes() for path in self.folder.rglob("*") if path.is_file())

    def close(self):
        for process in self._processes:
            if process.returncode is None:
                process.kill()
                process.communicate()
