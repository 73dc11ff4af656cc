"""Sites that scripts draw, crawled in Chromium with no setting for it."""

import json

import pytest
from support.cli import need, short
from support.server import Reply, html, in_turn

# The shell of every page. Its script calls the page's function, and a router's last resort.
SHELL = '<!doctype html><title>App</title><div id="root"></div><script src="/app.js"></script>'
ROUTER = """
const show = markup => root.innerHTML = `<nav><a href="/">Home</a></nav><main>${markup}</main>`;
const link = path => `<a href="${path}">to ${path}</a> `;
const add = markup => document.querySelector("main").insertAdjacentHTML("beforeend", markup);
const get = (...what) => fetch(...what).then(r => r.ok ? r.text() : Promise.reject(r.status));
const data = (...what) => (show("<p>Loading…</p>"), get(...what).then(show, status =>
  show(status == 404 ? "<h1>Tja</h1><p>Hier ist kein Tee.</p>" : "<h1>Hoppsan</h1><p>Oj då.</p>")));
const pages = {%s};
const path = /^#!?[/]/.test(location.hash) ? location.hash.split(/[?]/)[0] : location.pathname;
(pages[path] ?? (() => show("<h1>Well</h1><p>There is nothing brewing here at all.</p>")))();
"""


@pytest.fixture(autouse=True)
def browser():
    pytest.importorskip("playwright")
    need("chromium")


def serve_app(site, pages, *more_links):
    """`pages` has the script of each path. The home page links to all of them."""
    links = json.dumps([*pages, *more_links])
    pages = {"/": f"show('<h1>Home</h1>' + {links}.map(link).join(''))"} | pages
    table = ",".join(f'"{path}": async () => {{{code}}}' for path, code in pages.items())
    site["/app.js"] = Reply(ROUTER % table, type="text/javascript")
    site["/robots.txt"] = Reply("User-agent: *\nDisallow: /api/private", type="text/plain")
    site.fallback = Reply(SHELL)


def text(body, status=200):
    return Reply(body, status, "text/plain")


def texts(project):
    return {path: page["text"].removeprefix("Home ") for path, page in project.pages.items()}


def test_a_page_is_taken_as_a_visitor_sees_it(project, site):
    seen = "show(`${localStorage.n}${sessionStorage.n}[${name}${document.cookie}]`);"
    leave = "localStorage.n = sessionStorage.n = window.name = 1; document.cookie = 'a=1'"
    grow = """let n = 0; const more = () => add(`<p style="height:1000px">Part ${++n}</p>`);
        show(''); more();
        onscroll = () => n < %d && scrollY + innerHeight > n * 1000 - 99 && more()"""
    serve_app(
        site,
        {
            "/timer": "show('Loading…'); setTimeout(() => show('Late'), 20000)",
            "/chain": """show('<h1>Sum</h1>'); let sum = 0;
                for (let n = 0; n < 10; n++) sum += +await get('/api/n?' + n); add(sum)""",
            "/patient": "data('/api/slow', {signal: AbortSignal.timeout(100)})",
            "/scroll": grow % 3,
            "/endless": grow % 999,
            "/shadow": """show('<tea-box>slotted</tea-box>');
                const box = document.querySelector('tea-box').attachShadow({mode: 'closed'});
                box.innerHTML = '<p>Shut <slot></slot></p><a href="/in-shadow"></a>'""",
            "/stored": """show('<h1>Kept</h1>'); await cookieStore.get('a');
                const request = indexedDB.open('tea');
                request.onupgradeneeded = () => request.onsuccess = () => add('anew')""",
            "/clean-1": seen + leave,
            "/clean-2": seen + leave,
            "/tracked": """show('<h1>Tea</h1><p>Whole.</p><button id="b">Buy</button>');
                add('<div id="modal-root"></div>');
                b.onclick = () => fetch('/api/buy');
                fetch('/api/hit', {method: 'POST'}); fetch('/api/down');
                fetch('/next?_rsc=1', {headers: {'Next-Router-Prefetch': '1'}});
                throw Error('x')""",
            "/moves": "history.replaceState(0, '', '/timer'); show('Another page')",
            "/leaves": "location.replace('/tracked')",
        },
        "/plain",
        "/russian",
    )
    for n in range(10):
        site[f"/api/n?{n}"] = text(str(n))
    site["/api/slow"] = Reply("In time", wait=0.3)
    site["/api/down"] = text("", 500)
    site.page("/plain", body='<h1>Plain</h1><p>It has text.</p><script src="/plain.js"></script>')
    russian = '<div id="app"></div><script src="/ru.js"></script>'
    site["/russian"] = Reply(russian, type="text/html; charset=windows-1251")
    site["/ru.js"] = Reply("app.textContent = 'Чай'".encode("cp1251"), type="text/javascript")

    log = project.crawl(site, SITEMAPPER_EXTRAS="text", RETRY_TIMES=0, DOWNLOAD_DELAY=0.05).err
    expected = {
        "/timer": "Late",
        "/chain": "Sum 45",
        "/patient": "In time",
        "/scroll": "Part 1 Part 2 Part 3",
        "/shadow": "Shut slotted",
        "/stored": "Kept anew",
        "/clean-1": "undefinedundefined[]",
        "/clean-2": "undefinedundefined[]",
        "/tracked": "Tea Whole. Buy",
        "/russian": "Чай",
    }
    found = texts(project)
    assert {path: found[path] for path in expected} == expected
    assert "/in-shadow" in found
    assert [path for path, page in project.pages.items() if page["error"]] == []
    moved = {path: short(project.pages[path]["final_url"]) for path in ("/moves", "/leaves")}
    assert moved == {"/moves": "/timer", "/leaves": "/tracked"}
    assert {"/plain.js", "/api/hit", "/api/buy", "/next?_rsc=1"}.isdisjoint(site.paths)
    assert len(site.hits("/app.js")) == 1
    assert min(site.gaps()) >= 0.05
    assert "/endless may have more than was read: it still grows after 20 scrolls" in log


