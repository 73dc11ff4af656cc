import csv
import gzip
import json

from lxml import etree
from support.cli import short
from support.server import Reply, html, redirect

from sitemapper.output.formats.sitemap import urlsets


def read_csv(path):
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_export(on_both, site):
    links = ("/a?x=1&y=[2]", "/dead", "/hidden", "/copy", "/old", "/file", "http://other.test/")
    site.page("/", *links, body='<img src="/i.png" alt="Größe"><a rel=nofollow href=/dead>No</a>')
    site.page("/a?x=1&y=[2]")
    site.page("/hidden", head='<meta name="robots" content="noindex">')
    site.page("/copy", head='<link rel="canonical" href="/">')
    site.page("/new", title="NUL \x00 byte")
    site["/old"], site["/file"] = redirect("/new"), Reply(type="application/pdf")
    on_both.crawl(site)

    def export(*words):
        return on_both.run("export", *words)

    home = f"{site.url}/"
    assert export("pages").lines == on_both.records
    link = {
        "source": home,
        "url": f"{site.url}/dead",
        "text": "No",
        "element": "a",
        "nofollow": True,
    }
    assert export("links").lines[0] == link
    assert export("images").lines == [{"source": home, "url": f"{site.url}/i.png", "alt": "Größe"}]
    export("skipped", "-o", "skipped.json")
    (skipped,) = json.loads((on_both.folder / "skipped.json").read_text())
    assert {
        "url": "http://other.test/",
        "reason": "offsite",
        "source": home,
    }.items() <= skipped.items()
    urls = {"/", "/a?x=1&y=[2]", "/hidden", "/copy", "/new", "/file"}
    assert set(map(short, export("urls").out.split())) == urls
    sitemap = etree.fromstring(export("sitemap").out.encode())
    assert sitemap.tag == "{http://www.sitemaps.org/schemas/sitemap/0.9}urlset"
    assert {short(url[0].text) for url in sitemap} == {"/", "/a?x=1&y=%5B2%5D", "/new"}
    (run,) = on_both.run("runs", "--format", "json").json
    assert (run["outcome"], run["hosts"][site.host]["pages"]) == ("complete", 7)


def test_a_sitemap_has_indexable_pages_as_they_were_requested(project, site):
    site.page("/", "/q?b=1&a=2", "/google", "/stub")
    site.page("/q?b=1&a=2", head='<link rel="canonical" href="/q?b=1&a=2">')
    site.page("/google", head='<meta name="googlebot" content="noindex">')
    site["/stub"] = '<meta http-equiv="refresh" content="0; url=/">'
    project.crawl(site)
    project.run("export", "sitemap", "-o", "sitemap.xml.gz")
    sitemap = etree.fromstring(gzip.decompress((project.folder / "sitemap.xml.gz").read_bytes()))
    assert [short(url[0].text) for url in sitemap] == ["/", "/q?b=1&a=2"]


def test_csv_opens_rightly_in_a_spreadsheet(project, site):
    site["/"] = html("/a", title="=1+1", body="<p>+49 30</p><h1>Größe, 日本</h1>")
    site["/a"] = html(title="@x")
    project.crawl(site, "-O", "feed.csv", SITEMAPPER_FIELDS={"phone": "p::text"})
    project.run("export", "pages", "-o", "export.csv")
    rows = read_csv(project.folder / "feed.csv")
    assert rows == read_csv(project.folder / "export.csv")
    assert [(r["title"], r["phone"], r["h1"]) for r in rows] == [
        ("'=1+1", "'+49 30", "Größe, 日本"),
        ("'@x", "", ""),
    ]
    assert not (project.folder / "pages.jsonl").exists()


def test_a_closed_pipe_ends_an_export_quietly(project, site):
    site.page("/", *(f"http://other.test/{n}" for n in range(5000)))
    project.crawl(site)
    export = project.spawn("export", "links")
    export.stdout.readline()
    export.stdout.close()
    assert (export.wait(), export.stderr.read()) == (0, "")


def test_a_sitemap_splits_under_an_index(project, site):
    site.page("/")
    project.crawl(site)
    project.copy_page(50_000, "n")
    project.run("export", "sitemap", "-o", "sitemap.xml")
    index = etree.parse(project.folder / "sitemap.xml").getroot()
    parts = [etree.parse(project.folder / short(entry[0].text)[1:]).getroot() for entry in index]
    assert [len(part) for part in parts] == [50_000, 1]


def test_a_sitemap_file_stays_under_50_mib():
    pages = ((f"http://a.test/{'x' * 2000}{n}", None) for n in range(30_000))
    sizes = [sum(map(len, lines)) for lines in urlsets(pages)]
    assert len(sizes) == 2 and max(sizes) <= 50 * 2**20
