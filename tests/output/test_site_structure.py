"""Sections and link scores, from tables."""

import random

import pytest

from sitemapper.output import linkgraph
from sitemapper.output.linkgraph import Link, Linker, LinkGraph
from sitemapper.output.sections import Sections


def numbered(pattern, pages):
    return [pattern.format(n) for n in range(pages)]


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (
            ["/", "/about/", "/blog", *numbered("/blog/{}", 3), *numbered("/shop/tea/{}", 3)],
            {"/": "/", "/about/": "/", "/blog": "/blog/", "/shop/tea/1": "/shop/"},
        ),
        (
            ["/en/", "/de/", *numbered("/en/shop/{}", 3), *numbered("/de/laden/{}", 3)],
            {"/en/": "/en/", "/en/shop/1": "/en/shop/", "/de/laden/1": "/de/laden/"},
        ),
        (
            ["/", "/docs/faq", *numbered("/docs/api/{}", 9), *numbered("/docs/guide/{}", 9)],
            {"/docs/faq": "/docs/", "/docs/api/1": "/docs/api/", "/docs/guide/1": "/docs/guide/"},
        ),
        (
            [*numbered("/p/{}/", 100), *numbered("/p/1/review/{}", 8), *numbered("/p/by/{}", 24)],
            {"/p/1/review/1": "/p/", "/p/by/1": "/p/by/"},
        ),
        (
            [*numbered("/list.php?page={}", 5), *numbered("/{}.html", 5)],
            {"/list.php?page=1": "/"},
        ),
    ],
)
def test_sections(paths, expected):
    sections = Sections(lambda: (f"https://a.test{path}" for path in paths), "a.test")
    assert {path: sections.of(f"https://a.test{path}") for path in expected} == expected


def test_a_section_on_another_host_names_it():
    urls = ["https://a.test/", "https://b.test/", *numbered("https://b.test/help/{}", 2)]
    sections = Sections(lambda: urls, "a.test")
    assert list(map(sections.of, urls)) == ["/", "b.test/", "b.test/help/", "b.test/help/"]


def graph(pages, links_of, copies=()):
    return LinkGraph(pages, (Linker(n, links_of(n), n not in copies) for n in range(pages)))


def test_a_link_in_the_template_counts_for_less_and_nofollow_for_nothing():
    links = [Link(1), Link(2, in_content=False), Link(3, nofollow=True)]
    found = graph(5, lambda page: links if page == 0 else [])
    assert list(found.links_in) == [0, 1, 1, 1, 0]
    assert found.scores[1] == 100
    assert 0 < found.scores[2] < 100
    assert found.scores[3] == found.scores[4] == 0


def test_a_menu_is_known_without_a_mark():
    """Every page links to page 1, and half as many to page 2."""
    found = graph(30, lambda page: [Link(1), Link(2)] if page >= 16 else [Link(1)])
    assert list(found.links_in[1:3]) == [29, 14]
    assert found.scores[2] > found.scores[1]


def test_a_page_counts_once_and_never_for_itself_and_a_copy_passes_nothing_on():
    links = {0: [Link(0), Link(1), Link(1, in_content=False)], 2: [Link(3)]}
    found = graph(4, lambda page: links.get(page, []), copies={2})
    assert list(found.links_in) == [0, 1, 0, 1]
    assert list(found.links_from_originals) == [0, 1, 0, 0]
    assert found.scores[3] == 0


def test_a_link_from_a_strong_page_is_worth_more():
    links = {**{page: [Link(0)] for page in range(4, 9)}, 0: [Link(1)], 3: [Link(2)]}
    found = graph(9, lambda page: links.get(page, []))
    assert found.scores[1] > found.scores[2]


def test_sharing_menus_changes_no_score(monkeypatch):
    chance = random.Random(1)
    links = [
        [Link(chance.randrange(50)), *(Link(n, False) for n in range(page % 4, 9))]
        for page in range(50)
    ]
    shared = graph(50, links.__getitem__).scores
    monkeypatch.setattr(linkgraph, "_MOST_MENUS", 0)
    assert graph(50, links.__getitem__).scores == shared
