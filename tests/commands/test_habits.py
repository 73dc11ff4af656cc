"""What a Scrapy user does in any project, through the real commands."""

import json
import shlex
import sys

from support.cli import read_lines
from support.server import Reply

from sitemapper import __version__

SPIDER = """
from scrapy import Request
from scrapy.spiders import Rule
from sitemapper.linkextractor import PageLinkExtractor
from sitemapper.spiders.site import SiteSpider

class Shop(SiteSpider):
    name = "shop"
    rules = (Rule(PageLinkExtractor(allow="/tea"), callback="product", follow=True),)

    def __init__(self, currency="EUR", **kwargs):
        super().__init__(**kwargs)
        self.currency = currency
        self.start_urls = ["URL/"]

    def parse_start_url(self, response):
        yield Request("URL/prices", callback=self.product)

    def product(self, response):
        '''
        @url URL/tea
        @returns items 1 1
        @scrapes price
        '''
        yield {"price": response.css("b::text").get() + self.currency}
"""
SCRIPT = """
import json, sys
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.settings import Settings
from sitemapper.spiders.site import SiteSpider

settings = Settings()
settings.setmodule("sitemapper.settings", "project")
settings.update({"DOWNLOAD_DELAY": 0, "FEEDS": {"%(site)s.jsonl": {"format": "jsonlines"}}})
process = AsyncCrawlerProcess(settings)
crawlers = {url: process.create_crawler(SiteSpider) for url in sys.argv[1:]}
for number, (url, crawler) in enumerate(crawlers.items()):
    process.crawl(crawler, start=[url], site=f"site{number}")
process.start()
print(json.dumps([crawler.stats.get_stats() for crawler in crawlers.values()], default=str))
"""


def shop(project, site):
    site.page("/", "/tea", "/about")
    site.page("/tea", body="<b>4</b>")
    site.page("/prices", body="<b>5</b>")
    project.write("shop.py", SPIDER.replace("URL", site.url))
    project.settings["SPIDER_MODULES"] = "shop"


def files_of(project):
    return {path.name for path in project.folder.iterdir()} - {"scrapy.cfg", "__pycache__"}


def test_parse_shows_one_page_and_stores_nothing(project, site):
    site.page("/", "/a", "/private", "https://elsewhere.test/", title="Tea", body="<b>4</b>")
    site.robots("User-agent: *", "Disallow: /private")
    project.write("pages.jsonl", "earlier\n")
    project.settings |= {"DOWNLOAD_DELAY": 0, "SITEMAPPER_AUDIT": True}
    out = project.run("parse", site.url, SITEMAPPER_FIELDS={"price": "b::text"}).out
    assert "'title': 'Tea'" in out and "'price': '4'" in out and f"<GET {site.url}/a>" in out
    assert "https://elsewhere.test/  offsite" in out and site.paths == ["/"]
    assert files_of(project) == {"pages.jsonl"}
    assert (project.folder / "pages.jsonl").read_text() == "earlier\n"
    assert "robots_disallowed" in project.run("parse", f"{site.url}/private", code=1).err

    out = project.run("parse", site.url, "-d", 2, "--nolinks", "-O", "two.jsonl").out
    assert "'status': 404" in out and "<GET" not in out
    assert len(read_lines(project.folder / "two.jsonl")) == 2


def test_parse_and_check_try_a_subclass(project, site):
    shop(project, site)
    project.settings["DOWNLOAD_DELAY"] = 0
    out = project.run("parse", site.url, "--spider", "shop").out
    assert f"<GET {site.url}/prices>" in out and f"{site.url}/about  denied" in out
    out = project.run("parse", f"{site.url}/tea", "--spider", "shop", "--rules", currency="$").out
    assert "{'price': '4$'}" in out
    assert "Ran 2 contracts" in project.run("check").err
    assert site.paths == ["/", "/tea", "/tea"] and files_of(project) == {"shop.py"}


