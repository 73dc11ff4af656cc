"""What a browser can read, we can: sloppy responses, old TLS, guarded files. And few sockets."""

import errno
import gzip
import socket
import sys
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import need, short
from support.server import Reply, html

from sitemapper.download.clienterrors import explain, failed_lookup
from sitemapper.download.lenient import HeadReader
from sitemapper.web.failures import Cause, Owner

PAGE = html(title="Read").encode()
LENGTH = b"Content-Length: %d" % len(PAGE)
CHUNKS = b"Transfer-Encoding: chunked"
CHUNKED = b"%x\r\n%s\r\n0\r\n\r\n" % (len(PAGE), PAGE)


def answer(*lines, body=PAGE, kind=b"text/html"):
    head = [b"HTTP/1.1 200 OK", b"Connection: close", *lines, b"Content-Type: " + kind]
    return b"\r\n".join([*head, b"", body])


SLOPPY = {
    "/no-colon": answer(b"just words", LENGTH),
    "/space-in-name": answer(b"X Y: z", LENGTH),
    "/space-before-colon": answer(LENGTH.replace(b":", b" :"), body=PAGE + b"<title>More"),
    "/control": answer(b"X: a\x01b", b"Y: folded\r\n\tline", LENGTH),
    "/length-twice": answer(LENGTH, LENGTH),
    "/length-in-words": answer(b"Content-Length: unknown"),
    "/after-the-body": answer(LENGTH, body=PAGE + b"\r\n<!-- 0.2 s -->"),
    "/after-the-chunks": answer(CHUNKS, body=CHUNKED + b"junk"),
    "/chunks-and-length": answer(CHUNKS, LENGTH, body=CHUNKED),
    "/chunk-extension": answer(CHUNKS, body=CHUNKED.replace(b"\r", b" ;a=b \r", 1)),
    "/chunk-line-feeds": answer(
        CHUNKS, body=b"1\n<\n%X\n%s\n0\nodd\n\n" % (len(PAGE) - 1, PAGE[1:])
    ),
    "/mark-first": b"\xef\xbb\xbf" + answer(LENGTH),
    "/no-trailer": answer(b"Content-Encoding: gzip", body=gzip.compress(PAGE)[:-8]),
    "/no-semicolon": answer(LENGTH, kind=b"text/html charset=utf-8"),
    "/line-feeds": b"\r\nHTTP/1.0 200\nContent-Type: text/html\n\n" + PAGE,
    "/early-hints": b"HTTP/1.1 103 Early Hints\r\nodd\r\n\r\n" + answer(b"odd", LENGTH),
}
UNREADABLE = {
    "/two-lengths": answer(LENGTH, b"Content-Length: 3"),
    "/cut-gzip": answer(b"Content-Encoding: gzip", body=gzip.compress(PAGE)[:-20]),
    "/no-http": b"SSH-2.0-OpenSSH\r\n",
}


@pytest.mark.parametrize("loop", [None, "asyncio.SelectorEventLoop"], ids=["usual", "asyncio"])
def test_sloppy_responses_are_read_as_in_a_browser(project, new_site, authority, loop):
    site = new_site(certificate=authority.server("sloppy") if loop else None)
    site.page("/", *SLOPPY, *UNREADABLE, "/no-chunks", title="Read")
    site["/no-chunks"] = Reply(raw=answer(CHUNKS, body=PAGE + b"\n"))
    site.routes |= {path: Reply(raw=raw) for path, raw in (SLOPPY | UNREADABLE).items()}
    project.crawl(site, RETRY_TIMES=0, ASYNCIO_EVENT_LOOP=loop, DOWNLOAD_VERIFY_CERTIFICATES=False)
    read = [path for path, page in project.pages.items() if page["title"] == "Read"]
    assert read == ["/", *SLOPPY]
    causes = {short(url): cause for url, cause in project.causes().items()}
    assert causes == dict.fromkeys(UNREADABLE, "unreadable") | {"/no-chunks": "body"}


@given(st.sampled_from(list(SLOPPY.values())), st.lists(st.integers(0, 200)))
def test_a_response_is_the_same_however_its_bytes_arrive(raw, cuts):
    reader = HeadReader()
    pieces = [raw[a:b] for a, b in pairwise([0, *sorted(cuts), len(raw)])]
    parts = [part for piece in pieces for part in reader.feed(piece)]
    assert b"".join(parts) == b"".join(HeadReader().feed(raw))


