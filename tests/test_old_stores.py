"""Every released store format still opens. tests/stores/N is a site's folder in format N, from
two runs of `shop`, and expected.json there has what the commands gave for it."""

import json
import shutil

import pytest
from support.cli import ROOT
from support.server import Reply, redirect

STORES = sorted((ROOT / "tests/stores").iterdir())
START = "http://shop.test/"
SETTINGS = {
    "SITEMAPPER_ARCHIVE": True,
    "SITEMAPPER_SITEMAPS": True,
    "SITEMAPPER_FIELDS": {"price": "b::text"},
}


def shop(proxy, price):
    proxy.etags = True
    proxy.page(START, "/tea#none", "/old", "/dead", "http://other.test/", body='<img src="/i.png">')
    proxy.page(f"{START}tea", title="Grüner Tee", body=f"<b>{price}</b>")
    proxy.page(f"{START}orphan")
    proxy[f"{START}old"] = redirect("/tea")
    proxy[f"{START}sitemap.xml"] = Reply(f"{START}\n{START}orphan", type="text/plain")


def holds(actual, expected):
    """Later versions may add keys."""
    if isinstance(expected, dict):
        return all(key in actual and holds(actual[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(actual) == len(expected) and all(map(holds, actual, expected))
    return actual == expected


@pytest.fixture(params=STORES, ids=lambda path: path.name)
def expected(request, project):
    shutil.copytree(request.param, project.folder / "crawls/shop")
    return json.loads((request.param / "expected.json").read_text("utf-8"))


def test_the_commands_give_what_they_gave(project, expected):
    for command, output in expected.items():
        assert holds(project.run(*command.split(), "--format", "json").json, output), command


def test_the_site_can_be_crawled_again(project, site, expected):
    shop(site, price=7)
    project.crawl(START, site="shop", SITEMAPPER_PROXY=site.url, **SETTINGS)
    assert project.summary["run"] == 3
    assert project.diff()["changed"].keys() == {f"{START}tea"}
    assert project.findings()["broken"][f"{START}dead"]["runs_in_a_row"] == 3
