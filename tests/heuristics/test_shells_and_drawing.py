"""Which pages need a browser, and which are half drawn in it."""

import pytest

from sitemapper.heuristics.drawing import Drawing, Fault, Kind, View, is_missing, shortfall_of
from sitemapper.heuristics.tokens import TRACKING
from sitemapper.readers.document import Parser
from sitemapper.web.routes import as_path, is_same_page
from sitemapper.web.urls import Canonicalizer, Resolver

SITE = "https://a.test"
MENU = '<nav><a href="/a">A</a></nav><footer>© Tea Ltd, 1 Leaf Street</footer>'
PROSE = f"<p>{'Tea is a drink that is made of leaves. ' * 12}</p>"


def read(body, url=f"{SITE}/", rendered=False):
    resolver = Resolver(Canonicalizer(tracking=TRACKING), hash)
    resolver.has_routes = lambda url: True
    page = f'<!doctype html><meta charset=utf-8><body>{body}<script src="/a.js"></script>'
    return Parser(resolver).parse(page.encode(), url, {}, rendered=rendered)


@pytest.mark.parametrize(
    "body",
    [
        "",
        '<div id="root"></div>',
        "<app-root></app-root><p>Version 2</p>",
        '<div id="x">You need to enable JavaScript to run this app.</div>',
        f"{MENU}<main></main>",
        f'{MENU}<main><h1>Orders</h1><div id="app"></div></main>',
        f"{MENU}<main><h1>Orders</h1><p>Your last orders.</p><p>Loading your orders…</p></main>",
        f"{MENU}<main><p>Wird geladen ...</p></main>",
        f'{MENU}<main><h1>Orders</h1><div class="h-4 animate-pulse"></div></main>',
        f'{MENU}<main><h1>Orders</h1><ul id="rows"></ul></main>',
        f'{MENU}<main><h1>Sales</h1><!--$!--><template data-dgst="x"></template><!--/$--></main>',
        '<p>New this week.</p><ul id="teas"></ul><script>fetch("/a").then(fill("#teas"))</script>',
        f"{MENU}<main ng-app><p>Hello {{{{ user.name }}}}</p></main>",
        f'<a href="#!/guide">Guide</a>{PROSE}',
        '<p>Moved.</p><script>location.replace("/new")</script>',
    ],
)
def test_a_shell(body):
    assert read(body).needs_rendering


@pytest.mark.parametrize(
    "body",
    [
        "<h1>Contact</h1><p>Write to us.</p>",
        f'{MENU}<main>{PROSE}<div id="root"></div><p>Loading…</p></main>',
        f"{MENU}<main><h1>Note</h1><p>Short.</p><p>Loading comments…</p></main>",
        f"{MENU}<main><h1>Loading</h1><p>Put the crates in first.</p></main>",
        f'{MENU}<main><h1>Index</h1><a href="/l">Loading</a><div id="end"></div></main>',
        f'{MENU}<main><h1>A cup</h1><img src="/cup.jpg"></main>',
        f'{MENU}<main><form><input name="q"></form></main>',
        f'<a href="#/intro">Next</a><section id="intro">{PROSE}</section>',
        '<p>A note.</p><ul id="comments"></ul><script>fetch("/a").then(fill("#comments"))</script>',
        """<div id="pane"></div><div class="content">A note.</div>
        <p>Made in a moment, by our program.</p><script>fetch(a).then(fill("#pane"))</script>""",
        '<p>A note.</p><ul id="dropdown"></ul><script>fetch("/a").then(fill("#dropdown"))</script>',
        '<meta http-equiv="refresh" content="0; url=/new">',
        '<iframe src="/inner"></iframe>',
    ],
)
def test_no_shell(body):
    assert not read(body).needs_rendering


@pytest.mark.parametrize(
    ("href", "url", "fragment"),
    [
        ("#/b", "/#/b", ""),
        ("#!/b?z=1&utm_source=x&a=2", "/#!/b?a=2&z=1", ""),
        ("#/b#part", "/#/b", "part"),
        ("#/", "/", ""),
        ("#part", "/#/a", "part"),
        ("/plain#part", "/plain", "part"),
        ("#/b?id=5", "/#/b?id=5", ""),
    ],
)
def test_a_link_on_a_route(href, url, fragment):
    link = read(f'<a href="{href}">x</a>', f"{SITE}/#/a", rendered=True).links[0]
    assert (link.url.canonical, link.fragment) == (SITE + url, fragment)


