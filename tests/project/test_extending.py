"""It is a Scrapy project: a user's rule, fingerprinter or pipeline changes the crawl."""

import re

import pytest
from scrapy.http import HtmlResponse
from support.cli import read_lines, short
from support.server import Reply, html, in_turn, redirect

from sitemapper import __version__
from sitemapper.linkextractor import PageLinkExtractor

SPIDER = """
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from sitemapper.spiders.site import SiteSpider

class Own(SiteSpider):
    name = "own"
    rules = (Rule(LinkExtractor(restrict_css="nav"), callback="note", follow=True),)

    def note(self, response):
        yield {"url": response.url, "note": response.css("title::text").get()}
"""
FINGERPRINTER = """
class IgnoreCase:
    def fingerprint(self, request):
        with open("fingerprinted", "a") as log:
            print(request.url, file=log)
        return request.url.lower().encode()
"""
PIPELINES = """
import asyncio, os, time
from scrapy.exceptions import DropItem

class Mark:
    def process_item(self, item):
        if item["title"] == "1":
            raise DropItem("not wanted")
        if item["title"] == "2" and os.path.exists("fail"):
            raise RuntimeError("database is down")
        with open("seen", "a") as log:
            print(item["title"], file=log)
        return item | {"marked": True}

class Slow:
    async def process_item(self, item):
        while not os.path.exists("go"):
            await asyncio.sleep(0.05)
        return item
"""


def test_a_stock_link_extractor(project, site):
    site.page("/", "/outside", body='<nav><a href="/inside">in</a></nav>')
    site.page("/inside")
    project.write("own_spider.py", SPIDER)
    project.crawl(site, spider="own", SPIDER_MODULES="own_spider")
    assert site.paths == ["/", "/inside"] and project.skipped() == {"/outside": "denied"}
    assert project.records[-1] == {"url": f"{site.url}/inside", "note": "/inside"}


def test_another_fingerprinter_sees_each_url_once(project, site):
    site.page("/", "/a", "/A")
    site.page("/a", "/", "/a", "/A")
    project.write("own.py", FINGERPRINTER)
    project.crawl(site, REQUEST_FINGERPRINTER_CLASS="own.IgnoreCase")
    assert site.paths == ["/", "/a"]
    assert len((project.folder / "fingerprinted").read_text().split()) == 3


def test_a_fingerprinter_that_raises_fails_the_crawl(project, site):
    project.write(
        "own.py", "class Bad:\n    def fingerprint(self, request): raise KeyError('mine')"
    )
    result = project.begin(site, REQUEST_FINGERPRINTER_CLASS="own.Bad").finish(1, traceback=True)
    assert "KeyError('mine')" in result.err.splitlines()[-1] and not site.log
    assert project.summary["outcome"] == "failed"


def test_a_pipeline_gets_each_record_once_even_if_it_fails_at_first(project, site):
    site.tree(5)
    project.write("own.py", PIPELINES)
    project.write("fail", "")
    result = project.begin(site, ITEM_PIPELINES={"own.Mark": 1}).finish(1, traceback=True)
    assert "database is down" in result.err
    (project.folder / "fail").unlink()
    project.crawl(site, ITEM_PIPELINES={"own.Mark": 1})
    assert sorted((project.folder / "seen").read_text().split()) == ["0", "2", "3", "4"]
    assert [record["marked"] for record in project.records] == [True] * 4 and len(site.paths) == 5


def test_a_slow_pipeline_slows_the_crawl(project, site):
    site.tree(200, width=200)
    project.write("own.py", PIPELINES)
    crawl = project.begin(site, ITEM_PIPELINES={"own.Slow": 1})
    site.wait_for(5)
    project.run("runs")
    assert len(site.paths) < 20
    project.write("go", "")
    crawl.finish()
    assert len(project.records) == 200


