"""The audit's findings, the list of edits, `why`, and accepted findings."""

import csv
import json

import pytest
from support.cli import short
from support.server import Reply, html, redirect

from sitemapper.audit.ignoring import not_ignored, read_rules
from sitemapper.audit.patterns import condense
from sitemapper.errors import UsageError
from sitemapper.store.findings import Finding, Mention, Source

NOINDEX = '<meta name="robots" content="noindex">'
ESSAY = " ".join(f"word{n}" for n in range(400))


def canonical(url):
    return f'<link rel="canonical" href="{url}">'


def alternate(code, url):
    return f'<link rel="alternate" hreflang="{code}" href="{url}">'


def by_kind(findings):
    return {kind: set(urls) for kind, urls in findings.items()}


def themed(site, path, *links, title=None, body="", head=""):
    """A page of a CMS, whose menu has a dead link."""
    anchors = "".join(f'<a href="{link}">to {link}</a> ' for link in links)
    main = f"<main><p>About {path}. {body}</p>{anchors}</main>"
    menu = '<nav><a href="/">Home</a> <a href="/jobs">Jobs</a></nav>'
    site[path] = html(title=title or path, body=menu + main, head=head)


def test_canonicals_alternates_and_titles(on_both, site):
    heads = {
        "/to-dead": canonical("/dead"),
        "/to-moved": canonical("/moved"),
        "/to-hidden": canonical("/hidden"),
        "/to-copy": canonical("/copy"),
        "/to-staging": canonical("http://staging.test/a"),
        "/copy": canonical("/en"),
        "/hidden": NOINDEX,
        "/en": alternate("en", "/en") + alternate("de", "/de") + alternate("fr", "/fr"),
        "/de": alternate("en", "/en") + alternate("it", "/it") + alternate("es", "/moved"),
        "/fr": alternate("en-UK", "/uk"),
        "/uk": "",
    }
    titled = {"/tea": "Tea", "/tea-too": "Tea", "/news/": "News", "/news/page/2/": "News"}
    site.page("/", *heads, *titled, "/hidden-tea", "htp://a.test/", "http://", "tel:+49", "#")
    for path, head in heads.items():
        site.page(path, head=head)
    for path, title in titled.items():
        site.page(path, title=title)
    site.page("/hidden-tea", title="Tea", body="Text of /tea", head=NOINDEX)
    site["/moved"] = redirect("/en")
    on_both.crawl(site, SITEMAPPER_AUDIT=True)

    assert by_kind(on_both.findings()) == {
        "malformed_link": {"htp://a.test/", "http://"},
        "bad_canonical": {"/dead", "/moved", "/hidden", "/copy", "http://staging.test/a"},
        "bad_hreflang": {"/fr", "/it", "/moved", "/uk"},
        "duplicate_title": {"/tea", "/tea-too"},
    }


def test_soft_404s_in_any_language(project, site):
    site.robots()
    site.fallback = Reply(html("/", title="Teeladen", body="Hoppla! Hier gibt es keinen Tee mehr."))
    site.page("/", "/weg", "/says", "/article", "/real", body='Home <img src="/gone.png">')
    site.page("/says", title="Page introuvable", body="<h1>Page introuvable</h1>")
    site.page("/article", title="How to mend a 404 Not Found error", body=ESSAY)
    site.page("/real", title="Teeladen 2")
    project.crawl(site, SITEMAPPER_AUDIT=True)
    assert by_kind(project.findings()) == {"soft_404": {"/weg", "/says", "/gone.png"}}
    assert "/weg" not in project.ask("export", "sitemap").out


def test_a_redirect_to_the_home_page_is_a_soft_404_where_any_url_gets_it(project, site):
    site.robots()
    site.fallback = redirect("/")
    site.page("/", "/lost", "/zz", "/index.html", "/old", "/lang/de")
    site.page("/new")
    site["/old"] = redirect("/new")
    project.crawl(site, SITEMAPPER_AUDIT=True)
    expected = {"soft_404": {"/lost", "/zz"}, "redirect": {"/old", "/index.html", "/lang/de"}}
    assert by_kind(project.findings()) == expected


def test_plain_http_on_an_https_site(project, new_site, authority):
    site = new_site(certificate=authority.server("audit"))
    project.env["SSL_CERT_FILE"] = str(authority.root)
    image = '<img src="http://cdn.test/a.png">'
    site.page("/", f"http://{site.host}/a", "http://other.test/", body=image)
    site.page("/a")
    project.crawl(site, RETRY_TIMES=0)
    found = project.ask("report", "--format", "json").json["findings"]
    insecure = {finding["url"] for finding in found if finding["kind"] == "insecure"}
    assert insecure == {"http://cdn.test/a.png", f"http://{site.host}/a"}
    assert "<loc>http:" not in project.ask("export", "sitemap").out