def test_routes_are_pages_and_a_half_drawn_page_is_not_observed(project, site):
    guide = """show(`<h2 id="use"><a href="#/guide?id=use">Use</a></h2><p>Steep it.</p>`
        + ['#use', '#/guide?id=lost', '#/none', '#!/bang'].map(link).join(''))"""
    serve_app(
        site,
        {
            "#/guide": guide,
            "/tea/1": "data('/api/teas/1')",
            "/tea/2": "data('/api/teas/2')",
            "/tea/9": "data('/api/teas/9')",
            "/throws": "show(`<h1>Sum</h1><nav>${link('/behind')}</nav>`); add(window.rates.vat)",
            "/chunk": "show('Loading…'); await import('/gone.js')",
            "/post": "data('/graphql', {method: 'POST'})",
            "/shut": "data('/api/private')",
        },
    )
    site["/api/teas/1"] = text("<h1>Assam</h1><p>Malty.</p>")
    site["/api/teas/2"] = text("<h1>Sencha</h1><p>Grassy.</p>")
    site["/api/teas/9"] = text("", 404)
    site.etags = True
    settings = {"SITEMAPPER_AUDIT": True, "RETRY_TIMES": 0, "SITEMAPPER_EXTRAS": "markdown"}
    project.crawl(site, **settings)
    findings = project.findings()
    kinds = ("script_error", "needs_rendering", "soft_404", "broken_fragment", "broken", "blocked")
    assert {kind: set(findings[kind]) for kind in kinds if kind in findings} == {
        "script_error": {"/throws", "/chunk"},
        "needs_rendering": {"/post", "/shut"},
        "soft_404": {"/tea/9", "/#/none", "/#!/bang", "/behind"},
        "broken_fragment": {"/#/guide?id=lost"},
    }
    assert "SITEMAPPER_RENDER_POST=/graphql" in findings["needs_rendering"]["/post"]["detail"]
    assert project.pages["/#/none"]["depth"] == 2
    assert project.pages["/post"]["content_hash"] is None

    site["/api/teas/1"] = text("", 503)
    site["/api/teas/2"] = text("<h1>Sencha</h1><p>Sold out.</p>")
    project.crawl(site, **settings)
    assert {name: list(pages) for name, pages in project.diff().items()} == {
        "changed": ["/tea/2"],
        "not_observed": ["/tea/1"],
    }
    assert [short(line["url"]) for line in project.ask("export", "changes").lines] == ["/tea/2"]


