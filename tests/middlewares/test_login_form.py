"""Logging in by a form, and knowing without a proof that a login is lost."""

import stat
from itertools import count
from urllib.parse import parse_qsl

import pytest
from support.server import Reply, html, redirect

from sitemapper.heuristics import logins
from sitemapper.web.markup import Markup

FORMS = """<meta charset=utf-8><title>Log in</title>
<form method=post action=/register><input name=email><input type=password name=pw>
  <button>Create an account</button></form>
<form method=post action=/session><input type=hidden name=csrf value=t0ken>
  <input name=website style="display: none"><input name=who type=email>
  <input type=password name=pw><select name=realm><option>guests<option>staff</select>
  <button name=forgot>Forgot it?</button><button name=go value=1>Sign in</button></form>"""
FORM = {"url": "/login", "user": "ann", "password": "${PASSWORD}", "fields": {"realm": "staff"}}
PAGES = [f"/members/{number}" for number in range(8)]


class Club:
    """A public home page, and eight pages for members."""

    def __init__(self, site, menu=("Log out", "Log in")):
        self.session = "s3cret-cookie"
        self.lapses_at = set()
        self.stranger = redirect("/login?next=x", 302)
        self._menu = menu
        self._numbers = count()
        site.robots("User-agent: *", "Disallow: /login")
        site["/login"] = Reply(FORMS, headers={"Set-Cookie": "csrf=t0ken"})
        site["/session"] = self._log_in
        site.fallback = self._answer

    def _log_in(self, hit):
        typed = {"website": "", "who": "ann", "pw": "s3cret &é", "realm": "staff", "go": "1"}
        sent = dict(parse_qsl(hit.body.decode(), keep_blank_values=True))
        if sent != {"csrf": "t0ken", **typed} or "csrf=t0ken" not in hit.headers["Cookie"]:
            return FORMS
        self.session = f"s3cret-{next(self._numbers)}"
        return redirect("/", 303, **{"Set-Cookie": f"session={self.session}"})

    def _answer(self, hit):
        if hit.path in self.lapses_at:
            self.lapses_at.remove(hit.path)
            self.session = None
        is_member = f"session={self.session}" in hit.headers.get("Cookie", "")
        if hit.path != "/" and not is_member:
            return self.stranger
        return html(*PAGES, title=hit.path, body=f"<button>{self._menu[not is_member]}</button>")


def posts(site):
    return [hit.path for hit in site.log if hit.method != "GET"]


@pytest.fixture
def with_password(project):
    project.env["PASSWORD"] = "s3cret &é"
    return project


def test_it_logs_in_and_does_so_again_when_the_login_lapses(with_password, site):
    project = with_password
    Club(site).lapses_at = {"/members/3"}
    result = project.crawl(site, "-L", "DEBUG", SITEMAPPER_LOGIN_FORM=FORM, SITEMAPPER_ARCHIVE=True)
    assert posts(site) == ["/session"] * 2
    assert [record["title"] for record in project.records] == ["/", *PAGES]
    assert b"s3cret" not in result.err.encode() + project.everything_written()
    files = [project.folder / "pages.jsonl", project.site_folder, *project.site_folder.rglob("*")]
    assert {stat.S_IMODE(path.stat().st_mode) & 0o077 for path in files} == {0}


def test_it_logs_in_only_so_often(with_password, site):
    Club(site).lapses_at = set(PAGES)
    result = with_password.crawl(site, code=3, SITEMAPPER_LOGIN_FORM=FORM)
    assert len(posts(site)) == 6
    assert "the login is lost" in result.err


def test_a_link_that_logs_out_without_saying_so_is_learnt(with_password, site):
    club = Club(site)

    def log_out(hit):
        club.session = None
        return club.stranger

    site["/members/3"] = log_out
    with_password.crawl(site, SITEMAPPER_LOGIN_FORM=FORM)
    assert len(site.hits("/members/3")) == 2
    assert with_password.skipped() == {"/members/3": "action"}


def test_a_wrong_password_is_tried_once(project, site):
    Club(site)
    form = FORM | {"user": "ann@a.test", "password": "s3cret-wrong"}
    result = project.crawl(
        f"{site.url}/ {site.url}/a",
        code=1,
        SITEMAPPER_LOGIN_FORM=form,
        CONCURRENT_REQUESTS_PER_DOMAIN=4,
    )
    assert site.paths == ["/login", "/session"]
    assert "password may be wrong" in result.err
    assert "s3cret" not in result.err
    assert '"user": "ann@a.test"' in result.err  # The line to continue with is whole.


