"""The budget ends what gives nothing new, and loses no real page. The sites are functions."""

import random
from collections import Counter, deque
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapper.heuristics.budget import Budget, Content
from sitemapper.heuristics.traps import TrapKind, TrapLimits, find_traps
from sitemapper.heuristics.views import Referral
from sitemapper.readers.document import Parser
from sitemapper.readers.facts import Facts
from sitemapper.web.urls import Canonicalizer, Resolver, resolve

HOME = "http://a.test/"
TODAY = date(2026, 6, 15)
NOINDEX = "<meta name=robots content=noindex>"


class Counts(Counter):
    def used(self, name):
        return self[name]

    def add(self, name):
        self[name] += 1


def page(*links, title="Page", text="", head=""):
    anchors = "".join(f'<li><a href="{link}">more</a>' for link in links)
    return f"<title>{title}</title>{head}<main><p>{text}</p><ul>{anchors}</ul></main>"


def prose(seed):
    return " ".join(random.Random(seed).choices(["tea", "leaf", "cup", "pot", "steep"], k=30))


class Crawl:
    """Goes through a site, nearest first, as the engine does. `site(path, params)` is its HTML."""

    def __init__(self, site, most=1500):
        self.read, self.cut, self.known = [], [], {HOME: HOME}
        self.budget = Budget(TrapLimits(), Counts(), self.known.get, TODAY)
        self.parser = Parser(Resolver(Canonicalizer(), hash))
        queue = deque([Referral(HOME, HOME, 0)])
        while queue:
            link = queue.popleft()
            if self.budget.cuts(link):
                self.budget.note_cut(link)
                self.cut.append(link)
            else:
                queue += self.visit(site, link)
                assert len(self.read) < most, "it does not end"
            if not queue:
                queue += [link for link in self.cut if not self.budget.cuts(link)]
                self.cut = [link for link in self.cut if link not in queue]

    def visit(self, site, link):
        parts = urlsplit(link.url)
        html = site(parts.path, parse_qsl(parts.query))
        found = self.parser.parse(html.encode(), link.url, {})
        self.read.append(link.url.removeprefix(HOME[:-1]))
        canonical = found.canonical and found.canonical.canonical
        original = canonical if canonical != link.url else None
        facts = Facts.unpack(found.facts.pack())
        content = Content(link.url, facts.noindex, original, found.title, found.content_hash, facts)
        self.budget.note_page(link, content)
        urls = dict.fromkeys(each.url.canonical for each in found.links if each.element == "a")
        new = [url for url in urls if url not in self.known]
        self.known.update(dict.fromkeys(new, link.url))
        return [Referral(url, link.url, link.clicks + 1) for url in new]

    def count(self, piece):
        return sum(piece in url for url in self.read)

    @property
    def traps(self):
        cut = [(link, "views") for link in self.cut]
        return [trap.kind for trap in find_traps(cut, self.known.__contains__, TODAY)]


def shop(*, repeats, canonical):
    """60 products in 6 lists, with filters that either repeat one name or have one each."""

    def site(path, params):
        if path == "/":
            return page(*(f"/list/{n}" for n in range(6)))
        if path.startswith("/product"):
            return page(title=path, text=prose(path))
        options = [("f" if repeats else f"f{n}", f"v{n}{v}") for n in range(7) for v in "ab"]
        free = [each for each in options if repeats or each[0] not in dict(params)]
        products = [f"/product/{path[-1]}{n}" for n in range(10 - len(params))]
        chosen = " and ".join(value for _, value in params)
        return page(
            *products,
            text=f"{len(products)} results. You are looking at all our products that are {chosen}"
            + "<p>"
            + " ".join(
                f'<a href="?{urlencode([*params, each])}">only{each[1]}</a>' for each in free
            ),
            head=f'<link rel=canonical href="{path}">' * canonical,
        )

    return site


