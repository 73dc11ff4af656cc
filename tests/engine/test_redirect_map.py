"""-a redirect_map: reading the sheet, the crawl, and each row's verdict."""

import pytest
from support.cli import short
from support.server import html, redirect

from sitemapper.audit.moves import Way, judge
from sitemapper.config.redirectmap import read_redirect_map
from sitemapper.errors import UsageError
from sitemapper.store.redirects import Redirect

OLD, NEW = "http://old.test", "https://new.test"
A_TO_B = [(f"{OLD}/a", f"{OLD}/b")]


def read(tmp_path, text, base=f"{OLD}/"):
    (tmp_path / "map.csv").write_text(text, "utf-8")
    return read_redirect_map(tmp_path / "map.csv", base)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("/a,/b", A_TO_B),
        (f"{OLD}/a.html,/b.html", [(f"{OLD}/a.html", f"{OLD}/b.html")]),
        ("Old URL;New URL\n/a;/b", A_TO_B),
        ("Redirect to,Redirect from\n/b,/a", A_TO_B),
        ("The move\n\nOwner,source_url,Date,Destination,Done\nAnn,/a,1/2/2025,/b,yes", A_TO_B),
        ("URL\tZiel\nold.test/a\tb/", [(f"{OLD}/a", f"{OLD}/b/")]),
        ("/a -> /b\n/a   /b  301", A_TO_B),
        (
            f"{OLD}/a?z=1&utm_id=2#top\n/c,d",
            [(f"{OLD}/a?z=1&utm_id=2", None), (f"{OLD}/c,d", None)],
        ),
        (
            "from,to\n/a,new.test/b\n/c,\n/d,410",
            [(f"{OLD}/a", "//new.test/b"), (f"{OLD}/c", None), (f"{OLD}/d", "410")],
        ),
    ],
)
def test_sheets_as_teams_keep_them(tmp_path, text, rows):
    assert read(tmp_path, text).rows == rows


def test_a_row_that_cannot_be_checked_is_named(tmp_path):
    found = read(tmp_path, "old,new\n/a,/b\n/blog/*,/news/\n/c,ask Ann")
    assert "line 3" in found.warnings[0] and "pattern" in found.warnings[0]
    assert "line 4: 'ask Ann' is no URL" in found.warnings[1]


@pytest.mark.parametrize(
    ("text", "base", "cause"),
    [
        ("Left,Right\n/a,/b", OLD + "/", r"column 1 \('Left'\) and column 2"),
        ("/a,/b,/c", OLD + "/", "not clear which"),
        ("old,new,target\n/a,/b,/c", OLD + "/", "at most one the heading 'new'"),
        ("old,new\n/a,/b", None, "line 2 has the path '/a'"),
        ("old,new\n", None, "no column of URLs"),
    ],
)
def test_an_ambiguous_sheet_is_refused(tmp_path, text, base, cause):
    with pytest.raises(UsageError, match=cause):
        read(tmp_path, text, base)


def way(url, expected, *hops, **end):
    """Each hop is a status and the URL that it leads to."""
    chain = [Redirect(0, "", status, 0, location, None) for status, location in hops]
    return Way(url, expected, chain, **{"status": 200} | end)