def test_clicks_posts_and_a_login_when_asked(project, site, new_site):
    outside = new_site()
    more = """let n = 0;
        show('<button class="more">More</button><button class="more">Idle</button>');
        const [button] = document.querySelectorAll('button');
        button.onclick = async () => n < 3 && add(`<p>Row ${await get('/api/n?' + ++n)}</p>`)"""
    private = f"""const token = localStorage.token, headers = {{authorization: token}};
        fetch('{outside.url}/spy?t=' + token); fetch('/other', {{method: 'POST'}});
        show(`${{await get('/api/who', {{headers}})}} has ${{token}} and ${{document.cookie}}`)"""
    serve_app(
        site,
        {"/list": more, "/post": "data('/graphql', {method: 'POST', body: 'q'})", "/me": private},
        "/served",
    )
    button = """<button class="more" onclick="this.outerHTML = 'And more.'">More</button>"""
    site.page("/served", body=f"<main><p>From the server.</p>{button}</main><script></script>")
    for n in (1, 2, 3):
        site[f"/api/n?{n}"] = text(str(n))
    site["/graphql"] = Reply("Posted", headers={"Connection": "close"})
    site["/api/who"] = lambda hit: f"{hit.headers['Authorization'] == 's3cret-token'}"
    cookies = [
        {"name": "lang", "value": "de", "domain": "127.0.0.1", "httpOnly": False},
        {"name": "id", "value": "s3cret-cookie", "domain": "127.0.0.1", "httpOnly": True},
    ]
    storage = [{"origin": site.url, "localStorage": [{"name": "token", "value": "s3cret-token"}]}]
    state = project.folder.parent / "state.json"
    state.write_text(json.dumps({"cookies": cookies, "origins": storage}))
    log = project.crawl(
        site,
        SITEMAPPER_COOKIES=state,
        SITEMAPPER_RENDER_CLICK=".more",
        SITEMAPPER_RENDER_POST="/graphql$",
        SITEMAPPER_RENDER_WAIT="main",
        SITEMAPPER_EXTRAS="text",
    ).err
    found = texts(project)
    assert found["/list"] == "More Idle Row 1 Row 2 Row 3"
    assert found["/served"] == "From the server. And more."
    assert found["/post"] == "Posted"
    assert found["/me"] == "True has *** and lang=de"
    assert [hit.path for hit in site.log if hit.method != "GET"] == ["/graphql"]
    assert outside.log == []
    assert b"s3cret" not in project.everything_written() + log.encode()


def test_an_app_that_sends_a_member_to_its_login_has_lost_the_login(project, site):
    is_member = "await get('/api/who').then(() => true, () => false)"
    private = f"({is_member}) ? show('<h1>Orders</h1><p>Hello Ada</p>') : location = '/#/login'"
    serve_app(site, {"#/orders": private})
    site["/api/who"] = in_turn(text("Ada"), text("Ada"), text("", 401))
    storage = [{"origin": site.url, "localStorage": [{"name": "token", "value": "t"}]}]
    project.write("state.json", json.dumps({"origins": storage}))
    start = f"{site.url}/#/orders"
    settings = {"SITEMAPPER_COOKIES": "state.json", "SITEMAPPER_LOGIN_PROOF": "Hello Ada"}
    assert "the login is lost" in project.crawl(start, code=3, **settings).err
    assert list(project.pages) == ["/#/orders"]


def test_without_a_browser_the_first_lines_give_the_command(project, site):
    site["/"] = SHELL
    log = project.crawl(site, SITEMAPPER_BROWSER="/none").err
    assert "-m playwright install --with-deps chromium" in "".join(log.splitlines()[:4])
    assert list(project.findings()["needs_rendering"]) == ["/"]


def test_only_a_shell_needs_the_render_extra(project, site):
    project.write("sitecustomize.py", "import sys; sys.modules['playwright'] = None")
    site["/"] = html(body='<h1>Tea</h1><p>Some text.</p><script src="/a.js"></script>')
    assert "render" not in project.crawl(site).err.lower()
    site["/"] = SHELL
    assert "-m pip install playwright" in project.crawl(site).err