def test_lost_indexing(project, site):
    paths = ("/hidden", "/copy", "/barred", "/always", "/header")
    site.page("/", *paths)
    for path in paths:
        site.page(path)
    site.page("/always", head=NOINDEX)
    project.crawl(site)
    project.ask("report", "--fail-on", "lost_indexing")
    site.page("/hidden", head=NOINDEX)
    site.page("/copy", head=canonical("/"))
    site["/header"] = Reply(site.routes["/header"], headers={"X-Robots-Tag": "googlebot: noindex"})
    site.robots("User-agent: *", "Disallow: /barred")
    project.crawl(site)
    lost = {"/hidden", "/copy", "/barred", "/header"}
    assert by_kind(project.findings()) == {"lost_indexing": lost}


@pytest.fixture
def cms(project, site):
    themed(site, "/", "/a", "/b", "/c", "/a?reply=1", "/private/x")
    themed(site, "/a", "/dead1", "/dead2", "/dead3")
    themed(site, "/a?reply=1", "/dead1", "/dead2", "/dead3", head=NOINDEX + canonical("/a"))
    themed(site, "/b", "/dead1", "/deep", "/dead1")
    themed(site, "/c", "/jobs")
    themed(site, "/deep")
    site.robots("User-agent: *", "Disallow: /private")
    project.crawl(site, SITEMAPPER_DENY="/admin")
    return project


def test_the_list_of_edits(cms):
    fixes = cms.ask("report", "--by", "page", "--format", "json").json["fixes"]
    edits = [
        (short(f["page"]), f["pages"], [short(x["url"]) for x in f["findings"]]) for f in fixes
    ]
    assert edits == [
        (None, 4, ["/jobs"]),
        ("/a", 1, ["/dead1", "/dead2", "/dead3"]),
        ("/b", 1, ["/dead1"]),
        ("/c", 1, ["/jobs"]),
    ]
    text = cms.ask("report", "--by", "page").out
    assert "1. The site's template, on 4 pages" in text and "(2 times)" in text
    sheet = cms.ask("report", "--by", "page", "--format", "csv").out.removeprefix("\ufeff")
    assert [short(row["page"]) for row in csv.DictReader(sheet.splitlines())][-2:] == ["/b", "/c"]


def test_why(cms, site):
    def why(url):
        return cms.ask("why", url, "--format", "json").json

    deep = why(f"{site.url}/deep?utm_source=x#top")
    assert list(deep) == [
        *("url", "state", "status", "reason", "detail", "indexable", "path", "sources", "findings")
    ]
    assert (deep["state"], deep["status"], deep["indexable"]) == ("fetched", 200, True)
    assert list(map(short, deep["path"])) == ["/", "/b", "/deep"]
    dead = why("/dead1")
    assert [short(source["url"]) for source in dead["sources"]] == ["/a", "/b"]
    assert [finding["kind"] for finding in dead["findings"]] == ["broken"]
    barred = why("/private/x")
    assert (barred["state"], barred["reason"]) == ("skipped", "robots_disallowed")
    unknown = cms.ask("why", "/deeep").out
    assert "would admit it" in unknown and f"Nearest in this run: {site.url}/deep" in unknown
    assert "would not admit it: denied" in cms.ask("why", "/admin").out


def test_accepted_findings(cms):
    rules = [{"url": "/dead[23]"}, {"kind": "broken", "source": "/b$"}, {"url": "/nothing"}]
    result = cms.run("report", "--format", "json", SITEMAPPER_IGNORE=rules)
    left = {short(f["url"]): len(f["sources"]) for f in result.json["findings"]}
    assert (left, result.json["ignored"]) == ({"/jobs": 4, "/dead1": 1}, 2)
    assert "rule 3 (url /nothing) matches nothing" in result.err
    cms.run("report", "--fail-on", "broken", SITEMAPPER_IGNORE=[{"kind": "broken"}])
    assert "rule 2" in cms.run("report", code=2, SITEMAPPER_IGNORE=[{"url": "a"}, {}]).err


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("/old", "must be a dict"),
        ({"reason": "why"}, "needs a kind, a url or a source"),
        ({"knd": "broken"}, "kind"),
        ({"kind": "borken"}, "broken"),
        ({"url": "("}, "no regular expression"),
        ({"url": ""}, "not empty"),
    ],
)
def test_a_bad_rule_is_refused_with_its_position(rule, cause):
    with pytest.raises(UsageError, match=f"rule 2.*{cause}"):
        read_rules([{"kind": "broken"}, rule])


