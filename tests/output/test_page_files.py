"""`export markdown`, and what a site reserves against AI use."""

import pytest
from support.reading import parse
from support.server import Reply, redirect

from sitemapper.output.pagefiles import FileNames
from sitemapper.web.usage import robots_signals


def test_a_file_for_each_page_and_its_usage(project, site):
    site["/robots.txt"] = Reply(b"User-agent: *\nContent-Signal: ai-train=no\n", type="text/plain")
    site.page("/", "/guide/tea.html", "/old", "/dead", "/file")
    site.page("/guide/tea.html", title='Tea: "green"', head="<meta name=robots content=noai>")
    site["/old"], site["/file"] = redirect("/guide/tea.html"), Reply(type="application/pdf")
    project.crawl(site)
    refused = project.run("export", "markdown", "-o", "pages", code=2)
    assert "SITEMAPPER_EXTRAS=markdown" in refused.err

    project.crawl(site, SITEMAPPER_EXTRAS="markdown,metadata")
    project.run("export", "markdown", "-o", "pages")
    (host,) = (project.folder / "pages").iterdir()
    files = {str(path.relative_to(host)): path.read_text() for path in host.rglob("*.md")}
    assert sorted(files) == ["guide/tea.md", "index.md"]
    front = f'---\nurl: "{site.url}/guide/tea.html"\ntitle: "Tea: \\"green\\""\n---\n\n'
    assert files["guide/tea.md"].startswith(front)
    (tea,) = (each for each in project.records if each["url"].endswith("/tea.html"))
    assert tea["metadata"]["usage"] == {"noai": True, "Content-Signal": {"ai-train": "no"}}


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("http://a.test:81/guide/", "a.test_81/guide/index.md"),
        ("http://a.test/%2e%2e%2f%2e%2e%2fetc/%2e%2e%5cpasswd", "a.test/_.._etc/_passwd.md"),
        ("http://a.test/.git/-rf", "a.test/git/rf.md"),
        ("http://a.test/CON/a%00%0Ab", "a.test/_CON/a_b.md"),
        ("http://a.test/a.md/gr%C3%BCn", "a.test/a.md_/grün.md"),
        ("http://a.test/#/guide", "a.test/guide.md"),
        ("http://a.test/" + "a" * 300, "a.test/" + "a" * 80 + ".md"),
    ],
)
def test_a_files_name(url, name):
    assert str(FileNames().of(url)) == name


def test_no_two_pages_share_a_file():
    paths = ["a", "A", "a.html", "a?x=1", "a?x=2", "b/" * 200 + "1", "b/" * 201 + "1"]
    names = FileNames()
    assert len({str(names.of(f"http://a.test/{path}")).lower() for path in paths}) == len(paths)


@pytest.mark.parametrize(
    ("markup", "headers", "usage"),
    [
        ("", {"x-robots-tag": "noai, noimageai"}, {"noai": True, "noimageai": True}),
        ("", {"tdm-reservation": "1"}, {"tdm-reservation": True}),
        ("<meta name=tdm-reservation content=0>", {}, {"tdm-reservation": False}),
        ("", {"content-signal": "ai-input=no"}, {"Content-Signal": {"ai-input": "no"}}),
    ],
)  # fmt: skip
def test_what_a_page_reserves(markup, headers, usage):
    assert parse(markup, headers, extras=("metadata",)).extras["metadata"]["usage"] == usage


@pytest.mark.parametrize(("path", "train"), [("/", "no"), ("/blog/a", "yes")])
def test_content_signals_by_group_and_path(path, train):
    robots = b"""User-agent: other\nContent-Signal: search=no\n
        User-agent: *\nUser-agent: more\nContent-Signal: /blog/ ai-train=yes
        content-signal: search=yes, ai-train=no # As a rule\nAllow: /"""
    assert robots_signals(robots, "sitemapper", path) == {"search": "yes", "ai-train": train}
