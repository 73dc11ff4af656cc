"""No output replaces an input, and a resume loses no item."""

import csv
import gzip
import json
import os
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.cli import need, read_lines, short
from support.given import settings_with
from support.server import Reply, html, in_turn, wait_until

from sitemapper.config.inputs import Inputs
from sitemapper.errors import UsageError

SPIDER = """
import time
from scrapy import Request
from scrapy.spiders import Rule
from sitemapper.linkextractor import PageLinkExtractor
from sitemapper.spiders.site import SiteSpider

class Own(SiteSpider):
    name = "own"
    rules = (Rule(PageLinkExtractor(), callback="page", errback="failed", follow=True),)

    def page(self, response):
        yield {"item": response.url, "at": time.time()}
        if response.url.endswith("/3"):
            for path in ("/api/a", "/api/b", "/api/c"):
                yield Request(response.urljoin(path), lambda r: self.page(r), errback=self.failed)

    def failed(self, failure):
        yield {"item": f"{failure.request.url}#failed"}
"""
GZIP = {"postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}
FEEDS = {
    "replaced.jsonl": {"format": "jsonlines", "overwrite": True},
    "appended.jsonl": {"format": "jsonlines"},
    "appended.jsonl.gz": {"format": "jsonlines", **GZIP},
}


def items_in(path):
    data = path.read_bytes()
    lines = (gzip.decompress(data) if path.suffix == ".gz" else data).splitlines()
    return sorted(short(row["item"]) for row in map(json.loads, lines) if "item" in row)


def test_a_callbacks_items_outlast_a_429_and_a_kill(on_both, site):
    site.tree(7, width=7)
    site["/1"] = Reply(drop=True)
    site["/api/a"] = html()
    site["/api/b"] = in_turn(Reply(status=429), html())
    site["/api/c"] = Reply(status=404)
    site["/6"] = Reply(html(), wait=60)
    on_both.write("own.py", SPIDER)
    named = {"spider": "own", "SPIDER_MODULES": "own", "FEEDS": FEEDS, "RETRY_TIMES": 0}
    named |= {"DOWNLOAD_DELAY": 0.02, "DOWNLOAD_TIMEOUT": 600}

    on_both.crawl(site, code=3, **named)
    crawl = on_both.begin(site, **named)
    wait_until(lambda: site.hits("/6") and site.hits("/api/c"))
    crawl.send_signal(signal.SIGKILL)
    crawl.wait()
    site.page("/6")
    on_both.crawl(site, **named)

    every = ["/1#failed", "/2", "/3", "/4", "/5", "/6", "/api/a", "/api/b", "/api/c#failed"]
    assert {name: items_in(on_both.folder / name) for name in FEEDS} == dict.fromkeys(FEEDS, every)
    assert len(site.hits("/2")) == 1


def test_a_pipeline_that_raises_on_a_callbacks_item_gets_it_again(project, site):
    site.tree(3)
    fussy = "\nclass Fussy:\n    def process_item(self, item):\n"
    fussy += "        return open('ready') and item if 'item' in item else item\n"
    project.write("own.py", SPIDER + fussy)
    named = {"spider": "own", "SPIDER_MODULES": "own", "ITEM_PIPELINES": {"own.Fussy": 1}}
    project.begin(site, **named).finish(1, traceback=True)
    project.write("ready", "")
    project.crawl(site, **named)
    assert items_in(project.folder / "pages.jsonl") == ["/1", "/2"]


def test_no_command_replaces_what_it_reads(project, site):
    site.tree(3)
    project.crawl(site)
    project.ask("report", "-o", "accepted.json")
    project.write("part-2.jsonl", (project.folder / "pages.jsonl").read_text())
    kept = [project.folder / name for name in ("pages.jsonl", "accepted.json", "part-2.jsonl")]
    before = [path.read_bytes() for path in kept]
    store = project.site_folder / "store.sqlite"
    site.log.clear()

    listed = ("crawl", "site", "-a", "start_file=pages.jsonl")
    batches = ("-O", "part-%(batch_id)d.jsonl", "-s", "FEED_EXPORT_BATCH_ITEM_COUNT=1")
    for words, cause in (
        (listed, "start file"),
        ((*listed, "-O", "other.jsonl", "--logfile", "./pages.jsonl"), "start file"),
        (("crawl", "site", "-a", "start_file=part-2.jsonl", *batches), "start file"),
        (("report", "--baseline", "accepted.json", "-o", "accepted.json"), "baseline"),
        (("export", "pages", "--format", "jsonl", "-o", store), "store"),
    ):
        assert cause in project.run(*words, code=2).err
    assert [path.read_bytes() for path in kept] == before
    assert len(read_lines(kept[0])) == len(project.ask("export", "pages").lines) == 3
    assert not site.log


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("urls.txt", "cookies.txt", "map.csv", "other.txt"):
        Path(name).write_text("text")
    Path("soft").symlink_to("cookies.txt")
    Path("here").symlink_to(".")
    os.link("map.csv", "hard")
    with closing(sqlite3.connect("elsewhere.bak")) as db:
        db.execute("CREATE TABLE meta (format)")
    targets = {"shop": {"redirect_map": "map.csv", "SITEMAPPER_COOKIES": "~/cookies.txt"}}
    settings = settings_with(SITEMAPPER_TARGETS=targets)
    return Inputs(settings, {"target": "shop", "start_file": "urls.txt"})


@pytest.mark.parametrize(
    ("output", "cause"),
    [
        ("here/here/urls.txt", "start file"),
        ("soft", "cookies file"),
        ("hard", "redirect map"),
        ("elsewhere.bak", "store"),
        ("crawls/new/store.sqlite", "store"),
        ("here/crawls/new/store.sqlite-wal", "store"),
        ("crawls/new/archive/1.warc.gz", "store"),
    ],
)
def test_an_input_is_known_by_any_name(inputs, output, cause):
    with pytest.raises(UsageError, match=cause):
        inputs.protect_from("-o", Path(output))


@pytest.mark.parametrize("output", ["other.txt", "new.txt", "crawls/new/report.html", os.devnull])
def test_any_other_file_may_be_written(inputs, output):
    assert inputs.protect_from("-o", Path(output)) is None


UNNAMED = """
from scrapy import Request
from sitemapper.spiders.site import SiteSpider

class Unnamed(SiteSpider):
    name = "unnamed"

    def parse_start_url(self, response):
        yield {"seen, at last": response.url}
        yield Request(response.urljoin("/own"))
"""


def test_a_spider_in_a_file_has_every_column_and_a_crawls_exit_code(project, site):
    site.page("/")
    site.page("/own", "/logout")
    project.write("own.py", UNNAMED)
    run = ("runspider", "own.py", "-O", "all.csv")
    project.run(*run, start=site.url, DOWNLOAD_DELAY=0)
    with (project.folder / "all.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [short(row["seen, at last"]) for row in rows] == ["", "/", "/own"]
    assert site.paths == ["/", "/own"]
    assert "failed" in project.run(*run, start=f"{site.url}/dead", code=1).err


def test_scrapy_fetch_goes_through_the_proxy(project, site, new_site):
    proxy = new_site()
    proxy.fallback = html(title="From the proxy")
    assert "From the proxy" in project.run("fetch", site.url, SITEMAPPER_PROXY=proxy.url).out
    assert not site.log


def test_a_users_exporter_takes_the_place_of_ours(project, site):
    site.page("/")
    project.crawl(site, FEED_EXPORTERS={"jsonlines": "scrapy.exporters.PprintItemExporter"})
    assert "'status': 200" in (project.folder / "pages.jsonl").read_text()


DRAWN = """
from scrapy import Request
from sitemapper.spiders.site import SiteSpider

class Drawn(SiteSpider):
    name = "drawn"

    def parse_start_url(self, response):
        for path in response.css("b::text").getall():
            yield Request(response.urljoin(path), lambda answer: {"item": answer.url})
"""


def test_a_callback_gets_a_rendered_page_again_as_it_was_drawn(project, site):
    need("chromium")
    pytest.importorskip("playwright")
    draw = "document.body.append(Object.assign(document.createElement('b'), {innerText: '/api'}))"
    site.page("/", body=f"<script>{draw}</script>")
    site["/api"] = in_turn(Reply(status=429), html())
    project.write("own.py", DRAWN)
    named = {"spider": "drawn", "SPIDER_MODULES": "own", "SITEMAPPER_RENDER": "/$"}
    project.crawl(site, code=3, **named)
    project.crawl(site, **named)
    assert items_in(project.folder / "pages.jsonl") == ["/api"]