def test_scrapys_own_settings_act_or_say_that_they_do_not(project, site):
    site["/"] = redirect("/new")
    site.page("/new")
    result = project.crawl(
        site,
        FEEDS={"few.jsonl": {"format": "jsonlines", "fields": ["final_url"]}},
        DEFAULT_REQUEST_HEADERS={"X-Team": "web"},
        DOWNLOADER_MIDDLEWARES={"scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 601},
        HTTPAUTH_USER="me",
        HTTPAUTH_DOMAIN=site.host,
        JOBDIR="job",
    )
    assert read_lines(project.folder / "few.jsonl") == [{"final_url": f"{site.url}/new"}]
    sent = {(hit.headers["X-Team"], hit.headers["Authorization"]) for hit in site.log}
    assert sent == {("web", "Basic bWU6")} and "JOBDIR has no effect" in result.err


def test_a_callbacks_exceptions_count_for_closespider_errorcount(project, site):
    site.tree(30, width=30)
    project.write("own.py", SPIDER.replace('restrict_css="nav"', "").replace("yield", "1 / 0 or"))
    settings = {"SPIDER_MODULES": "own", "CLOSESPIDER_ERRORCOUNT": 2, "DOWNLOAD_DELAY": 0.05}
    err = project.begin(site, spider="own", **settings).finish(1, traceback=True).err
    assert "closespider_errorcount" in err and "ZeroDivisionError" in err.splitlines()[-1]
    assert len(site.paths) < 6


def test_scrapy_shell_tries_a_selector_and_leaves_the_feed_alone(project, site):
    site["/"] = Reply(html(title="Tea"), headers={"Set-Cookie": "a=1"})
    project.write("pages.jsonl", "earlier\n")
    result = project.run("shell", site.url, "-c", "response.css('title::text').get()")
    assert result.out == "Tea\n" and "<title>Tea" in project.run("fetch", site.url).out
    assert {hit.headers["User-Agent"] for hit in site.log} == {f"sitemapper/{__version__}"}
    assert (project.folder / "pages.jsonl").read_text() == "earlier\n"


@pytest.mark.parametrize("method", ["__init__", "open_spider"])
def test_a_pipeline_that_cannot_start_is_named(project, site, method):
    project.write("own.py", f"class Bad:\n    def {method}(self): raise OSError('no database')")
    result = project.begin(site, ITEM_PIPELINES={"own.Bad": 1}).finish(1, traceback=True)
    assert "no database" in result.err and not site.log


RULED = """
from scrapy import Request
from scrapy.http import HtmlResponse
from scrapy.spiders import Rule
from sitemapper.linkextractor import PageLinkExtractor
from sitemapper.spiders.site import SiteSpider

class Deep(SiteSpider):
    name = "deep"
    rules = (Rule(PageLinkExtractor(deny="/no"), follow=True),)

    def parse_start_url(self, response):
        yield Request(response.urljoin("/own/1"), self.go_on, meta=response.meta)

    def go_on(self, response):
        yield Request(response.urljoin(str(response.meta["depth"] + 1)), self.go_on)

class Meddle:
    def process_response(self, request, response):
        if request.url.endswith("/again"):
            return request.replace(dont_filter=False)
        if request.url.endswith("/swapped"):
            return Request(request.url + "/other", callback=lambda response: None)
        if request.url.endswith("/robots.txt"):
            return response
        return HtmlResponse(response.url, response.status, body=response.body, encoding="utf-8")
"""


def test_the_shipped_spider_follows_only_what_its_rules_extractor_gives(project, site):
    site.tree(3)
    patch = "from sitemapper.linkextractor import PageLinkExtractor as E\n"
    project.own_settings(f"{patch}E.extract_links = lambda self, response: []")
    project.crawl(site)
    assert site.paths == ["/"] and project.skipped() == {"/1": "denied", "/2": "denied"}


def test_a_users_requests_and_middleware_are_bounded(project, site):
    site.fallback = html()
    site.page("/", "/a", "/no", "/again", "/swapped", title="Grün")
    site.page("/a", "/b")
    project.write("own.py", RULED)
    own = {"SPIDER_MODULES": "own", "DOWNLOADER_MIDDLEWARES": {"own.Meddle": 500}}
    project.crawl(site, spider="deep", DEPTH_LIMIT=3, RETRY_TIMES=0, REDIRECT_MAX_TIMES=2, **own)
    assert [path for path in site.paths if "own" in path] == ["/own/1", "/own/2", "/own/3"]
    assert site.paths.count("/again") == 3
    assert list(project.pages) == ["/", "/a", "/b"] and project.pages["/"]["title"] == "Grün"


def test_the_fingerprinter_alone_decides_whether_tracking_parameters_count(project, site):
    site.page("/", "/a?utm_source=1", "/a?utm_source=2")
    project.write("own.py", FINGERPRINTER)
    project.crawl(site, REQUEST_FINGERPRINTER_CLASS="own.IgnoreCase")
    assert site.paths == list(project.pages) == ["/", "/a?utm_source=1", "/a?utm_source=2"]


PAGE = """<base href="/d/"><nav><a href="menu">m</a><table><tr><td><a href="cell"></table></nav>
<a href="/a.pdf">p</a><a href="http://docs.b.test:81/">d</a><img src="/i.png">"""


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({}, ["menu", "cell", "a.pdf", ""]),
        ({"allow": r"\.pdf$"}, ["a.pdf"]),
        ({"deny": ["menu", re.compile("b.test")]}, ["cell", "a.pdf"]),
        ({"allow_domains": "b.test"}, [""]),
        ({"deny_domains": ["docs.b.test:81"]}, ["menu", "cell", "a.pdf"]),
        ({"restrict_css": "nav"}, ["menu", "cell"]),
        ({"restrict_xpaths": ["//td"], "allow": "/d/"}, ["cell"]),
    ],
)
def test_the_extractor_takes_scrapys_arguments(arguments, expected):
    response = HtmlResponse("http://a.test/", body=PAGE, encoding="utf-8")
    links = PageLinkExtractor(**arguments).extract_links(response)
    assert [link.url.rpartition("/")[2] for link in links] == expected


