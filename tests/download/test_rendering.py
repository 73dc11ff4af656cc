"""SITEMAPPER_RENDER, in Chromium."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from support.cli import need, stable
from support.server import Reply, html, in_turn, redirect, wait_until

from sitemapper import __version__
from sitemapper.download.browser.subresources import MAX_EQUAL_ANSWERS

APP = """
fetch("/api").then(reply => reply.text()).then(text => {
  document.title = text;
  root.innerHTML = `<a href="/found">${text}</a><img src="/i.png"><form action="/sent"></form>`;
  document.forms[0].submit();
  fetch("/posted", {method: "POST"});
  fetch("/private");
});
"""


@pytest.fixture(autouse=True)
def browser():
    pytest.importorskip("playwright")
    need("chromium")


@pytest.fixture
def app(site):
    site.robots("User-agent: *", "Disallow: /private")
    site.page("/", "/app")
    site["/app"] = html(body='<div id="root"></div><script src="/app.js"></script>')
    site["/app.js"] = Reply(APP, type="text/javascript")
    site["/api"] = Reply("Größe", type="text/plain")
    return site


def test_only_matching_pages_are_rendered_by_a_polite_browser_in_its_sandbox(
    project, app, new_site
):
    cdn = new_site()
    app.page("/", "/app", "/keyed", body="<script>document.title = 'scripted'</script>Home")
    keyed = f'<p>Tea</p><script src="{cdn.url}/lib.js"></script><script>fetch("/away")</script>'
    app["/keyed"] = Reply(keyed, headers={"Set-Cookie": "page=1"})
    app["/away"] = redirect(f"{cdn.url}/moved")
    # The other tests take the headless shell where there is one.
    project.write("browser", f'#!/bin/sh\necho "$@" >> launches\nexec {need("chromium")} "$@"')
    (project.folder / "browser").chmod(0o755)
    log = project.crawl(
        app,
        SITEMAPPER_RENDER="/(app|keyed)$",
        SITEMAPPER_BROWSER="./browser",
        SITEMAPPER_ARCHIVE=True,
        DEFAULT_REQUEST_HEADERS={"X-Api-Key": "s3cret", "Cookie": "own=s3cret"},
        DOWNLOAD_DELAY=0.1,
    ).err
    titles = {path: page["title"] for path, page in project.pages.items()}
    assert titles == {"/": "/", "/app": "Größe", "/keyed": "", "/found": ""}
    assert sorted(app.paths) == ["/", "/api", "/app", "/app.js", "/away", "/found", "/keyed"]
    assert min(app.gaps()) >= 0.1
    assert {hit.headers["User-Agent"] for hit in app.log} == {f"sitemapper/{__version__}"}
    assert stable(project.run("reparse").lines) == stable(project.records)

    (away,) = app.hits("/away")
    assert (away.headers["X-Api-Key"], away.headers["Cookie"]) == ("s3cret", "own=s3cret; page=1")
    assert cdn.paths == ["/lib.js", "/moved"]
    assert not any("s3cret" in str(hit.headers) for hit in cdn.log)

    first, *fallback = (project.folder / "launches").read_text().splitlines()
    assert "--no-sandbox" not in first
    assert log.count("sandbox cannot start") == len(fallback)
    # A second list would replace Playwright's, which keeps Chromium from going to https.
    assert first.count("--disable-features") == 1


def test_no_page_is_rendered_if_none_is_named(project, app):
    assert "SITEMAPPER_RENDER" in project.crawl(app, SITEMAPPER_RENDER=[]).err
    assert app.paths == ["/", "/app"]


def test_unruly_pages_behind_a_proxy_until_a_429(project, site, new_site):
    shop, inner = "http://shop.test", new_site()
    prying = f"fetch('/api'); fetch('{inner.url}/x'); new WebSocket('ws://{inner.host}/')"
    site.page(f"{shop}/", "/hangs", "/leaves", "/polls", body=f"<script>{prying}</script>")
    site.page(f"{shop}/hangs", body="<script>for (;;);</script>")
    site.page(f"{shop}/leaves", body="<script>location = '/there'</script>")
    site.page(f"{shop}/there")
    site.page(f"{shop}/polls", "last", body='<script src="/flaky.js"></script>')
    polling = """history.replaceState(0, '', '/polls/');
        setInterval(() => fetch('/tick?' + Date.now()), 400)"""
    site[f"{shop}/flaky.js"] = in_turn(Reply(status=502), Reply(polling, type="text/javascript"))
    site.page(f"{shop}/polls/last", body="<script>fetch('/enough')</script>")
    site[f"{shop}/enough"] = Reply(status=429)
    settings = {"SITEMAPPER_RENDER": ".", "SITEMAPPER_PROXY": site.url, "DOWNLOAD_TIMEOUT": 2}
    project.crawl(shop, code=3, **settings)

    pages = {url.removeprefix(shop): page for url, page in project.pages.items()}
    states = {path: page["state"] for path, page in pages.items()}
    assert states == {"/": "fetched", "/hangs": "failed", "/leaves": "fetched", "/polls": "fetched"}
    assert pages["/hangs"]["error"].startswith("render:")
    assert pages["/leaves"]["final_url"] == f"{shop}/there"
    # On port 80, Chromium would rather go to https, and the page's links with it.
    assert site.paths[:2] == [f"{shop}/", f"{shop}/api"]
    assert not inner.log
    assert 0 < sum("/tick" in path for path in site.paths) <= MAX_EQUAL_ANSWERS
    assert site.paths[-1] == f"{shop}/enough"


def descendants(pid):
    found = []
    with suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            for child in map(int, (task / "children").read_text().split()):
                found += [child, *descendants(child)]
    return found


def is_alive(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.fixture
def waiting(project, app):
    """A crawl whose browser waits for an answer."""
    if not Path("/proc/self/task").exists():
        pytest.skip("finding a process's children needs /proc")
    app["/api"] = Reply(wait=5)
    crawl = project.begin(app, SITEMAPPER_RENDER="/(app|found)$")
    wait_until(lambda: app.hits("/api"))
    return crawl


def assert_ends_with_its_browser(crawl, how, code):
    children = descendants(crawl.pid)
    crawl.send_signal(how)
    crawl.finish(code)
    assert len(children) > 2
    wait_until(lambda: not any(map(is_alive, children)), 20)


def test_a_kill_leaves_no_browser_behind(waiting):
    assert_ends_with_its_browser(waiting, signal.SIGKILL, -signal.SIGKILL)


def test_the_crawl_outlasts_a_crash_of_the_browser_and_ctrl_c_leaves_none(project, app, waiting):
    app["/api"] = Reply("Back", type="text/plain")
    app.page("/found", body="<script>fetch('/slow')</script>")
    app["/slow"] = Reply(wait=5)
    for pid in descendants(waiting.pid)[1:]:  # The first is Playwright's driver.
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    wait_until(lambda: app.hits("/slow"))
    assert_ends_with_its_browser(waiting, signal.SIGINT, 3)
    assert project.pages["/app"]["title"] == "Back"