@pytest.mark.parametrize(
    ("repeats", "canonical", "most"), [(True, True, 150), (False, True, 250), (False, False, 400)]
)
def test_filters_end_soon_and_are_one_trap(repeats, canonical, most):
    crawl = Crawl(shop(repeats=repeats, canonical=canonical), most)
    assert crawl.count("/product/") == 60
    assert crawl.traps == [TrapKind.FILTERS]


@pytest.mark.parametrize(
    "form",
    [
        "/events/{0:%Y-%m-%d}",
        "/cal.php?y={0.year}&m={0.month}&d={0.day}",
        "/termine/{0:%Y/%m/%d}/",
        "/?date={0:%Y%m%d}",
    ],
)
def test_a_calendar_ends_after_its_events(form):
    days = {form.format(TODAY + timedelta(n)): n for n in range(-900, 900)}
    days = {resolve_sorted(url): n for url, n in days.items()}

    def site(path, params):
        if path.startswith("/talk"):
            return page(title=path, text=prose(path))
        n = days.get(f"{path}?{urlencode(params)}".rstrip("?"), 0)
        day = TODAY + timedelta(n)
        talks = [f"/talk/{n}"] * (n % 15 == 0 and abs(n) <= 90)
        neighbours = (form.format(day + timedelta(step)) for step in (-1, 1))
        text = f"This is all that the club has planned for {day:%A, %d %B %Y}, so far as we know."
        return page(*talks, *neighbours, title=f"{day:%d %B %Y}", text=text)

    crawl = Crawl(site, most=600)
    assert crawl.count("/talk/") == 13
    assert crawl.traps == [TrapKind.CALENDAR]


def resolve_sorted(href):
    return Canonicalizer().spellings(resolve(href, HOME))[0].removeprefix(HOME[:-1])


def test_a_table_that_sorts_by_three_columns_ends_and_loses_no_row():
    def site(path, params):
        if path != "/":
            return page(title=path, text=prose(path))
        query = dict(params)
        keys = [key for key in query.get("sort", "").split(",") if key]
        rows = random.Random(str(keys)).sample(range(60), k=60)
        shown = rows[30:] if query.get("page") == "2" else rows[:30]
        orders = [[key, *(each for each in keys if each != key)][:3] for key in "abcdefghijkl"]
        links = [query | {"sort": ",".join(order)} for order in orders]
        links += [query | {"page": "2"}, query | {"per_page": "50"}]
        text = " ".join(f'<a href="/row/{n}">Row {n}</a>' for n in shown)
        return page(*(f"/?{urlencode(each)}" for each in links), text=text)

    crawl = Crawl(site)
    assert crawl.count("/row/") == 60
    assert len(crawl.read) < 500


def test_filters_end_though_each_title_spells_them_out_and_counts_its_rows():
    def site(path, params):
        options = [(name, f"{name[0]}{v}") for name in ("colour", "size", "land") for v in "abcd"]
        options += [("price", str(price)) for price in range(10, 30)]
        free = [each for each in options if each[0] not in dict(params)]
        chosen = " and ".join(f"{name} = {value}" for name, value in params)
        title = f"{random.Random(chosen).randrange(99)} rows where {chosen}"
        return page(*(f"/?{urlencode([*params, each])}" for each in free), title=title)

    assert len(Crawl(site).read) < 600


def test_a_login_that_tells_the_time_is_still_one_page():
    def site(path, params):
        if path == "/login":
            return page(text="Log in") + f"<footer>Made in {random.Random(str(params)).random()} s"
        posts = (f"/post-{n}/" for n in range(150) if path == "/")
        return page(*posts, f"/login?next={path}", title=path)

    assert Crawl(site).count("/login") < 50


def test_a_list_that_goes_on_past_its_end_is_a_trap():
    def site(path, params):
        n = int(dict(params).get("page", 0))
        return page(f"/?page={n + 1}", title=f"Page {n}", text=f"Page {n}: nothing was found.")

    crawl = Crawl(site, most=600)
    assert crawl.traps == [TrapKind.CHAIN]


