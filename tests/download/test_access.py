"""The proxy, logins, and the guard against private addresses."""

from base64 import b64encode

import pytest
from support.server import Reply, html, redirect

from sitemapper.web.scope import is_private

# The stubbed resolver. The one public address is dialled on loopback, and no other is dialled.
STUB = """
import socket, aiohappyeyeballs

PUBLIC, NAMES = "93.184.216.34", {"public.test": "93.184.216.34", "inner.test": "127.0.0.1"}
connect = aiohappyeyeballs.start_connection

def getaddrinfo(host, port, *args, **kwargs):
    if host not in NAMES:
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
    return [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (NAMES[host], port))]

async def start_connection(addr_infos, **kwargs):
    *kind, (address, port) = addr_infos[0]
    assert address in (PUBLIC, "127.0.0.1")
    return await connect([(*kind, ("127.0.0.1", port))], **kwargs)

socket.getaddrinfo, aiohappyeyeballs.start_connection = getaddrinfo, start_connection
"""


def basic(login):
    return f"Basic {b64encode(login.encode()).decode()}"


def test_the_proxy_carries_every_request_and_its_password_stays_secret(project, site, new_site):
    unused = new_site()
    project.env["http_proxy"] = unused.url
    site.page("http://shop.test/", "/a")
    proxy = f"http://me:s3cr%40t@{site.host}"
    settings = {"SITEMAPPER_PROXY": proxy, "SITEMAPPER_ARCHIVE": True, "CLOSESPIDER_PAGECOUNT": 1}
    result = project.crawl("http://shop.test/", "-L", "DEBUG", **settings)
    assert [hit.path for hit in site.log] == ["http://shop.test/robots.txt", "http://shop.test/"]
    assert {hit.headers["Proxy-Authorization"] for hit in site.log} == {basic("me:s3cr@t")}
    assert not unused.log and b"s3cr" not in result.err.encode() + project.everything_written()


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_that_refuses_the_login_is_named(project, site, scheme):
    site.fallback = Reply(status=407)
    result = project.crawl(
        f"{scheme}://shop.test/", code=1, SITEMAPPER_PROXY=f"me:s3cret@{site.host}"
    )
    assert "407" in result.err and "s3cret" not in result.err
    assert site.log[0].headers["Proxy-Authorization"] == basic("me:s3cret")


def test_a_start_urls_login_goes_to_its_host_alone(project, site, new_site):
    other = new_site()
    site.page("/", "/a", "/away", f"http://you:s3cond@{other.host}/")
    site["/away"] = redirect(f"{other.url}/b")
    start = f"http://me:s3cret@{site.host}/"
    settings = {"SITEMAPPER_HOSTS": other.host, "SITEMAPPER_EXTRAS": "links,headers"}
    result = project.crawl(start, "-L", "DEBUG", **settings)
    assert {hit.headers["Authorization"] for hit in site.log} == {basic("me:s3cret")}
    assert len(other.log) == 3 and not any(hit.headers["Authorization"] for hit in other.log)
    assert b"s3cret" not in result.err.encode() + project.everything_written()


def test_a_public_site_cannot_steer_to_a_private_address(project, site, new_site):
    inner = new_site()
    port = inner.host.partition(":")[2]
    public, by_name = site.url.replace("127.0.0.1", "public.test"), f"http://inner.test:{port}"
    site.robots(f"Sitemap: {by_name}/map.xml")
    site.page("/", f"{by_name}/", f"{inner.url}/", f"http://2130706433:{port}/n", "/away")
    site["/away"] = redirect(f"{by_name}/b")
    project.write("sitecustomize.py", STUB)
    hosts = f"inner.test:{port}"
    project.crawl(
        public, SITEMAPPER_HOSTS=hosts, SITEMAPPER_CHECK_EXTERNAL=True, SITEMAPPER_SITEMAPS=True
    )
    assert site.paths == ["/", "/away"] and not inner.log
    assert "private address" in project.findings()["blocked"]["/"]["detail"]

    inner.page("/")
    project.crawl(by_name, site="private")
    assert inner.paths == ["/"]


def test_a_private_start_url_opens_no_other_address_to_a_public_site(project, new_site):
    public, named, inner = new_site(), new_site(), new_site()
    public.page("/", f"{inner.url}/", inner.url.replace("127.0.0.1", "inner.test"), "/away")
    public["/away"] = redirect(f"{inner.url}/b")
    by_name = public.url.replace("127.0.0.1", "public.test")
    named.page("/", f"{by_name}/away")
    project.write("sitecustomize.py", STUB)
    project.crawl(f"{named.url} {by_name}", SITEMAPPER_CHECK_EXTERNAL=True)
    assert named.paths == ["/"]
    assert not inner.log

    project.crawl(named, site="intranet", SITEMAPPER_CHECK_EXTERNAL=True)
    assert public.paths.count("/away") == 2
    assert not inner.paths


def test_a_name_that_does_not_resolve(project):
    project.write("sitecustomize.py", STUB)
    project.crawl("none.test", code=1, ROBOTSTXT_OBEY=False, RETRY_TIMES=0)
    assert project.records[0]["error"].startswith("dns: none.test")


def test_which_addresses_are_private():
    private = "127.0.0.2 10.0.0.1 192.168.0.1 169.254.0.1 100.64.0.1 0.0.0.0 ::1 fe80::1 fd00::1"
    assert all(map(is_private, [*private.split(), "::ffff:10.0.0.1", "localhost", "a.localhost"]))
    assert not any(map(is_private, ["93.184.216.34", "2606:2800::1", "example.test"]))


def test_the_process_opens_no_port_and_contacts_only_the_site(project, site):
    hook = """
import sys
def note(event, args):
    if event in ("socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo"):
        print("SOCKET", event, args[1], file=sys.stderr)
sys.addaudithook(note)
"""
    project.write("sitecustomize.py", hook)
    site["/"] = Reply("<a href=/a>", headers={"Set-Cookie": "a=1"})
    lines = {line for line in project.crawl(site).err.splitlines() if line.startswith("SOCKET")}
    assert lines == {f"SOCKET socket.connect ('127.0.0.1', {site.host.partition(':')[2]})"}


@pytest.mark.parametrize(
    "login", ["me@corp.test:s3cret", "s3cret", "me:s3cret s3cret", "me:s3cret/x"]
)
def test_logins_as_people_type_them_are_never_printed(project, site, login):
    site.fallback = html("/a")
    start, proxy = f"http://{login}@shop.test/", f"{login}@{site.host}"
    result = project.crawl(start, code=None, CLOSESPIDER_PAGECOUNT=1, SITEMAPPER_PROXY=proxy)
    assert "s3cret" not in result.err
    if result.code:  # The start URL is refused, so the proxy has had no turn.
        again = project.crawl(
            "http://shop.test/", code=None, CLOSESPIDER_PAGECOUNT=1, SITEMAPPER_PROXY=proxy
        )
        assert "s3cret" not in again.err
