"""SITEMAPPER_RENDER, in Chromium."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from support.cli import need
from support.server import Reply, html, in_turn, redirect, wait_until

from sitemapper import __version__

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
    site.page("/", "/app", body="<script>document.title = 'scripted'</script>Home")
    site["/app"] = html(body='<div id="root"></div><script src="/app.js"></script>')
    site["/app.js"] = Reply(APP, type="text/javascript")
    site["/api"] = Reply("Größe", type="text/plain")
    return site


def test_only_matching_pages_are_rendered_and_the_browser_is_polite(project, app):
    app.etags = True
    assert "SITEMAPPER_RENDER" in project.crawl(app, SITEMAPPER_RENDER=[]).err
    app.log.clear()
    settings = {"SITEMAPPER_RENDER": "/app$", "SITEMAPPER_ARCHIVE": True, "DOWNLOAD_DELAY": 0.2}
    project.crawl(app, **settings)
    assert {path: page["title"] for path, page in project.pages.items()} == {
        "/": "/",
        "/app": "Größe",
        "/found": "",
    }
    assert app.paths == ["/", "/app", "/app.js", "/api", "/found"] and min(app.gaps()) >= 0.2
    assert {hit.headers["User-Agent"] for hit in app.log} == {f"sitemapper/{__version__}"}

    app["/api"] = Reply("Later", type="text/plain")
    project.crawl(app, **settings)
    assert project.diff()["changed"]["/app"]["changes"]["title"]["new"] == "Later"
    assert project.run("reparse").lines == project.records


def test_the_browser_uses_the_proxy_and_the_guard(project, site, new_site):
    inner = new_site()
    script = f"fetch('/api'); fetch('{inner.url}/x'); new WebSocket('ws://{inner.host}/')"
    site.page("http://shop.test/", "/plain", body=f"<script>{script}</script>")
    project.crawl("http://shop.test/", SITEMAPPER_RENDER="/$", SITEMAPPER_PROXY=site.url)
    # On port 80, Chromium would rather go to https, and the page's links with it.
    assert site.paths == [f"http://shop.test/{path}" for path in ("", "api", "plain")]
    assert not inner.log


def test_a_page_in_the_browser_keeps_the_users_headers_home(project, site, new_site):
    cdn = new_site()
    page = f'<script src="{cdn.url}/lib.js"></script><script>fetch("/api")</script>'
    site.page("/", "/app")
    site["/app"] = Reply(page, headers={"Set-Cookie": "page=1"})
    site["/api"] = redirect(f"{cdn.url}/moved")
    headers = {"X-Api-Key": "s3cret", "Cookie": "own=s3cret"}
    project.crawl(site, SITEMAPPER_RENDER="/app$", DEFAULT_REQUEST_HEADERS=headers)
    (api,) = site.hits("/api")
    assert (api.headers["X-Api-Key"], api.headers["Cookie"]) == ("s3cret", "own=s3cret; page=1")
    assert cdn.paths == ["/lib.js", "/moved"]
    assert not any("s3cret" in str(hit.headers) for hit in cdn.log)


def test_a_429_in_the_browser_stops_the_host(project, app):
    app["/api"] = Reply(status=429)
    project.crawl(app, code=3, SITEMAPPER_RENDER="/app$")
    assert app.paths[-1] == "/api" and list(project.pages) == ["/"]


def test_a_page_that_hangs_fails_and_the_crawl_goes_on(project, site):
    site.page("/", "/hangs", "/leaves")
    site.page("/hangs", body="<script>for (;;);</script>")
    site.page("/leaves", body="<script>location = '/there'</script>")
    site.page("/there")
    project.crawl(site, SITEMAPPER_RENDER=".", DOWNLOAD_TIMEOUT=2)
    states = {path: page["state"] for path, page in project.pages.items()}
    assert states == {"/": "fetched", "/hangs": "failed", "/leaves": "fetched"}
    assert project.pages["/leaves"]["final_url"] == f"{site.url}/there"
    assert project.pages["/hangs"]["error"].startswith("render:")


def test_a_page_that_polls_moves_its_url_and_has_a_flaky_script(project, site):
    script = (
        "history.replaceState(0, '', '/en/'); setInterval(() => fetch('/tick?' + Date.now()), 400)"
    )
    site.page("/", "about", body='<script src="/app.js"></script>')
    site["/app.js"] = in_turn(Reply(status=502), Reply(script, type="text/javascript"))
    project.crawl(site, SITEMAPPER_RENDER="/$", DOWNLOAD_DELAY=0.5)
    assert list(project.pages) == ["/", "/en/about"] and len(site.paths) < 25


def test_the_sandbox_is_on_wherever_it_can_start(project, app):
    project.write("browser", f'#!/bin/sh\necho "$@" >> launches\nexec {need("chromium")} "$@"')
    (project.folder / "browser").chmod(0o755)
    log = project.crawl(app, SITEMAPPER_RENDER=".", SITEMAPPER_BROWSER="./browser").err
    first, *fallback = (project.folder / "launches").read_text().splitlines()
    assert "--no-sandbox" not in first
    assert log.count("sandbox cannot start") == len(fallback)
    # A second list would replace Playwright's, which keeps Chromium from going to https.
    assert first.count("--disable-features") == 1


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
def rendering(project, app):
    """A crawl whose browser waits for an answer, and the processes that it has started."""
    if not Path("/proc/self/task").exists():
        pytest.skip("finding a process's children needs /proc")
    app["/api"] = Reply(wait=5)
    crawl = project.begin(app, SITEMAPPER_RENDER="/app$")
    wait_until(lambda: app.hits("/api"))
    return crawl, descendants(crawl.pid)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_browser_is_left_behind(rendering, how):
    crawl, children = rendering
    crawl.send_signal(how)
    crawl.finish(3 if how == signal.SIGINT else -how)
    assert len(children) > 2 and wait_until(lambda: not any(map(is_alive, children)), 20)


def test_the_crawl_goes_on_after_the_browser_crashes(project, app, rendering):
    crawl, children = rendering
    app["/api"] = Reply("Back", type="text/plain")
    os.kill(children[1], signal.SIGKILL)  # The first is Playwright's driver.
    crawl.finish()
    assert project.pages["/app"]["title"] == "Back"