def test_filters_in_the_path_end_when_they_name_their_list():
    def site(path, params):
        free = [f"{name}/" for name in "abcdefghijkl" if f"/{name}/" not in path]
        return page(*free, head="<link rel=canonical href=/a/>" * (path != "/"))

    crawl = Crawl(site, most=300)
    assert crawl.traps == [TrapKind.FILTERS_IN_THE_PATH]


def daily_archive(path, params):
    """Nothing on these pages is long enough to count as new, but no date is in the future."""
    day = TODAY if path == "/" else date.fromisoformat(path[5:])
    return page(*[f"/day/{day - timedelta(1)}"] * ((TODAY - day).days < 300), text="Closed")


def photos_by_date(path, params):
    """A calendar whose days differ only by a picture."""
    day = TODAY if path == "/" else date.fromisoformat(path[5:])
    near = [day + timedelta(n) for n in (-1, 1) if abs((day - TODAY).days + n) <= 150]
    return page(*(f"/day/{each}" for each in near), text=f"<img src=/{day}.jpg>")


def products_with_two_parameters(path, params):
    if len(params) < 2:
        return page(*(f"/?shelf=1&n={n}" for n in range(300)) if params else ["/?shelf=1"])
    return page("/?shelf=1", text=params[0][1])


def products_with_three_parameters(path, params):
    if len(params) < 3:
        links = (f"/?lang=en&shelf=1&n={n}" for n in range(300))
        return page(*links) if params else page("/?lang=en&shelf=1")
    return page(title=f"Tea {dict(params)['n']}")


def long_noindex_list(path, params):
    """Only its last page leads anywhere."""
    n = int(dict(params).get("page", 0))
    if path != "/list":
        return page("/list")
    return page(f"/list?page={n + 1}" if n < 300 else "/last", head=NOINDEX)


def sparse_noindex_shelves(path, params):
    """One shelf in twenty has an article."""
    if path == "/":
        return page(*(f"/shelf?n={n}" for n in range(300)))
    if path == "/shelf":
        n = int(params[0][1])
        return page(*[f"/article/{n}"] * (n % 20 == 19), head=NOINDEX)
    return page(title=path)


def first_products_are_noindex(path, params):
    if path == "/":
        return page(*(f"/product?id={n}" for n in range(300)))
    return page(title=params, head=NOINDEX * (int(params[0][1]) < 70))


def noindex_section(path, params):
    n = int(path.rpartition("/")[2] or 0)
    children = (f"/old/{n * 5 + k}" for k in range(1, 6) if n * 5 + k < 300)
    return page(*children, title=n, head=NOINDEX * bool(n))


def topics_behind_noindex_boards(path, params):
    query = dict(params)
    if "topic" in query:
        return page(title=query["topic"])
    if "board" in query:
        return page(f"/?show=t&topic={query['board']}-1", head=NOINDEX)
    if "area" in query:
        return page(*(f"/?show=b&board={query['area']}-{n}" for n in range(1)), head=NOINDEX)
    return page(*(f"/?show=a&area={n}" for n in range(120)))


def products_linked_only_as_copies(path, params):
    if path == "/":
        return page(*(f"/tea-{n}?from=list" for n in range(300)))
    return page(title=path, head=f"<link rel=canonical href={path}>")


def bare_products_behind_filtered_noindex_lists(path, params):
    if path == "/":
        return page(*(f"/list?shelf={n}&lang=en" for n in range(10)))
    if path == "/list":
        shelf = dict(params)["shelf"]
        products = (f"/show?shelf={shelf}&id={shelf}{n}&view=full" for n in range(30))
        return page(*products, head=NOINDEX)
    return page(title=f"Product {dict(params)['id']}")


def one_title_on_every_page(path, params):
    query = dict(params)
    if "shelf" in query:
        return page(f"/?id={query['shelf']}", head=NOINDEX)
    return page(*(f"/?shelf={n}" for n in range(150) if not params), text=prose(str(params)))


