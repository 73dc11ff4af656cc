"""Which arguments and settings hold a secret, so that no output shows one."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from scrapy.settings import BaseSettings

from sitemapper.errors import UsageError
from sitemapper.heuristics.tokens import MASK, token_params
from sitemapper.web.text import without_passwords
from sitemapper.web.urls import host_of

LOGIN_FORM = "SITEMAPPER_LOGIN_FORM"
FROM_THE_ENVIRONMENT = re.compile(r"\$\{(\w+)\}")

_SECRET_NAME = re.compile(
    r"(?:^|[_-])(?:pass|passwd|password|pwd|pin|otp|secret|token|(?:api)?key|cookie|auth|authorization|dsn)"
    r"(?:$|[_-](?!encoding|enabled))",
    re.IGNORECASE,
)
_PARAM = re.compile(r"(?<=[?&;])[^&#;>]+")
_HEADERS = re.compile(r".*headers", re.IGNORECASE)
_PUBLIC_HEADER = re.compile(
    r"accept.*|content-type|user-agent|referer|origin|host|cache-control|connection|pragma|dnt"
    r"|upgrade-insecure-requests|sec-(?:ch|fetch)-.*|x-requested-with",
    re.IGNORECASE,
)
# The whole value of these is one URL, so its password may even hold a space.
_ONE_URL = ("SITEMAPPER_PROXY", "SITEMAPPER_STORE")
# A shorter value would also be found in innocent words.
_SHORTEST_TO_SEARCH_FOR = 6


class UrlKeys:
    """The keys in the queries of start URLs, such as ?api_key=...

    The crawl knows such a URL as ?api_key=***, and only the request on the wire has the key.
    """

    def __init__(self, urls: Iterable[str] = ()) -> None:
        self._masks: dict[str, str] = {}
        self._keys: dict[tuple[str, str], str] = {}
        values_of: Counter[str] = Counter()
        for url in urls:
            for param in token_params(url):
                if param not in self._masks:
                    name = param.partition("=")[0]
                    values_of[name] += 1
                    number = values_of[name] if values_of[name] > 1 else ""
                    self._masks[param] = f"{name}={MASK}{number}"
                self._keys[host_of(url), self._masks[param]] = param

    @property
    def names(self) -> set[str]:
        return {param.partition("=")[0] for param in self._masks}

    def hide(self, url: str) -> str:
        if not self._masks:
            return url
        return _PARAM.sub(lambda param: self._masks.get(param[0], param[0]), url)

    def reveal(self, url: str) -> str:
        """A key goes only to the host that it was given for."""
        if not self._keys:
            return url
        return _PARAM.sub(lambda param: self._keys.get((host_of(url), param[0]), param[0]), url)


def masked(name: str, text: str) -> str:
    """The VALUE of a NAME=VALUE on the command line, with *** for each secret in it."""
    if name in _ONE_URL:
        return without_passwords(re.sub(r"^(\w+://)?.*@", rf"\1{MASK}@", text))
    try:
        value = json.loads(text)
    except ValueError:
        value = None
    if not isinstance(value, dict):
        return str(_masked(name, text))
    hidden = _masked(name, value)
    if hidden == value:
        return text
    return json.dumps(hidden, ensure_ascii=False)


def _masked(name: str, value: Any) -> Any:
    if name == "SITEMAPPER_FIELDS":
        return value  # A field may be called "key", and holds only a selector.
    if isinstance(value, str) and FROM_THE_ENVIRONMENT.fullmatch(value):
        return value
    if name == LOGIN_FORM and not isinstance(value, Mapping):
        return value and MASK
    if isinstance(value, Mapping) and _HEADERS.fullmatch(name):
        return dict(value) | dict.fromkeys(private_headers(value), MASK)
    if isinstance(value, Mapping):
        return {without_passwords(key): _masked(key, item) for key, item in value.items()}
    if value and (_SECRET_NAME.search(name) or _HEADERS.fullmatch(name)):
        return MASK
    if isinstance(value, list):
        return [_masked(name, item) for item in value]
    if isinstance(value, str):
        for param in token_params(value):
            value = value.replace(param, f"{param.partition('=')[0]}={MASK}")
        return without_passwords(value)
    return value


def private_headers(headers: Mapping[Any, Any]) -> dict[str, Any]:
    return {k: v for k, v in headers.items() if v and not _PUBLIC_HEADER.fullmatch(str(k))}


def secrets_in(settings: BaseSettings) -> list[str]:
    """The texts that a log must not show, the longest first."""
    found = [value for value in _secret_settings(settings).values() if isinstance(value, str)]
    long_enough = [value for value in found if len(value) >= _SHORTEST_TO_SEARCH_FOR]
    return sorted(long_enough, key=len, reverse=True)


def refuse_masks(settings: BaseSettings, start: str) -> None:
    """A "to continue" line that was pasted as it is would send *** as the secret."""
    named = [name for name, value in _secret_settings(settings).items() if value == MASK]
    urls = {"start": start} | {name: str(settings[name]) for name in _ONE_URL}
    named += [name for name, url in urls.items() if re.search(r"(?:^|[\s/])\*\*\*@", url)]
    if re.search(r"[?&][\w-]+=\*\*\*", start):
        named.append("start")
    if named:
        raise UsageError(f"{named[0]} has {MASK} where its secret was. Type the secret again.")


def _secret_settings(settings: BaseSettings) -> dict[str, Any]:
    names = [name for name in map(str, settings) if settings.getpriority(name)]
    secret = {name: settings[name] for name in names if _SECRET_NAME.search(name)}
    headers = settings["DEFAULT_REQUEST_HEADERS"]
    if isinstance(headers, Mapping):
        secret |= {f"The header {k}": v for k, v in private_headers(headers).items()}
    return secret