def test_a_rule_for_a_source_leaves_the_other_sources():
    finding = Finding("broken", "http://a.test/x", 404, "")
    finding.mentions = [Mention.of(Source("/old")), Mention.of(Source("/new"))]
    left = not_ignored(finding, read_rules([{"source": "old"}]))
    assert list(left.sources) == [Source("/new")]


def test_many_findings_of_one_pattern_are_one_line():
    paths = [*(f"2024/{month:02}/" for month in range(1, 13)), "about/"]
    findings = [Finding("not_in_sitemap", f"http://a.test/{path}", 200, "") for path in paths]
    lines = [(line.pattern, line.number) for line in condense(findings)]
    assert lines == [("http://a.test/{n}/{n}/", 12), (None, 1)]


def test_a_gate_does_not_pass_what_was_not_checked(project, site):
    site.page("/")
    project.crawl(site)
    assert "bad_canonical" in project.ask("report", "--format", "json").json["not_checked"]
    assert "SITEMAPPER_AUDIT" in project.run("report", "--fail-on", "bad_canonical", code=3).err
    assert "no sitemaps" in project.ask("report", "--fail-on", "orphan").err


@pytest.mark.parametrize("cause", ["robots.txt", "script", "empty body", "text/plain"])
def test_a_run_that_checked_next_to_nothing_says_so_first(project, site, cause):
    site.page("/", *(f"/shop/{n}" for n in range(200)))
    site.robots("User-agent: *", "Disallow: /shop")
    if cause == "script":
        site["/"] = html(body='Redirecting, please wait<script>location.replace("/home/")</script>')
    elif cause != "robots.txt":
        site["/"] = Reply("") if cause == "empty body" else Reply(html("/a"), type=cause)
    closing = project.crawl(site, SITEMAPPER_RENDER=[]).err
    first = project.run("report", "--fail-on", "broken", code=3).out.splitlines()[0]
    assert cause in first and closing.index(first) < closing.index("Run 1 complete")
    assert project.summary["warnings"] == [first]


def test_pages_that_are_too_large_are_named_and_are_no_findings(project, site):
    site.page("/", "/large", "/small")
    site.page("/large", body="x" * 20_000)
    site.page("/small")
    project.crawl(site, DOWNLOAD_MAXSIZE=10_000)
    text = project.ask("report").out
    assert "DOWNLOAD_MAXSIZE" in text and f"{site.url}/large" in text
    assert "broken" not in project.findings()


def test_what_is_no_fault_of_the_site(project, site):
    fragments = ("/app#tab=2&sort=up", "/app#code/AbC", "/app#gone", "/old#x")
    site.page("/", *fragments, "/random", "/nothing", "/mail", "/stub", "/stub2", "/far0", "/far3")
    site.page("/app", body="Some text <script>route()</script>")
    site.page("/new", body='<p id="y">New')
    site["/old"] = redirect("/new#y")
    site["/random"] = redirect("/new", 302)
    site["/nothing"] = Reply(status=204)
    site["/mail"] = redirect("mailto:a@b.test", 302)
    site["/stub"] = site["/stub2"] = '<meta http-equiv=refresh content="0; url=/new">Redirecting'
    site.routes |= {f"/far{n}": redirect(f"/far{n + 1}") for n in range(4)}
    site.page("/far4")
    project.crawl(site, REDIRECT_MAX_TIMES=3)
    found = project.findings()
    assert by_kind(found) == {
        "broken_fragment": {"/app#gone"},
        "redirect": {"/old", "/random", "/stub", "/stub2", "/far0", "/far3"},
    }
    assert "temporary" in found["redirect"]["/random"]["detail"]


def test_sitemaps_that_list_nothing_of_use(project, site):
    site.page("/")
    site.robots(f"Sitemap: {site.url}/a.xml", f"Sitemap: {site.url}/empty.xml")
    site["/a.xml"] = Reply(
        "<urlset><url><loc>http://dev.test/</loc></url></urlset>", type="text/xml"
    )
    site.sitemap(at="/empty.xml")
    project.crawl(site, SITEMAPPER_SITEMAPS=True)
    assert set(project.findings()["bad_sitemap_entry"]) == {"http://dev.test/", "/empty.xml"}


def test_markdown_keeps_a_sites_text_as_text(project, site):
    text = "` ![x](http://evil.test/x) <img src=x> @team #1 **bold** | www.evil.test"
    site.page("/", body=f'<a href="/dead_*`x">{text.replace("<", "&lt;")}</a>')
    project.crawl(site)
    site.page("/", title=text.replace("<", "&lt;"), body=site.routes["/"].partition("<body>")[2])
    project.crawl(site)
    renderer = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    for command in (["report"], ["report", "--by", "page"], ["diff"]):
        project.run(*command, "-o", "out.md")
        tokens = renderer.parse((project.folder / "out.md").read_text("utf-8"))
        inline = [child for token in tokens for child in token.children or ()]
        assert {child.type for child in inline} <= {"text", "code_inline"}
        plain = " ".join(child.content for child in inline if child.type == "text")
        assert not any(word in plain for word in ("evil", "@team", "#1"))


