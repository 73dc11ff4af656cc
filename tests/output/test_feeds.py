"""What we write is whole, or the feed is refused before any request."""

import csv
import dataclasses
import gzip
import json
import logging
import signal
from importlib.util import find_spec
from io import BytesIO
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
import scrapy
from support.cli import read_lines
from support.given import arguments_with, settings_with
from support.server import Reply, html, wait_until

from sitemapper.errors import UsageError
from sitemapper.exporters import LinesExporter, SpreadsheetExporter, WellFormedXmlExporter
from sitemapper.output.feeds import choose_feeds

GZIP = {"postprocessing": ["scrapy.extensions.postprocessing.GzipPlugin"]}
TYPED = """
import dataclasses, datetime, scrapy

@dataclasses.dataclass
class Even:
    url: str
    day: datetime.date

class Odd(scrapy.Item):
    url = scrapy.Field()
    title = scrapy.Field(serializer=lambda title: f"<{title}>")

class Typed:
    def process_item(self, item):
        if int(item["title"]) % 2:
            return Odd(url=item["url"], title=item["title"])
        return Even(item["url"], datetime.date(2026, 1, 2))
"""


def read_csv(data):
    return list(csv.DictReader(data.decode("utf-8-sig").splitlines()))


def test_every_kind_of_feed_is_whole_after_a_stop_and_a_kill(project, site):
    site.tree(60)
    site["/20"] = site["/35"] = Reply(html(), wait=60)
    history = project.folder / "history.jsonl.gz"
    history.write_bytes(gzip.compress(b'{"url": "earlier"}\n'))
    feeds = {
        history.name: {"format": "jsonlines", **GZIP},
        "all.csv.gz": {"format": "csv", **GZIP},
        "all.xml": {"format": "xml"},
        "all.json": {"format": "json"},
        "part-%(batch_id)d.json": {"format": "json", "batch_item_count": 8},
    }
    for stuck, how in (("/20", signal.SIGINT), ("/35", signal.SIGKILL)):
        crawl = project.begin(site, FEEDS=feeds, DOWNLOAD_TIMEOUT=600)
        wait_until(lambda stuck=stuck: site.hits(stuck))
        crawl.send_signal(how)
        crawl.wait()
        site.page(stuck)
        assert len(gzip.decompress(history.read_bytes()).splitlines()) == 21
        assert len(json.loads((project.folder / "all.json").read_bytes())) == 20
    project.crawl(site, FEEDS=feeds)

    parts = sorted(project.folder.glob("part-*.json"))
    found = {
        "gzip": list(map(json.loads, gzip.decompress(history.read_bytes()).splitlines()))[1:],
        "csv": read_csv(gzip.decompress((project.folder / "all.csv.gz").read_bytes())),
        "json": json.loads((project.folder / "all.json").read_bytes()),
        "batches": [record for part in parts for record in json.loads(part.read_bytes())],
    }
    urls = {name: [record["url"] for record in records] for name, records in found.items()}
    urls["xml"] = [url.text for url in ElementTree.parse(project.folder / "all.xml").iter("url")]
    every_page = [f"{site.url}/{n or ''}" for n in range(60)]
    assert [name for name in urls if urls[name] != every_page] == []
    assert len(parts) == 8 and not list(project.folder.glob(".*"))

    site.log.clear()
    assert "-O" in project.crawl(site, "-o", "all.json", code=2).err and not site.log


def test_a_second_site_may_not_write_the_same_feed(on_both, site, new_site):
    other = new_site()
    other.page("/")
    site.tree(3)
    site["/2"] = Reply(html(), wait=60)
    on_both.begin(site, DOWNLOAD_TIMEOUT=600)
    site.wait_for(4)
    assert "-O NAME.jsonl" in on_both.crawl(other, code=1).err
    assert not other.log and len(on_both.records) == 2


def test_a_feed_is_named_after_the_spiders_attributes(project, site):
    site.page("/")
    result = project.crawl(site, "-O", "%(target)s-%(name)s.jsonl", target="demo")
    assert len(read_lines(project.folder / "demo-site.jsonl")) == 1
    assert "demo-site.jsonl" in result.err


def test_a_pipeline_may_return_a_dataclass_or_an_item(project, site):
    site.tree(6)
    project.write("own.py", TYPED)
    feeds = {
        f"{name}.csv": {"format": "csv", "overwrite": True, "item_classes": [f"own.{name}"]}
        for name in ("Even", "Odd")
    }
    settings = {"FEEDS": feeds, "ITEM_PIPELINES": {"own.Typed": 1}}
    project.crawl(site, CLOSESPIDER_PAGECOUNT=4, **settings)
    project.crawl(site, resume="yes", **settings)
    even, odd = (read_csv((project.folder / name).read_bytes()) for name in feeds)
    assert [row["day"] for row in even] == ["2026-01-02"] * 3
    assert [row["title"] for row in odd] == ["<1>", "<3>", "<5>"] and len(site.paths) == 6


def chosen(feeds, tmp_path, arguments=None, **settings):
    spider = SimpleNamespace(name="site", target=None)
    arguments = arguments or arguments_with()
    found = choose_feeds(settings_with(FEEDS=feeds, **settings), arguments, spider, tmp_path)
    return {feed.uri: feed.options for feed in found}