@pytest.mark.parametrize(
    ("way", "verdict"),
    [
        (way(f"{OLD}/a", f"{NEW}/b", (301, f"{NEW}/b")), "ok"),
        (way(f"{OLD}/a", "/b", (308, f"{NEW}/b/?utm_source=old")), "ok"),
        (way(f"{OLD}/a?page=2", "//new.test/b", (301, f"{NEW}/b?page=2")), "ok"),
        (way(f"{OLD}/a", None), "ok"),
        (way(f"{OLD}/a", "/", (301, f"{NEW}/")), "ok"),
        (way(f"{OLD}/index.html", None, (301, f"{NEW}/en/")), "ok"),
        (way(f"{OLD}/a", None, (301, f"{NEW}/?p=7")), "ok"),
        (way(f"{OLD}/a", "410", status=410, why_dead="410 Gone"), "ok"),
        (way(f"{OLD}/a", "/b", (302, f"{NEW}/b"), status=404, why_dead="404"), "dead"),
        (way(f"{OLD}/a", "/b"), "not_redirected"),
        (way(f"{OLD}/a", "/a/"), "not_redirected"),
        (way(f"{OLD}/a", "/a"), "ok"),
        (way(f"{OLD}/a", "https://old.test/a"), "not_redirected"),
        (way(f"{OLD}/a", "/b", (301, f"{NEW}/en/"), (302, f"{NEW}/en/shop/")), "home"),
        (way(f"{OLD}/a", f"{NEW}/b", (301, "http://new.test/b")), "wrong_target"),
        (way(f"{OLD}/a", "/b?id=1", (301, f"{NEW}/b?id=2")), "wrong_target"),
        (way(f"{OLD}/a", "/b", (302, f"{NEW}/b")), "temporary"),
        (way(f"{OLD}/a", "/b", (301, f"{NEW}/b"), (301, f"{NEW}/c")), "chain"),
        (way(f"{OLD}/a", "/b", (301, f"{NEW}/b"), why_not_indexable="noindex"), "not_indexable"),
        (way(f"{OLD}/a", None, (301, f"{NEW}/b"), status=None, is_known=False), None),
    ],
)
def test_verdicts(way, verdict):
    assert judge(way)[0] == verdict


def test_a_move_is_proved(on_both, site, new_site):
    new, unnamed = new_site(), new_site()
    moves = {
        "/a?utm_source=mail&b=1": ("/tea", redirect(f"{new.url}/tea"), "ok"),
        "/a?b=1": ("/tea", redirect(f"{new.url}/tea"), "ok"),
        "/%61?b=1": ("/tea", site.fallback, "dead"),
        "/older": ("/tea", redirect("/a?b=1"), "chain"),
        "/loop": ("/tea", redirect("/loop"), "dead"),
        "/hidden": ("/noindex", redirect(f"{new.url}/noindex"), "not_indexable"),
        "/tracked": ("/tea", redirect(f"{new.url}/tea?utm_id=1"), "ok"),
        "/stays": ("/tea", html("/unasked"), "not_redirected"),
        "/away": ("", redirect(f"{unnamed.url}/there"), None),
    }
    site.routes |= {path: reply for path, (_, reply, _) in moves.items()}
    for path in ("/tea", "/tea?utm_id=1"):
        new.page(path, head='<link rel="canonical" href="/tea">')
    new.page("/noindex", head='<meta name="robots" content="noindex">')
    lines = [f"{site.url}{path},{to and new.url + to}" for path, (to, _, _) in moves.items()]
    on_both.write("map.csv", "\n".join(["From,To", *lines]))
    on_both.crawl(None, redirect_map="map.csv", CONCURRENT_REQUESTS_PER_DOMAIN=4)

    assert sorted(site.paths) == sorted(moves)
    assert sorted(new.paths) == ["/noindex", "/tea", "/tea?utm_id=1"]
    assert not unnamed.log
    rows = {short(row["url"]): row for row in on_both.run("export", "redirects").lines}
    verdicts = {path: verdict for path, (_, _, verdict) in moves.items()}
    assert {path: row["verdict"] for path, row in rows.items()} == verdicts
    assert rows["/older"] == {
        "url": f"{site.url}/older",
        "expected": f"{new.url}/tea",
        "final_url": f"{new.url}/tea",
        "status": 200,
        "hops": 2,
        "chain": [{"url": site.url + path, "status": 301} for path in ("/older", "/a?b=1")],
        "verdict": "chain",
    }
    mistakes = {path for path, verdict in verdicts.items() if verdict not in ("ok", None)}
    assert on_both.findings()["bad_redirect"].keys() == mistakes
    on_both.run("report", "--fail-on", "bad_redirect", code=4)


def test_the_old_list_can_come_from_a_stored_run(project, site):
    site.tree(110, width=110)
    site["/1"] = redirect("/one", 302)
    site.page("/one")
    project.crawl(site)
    assert [row["verdict"] for row in project.run("export", "redirects").lines] == ["temporary"]
    project.run("export", "urls", "-o", "old.txt")
    del site["/109"]
    project.crawl(None, redirect_map="old.txt", CLOSESPIDER_PAGECOUNT=None)
    assert list(project.findings()["bad_redirect"]) == ["/109"]