@pytest.mark.parametrize("name", ["out.xls", "out.parquet", "out.jsonl"])
def test_an_extension_that_is_not_written_is_refused(project, name):
    assert name in project.run("report", "-o", name, code=2).err
    assert not (project.folder / name).exists()


def test_a_baseline_holds_when_the_build_is_run_again(new_project, new_site):
    def build(site, *own_links):
        themed(site, "/", "/a", "/b", "/new")
        themed(site, "/a", "/dead")
        themed(site, "/b", "/mended")
        themed(site, "/new", *own_links)

    production, preview = new_site(), new_site()
    team, job = new_project("team"), new_project("job")
    build(production)
    team.crawl(production)
    team.ask("report", "-o", job.folder / "baseline.json")
    gate = ("report", "--fail-on", "broken", "--baseline", "baseline.json", "--format", "json")

    build(preview)
    themed(preview, "/mended")
    job.crawl(preview)
    report = job.run(*gate).json
    assert (report["findings"], [short(f["url"]) for f in report["fixed"]]) == ([], ["/mended"])
    build(preview, "/dead")
    for _ in range(2):
        job.crawl(preview)
        (finding,) = job.run(*gate, code=4).json["findings"]
        assert [short(source["url"]) for source in finding["sources"]] == ["/new"]
    for content in ("", "{}", json.dumps([1])):
        job.write("baseline.json", content)
        assert "baseline.json" in job.run(*gate, code=2).err
    job.write("baseline.json", '{"run": {}, "findings": [{"kind": "borken", "url": "/"}]}')
    assert "unknown kind 'borken'" in job.run(*gate, code=2).err


def test_only_what_was_looked_at_is_fixed(project, site):
    site.page("/", "/a", "/b")
    site.page("/a", "/dead-a")
    site.page("/b", "/dead-b")
    project.crawl(site)
    site.page("/a")
    site["/b"] = Reply(status=503)
    project.crawl(site, RETRY_TIMES=0)
    fixed = project.ask("report", "--format", "json").json["fixed"]
    assert [short(finding["url"]) for finding in fixed] == ["/dead-a"]


def test_a_target_that_turns_blank_is_not_fixed(project, site):
    site.page("/", "/dead", "/app#part")
    site.page("/app")
    project.crawl(site)
    site["/dead"] = ""
    site["/app"] = '<title>App</title><div id="root"></div><script src="/app.js"></script>'
    project.crawl(site)
    assert project.ask("report", "--format", "json").json["fixed"] == []


def test_a_theme_without_landmarks_and_a_files_next_version(project, site):
    def build(pages, version):
        head = f'<link rel="stylesheet" href="/gone.css?v={version}">'
        for path in ("/", *pages):
            site.page(path, *pages, "/jobs", head=head)
        project.crawl(site, SITEMAPPER_CHECK_ASSETS=True)

    build([f"/{n}" for n in range(12)], 111)
    (fix,) = project.ask("report", "--by", "page", "--format", "json").json["fixes"]
    assert (fix["page"], fix["pages"], len(fix["findings"])) == (None, 13, 2)
    project.ask("report", "-o", "baseline.json")
    build([f"/{n}" for n in range(13)], 222)
    report = project.ask("report", "--baseline", "baseline.json", "--format", "json").json
    assert (report["findings"], report["fixed"]) == ([], [])


def test_a_canonical_that_the_cms_gets_wrong_on_every_page_is_one_line(project, site):
    paths = [f"/post/{n}" for n in range(12)]
    site.page("/", *paths, "/en", "/gb")
    for path in paths:
        site.page(path, head=canonical(f"https://production.test{path}"))
    for path in ("/en", "/gb"):
        site.page(path, title="Tea", head=alternate("en", "/en") + alternate("en-GB", "/gb"))
    project.crawl(site, SITEMAPPER_AUDIT=True)
    text = project.ask("report", "--by", "page").out
    assert "Errors: 1 edit\n" in text and "Warnings" not in text
    assert "12 pages that each name a URL like https://production.test/post/{n}" in text


def test_a_rule_may_write_a_url_as_people_read_it():
    finding = Finding("broken", "http://a.test/caf%C3%A9", 404, "")
    assert not_ignored(finding, read_rules([{"url": "/café"}])) is None