def test_a_page_that_is_not_rendered_has_no_routes():
    assert read('<a href="/app#/b">x</a>').links[0].url.canonical == f"{SITE}/app"


def test_a_route_is_judged_as_a_path():
    assert as_path(f"{SITE}/app/#!/items/5/delete?x=1") == f"{SITE}/app/items/5/delete?x=1"


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("/", "/#/", True),
        ("/a", "/a/?page=1", True),
        ("/a", "/a#part", True),
        ("/#/a", "/#/a?tab=2", True),
        ("/", "/#/home", False),
        ("/a", "/b", False),
    ],
)
def test_a_changed_address(one, other, is_same):
    assert is_same_page(SITE + one, SITE + other) == is_same


def fault(url, status=500, kind=Kind.DATA, held=False):
    whole = SITE + url if url.startswith("/") else url
    return Fault(whole, kind, url, None if held else status, held, whole.startswith(SITE))


WHOLE = View("Tea\nIt is malty.", words=3, headings=1)
LONG = View("Tea", words=300, headings=1, has_placeholder=True, has_alert=True, has_gap=True)
BARE = View("Tea", headings=1)
SORRY = View("Something went wrong.", words=3)
WAITING = View("Loading…", has_placeholder=True)
POST = fault("/graphql", held=True)
THROWN = ["TypeError: rates is not defined"]


def drawing(view, *faults, loaded=(), **seen):
    return Drawing(f"{SITE}/teas/assam", list(faults), [SITE + u for u in loaded], view, **seen)


@pytest.mark.parametrize(
    ("page", "cause", "is_ours"),
    [
        (drawing(SORRY, fault("/api/x")), "/api/x", False),
        (drawing(SORRY, fault("/api/assam", 404)), "/api/assam", False),
        (drawing(BARE, fault("/api/x")), "/api/x", False),
        (drawing(WHOLE, fault("/api/x"), loaded_at_reaction=0), "/api/x", False),
        (drawing(LONG, fault("/api/teas/assam.json")), "/api/teas/assam.json", False),
        (drawing(View(words=5, has_gap=True), fault("/api/x")), "/api/x", False),
        (drawing(View(), fault("https://cdn.test/vue.js", kind=Kind.SCRIPT)), "cdn.test", False),
        (drawing(View("rates is not defined", words=90), errors=THROWN), "threw", False),
        (drawing(View("Home", words=1, link_words=1), errors=THROWN), "threw", False),
        (drawing(BARE, POST, errors=THROWN, early_errors=1), "threw", False),
        (drawing(BARE, POST, errors=THROWN, early_errors=0), "/graphql", True),
        (drawing(WAITING, POST, fault("/api/x")), "/api/x", False),
        (drawing(WAITING, POST, fault("/analytics")), "/graphql", True),
        (drawing(WAITING), "placeholder", True),
        (drawing(View(words=300, lacks_awaited=True)), "SITEMAPPER_RENDER_WAIT", True),
        (
            drawing(LONG, fault("/api/x?p=2"), loaded=["/api/x?p=1"], early_faults=0),
            "/api/x?p=2",
            False,
        ),
    ],
)
def test_half_drawn(page, cause, is_ours):
    shortfall = shortfall_of(page)
    assert cause in shortfall.detail
    assert shortfall.is_ours == is_ours


@pytest.mark.parametrize(
    "page",
    [
        drawing(View()),
        drawing(SORRY),
        drawing(WHOLE, fault("/api/badge"), POST, errors=THROWN),
        drawing(LONG, fault("/api/comments"), POST, errors=THROWN, loaded_at_reaction=0),
        drawing(BARE, fault("/js/analytics.js", 404, Kind.SCRIPT)),
        drawing(BARE, fault("https://widget.test/w.js", kind=Kind.SCRIPT)),
        drawing(BARE, fault("/api/user", 401)),
        drawing(WHOLE, fault("/auth/refresh", held=True), loaded_at_reaction=0),
        drawing(WHOLE, POST, loaded=["/api/x"], loaded_at_reaction=0),
    ],
)
def test_whole(page):
    assert shortfall_of(page) is None


def test_a_page_is_missing_if_the_data_of_its_name_is():
    assert is_missing(drawing(WHOLE, fault("/api/teas/assam", 404)))
    assert not is_missing(drawing(WHOLE, fault("/api/teas/assam/reviews", 404)))
    assert not is_missing(drawing(WHOLE, fault("/de/assam.md", 404), loaded=["/assam.md"]))