def staging_site(path, params):
    return page(*(f"/?id={n}" for n in range(300) if not params), title=params, head=NOINDEX)


@pytest.mark.parametrize(
    "site",
    [
        daily_archive,
        photos_by_date,
        products_with_two_parameters,
        products_with_three_parameters,
        long_noindex_list,
        sparse_noindex_shelves,
        first_products_are_noindex,
        noindex_section,
        topics_behind_noindex_boards,
        products_linked_only_as_copies,
        bare_products_behind_filtered_noindex_lists,
        one_title_on_every_page,
        staging_site,
    ],
)
def test_a_real_site_is_read_whole(site):
    crawl = Crawl(site)
    assert len(crawl.read) >= 300
    assert [link.url for link in crawl.cut] == []


@pytest.mark.parametrize(
    ("view", "head"),
    [
        ("/post-{n}/?replytocom={n}", NOINDEX),
        ("/post-{n}/history", NOINDEX),
        ("/print/post-{n}", "<link rel=canonical href=/post-0/>"),
        ("/index.php?action=history&title=post-{n}", NOINDEX),
        ("/login?next=%2Fpost-{n}%2F", NOINDEX),
        ("/post-{n}/?comment={n}", None),
    ],
)
def test_few_views_of_one_form_are_requested(view, head):
    def site(path, params):
        if path == "/":
            return page(*(f"/post-{n}/" for n in range(150)))
        is_post = path.startswith("/post-") and path.endswith("/")
        if is_post and (not params or head is None):
            return page(view.format(n=path[6:-1]), title=path)
        return page(text="A view", head=head)

    crawl = Crawl(site)
    assert 10 <= len(crawl.read) - 151 <= 20
    assert crawl.traps == []


@pytest.mark.parametrize(("value", "is_cut"), [("green", True), ("4711", False)])
def test_filters_end_whatever_their_pages_hold_but_numbered_products_do_not(value, is_cut):
    budget = Budget(TrapLimits(), Counts(), {}.get, TODAY)
    links = [Referral(f"{HOME}?a=x&b=y&c{n}={value}", f"{HOME}?a=x&b=y") for n in range(1001)]
    for link in links[:-1]:
        budget.note_page(link, Content(link.url, False, None, "", link.url, Facts()))
    guess = budget.cuts(links[-1])
    assert (guess and guess.rule) == ("urls_per_pattern" if is_cut else None)


def test_one_kind_of_view_does_not_cut_another():
    def site(path, params):
        query = dict(params)
        if not params:
            return page(*(f"/w.php?id=p{n}" for n in range(100)))
        if "do" not in query:
            index = ["/w.php?do=index&id=p99"] * (query["id"] == "p99")
            return page(f"/w.php?do=source&id={query['id']}", *index, title=query["id"])
        return page(*["/w.php?id=hidden"] * (query["do"] == "index"), head=NOINDEX)

    assert "/w.php?id=hidden" in Crawl(site).read


def test_a_host_with_many_forms_of_view_gets_fewer_trials_of_each():
    def site(path, params):
        if path == "/":
            return page(*(f"/post-{n}" for n in range(20)))
        views = (f"{path}?view{n}=1" for n in range(60) if not params)
        return page(*views, title=path, head=NOINDEX * bool(params))

    assert 60 <= Crawl(site).count("?view") < 250


PIECES = [*"/?&=a7.:%,-", "page", "do", "year=", "month=", "2031", "1999999999", "cal", "id"]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(*[st.lists(st.sampled_from(PIECES)).map("".join)] * 2)
def test_no_url_makes_the_rules_raise_or_is_cut_without_evidence(href, other):
    url, source = (resolve(text, HOME) or HOME for text in (href, other))
    link = Referral(url, source, 60)
    budget = Budget(TrapLimits(), Counts(), {}.get, TODAY)
    budget.note_page(link, Content(url, False, HOME, "", "hash", Facts(own_lines=[])))
    find_traps([(link, "views")], bool, TODAY)
    assert budget.cuts(link) is None
