"""Wrong usage, and what the user sees."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest
from scrapy.crawler import Crawler
from support.given import settings_with

from sitemapper.errors import UsageError
from sitemapper.spiders.site import SiteSpider


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"depth": 3}, "-s DEPTH_LIMIT=3"),
        ({"SITEMAPPER_DENNY": "x"}, "SITEMAPPER_DENY"),
        ({"DEPTH_LIMIT": "deep"}, "DEPTH_LIMIT"),
        ({"DOWNLOAD_DELAY": -1}, "DOWNLOAD_DELAY"),
        ({"SITEMAPPER_ALLOW": "("}, "SITEMAPPER_ALLOW"),
        ({"SITEMAPPER_ON_429": "wiat"}, "wait"),
        ({"SITEMAPPER_FIELDS": {"price": "p[["}}, "price"),
        ({"SITEMAPPER_FIELDS": {"x": {"xpath": "//a[contain(@href, 'a')]"}}}, "contain"),
        ({"SITEMAPPER_TRAP_LIMITS": {"param": 1}}, "params"),
        ({"SITEMAPPER_RENDER": ".", "SITEMAPPER_BROWSER": "/none"}, "install"),
        ({"start_file": "missing.txt"}, "missing.txt"),
        ({"CLOSESPIDER_TIMEOUT": "1h"}, "CLOSESPIDER_TIMEOUT"),
        ({"FEED_EXPORT_ENCODING": "nope"}, "encoding"),
        ({"SITEMAPPER_DROP_PARAMS": "[sid,ref]"}, "SITEMAPPER_DROP_PARAMS"),
        ({"target": "dmeo"}, "demo"),
        ({"HTTPAUTH_USER": "me"}, "HTTPAUTH_DOMAIN"),
        ({"resume": "maybe"}, "resume"),
        ({"FEED_EXPORT_BATCH_ITEM_COUNT": 10}, "%(batch_id)d"),
        ({"SITEMAPPER_DOCUMENT_ROOT": "nowhere"}, "not a folder"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_is_refused_before_anything_is_written(tmp_path, monkeypatch, given, message):
    monkeypatch.chdir(tmp_path)
    settings = {name: value for name, value in given.items() if name.isupper()}
    arguments = {name: value for name, value in given.items() if name.islower()}
    crawler = Crawler(SiteSpider, settings_with(**settings))
    with pytest.raises(UsageError) as refusal:
        SiteSpider.from_crawler(crawler, start="http://127.0.0.1:1/", **arguments)
    assert message in str(refusal.value) and not list(tmp_path.iterdir())


def test_wrong_usage_gets_one_line_and_exit_code_2(project, site):
    project.write("pages.jsonl", "earlier\n")
    result = project.crawl(site, code=2, DEPTH_LIMIT="deep")
    assert "DEPTH_LIMIT" in result.err and len(result.err.splitlines()) == 1
    assert not site.log and (project.folder / "pages.jsonl").read_text() == "earlier\n"
    assert not (project.folder / "crawls").exists()


def test_an_unwritable_feed_is_refused_before_any_request(project, site):
    (project.folder / "pages.jsonl").mkdir()
    assert "Cannot write the feed" in project.crawl(site, code=1).err and not site.log


def test_commands_name_what_is_missing(project, site):
    project.program = [sys.executable, "-m", "sitemapper"]
    assert "No run is stored" in project.run("report", code=1).err
    site.page("/")
    project.crawl(site, site="shop")
    assert "shop" in project.run("runs", "--site", "shpo", code=2).err
    assert "only run 1" in project.run("report", "--run", 7, code=2).err
    assert "broken" in project.run("report", "--fail-on", "borken", code=2).err
    assert "no run before" in project.run("diff", code=1).err
    (project.site_folder / "store.sqlite").write_text("not a database" * 100)
    assert "store.sqlite" in project.run("report", code=1).err


def test_scrapys_own_log_appears_only_when_asked_for(project, site):
    site.page("/")
    assert "Enabled" not in project.crawl(site).err
    assert "Enabled extensions" in project.crawl(site, "-L", "INFO").err


def test_a_terminal_gets_a_progress_bar(project, site):
    pty = pytest.importorskip("pty")
    site.tree(6)
    ours, theirs = pty.openpty()
    command = [*project.program, "crawl", "site", "-a", f"start={site.url}", "-sDOWNLOAD_DELAY=0.2"]
    env, shown = project.env | {"TERM": "xterm", "COLUMNS": "100"}, b""
    with subprocess.Popen(command, cwd=project.folder, env=env, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    for word in ("━", "to read", "/s", "errors", "left", "complete"):
        assert word in shown.decode()
