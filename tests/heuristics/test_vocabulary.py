"""The word lists, and the parsed URL that the guesses share."""

import re
import tomllib
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitemapper.heuristics import vocabulary
from sitemapper.heuristics.soft404 import says_not_found
from sitemapper.heuristics.traps import date_in, is_calendar_link
from sitemapper.heuristics.views import Referral, shape_of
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


MISSING = """Oops! The page you wanted was not found|This product no longer exists|No such page
|Sorry, we can't find that article|Fehler 404: Seite nicht gefunden|Die Seite existiert nicht mehr
|Désolé, page introuvable|Página no encontrada|No se encontró la página|Pagina non trovata
|Sidan hittades inte|Nie znaleziono strony|Stránka nenalezena|Ошибка 404. Страница не найдена
|Sayfa bulunamadı|ページが見つかりません|页面不存在|الصفحة غير موجودة"""


@pytest.mark.parametrize("title", [title.strip() for title in MISSING.split("|")])
def test_a_missing_page_is_known_in_each_language(title):
    assert says_not_found(title, "", [])


@pytest.mark.parametrize(
    ("target", "date"),
    [
        ("/events/2031-03-08", (2031, 3, True)),
        ("/agenda/08.03.2031", (2031, 3, True)),
        ("/?ym=203103", (2031, 3, False)),
        ("/cal?t=1930000000", (2031, 2, True)),
        ("/calendar/2031/", (2031, 1, False)),
        ("/p?day=8&month=3&year=2031", (2031, 3, True)),
        ("/cal.php?mo=3&yr=2031", (2031, 3, False)),
        ("/item/2031-3", None),
        ("/?id=20310308", None),
    ],
)
def test_a_date_counts_beside_a_word_for_one(target, date):
    link = Referral(f"http://h{target}", "http://h/list")
    assert (date_in(link.to)[:3] if is_calendar_link(link) else None) == date


@pytest.mark.parametrize(
    ("target", "source", "relation"),
    [
        ("/l?c=a&page=2", "/l?c=a", "turns_the_page"),
        ("/l?c=a&startAt=20", "/l?c=a&startAt=10", "turns_the_page"),
        ("/l/seite/2/", "/l/", "turns_the_page"),
        ("/l?c=a&s=m", "/l?c=a", "combines_filters"),
        ("/l?c=a,b", "/l?c=a", "combines_filters"),
        ("/l?c=a&s=m", "/l?c=a&s=l", "combines_filters"),
        ("/l?c=a&product=7", "/l?c=a", None),
        ("/l?c=a&topic_id=7", "/l?c=a&topic_id=6", None),
        ("/other?c=a&s=m", "/l?c=a", None),
    ],
)
def test_a_link_turns_the_page_or_combines_filters(target, source, relation):
    link = Referral(f"http://h{target}", f"http://h{source}")
    assert link.turns_the_page == (relation == "turns_the_page")
    assert link.combines_filters == (relation == "combines_filters")


def test_a_parameter_has_one_meaning_on_all_pages_but_its_own_on_each_script():
    scripts = [shape_of(f"http://h/{path}?x=1").script for path in ("a", "b/", "a.php", "a.aspx")]
    assert scripts == ["h/*", "h/*", "h/a.php", "h/a.aspx"]
