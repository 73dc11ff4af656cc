"""The default limits end what is endless, and cut nothing of a large site."""

import re
from urllib.parse import urlsplit

import pytest
from support.server import html

from sitemapper.heuristics.traps import is_calendar_link, is_in_a_chain
from sitemapper.heuristics.views import Referral


def calendar(hit):
    month = int(hit.path.partition("=")[2] or 2020 * 12)
    return html(f"/events/{(month + 1) // 12}-{(month + 1) % 12 + 1:02}?n={month + 1}")


def filters(hit):
    chosen = set(re.findall(r"f\d+=\d", hit.path))
    free = [f"f{n}={v}" for n in range(8) for v in (1, 2) if f"f{n}=" not in hit.path]
    return html(*(f"/?{'&'.join(sorted({*chosen, one}))}" for one in free))


def filters_in_the_path(hit):
    free = [f"f{n}/{v}{n}/" for n in range(6) for v in ("on", "off") if f"f{n}/" not in hit.path]
    return html(*free)


TRAPS = [
    (lambda hit: html("more/"), "repeated_segments"),
    (lambda hit: html(f"{len(hit.path)}/"), "path_depth"),
    (lambda hit: html(hit.path + ("&v=1" if "?" in hit.path else "?v=1")), "params"),
    (lambda hit: html(hit.path + "x" * 100), "url_length"),
    (calendar, "views"),
    (filters, "views"),
    (filters_in_the_path, "urls_per_pattern"),
]


def test_each_trap_is_cut_with_its_limit_named(project, new_site):
    limits = {}
    for page, limit in TRAPS:
        site = new_site()
        site.robots()
        site.fallback = page
        limits[site] = limit
    result = project.crawl(" ".join(site.url for site in limits))
    cut = project.sql("SELECT DISTINCT host, reason, detail FROM urls WHERE reason IS NOT NULL")
    assert set(cut) == {(site.host, "trap", limit) for site, limit in limits.items()}
    for site, limit in limits.items():
        assert len(site.paths) < 1500 and f"trap limit {limit} cut" in result.err
    assert "SITEMAPPER_TRAP_LIMITS" in result.err
    findings = project.ask("report", "--format", "json").json["findings"]
    traps = [urlsplit(finding["url"]).netloc for finding in findings if finding["kind"] == "trap"]
    assert sorted(traps) == sorted(site.host for site in limits)


def test_a_long_list_and_a_dated_archive_are_not_cut(project, site):
    site.page("/", "/list?page=1", "/news/2025/12/")
    for n in range(1, 501):
        site.page(f"/list?page={n}", f"/list?page={min(n + 1, 500)}")
    months = [f"/news/{2025 - n // 12}/{12 - n % 12:02}/" for n in range(120)]
    for month, before in zip(months, [*months[1:], "/"], strict=True):
        site.page(month, before)
    project.crawl(site)
    assert len(project.records) == 621 and not project.summary["skipped"]


def test_limits_can_be_set(on_both, site):
    site.tree(30)
    on_both.crawl(site, SITEMAPPER_TRAP_LIMITS={"urls_per_pattern": 7})
    assert len(on_both.records) == 8
    on_both.crawl(site, resume="yes", SITEMAPPER_TRAP_LIMITS={"urls_per_pattern": 0})
    assert len(on_both.records) == len(site.paths) == 30


@pytest.mark.parametrize(
    ("url", "source", "counts"),
    [
        ("/p?id=240001", "/list?page=60", False),
        ("/p?id=240001", "/p?id=7", True),
        ("/p/4567/2", "/list?page=60", False),
        ("/p/7/reviews", "/p/7", False),
        ("/l?cat=a&sort=b&pageNumber=3", "/l?cat=a&sort=b", False),
        ("/?module=shop&view=product&sku=A1", "/?module=shop&view=product", False),
        ("/l?cat=a&sort=b&n=31", "/l?cat=a&sort=b&n=30", True),
        ("/l?a=1&type_a=or&b=1&type_b=or", "/l?a=1&type_a=or", True),
        ("/l?a_id=1&b_id=1&c_id=1", "/l?a_id=1&b_id=1", True),
        ("/2020/05/post?month=2484-03", "/2020/05/post?month=2484-02", True),
        ("/events?date=06.2463", "/events?view=list&date=05.2463", True),
    ],
)
def test_which_urls_look_self_made(url, source, counts):
    clicks = 5 if url.startswith(("/l", "/?")) else 60
    link = Referral(f"http://a.test{url}", f"http://a.test{source}", clicks)
    assert (link.combines_filters or is_calendar_link(link) or is_in_a_chain(link)) == counts


def test_a_list_goes_on_by_rel_next_up_to_exactly_its_hosts_limit(project, site):
    for n in range(15):
        site.page(f"/{n or ''}", head=f'<link rel="next" href="/{n + 1}">')
    project.crawl(site, SITEMAPPER_TRAP_LIMITS={"pages_per_host": 10})
    assert len(site.paths) == 10 and project.summary["outcome"] == "limited"


def test_a_trap_keeps_its_age_under_another_example_until_robots_txt_shuts_it(project, site):
    site.robots()
    site.fallback = lambda hit: html("more/")
    for folder in ("/old/", "/new/"):
        site.page("/", folder)
        project.crawl(site)
    assert [each["first_seen_run"] for each in project.findings()["trap"].values()] == [1]
    site.robots("User-agent: *", "Disallow: /*/more/more/more/")
    project.crawl(site)
    report = project.ask("report", "--format", "json").json
    assert [each["kind"] for each in report["fixed"]].count("trap") == 1
    assert "trap" not in [each["kind"] for each in report["findings"]]