@pytest.mark.parametrize(
    ("feeds", "cause"),
    [
        ({"a.jsonl": {"batch_item_count": 5}}, "batch_id"),
        ({"%(target)s.jsonl": {}}, "no such value"),
        ({"%(name)d.jsonl": {}}, "cannot take"),
        ({"sftp://a.test/a.jsonl": {}}, "storage"),
        ({"a.json": {"encoding": "utf-16"}}, "utf-8"),
        ({"a.csv": {"item_export_kwargs": {"dialect": "lotus"}}}, "dialect"),
        pytest.param(
            {"s3://bucket/a.jsonl": {}},
            "pip install boto3",
            marks=pytest.mark.skipif(find_spec("boto3") is not None, reason="boto3 is installed"),
        ),
    ],
)
def test_a_feed_that_scrapy_would_drop_is_refused(tmp_path, feeds, cause):
    with pytest.raises(UsageError, match=cause):
        chosen(feeds, tmp_path)


def test_feed_uri_is_refused(tmp_path):
    with pytest.raises(UsageError, match="FEEDS"):
        chosen({}, tmp_path, FEED_URI="old.jsonl")


def test_only_a_jobs_own_file_is_overwritten(tmp_path):
    history = tmp_path / "shop-history.jsonl"
    history.write_text("{}\n")
    feeds = chosen({str(history): {}}, tmp_path, arguments_with(_job="shop"))
    assert "overwrite" not in feeds[str(history)]
    own = (tmp_path / "shop-03:00.jl").as_uri()
    assert chosen({own: {}}, tmp_path, arguments_with(_job="shop-03:00"))[own]["overwrite"]


def test_only_csv_takes_the_byte_order_mark(tmp_path):
    feeds = {"a.csv": {}, "a.json": {}, "a.xml": {}}
    feeds = chosen(feeds, tmp_path, FEED_EXPORT_ENCODING="utf-8-sig")
    assert [options["encoding"] for options in feeds.values()] == ["utf-8-sig", "utf-8", "utf-8"]


def export(exporter_class, items, *args, file=None, **options):
    file = file or BytesIO()
    exporter = exporter_class(file, *args, **options)
    exporter.start_exporting()
    for item in items:
        exporter.export_item(item)
    exporter.finish_exporting()
    return file.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_csv_has_one_mark_and_one_header_also_when_appended(encoding):
    file = BytesIO()
    for _ in range(2):
        data = export(SpreadsheetExporter, [{"a": "é"}] * 2, [], file=file, encoding=encoding)
    marked = {"utf-8": "utf-8-sig"}.get(encoding, encoding)
    assert data == ("a\r\n" + "é\r\n" * 4).encode(marked)


def test_an_appended_csv_keeps_its_columns(tmp_path, caplog):
    path = tmp_path / "all.csv"
    for item in ({"url": 1, "old": 2, "text": 3}, {"url": 4, "text": 5, "new": 6}):
        with path.open("ab") as file:
            SpreadsheetExporter(file, [], delimiter=";").export_item(item)
    assert path.read_text("utf-8-sig").split() == ["url;old;text", "1;2;3", "4;;5"]
    assert "leaves out 'new'" in caplog.text


def test_csv_has_a_column_for_each_value_of_the_product():
    records = [{"fields": {}, "product": product} for product in (None, {"price": "4.50"})]
    rows = read_csv(export(SpreadsheetExporter, records, []))
    assert [row["product.price"] for row in rows] == ["", "4.50"]


def test_json_lines_have_one_mark():
    data = export(LinesExporter, [{"a": 1}] * 2, encoding="utf-16")
    assert data.decode("utf-16") == '{"a": 1}\n' * 2


def test_csv_takes_the_options_of_scrapys_exporter():
    options = {"dialect": "excel-tab", "lineterminator": "\n", "join_multivalued": "+"}
    data = export(SpreadsheetExporter, [{"a": 1, "b": ["x", "y"]}], [], **options)
    assert data.decode("utf-8-sig") == "a\tb\n1\tx+y\n"


def test_csv_is_harmless_on_a_terminal():
    data = export(SpreadsheetExporter, [{"a": "\x1b[2J\x9b\x07", "b": [{"c": "\x9b"}]}], [])
    assert not set(data.decode()) & set("\x1b\x9b\x07")


def test_csv_names_the_columns_that_it_leaves_out(caplog):
    class Note(scrapy.Item):
        url = scrapy.Field()
        note = scrapy.Field()

    price = dataclasses.make_dataclass("Price", ["price"])
    items = [{"url": "a"}, Note(url="b", note="c"), Note(note="d"), price(1)]
    with caplog.at_level(logging.WARNING):
        export(SpreadsheetExporter, items, [])
        assert [text.split(",")[0][-7:] for text in caplog.messages] == [" 'note'", "'price'"]
        caplog.clear()
        data = export(SpreadsheetExporter, items, [], fields_to_export=["note", "price"])
    assert data.decode("utf-8-sig").split() == ["note,price", ",", "c,", "d,", ",1"]
    assert not caplog.messages


def test_xml_stays_well_formed():
    item = {"title": "a\x1bb", "metadata": {"@type": "x", "a><b": ["\x00"], "1st": 1, "": 2}}
    root = ElementTree.fromstring(export(WellFormedXmlExporter, [item]))
    assert root.findtext("item/title") == "a\ufffdb"
    assert [child.tag for child in root.find("item/metadata")] == ["_type", "a__b", "_1st", "_"]
