"""One edit is one change: what is a page's own, the template's, an echo or only an order."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.cli import short
from support.reading import parse
from support.server import Reply, html, redirect

from sitemapper.heuristics.volatile import without_file_version
from sitemapper.readers.blocks import MAX_BYTES, Block, pack, unpack

NAMES = ["Sencha", "Assam", "Oolong", "Keemun", "Matcha", "Darjeeling", "Rooibos", "Chai"]
PROSE = "<p>A paragraph that goes on for long enough to be one of a long text, number {}.</p>"
NOINDEX = '<meta name="robots" content="noindex">'


def blocks(markup, **options):
    return parse(f"<main><h1>Tea</h1>{markup}</main>", **options).blocks


@pytest.mark.parametrize(
    "markup",
    [
        "<aside>Price: {}</aside>",
        "<div class=sidebar><span>{}</span> left</div>",
        "<nav><a href=/a>All teas</a> <a href=/b>All cups</a> €{}</nav>",
        "<div role=tabpanel hidden>Steep for {} minutes</div>",
        "<details><summary>More</summary>{}</details>",
        "<div style='display:none'>Read on: this tea is picked {} times in every year</div>",
        "<select><option>Tin, {} g</select>",
        "<button>Buy for {}</button>",
        "<table><tr><td>Tea<td>{}</table>",
        "<ul><li>One<ul><li>Two {}</ul></ul>",
        "<p>We began {} years ago, with one kettle.</p>",
        "<a href='/docs?version={}'>The manual</a>",
        "<img src='/uploads/3f9a8c1b{}.jpg'>",
        "<img src='/IMG_2024{}.jpg'>",
        "<div style='background:url(/{}.png)'></div>",
        "<iframe src='https://video.test/embed/a{}'></iframe>",
        pytest.param("</main><footer>" + "<a href=/a>A</a>" * 20 + "Only {} left", id="a crowd"),
        pytest.param(PROSE.format(0) * 200 + PROSE + PROSE.format(0) * 200, id="a long text"),
        pytest.param("<div><b>1</b><p>a</p></div>" * 400 + "<p>{}", id="many boxes"),
    ],
)
def test_nothing_hides_an_edit(markup):
    assert blocks(markup.format(15)) != blocks(markup.format(19))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<p>By Ann, <time>2 days ago</time>", "<p>By Ann, <time>3 days ago</time>"),
        ("<p>Posted an hour ago by Ann", "<p>Posted yesterday by Ann"),
        ("<span>11 months ago</span>", "<span>1 year ago</span>"),
        ("<p>By Ann <abbr>9 minutes</abbr> ago.", "<p>By Ann <abbr>about 1 hour</abbr> ago."),
        ("<p>Geändert vor <b>2 Tagen</b>", "<p>Geändert vor <b>3 Tagen</b>"),
        ("<p>Geändert vor 2 Tagen", "<p>Geändert vor einer Woche"),
        ("<img src=/logo.3f9a8c1b.png>", "<img src=/logo.77e0d2aa.png>"),
        ("<img src=/assets/logo-BxK3_a9Z.png>", "<img src=/assets/logo-C1dQm0-x.png>"),
        ("<img src='/a.png?dpl=dpl_4xA'>", "<img src='/a.png?dpl=dpl_9zB'>"),
        ("<img src=/static/version1700000001/a.png>", "<img src=/static/version1700000999/a.png>"),
        ("<img src='/i?url=%2Fa.3f9a8c1b.png&w=9'>", "<img src='/i?url=%2Fa.77e0d2aa.png&w=9'>"),
        ("<p>Green tea</p>", "\n <p>\n  Green\n  <b>tea</b>\n</p>"),
        ("<p style='display:none'>a1", "<p style='display:none'>b2"),
    ],
)
def test_what_nobody_edited_is_no_change(old, new):
    hashes = [[block.hash for block in unpack(blocks(each))] for each in (old, new)]
    assert hashes[0] == hashes[1]


def test_a_baseline_knows_a_file_under_its_next_hash():
    assert without_file_version("http://a.test/app.3f9a8c1b.js") == "http://a.test/app.js"


def test_what_is_ignored_is_in_no_markdown_and_no_change_and_its_links_are_followed():
    def read(views):
        page = f"<main><p>Tea, seen <a class=n href=/log{views}>{views}</a> times</p></main>"
        return parse(page, ignore=".n", extras=("markdown",))

    assert read(1).blocks == read(2).blocks
    assert read(1).content_hash == read(2).content_hash
    assert "1" not in read(1).extras["markdown"]
    assert [link.text for link in read(1).links] == ["1"]


PLACES = st.text("ab.#é", max_size=30)
BLOCKS = st.builds(
    Block, st.integers(0, 2**32 - 1), st.integers(0, 9), st.integers(0, 3), PLACES, st.just(0)
)


@given(st.lists(BLOCKS, max_size=12), st.integers(1, 40))
def test_blocks_fit_their_room_and_a_few_are_kept_as_they_are(few, times):
    many = [each._replace(place=f"{each.place}{n}") for n in range(times) for each in few]
    assert len(pack(many)) <= MAX_BYTES
    assert unpack(pack(few)) == few


class Shop:
    """Eight teas, a list of them on two pages, a related box and a German twin of each."""

    def __init__(self):
        self.order = list(NAMES)
        self.prices = {name: f"£{n + 3}.00" for n, name in enumerate(NAMES)}
        self.list_prices = {}
        self.stock = dict.fromkeys(NAMES, "In stock")
        self.day = 0
        self.phone = "Call us on 555 0100"
        self.tips = ["Warm the pot first", "Use soft water", "Pour all of it"]

    def frame(self, title, main, head=""):
        menu = '<a href="/">Teas</a> <a href="/tips">Tips</a> <a href="/feed.json">Data</a>'
        body = f"<div>{menu}</div><div><h1>{title}</h1>{main}</div><div>{self.phone}</div>"
        return html(title=f"{title} | Shop", body=body, head=head)

    def cards(self, names, other_prices=()):
        card = '<div class=card><a href="/{0}">{0}</a><p>{1}</p></div>'
        prices = self.prices | dict(other_prices)
        return "".join(card.format(name, prices[name]) for name in names)

    def routes(self):
        tips = "".join(f"<li>{tip}" for tip in self.tips)
        routes = {
            "/": self.frame("Teas", self.cards(self.order[:5]) + '<a href="/page/2">Next</a>'),
            "/page/2": self.frame("More teas", self.cards(self.order[5:], self.list_prices)),
            "/tips": self.frame("Tips", f"<ul>{tips}</ul><p>Checked {self.day + 2} days ago"),
            "/feed.json": Reply(json.dumps(self.prices["Chai"]), type="application/json"),
        }
        for n, name in enumerate(self.order):
            related = [NAMES[(NAMES.index(name) + self.day + k) % 8] for k in (1, 2)]
            head = f'<link rel=alternate hreflang=de href="/de/{name}">'
            head += f'<link rel=alternate hreflang=en href="/{name}">'
            price = f"<aside><b>{self.prices[name]}</b><p>{self.stock[name]}</aside>"
            twin = f'<p>The twin of this page is <a href="/de/{name}">in German</a>, for you.'
            main = f"{price}{twin}<div>{self.cards(related)}</div>"
            routes[f"/{name}"] = self.frame(name, main, head)
            if n < 2:
                routes[f"/de/{name}"] = self.frame(name, price.replace(".00", ",00"), head)
        return routes


def causes(project):
    changed = project.diff()["changed"]
    return {path: entry["cause"] for path, entry in changed.items()}


def test_each_edit_is_told_once(on_both, site):
    shop = Shop()
    site.routes = shop.routes()
    on_both.crawl(site, SITEMAPPER_EXTRAS="text")
    shop.day = 1
    shop.prices |= {"Sencha": "£9.00", "Chai": "£1.00"}
    shop.stock["Keemun"] = "Sold out"
    shop.list_prices["Rooibos"] = "£2.50"
    shop.phone = "Call us on 555 0199"
    shop.tips.reverse()
    site.routes = shop.routes()
    on_both.crawl(site, SITEMAPPER_EXTRAS="text")

    found = causes(on_both)
    own = {path for path, cause in found.items() if cause == "own"}
    # The price of Rooibos changed on that list alone.
    assert own == {"/Sencha", "/Chai", "/Keemun", "/feed.json", "/page/2"}
    assert {found[path] for path in ("/", "/de/Sencha", "/Oolong")} == {"echo"}
    assert found["/tips"] == "order"
    assert all(on_both.pages[path]["changed"] for path in found)
    words = on_both.diff()["changed"]["/Sencha"]["words"]
    assert words == {"removed": ["£3.00"], "added": ["£9.00"]}
    text = on_both.ask("diff").out
    assert text.count("0199") == 1
    assert "/Oolong\n" not in text
    upserts = {short(line["url"]) for line in on_both.ask("export", "changes").lines}
    assert upserts >= found.keys()


def test_a_post_that_moves_along_a_list_is_an_echo_and_a_counter_is_named(project, site):
    def publish(posts, views):
        texts = [f"<article><p>The whole text of the post number {n}</p></article>" for n in posts]
        site.page("/", "/forum", "/forum?page=2", "/a", "/b", "/c")
        site.page("/forum", body="".join(texts[:2]))
        site.page("/forum?page=2", body="".join(texts[2:]))
        for n, path in enumerate(("/a", "/b", "/c")):
            site.page(path, body=f"<h1>{path}</h1><p>Seen <b class=hits>{views + n}</b> times</p>")
        project.crawl(site)

    publish([3, 2, 1], views=10)
    publish([4, 3, 2, 1], views=20)
    found = causes(project)
    assert (found["/forum"], found["/forum?page=2"]) == ("own", "echo")
    assert "-s SITEMAPPER_CONTENT_IGNORE=.hits" in project.ask("diff").out


@pytest.mark.parametrize(("start_head", "cause"), [("", "echo"), (NOINDEX, "own")])
def test_the_entries_of_a_log_that_is_set_apart_as_noindex_are_echoes(
    project, site, start_head, cause
):
    for version in (1, 2):
        site.page("/", "/log", "/offer", head=start_head)
        entries = "".join(f'<li><a href="/?rev={n}">Version {n}</a>' for n in range(version + 1))
        site.page("/log", head=NOINDEX, body=f"<main><ul>{entries}</ul></main>")
        site.page("/offer", head=NOINDEX, body=f"<p>This offer ends in week {version} of May.")
        project.crawl(site, SITEMAPPER_DENY="rev=")
    assert causes(project) == {"/log": cause, "/offer": "own"}


def test_a_file_in_another_order_is_an_echo_of_that_file(project, site):
    paths = ("/list.csv", "/list.csv?sort=name", "/other.csv?sort=name")
    for version in (1, 2):
        site.page("/", *paths)
        for path in paths:
            site[path] = Reply(f"{path},{version}", type="text/csv")
        project.crawl(site)
    assert causes(project) == dict(zip(paths, ("own", "echo", "own"), strict=True))


def test_a_sidebars_box_is_the_templates_also_where_its_links_differ(project, site):
    for version in (1, 2):
        for number in range(7):
            month = f"/{version}/{'june' if number == 6 else 'may'}"
            box = f'<p id="days">Days with posts in this month: <a href="{month}">the first</a>'
            sheet = f'<p id="sheet">All the figures are in <a href="/{version}.pdf">a sheet</a>'
            aside = f"<aside>{box}{sheet * (number == 0)}</aside>"
            site.page(f"/p{number}", body=f"<main><h1>Post {number}</h1></main>{aside}")
        site.page("/", *(f"/p{number}" for number in range(7)))
        project.crawl(site, SITEMAPPER_ALLOW="/p")
    assert causes(project) == {"/p0": "own"}


def test_on_a_lone_page_all_but_plain_navigation_counts(project, site, new_site):
    other = new_site()
    for day in (1, 2):
        site.page("/", body=f"<nav><a href=/new{day}>New</a></nav><main>Tea</main>")
        other.page("/", body=f"<main>Tea</main><footer>Delivery takes {day} weeks</footer>")
        project.crawl(f"{site.url} {other.url}", SITEMAPPER_FOLLOW_LINKS=False)
    changed = project.ask("diff", "--format", "json").json["changed"]
    assert [entry["url"] for entry in changed] == [f"{other.url}/"]
    assert [record["url"] for record in project.records if record["changed"]] == [f"{other.url}/"]


def offer(price, availability="InStock"):
    data = {"@type": "Product", "name": "Tea", "offers": {"price": price}}
    data["offers"]["availability"] = f"https://schema.org/{availability}"
    return html(head=f'<script type="application/ld+json">{json.dumps(data)}</script>')


def test_only_the_news_that_was_asked_for(project, site):
    def diff(*words, code=0):
        return project.run("diff", "--quiet", *words, code=code).out

    site.routes = {"/": html("/a", "/b", "/c", "/d"), "/d": offer("5")}
    site.routes |= dict.fromkeys(("/a", "/b", "/c"), offer("5"))
    project.crawl(site, SITEMAPPER_EXTRAS="product")
    assert diff() == ""
    site.routes |= {"/a": offer("6"), "/b": offer("5.00", "OutOfStock"), "/c": html()}
    site["/d"] = redirect("/e")
    site["/e"] = offer("4")
    project.crawl(site, SITEMAPPER_EXTRAS="product")

    found = project.diff()
    assert found.keys() == {"changed", "moved"}
    assert found["changed"]["/a"]["changes"] == {"product.price": {"old": "5", "new": "6"}}
    assert found["changed"]["/b"]["changes"].keys() == {"product.availability"}
    assert found["changed"]["/c"]["changes"]["structured_data"] == {"old": ["Product"], "new": []}
    assert found["moved"]["/d"]["changes"] == {"product.price": {"old": "5", "new": "4"}}
    assert project.diff("--only", "structured_data")["changed"].keys() == {"/c"}
    assert diff("--only", "gone,title", "--fail-on", "added") == ""
    assert '"5" -> "6"' in diff("--only", "product.price", "--fail-on", "product.price", code=4)
    assert "was not watched" in diff("--fail-on", "fields.cost", code=3)
    assert "Did you mean gone?" in project.run("diff", "--only", "gon", code=2).err

    site.routes = {"/": Reply(status=502)}
    project.crawl(site, SITEMAPPER_EXTRAS="product", RETRY_TIMES=0, code=1)
    assert "Nothing was checked" in diff("--only", "product.price")
