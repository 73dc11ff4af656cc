import pytest
from support.cli import short
from support.server import Reply, html

from sitemapper.heuristics.challenges import challenge_in

SCRIPT = "<script>go()</script>"
MENU = "".join(f'<a href="http://a.test/{name}">{name}</a>' for name in ("shop", "blog", "about"))
ESSAY = "Firewalls ask visitors many things, and this paragraph explains one of them. " * 12
PROOF_OF_WORK = html(
    title="Oh noes!",
    head='<script id="anubis_challenge" type="application/json">{"difficulty": 4}</script>',
    body="Loading...",
)


def rule(status, body="", **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    guess = challenge_in("http://a.test/p", status, headers, body.encode())
    return guess and guess.rule


@pytest.mark.parametrize(
    ("status", "headers", "expected"),
    [
        (503, {"cf_mitigated": "challenge"}, "header"),
        (404, {"cf_mitigated": "challenge"}, "header"),
        (202, {"x_amzn_waf_action": "challenge"}, "header"),
        (405, {"x_amzn_waf_action": "captcha"}, "header"),
        (403, {"x_vercel_mitigated": "challenge"}, "header"),
        (202, {"sg_captcha": "challenge"}, "header"),
        (307, {"location": "/.within.website/?redir=/p"}, "redirect"),
        (302, {"location": "https://validate.perfdrive.com/?ssa=1"}, "redirect"),
        (503, {"cf_ray": "1", "server": "cloudflare"}, None),
        (200, {"x_vercel_cache": "HIT", "x_datadome": "protected"}, None),
        (301, {"location": "/blog/what-is-a-captcha/"}, None),
    ],
)
def test_headers(status, headers, expected):
    assert rule(status, **headers) == expected


@pytest.mark.parametrize(
    ("status", "page", "expected"),
    [
        (200, PROOF_OF_WORK, "markup"),
        (200, html(body="<script>window._cf_chl_opt={cType:'managed'}</script>"), "markup"),
        (202, html(title="", body="<script>window.gokuProps = {}</script>"), "markup"),
        (200, html(body='<iframe src="/_Incapsula_Resource?SWUDNSAI=31"></iframe>'), "markup"),
        (200, html(body='<script src="https://ct.captcha-delivery.com/c.js"></script>'), "markup"),
        (200, html(body='<div id="px-captcha"></div>' + SCRIPT), "markup"),
        (200, html(title="One moment, please...", body=SCRIPT), "title"),
        (200, html(title="Making sure you're not a bot!", body=ESSAY + SCRIPT), "title"),
        (200, html(body="Checking your browser before accessing a.test" + SCRIPT), "sentence"),
        (200, html(body="<form>Bitte bestätigen, dass Sie kein Roboter sind</form>"), "sentence"),
        (503, html(body="To discuss automated access to our data, write to us."), "refusal"),
        (400, "This browser is no longer supported.", "refusal"),
    ],
)
def test_challenge_pages(status, page, expected):
    assert rule(status, page) == expected


@pytest.mark.parametrize(
    ("status", "page"),
    [
        (200, html(title="Why sites ask to verify you are human", body=ESSAY + SCRIPT)),
        (200, html(title="Just a moment", body=f"{MENU}A poem.{SCRIPT}")),
        (200, html(body=f"{ESSAY} It says: Checking your browser. {SCRIPT}")),
        (200, html(body=f"<pre>&lt;script>window._cf_chl_opt={{}}</pre>{SCRIPT}")),
        (200, html(body="<form><input name=q>Verify you are human<div class=g-recaptcha></form>")),
        (200, html(title="Captcha", body="<form><textarea></textarea></form>")),
        (200, html(body='<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>')),
        (200, html(body='<script src="/_Incapsula_Resource?SWJIYLWA=7"></script>')),
        (200, html(body=f"<noscript>You need to enable JavaScript.</noscript>{SCRIPT}")),
        (404, html(body="Our robots could not find it.")),
        (503, html(title="Service Unavailable", body="Try again later.")),
    ],
)
def test_real_pages(status, page):
    assert rule(status, page) is None


def test_a_challenge_is_blocked_and_the_last_copy_stays(project, site, new_site):
    other = new_site()
    other.routes = {f"/{status}": Reply(status=status) for status in (400, 404, 426, 503)}
    site.page("/", "/work", "/waf", "/cloud", *(other.url + path for path in other.routes))
    for path in ("/work", "/waf", "/cloud"):
        site.page(path)
    usual = dict(site.routes)
    project.crawl(site)
    site["/work"] = PROOF_OF_WORK.replace("<body>", "<meta name=robots content=noindex>")
    site["/waf"] = Reply(status=202, headers={"x-amzn-waf-action": "challenge"})
    site["/cloud"] = Reply(html(title="Just a moment..."), 503)
    site.log.clear()
    project.crawl(site, SITEMAPPER_CHECK_EXTERNAL=True, RETRY_TIMES=1)

    assert sorted(site.paths) == ["/", "/cloud", "/waf", "/work"]
    found = {kind: set(map(short, urls)) for kind, urls in project.findings().items()}
    blocked = {"/work", "/waf", "/cloud", "/400", "/426", "/503"}
    assert found == {"broken": {"/404"}, "blocked": blocked}
    assert project.diff().keys() == {"not_observed"}
    assert project.ask("export", "changes").lines == []
    site.routes = usual
    project.crawl(site)
    assert project.diff() == {}
