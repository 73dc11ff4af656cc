"""Wrong usage, start files, and what the user sees."""

import os
import subprocess
from contextlib import suppress

import pytest

from sitemapper.config.starturls import parse_start_url, read_start_file


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"depth": 3}, "-s DEPTH_LIMIT=3"),
        ({"SITEMAPPER_DENNY": "x"}, "SITEMAPPER_DENY"),
        ({"DEPTH_LIMIT": "deep"}, "DEPTH_LIMIT"),
        ({"DOWNLOAD_DELAY": -1}, "DOWNLOAD_DELAY"),
        ({"SITEMAPPER_ALLOW": "("}, "SITEMAPPER_ALLOW"),
        ({"SITEMAPPER_ON_429": "wiat"}, "wait"),
        ({"SITEMAPPER_FIELDS": {"price": "p[["}}, "price"),
        ({"SITEMAPPER_FIELDS": {"x": {"xpath": "//a[contain(@href, 'a')]"}}}, "contain"),
        ({"SITEMAPPER_TRAP_LIMITS": {"param": 1}}, "params"),
        ({"SITEMAPPER_RENDER": ".", "SITEMAPPER_BROWSER": "/none"}, "install"),
        ({"start_file": "missing.txt"}, "missing.txt"),
        ({"CLOSESPIDER_TIMEOUT": "1h"}, "CLOSESPIDER_TIMEOUT"),
        ({"FEED_EXPORT_ENCODING": "nope"}, "encoding"),
        ({"SITEMAPPER_DROP_PARAMS": "[sid,ref]"}, "SITEMAPPER_DROP_PARAMS"),
        ({"target": "dmeo"}, "demo"),
        ({"resume": "maybe"}, "resume"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_usage_is_refused_before_any_request(project, site, given, message):
    project.write("pages.jsonl", "earlier\n")
    result = project.crawl(site, code=2, **given)
    assert message in result.err and len(result.err.splitlines()) == 1
    assert not site.log and (project.folder / "pages.jsonl").read_text() == "earlier\n"
    assert not (project.folder / "crawls").exists()


def test_an_unwritable_feed_is_refused_before_any_request(project, site):
    (project.folder / "pages.jsonl").mkdir()
    assert "Cannot write the feed" in project.crawl(site, code=1).err and not site.log


def test_commands_name_what_is_missing(project, site):
    assert "No run is stored" in project.run("report", code=1).err
    site.page("/")
    project.crawl(site, site="shop")
    assert "shop" in project.run("runs", "--site", "shpo", code=2).err
    assert "only run 1" in project.run("report", "--run", 7, code=2).err
    assert "broken" in project.run("report", "--fail-on", "borken", code=2).err
    assert "no run before" in project.run("diff", code=1).err
    (project.site_folder / "store.sqlite").write_text("not a database" * 100)
    assert "store.sqlite" in project.run("report", code=1).err


def test_start_urls():
    assert parse_start_url("example.test") == "https://example.test/"
    assert parse_start_url("example.test:8080/a") == "https://example.test:8080/a"
    assert parse_start_url("ftp://example.test/") is None


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text",
    [
        "https://a.test/\nhttps://b.test/é,1",
        "# mine\r\n\r\n  a.test  \r\nb.test/é,1\r\n",
        'Pages to check\nname,url\n"Shop, A",https://a.test/\nB,"https://b.test/é,1"\n',
        "name;url\nA\tshop;https://a.test/;1\nB;https://b.test/é,1;2",
        "Site;Domain;URL\nA;x.test;https://a.test/\nB;y.test;https://b.test/é,1",
        "https://a.test/;Hello, world\nhttps://b.test/é,1;a, b, c",
        "Address;Status\ra.test;200\rb.test/é,1;404",
        "1\thttps://a.test/\n2\thttps://b.test/é,1\n",
    ],
)
def test_start_files_as_people_save_them(tmp_path, text, encoding):
    (tmp_path / "list").write_bytes(text.encode(encoding))
    assert read_start_file(tmp_path / "list") == (
        ["https://a.test/", "https://b.test/%C3%A9,1"],
        [],
    )


@pytest.mark.parametrize(
    ("text", "urls", "warnings"),
    [
        ("a.test,b.test", ["a.test/", "b.test/"], 0),
        (
            "https://a.test/Paris,_TX\nhttps://a.test/Rome,_GA",
            ["a.test/Paris,_TX", "a.test/Rome,_GA"],
            0,
        ),
        (
            "https://a.test/x Home page\nhttps://a.test/my file.pdf # ours",
            ["a.test/x", "a.test/my%20file.pdf"],
            1,
        ),
    ],
)
def test_commas_and_spaces_in_a_plain_list(tmp_path, text, urls, warnings):
    (tmp_path / "list").write_text(text)
    found, said = read_start_file(tmp_path / "list")
    assert found == [f"https://{url}" for url in urls] and len(said) == warnings


def test_an_unusable_line_is_reported_with_its_number(project, site):
    site.page("/1")
    project.write("list.txt", f"{site.url}/1\nnot a url\n{site.url}/2\n")
    assert "line 2" in project.crawl(None, start_file="list.txt").err
    assert site.paths == ["/1", "/2"]


def test_scrapys_own_log_appears_only_when_asked_for(project, site):
    site.page("/")
    assert "Enabled" not in project.crawl(site).err
    assert "Enabled extensions" in project.crawl(site, "-L", "INFO").err


def test_a_terminal_gets_a_progress_bar(project, site):
    pty = pytest.importorskip("pty")
    site.tree(6)
    ours, theirs = pty.openpty()
    command = [*project.program, "crawl", "site", "-a", f"start={site.url}", "-sDOWNLOAD_DELAY=0.2"]
    env, shown = project.env | {"TERM": "xterm", "COLUMNS": "100"}, b""
    with subprocess.Popen(command, cwd=project.folder, env=env, stderr=theirs):
        os.close(theirs)
        with suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    assert all(
        word in shown.decode() for word in ("━", "queued", "/s", "errors", "left", "complete")
    )
