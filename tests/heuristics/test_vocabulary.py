"""The word lists, and the parsed URL that the guesses share."""

import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapper.heuristics import vocabulary
from sitemapper.web.urls import resolve, split_url


def list_names(name, table):
    for key, value in table.items():
        if isinstance(value, dict):
            yield from list_names(f"{name}.{key}", value)
        else:
            yield f"{name}.{key}"


def test_every_list_compiles_and_has_no_entry_twice():
    for path in Path(vocabulary.__file__).with_name("words").glob("*.toml"):
        for name in list_names(path.stem, tomllib.loads(path.read_text(encoding="utf-8"))):
            entries = vocabulary.word_list(name)
            assert isinstance(vocabulary.words(name), re.Pattern), name
            assert len(set(entries)) == len(entries), name


@pytest.mark.parametrize(
    ("url", "segments", "params", "target"),
    [
        ("http://h/", [], [], "/"),
        ("http://h/a/b/?x=1&&x=2&y#top", ["a", "b"], [("x", "1"), ("x", "2"), ("y", "")], None),
        ("http://h/a%2Fb?next=/c?d=e", ["a%2Fb"], [("next", "/c?d=e")], "/a%2Fb?next=/c?d=e"),
        ("http://h/a#/b?c=d", ["a"], [], "/a"),
    ],
)
def test_a_url_is_taken_apart(url, segments, params, target):
    parts = split_url(url)
    assert parts.segments == segments
    assert parts.params == params
    assert parts.target == (target or "/a/b/?x=1&&x=2&y")


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text("ab/?#&=:%. é", max_size=14))
def test_the_parts_are_those_of_the_standard_library(href):
    url = resolve(href, "https://h.test:8/x/y?z")
    if url:
        assert tuple(split_url(url)) == tuple(urlsplit(url))
