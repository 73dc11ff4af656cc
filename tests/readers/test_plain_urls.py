"""The short cut for plain URLs gives what the URL standard's parser gives."""

import random

import pytest
from ada_url import join_url

from sitemapper.web.urls import resolve

STARTS = ["", "/", "//", "http://a.test", "https://", "http://b-1.c.", "HTTP://a.test/"]
PIECES = [*"aaZ1_-~@,:=+.?&///%#'é \\", "..", "%2e", "xn--", "test", "0x1", ":80"]


@pytest.mark.parametrize("base", [None, "https://u:p@a.test:8/d/p?q#f", "about:blank"])
def test_random_hrefs(base):
    chance = random.Random(1)
    for _ in range(10_000):
        href = chance.choice(STARTS) + "".join(chance.choices(PIECES, k=chance.randrange(7)))
        try:
            expected = join_url(base or "about:blank", href)
        except ValueError:
            expected = ""
        assert resolve(href, base) == (expected if expected.startswith("http") else None), href
