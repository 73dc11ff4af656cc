"""robots.txt, by RFC 9309."""

import re

import pytest
from support.server import Reply, html, redirect

from sitemapper import __version__
from sitemapper.web.robots import Robots

DISALLOW_ALL = "User-agent: *\nDisallow: /\n"
FORBIDDING = {
    "503": Reply(status=503),
    "timeout": Reply(wait=5),
    "dropped": Reply(drop=True),
    "bom": Reply(f"\ufeff{DISALLOW_ALL}"),
    "token": Reply(f"User-agent: site\nAllow: /\nUser-agent: mine\nAllow: /\n{DISALLOW_ALL}"),
    "rules first": Reply(DISALLOW_ALL + "# padding\n" * 500_000),
}
ALLOWING = {
    "404": Reply(DISALLOW_ALL, 404),
    "403": Reply(DISALLOW_ALL, 403),
    "html": Reply(html(body=f"\n{DISALLOW_ALL}")),
    "rules past 500 KiB": Reply("# padding\n" * 500_000 + DISALLOW_ALL),
}


@pytest.mark.parametrize(("replies", "is_crawled"), [(FORBIDDING, False), (ALLOWING, True)])
def test_answers(project, new_site, replies, is_crawled):
    sites = {name: new_site() for name in replies}
    for name, site in sites.items():
        site["/robots.txt"] = replies[name]
        site.page("/")
    settings = {"RETRY_TIMES": 0, "DOWNLOAD_TIMEOUT": 3, "SITEMAPPER_CONTACT": "mine@site.test"}
    starts = " ".join(site.url for site in sites.values())
    result = project.crawl(starts, code=0 if is_crawled else 1, **settings)
    paths = {name: site.paths for name, site in sites.items()}
    assert paths == dict.fromkeys(replies, ["/"] * is_crawled)
    assert is_crawled or "robots.txt" in result.err
    assert site.log[0].headers["User-Agent"] == f"sitemapper/{__version__} (+mine@site.test)"


def test_rules_go_by_the_users_own_product_token(project, site):
    rules = ("Disallow: /*sort=", "Disallow: /café")
    site.robots("User-agent: sitemapper", "Disallow: /", "User-agent: ShopBot", *rules)
    site.page("/", "/l?sort=up", "/caf%C3%A9", "/l")
    project.crawl(site, USER_AGENT="shopbot/2 (sitemapper)")
    assert site.paths == ["/", "/l"]
    assert project.skipped() == dict.fromkeys(["/l?sort=up", "/caf%C3%A9"], "robots_disallowed")


def test_it_may_redirect_off_the_site(project, site, new_site):
    other = new_site()
    other["/rules.txt"] = "User-agent: *\nDisallow: /a"
    site["/robots.txt"] = redirect(f"{other.url}/rules.txt")
    site.page("/", "/a", "/b")
    project.crawl(site)
    assert site.paths == ["/", "/b"] and len(other.log) == 1


def test_it_is_read_again_after_a_day(project, site):
    site.tree(4)
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    project.sql("UPDATE runs SET cut_short = 1")
    project.crawl(site, CLOSESPIDER_PAGECOUNT=2)
    assert len(site.hits("/robots.txt")) == 1
    project.sql("UPDATE runs SET cut_short = 1")
    project.sql("UPDATE robots SET fetched_at = fetched_at - 86400")
    site.robots("User-agent: *", "Disallow: /3")
    project.crawl(site)
    assert site.paths == ["/", "/1", "/2"]


@pytest.mark.parametrize(("value", "delay"), [("0.5", 0.5), ("10s", 0), ("-1", 0), ("nan", 0)])
def test_crawl_delay_values(value, delay):
    assert Robots(f"User-agent: *\nCrawl-delay: {value}".encode(), "x").crawl_delay == delay


def test_a_crawl_delay_of_a_day_is_told_and_not_waited_for(project, site):
    site.robots("User-agent: *", "Crawl-delay: 86400")
    assert "Crawl-delay of 86400" in project.crawl(site, code=3).err
    assert not site.paths


def test_robotstxt_user_agent_picks_the_group(project, site):
    site.robots("User-agent: mybot", "Disallow: /a", "User-agent: *", "Disallow: /b")
    site.page("/", "/a", "/b")
    project.crawl(site, ROBOTSTXT_USER_AGENT="MyBot")
    assert site.paths == ["/", "/b"]


def test_a_finished_run_that_is_resumed_with_sitemaps_reads_them(on_both, site):
    site.robots(f"Sitemap: {site.url}/map.xml")
    site.sitemap("/listed", at="/map.xml")
    site.page("/")
    on_both.crawl(site)
    err = on_both.crawl(site, resume="yes", SITEMAPPER_SITEMAPS=True).err
    assert site.paths == ["/", "/map.xml", "/listed"]
    assert re.search(r"whose records are up to \d+ seconds? old", err)


def test_the_usual_sitemap_is_read_when_an_ignored_robots_txt_fails(project, site):
    site["/robots.txt"] = Reply(status=503)
    site.sitemap("/listed")
    site.page("/")
    project.crawl(site, ROBOTSTXT_OBEY=False, SITEMAPPER_SITEMAPS=True, RETRY_TIMES=0)
    assert site.paths == ["/sitemap.xml", "/", "/listed"]
