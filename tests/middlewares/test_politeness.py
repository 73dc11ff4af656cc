"""Delays, retries and servers under strain, judged from the server's log."""

import time
from email.utils import formatdate

import pytest
from support.server import Reply, html, in_turn, redirect


def refusal(status=429, after=None):
    return Reply(status=status, headers={"Retry-After": after})


def test_the_default_delay_is_a_second(project, site):
    site.tree(2)
    project.crawl(site, DOWNLOAD_DELAY=None)
    assert len(site.log) == 3 and min(site.gaps()) >= 1


@pytest.mark.parametrize(("delay", "crawl_delay"), [(0.3, 0.1), (0, 0.3)])
def test_the_longer_delay_holds_for_robots_redirects_and_retries(project, site, delay, crawl_delay):
    site.robots("User-agent: *", f"Crawl-delay: {crawl_delay}")
    site.page("/", "/moved", "/flaky", "/slow", "/dropped")
    site["/moved"] = redirect("/new")
    site["/flaky"] = in_turn(Reply(status=500), html())
    site["/dropped"] = in_turn(Reply(drop=True), html())
    site["/slow"] = Reply(html(), wait=0.5)
    project.crawl(site, DOWNLOAD_DELAY=delay, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    assert len(site.log) == 9 and min(site.gaps()) >= 0.3


def test_a_slow_host_holds_up_no_other(project, site, new_site):
    slow = new_site()
    slow.tree(2, wait=3)
    site.tree(20)
    project.crawl(f"{slow.url} {site.url}", DOWNLOAD_DELAY=0.02)
    assert len(site.paths) == 20 and site.log[-1].began < slow.log[-1].ended


def test_429_stops_its_host_until_retry_after(on_both, site, new_site):
    other = new_site()
    other.tree(10)
    site.tree(10)
    site["/2"] = in_turn(refusal(after=20), site.routes["/2"])
    start = f"{site.url} {other.url}"

    result = on_both.crawl(start, code=3)
    assert "Retry-After: 20" in result.err and on_both.summary["outcome"] == "stopped"
    assert site.paths == ["/", "/1", "/2"] and len(other.paths) == 10
    assert len(on_both.records) == 12
    on_both.crawl(start, code=3)
    assert len(site.log) == 4
    assert set(on_both.skipped().values()) == {"stopped_host"}

    time.sleep(max(0, site.log[-1].ended + 20.5 - time.time()))
    on_both.crawl(start)
    assert len(on_both.records) == 20 and len(site.paths) == 11


def test_429_on_robots_txt_stops_the_host(project, site):
    site["/robots.txt"] = refusal()
    project.crawl(site, code=3)
    assert len(site.log) == 1


# The status, its Retry-After, and the least pause.
PAUSES = [
    (429, "2", 2),
    (429, "date", 1),
    (429, "1m", 1),
    (429, None, 1),
    (503, "2", 2),
    (429, "past", 0.5),
]


def refusing_once(site, status, after):
    def answer(hit):
        dates = {"date": time.time() + 3, "past": 0}
        value = formatdate(dates[after], usegmt=True) if after in dates else after
        return refusal(status, value) if len(site.hits("/1")) == 1 else html()

    site.tree(4)
    site["/1"] = answer
    return site


def urls_of(sites):
    return " ".join(site.url for site in sites)


def test_a_pause_is_honoured_and_the_host_goes_on_more_slowly(project, new_site):
    pauses = {refusing_once(new_site(), status, after): pause for status, after, pause in PAUSES}
    project.crawl(urls_of(pauses), SITEMAPPER_ON_429="wait")
    assert [page["status"] for page in project.records] == [200] * 4 * len(PAUSES)
    for site, pause in pauses.items():
        assert site.gaps()[2] >= pause and site.gaps()[3] >= 0.25


def test_a_wait_past_the_cap_stops_the_host(project, new_site):
    sites = [refusing_once(new_site(), status, 86400) for status in (429, 503)]
    assert "86400" in project.crawl(urls_of(sites), code=3, SITEMAPPER_ON_429="wait").err
    assert [site.paths for site in sites] == [["/", "/1"]] * 2
    assert project.summary["left_in_queue"] == 6


def test_requests_that_were_out_together_count_as_one_refusal(project, new_site):
    sites = {new_site(): status for status in (429, 503)}
    for site, status in sites.items():
        site.tree(21, width=20, wait=0.3)
        for n in range(1, 11):
            refused = Reply(status=status, headers={"Retry-After": 1}, wait=0.5)
            site[f"/{n}"] = in_turn(refused, html())
    project.crawl(urls_of(sites), SITEMAPPER_ON_429="wait", CONCURRENT_REQUESTS_PER_DOMAIN=20)
    assert [record["status"] for record in project.records] == [200] * 42
    assert all(site.gaps()[22] >= 0.25 for site in sites)


def test_retry_after_on_robots_txt_outlives_a_kill(project, site, new_site):
    other = new_site()
    other.tree(30, wait=0.05)
    site["/robots.txt"] = refusal(after=100)
    crawl = project.begin(f"{site.url} {other.url}")
    other.wait_for(10)
    crawl.kill()
    crawl.wait()
    project.crawl(f"{site.url} {other.url}", code=3)
    assert len(site.log) == 1