def test_a_subclass_has_arguments_and_the_line_to_continue_keeps_them(project, site):
    shop(project, site)
    given = {"currency": "$", "site": "my shop", "CLOSESPIDER_PAGECOUNT": 1}
    err = project.crawl(None, "-O", "a.csv", spider="shop", **given).err
    assert (project.folder / "a.csv").read_text().splitlines()[0].endswith(",price")
    (line,) = [line for line in err.splitlines() if "resume=yes" in line]
    project.settings.clear()
    err = project.run(*shlex.split(line)[1:], FEED_EXPORT_FIELDS="url,price").err
    assert "Resuming run 1 of my_shop" in err
    assert (project.folder / "a.csv").read_text().split()[-2:] == [f"{site.url}/tea,", ",4$"]


def test_a_spider_does_not_resume_the_run_of_another(project, site):
    shop(project, site)
    site["/tea"] = Reply(status=429)
    project.crawl(site, spider="shop", code=3)
    project.settings.clear()
    assert "run 1 was cut short with another spider" in project.crawl(site, code=3).err


def test_a_script_runs_two_crawls_and_reads_their_stats(project, site, new_site):
    other = new_site()
    site.tree(5)
    site["/4"] = Reply(status=404)
    project.write("script.py", SCRIPT)
    project.program = [sys.executable, "script.py"]
    good, bad = json.loads(project.run(site.url, other.url).out)
    assert (good["sitemapper/outcome"], bad["sitemapper/outcome"]) == ("complete", "failed")
    assert good["downloader/request_count"] == good["downloader/response_count"] == len(site.log)
    assert good["downloader/response_status_count/200"] == 4
    assert good["downloader/response_bytes"] > sum(hit.sent for hit in site.log)
    assert good["log_count/INFO"] and good["item_scraped_count"] == 5
    assert len(read_lines(project.folder / "site0.jsonl")) == 5


def test_a_crawl_needs_no_reactor_and_none_of_our_extensions_for_people(project, site):
    site.tree(5)
    names = ("summary.Summary", "progress.Progress", "ending.RunEnding")
    off = {f"sitemapper.extensions.{name}": None for name in names}
    project.crawl(site, EXTENSIONS=off, TWISTED_REACTOR_ENABLED=False)
    assert len(project.records) == 5 and project.sql("SELECT outcome FROM runs") == [("complete",)]


def test_a_pipeline_that_cannot_close_fails_the_crawl(project, site):
    site.page("/")
    project.write("own.py", "class Bad:\n    def close_spider(self): raise OSError('no upload')")
    result = project.begin(site, ITEM_PIPELINES={"own.Bad": 1}).finish(1, traceback=True)
    assert "no upload" in result.err.splitlines()[-1] and len(project.records) == 1
    assert project.summary["outcome"] == "failed"


def test_a_damaged_store_leaves_no_summary_that_says_complete(project, site):
    site.page("/")
    project.crawl(site)
    (project.site_folder / "store.sqlite").write_text("not a database" * 100)
    project.crawl(site, code=1)
    assert project.summary["outcome"] == "failed" and "store.sqlite" in project.summary["error"]


def test_no_output_shows_a_header_or_a_password(project, site):
    site.tree(3)
    project.write(
        "own.py",
        "import logging\nclass Loud:\n    def process_request(self, request):\n"
        "        logging.warning('Sending %s', request.headers.getlist('X-Api-Key'))",
    )
    result = project.crawl(
        site.url.replace("//", "//me:secret-1@"),
        *("-L", "DEBUG"),
        CLOSESPIDER_PAGECOUNT=1,
        DEFAULT_REQUEST_HEADERS={"X-Api-Key": "secret-2", "Cookie": "s=secret-3"},
        AWS_SECRET_ACCESS_KEY="secret-4",
        DOWNLOADER_MIDDLEWARES={"own.Loud": 900},
    )
    assert site.hits("/")[0].headers["X-Api-Key"] == "secret-2"
    assert "resume=yes" in result.err and "Sending [b'***']" in result.err
    assert "secret-" not in result.err and b"secret-" not in project.everything_written()


def test_version_and_check(project):
    project.run("check")
    project.program = [sys.executable, "-m", "sitemapper"]
    assert project.run("--version").out == f"sitemapper {__version__}\n"
