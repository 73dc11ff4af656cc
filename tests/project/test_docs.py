"""The examples in the README and the docs, run on the demo site."""

import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from socket import create_connection

import pytest
from support.checkout import copy_checkout
from support.cli import ROOT, free_port, need, read_lines
from support.server import wait_until

from sitemapper import settings
from sitemapper.audit.checks import CHECKS
from sitemapper.items import Record

PAGES = {path.stem: path for path in (ROOT / "README.md", *(ROOT / "docs").glob("*.md"))}
# For each page with examples: a feed that they leave, and its records.
FEEDS = {
    "README": ("demo.jsonl", 11),
    "recipes": ("shops.jsonl", 4),
    "crawling": ("guides.jsonl", 3),
    "reports": ("demo.jsonl", 11),
    "checks": ("demo.jsonl", 11),
    "changes": ("demo.jsonl", 11),
    "data": ("demo.jsonl", 11),
    "store": ("demo.jsonl", 11),
    "scrapy": ("demo.jsonl", 3),
}


@pytest.fixture
def port(project):
    port = free_port()
    copy_checkout(project.folder, compiled=True)
    for path in (project.folder / "sitemapper/settings.py", project.folder / "demo/sitemap.xml"):
        path.write_text(path.read_text("utf-8").replace("8000", str(port)), "utf-8")
    project.env["PYTHONPATH"] = str(project.folder)

    def is_up():
        with suppress(OSError), create_connection(("127.0.0.1", port)):
            return True

    command = [sys.executable, "-m", "http.server", str(port), "-b", "127.0.0.1", "-d", "demo"]
    with subprocess.Popen(command, cwd=project.folder, stderr=subprocess.DEVNULL) as server:
        wait_until(is_up)
        yield port
        server.terminate()


@pytest.mark.parametrize("page", FEEDS)
def test_examples(project, port, page):
    project.program = [need("bash"), "-o", "pipefail", "-c"]
    text = PAGES[page].read_text("utf-8").replace("8000", str(port))
    for language, code in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "python":
            with (project.folder / code.split()[1]).open("a", encoding="utf-8") as file:
                file.write(code)
        elif language == "sql":
            with closing(sqlite3.connect(project.folder / "crawls/demo/store.sqlite")) as db:
                assert db.execute(code).fetchall()
        for line in re.findall(r"^(?:scrapy|sitemapper audit) .*", code, re.MULTILINE):
            project.run(line, code=4 if "# exits with 4" in line else 0)
    feed, records = FEEDS[page]
    assert len(read_lines(project.folder / feed)) == records


def test_the_github_job_passes_known_faults_and_fails_a_new_one(project):
    job = PAGES["recipes"].read_text("utf-8").partition("```yaml")[2]
    steps = re.findall(r"run: >\n +sitemapper (.*)\n +(.*)", job)
    crawl, gate = (f"python -m sitemapper {first} {second}" for first, second in steps)
    shutil.copytree(ROOT / "demo", project.folder / "public")
    project.program = [need("bash"), "-c"]
    project.env["GITHUB_STEP_SUMMARY"] = "summary.md"
    project.run(f"{crawl} && scrapy report -o baseline.json && {gate}")
    with (project.folder / "public/index.html").open("a", encoding="utf-8") as page:
        page.write('<a href="/typo.html">New</a>')
    project.run(f"rm -r crawls && {crawl} && {gate}", code=4)
    assert "/typo.html" in (project.folder / "summary.md").read_text("utf-8")


def test_every_kind_is_listed_worst_first():
    table = PAGES["reports"].read_text("utf-8").partition("| Kind |")[2].partition("\n\n")[0]
    assert re.findall(r"^\| `(\w+)`", table, re.MULTILINE) == list(CHECKS)


def test_every_name_is_documented():
    text = PAGES["reference"].read_text("utf-8")
    names = [name for name in dir(settings) if name.startswith("SITEMAPPER_")]
    names += Record.__annotations__
    assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", PAGES[page].read_text("utf-8"))
    for target, anchor in links:
        path = PAGES[page].parent / (target or PAGES[page].name)
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
