"""Debian's manuals, against the figures of an independent walk."""

import threading
from collections import Counter
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from support.cli import stable

# Folder, records by depth, broken URLs, the pages that link to each, broken fragments.
MANUALS = {
    "git-doc": ("git-doc", [1, 188, 30], 1, 2, 0),
    "sqlite3-doc": ("sqlite3", [1, 39, 542, 176, 426], 426, 427, 31),
    "python3.11-doc": ("python3.11/html", [1, 22, 495, 10], 1, 17, 2),
}


@pytest.fixture(params=MANUALS)
def manual(request):
    folder, *figures = MANUALS[request.param]
    root, statuses = Path("/usr/share/doc", folder), []
    if not (root / "index.html").exists():
        pytest.skip(f"Debian's {request.param} is not installed")

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code, size=None):
            if self.path != "/robots.txt":
                statuses.append(code)

        def log_message(self, *args):
            pass

    ThreadingHTTPServer.request_queue_size = 64
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/index.html", statuses, *figures
        server.shutdown()


def test_manual(project, manual):
    start, statuses, by_depth, broken, sources, fragments = manual
    project.crawl(start)
    first = project.records
    assert Counter(record["depth"] for record in first) == dict(enumerate(by_depth))
    findings = project.findings()
    assert len(findings["broken"]) == broken
    holders = {
        (url, s["url"]) for url, found in findings["broken"].items() for s in found["sources"]
    }
    assert len(holders) == sources
    assert len(findings.get("broken_fragment", ())) == fragments

    statuses.clear()
    project.crawl(start)
    assert Counter(statuses) == {304: len(first) - broken, 404: broken}
    flags = ("not_modified", "changed")
    assert stable(project.records, *flags) == stable(first, *flags)
    assert project.diff() == {}


@pytest.mark.parametrize("manual", ["git-doc"], indirect=True)
def test_eight_requests_at_once_give_the_same_records(project, new_project, manual):
    at_once = new_project("at_once")
    project.crawl(manual[0])
    at_once.crawl(manual[0], CONCURRENT_REQUESTS_PER_DOMAIN=8)
    assert stable(at_once.records, "source") == stable(project.records, "source")
