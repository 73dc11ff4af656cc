"""A proxy that was asked for is used as curl uses it, or refused. It is never bypassed."""

import os
from base64 import b64encode

import pytest
from scrapy.settings import Settings
from support.cli import free_port
from support.server import Reply

from sitemapper.config.proxies import Proxies
from sitemapper.errors import UsageError

LOGIN = b"Basic " + b64encode("me:s3cr€t".encode())


@pytest.fixture
def proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)

    def under(environment, own="", **settings):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        return Proxies(Settings(settings), own)

    return under


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({"https_proxy": "p.test:3128"}, ("http://p.test:3128", None)),
        ({"ALL_PROXY": "http://me:s3cr€t@p.test:1"}, ("http://p.test:1", LOGIN)),
        (
            {"https_proxy": "me:s3cr%E2%82%ACt@p.test:1", "all_proxy": "x"},
            ("http://p.test:1", LOGIN),
        ),
        ({"https_proxy": "p.test:1", "no_proxy": "b.test, .a.test"}, None),
        ({"http_proxy": "p.test:1"}, None),
    ],
)
def test_the_environment_is_read_as_curl_reads_it(proxies, environment, expected):
    assert proxies(environment).for_url("https://www.a.test/") == expected


def test_no_proxy_takes_addresses_and_their_ranges(proxies):
    read = proxies({"all_proxy": "p.test:1", "no_proxy": "a.test, 127.0.0.0/24,::1"})
    hosts = ["127.0.0.7:81", "[::1]", "127.0.1.7", "b.test"]
    assert [host for host in hosts if read.for_url(f"http://{host}/")] == hosts[2:]


@pytest.mark.parametrize("proxy", ["socks5://me:s3cret@p.test:1", "me:s3cret/x@p.test", "ftp://p"])
def test_a_proxy_that_we_cannot_use_is_refused(proxies, proxy):
    with pytest.raises(UsageError, match="https_proxy") as refusal:
        proxies({"https_proxy": proxy}).for_url("https://a.test/")
    assert "s3cret" not in str(refusal.value)


def test_scrapys_settings_act(proxies):
    assert proxies({"all_proxy": "p.test:1"}, HTTPPROXY_ENABLED=False).for_url("http://a/") is None
    with pytest.raises(UsageError, match="HTTPPROXY_AUTH_ENCODING"):
        proxies({}, "me:€@p.test:1", HTTPPROXY_AUTH_ENCODING="latin-1")


def test_a_crawl_through_the_environments_proxy(project, site):
    site.page("http://shop.test/", "https://refused.test/")
    site["refused.test:443"] = Reply(status=403)
    project.env["ALL_PROXY"] = f"me:s3cr€t@{site.host}"
    result = project.crawl("http://shop.test/", "-L", "DEBUG", SITEMAPPER_CHECK_EXTERNAL=True)
    assert {hit.headers["Proxy-Authorization"] for hit in site.log} == {LOGIN.decode()}
    assert project.causes() == {"https://refused.test/": "proxy"}
    assert b"s3cr" not in result.err.encode() + project.everything_written()


def test_a_socks_proxy_or_a_dead_one_is_not_bypassed(project, site):
    project.env["all_proxy"] = f"socks5://{site.host}"
    assert "SOCKS" in project.crawl(site, code=2).err
    project.env["all_proxy"] = f"127.0.0.1:{free_port()}"
    assert "cannot reach the proxy" in project.crawl(site, code=1, RETRY_TIMES=0).err
    assert not site.log
