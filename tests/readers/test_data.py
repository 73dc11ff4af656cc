"""Fields, extras, downloads and the archive."""

import gzip
import hashlib
import json
import select
import signal
import subprocess

from support.cli import BIN, by_path, short, stable
from support.server import Reply, html
from warcio.archiveiterator import ArchiveIterator


def test_fields(project, site):
    site.page("/", "/item/1", body="<li>menu</li>")
    site.page("/item/1", body='<p class="price"> 5 € </p><li>a</li><li>b</li>')
    tags = {
        "xpath": "//li[not(has-class('x')) and (re:test(., 'a|b'))]/child::text()",
        "all": True,
        "urls": "/item/",
    }
    result = project.crawl(site, SITEMAPPER_FIELDS={"price": "p.price::text", "tags": tags})
    assert [r["fields"] for r in project.records] == [
        {"price": None},
        {"price": "5 €", "tags": ["a", "b"]},
    ]
    assert "price on 1 page, tags on 1 page" in result.err


def test_extras_stream_to_a_pipe_as_they_are_made(project, site):
    page = html("/slow", body='<p>One</p><p>Two</p><img src="/i.png" alt="I"><script>x</script>')
    site["/"] = Reply(page, headers={"Set-Cookie": "session=s3cret", "X-Shop": "1"})
    site["/slow"] = Reply(wait=60)
    extras = "links,images,headers,text,html"
    crawl = project.begin(site, "-O", "-:jsonl", SITEMAPPER_EXTRAS=extras, DOWNLOAD_TIMEOUT=600)
    line = crawl.stdout.readline()
    crawl.terminate()
    assert crawl.finish(3).out == "" and "s3cret" not in line
    record = json.loads(line)
    assert list(record)[-5:] == extras.split(",")
    assert (record["text"], record["html"]) == ("One Two to /slow", page)
    assert record["images"] == [{"url": f"{site.url}/i.png", "alt": "I"}]
    assert short(record["links"][0]["url"]) == "/slow" and record["headers"]["x-shop"] == "1"


def test_downloads(on_both, site, new_site):
    other = new_site()
    images = ("/a.png", "/same.png", "/thumb", "/huge.png", "/private.png", f"{other.url}/x.png")
    site.robots("User-agent: *", "Disallow: /private")
    site.page("/", "/get", "/data.zip", body="".join(f'<img src="{src}">' for src in images))
    site["/a.png"] = site["/same.png"] = Reply(b"png", type="image/png")
    site["/thumb"] = Reply(b"jpeg", type="image/jpeg")
    site["/huge.png"] = Reply(b"x" * 5000, type="image/png")
    site["/get"], site["/data.zip"] = (
        Reply(b"pdf", type="application/pdf"),
        Reply(b"z", type="application/zip"),
    )
    on_both.crawl(site, SITEMAPPER_DOWNLOAD_TYPES="image/*,application/pdf", DOWNLOAD_MAXSIZE=2000)

    files = {p: f["path"] for p, f in by_path(on_both.ask("export", "files").lines).items()}
    name = lambda body, extension: f"files/{hashlib.sha256(body).hexdigest()}.{extension}"  # noqa: E731
    png = name(b"png", "png")
    assert files == {
        "/a.png": png,
        "/same.png": png,
        "/thumb": name(b"jpeg", "jpg"),
        "/get": name(b"pdf", "pdf"),
    }
    assert (on_both.site_folder / png).read_bytes() == b"png"
    assert len(list((on_both.site_folder / "files").iterdir())) == 3
    assert not other.log and "/private.png" not in site.paths
    assert list(on_both.pages) == ["/", "/get", "/data.zip"]


def warc_types(project):
    paths = sorted((project.site_folder / "archive").iterdir())
    subprocess.run([BIN / "warcio", "check", *paths], check=True)
    types = []
    for path in paths:
        assert b"s3cret" not in gzip.decompress(path.read_bytes())
        with path.open("rb") as file:
            types += [record.rec_type for record in ArchiveIterator(file)]
    return types


def test_the_archive_survives_kills_and_pruning_and_parses_again(on_both, site):
    site.etags = True
    site.tree(60, wait=0.01)
    headers = {"Set-Cookie": "id=s3cret", "Content-Encoding": "gzip", "Link": "</café>; rel=x"}
    site["/59"] = Reply(gzip.compress(html(title=59).encode()), headers=headers)
    start = f"http://me:s3cret@{site.host}/"
    on_both.crawl(start)
    for requests in (10, 20):
        crawl = on_both.begin(start, SITEMAPPER_ARCHIVE=True)
        site.wait_for(len(site.log) + requests)
        crawl.kill()
        crawl.wait()
    on_both.crawl(start, SITEMAPPER_ARCHIVE=True)
    assert warc_types(on_both).count("response") == 60

    on_both.crawl(start, SITEMAPPER_ARCHIVE=True, SITEMAPPER_KEEP_RUNS=1)
    assert warc_types(on_both).count("revisit") == 60
    site.log.clear()
    again = on_both.run("reparse", SITEMAPPER_FIELDS={"name": "title::text"}).lines
    assert stable(again, "fields") == stable(on_both.records, "fields") and not site.log
    assert all(record["fields"] == {"name": record["title"]} for record in again)


def test_ctrl_c_tears_no_record_in_a_full_pipe(project, site):
    site.page("/", "/a", body="x" * 500_000)
    project.env["PYTHONUNBUFFERED"] = "1"
    crawl = project.begin(site, "-O", "-:jsonl", SITEMAPPER_EXTRAS="html")
    select.select([crawl.stdout], [], [], 60)
    crawl.send_signal(signal.SIGINT)
    assert crawl.finish(3).lines[0]["html"] == site.routes["/"]
