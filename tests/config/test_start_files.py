"""Lists of start URLs, as people and their programs save them."""

import json
import logging

import pytest

from sitemapper.config.startfile import read_start_file
from sitemapper.config.starturls import parse_start_url
from sitemapper.errors import UsageError


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "list").write_bytes(text.encode(encoding))
        return read_start_file(tmp_path / "list")

    return read


def test_start_urls():
    assert parse_start_url("example.test") == "https://example.test/"
    assert parse_start_url("example.test:8080/a") == "https://example.test:8080/a"
    assert parse_start_url("\u202ahttps://example.test/a\u200e") == "https://example.test/a"
    assert parse_start_url("ftp://example.test/") is None
    assert parse_start_url("./site/") is None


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
def test_start_files_as_people_save_them(read, text, encoding):
    assert read(text, encoding) == (["https://a.test/", "https://b.test/%C3%A9,1"], [])


A, B, OTHER = "https://a.test/x", "https://b.test/y", "https://other.test/"


@pytest.mark.parametrize(
    "text",
    [
        f'url,note\n{A},"see\n{OTHER}"\n{B},',
        f'url,note\n"https://a.test/\nx",1\n{B},2',
        f'"https://a.test/\r\nx"\r\n{B}',
        f"Top pages,Clicks\n{A},5\n{B},3",
        f"Seite;Klicks\n{A};5\n{B};3",
        f"{A}\u200e\n\u200f{B}\u200b",
        json.dumps([A, B]),
        f"// ours\n{json.dumps([A, B])}",
        json.dumps([{"url": A, "source": OTHER}, {"url": B}], indent=2),
        f'{{"url": "{A}", "final_url": "{OTHER}"}}\n{{"url": "{B}"}}\n',
        f"#,URL,Referrer\n1,{A},{OTHER}\n#2,{B},{OTHER}",
        f'Name,Address,Website\nA,"1 Main St, Springfield",{A}\nB,2 Side St,b.test/y',
        "Name,Homepage\nJ.Crew,a.test/x\nAmazon.com,b.test/y",
        f"Firma,Internet\nJ.Crew,{A}\nAmazon.com,{B}",
        f"Export of {OTHER} in May\nURL,Clicks\n{A},5\n{B},3",
        f"Export of {OTHER} in May\nURL\n{A}\n{B}",
        f"{OTHER} - all pages,,\n,,\nSeite,Klicks,Rang\n{A},5,1\n{B},3,2",
        f"Site:,{OTHER}\nURL,Clicks\n{A},5\n{B},3",
        f"sep=;\nurl;n\n{A};1\nurl;n\n{B};2",
        f"# name, url\n{A}\n# {OTHER}\n{B} # ours",
        f"url,name\n{A}\n{B}",
        f"{A},200\n{B},404",
        f"{A}, {B}",
        f"{A} {B}",
        f'"{A}",\n"{B}"',
        f"- {A}\n2. {B}",
        f"| Name | URL |\n| A | {A} |\n| B | {B} |",
    ],
)
def test_one_column_is_read(read, text):
    assert read(text) == ([A, B], [])


@pytest.mark.parametrize(
    ("text", "urls", "warnings"),
    [
        ("a.test,b.test", ["a.test/", "b.test/"], 0),
        ("https://a.test/news/7,11,12.html", ["a.test/news/7,11,12.html"], 0),
        ("a.test/7,1.html\na.test/8,2.html", ["a.test/7,1.html", "a.test/8,2.html"], 0),
        ("url\na.test/p/7,1\na.test/p/8,2", ["a.test/p/7,1", "a.test/p/8,2"], 0),
        ("a.test/?ids=1,2\na.test/?ids=3,4", ["a.test/?ids=1,2", "a.test/?ids=3,4"], 0),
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
        ("A,https://a.test/\nB,none\nC,https://c.test/", ["a.test/", "c.test/"], 1),
        ("https://a.test/\nlinks\nhttps://c.test/", ["a.test/", "c.test/"], 1),
    ],
)
def test_commas_and_spaces_in_a_plain_list(read, text, urls, warnings):
    found, said = read(text)
    assert found == [f"https://{url}" for url in urls] and len(said) == warnings


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"From,To\n{A},{B}\n{B},{A}", r"column 1 \('From'\) and column 2 \('To'\).*'url'"),
        (f"{A},{B}\n{B},{A}", "column 1 and column 2"),
        (f"URL,Referrer\n/x,{OTHER}", "no URL"),
        (f'{{"pages": ["{A}"]}}', "JSON must be a list"),
        (f"['{A}', '{B}']", "JSON must be a list"),
        (f"<?xml version='1.0'?><urlset><url><loc>{A}</loc></url></urlset>", "sitemap"),
        ("PK\x03\x04\x14\x00", "workbook"),
        (f'url,size\n{A},"5\n{B},6', "line 2 has a quote"),
        ("", "no URL"),
    ],
)
def test_a_file_that_leaves_a_doubt_is_refused(read, text, cause):
    with pytest.raises(UsageError, match=cause):
        read(text)


def test_the_log_names_the_column(read, caplog):
    with caplog.at_level(logging.INFO):
        read(f"Shops\nName,Website\nA,{A}")
    assert "column 2 ('Website')" in caplog.text and "from line 3" in caplog.text


def test_an_unusable_line_is_reported_with_its_number(project, site):
    site.page("/1")
    project.write("list.txt", f"{site.url}/1\nnot a url\n{site.url}/2\n")
    assert "line 2" in project.crawl(None, start_file="list.txt").err
    assert site.paths == ["/1", "/2"]
