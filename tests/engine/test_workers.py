"""Several workers on one run, through PostgreSQL."""

import signal
import time

import pytest
from support.cli import need, read_lines, stable
from support.postgres import PASSWORD
from support.server import Reply, html, wait_until


@pytest.fixture
def team(project, postgres):
    project.settings["SITEMAPPER_STORE"] = postgres.new_database()
    return project


@pytest.fixture
def hosts(new_site):
    def make(count, pages):
        sites = [new_site() for _ in range(count)]
        for site in sites:
            site.tree(pages)
        return sites, " ".join(site.url for site in sites)

    return make


def requests(sites):
    return sum(len(site.log) for site in sites)


def feeds(team):
    return [read_lines(path) for path in sorted(team.folder.glob("pages*.jsonl"))]


def test_a_kill_and_a_restart_of_the_database_lose_nothing(team, new_project, hosts, postgres):
    sites, start = hosts(12, 60)
    single = new_project("single")
    single.crawl(start)
    for site in sites:
        site.log.clear()

    workers = [team.begin(start, DOWNLOAD_DELAY=0.4, SITEMAPPER_ARCHIVE=True) for _ in range(3)]
    wait_until(lambda: len(list(team.folder.glob("pages*.jsonl"))) == 3)
    workers[0].kill()
    before = requests(sites)
    wait_until(lambda: requests(sites) > before + 30)
    postgres.stop()
    time.sleep(1)
    postgres.start()
    assert all("PostgreSQL is back" in worker.finish().err for worker in workers[1:])

    assert stable(team.run("export", "pages").lines) == stable(single.records)
    assert len({record["url"] for feed in feeds(team) for record in feed}) == 720
    assert all(min(site.gaps()) >= 0.4 and max(site.gaps()) < 30 for site in sites)
    assert requests(sites) <= 12 * 61 + 12
    assert stable(team.run("reparse").lines) == stable(single.records)


def test_the_ceiling_and_the_429_stop_hold_across_workers(team, hosts):
    sites, start = hosts(6, 40)
    sites[0]["/3"] = Reply(status=429, headers={"Retry-After": 600})
    workers = [team.begin(start, DOWNLOAD_DELAY=0.3, CLOSESPIDER_PAGECOUNT=100) for _ in range(2)]
    for worker in workers:
        worker.finish(3)
    assert sum(len(site.paths) for site in sites) == 100 and sites[0].paths[-1] == "/3"
    assert all(feeds(team)) and sum(map(len, feeds(team))) == 99


def test_a_frozen_worker_neither_requests_nor_writes_for_a_host_it_has_lost(team, hosts):
    (site,), start = hosts(1, 30)
    site["/2"] = Reply(html(title="Stale"), wait=0.5)
    frozen = team.begin(start, DOWNLOAD_DELAY=0.2, DOWNLOAD_TIMEOUT=600)
    site.wait_for(4)
    frozen.send_signal(signal.SIGSTOP)
    site.page("/2", title="Fresh")
    other = team.begin(start, DOWNLOAD_DELAY=0.2)
    site.wait_for(8)
    frozen.send_signal(signal.SIGCONT)
    other.finish(), frozen.finish()

    titles = [record["title"] for feed in feeds(team) for record in feed]
    assert "Fresh" in titles and "Stale" not in titles
    assert len(site.paths) == len(set(site.paths)) + 1 and min(site.gaps()) >= 0.2


def test_a_late_worker_gets_a_share_of_few_hosts(team, hosts):
    sites, start = hosts(4, 500)
    for number in ("", ".2", ".3"):
        team.begin(start, DOWNLOAD_DELAY=0.2)
        wait_until((team.folder / f"pages{number}.jsonl").exists)
    assert all(len(site.paths) < 400 and min(site.gaps()) >= 0.2 for site in sites)


def test_workers_that_render_with_each_others_hosts_finish(team, new_site):
    need("chromium")
    sites = new_site(), new_site()
    for site, other in (sites, sites[::-1]):
        site["/name.js"] = Reply("document.title = 'Rendered'", type="text/javascript")
        site.tree(15, width=1)
        site.page("/14", body=f'<script src="{other.url}/name.js"></script>')
    start = " ".join(site.url for site in sites)
    workers = [team.begin(start, DOWNLOAD_DELAY=0.3, SITEMAPPER_RENDER="/14") for _ in sites]
    for worker in workers:
        worker.finish()
    titles = [record["title"] for record in team.run("export", "pages").lines]
    assert titles.count("Rendered") == 2 and min(min(site.gaps()) for site in sites) >= 0.3


def test_a_page_costs_a_few_rows_however_large_the_run(team, site, postgres):
    site.tree(600)
    for _ in range(2):
        team.crawl(site)
    assert postgres.rows_read(team.settings["SITEMAPPER_STORE"]) < 1200 * 60


@pytest.mark.parametrize(
    ("wrong", "code", "cause"),
    [("s3cret-typo", 1, "password authentication failed"), ("s3cret/x", 2, "percent-encoded")],
)
def test_a_wrong_password_is_not_printed(team, site, wrong, code, cause):
    url = team.settings["SITEMAPPER_STORE"].replace(PASSWORD, wrong)
    result = team.crawl(site, "-L", "DEBUG", code=code, SITEMAPPER_STORE=url)
    assert cause in result.err and "s3cret" not in result.err and not site.log