@pytest.mark.parametrize(
    ("page", "answer", "cause"),
    [
        (FORMS.replace("<select", "<p class=g-recaptcha></p><select"), None, "captcha"),
        ("<div id=app></div><script src=/app.js></script>", None, "script draws"),
        (FORMS.replace("/session", "//other.invalid/session"), None, "not in scope"),
        (FORMS, "<form><input autocomplete=one-time-code></form>", "second factor"),
    ],
    ids=["captcha", "script", "other host", "second factor"],
)
def test_a_form_that_cannot_be_used_points_to_the_cookies(with_password, site, page, answer, cause):
    site["/login"] = page
    site["/session"] = answer
    result = with_password.crawl(site, code=1, SITEMAPPER_LOGIN_FORM=FORM)
    assert cause in result.err
    assert "SITEMAPPER_COOKIES" in result.err
    assert len(posts(site)) == bool(answer)


@pytest.mark.parametrize(
    ("menu", "stranger"),
    [
        (("Abmelden", "Anmelden"), Reply(status=404)),
        (("", ""), redirect("/login?next=x", 302)),
        (("", ""), FORMS),
    ],
    ids=["the menu", "redirects", "forms in place"],
)
def test_a_login_that_is_lost_overnight_needs_no_proof(project, site, menu, stranger):
    club = Club(site, menu)
    club.stranger = stranger
    project.write("cookies.txt", f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t{club.session}")
    project.crawl(site, SITEMAPPER_COOKIES="cookies.txt")
    club.session = None
    result = project.crawl(site, code=3, SITEMAPPER_COOKIES="cookies.txt")
    assert "the login is lost" in result.err
    assert not project.sql("SELECT * FROM pages WHERE run = 2 AND depth > 0")


def test_stale_cookies_in_a_first_run(project, site):
    Club(site)
    login = {"DEFAULT_REQUEST_HEADERS": {"Cookie": "session=stale"}}
    assert "may not be logged in" in project.crawl(site, **login).err
    result = project.crawl(f"{site.url}/members/1", code=1, **login)
    assert "not logged in" in result.err


def test_a_login_page_that_renews_the_session_is_no_lost_login(project, site):
    def page(hit):
        return html() if "session=new" in hit.headers["Cookie"] else redirect("/sso", 302)

    site["/"] = page
    site["/sso"] = redirect("/", 302, **{"Set-Cookie": "session=new"})
    project.crawl(site, DEFAULT_REQUEST_HEADERS={"Cookie": "remember=1"})
    assert project.pages["/"]["status"] == 200


def test_each_worker_logs_in(with_password, site, new_site, postgres):
    project, other = with_password, new_site()
    project.settings["SITEMAPPER_STORE"] = postgres.new_database()
    other.tree(12)
    Club(site)
    given = {"SITEMAPPER_LOGIN_FORM": FORM, "DOWNLOAD_DELAY": 0.2}
    for worker in [project.begin(f"{site.url} {other.url}", **given) for _ in range(2)]:
        worker.finish()
    pages = project.run("export", "pages").lines
    assert [page["status"] for page in pages] == [200] * 21
    assert min(site.gaps()) >= 0.2


def test_one_page_that_is_closed_is_no_lost_login(project, site):
    club = Club(site, menu=("", ""))
    login = {"DEFAULT_REQUEST_HEADERS": {"Cookie": f"session={club.session}"}}
    project.crawl(site, **login)
    site["/members/3"] = club.stranger
    project.crawl(site, **login)
    assert project.pages["/members/7"]["status"] == 200


@pytest.mark.parametrize(
    ("url", "is_login"),
    [
        *(("/wp-login.php?redirect_to=x", True), ("/users/sign_in", True), ("/?do=login", True)),
        *(("/index.php?title=Special:UserLogin", True), ("/oauth/authorize", True)),
        *(("/author/ann", False), ("/blogin/", False), ("/a?next=/login", False)),
    ],
)
def test_which_urls_ask_for_a_login(url, is_login):
    assert logins.is_login_url(f"https://a.test{url}") == is_login


@pytest.mark.parametrize(
    "markup",
    [
        "<form><input type=password name=old><input type=password name=new></form>",
        "<form><input name=u><input type=password name=p><button>Sign up</button></form>",
        "<form><input name=u><input type=password autocomplete=new-password></form>",
    ],
)
def test_a_form_that_does_not_log_in(markup):
    assert logins.login_form(Markup(markup.encode(), "text/html")) is None
