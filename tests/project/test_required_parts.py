"""The required packages and parts do the real work: alter one, and the crawl shows it."""

import pytest
from support.server import Reply

OWN = """
from itemadapter import ItemAdapter
from itemadapter.adapter import DictAdapter
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import Rule
from sitemapper.spiders.site import SiteSpider

class Narrow(SiteSpider):
    name = "narrow"
    rules = (Rule(LinkExtractor(deny="/2"), follow=True),)

class Stamp:
    def process_request(self, request):
        request.headers["X-Stamp"] = "scrapy"

class Box:
    def __init__(self, record):
        self.record = record

class BoxAdapter(DictAdapter):
    def __init__(self, box):
        super().__init__({"boxed": box.record["url"]})

    @classmethod
    def is_item(cls, item):
        return isinstance(item, Box)

class Boxing:
    def process_item(self, item):
        return Box(ItemAdapter(item).asdict())

ItemAdapter.ADAPTER_CLASSES.appendleft(BoxAdapter)
"""


@pytest.fixture(autouse=True)
def three_pages(project, site):
    site.tree(3)
    project.write("own.py", OWN)


def test_every_request_goes_through_scrapys_downloader(project, site):
    project.crawl(site, DOWNLOADER_MIDDLEWARES={"own.Stamp": 100})
    assert [hit.headers["X-Stamp"] for hit in site.log] == ["scrapy"] * 4


def test_protego_parses_and_matches_robots_txt(project, site):
    site.robots("User-agent: *", "Disallow: /nothing")
    project.own_settings(
        "from protego import Protego\n"
        "parse, can_fetch = Protego.parse, Protego.can_fetch\n"
        "Protego.parse = lambda text: parse(text.replace('/nothing', '/1'))\n"
        "Protego.can_fetch = lambda self, url, name: url[-1] != '2' and can_fetch(self, url, name)"
    )
    project.crawl(site)
    assert project.skipped() == {"/1": "robots_disallowed", "/2": "robots_disallowed"}


def test_itemadapter_reads_the_items_for_the_feed(project, site):
    project.crawl(site, DEPTH_LIMIT=1, ITEM_PIPELINES={"own.Boxing": 1})
    assert project.records[0] == {"boxed": f"{site.url}/"}


def test_the_crawl_spiders_rules_choose_the_links(project, site):
    project.crawl(site, spider="narrow", SPIDER_MODULES="own")
    assert site.paths == ["/", "/1"]


@pytest.mark.parametrize(
    ("fingerprinter", "pages"), [(None, 2), ("scrapy.utils.request.RequestFingerprinter", 3)]
)
def test_the_fingerprinter_decides_what_is_one_page(project, site, fingerprinter, pages):
    site.page("/", "/1", f"https://{site.host}/1")
    site.page("/1")
    project.crawl(site, REQUEST_FINGERPRINTER_CLASS=fingerprinter, RETRY_TIMES=0)
    assert len(project.records) + len(project.skipped()) == pages


def test_the_429_middleware_stops_the_host(project, site):
    site["/1"] = Reply(status=429)
    project.crawl(site, code=3)
    assert site.paths == ["/", "/1"]

    site.log.clear()
    site["/1"] = lambda hit: Reply(status=429 if len(site.hits("/1")) == 1 else 200)
    without = {"sitemapper.middlewares.ratelimit.RateLimitMiddleware": None}
    project.crawl(site, resume="no", DOWNLOADER_MIDDLEWARES=without)
    assert site.paths == ["/", "/1", "/2", "/1"]


@pytest.mark.parametrize(("limit", "pages"), [("DEPTH_LIMIT", 5), ("CLOSESPIDER_PAGECOUNT", 1)])
def test_scrapys_two_limits_end_the_crawl(project, site, limit, pages):
    site.tree(10)
    project.crawl(site, **{limit: 1})
    assert len(site.paths) == pages


def test_scrapys_feed_export_writes_the_lines(project, site):
    project.crawl(site, FEED_EXPORT_FIELDS="title")
    assert project.records == [{"title": "0"}, {"title": "1"}, {"title": "2"}]
