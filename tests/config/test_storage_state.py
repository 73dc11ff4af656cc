"""Playwright's storage state in SITEMAPPER_COOKIES."""

import json

import pytest

from sitemapper.config.cookiefile import read_login
from sitemapper.errors import UsageError

JWT = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"
UUID = "0b8f6c1e-2d4a-4f7b-9c3e-5a6d7e8f9a0b"


def origin(name, **items):
    return {"origin": name, "localStorage": [{"name": k, "value": v} for k, v in items.items()]}


@pytest.fixture
def read(tmp_path):
    def read(state):
        path = tmp_path / "state.json"
        path.write_text(state if isinstance(state, str) else json.dumps(state), "utf-8-sig")
        return read_login(path, ["https://a.test/"], [])

    return read


def test_only_the_sites_own_storage_is_kept(read):
    origins = [origin("https://a.test", token="x"), origin("https://sso.test", token="y")]
    assert read({"cookies": [], "origins": origins}).storage == {"https://a.test": {"token": "x"}}


def test_cookies_keep_their_scope_and_lapse(read):
    cookies = [
        {"name": "s", "value": "1", "domain": ".a.test", "expires": -1, "httpOnly": True},
        {"name": "x", "value": "2", "domain": "a.test", "secure": True, "httpOnly": False},
        {"name": "old", "value": "3", "domain": "a.test", "expires": 5.5},
    ]
    found = [
        (each.as_header().line, each.is_for_scripts) for each in read({"cookies": cookies}).cookies
    ]
    assert found == [("s=1; Path=/; Domain=a.test", False), ("x=2; Path=/; Secure", True)]


@pytest.mark.parametrize(
    ("items", "tokens"),
    [
        ({"token": "demo-token", "theme": "solarized-dark"}, ["demo-token"]),
        ({"user": json.dumps({"id": UUID, "access": JWT, "token_type": "something"})}, [JWT]),
        ({"persist:root": json.dumps({"login": json.dumps({"t": f"Bearer {JWT}"})})}, [JWT]),
        ({"seen": "2024-01-02T03:04:05.678Z", "authUrl": "https://sso.test/1234567890"}, []),
    ],
)
def test_tokens_are_told_from_preferences(read, items, tokens):
    assert read({"origins": [origin("https://a.test", **items)]}).tokens() == tokens


@pytest.mark.parametrize(
    ("state", "message"),
    [
        ('{"cookies": [{"value": "s3cret",]}', "line 1 is no valid JSON"),
        ({"token": "s3cret"}, "no storage state"),
        ({"cookies": [{"value": "s3cret"}]}, "no storage state"),
        ({"origins": [origin("nowhere", token="s3cret")]}, "no storage state"),
        ({"origins": [origin("https://b.test", token="s3cret")]}, "only for https://b.test"),
        ({"cookies": [], "origins": []}, "It is empty"),
    ],
)
def test_a_bad_state_is_refused_without_its_secret(read, state, message):
    with pytest.raises(UsageError, match=message) as error:
        read(state)
    assert "s3cret" not in str(error.value)
