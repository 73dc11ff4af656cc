"""A fault of ours or of the network is no verdict on a link."""

import pytest
from support.cli import free_port
from support.server import Reply, html, in_turn, wait_until

from sitemapper.engine.apply import MOST_DEFERRED


def shop(site):
    for page in range(1, 4):
        items = [f"/item/{page}-{n}" for n in range(3)]
        site.page(f"/list/{page}", *items, f"/list/{min(page + 1, 3)}")
        for item in items:
            site.page(item)


def goes_away(site, at, reply):
    """From the request for one path on, every request gets the reply. Returns what ends that."""
    usual = site.reply_to
    site.reply_to = lambda hit: reply if site.hits(at) else usual(hit)
    return lambda: setattr(site, "reply_to", usual)


@pytest.mark.parametrize("reply", [Reply(drop=True), Reply(status=502)], ids=["silence", "502"])
def test_a_server_that_goes_away_stops_the_run_and_breaks_no_link(project, site, reply):
    shop(site)
    comes_back = goes_away(site, "/item/2-1", reply)
    assert "it is down" in project.crawl(f"{site.url}/list/1", code=3, RETRY_TIMES=0).err
    assert project.summary["outcome"] == "stopped" and "broken" not in project.findings()
    comes_back()
    project.crawl(f"{site.url}/list/1", RETRY_TIMES=0)
    assert [record["status"] for record in project.records] == [200] * 12


def test_outside_links_get_no_verdict_while_nothing_answers(project, site, new_site):
    outside = [new_site() for _ in range(3)]
    for other in outside:
        other.page("/")
    dead = f"http://127.0.0.1:{free_port()}/dead"
    site.page("/", "/last")
    site["/last"] = html(*(other.url for other in outside), dead)
    usual = site.reply_to
    site.reply_to = lambda hit: Reply(drop=True) if len(site.log) > 3 else usual(hit)
    ends = [goes_away(other, "/robots.txt", Reply(drop=True)) for other in outside]
    settings = {"SITEMAPPER_CHECK_EXTERNAL": True, "RETRY_TIMES": 0}
    assert "network is down" in project.crawl(site, code=3, **settings).err
    assert not {"broken", "blocked"} & project.findings().keys()

    site.reply_to = usual
    for end in ends:
        end()
    project.crawl(site, **settings)
    assert list(project.findings()["broken"]) == ["/dead"]
    assert all(other.paths == ["/"] for other in outside)


NO_NAME_SERVER = """
import socket

def getaddrinfo(*args, **kwargs):
    raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

socket.getaddrinfo = getaddrinfo
"""


def test_a_site_on_this_machine_is_no_proof_of_a_network(project, site):
    site.page("/", *(f"http://{n}.test/" for n in range(MOST_DEFERRED + 5)), "/a")
    site["/a"] = Reply(html("/last"), wait=1)
    site.page("/last")
    project.write("sitecustomize.py", NO_NAME_SERVER)
    project.crawl(site, code=3, SITEMAPPER_CHECK_EXTERNAL=True, RETRY_TIMES=0)
    assert list(project.pages) == ["/", "/a", "/last"]
    left = project.sql("SELECT DISTINCT state, cause FROM urls WHERE kind = 'external'")
    assert left == [("queued", "no_network")]


def test_a_link_that_failed_in_an_outage_gets_no_verdict_when_that_ends(project, site, new_site):
    other, outside = new_site(), new_site()
    other.page("/")
    # The site answers last, and so gets the first health check.
    site["/"] = lambda hit: wait_until(lambda: other.paths) and Reply(html(outside.url), wait=0.3)
    silence = Reply(wait=3)
    outside.fallback = silence
    site["/robots.txt"] = in_turn(Reply(status=404), silence, Reply(status=404))
    settings = {"SITEMAPPER_CHECK_EXTERNAL": True, "RETRY_TIMES": 0, "DOWNLOAD_TIMEOUT": 1.5}
    project.crawl(f"{site.url} {other.url}", code=3, **settings)
    assert project.causes() == {f"{outside.url}/": "no_network"}


RAISING = """
import os
from scrapy.spiders import Rule
from sitemapper.linkextractor import PageLinkExtractor
from sitemapper.spiders.site import SiteSpider

class Own(SiteSpider):
    name = "own"
    rules = (Rule(PageLinkExtractor(), "note", follow=True, process_links="sift"),)

    def sift(self, links):
        if os.path.exists("fail") and any("behind" in link.url for link in links):
            raise KeyError("in process_links")
        return links

    def note(self, response):
        if os.path.exists("fail") and response.url.endswith("/b"):
            raise KeyError("in the callback")
"""


def test_a_page_on_which_code_raises_is_named_and_asked_again(on_both, site):
    site.page("/", "/a", "/b", "/c")
    site.page("/a", "/behind")
    for path in ("/b", "/c", "/behind"):
        site.page(path)
    on_both.write("own.py", RAISING)
    on_both.write("fail", "")
    result = on_both.begin(site, spider="own", SPIDER_MODULES="own").finish(1, traceback=True)
    assert f"{site.url}/a raised KeyError('in process_links')" in result.err
    assert f"{site.url}/b" in result.err and "in the callback" in result.err
    assert list(on_both.pages) == ["/", "/c"] and "broken" not in on_both.findings()
    (on_both.folder / "fail").unlink()
    on_both.crawl(site, spider="own", SPIDER_MODULES="own")
    assert len(on_both.pages) == 5 and site.paths.count("/c") == 1


def test_a_429_is_paced_also_without_the_middlewares(project, site):
    site.page("/", "/busy", "/a")
    site["/busy"] = Reply(status=429)
    names = ("ratelimit.RateLimitMiddleware", "pacing.PacingMiddleware")
    off = {f"sitemapper.middlewares.{name}": None for name in names}
    crawl = project.begin(site, DOWNLOADER_MIDDLEWARES=off, DOWNLOAD_DELAY=0.2)
    site.wait_for(6)
    crawl.kill()
    first, second, third = (hit.began for hit in site.hits("/busy")[:3])
    assert second - first >= 1 and third - second >= 2 and min(site.gaps()[1:]) >= 0.2
