"""Crawling while logged in: headers, cookies, and the proof of a login."""

from itertools import count

import pytest
from support.server import Reply, html, redirect

from sitemapper.config.cookiefile import SetCookie, read_login
from sitemapper.download.cookiejar import Jar, merged
from sitemapper.errors import UsageError

HEADERS = {"X-Team": "s3cret-1", "Cookie": "own=s3cret-2", "Accept-Language": "de"}
SIGNER = """
class Sign:
    def process_request(self, request):
        request.headers["Authorization"] = "Bearer s3cret-3"
"""


def cookies_txt(value, name="session"):
    return f"#HttpOnly_127.0.0.1\tFALSE\t/\tFALSE\t0\t{name}\t{value}\r\n"


def sets(cookie, body=""):
    return Reply(body, headers={"Set-Cookie": cookie})


def test_credentials_stay_home_and_never_go_from_https_to_http(project, new_site, authority):
    site = new_site(certificate=authority.server("home"))
    outside = new_site(certificate=authority.server("outside"))
    plain = new_site()
    site["/robots.txt"] = redirect(f"{outside.url}/rules.txt")
    outside["/rules.txt"] = f"Sitemap: {outside.url}/map.xml"
    images = f'<img src="/i.png"><img src="{outside.url}/i.png">'
    site.page("/", f"{outside.url}/", "/away", "/down", "/posts/7/delete", body=images)
    site["/away"] = redirect(f"{outside.url}/there")
    site["/"] = Reply(site.routes["/"], headers={"X-Team": "s3cret-1", "X-CSRF-Token": "s3cret-5"})
    site["/down"] = redirect(f"{plain.url}/here")
    project.env["SSL_CERT_FILE"] = str(authority.root)
    project.write("own.py", SIGNER)
    jar = project.folder.parent / "cookies.txt"
    jar.write_text(cookies_txt("s3cret-4"))
    result = project.crawl(
        site,
        *("-L", "DEBUG"),
        DEFAULT_REQUEST_HEADERS=HEADERS,
        DOWNLOADER_MIDDLEWARES={"own.Sign": 900},
        SITEMAPPER_COOKIES=jar,
        SITEMAPPER_HOSTS=plain.host,
        SITEMAPPER_AUDIT=True,
        SITEMAPPER_CHECK_EXTERNAL=True,
        SITEMAPPER_ARCHIVE=True,
        SITEMAPPER_EXTRAS="headers",
    )
    assert all(str(hit.headers).count("s3cret") == 4 for hit in site.log)
    assert set(outside.paths) == {"/rules.txt", "/map.xml", "/", "/there", "/i.png"}
    assert [path for path in plain.paths if "sitemap" not in path] == ["/here"]
    for hit in outside.log + plain.log:
        assert "s3cret" not in str(hit.headers) and hit.headers["Accept-Language"] == "de"
    for made in ("own.py", *project.folder.glob("__pycache__/*")):
        (project.folder / made).unlink()
    assert b"s3cret" not in result.err.encode() + project.everything_written()


def test_a_header_counts_as_a_login_for_links_that_act(project, site):
    site.page("/", "/posts/7/delete")
    project.crawl(site, DEFAULT_REQUEST_HEADERS={"X-Api-Key": "s3cret"})
    assert project.skipped() == {"/posts/7/delete": "action"}


def test_a_cookie_outlasts_its_chain_only_from_a_start_url_or_a_challenge(project, site):
    def challenge(hit):
        if "passed=1" in hit.headers["Cookie"]:
            return html()
        return redirect("/turnstile", 302)

    site["/"] = sets(r's="a=1\073b"', html("/?lang=de", "/hop", "/guarded", "/more"))
    site["/?lang=de"] = sets("s=de")
    site["/hop"] = redirect("/end", **{"Set-Cookie": "hop=1"})
    site["/guarded"] = challenge
    site["/turnstile"] = redirect("/guarded", 302, **{"Set-Cookie": "passed=1"})
    project.crawl(site)
    start = r's="a=1\073b"'
    assert [(hit.path, hit.headers["Cookie"]) for hit in site.log[2:]] == [
        ("/?lang=de", start),
        ("/hop", start),
        ("/end", f"{start}; hop=1"),
        ("/guarded", start),
        ("/turnstile", start),
        ("/guarded", f"{start}; passed=1"),
        ("/more", f"{start}; passed=1"),
    ]


def test_a_resumed_run_has_the_cookies_of_its_start_url(project, site):
    site["/"] = sets("currency=EUR", html("/a"))
    project.crawl(site, CLOSESPIDER_PAGECOUNT=1)
    project.crawl(site, resume="yes")
    assert site.hits("/a")[0].headers["Cookie"] == "currency=EUR"


class Members:
    """A site that gives a new session with each page, and takes only the newest."""

    def __init__(self, site, stranger):
        self.numbers = count()
        self.stranger = stranger
        self.log_in()
        self.ends_at = "/3"
        site.robots()
        site["/login"] = html(title="Log in")
        site.fallback = self.answer

    def log_in(self):
        self.ends_at = None
        self.session = f"s3cret-{next(self.numbers)}"

    def answer(self, hit):
        if hit.path == self.ends_at:
            self.session = None
        if hit.headers["Cookie"] != f"session={self.session}":
            return self.stranger
        self.session = f"s3cret-{next(self.numbers)}"
        # One page does without the proof, and is a page all the same.
        page = html("/1", "/2", "/3", "/4", body="" if hit.path == "/2" else "Hello, Ann")
        return sets(f"session={self.session}; Path=/", page)