ASKING = """
from scrapy import Request
from sitemapper.spiders.site import SiteSpider

class Asking(SiteSpider):
    name = "asking"
    allowed_domains = ["127.0.0.1"]

    def parse_start_url(self, response):
        for path in ("/moved", "/flaky", "/busy", "/gone", "/private", "/away"):
            own = {"cookies": {"own": 1}, "headers": {"X-Own": "1"}, "errback": self.failed}
            yield Request(response.urljoin(path), self.got, **own)
        yield Request(response.url.removesuffix("/"), self.got)
        yield Request(response.urljoin("/old"), self.got, meta=response.meta)
        yield Request(response.urljoin("/offsite").replace("127.0.0.1", "localhost"), self.got)
        yield Request(response.urljoin("/stays"), self.got, meta={"handle_httpstatus_all": True})

    def got(self, response):
        yield {"got": response.url, "status": response.status}

    def failed(self, failure):
        yield {"failed": failure.request.url}
"""


def test_a_callbacks_requests_are_treated_as_in_scrapy_and_stay_polite(project, site, new_site):
    other = new_site()
    other.page("/there")
    site.robots("User-agent: *", "Disallow: /private")
    site.page("/")
    site.page("/new")
    site["/moved"] = redirect("/new", **{"Set-Cookie": "a=1"})
    site["/old"] = redirect("/newer")
    site.page("/newer")
    site["/stays"] = redirect("/never")
    site["/away"] = redirect(f"{other.url}/there")
    site["/flaky"] = in_turn(Reply(drop=True), Reply(status=500), html())
    site["/busy"] = in_turn(Reply(status=429), html())
    project.write("own.py", ASKING)
    settings = {"SPIDER_MODULES": "own", "DOWNLOAD_DELAY": 0.1, "SITEMAPPER_ON_429": "wait"}
    project.crawl(site, spider="asking", DEFAULT_REQUEST_HEADERS={"X-Key": "1"}, **settings)
    items = project.records[1:]
    got = {short(item["got"]): item["status"] for item in items if "got" in item}
    good = ["/", "/new", "/newer", "/flaky", "/busy", "/there"]
    assert got == dict.fromkeys(good, 200) | {"/stays": 301} and not site.hits("/offsite")
    assert {short(item["failed"]) for item in items if "failed" in item} == {"/gone", "/private"}
    assert set(site.hits("/new")[0].headers["Cookie"].split("; ")) == {"own=1", "a=1"}
    assert min(site.gaps()) >= 0.1 and not site.hits("/private")
    assert not any(hit.headers["X-Own"] or hit.headers["X-Key"] for hit in other.log)
