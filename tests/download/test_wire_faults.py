"""Servers that are within the standards, and that a strict or hasty client gets wrong."""

import socket
import sys
import threading
import time
from hashlib import sha256

import pytest
from support.server import Reply, html

from sitemapper.config.cookiefile import SetCookie
from sitemapper.download.cookiejar import Jar

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


@pytest.mark.parametrize(
    ("attributes", "sent"),
    [
        ("Domain=", "a=1"),
        ("Domain", "a=1"),
        ("Max-Age=3600.0", "a=1"),
        ("Max-Age=", "a=1"),
        ('Path="/"', "a=1"),
        ("Path=", "a=1"),
        ("Expires=never", "a=1"),
        ("Version=1; Port=99", "a=1"),
        ("Max-Age=0", ""),
        ("Path=/other", ""),
        ("Domain=b.test", ""),
    ],
)
def test_a_cookies_bad_attribute_is_ignored(attributes, sent):
    jar = Jar([SetCookie("https://a.test/", f"a=1; {attributes}")])
    assert jar.header_for("https://a.test/page") == sent


def test_a_zstd_sitemap_that_comes_in_pieces_is_a_start_url(project, site):
    def slowly(body):
        yield body[:5000]
        time.sleep(0.1)  # So that the first read ends inside zstd's first block.
        yield body[5000:]

    noise = "".join(sha256(bytes([n % 256, n // 256])).hexdigest() for n in range(600))
    site.sitemap("/a")
    sitemap = site.routes["/sitemap.xml"].body.replace("<url>", f"<!--{noise}--><url>")
    chunks = slowly(zstd.compress(sitemap.encode()))
    site["/map"] = Reply(chunks=chunks, type="text/xml", headers={"Content-Encoding": "zstd"})
    site.page("/a")
    project.crawl(f"{site.url}/map")
    assert list(project.pages) == ["/a"]


def test_a_socket_is_not_used_again_after_our_own_connection_close(project):
    requests_on_a_closing_socket = []
    page = html("/1", "/2").encode()

    def serve(server):
        for _ in range(3):
            connection, _ = server.accept()
            with connection:
                connection.recv(65536)
                head = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: {len(page)}"
                connection.sendall(head.encode() + b"\r\n\r\n" + page)
                requests_on_a_closing_socket.append(connection.recv(65536))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, args=(server,), daemon=True).start()
        project.crawl(
            f"http://127.0.0.1:{server.getsockname()[1]}/",
            DEFAULT_REQUEST_HEADERS={"Connection": "close"},
            ROBOTSTXT_OBEY=False,
            RETRY_TIMES=0,
        )
    assert not any(requests_on_a_closing_socket)
    assert [record["status"] for record in project.records] == [200] * 3
