"""Public test data, from the folder that SITEMAPPER_CONFORMANCE names."""

import codecs
import json
import os
import re
from pathlib import Path

import pytest

from sitemapper.web.markup import Markup
from sitemapper.web.robots import Robots
from sitemapper.web.urls import resolve

# The suite is older than RFC 9309, which decides these the other way.
DECIDED_BY_THE_RFC = {
    # Section 2.2.2: /robots.txt itself is always allowed.
    *("stress/327748/0.5", "stress/369883/0.5", "stress/369883/0.9", "stress/860237/0.9"),
    # Section 2.2.2: paths are percent-encoded before they are compared.
    *(f"correctness/non-ascii-paths/{n}" for n in ("1.1", "2.1", "3.0")),
}


@pytest.fixture
def data():
    folder = os.environ.get("SITEMAPPER_CONFORMANCE")
    return Path(folder) if folder else pytest.skip("SITEMAPPER_CONFORMANCE names no folder")


def test_urls(data):
    cases = json.loads((data / "urltestdata.json").read_text("utf-8"))
    cases = [case for case in cases if isinstance(case, dict)]
    wrong = []
    for case in cases:
        expected = case["href"] if case.get("protocol") in ("http:", "https:") else None
        if resolve(case["input"], case["base"]) != expected:
            wrong.append(case["input"])
    assert len(cases) >= 445 and not wrong


def test_robots(data):
    cases = json.loads((data / "robots_cases.json").read_text("utf-8"))
    cases = [case for case in cases if case["kind"] == "standard"]
    wrong = set()
    for case in cases:
        body = case["robotstxt"].encode(case["robotstxt_encoding"])
        allowed = Robots(body, case["useragent"].lower()).allows(case["url"])
        if allowed != (case["expected"] == "allowed"):
            wrong.add(case["name"])
    assert len(cases) == 378 and wrong == DECIDED_BY_THE_RFC


def test_encodings(data):
    text = b"".join(path.read_bytes() for path in (data / "html5lib-encoding").glob("*.dat"))
    cases = re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", text, re.DOTALL)
    name = lambda label: codecs.lookup(label).name  # noqa: E731
    wrong = [
        body for body, label in cases if name(Markup(body, "").encoding) != name(label.decode())
    ]
    assert len(cases) == 82 and not wrong