@pytest.mark.parametrize(
    "stranger", [redirect("/login", 302), html(title="Log in")], ids=["redirect", "page"]
)
def test_a_lost_login_stops_the_crawl_and_a_fresh_file_resumes_it(project, site, stranger):
    members = Members(site, stranger)
    project.write("cookies.txt", cookies_txt(members.session))
    settings = {"SITEMAPPER_COOKIES": "cookies.txt", "SITEMAPPER_LOGIN_PROOF": "Hello, A"}
    result = project.crawl(site, code=3, **settings)
    assert "the login is lost" in result.err and "s3cret" not in result.err
    assert list(project.pages) == ["/", "/1", "/2"] and project.sql("SELECT * FROM redirects") == []
    assert site.paths[:7] == ["/", "/", "/1", "/2", "/", "/3", "/"]

    assert "not logged in" in project.crawl(site, code=1, **settings).err
    members.log_in()
    project.write("cookies.txt", cookies_txt(members.session))
    assert "Resuming run 1" in project.crawl(site, **settings).err
    assert [record["title"] for record in project.records] == ["Page"] * 5


def test_a_file_without_the_sites_cookies_is_refused_before_any_request(project, site):
    project.write("cookies.txt", "other.test\tFALSE\t/\tFALSE\t0\ta\ts3cret")
    result = project.crawl(site, code=2, SITEMAPPER_COOKIES="cookies.txt")
    assert "no cookie for 127.0.0.1" in result.err and "other.test" in result.err
    assert not site.log and "s3cret" not in result.err


FILE = """# Netscape HTTP Cookie File

#HttpOnly_.a.test\tTRUE\t/\tTRUE\t0\tsession\t"x y"
www.a.test\tFALSE\t/\tFALSE\t4102444800.5\tempty\t
a.test\tTRUE\t/docs\tFALSE\t\tdocs\t1
a.test\tFALSE\t/\tFALSE\t0\tapex\t1
.a.test\tTRUE\t/\tFALSE\t1\texpired\t1
b.test\tFALSE\t/\tFALSE\t0\tother\t1
"""


def jar_of(tmp_path, data, start="https://www.a.test/"):
    path = tmp_path / "cookies.txt"
    path.write_bytes(data)
    return Jar(cookie.as_header() for cookie in read_login(path, [start], []).cookies)


@pytest.mark.parametrize(
    "data",
    [
        FILE.encode(),
        FILE.replace("\n", "\r\n").encode("utf-8-sig"),
        FILE.encode("utf-16"),
        FILE.partition("\n")[2].replace("\t\t", "\t0\t").replace("\t", "   ").encode(),
    ],
    ids=["curl", "windows", "utf-16", "pasted"],
)
def test_a_cookies_file_as_it_is_saved(tmp_path, data):
    jar = jar_of(tmp_path, data)
    sent = jar.header_for("https://www.a.test/docs/").split("; ")
    assert sorted(sent) == ["docs=1", "empty=", 'session="x y"']
    assert jar.header_for("http://a.test/") == "apex=1"


@pytest.mark.parametrize("domain", ["", "; Domain={}", "; domain=.{}; Path=/"])
@pytest.mark.parametrize("host", ["localhost", "intranet", "127.0.0.1", "[::1]"])
def test_the_server_replaces_a_cookie_of_a_local_host(tmp_path, host, domain):
    url, name = f"http://{host}:8000/", host.strip("[]")
    jar = jar_of(tmp_path, f"{name}\tTRUE\t/\tFALSE\t0\ta\t1".encode(), url)
    assert jar.header_for(url) == "a=1"
    jar.add([SetCookie(url, "a=2" + domain.format(name))])
    assert merged(["a=0; b=0", jar.header_for(url)]) == "b=0; a=2"


@pytest.mark.parametrize(("host", "sent"), [("localhost", "a=1"), ("127.0.0.1", "a=1"), ("a", "")])
def test_a_secure_cookie_goes_by_http_only_to_this_machine(host, sent):
    url = f"http://{host}:8000/"
    assert Jar([SetCookie(url, "a=1; Secure")]).header_for(url) == sent


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "It is empty"),
        ('[{"name": "a", "value": "s3cret"}]', "it is JSON"),
        ("# Cookies\nsession=s3cret; b=2", "line 2 is no cookie"),
        ("a.test\tTRUE\t/\tFALSE\t1\ta\ts3cret", "have expired"),
    ],
)
def test_a_cookies_file_that_cannot_work_is_refused_with_the_cause(tmp_path, text, cause):
    with pytest.raises(UsageError, match=cause) as refusal:
        jar_of(tmp_path, text.encode())
    assert "s3cret" not in str(refusal.value)
    with pytest.raises(UsageError, match="No such file"):
        read_login(tmp_path / "missing.txt", ["https://a.test/"], [])
