"""Retries, bodies that break or never end, and limits of size."""

import gzip
import sys
import time
import zlib
from itertools import repeat

import brotli
from support.cli import cap, free_port
from support.server import Reply, html, in_turn

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def codes(project):
    return {path: (page["error"] or "").partition(":")[0] for path, page in project.pages.items()}


def drip():
    while True:
        time.sleep(0.1)
        yield b"x"


def test_failures_are_retried_with_back_off_while_other_pages_go_on(project, site):
    site.page("/", "/mends", "/a", "/500", "/b", "/cut", "/c", "/drips", "/d", "/dropped", "/404")
    for path in "abcd":
        site.page(f"/{path}")
    site["/mends"] = in_turn(Reply(status=500), Reply(status=502), html())
    site["/500"] = Reply(status=500)
    site["/cut"] = Reply(chunks=[b"<html>half"], headers={"Content-Length": 1000})
    site["/drips"] = lambda hit: Reply(chunks=drip())
    site["/dropped"] = Reply(drop=True)
    project.crawl(site, DOWNLOAD_TIMEOUT=1)

    failed = {"/500": "http", "/cut": "body", "/drips": "timeout", "/dropped": "connection"}
    assert {path: code for path, code in codes(project).items() if code} == failed
    assert {project.pages[path]["state"] for path in failed} == {"failed"}
    for path in (*failed, "/mends"):
        first, second, third = (hit.began for hit in site.hits(path))
        assert second - first >= 1 and third - second >= 2
    assert len(site.hits("/404")) == 1 and site.paths[:3] == ["/", "/mends", "/a"]


def test_a_host_that_keeps_failing_is_stopped_with_its_queue_kept(project, site):
    site.page("/", *(f"/{n}" for n in range(40)))
    site.fallback = Reply(status=500)
    site.robots()
    assert "in a row failed" in project.crawl(site, code=3).err
    assert len(set(site.paths)) == 16 and max(site.gaps()) >= 2
    site.fallback = html()
    project.crawl(site)
    assert [record["status"] for record in project.records] == [200] * 41


def test_the_delay_grows_when_a_host_slows_down_and_comes_back(project, site):
    site.tree(40, width=40)
    for n in range(10, 15):
        site[f"/{n}"] = Reply(html(), wait=1)
    project.crawl(site)
    gaps = site.gaps()
    assert max(gaps[12:16]) >= 1 and min(gaps[:9]) < 0.05 and min(gaps[-5:]) < 0.05


def test_content_encodings(project, site):
    page = html(title="Unpacked").encode()
    bodies = {
        "/gzip": ("gzip", gzip.compress(page)),
        "/deflate": ("deflate", zlib.compress(page)),
        "/br": ("br", brotli.compress(page)),
        "/zstd": ("zstd", zstd.compress(page)),
        "/plain": ("gzip", page),
    }
    site.page("/", *bodies, title="Unpacked")
    for path, (coding, body) in bodies.items():
        site[path] = Reply(body, headers={"Content-Encoding": coding})
    project.crawl(site)
    assert [record["title"] for record in project.records] == ["Unpacked"] * 6
    assert project.pages["/br"]["bytes"] == len(page)


def test_oversized_pages_fail_under_a_cap_on_memory_and_the_crawl_goes_on(project, site):
    packer = zlib.compressobj(1, wbits=31)
    bomb = b"".join(packer.compress(bytes(2**24)) for _ in range(64)) + packer.flush()
    pages = {
        "/bomb": Reply(bomb, headers={"Content-Encoding": "gzip"}),
        "/endless": Reply(chunks=repeat(b"<p>" * 20_000)),
        "/nested": "<div>" * 100_000,
        "/links": "".join(f"<a href=/{n}>x</a>" for n in range(1_000_000)),
    }
    site.routes |= pages
    site.page("/", *pages, "/last")
    crawl = project.begin(site)
    cap(crawl, "RLIMIT_DATA", 500 * 2**20)
    crawl.finish()
    assert codes(project) == {"/": "", "/last": ""} | dict.fromkeys(pages, "too_large")


def test_a_dead_site_fails_and_leaves_the_last_feed_alone(project):
    project.write("pages.jsonl", "earlier\n")
    result = project.crawl(f"http://127.0.0.1:{free_port()}/", code=1, RETRY_TIMES=0)
    assert "connection refused" in result.err and project.summary["outcome"] == "failed"
    assert (project.folder / "pages.jsonl").read_text() == "earlier\n"
    report = project.ask("report").out
    assert "connection refused" in report and "disallow" not in result.err + report