def test_tls_of_other_sites(project, site, new_site, authority):
    servers = {
        "private": new_site(certificate=authority.server("private")),
        "rsa": new_site(certificate=authority.server("rsa"), ciphers="AES128-GCM-SHA256"),
        "sha-1": new_site(certificate=authority.server("sha-1"), ciphers="ECDHE-RSA-AES128-SHA"),
        "no-chain": new_site(certificate=authority.server("no-chain", with_intermediate=False)),
        "expired": new_site(certificate=authority.server("expired", days=-1)),
    }
    site.page("/", *(server.url for server in servers.values()))
    project.env["SSL_CERT_FILE"] = str(authority.root)
    project.crawl(site, SITEMAPPER_CHECK_EXTERNAL=True)
    assert [name for name, server in servers.items() if server.paths] == ["private", "rsa", "sha-1"]
    owners = {url: Cause(cause).owner for url, cause in project.causes().items()}
    assert owners == {
        f"{servers['no-chain'].url}/": Owner.UNKNOWN,
        f"{servers['expired'].url}/": Owner.LINK,
    }


def test_a_certificate_that_is_refused_is_named_and_the_settings_act(project, new_site, authority):
    site = new_site(certificate=authority.server("old"), ciphers="AES128-SHA")
    site.page("/")
    err = project.crawl(site, code=1).err
    assert "intermediate" in err and "SSL_CERT_FILE" in err
    assert "DOWNLOAD_VERIFY_CERTIFICATES" in err
    project.settings |= {"DOWNLOAD_VERIFY_CERTIFICATES": False, "RETRY_TIMES": 0}
    assert "handshake" in project.crawl(site, code=1, DOWNLOAD_TLS_MIN_VERSION="TLSv1.3").err
    assert "handshake" in project.crawl(site, code=1, DOWNLOADER_CLIENT_TLS_CIPHERS="ECDHE").err
    assert not site.log
    project.crawl(site)
    assert site.paths == ["/"]


def test_https_to_a_plain_server_says_to_try_http(project):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"127.0.0.1:{server.getsockname()[1]}"
        crawl = project.begin(address)
        with server.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
            assert f"try http://{address}/" in crawl.finish(1).err


def test_a_file_is_asked_for_with_a_browsers_referer(project, site, new_site):
    other = new_site()
    images = f'<img src="/i.png"><img src="{other.url}/o.png">'
    site.page("/a?b=1", "/large.jpg", "/page", f"{other.url}/link", body=images)
    project.crawl(f"{site.url}/a?b=1", SITEMAPPER_CHECK_ASSETS=True, SITEMAPPER_CHECK_EXTERNAL=True)
    referers = {hit.path: short(hit.headers["Referer"]) for hit in site.log + other.log}
    named = {path: referer for path, referer in referers.items() if referer}
    assert named == {"/i.png": "/a?b=1", "/large.jpg": "/a?b=1", "/o.png": "/"}


def test_what_headers_say_of_a_page_is_read_anew_in_each_run(project, site):
    site.etags = True
    site.page("/", "/hidden", "/copy", "/a.pdf")
    for canonical, robots in (("/old", "noindex"), ("/new", None)):
        link = {"Link": f"<{canonical}>; rel=canonical"}
        site["/hidden"] = Reply(html(), headers={"X-Robots-Tag": robots})
        site["/copy"] = Reply(html(), headers=link)
        site["/a.pdf"] = Reply(type="application/pdf", headers=link)
        project.crawl(site)
        _, hidden, copy, pdf = project.records
        assert hidden["noindex"] == bool(robots)
        assert short(copy["canonical"]) == short(pdf["canonical"]) == canonical
    assert copy["not_modified"] and pdf["not_modified"]


def test_many_hosts_under_a_low_limit_on_open_files(project, new_site):
    sites = [new_site() for _ in range(70)]
    for site in sites:
        site.page("/")
    limited = [need("bash"), "-c", 'ulimit -n 64 && exec "$@"', "-"]
    project.program = [*limited, sys.executable, "-m", "scrapy"]
    project.crawl(" ".join(site.url for site in sites), RETRY_TIMES=0)
    assert [record["status"] for record in project.records] == [200] * 70


@pytest.mark.parametrize(
    ("number", "owner"),
    [
        (errno.EMFILE, Owner.US),
        (errno.ENOMEM, Owner.US),
        (errno.ENETUNREACH, Owner.US),
        (errno.ECONNREFUSED, Owner.LINK),
    ],
)
def test_whose_fault_an_error_of_the_system_is(number, owner):
    assert explain(OSError(number, "text"), in_body=False).cause.owner == owner


def test_a_name_server_that_does_not_answer_says_nothing_of_the_name():
    assert failed_lookup("a.test", socket.gaierror(socket.EAI_AGAIN, "")).cause.owner == Owner.US
    assert failed_lookup("a.test", socket.gaierror(socket.EAI_NONAME, "")).cause.owner == Owner.LINK
